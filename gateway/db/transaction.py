"""What code may do inside a transaction: run named queries for one tenant."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from uuid import UUID

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from gateway.db.failures import FAILURES, unavailable
from gateway.db.queries import Query

Row: TypeAlias = asyncpg.Record
if TYPE_CHECKING:
    Connection: TypeAlias = PoolConnectionProxy[Row]
else:
    Connection = PoolConnectionProxy

T = TypeVar("T")


class Transaction:
    """Queries take their `:parameters` by keyword. `:tenant` is always this transaction's tenant."""

    __slots__ = ("_connection", "failed", "tenant")

    def __init__(self, connection: Connection, tenant: UUID | None) -> None:
        self._connection = connection
        self.tenant = tenant
        self.failed = False
        """After an error Postgres answers a commit with a silent rollback, so none may be sent."""

    async def all(self, query: Query, /, **parameters: Any) -> list[Row]:
        return await self._answered(self._connection.fetch(query.sql, *self._bind(query, parameters)))

    async def first(self, query: Query, /, **parameters: Any) -> Row | None:
        return await self._answered(self._connection.fetchrow(query.sql, *self._bind(query, parameters)))

    async def one(self, query: Query, /, **parameters: Any) -> Row:
        """The row of a query that always has one."""
        row = await self.first(query, **parameters)
        if row is None:
            raise LookupError(f"no row from: {query.sql}")
        return row

    async def value(self, query: Query, /, **parameters: Any) -> Any:
        """The first column of the first row, or None."""
        row = await self.first(query, **parameters)
        return None if row is None else row[0]

    async def run(self, query: Query, /, **parameters: Any) -> int:
        """Run a statement, and return how many rows it changed."""
        status = await self._answered(self._connection.execute(query.sql, *self._bind(query, parameters)))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    def _bind(self, query: Query, parameters: dict[str, Any]) -> list[Any]:
        parameters["tenant"] = self.tenant
        return [parameters[name] for name in query.parameters]

    async def _answered(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except BaseException as error:
            self.failed = True
            if isinstance(error, FAILURES):
                raise unavailable(error) from error
            raise
