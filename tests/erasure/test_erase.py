import asyncio
import secrets
import string

from tests.oauth.flow import Visitor
from tests.support.audit import entries, keep_head, verified
from tests.support.dumps import dump, tenant_rows
from tests.support.every_row import PROMOTED, set_up, work_on_a_task


def new_word():
    """One that stemming leaves as it is."""
    return "q" + "".join(secrets.choice("bcdfghjkmnp") for _ in string.digits) + "x"


def tables_with(word, dumped):
    blocks = (block.partition("\n") for block in dumped.split("\nCOPY public.")[1:])
    return {name.split()[0] for name, _, rows in blocks if word in rows.lower() or word.encode().hex() in rows}


async def test_after_an_erasure_the_text_is_nowhere_in_a_dump_but_in_the_promoted_page(installation, firm, local):
    gone, kept = new_word(), new_word()
    async with Visitor(installation.url) as reviewer:
        dana = await set_up(firm, reviewer)
        erased = await work_on_a_task(firm, dana, reviewer, gone)
        other = await work_on_a_task(firm, dana, reviewer, kept)
    head, working_set = await keep_head(firm), await other.task.resume()
    holders = tables_with(gone, await dump(installation.database_url))
    assert holders >= {"task", "manifest_item", "task_source", "step_state", "replay", "log_content", "proposal"}

    await local("task", "erase", erased.task.ref, "--yes")
    # Clients that have not heard go on sending its text.
    await erased.task.refused("not_found", "note_walk", kind="note", target=gone)
    await dana.refused("conflict", "start_task", intent=gone, run_id=erased.run_id, idempotency_key=f"start {gone}")

    dumped = await dump(installation.database_url)
    assert tables_with(gone, dumped) == set() and erased.task.id not in dumped
    assert tables_with(kept, dumped) == holders
    assert PROMOTED["text"] in (await dana.call("fetch", id=erased.page_id))["text"]
    assert await other.task.resume() | {"receipt": 0, "now": 0} == working_set | {"receipt": 0, "now": 0}
    rows = await tenant_rows(installation, firm.id)
    naming_it = {table for table in rows if any(erased.task.ref in row for row in rows[table])}
    assert naming_it == {"task", "credential", "log_entry", "log_content"}

    assert (await verified(firm, head))["intact"]
    log = await entries(firm, task_ref=erased.task.ref)
    assert {entry["content_state"] for entry in log[:-2]} == {"erased"}
    assert [(entry["operation"], entry["reason"]) for entry in log[-2:]] == [
        ("task/erase", None),
        ("start_task", "task_erased"),
    ]
    assert (await erased.guest.post("tools/list")).status_code == 401
    assert not (await dana.call("get_task", run_id=erased.run_id))["exists"]
    assert [task["task_ref"] for task in (await firm.admin("task/list"))["tasks"]] == [other.task.ref]


async def test_writers_that_race_an_erasure_leave_nothing_behind(installation, firm, task):
    word, under_way = new_word(), asyncio.Event()

    async def write(number):
        for round_ in range(200):
            note = {"kind": "rejected", "target": f"{word} {number} {round_}", "why": word}
            if number % 2:  # These are refused after they have entered the task.
                reply = await task.client.send("fetch", task_world_id=task.id, id=f"kernel/{word}")
            else:
                reply = await task.client.send(
                    "note_walk", task_world_id=task.id, **note, idempotency_key=note["target"]
                )
            if round_ == 2:
                under_way.set()
            if "No such task" in reply.get("error", {}).get("message", ""):
                return True

    writing = asyncio.gather(*map(write, range(8)))
    await under_way.wait()
    await firm.admin("task/erase", task_ref=task.ref)
    assert all(await writing)
    assert word not in str(await tenant_rows(installation, firm.id))
    assert (await verified(firm))["intact"]


async def test_an_erasure_can_be_repeated_and_its_record_stays(firm, task):
    first = await firm.admin("task/erase", task_ref=task.ref)
    second = await firm.admin("task/erase", task_ref=task.ref)
    assert (first["was"], first["entries"], second["was"], second["entries"]) == ("open", 1, "erased", 0)
    log = await entries(firm, task_ref=task.ref)
    assert [(entry["seq"], entry["content_state"]) for entry in log] == [(1, "erased"), (2, "shown"), (3, "shown")]
    assert (await verified(firm))["erased"] == 1


async def test_nothing_is_erased_unconfirmed_by_a_token_or_across_tenants(installation, firm, other_firm, task, local):
    assert "Not confirmed" in (await local("task", "erase", task.ref, stdin="n\n", status=1)).err
    remote = {"url": installation.url, "token": task.client.token}
    assert "administrator" in (await local("task", "erase", task.ref, "--yes", status=1, **remote)).err
    assert (await other_firm.send("task/erase", task_ref=task.ref))["error"]["code"] == "not_found"
    assert (await task.resume())["status"] == "open"
