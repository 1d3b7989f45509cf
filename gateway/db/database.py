"""The connection pool, and the two kinds of transaction that it hands out."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from uuid import UUID

import asyncpg

from gateway.db.failures import BUSY, FAILURES, schema_too_new, unavailable
from gateway.db.pooler import Connector
from gateway.db.schema import TOO_NEW_SQLSTATE, schema_guard
from gateway.db.transaction import Connection, Transaction

APP_ROLE = "taskworld_app"
SYSTEM_ROLE = "taskworld_system"
CONNECT_SECONDS = 5
LOCK_SECONDS = 5
DEFAULT_SECONDS = 15.0


class Database:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    def request(self, tenant: UUID, seconds: float = DEFAULT_SECONDS) -> AbstractAsyncContextManager[Transaction]:
        """A transaction for the pipeline. It sees one tenant's rows and nothing else."""
        return self._transaction(APP_ROLE, tenant, seconds)

    def system(
        self, tenant: UUID | None = None, seconds: float = DEFAULT_SECONDS
    ) -> AbstractAsyncContextManager[Transaction]:
        """A transaction for a system entry point. It also sees the tables that list tenants or belong to none."""
        return self._transaction(SYSTEM_ROLE, tenant, seconds)

    def usage(self) -> tuple[int, int]:
        """Connections in use, and the most that there can be."""
        return self._pool.get_size() - self._pool.get_idle_size(), self._pool.get_max_size()

    @asynccontextmanager
    async def _transaction(self, role: str, tenant: UUID | None, seconds: float) -> AsyncIterator[Transaction]:
        # All of it is local to the transaction, so nothing reaches the connection's next user, even through PgBouncer.
        opening = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL ROLE {role};"
            f" SET LOCAL taskworld.tenant = '{tenant or ''}'; SET LOCAL lock_timeout = '{LOCK_SECONDS}s';"
            f" SET LOCAL idle_in_transaction_session_timeout = {int(seconds * 1000)}; {schema_guard()}"
        )
        committing = False
        deadline = asyncio.timeout(seconds)
        connection = None
        try:
            async with deadline:
                connection = await self._begin(opening)
                try:
                    yield Transaction(connection, tenant)
                except Exception:
                    with suppress(*FAILURES):
                        await connection.execute("ROLLBACK")
                    raise
                committing = True
                await _commit(connection)
        except TimeoutError as error:
            if not deadline.expired():
                raise
            raise unavailable(error, committing=committing, too_slow=connection is not None) from error
        finally:
            if connection is not None:
                await self._release(connection)

    async def _begin(self, opening: str) -> Connection:
        # After a restart of the database, each pooled connection may turn out to be dead once.
        attempts_left = self._pool.get_size() + 1
        while True:
            try:
                connection = await self._pool.acquire()
            except (*FAILURES, asyncpg.PostgresError) as error:
                raise unavailable(error) from error
            try:
                await connection.execute(opening)
            except BaseException as error:
                with suppress(asyncpg.InterfaceError):
                    connection.terminate()
                attempts_left -= 1
                if getattr(error, "sqlstate", None) == TOO_NEW_SQLSTATE:
                    raise schema_too_new() from error
                if not isinstance(error, FAILURES):
                    raise
                if not attempts_left or isinstance(error, BUSY):
                    raise unavailable(error) from error
            else:
                return connection

    async def _release(self, connection: Connection) -> None:
        # A connection that was lost has already gone back to the pool, and raises InterfaceError.
        with suppress(asyncpg.InterfaceError):
            if connection.is_in_transaction():
                connection.terminate()
            await self._pool.release(connection)


async def _commit(connection: Connection) -> None:
    try:
        status = await connection.execute("COMMIT")
    except FAILURES as error:
        raise unavailable(error, committing=True) from error
    if status != "COMMIT":
        raise RuntimeError("a database error was swallowed, so the transaction was rolled back")


async def _keep_as_it_is(_connection: object) -> None:
    """Connections carry no session state, so the pool's reset query would be a wasted round trip."""


@asynccontextmanager
async def open_database(url: str, pool_size: int, prepared_statements: bool | None = None) -> AsyncIterator[Database]:
    """Connections are made when first needed, so this succeeds while the database is down."""
    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=pool_size,
        timeout=CONNECT_SECONDS,
        connect=Connector(prepared_statements),
        reset=_keep_as_it_is,
        server_settings={"application_name": "taskworld"},
    )
    try:
        yield Database(pool)
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(pool.close(), CONNECT_SECONDS)
