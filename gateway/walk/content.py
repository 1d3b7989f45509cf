"""The content of an entry: the part that holds users' text, bounded and masked, and that can be erased."""

import hashlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pydantic_core

from gateway.masking import mask_secrets
from gateway.text import clip, clip_strings, json_size, to_json
from gateway.walk.entry import Author, Entry

MAX_ARGUMENT_BYTES = 2000
_MAX_STRING_BYTES = 300
_MAX_ITEMS = 10
_MAX_NAMES = 20


def content_body(author: Author, entry: Entry) -> str:
    on_walk = entry.walk_seq is not None
    parts = {
        "subject": author.subject,
        "client_name": author.client_name,
        "client_version": author.client_version,
        "scope": entry.scope,
        "arguments": _bounded(entry.arguments) if on_walk else None,
        "argument_sizes": None if on_walk else _sizes(entry.arguments),
        "note": entry.note,
        "result": entry.result,
        "error": entry.error,
    }
    return mask_secrets(to_json({name: part for name, part in parts.items() if part}))


def content_digest(salt: bytes, body: str) -> bytes:
    return hashlib.sha256(salt + body.encode()).digest()


def _bounded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if name != "task_world_id" and value is not None}
    # Masking comes first, because a clipped secret would no longer be recognised.
    encoded = mask_secrets(to_json(given))
    if len(encoded.encode()) <= MAX_ARGUMENT_BYTES:
        return given
    clipped: dict[str, Any] = clip_strings(pydantic_core.from_json(encoded), _MAX_STRING_BYTES, _MAX_ITEMS)
    return clipped if json_size(clipped) <= MAX_ARGUMENT_BYTES else {"too_large_to_log": _sizes(given)}


def _sizes(arguments: Mapping[str, Any]) -> dict[str, int]:
    return {_safe_name(name): _size(value) for name, value in islice(arguments.items(), _MAX_NAMES)}


def _safe_name(name: str) -> str:
    return name if len(name) < 19 and name.isascii() else clip(mask_secrets(ascii(name[:200])[1:-1]), 40)


def _size(value: Any) -> int:
    try:
        return json_size(value)
    except pydantic_core.PydanticSerializationError:  # Refused arguments can hold half a surrogate pair.
        return len(ascii(value))
