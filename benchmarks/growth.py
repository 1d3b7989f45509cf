"""Latency with a hundred times the history. Each size has a database of its own."""

from benchmarks.history import add_history
from benchmarks.report import Report
from benchmarks.slices import Target, ratio, take_turns
from benchmarks.stage import Stage, new_agent, staged

CALLS = ("resume_task", "checkpoint_task", "show_walk", "list_tasks", "get_value")
# Ten tasks of 100,000 entries make the tenant's million, so ten clients each have such a task of their own.
LONG_TASKS = 10


async def measure(report: Report, cluster_url: str, rounds: int) -> None:
    async with staged(cluster_url) as young, staged(cluster_url) as old:
        # The larger one is slow to load, and connections that sit idle are closed.
        long, short = await _with_history(old, 100_000), await _with_history(young, 1_000)
        targets = [target for pair in zip(short, long, strict=True) for target in pair]
        await take_turns(targets, rounds)
        report.add_targets(targets)
    for name, before, after in zip(CALLS, short, long, strict=True):
        report.at_most(f"{name} latency, 100 times the history", ratio(after.medians, before.medians), 1.5, 1.1)


async def _with_history(stage: Stage, entries: int) -> list[Target]:
    firm = await stage.installation.new_firm()
    agents = [await new_agent(firm, f"agent-{number}") for number in range(LONG_TASKS)]
    await add_history(firm, [agent.ref for agent in agents], entries)
    await stage.settle()
    for agent in agents:
        agent.connection.close()
        await agent.connection.open()
    return [stage.target(f"{call}, {entries:,} entries", [getattr(agent, call) for agent in agents]) for call in CALLS]
