"""The sealer links committed entries into their tenant's hash chain. A system entry point."""

from uuid import UUID

from gateway.db.database import Database
from gateway.db.queries import Queries
from gateway.errors import Refusal
from gateway.walk.envelope import GENESIS, chain_hash

SQL = Queries(__file__)
BATCH = 1000
INTERVAL_SECONDS = 0.25


async def seal_all(database: Database) -> bool:
    """Seal a batch for each tenant that has entries waiting. Return whether any may have more."""
    async with database.system() as db:
        waiting = await db.all(SQL.waiting_tenants)
    sealed, failure = [], None
    for row in waiting:
        try:
            sealed.append(await _seal_batch(database, row["tenant_id"], wait=False))
        except Exception as error:
            if isinstance(error, Refusal) and error.reason == "database_unreachable":
                raise
            failure = error  # One tenant's damaged log must not leave the others' unsealed.
    if failure:
        raise failure
    return BATCH in sealed


async def seal_tenant(database: Database, tenant: UUID) -> None:
    """Return once all that the tenant had committed is on its chain."""
    while await _seal_batch(database, tenant, wait=True) == BATCH:
        pass


async def lag_seconds(database: Database) -> float:
    async with database.system(seconds=3) as db:
        return float(await db.value(SQL.lag))


async def _seal_batch(database: Database, tenant: UUID, *, wait: bool) -> int:
    async with database.system(tenant) as db:
        if not await db.value(SQL.wait_for_chain if wait else SQL.try_for_chain):
            return 0
        entries = await db.all(SQL.take_batch, limit=BATCH)
        if not entries:
            return 0
        head = await db.first(SQL.head)
        position, latest = (head["position"], head["hash"]) if head else (0, GENESIS)
        hashes = [latest := chain_hash(latest, entry) for entry in entries]
        await db.run(SQL.extend_chain, after=position, receipts=[entry["receipt"] for entry in entries], hashes=hashes)
        return len(entries)
