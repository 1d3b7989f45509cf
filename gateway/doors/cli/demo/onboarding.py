"""A worker that remembers nothing finishes an onboarding run."""

from gateway.doors.cli.demo.stage import Stage


async def act(stage: Stage) -> None:
    pass
