"""The migrations that this version knows."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# What require_schema() in roles.sql raises.
TOO_NEW_SQLSTATE = "TW001"


@dataclass(frozen=True)
class Migration:
    number: int
    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.sql.encode()).hexdigest()

    @property
    def additive(self) -> bool:
        """Whether gateways that lack it can go on serving after it, which its first line declares."""
        return self.sql.startswith("-- additive")


@cache
def known_migrations() -> tuple[Migration, ...]:
    files = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
    return tuple(Migration(int(file.stem[:4]), file.stem, file.read_text("utf-8")) for file in files)


@cache
def schema_guard() -> str:
    """Opens each transaction, so that not one request runs on a schema that this version cannot serve."""
    return f"SELECT require_schema({known_migrations()[-1].number})"
