"""Loads months of history in bulk, as rows that look like the gateway's own."""

from collections.abc import Sequence

from tests.support.installation import Firm

# Copies of a real entry, placed on the walk. They are not chained: no measured call reads the chain.
_ENTRIES = """
with model as (
    select e, c from log_entry e join log_content c using (tenant_id, receipt)
    where e.tenant_id = $1 and e.task_ref = $2 and e.kind = 'checkpoint' limit 1
), grown as (
    update task set walk_seq = walk_seq + $3 where tenant_id = $1 and ref = $2 returning walk_seq
), copies as (
    select gen_random_uuid() as receipt, seq from grown, generate_series(walk_seq - $3 + 1, walk_seq) seq
), envelopes as (
    insert into log_entry
    select copy.*
    from model, copies, jsonb_populate_record(e, jsonb_build_object('receipt', receipt, 'walk_seq', seq)) copy
)
insert into log_content
select copy.* from model, copies, jsonb_populate_record(c, jsonb_build_object('receipt', receipt)) copy
"""
# Versions that each replaced next_move.
_VERSIONS = """
with grown as (
    update task set version = version + $3 where tenant_id = $1 and ref = $2 returning version
), numbers as (
    select number from grown, generate_series(version - $3 + 1, version) number
), versions as (
    insert into manifest_version
    select copy.* from manifest_version v, numbers, jsonb_populate_record(v, jsonb_build_object('version', number)) copy
    where v.tenant_id = $1 and v.task_ref = $2 and v.version = 1
), ended as (
    update manifest_item i set until_version = (select min(number) from numbers)
    where tenant_id = $1 and task_ref = $2 and section = 'next_move' and until_version is null
    returning i
)
insert into manifest_item
select copy.* from ended, grown, numbers, jsonb_populate_record(
    i, jsonb_build_object('from_version', number, 'until_version', nullif(number, grown.version) + 1)
) copy
"""


async def add_history(firm: Firm, refs: Sequence[str], entries: int) -> None:
    """So many entries on each task's walk, and a manifest version for every tenth."""
    for ref in refs:
        await firm.sql(_ENTRIES, ref, entries)
        await firm.sql(_VERSIONS, ref, entries // 10)
