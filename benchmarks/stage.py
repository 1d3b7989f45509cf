"""A gateway on a new database, and clients that each have a task of their own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.client import MODERN, Connection
from benchmarks.slices import Request, Target
from tests.support.database import new_database
from tests.support.installation import Firm, Installation, installed
from tests.support.processes import Server

ITEMS = 50


@dataclass(frozen=True)
class Stage:
    installation: Installation
    server: Server
    postmaster: int

    def target(self, name: str, clients: list[Request]) -> Target:
        return Target(name, clients, self.server.process.pid, self.postmaster)

    async def settle(self) -> None:
        """What autovacuum and the checkpointer would have done while the data was coming in."""
        await self.installation.superuser.execute("vacuum analyze")
        await self.installation.superuser.execute("checkpoint")


@asynccontextmanager
async def staged(cluster_url: str) -> AsyncIterator[Stage]:
    with TemporaryDirectory() as home:
        async with installed(await new_database(cluster_url), Path(home)) as installation:
            backend = await installation.superuser.fetchval("select pg_backend_pid()")
            with installation.serve() as server:
                installation.url = server.url
                yield Stage(installation, server, psutil.Process(backend).ppid())


@dataclass(frozen=True)
class Agent:
    connection: Connection
    token: str
    task: str
    ref: str

    async def set_value(self, number: int) -> bool:
        return bool((await self.connection.call("set_value", key="cursor", value=f"page-{number}"))["written"])

    async def get_value(self, number: int) -> bool:
        return bool((await self.connection.call("get_value", key="cursor"))["value"].startswith("page-"))

    async def resume_task(self, number: int) -> bool:
        packet = await self.connection.call("resume_task", task_world_id=self.task)
        shown = sum(len(packet[name]) for name in ("accepted_findings", "rejected_alternatives", "constraints"))
        return bool(shown + sum(packet["omitted"].values()) == ITEMS and packet["next_move"])

    async def checkpoint_task(self, number: int) -> bool:
        state = {"next_move": f"Check figure {number} with the sponsor"}
        return bool(
            (await self.connection.call("checkpoint_task", task_world_id=self.task, current_state=state))["replaced"]
        )

    async def show_walk(self, number: int) -> bool:
        page = await self.connection.call("show_walk", task_world_id=self.task, newest_first=True, limit=20)
        return len(page["entries"]) == 20

    async def list_tasks(self, number: int) -> bool:
        found = await self.connection.call("list_tasks", query="account review")
        return bool(found["tasks"][0]["task_world_id"] == self.task)


async def new_agent(firm: Firm, subject: str) -> Agent:
    """Connected, with one key and a task of 50 items."""
    token = (await firm.user(subject, surface="benchmark")).token
    connection = await Connection(firm.installation.url, MODERN, token).open()
    started = await connection.call("start_task", intent="Strongest defensible opportunity for the account review")
    state = {
        "current_understanding": "The claims backlog is the sponsor's main worry, and triage is where the time goes.",
        "next_move": "Check the backlog figure with the sponsor",
        "accepted_findings": [
            {"text": f"Team {number} retypes each claim into two systems", "evidence": [f"walk:{number}"]}
            for number in range(35)
        ],
        "rejected_alternatives": [
            {"text": f"A chatbot for team {number}", "why": "Nobody there owns it"} for number in range(10)
        ],
        "constraints": [f"No change to system {number} before March" for number in range(5)],
    }
    await connection.call("checkpoint_task", task_world_id=started["task_world_id"], current_state=state)
    agent = Agent(connection, token, started["task_world_id"], started["task_ref"])
    await agent.set_value(0)
    return agent
