-- name: live_items
-- The fields, all constraints, and the newest items of each other list, with the length of that list.
select section, number, text, why, evidence, fingerprint, author, author_id, surface, at, from_version, total
from (
    select *, row_number() over list as place, count(*) over list as total
    from manifest_item_view
    where tenant_id = :tenant and task_ref = :ref and until_version is null
    -- The order of manifest_item_by_end, for the reason that checkpoint.sql gives.
    window list as (
        partition by until_version, section order by number rows between unbounded preceding and unbounded following
    )
) live
where total - place < :most or section = 'constraints'
order by until_version, section, number;
