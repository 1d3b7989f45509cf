"""What a task has made of pages: which it opened, rejected and cited, and which of those have changed since."""

from collections.abc import Iterable, Sequence

from gateway.access.task import Task
from gateway.db.queries import Queries
from gateway.features.tasks.items import LISTS
from gateway.features.tasks.state import mark_sections
from gateway.features.wiki.ids import Reference, parse_reference, pinned_pages
from gateway.features.wiki.reader import named_page
from gateway.features.wiki.store import page_states
from gateway.operation import Call, Result
from gateway.text import clip

SQL = Queries(__file__)
STALE_EVIDENCE = "stale_evidence"
_MAX_REASON_BYTES = 600


async def opened_pages(call: Call, task: Task, ids: Iterable[str]) -> dict[str, int | None]:
    """The version is None for a page that the task only said it had opened."""
    return {row["target"]: row["page_version"] for row in await call.db.all(SQL.opened, ref=task.ref, ids=list(ids))}


async def rejected_pages(call: Call, task: Task) -> dict[str, str]:
    rows = await call.db.all(SQL.rejections, ref=task.ref)
    named = ((named_page(call, row["text"]), row["why"]) for row in rows)
    return {page.page_id: clip(why, _MAX_REASON_BYTES) for page, why in named if page}


async def citations(call: Call, task: Task) -> list[tuple[str, str, int]]:
    """Item id, page id and pinned version."""
    rows = await call.db.all(SQL.citing_items, ref=task.ref)
    return [(f"{LISTS[row['section']]}{row['number']}", *pin) for row in rows for pin in pinned_pages(row["evidence"])]


async def pin_evidence(call: Call, task: Task, pointers: Sequence[str]) -> dict[str, str]:
    """Pin each page in the task's scope to the version that the task read, or else to its current one."""
    reach = task.readable_by(call.caller)
    parsed = ((pointer, parse_reference(pointer)) for pointer in set(pointers))
    cited = {pointer: page for pointer, page in parsed if page and reach.reaches(page.page_id)}
    states = await page_states(call, (page.page_id for page in cited.values()))
    if not states:
        return {}
    read = await opened_pages(call, task, states)
    pins = {}
    for pointer, (page_id, named_version) in cited.items():
        if state := states.get(page_id):
            version = named_version if named_version is not None else read.get(page_id) or state.version
            if 1 <= version <= state.version:
                pins[pointer] = str(Reference(page_id, version))
    await mark_sections(call, task, [STALE_EVIDENCE])
    return pins


async def stale_evidence(call: Call, task: Task) -> list[Result]:
    reach = task.readable_by(call.caller)
    cited = [citation for citation in await citations(call, task) if reach.reaches(citation[1])]
    states = await page_states(call, (page_id for _, page_id, _ in cited))
    return [
        {"item_id": item_id, "page": page_id, **states[page_id].against(pinned)}
        for item_id, page_id, pinned in cited
        if page_id in states and states[page_id].outdates(pinned)
    ]
