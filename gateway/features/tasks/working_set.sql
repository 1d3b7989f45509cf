-- name: live_items
-- The fields, all constraints, and the newest items of each other list, with the length of that list.
select section, number, text, why, evidence, fingerprint, author, author_id, surface, at, from_version, total
from (
    select *, row_number() over list as age, count(*) over (partition by section) as total
    from manifest_item_view
    where tenant_id = :tenant and task_ref = :ref and until_version is null
    window list as (partition by section order by number desc)
) live
where age <= :most or section = 'constraints'
order by section, number;
