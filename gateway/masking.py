"""Keeps capabilities and tokens out of logged text."""

import re

CAPABILITY = re.compile(r"tw-[a-z2-7]{32}")
# A mistyped or shortened id gives away most of the real one, so it is masked too.
_CAPABILITY_LIKE = re.compile(r"tw-[a-z0-9]{16,}", re.IGNORECASE)
_TOKEN = re.compile(r"eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*", re.ASCII)


def mask_secrets(text: str) -> str:
    return _TOKEN.sub("[token]", _CAPABILITY_LIKE.sub("tw-[masked]", text))
