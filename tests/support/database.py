"""The Postgres that tests run against."""

import shutil
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from gateway.db.embedded import embedded_database


@contextmanager
def scratch_home():
    """Not under pytest's tmp_path, which the account that Postgres runs as cannot reach when tests run as root."""
    home = Path(tempfile.mkdtemp(prefix="taskworld-test-"))
    try:
        yield home
    finally:
        shutil.rmtree(home, ignore_errors=True)


@contextmanager
def running_cluster():
    """Yields a superuser's URL."""
    with scratch_home() as home, embedded_database(home) as url:
        yield url


async def new_database(cluster_url):
    name = f"test_{uuid.uuid4().hex}"
    connection = await asyncpg.connect(cluster_url)
    try:
        await connection.execute(f"create database {name} encoding 'UTF8' template template0")
    finally:
        await connection.close()
    parts = urlsplit(cluster_url)
    return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"
