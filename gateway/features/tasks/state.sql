-- name: touch
-- Record a write.
update task set updated_at = :now, notes_since_checkpoint = notes_since_checkpoint + :notes
where tenant_id = :tenant and ref = :ref;

-- name: mark_sections
-- Add to the sections that a resume asks other features for.
update task set sections = sections || :names::text[] where tenant_id = :tenant and ref = :ref;

-- name: join
-- Record that a principal has shown the task's id.
insert into task_member (tenant_id, principal_id, task_ref, joined_seq) values (:tenant, :principal, :ref, :seq)
on conflict (tenant_id, principal_id, task_ref) do update set joined_seq = excluded.joined_seq;

-- name: count_note
-- Count an entry for since_checkpoint, without making the task any less stale.
update task set notes_since_checkpoint = notes_since_checkpoint + 1 where tenant_id = :tenant and ref = :ref;
