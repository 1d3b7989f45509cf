-- name: live_items
-- The fields, all constraints, and the newest items of each other list, with the length of that list.
-- What no working set shows of a listed item is left null, because decoding it is a good part of a resume.
select
    section, number, text, why, evidence, case when number = 0 then fingerprint end, author,
    case when number = 0 then author_id end, surface, case when number = 0 then at end, from_version, total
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
