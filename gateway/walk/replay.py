"""Idempotency keys: the same key and arguments get the first result again."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

import pydantic_core

from gateway.db.queries import Queries
from gateway.db.transaction import Transaction
from gateway.errors import Refusal
from gateway.text import to_json

SQL = Queries(__file__)
LIFETIME = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class ReplayKey:
    key: bytes
    arguments_digest: bytes

    @classmethod
    def of(cls, principal: UUID, operation: str, target: str, key: str, arguments: dict[str, Any]) -> "ReplayKey":
        return cls(_digest([str(principal), operation, target, key]), _digest(arguments))

    async def reserve(self, db: Transaction) -> dict[str, Any] | None:
        """Return the first result, or None if this is the first request. One that is under way is waited for."""
        row = await db.one(SQL.reserve, key=self.key, arguments_digest=self.arguments_digest, lifetime=LIFETIME)
        if row["result"] is None:
            return None
        if row["arguments_digest"] != self.arguments_digest:
            raise Refusal(
                "key_reused",
                "This idempotency_key was already used with other arguments. Nothing was changed.",
                "For a new action send a new idempotency_key. To retry, send the first call's arguments unchanged.",
            )
        result: dict[str, Any] = pydantic_core.from_json(row["result"])
        return result

    async def keep(self, db: Transaction, task_ref: str | None, result: dict[str, Any]) -> None:
        # The capability is stored in one place only, so that rotation leaves no copy behind.
        kept = {name: value for name, value in result.items() if name != "task_world_id"}
        await db.run(SQL.keep, key=self.key, task_ref=task_ref, result=to_json(kept))


def _digest(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).digest()
