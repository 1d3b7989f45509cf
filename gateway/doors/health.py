"""`/healthz` says that the process answers. `/readyz` says that it can reach its database."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway import __version__
from gateway.errors import Refusal
from gateway.pipeline import Pipeline

_READY_SECONDS = 3


def routes(pipeline: Pipeline) -> list[BaseRoute]:
    async def healthz(request: Request) -> Response:
        return JSONResponse({"status": "ok", "version": __version__})

    async def readyz(request: Request) -> Response:
        try:
            async with pipeline.database.system(seconds=_READY_SECONDS):
                return JSONResponse({"status": "ready"})
        except Refusal as refusal:
            return JSONResponse({"status": "unavailable", "reason": refusal.reason}, 503)

    return [Route("/healthz", healthz), Route("/readyz", readyz)]
