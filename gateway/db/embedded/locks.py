"""File locks. The kernel releases them when their holder dies, so unlike a pid they are never stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway.errors import SetupError

# Long enough for crash recovery on a slow disk.
PATIENCE_SECONDS = 180.0


def attempts(failure: str) -> Iterator[None]:
    """Drive a polling loop, and raise `failure` if nothing has ended it in time."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.02)
    raise SetupError(failure)


@contextmanager
def shared(path: Path) -> Iterator[int]:
    with _opened(path) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield descriptor


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    with _opened(path) as descriptor:
        for _ in attempts(f"Another taskworld process keeps holding {path}. If it is suspended, resume or end it."):
            if _take(descriptor):
                break
        yield


def is_held(path: Path) -> bool:
    with _opened(path) as descriptor:
        if not _take(descriptor):
            return True
        # Closing is not enough while another thread is between fork and exec with a copy of the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        return False


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
