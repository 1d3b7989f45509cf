-- name: named_and_next
-- The latest step with a name, which is the live one if there is one, and the first other unfinished step.
(
    select * from step_view
    where tenant_id = :tenant and task_ref = :ref and fingerprint = :fingerprint
    order by number desc
    limit 1
) union all (
    select * from step_view
    where tenant_id = :tenant and task_ref = :ref and fingerprint <> :fingerprint and not retired and not finished
    order by number
    limit 1
);

-- name: first_unfinished
-- The name of the step that comes next.
select name from step_view
where tenant_id = :tenant and task_ref = :ref and not retired and not finished
order by number
limit 1;

-- name: page
-- Live steps, in order.
select * from step_view
where tenant_id = :tenant and task_ref = :ref and not retired and number > :after
order by number
limit :limit;

-- name: items
-- All live steps, with who added them.
select s.*, p.subject as author
from step_view s
join principal p on p.tenant_id = s.tenant_id and p.id = s.author_id
where s.tenant_id = :tenant and s.task_ref = :ref and not s.retired
order by s.number;

-- name: erase
-- Remove what happened to a task's steps. Their names go with the manifest.
delete from step_state where tenant_id = :tenant and task_ref = :ref;
