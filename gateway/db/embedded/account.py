"""The account that Postgres runs as: ours, or a borrowed one when we are root, which Postgres refuses."""

import os
import pwd
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gateway.errors import SetupError

_UNPRIVILEGED = ("postgres", "_postgres", "nobody", "daemon")


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int

    @classmethod
    def for_data(cls, data: Path) -> "Account":
        if os.geteuid() != 0:
            return cls("this account", os.geteuid(), os.getegid())
        if data.exists() and (found := data.stat()).st_uid != 0:
            return cls(f"uid {found.st_uid}", found.st_uid, found.st_gid)
        for name in _UNPRIVILEGED:
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(name, entry.pw_uid, entry.pw_gid)
        raise SetupError(
            "Postgres will not run as root, and there is no `postgres` or `nobody` account to run it as. "
            "Add one, run taskworld as an ordinary user, or set TASKWORLD_DATABASE_URL."
        )

    @property
    def is_borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def give(self, path: Path) -> None:
        if self.is_borrowed:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def can_reach(self, path: Path, inherit: Sequence[int] = ()) -> bool:
        """Whether the account may enter that directory, or execute that file."""
        return self.run(["/bin/sh", "-c", 'test -x "$1"', "sh", path], inherit=inherit) == 0

    def run(
        self,
        command: Sequence[str | Path],
        *,
        inherit: Sequence[int] = (),
        log: IO[bytes] | None = None,
        text: bytes = b"",
    ) -> int:
        """Run a command cut off from our terminal, pipes, descriptors, locale and PG* variables."""
        borrowed = self.is_borrowed
        return subprocess.run(
            command,
            input=text,
            stdout=log or subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            pass_fds=inherit,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
            start_new_session=True,
            umask=0o077,
            user=self.uid if borrowed else None,
            group=self.gid if borrowed else None,
            extra_groups=[] if borrowed else None,
        ).returncode
