"""Reads one Markdown file's text as a page: its front matter, title, aliases and links."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gateway.features.wiki.ids import without_notion_ids

MAX_TITLE_CHARACTERS = 200
MAX_ALIASES = 100
_MAX_FRONT_MATTER_CHARACTERS = 64_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_PROPERTY = re.compile(r"^([\w\"'][^:\n]{0,80}):(?:[ \t]+(.*))?$", re.MULTILINE)
_WIKI_LINK = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_OUTSIDE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Page:
    """`front_matter + text` is the file as it was saved."""

    id: str
    file_name: str
    front_matter: str
    text: str
    title: str
    aliases: tuple[str, ...]
    links: tuple[str, ...]
    warning: str | None = None

    @property
    def digest(self) -> bytes:
        return digest(self.file_name, self.front_matter + self.text)


def digest(file_name: str, source: str) -> bytes:
    """Covers all that a page is made from, so that an unchanged file need not be parsed."""
    return hashlib.sha256(f"{file_name}\0{source}".encode()).digest()


def parse_page(page_id: str, file_name: str, source: str) -> Page:
    """`file_name` has no suffix. It is the title of a page that has none in its front matter or first heading."""
    front_matter, properties, warning = _read_front_matter(source)
    text = source[len(front_matter) :]
    tokens = _MARKDOWN.parse(text)
    titles = (*_strings(properties.get("title")), _opening_heading(tokens), without_notion_ids(file_name))
    aliases = properties.get("aliases") or properties.get("alias")
    listed = aliases.split(",") if isinstance(aliases, str) else _strings(aliases)
    links = [*(_wiki_target(inner) for inner in _WIKI_LINK.findall(front_matter)), *_link_targets(tokens)]
    return Page(
        page_id,
        file_name,
        front_matter,
        text,
        title=next(filter(None, map(_one_line, titles)), page_id),
        aliases=tuple(dict.fromkeys(filter(None, map(_one_line, listed))))[:MAX_ALIASES],
        links=tuple(dict.fromkeys(filter(None, links))),
        warning=warning,
    )


def _read_front_matter(source: str) -> tuple[str, dict[str, Any], str | None]:
    match = _FRONT_MATTER.match(source[:_MAX_FRONT_MATTER_CHARACTERS])
    # Prose between two rules is not front matter.
    if not match or (match[1].strip() and not _PROPERTY.search(match[1])):
        return "", {}, None
    warning = None
    try:
        # The base loader keeps `title: 1.10` and `alias: no` as they were typed, and builds no objects.
        loaded = YAML(typ="base", pure=True).load(match[1]) or {}
    except (YAMLError, RecursionError, TypeError, ValueError):
        loaded = {key: value.strip("\"'[] ") for key, value in _PROPERTY.findall(match[1])}
        warning = "its front matter is not valid YAML, so only plain `name: value` lines were read"
    if not isinstance(loaded, dict):
        return "", {}, None
    return match[0], {str(key).lower(): value for key, value in loaded.items()}, warning


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _one_line(text: str) -> str:
    printable = "".join(" " if unicodedata.category(character) in ("Cc", "Cs") else character for character in text)
    line = unicodedata.normalize("NFC", " ".join(printable.split()))
    return line if len(line) <= MAX_TITLE_CHARACTERS else line[: MAX_TITLE_CHARACTERS - 1] + "…"


def _opening_heading(tokens: list[Token]) -> str:
    """The first heading, if it is of the top level."""
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            parts = (tokens[position + 1].children or []) if token.tag == "h1" else []
            return "".join(part.content for part in parts if part.type in ("text", "code_inline", "wiki_link"))
    return ""


def _link_targets(tokens: list[Token]) -> list[str]:
    targets = []
    for part in (part for token in tokens for part in token.children or []):
        if part.type == "wiki_link":
            targets.append(part.info)
        elif part.type == "link_open":
            targets.append(link_target(str(part.attrs["href"])) or "")
    return targets


def link_target(address: str) -> str | None:
    """The path in a link's address, or None if it leads outside the wiki."""
    address = address.removeprefix("wiki:/")
    return None if _OUTSIDE.match(address) else unquote(re.split("[#?]", address)[0]).replace("\0", "")


def _wiki_target(inner: str) -> str:
    # In a table the bar is written `\|`.
    return re.split(r"\\?\||#", inner)[0].strip()


def _wiki_link(state: StateInline, silent: bool) -> bool:
    match = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not match or state.src.startswith("(", match.end()):
        return False
    if not silent:
        token = state.push("wiki_link", "", 0)
        token.info, token.content = _wiki_target(match[1]), match[1].rpartition("|")[2]
    state.pos = match.end()
    return True


def wiki_links(markdown: MarkdownIt) -> None:
    """A plugin that reads `[[target|label]]` as a `wiki_link` token, with the target in `info`."""
    markdown.inline.ruler.before("link", "wiki_link", _wiki_link)


_MARKDOWN = MarkdownIt("commonmark").use(wiki_links)
