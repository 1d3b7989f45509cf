"""Passwords of local accounts, hashed with argon2id away from the event loop."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

MIN_LENGTH = 12
MAX_LENGTH = 256

_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a burst of sign-ins waits in line instead of using up the memory.
_threads = ThreadPoolExecutor(max_workers=2, thread_name_prefix="argon2")


def weakness(password: str, name: str) -> str | None:
    """Why `name` may not have this password, if there is a reason."""
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        return f"A password needs between {MIN_LENGTH} and {MAX_LENGTH} characters."
    if len(set(password)) < 5 or password.casefold() == name.casefold():
        return "That password is too easy to guess. A few unrelated words make a good one."
    return None


async def hash_password(password: str) -> str:
    return await asyncio.get_running_loop().run_in_executor(_threads, _hasher.hash, _encoded(password))


async def is_password(password: str, stored: str | None) -> bool:
    """Takes as long when there is no `stored` hash, so the time does not tell which accounts exist."""
    return await asyncio.get_running_loop().run_in_executor(_threads, _verify, _encoded(password), stored)


def _verify(password: bytes, stored: str | None) -> bool:
    try:
        return _hasher.verify(stored or _decoy(), password)
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())


def _encoded(password: str) -> bytes:
    # Keyboards differ in how they compose an accented letter.
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
