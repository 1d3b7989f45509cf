"""A task's random names."""

import base64
import secrets


def new_capability() -> str:
    return f"tw-{_random(20)}"


def new_ref() -> str:
    return f"t-{_random(10)[:12]}"


def _random(size: int) -> str:
    return base64.b32encode(secrets.token_bytes(size)).decode().lower()
