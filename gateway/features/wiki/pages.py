"""Reads one Markdown file's text as a page: its front matter, title, aliases and links."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from gateway.features.wiki.front_matter import FrontMatter, read_front_matter
from gateway.features.wiki.ids import without_notion_ids

MAX_TITLE_CHARACTERS = 200
MAX_ALIASES = 100
MAX_LINKS = 5000
_MAX_TARGET_CHARACTERS = 2000
_WORDED = ("text", "code_inline", "wiki_link", "softbreak")
_HEADING_ANCHOR = re.compile(r"\{#[\w:.-]+\}$")
_HTML_LINK = re.compile(r"""<a\s(?:[^>]*\s)?href=["']([^"']*)""", re.IGNORECASE)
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
    front = read_front_matter(source)
    text = source[len(front.source) :]
    tokens = _MARKDOWN.parse(text)
    titles = (*front.strings("title"), _opening_heading(tokens), without_notion_ids(file_name))
    written = (*map(_wiki_target, _WIKI_LINK.findall(front.source)), *_link_targets(tokens))
    links = tuple(dict.fromkeys(target for target in written if target and len(target) <= _MAX_TARGET_CHARACTERS))
    return Page(
        page_id,
        file_name,
        front.source,
        text,
        title=next(filter(None, map(_one_line, titles)), page_id),
        aliases=tuple(dict.fromkeys(filter(None, map(_one_line, _aliases(front)))))[:MAX_ALIASES],
        links=links[:MAX_LINKS],
        warning=f"only its first {MAX_LINKS:,} links are followed" if len(links) > MAX_LINKS else front.warning,
    )


def _aliases(front: FrontMatter) -> list[str]:
    name = "aliases" if front.properties.get("aliases") else "alias"
    given = front.properties.get(name)
    return given.split(",") if isinstance(given, str) else front.strings(name)


def _one_line(text: str) -> str:
    printable = "".join(" " if unicodedata.category(character) in ("Cc", "Cs") else character for character in text)
    line = unicodedata.normalize("NFC", " ".join(printable.split()))
    return line if len(line) <= MAX_TITLE_CHARACTERS else line[: MAX_TITLE_CHARACTERS - 1] + "…"


def _opening_heading(tokens: list[Token]) -> str:
    """The first heading, if it is of the top level."""
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            parts = (tokens[position + 1].children or []) if token.tag == "h1" else []
            words = (" " if part.type == "softbreak" else part.content for part in parts if part.type in _WORDED)
            return _HEADING_ANCHOR.sub("", "".join(words))
    return ""


def _link_targets(tokens: list[Token]) -> Iterator[str | None]:
    for token in tokens:
        # Notion's callouts and Confluence's tables are HTML with links inside.
        line = _MARKDOWN.parseInline(token.content)[0] if token.type == "html_block" else token
        for part in line.children or []:
            if part.type == "wiki_link":
                yield part.info
            elif part.type == "link_open":
                yield link_target(str(part.attrs["href"]))
            elif part.type == "html_inline" and (anchor := _HTML_LINK.match(part.content)):
                yield link_target(html.unescape(anchor[1]))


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
