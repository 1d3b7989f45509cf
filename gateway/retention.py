from gateway.background import Job
from gateway.pipeline import Pipeline


def jobs(pipeline: Pipeline) -> list[Job]:
    return []
