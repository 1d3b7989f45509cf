-- name: changes
-- Rows that began, and items that were retired, in a range of versions. Each comes with the version's author.
with change as (
    select from_version as version, false as retired, section, number, text, why, evidence
    from manifest_item
    where not :retired_only and tenant_id = :tenant and task_ref = :ref and from_version > :since and from_version <= :until
    union all
    select until_version, true, section, number, text, retired_why, '{}'
    from manifest_item
    where tenant_id = :tenant and task_ref = :ref and number > 0 and until_version > :since and until_version <= :until
        and retired_why is not null
), page as (
    select * from change
    where :section::text is null or section = :section
    order by version, retired desc, section, number
    offset :skip limit :limit
)
select
    page.*, v.at, v.surface, p.subject as author,
    (
        select text from manifest_item earlier
        where earlier.tenant_id = :tenant and earlier.task_ref = :ref and earlier.until_version = page.version
            and earlier.section = page.section and earlier.number = page.number
    ) as previous
from page
join manifest_version v on v.tenant_id = :tenant and v.task_ref = :ref and v.version = page.version
join principal p on p.tenant_id = :tenant and p.id = v.author_id
order by page.version, page.retired desc, page.section, page.number;
