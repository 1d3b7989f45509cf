"""Pooled connections, each handed out inside a transaction that has just begun.

Round trips are most of a request's cost. So while a tenant is busy, a commit also begins that tenant's next
transaction, and the connection waits a moment for the request that will use it.
"""

import asyncio
from collections import Counter
from contextlib import suppress

import asyncpg

from gateway.db.failures import BUSY, FAILURES, schema_too_new, unavailable
from gateway.db.schema import TOO_NEW_SQLSTATE
from gateway.db.transaction import Connection

# How long a transaction that was begun ahead waits for its request. Its `now()` can be this much behind.
_AHEAD_SECONDS = 0.05
_BUSY_FROM = 4
_ROLLBACK_SECONDS = 5


class Connections:
    """An `opening` is the statements that begin a transaction, and set its role and tenant."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool
        self._waiting_for_pool = 0
        self._in_use: Counter[str] = Counter()
        self._ahead: dict[Connection, tuple[str, asyncio.TimerHandle]] = {}
        self._rollbacks: set[asyncio.Task[None]] = set()

    def usage(self) -> tuple[int, int]:
        return self._pool.get_size() - self._pool.get_idle_size(), self._pool.get_max_size()

    async def begin(self, opening: str) -> Connection:
        connection = self._take_ahead(opening) or await self._begin_anew(opening)
        self._in_use[opening] += 1
        return connection

    async def commit(self, connection: Connection, opening: str) -> bool:
        """Return whether the next transaction has been begun."""
        ahead = self._in_use[opening] >= _BUSY_FROM and not self._waiting_for_pool
        try:
            await connection.execute(f"COMMIT; {opening}" if ahead else "COMMIT")
        except FAILURES as error:
            raise unavailable(error, committing=True) from error
        except asyncpg.PostgresError as error:
            if error.sqlstate != TOO_NEW_SQLSTATE:
                raise
            return False  # The commit stands. Only the next transaction is refused.
        return ahead

    async def give_back(self, connection: Connection, opening: str, *, begun_ahead: bool) -> None:
        self._in_use[opening] -= 1
        if not self._in_use[opening]:
            del self._in_use[opening]
        if begun_ahead:
            timer = asyncio.get_running_loop().call_later(_AHEAD_SECONDS, self._give_up, connection)
            self._ahead[connection] = opening, timer
        else:
            await self._release(connection)

    def _take_ahead(self, opening: str) -> Connection | None:
        for connection, (begun_with, timer) in self._ahead.items():
            if begun_with == opening:
                timer.cancel()
                del self._ahead[connection]
                return connection
        return None

    def _give_up(self, connection: Connection) -> None:
        del self._ahead[connection]
        rollback = asyncio.create_task(self._roll_back(connection))
        self._rollbacks.add(rollback)
        rollback.add_done_callback(self._rollbacks.discard)

    async def _roll_back(self, connection: Connection) -> None:
        with suppress(*FAILURES):
            await connection.execute("ROLLBACK", timeout=_ROLLBACK_SECONDS)
        await self._release(connection)

    async def _begin_anew(self, opening: str) -> Connection:
        # After a restart of the database, each pooled connection may turn out to be dead once.
        attempts_left = self._pool.get_size() + 1
        while True:
            connection = await self._acquire()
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

    async def _acquire(self) -> Connection:
        self._waiting_for_pool += 1
        try:
            return await self._pool.acquire()
        except (*FAILURES, asyncpg.PostgresError) as error:
            raise unavailable(error) from error
        finally:
            self._waiting_for_pool -= 1

    async def _release(self, connection: Connection) -> None:
        # A connection that was lost has already gone back to the pool, and raises InterfaceError.
        with suppress(asyncpg.InterfaceError):
            if connection.is_in_transaction():
                connection.terminate()
            await self._pool.release(connection)
