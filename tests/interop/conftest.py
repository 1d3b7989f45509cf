import asyncio
import socket
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import pytest
import uvicorn

from tests.interop.sandbox import PACKAGES, Sandbox
from tests.interop.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def installed_clients():
    assert PACKAGES.exists(), "Run tests/interop/install.sh first, as `make interop` does."


@pytest.fixture
async def serve():
    """Serves an ASGI app on a free loopback port until the test ends, and returns the port."""

    async def start(app):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
        # `_serve` is `serve` without taking over this process's signals.
        stack.push_async_callback(stop, server, asyncio.create_task(server._serve([listener])))
        return listener.getsockname()[1]

    async def stop(server, serving):
        server.should_exit = True
        await serving

    async with AsyncExitStack() as stack:
        yield start


@pytest.fixture
def gateway_port(installation):
    return urlsplit(installation.url).port


@pytest.fixture
def set_up(firm, serve, gateway_port, tmp_path):
    """An agent of Dana's with a home, token and model of its own, configured by `taskworld connect --write`."""

    async def agent_of(kind, *options):
        model = ScriptedModel()
        model_port = await serve(model.app)
        sandbox = Sandbox(tmp_path / kind.name, gateway_port, model_port)
        dana = await firm.user("dana", scopes=["client/altis"], surface=kind.name)
        sandbox.environment["TASKWORLD_TOKEN"] = dana.token
        agent = kind(sandbox, model, f"http://127.0.0.1:{model_port}")
        await agent.connect(dana.url, *options)
        return agent

    return agent_of
