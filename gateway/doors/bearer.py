"""From an HTTP request's headers to a Requester, for every door that takes a bearer token."""

import re

import structlog
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response

from gateway.access.caller import Requester
from gateway.access.tokens import unauthenticated
from gateway.doors.wire import short_claim, trace_id
from gateway.errors import Refusal
from gateway.operation import Result
from gateway.pipeline import Pipeline

log = structlog.get_logger(__name__)


async def identify(pipeline: Pipeline, headers: Headers) -> Requester:
    """Check the token's signature. Whether it still counts is for the pipeline to say. Raises a Refusal."""
    scheme, _, token = headers.get("authorization", "").strip().partition(" ")
    try:
        if scheme.lower() != "bearer" or not token.strip():
            raise unauthenticated(
                "The request has no token. Send the header `Authorization: Bearer TOKEN`.", "no_token"
            )
        proof = pipeline.tokens.verify(token.strip())
    except Refusal as refusal:
        log.info("stranger refused", reason=refusal.reason)
        raise
    return Requester(
        proof, user_agent=short_claim(headers.get("user-agent")), trace_id=trace_id(headers.get("traceparent"))
    )


def challenge(pipeline: Pipeline, refusal: Refusal, body: Result | None = None) -> Response:
    """The 401 that tells a client where to sign in."""
    header = f'Bearer resource_metadata="{pipeline.settings.base_url}/.well-known/oauth-protected-resource/mcp"'
    if refusal.reason != "no_token":
        description = re.sub(r'[^ -~]|["\\]', "", refusal.message)[:200]
        header += f', error="invalid_token", error_description="{description}"'
    return JSONResponse(body or {"error": refusal.as_json()}, 401, {"WWW-Authenticate": header})
