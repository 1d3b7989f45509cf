"""Latency with a hundred times the history, and with ten times the wiki. Each size has a database of its own."""

from benchmarks.client import MODERN, Connection
from benchmarks.history import RARE_PAGES, RARE_WORD, add_history, add_pages
from benchmarks.report import Report
from benchmarks.slices import CLIENTS, Request, Target, ratio, take_turns
from benchmarks.stage import Stage, new_agent, staged

CALLS = ("resume_task", "checkpoint_task", "show_walk", "list_tasks", "get_value")
# Ten tasks of 100,000 entries make the tenant's million, so ten clients each have such a task of their own.
LONG_TASKS = 10


async def measure_history(report: Report, cluster_url: str, rounds: int) -> None:
    async with staged(cluster_url) as young, staged(cluster_url) as old:
        # The larger one is slow to load, and connections that sit idle are closed.
        long, short = await _with_history(old, 100_000), await _with_history(young, 1_000)
        targets = [target for pair in zip(short, long, strict=True) for target in pair]
        await take_turns(targets, rounds)
        report.add_targets(targets)
    for name, before, after in zip(CALLS, short, long, strict=True):
        report.at_most(f"{name} latency, 100 times the history", ratio(after.medians, before.medians), 1.5, 1.1)


async def measure_wiki(report: Report, cluster_url: str, rounds: int) -> None:
    async with staged(cluster_url) as large_stage, staged(cluster_url) as small_stage:
        large, small = await _with_pages(large_stage, 100_000), await _with_pages(small_stage, 10_000)
        await take_turns([small, large], rounds)
        report.add_targets([small, large])
    report.at_most("search latency, 10 times the pages", ratio(large.medians, small.medians), 2, 1.2)


async def _with_history(stage: Stage, entries: int) -> list[Target]:
    firm = await stage.installation.new_firm()
    agents = [await new_agent(firm, f"agent-{number}") for number in range(LONG_TASKS)]
    await add_history(firm, [agent.ref for agent in agents], entries)
    await _settle(stage)
    for agent in agents:
        agent.connection.close()
        await agent.connection.open()
    return [stage.target(f"{call}, {entries:,} entries", [getattr(agent, call) for agent in agents]) for call in CALLS]


async def _with_pages(stage: Stage, pages: int) -> Target:
    firm = await stage.installation.new_firm()
    await add_pages(firm, pages)
    await _settle(stage)
    token = (await firm.user()).token

    def searching(connection: Connection) -> Request:
        async def search(number: int) -> bool:
            return len((await connection.call("search", query=RARE_WORD))["results"]) == RARE_PAGES

        return search

    clients = [searching(await Connection(stage.server.url, MODERN, token).open()) for _ in range(CLIENTS)]
    return stage.target(f"search, {pages:,} pages", clients)


async def _settle(stage: Stage) -> None:
    """What autovacuum and the checkpointer would have done over those months."""
    await stage.installation.superuser.execute("vacuum analyze")
    await stage.installation.superuser.execute("checkpoint")
