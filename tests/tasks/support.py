"""History in bulk, which would take minutes to make one call at a time."""


async def lengthen_walk(firm, task, count):
    """Repeat the task's last entry, which must be a note. The copies bypass the sealer."""
    await firm.sql(
        """
        with longer as (
            update task set walk_seq = walk_seq + $3, notes_since_checkpoint = notes_since_checkpoint + $3
            where tenant_id = $1 and ref = $2 returning walk_seq - $3 as last
        ), copy as materialized (
            select e, c, jsonb_build_object('receipt', gen_random_uuid(), 'walk_seq', last + n) as own
            from longer, generate_series(1, $3) n, log_entry e join log_content c using (tenant_id, receipt)
            where tenant_id = $1 and e.task_ref = $2 and e.walk_seq = last
        ), entries as (
            insert into log_entry select new.* from copy, jsonb_populate_record(e, own) new
        )
        insert into log_content select new.* from copy, jsonb_populate_record(c, own) new
        """,
        task.ref,
        count,
    )
