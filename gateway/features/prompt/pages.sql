-- name: opened_under
-- The pages below a scope that a task opened, the latest first.
select target from task_source
where tenant_id = :tenant and task_ref = :ref and page_version is not null and scope_covers(:scope, target)
order by last_seq desc
limit :limit;
