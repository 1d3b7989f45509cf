"""The package works outside the checkout, from a wheel and from a git URL. These install from the package index."""

import os
import subprocess
import sys
import urllib.request

import pytest

from gateway import __version__
from tests.support.database import scratch_home
from tests.support.processes import ROOT, Server, environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_environment_runs_the_demo_and_serves(source, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = [tmp_path / "venv/bin/pip", "--no-cache-dir"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (location,) = (wheel.as_uri() for wheel in tmp_path.glob("*.whl"))
    else:
        # Older versions of pip refuse a URL without a host.
        location = "git+" + ROOT.as_uri().replace("file://", "file://localhost", 1)
    run(*pip, "install", f"taskworld-gateway[embedded] @ {location}", cwd=tmp_path)

    taskworld = str(tmp_path / "venv/bin/taskworld")
    with scratch_home() as home:
        env = environment(home) | {"PYTHONPATH": os.devnull}
        assert run(taskworld, "--version", env=env, cwd=tmp_path).split() == ["taskworld", __version__]
        run(taskworld, "demo", env=env, cwd=tmp_path)
        run(taskworld, "policy", "check", env=env, cwd=tmp_path)
        with Server(env, command=[taskworld]) as server:
            for path in ("/readyz", "/sign-in", "/assets/taskworld.css"):
                with urllib.request.urlopen(server.url + path) as response:
                    assert response.read()

    (package,) = (tmp_path / "venv").glob("lib/*/site-packages/gateway")
    tracked = run("git", "ls-files", "gateway", "policies", cwd=ROOT).splitlines()
    shipped = [name.replace("policies/", "default_policies/", 1).removeprefix("gateway/") for name in tracked]
    assert [name for name in shipped if not (package / name).exists()] == []
