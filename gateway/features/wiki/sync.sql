-- name: standing
-- The current pages in some ranges of ids, without their text.
select page.id, latest.type, latest.digest
from unnest(:lows::text[], :highs::text[]) as reach (low, high), lateral (
    select id, version from wiki_page where tenant_id = :tenant and id >= low and id < high and removed_at is null
    offset 0
) page, lateral (
    select type, digest from wiki_version where tenant_id = :tenant and page_id = page.id and version = page.version
    offset 0
) latest;

-- name: aliases
-- Those of these names that are only another name for a client.
select slug, client_slug from client_alias
where tenant_id = :tenant and slug = any (:slugs::text[]) and slug <> client_slug
order by slug;

-- name: files
-- The next current pages, as files.
select page.id, latest.file_name, latest.front_matter || latest.text as source
from (
    select id, version from wiki_page where tenant_id = :tenant and id > :after and removed_at is null
    order by id limit :limit
) page, lateral (
    select file_name, front_matter, text from wiki_version
    where tenant_id = :tenant and page_id = page.id and version = page.version
    offset 0
) latest
order by page.id;

-- name: corpus_version
-- The version of the whole wiki.
select corpus_version from tenant where tenant_id = :tenant;
