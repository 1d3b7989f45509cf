"""Numbered, forward-only, checksummed migrations, and the check that a gateway can serve a schema."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import asyncpg

from gateway.db.database import APP_ROLE, CONNECT_SECONDS, SYSTEM_ROLE
from gateway.db.failures import UNREACHABLE
from gateway.errors import SetupError

_HERE = Path(__file__).parent
_ADDITIVE_MARK = "-- additive"
_OLDEST_POSTGRES = 15


@dataclass(frozen=True)
class Migration:
    number: int
    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.sql.encode()).hexdigest()


@cache
def known_migrations() -> tuple[Migration, ...]:
    files = sorted((_HERE / "migrations").glob("*.sql"))
    return tuple(Migration(int(file.stem[:4]), file.stem, file.read_text("utf-8")) for file in files)


async def migrate(url: str) -> list[str]:
    """Apply what is pending, all in one transaction, and return the names."""
    async with _connected(url) as connection, connection.transaction():
        await connection.execute("select pg_advisory_xact_lock(hashtextextended('taskworld migrations', 0))")
        await connection.execute((_HERE / "roles.sql").read_text("utf-8"))
        pending = _pending(await connection.fetch("select * from schema_migration"))
        for migration in pending:
            await connection.execute(migration.sql)
            await connection.execute(
                "insert into schema_migration (number, name, checksum, additive) values ($1, $2, $3, $4)",
                migration.number,
                migration.name,
                migration.checksum,
                migration.sql.startswith(_ADDITIVE_MARK),
            )
    return [migration.name for migration in pending]


async def check_schema(url: str) -> None:
    """Raise SetupError unless this gateway can serve the database, under row security."""
    async with _connected(url) as connection, connection.transaction():
        if not await connection.fetchval("select to_regclass('schema_migration')"):
            raise SetupError("The database has no Taskworld tables yet. Run `taskworld migrate`.")
        if unsafe := await connection.fetchval(
            "select rolname from pg_roles where rolname in ($1, $2) and (rolsuper or rolbypassrls)",
            APP_ROLE,
            SYSTEM_ROLE,
        ):
            raise SetupError(f"{unsafe} can bypass row security. Run: ALTER ROLE {unsafe} NOSUPERUSER NOBYPASSRLS")
        await connection.execute(f"SET LOCAL ROLE {APP_ROLE}; SET LOCAL ROLE {SYSTEM_ROLE}")
        if pending := _pending(await connection.fetch("select * from schema_migration")):
            raise SetupError(f"The database lacks the migration {pending[0].name}. Run `taskworld migrate`.")


def _pending(applied: Sequence[asyncpg.Record]) -> list[Migration]:
    pending = {migration.number: migration for migration in known_migrations()}
    for row in applied:
        migration = pending.pop(row["number"], None)
        if migration is None and not row["additive"]:
            raise SetupError(f"The database has the migration {row['name']} of a newer Taskworld. Upgrade this one.")
        if migration is not None and migration.checksum != row["checksum"]:
            raise SetupError(f"The migration {row['name']} differs from the one that was applied. Reinstall Taskworld.")
    return list(pending.values())


@asynccontextmanager
async def _connected(url: str) -> AsyncIterator["asyncpg.Connection[asyncpg.Record]"]:
    try:
        connection = await asyncpg.connect(url, timeout=CONNECT_SECONDS, statement_cache_size=0)
    except (*UNREACHABLE, asyncpg.PostgresError, ValueError) as error:
        raise SetupError(
            f"Cannot connect to the database: {str(error) or 'it did not answer'}. Check TASKWORLD_DATABASE_URL."
        ) from error
    try:
        if connection.get_server_version().major < _OLDEST_POSTGRES:
            raise SetupError(f"Taskworld needs PostgreSQL {_OLDEST_POSTGRES} or later.")
        if connection.get_settings().server_encoding != "UTF8":
            raise SetupError("The database must have the UTF8 encoding: CREATE DATABASE ... ENCODING 'UTF8'.")
        yield connection
    except asyncpg.InsufficientPrivilegeError as error:
        raise SetupError(
            f"The database refused: {error}. To migrate, log in as the database's owner, with CREATEROLE. "
            f"To serve, log in as a member of {APP_ROLE} and {SYSTEM_ROLE}."
        ) from error
    finally:
        await connection.close()
