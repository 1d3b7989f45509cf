"""What the HTTP doors share: bounded bodies, clients' claims about themselves, and status codes."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

import pydantic_core
from starlette.requests import ClientDisconnect, Request

from gateway.errors import Code, Refusal
from gateway.load.turns import Queues, Turn
from gateway.masking import mask_secrets
from gateway.terminal import printable

MAX_BODY_BYTES = 2 * 1024 * 1024
LARGE_BODY_BYTES = 32 * 1024
BODY_SECONDS = 30
_LARGE_BODIES_OF_TENANT = Queues("Your organisation is sending too many large requests.", at_once=2, waiting=100)
_LARGE_BODIES = Queues("The gateway is receiving too many large requests.", at_once=6, waiting=200)
HTTP_STATUS: dict[Code, int] = {
    "invalid_argument": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "closed": 409,
    "key_reused": 409,
    "too_large": 413,
    "rate_limited": 429,
    "unavailable": 503,
}
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


async def read_body(request: Request, make_room: Callable[[], Awaitable[None]] | None = None) -> bytes:
    """Raises a Refusal for a body that is too large, or that does not arrive. A large one waits for `make_room`."""
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    message = f"The request has more than {MAX_BODY_BYTES:,} bytes. Nothing was changed."
                    raise Refusal("too_large", message, "Send less at once.", reason="body_too_large")
                if make_room and len(body) > LARGE_BODY_BYTES:
                    await make_room()
                    make_room = None
    except (TimeoutError, ClientDisconnect):
        message = "The request's body did not arrive whole. Nothing was changed."
        raise Refusal("invalid_argument", message, "Send it again.", reason="body_incomplete") from None
    return _without_lone_surrogates(bytes(body))


def room_for_large_body(turn: Turn, tenant: UUID) -> Callable[[], Awaitable[None]]:
    """Parsed, a body can take twenty times its size. So few large ones are in memory at once, until `turn` ends."""
    return lambda: turn.wait_in((_LARGE_BODIES_OF_TENANT, tenant), (_LARGE_BODIES, None))


def _without_lone_surrogates(body: bytes) -> bytes:
    """Half a surrogate pair would fail the whole parse. As a NUL it reaches the check that names its field."""
    if not _ESCAPED_SURROGATE.search(body) or parse_json(body) is not None:
        return body
    try:
        return re.sub("[\ud800-\udfff]", r"\\u0000", json.dumps(json.loads(body), ensure_ascii=False)).encode()
    except (ValueError, RecursionError):
        return body


def parse_json(body: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return pydantic_core.from_json(body)
    except ValueError:
        return None


def short_claim(claim: object) -> str | None:
    """Something that a client says about itself, made fit for the log."""
    return printable(mask_secrets(claim[:1000])[:100]) if isinstance(claim, str) and claim else None


def traceparent(claim: object) -> str | None:
    match = _TRACEPARENT.match(claim) if isinstance(claim, str) else None
    return match[0] if match else None


def retry_headers(refusal: Refusal) -> dict[str, str]:
    seconds = refusal.data.get("retry_after_seconds")
    return {"Retry-After": str(seconds)} if seconds else {}
