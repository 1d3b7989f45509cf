"""`taskworld serve`: checks the setup, binds the port, and runs the app under uvicorn."""

import asyncio
import os
import shlex
import shutil
import signal
import socket
import sys
from pathlib import Path

import uvicorn
from uvicorn.supervisors import Multiprocess

from gateway.access.policy.load import load_policy
from gateway.access.tenants import FIRST_TENANT, FIRST_USER
from gateway.errors import SetupError
from gateway.logs import configure_logging
from gateway.runtime import database_url, ensure_first_tenant, home, open_key_ring, open_pipeline
from gateway.settings import PREFIX, Settings, load_settings

_DRAIN_SECONDS = 20
_BACKLOG = 2048


def serve(host: str | None, port: int | None, workers: int) -> None:
    # uvicorn raises the signal again once it has drained. Exiting by exception lets the embedded database stop too.
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))
    settings = load_settings()
    configure_logging(settings.log_level)
    load_policy(settings.policies)
    host = host or settings.host
    with _bound(host, settings.port if port is None else port) as listener:
        # Workers are new processes, which learn the address from their environment.
        os.environ[f"{PREFIX}HOST"], os.environ[f"{PREFIX}PORT"] = host, str(listener.getsockname()[1])
        settings = load_settings()
        with database_url(settings):
            open_key_ring(settings)
            tenants = asyncio.run(_prepare(settings))
            listener.listen(_BACKLOG)
            print(_welcome(settings, tenants), flush=True)
            _run(listener, workers)


async def _prepare(settings: Settings) -> list[str]:
    async with open_pipeline(settings) as pipeline:
        return [tenant.name for tenant in await ensure_first_tenant(pipeline)]


def _bound(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    listener.set_inheritable(True)
    return listener


def _run(listener: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        "gateway.app:create_app",
        factory=True,
        workers=workers,
        lifespan="on",
        ws="none",
        log_config=None,
        # Paths can hold capabilities, and the audit log has every request anyway.
        access_log=False,
        server_header=False,
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    if workers > 1:
        Multiprocess(config, [listener]).run()
    else:
        server = uvicorn.Server(config)
        server.run([listener])
        if not server.started:
            raise SetupError("The gateway did not start. The log above says why.")


def _welcome(settings: Settings, tenants: list[str]) -> str:
    # After `make run` the command is in a virtual environment that is not on the PATH.
    command = (
        "taskworld" if shutil.which("taskworld") else shlex.quote(str(Path(sys.executable).with_name("taskworld")))
    )
    if FIRST_TENANT in tenants:
        who = f"--subject {FIRST_USER}" if len(tenants) == 1 else f"--tenant {FIRST_TENANT} --subject {FIRST_USER}"
    else:
        who = f"--tenant {tenants[0] if len(tenants) == 1 else 'TENANT'} --subject YOUR_NAME"
    lines = [f"Taskworld is serving MCP at {settings.mcp_url}"]
    if settings.embedded:
        lines.append(f"Its data is in {home(settings)}")
    lines += ["", "To connect a client, in another terminal:"]
    if not tenants:
        lines.append(f"  {command} tenant create TENANT")
    lines += [
        f"  export TASKWORLD_TOKEN=$({command} token issue {who})",
        f"  export TASKWORLD_URL={settings.mcp_url}",
        f"  {command} connect claude-code --write    # or codex, gemini, cursor, vscode",
        "Any other MCP client needs that URL and the header `Authorization: Bearer TOKEN`.",
    ]
    return "\n".join(lines)
