"""Steady mixed load for twenty minutes. The exit status is 1 if memory, connections or descriptors have grown."""

import argparse
import asyncio
import itertools
import sys
import time
from statistics import median

import psutil
import uvloop

from benchmarks.client import HANDSHAKE, MODERN, Connection
from benchmarks.stage import Agent, Stage, new_agent, staged
from tests.support.database import running_cluster

TENANTS, AGENTS_PER_TENANT = 8, 4
SAMPLES = 40
CALLS = (Agent.set_value, Agent.resume_task, Agent.checkpoint_task, Agent.get_value, Agent.show_walk, Agent.list_tasks)
# How much the last quarter may exceed the second. The first is warm-up.
SLACK = {"MB": 3, "database connections": 2, "file descriptors": 5}


async def work(stage: Stage, agent: Agent, pause: float, made: list[int]) -> None:
    """Among the ordinary calls are new connections in both eras, keyed writes, refusals and strangers."""
    for number in range(20):
        await agent.checkpoint_task(number)
    for number in itertools.count():
        for call in CALLS:
            if not await call(agent, number):
                raise RuntimeError(f"{call.__name__} gave a wrong reply")
            await asyncio.sleep(pause)
        visitor = await Connection(stage.server.url, (MODERN, HANDSHAKE)[number % 2], agent.token).open()
        await visitor.call("set_value", key=f"lease-{number}", value="held", ttl_seconds=5, idempotency_key=str(number))
        try:
            await visitor.call("resume_task", task_world_id=f"tw-unknown-{number}")
        except RuntimeError as error:
            if "not_found" not in str(error):
                raise
        visitor.close()
        await stage.installation.http.post(f"{stage.server.url}/mcp", headers={"Authorization": f"Bearer {number}"})
        made[0] += len(CALLS) + 2


async def sample(stage: Stage) -> dict[str, float]:
    process = psutil.Process(stage.server.process.pid)
    query = "select count(*) from pg_stat_activity where application_name = 'taskworld'"
    return {
        "MB": round(process.memory_info().rss / 1e6, 1),
        "database connections": await stage.installation.superuser.fetchval(query),
        "file descriptors": process.num_fds(),
    }


async def soak(cluster_url: str, minutes: float, pause: float) -> bool:
    samples, made = [], [0]
    async with staged(cluster_url) as stage:
        firms = [await stage.installation.new_firm() for _ in range(TENANTS)]
        agents = [await new_agent(firm, f"agent-{number}") for firm in firms for number in range(AGENTS_PER_TENANT)]
        started = time.monotonic()
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(work(stage, agent, pause, made)) for agent in agents]
            for _ in range(SAMPLES):
                await asyncio.sleep(minutes * 60 / SAMPLES)
                samples.append(await sample(stage))
                print(f"{time.monotonic() - started:5.0f} s  {made[0]:9,} calls  {samples[-1]}", flush=True)
            for worker in workers:
                worker.cancel()
    flat, quarter = True, SAMPLES // 4
    for name, slack in SLACK.items():
        early, late = (
            median(one[name] for one in part) for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        print(f"{name}: {early:g} in the second quarter, {late:g} in the last")
        flat &= late <= early + slack
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=0.2, help="Seconds that each of 32 clients rests between calls.")
    options = parser.parse_args()
    with running_cluster() as cluster_url:
        return 0 if uvloop.run(soak(cluster_url, options.minutes, options.pause)) else 1


if __name__ == "__main__":
    sys.exit(main())
