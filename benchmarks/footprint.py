"""Memory, storage, start-up, round trips, and the size of a resume."""

import asyncio
import json
import time
from collections.abc import Awaitable
from statistics import median

import psutil

from benchmarks.history import add_history
from benchmarks.report import Report
from benchmarks.stage import Agent, Stage, new_agent, staged
from gateway.access.caller import Requester
from gateway.catalog import OPERATIONS
from tests.support.client import size

TENANTS, CLIENTS_PER_TENANT = 100, 10
STORED_CALLS = 5000


async def measure(report: Report, cluster_url: str) -> None:
    async with staged(cluster_url) as stage:
        await _memory(report, stage)
        await _storage(report, stage)
        await _round_trips(report, stage)
        await _resume_size(report, stage)
        report.note("Seconds from start to ready", median([await _start_seconds(stage) for _ in range(3)]))
    async with staged(cluster_url) as stage:
        await _memory_under_abuse(report, stage)


async def _memory(report: Report, stage: Stage) -> None:
    firms = [await stage.installation.new_firm() for _ in range(TENANTS)]
    agents = [await new_agent(firm, f"agent-{number}") for firm in firms for number in range(CLIENTS_PER_TENANT)]
    peak = 0.0
    for number, call in enumerate([Agent.set_value, Agent.resume_task, Agent.checkpoint_task] * 3):
        peak = max(peak, await _peak_megabytes(stage, [call(agent, number) for agent in agents]))
    for agent in agents:
        agent.connection.close()
    report.at_most("Megabytes with 1,000 clients over 100 tenants", peak, 250, 150, unit="")


async def _memory_under_abuse(report: Report, stage: Stage) -> None:
    """Empty lists are the JSON that grows most when it is parsed."""
    client = await (await stage.installation.new_firm()).user()
    body = json.dumps({"value": [[]] * 500_000})

    async def is_refused() -> bool:
        headers = {"Authorization": f"Bearer {client.token}"}
        response = await client.http.post(f"{client.url}/api/set_value", content=body, headers=headers)
        return response.status_code in (413, 503)

    peak = await _peak_megabytes(stage, [is_refused() for _ in range(50)])
    report.note("Megabytes while a tenant sends 50 bodies of 2 MB at once", peak)


async def _peak_megabytes(stage: Stage, calls: list[Awaitable[bool]]) -> float:
    process, peak, everyone = psutil.Process(stage.server.process.pid), 0, asyncio.gather(*calls)
    while not everyone.done():
        peak = max(peak, process.memory_info().rss)
        await asyncio.sleep(0.05)
    if not all(everyone.result()):
        raise RuntimeError("a reply was wrong")
    return peak / 1e6


async def _storage(report: Report, stage: Stage) -> None:
    async def stored() -> int:
        await asyncio.sleep(1)  # For the sealer.
        await stage.installation.superuser.execute("vacuum full")
        return int(await stage.installation.superuser.fetchval("select pg_database_size(current_database())"))

    agent = await new_agent(await stage.installation.new_firm(), "writer")
    for call in (agent.set_value, agent.checkpoint_task):
        before = await stored()
        for number in range(STORED_CALLS):
            await call(number)
        report.note(f"Bytes stored for each {call.__name__}", (await stored() - before) / STORED_CALLS)


async def _round_trips(report: Report, stage: Stage) -> None:
    """Counted by Postgres's driver, in a pipeline of this process."""
    pipeline = stage.installation.pipeline
    agent = await new_agent(await stage.installation.new_firm(), "counter")
    requester = Requester(pipeline.tokens.verify(agent.token))
    task = {"task_world_id": agent.task}
    calls = {
        "set_value": {"key": "cursor", "value": "page-1"},
        "get_value": {"key": "cursor"},
        "resume_task": task,
        "checkpoint_task": {**task, "current_state": {"next_move": "Ring the sponsor"}},
    }
    for name, arguments in calls.items():
        await pipeline.run(requester, OPERATIONS[name], arguments)
        before = _messages_sent(stage)
        await pipeline.run(requester, OPERATIONS[name], arguments)
        report.note(f"Database round trips for each {name}", _messages_sent(stage) - before)


def _messages_sent(stage: Stage) -> int:
    holders = stage.installation.pipeline.database._connections._pool._holders
    return sum(holder._con._protocol.queries_count for holder in holders if holder._con)


async def _resume_size(report: Report, stage: Stage) -> None:
    firm = await stage.installation.new_firm()
    agent = await new_agent(firm, "reader")
    await add_history(firm, [agent.ref], 10_000)
    client = firm.client(agent.token)
    report.note("Bytes of a resume", size(await client.call("resume_task", task_world_id=agent.task)))
    walk = await client.pages("show_walk", task_world_id=agent.task)
    report.note("Bytes of replaying its 10,000 walk entries", sum(map(size, walk)))


async def _start_seconds(stage: Stage) -> float:
    started = time.perf_counter()
    with stage.installation.serve() as server:
        (await stage.installation.http.get(f"{server.url}/readyz")).raise_for_status()
        return time.perf_counter() - started
