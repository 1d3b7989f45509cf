"""Reading how far a run has come."""

from gateway.access.task import Task
from gateway.arguments.fields import Count, Cursor
from gateway.arguments.model import Arguments
from gateway.errors import Refusal
from gateway.features.runs.steps import first_unfinished, steps_after
from gateway.operation import Call, Result
from gateway.paging import decode_cursor, encode_cursor, room_after, take_within
from gateway.text import clip
from gateway.times import timestamp

_TEXT_BYTES = 600
_MORE = "There are more steps. Call again with cursor set to next_cursor."


class Progress(Arguments):
    cursor: Cursor | None = None


async def get_task(call: Call, task: Task | None, arguments: Progress) -> Result:
    if task is None:
        return {"exists": False, "guidance": "No run with this run_id is open to you. start_task begins it."}
    if getattr(arguments, "run_id", None) not in (None, task.run_id):
        message = "`run_id` is not that of the task which `task_world_id` names."
        raise Refusal("invalid_argument", message, "Send only one of them.", reason="two_tasks")
    return await _page(call, task, arguments, {"exists": True, "task_world_id": task.capability})


async def run_steps(call: Call, task: Task, arguments: Progress) -> Result:
    """For people: the same, without the capability."""
    return await _page(call, task, arguments, {})


async def _page(call: Call, task: Task, arguments: Progress, first: Result) -> Result:
    listing = f"steps {task.ref}"
    steps = await steps_after(call, task, decode_cursor(listing, arguments.cursor, Count) if arguments.cursor else 0)
    fixed = first | {
        "task_ref": task.ref,
        "run_id": task.run_id,
        "intent": clip(task.intent, _TEXT_BYTES),
        "status": task.status,
        "outcome": task.outcome and clip(task.outcome, _TEXT_BYTES),
        "ordered": task.ordered,
        "created_at": timestamp(task.created_at),
        "updated_at": timestamp(task.updated_at),
        "next_step": await first_unfinished(call, task),
    }
    if (fixed["intent"], fixed["outcome"]) != (task.intent, task.outcome):
        fixed["cut"] = True
    shown = take_within((step.as_json() for step in steps), room_after({**fixed, "steps": [], "guidance": _MORE}))
    if len(shown) == len(steps):
        return {**fixed, "steps": shown, "next_cursor": None}
    cursor = encode_cursor(listing, steps[len(shown) - 1].number)
    return {**fixed, "steps": shown, "next_cursor": cursor, "guidance": _MORE}
