"""The properties at the top of a Markdown file: YAML between `---` lines, or TOML between `+++` lines."""

import re
import tomllib
import warnings
from typing import Any, NamedTuple

from ruamel.yaml import YAML

MAX_FRONT_MATTER_CHARACTERS = 64_000
_YAML = re.compile(r"\s*---[ \t]*\n((?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n((?:[^\n]*\n)*?)\+\+\+[ \t]*(?:\n|\Z)")
_PROPERTY = re.compile(r"^([\w\"'][^:\n]{0,80}):(?:[ \t]+(.*))?$", re.MULTILINE)


class FrontMatter(NamedTuple):
    source: str = ""
    properties: dict[str, Any] = {}  # noqa: RUF012
    warning: str | None = None

    def strings(self, name: str) -> list[str]:
        value = self.properties.get(name)
        return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def read_front_matter(source: str) -> FrontMatter:
    head = source[:MAX_FRONT_MATTER_CHARACTERS]
    if match := _TOML.match(head):
        loaded, warning = _load_toml(match[1])
    # Prose between two rules is not front matter.
    elif (match := _YAML.match(head)) and (_PROPERTY.search(match[1]) or not match[1].strip()):
        loaded, warning = _load_yaml(match[1])
    else:
        return FrontMatter()
    if not isinstance(loaded, dict):
        return FrontMatter()
    return FrontMatter(match[0], {key.lower(): value for key, value in loaded.items() if isinstance(key, str)}, warning)


def _load_toml(text: str) -> tuple[object, str | None]:
    try:
        return tomllib.loads(text), None
    except (ValueError, RecursionError):
        return {}, "its front matter is not valid TOML, so no title or alias was read from it"


def _load_yaml(text: str) -> tuple[object, str | None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            # The base loader keeps `title: 1.10` and `alias: no` as they were typed, and builds no objects.
            return YAML(typ="base", pure=True).load(text) or {}, None
    except Exception:  # Bad YAML also raises AssertionError, OverflowError, TypeError and RecursionError.
        plain = {key: value.strip("\"'[] ") for key, value in _PROPERTY.findall(text)}
        return plain, "its front matter is not valid YAML, so only plain `name: value` lines were read"
