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
