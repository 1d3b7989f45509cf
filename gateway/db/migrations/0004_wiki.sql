-- Wiki pages, their versions, and the index that finds them. Ids sort bytewise, so a scope is a range of ids.

create table wiki_page (
    tenant_id uuid not null references tenant,
    id text collate "C" not null,
    -- The latest version. A page that is removed and comes back goes on counting.
    version integer not null check (version > 0),
    removed_at timestamptz,
    -- Its rows in wiki_term, which has no index by page.
    terms text[] not null default '{}',
    primary key (tenant_id, id)
);
call protect_tenant_table('wiki_page', 'select, insert, update');

create table wiki_version (
    tenant_id uuid not null,
    page_id text collate "C" not null,
    version integer not null,
    corpus_version integer not null,
    at timestamptz not null,
    -- A derived page comes from an approved promotion, and no sync touches it.
    type text not null check (type in ('page', 'derived')),
    digest bytea not null,
    title text not null,
    file_name text not null,
    -- Link targets as written. Each reader resolves them within their own scope.
    links text[] not null,
    -- The pages that a derived page rests on, as id@version.
    supports text[] not null,
    -- front_matter || text is the file.
    front_matter text not null,
    text text not null,
    primary key (tenant_id, page_id, version),
    foreign key (tenant_id, page_id) references wiki_page,
    check (type = 'derived' or cardinality(supports) = 0)
);
call protect_tenant_table('wiki_version', 'select, insert');

-- The inverted index of current pages. It is a B-tree because row security keeps a GIN index from being used, and
-- because a search can then read just the ranges in its scope. A foreign key would double the time that a sync takes.
create table wiki_term (
    tenant_id uuid not null,
    -- The stem of a word, or [[name]] for a name by which links reach the page.
    term text collate "C" not null,
    page_id text collate "C" not null,
    weight real not null,
    primary key (tenant_id, term, page_id) include (weight)
);
call protect_tenant_table('wiki_term', 'select, insert, delete');

-- A word's stem, or null for a stop word. The script picks the language, so a page and a query always agree on it.
create function word_stem(word text) returns text
language sql immutable parallel safe
return (ts_lexize(
    case
        when ascii(word) between x'03b1'::int and x'03c9'::int then 'greek_stem'::regdictionary
        when ascii(word) between x'0430'::int and x'044f'::int then 'russian_stem'::regdictionary
        when ascii(word) between x'0621'::int and x'064a'::int then 'arabic_stem'::regdictionary
        when ascii(word) between x'0904'::int and x'0939'::int then 'hindi_stem'::regdictionary
        else 'english_stem'::regdictionary
    end,
    word
))[1];
