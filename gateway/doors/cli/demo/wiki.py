"""A task reads the wiki, and a lesson is promoted to it."""

from gateway.doors.cli.demo.stage import Stage


async def act(stage: Stage) -> None:
    pass
