-- name: fields
-- The current value of some replaceable fields.
select section, number, text, why, evidence, fingerprint, author, author_id, surface, at, from_version
from manifest_item_view
where tenant_id = :tenant and task_ref = :ref and until_version is null and section = any(:sections);

-- name: related_items
-- The live items that a checkpoint could touch, repeat or contradict.
select section, number, text, why, evidence, fingerprint, author, author_id, surface, at, from_version
from manifest_item_view
where tenant_id = :tenant and task_ref = :ref and until_version is null
    and (section = any(:sections) or fingerprint = any(:fingerprints) or section || ' ' || number = any(:retiring));

-- name: counts
-- For each list, the last number given out and how many items are live. A replaced field's history is never read.
select section, max(number) as last_number, count(*) filter (where until_version is null) as live
from manifest_item
where tenant_id = :tenant and task_ref = :ref and number > 0 and section = any(:sections)
group by section;

-- name: save_version
-- Make a version: end the rows that it retires or rewrites, and add its own.
with version as (
    insert into manifest_version (tenant_id, task_ref, version, at, author_id, surface)
    values (:tenant, :ref, :version, :now, :author, :surface)
), ended as (
    update manifest_item item set until_version = :version, retired_why = gone.why
    from unnest(:ended_sections::text[], :ended_numbers::int[], :ended_whys::text[]) as gone (section, number, why)
    where item.tenant_id = :tenant and item.task_ref = :ref and item.until_version is null
        and item.section = gone.section and item.number = gone.number
), written as (
    insert into manifest_item (
        tenant_id, task_ref, from_version, section, number, text, why, evidence, fingerprint, author_id, surface, at
    )
    select :tenant, :ref, :version, section, number, text, why, evidence, decode(fingerprint, 'hex'), author_id, surface, at
    from json_to_recordset(:written::text::json) as item (
        section text, number int, text text, why text, evidence text[], fingerprint text, author_id uuid, surface text,
        at timestamptz
    )
)
update task set
    version = :version,
    updated_at = :now,
    checkpoint_seq = case when :is_checkpoint then walk_seq else checkpoint_seq end,
    notes_since_checkpoint = case when :is_checkpoint then 0 else notes_since_checkpoint end
where tenant_id = :tenant and ref = :ref;
