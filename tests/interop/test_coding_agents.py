"""The real binaries against a real gateway. Only the model is scripted."""

import pytest

from tests.interop.agents import ClaudeCode, Codex, Gemini
from tests.interop.scripted_model import LAST_ID_SEEN

pytestmark = [pytest.mark.external, pytest.mark.slow]

AGENTS = [ClaudeCode, Codex, Gemini]
each_agent = pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.name)

INTENT = "Choose a queue for the billing service"
REJECTED, WHY = "Kafka on the shared cluster", "nobody is on call for it"
STATE = {"rejected_alternatives": [{"text": REJECTED, "why": WHY}], "next_move": "Measure the outbox table"}


async def start_and_reject(agent):
    """The model takes the id from the result that its client showed it, as a real one must."""
    await agent.say(
        "Pick a queue.",
        ("start_task", {"intent": INTENT, "client": "Altis"}),
        ("checkpoint_task", {"task_world_id": LAST_ID_SEEN, "current_state": STATE}),
    )


@each_agent
async def test_a_task_started_in_one_agent_is_resumed_in_each_of_the_others(set_up, dana, kind):
    await start_and_reject(await set_up(kind))
    others = [other for other in AGENTS if other is not kind]

    for other in others:
        agent = await set_up(other)
        seen = await agent.say("Go on.", ("resume_task", {"task_world_id": LAST_ID_SEEN}))
        assert INTENT in agent.first_request, "The hook lists open tasks at a fresh start."
        assert REJECTED not in agent.first_request
        assert REJECTED in seen and WHY in seen, other.name

    [task] = await dana.listed("list_tasks", "tasks")
    walk = await dana.listed("show_walk", "entries", task_world_id=task["task_world_id"])
    assert [(entry["surface"], entry["operation"], entry["outcome"]) for entry in walk] == [
        (kind.name, "start_task", "ok"),
        (kind.name, "checkpoint_task", "ok"),
        *[(other.name, "resume_task", "ok") for other in others],
    ]


@each_agent
async def test_a_resumed_conversation_learns_what_was_rejected_elsewhere_meanwhile(set_up, dana, kind):
    agent = await set_up(kind)
    await agent.say("Pick a queue.", ("start_task", {"intent": INTENT, "client": "Altis"}))
    [task] = await dana.listed("list_tasks", "tasks")
    await dana.call("checkpoint_task", task_world_id=task["task_world_id"], current_state=STATE)
    newer = await dana.start("Another matter")

    seen = await agent.say("Go on.", resume=True)

    assert REJECTED in seen and WHY in seen
    assert newer.id not in seen


@pytest.mark.parametrize("hooked", [True, False], ids=["with the hook", "without it"])
async def test_after_compact_in_claude_code_the_hook_brings_the_rejected_alternative_back(set_up, hooked):
    claude = await set_up(ClaudeCode)
    await start_and_reject(claude)
    # Each `claude -p --continue` is a resume, at which the hook would speak whether or not it works after compaction.
    claude.keep_hook_for({"compact"} if hooked else set())

    await claude.say("/compact", resume=True)
    await claude.say("Go on.", resume=True)

    assert "Pick a queue." not in claude.first_request, "The conversation was not compacted."
    assert (REJECTED in claude.first_request) == (WHY in claude.first_request) == hooked


async def test_after_compaction_in_codex_the_hook_brings_the_rejected_alternative_back(set_up):
    codex = await set_up(Codex)
    await start_and_reject(codex)
    codex.compact_before_each_turn()

    seen = await codex.say("Go on.", resume=True)

    assert "function_call" not in seen, "The conversation was not compacted."
    assert REJECTED in seen and WHY in seen


@each_agent
async def test_a_projects_own_files_bring_both_server_and_hook(set_up, task, kind):
    await task.checkpoint(**STATE)
    agent = await set_up(kind, "--project")

    seen = await agent.say("Go on.", ("resume_task", {"task_world_id": LAST_ID_SEEN}))

    assert REJECTED in seen


@pytest.mark.parametrize("kind", [ClaudeCode, Gemini], ids=lambda kind: kind.name)
async def test_the_check_that_connect_suggests_says_connected(set_up, kind):
    agent = await set_up(kind)
    listed = await agent.sandbox.run(agent.binary, "mcp", "list")
    assert "Connected" in listed.stdout + listed.stderr
