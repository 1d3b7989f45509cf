"""Commands run in this process, which spares each a second of imports. Database and HTTP are real."""

import asyncio
import io
import os
import sys
from unittest import mock

import pytest

from gateway.__main__ import main
from tests.support.processes import Finished


@pytest.fixture
def command(installation, capsys):
    def exit_status():
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    async def command(*arguments, stdin="", status=0, **settings):
        with (
            mock.patch.dict(os.environ, installation.env(**settings), clear=True),
            mock.patch.object(sys, "argv", ["taskworld", *map(str, arguments)]),
            mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        ):
            finished = Finished(await asyncio.to_thread(exit_status), *capsys.readouterr())
        assert finished.status == status, finished
        return finished

    return command


@pytest.fixture
def local(command, firm):
    return lambda *arguments, **options: command(*arguments, "--tenant", firm.name, **options)


@pytest.fixture
def remote(command, dana):
    return lambda *arguments, **options: command(*arguments, url=f"{dana.url}/mcp", token=dana.token, **options)


@pytest.fixture(params=["local", "remote"])
def either(request, local, remote):
    return {"local": local, "remote": remote}[request.param]
