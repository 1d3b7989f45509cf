-- name: listed
-- The proposals that an authority reaches, oldest first.
select * from proposal_view
where tenant_id = :tenant and status = any (:statuses::text[]) and (:tier::text is null or tier = :tier)
    and (created_at, id) > (:after_at, :after_id)
    and authority_holds(:granted, :withheld, access_scope || folder)
order by created_at, id
limit :limit;

-- name: supports
-- The titles of pinned pages.
select page_id, version, title
from wiki_version
join unnest(:ids::text[], :versions::integer[]) as pinned (page_id, version) using (page_id, version)
where tenant_id = :tenant
order by page_id, version;

-- name: opened
-- What a task has opened.
select count(*) as sources, coalesce(array_agg(target) filter (where target = any (:ids::text[])), '{}') as among
from task_source
where tenant_id = :tenant and task_ref = :ref;
