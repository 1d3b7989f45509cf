-- name: live_items
-- The fields, all constraints, and the newest items of each other list, with the length of that list.
-- What no working set shows of a listed item is left null, because decoding it is a good part of a resume.
select
    section, number, text, why, evidence, case when number = 0 then fingerprint end, author,
    case when number = 0 then author_id end, surface, case when number = 0 then at end, from_version, total
from (
    select *, row_number() over list as place, count(*) over list as total
    from manifest_item_view
    -- The collation and the order keep this on the index manifest_item_live.
    where tenant_id = :tenant and task_ref collate "C" = :ref and until_version is null
    window list as (partition by section order by number rows between unbounded preceding and unbounded following)
) live
where total - place < :most or section = 'constraints'
order by section, number;
