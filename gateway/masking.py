"""Keeps capabilities and tokens out of logged text."""

import re

CAPABILITY = re.compile(r"tw-[a-z2-7]{32}")
# A mistyped or shortened id gives away most of the real one, so it is masked too.
_CAPABILITY_LIKE = re.compile(r"tw-[a-z0-9]{16,}", re.IGNORECASE)
# A word that is no token matches too, and is kept. Failing would try it again from each `eyJ` in it.
_TOKEN_START = re.compile(r"eyJ[\w-]{8,}+(\.[\w-]{8,}+\.[\w-]*)?", re.ASCII)


def mask_secrets(text: str) -> str:
    without_ids = _CAPABILITY_LIKE.sub("tw-[masked]", text)
    return _TOKEN_START.sub(lambda match: "[token]" if match[1] else match[0], without_ids)
