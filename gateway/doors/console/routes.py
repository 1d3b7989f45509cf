from starlette.routing import BaseRoute

from gateway.pipeline import Pipeline


def routes(pipeline: Pipeline) -> list[BaseRoute]:
    return []
