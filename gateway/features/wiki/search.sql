-- name: search
-- Rank pages by BM25. Only index ranges within reach are read, so no other page can affect a result or its order.
with typed as (
    select word, word_stem(word) as stem from unnest(:words::text[]) as word
), wanted as (
    -- Stop words count only in a query that has nothing else.
    select distinct coalesce(stem, word) as stem from typed
    where stem is not null or not exists (select from typed where stem is not null)
), hits as (
    select hit.page_id, hit.weight, count(*) over (partition by wanted.stem) as pages, count(*) over () as total
    from wanted, unnest(:lows::text[], :highs::text[]) as reach (low, high), lateral (
        select page_id, weight from wiki_term
        where tenant_id = :tenant and term = wanted.stem collate "C" and page_id >= low and page_id < high
        offset 0
    ) hit
), best as (
    -- The number of hits stands in for the number of pages in scope, which would take a scan to count.
    select page_id, round(sum(ln(1 + total::float8 / pages) * weight / (weight + 1.2))::numeric, 6) as score
    from hits
    group by page_id
    order by score desc, page_id
    offset :skip limit :limit
)
select
    best.page_id as id, page.version, page.type, page.title, page.text, page.supports,
    array(select stem from wanted) as stems,
    (select corpus_version from tenant where tenant_id = :tenant) as corpus_version
from best, lateral (
    select version, type, title, text, supports from wiki_version
    where tenant_id = :tenant and page_id = best.page_id
    order by version desc limit 1
) page
order by score desc, best.page_id;
