"""Starts the servers that the gateway is compared with."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

PEERS = Path(__file__).parents[1] / ".tools" / "peers"
# Each peer's own server object over HTTP, with request logging off. Both keep sessions. By default they answer with
# an event stream; JSON replies are a setting that makes them quicker.
_SERVE = "uvicorn.run({}, port=int(sys.argv[2]), log_level='error', timeout_keep_alive=600)"
_START = "import logging, sys, uvicorn; logging.disable(); as_json = sys.argv[1] == 'True';"
_SIDECAR = _START + "from mcp_state_sidecar.server import mcp;" + _SERVE.format("mcp.http_app(json_response=as_json)")
_REDIS = (
    _START
    + "from src.common.server import mcp; mcp.settings.json_response = as_json;"
    + _SERVE.format("mcp.streamable_http_app()")
)


@dataclass(frozen=True)
class Running:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def no_op() -> Iterator[Running]:
    with _serving([sys.executable, str(Path(__file__).with_name("noop_server.py"))]) as running:
        yield running


@contextmanager
def sidecar(as_json: bool) -> Iterator[Running]:
    with _serving([_python_with("mcp-state-sidecar==0.1.0"), "-c", _SIDECAR, str(as_json)]) as running:
        yield running


@contextmanager
def redis_peer(as_json: bool) -> Iterator[Running]:
    if not shutil.which("redis-server"):
        sys.exit("One peer needs redis-server. Install it, or leave the peers out: make bench ARGS=--no-peers")
    command = [_python_with("redis-mcp-server==0.5.1"), "-c", _REDIS, str(as_json)]
    with (
        _serving(["redis-server", "--bind", "127.0.0.1", "--port"]) as redis,
        _serving(command, REDIS_PORT=str(redis.port)) as running,
    ):
        yield running


def _python_with(requirement: str) -> str:
    environment = PEERS / requirement.replace("==", "-")
    python = str(environment / "bin" / "python")
    if not (environment / "installed").exists():
        print(f"Installing {requirement}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", requirement], check=True)
        (environment / "installed").touch()
    return python


@contextmanager
def _serving(command: list[str], **variables: str) -> Iterator[Running]:
    """Runs a command that takes a port as its last argument, in a directory of its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, **variables}
        process = subprocess.Popen([*command, str(port)], cwd=home, env=environment, stdout=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + 90
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.1)
            yield Running(port, process.pid)
        finally:
            process.kill()
            process.wait()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
