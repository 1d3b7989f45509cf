"""Removes expired rows. No answer depends on it, and any number of replicas may run it. A system entry point."""

from collections.abc import Awaitable, Callable
from functools import partial
from uuid import UUID

from gateway.access.tenants import list_tenants
from gateway.background import Job
from gateway.catalog import FEATURES
from gateway.db.database import Database
from gateway.db.queries import Queries
from gateway.db.transaction import Transaction
from gateway.errors import Refusal
from gateway.pipeline import Pipeline

SQL = Queries(__file__)
BATCH = 500
INTERVAL_SECONDS = 60
# After so many batches for one tenant, the others get their turn.
_BATCHES_PER_TURN = 20
_Sweep = Callable[[Transaction, int], Awaitable[int]]


async def _sweep_replays(db: Transaction, limit: int) -> int:
    return await db.run(SQL.expired_replays, limit=limit)


SWEEPS: tuple[_Sweep, ...] = (_sweep_replays, *(sweep for feature in FEATURES for sweep in feature.sweeps))


def jobs(pipeline: Pipeline) -> list[Job]:
    return [Job("sweeper", INTERVAL_SECONDS, partial(sweep_all, pipeline.database))]


async def sweep_all(database: Database) -> bool:
    """Give each tenant a turn. Return whether any may have more."""
    more = [await sweep_tenant(database, tenant.id) for tenant in await list_tenants(database)]
    return any(more)


async def sweep_tenant(database: Database, tenant: UUID) -> bool:
    """Return whether the tenant may have more."""
    more = [await _take_turn(database, tenant, sweep) for sweep in SWEEPS]
    return any(more)


async def _take_turn(database: Database, tenant: UUID, sweep: _Sweep) -> bool:
    try:
        for _ in range(_BATCHES_PER_TURN):
            async with database.system(tenant) as db:
                if await sweep(db, BATCH) < BATCH:
                    return False
    except Refusal as refusal:
        # One tenant's held lock must not keep the rest from being swept.
        if refusal.reason != "database_busy":
            raise
        return False
    return True
