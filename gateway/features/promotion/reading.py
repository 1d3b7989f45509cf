"""Text as a reader sees it, with a way back to where each character was written. Pure."""

import html
import re
import unicodedata
from dataclasses import dataclass
from urllib.parse import unquote

Span = tuple[int, int]
# Markdown renders each of these as one character: an entity, a percent-escape in a link, a backslash-escape.
_WRITTEN = re.compile(r"&#?\w{1,32};|%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|\\[!-/:-@]|.", re.I | re.S)


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    origins: list[Span]

    def origin(self, start: int, end: int) -> Span:
        return self.origins[start][0], self.origins[end - 1][1]


def read(written: str) -> Reading:
    """Undo escapes, drop invisible characters, and turn full-width and other variant forms into plain ones."""
    characters: list[str] = []
    origins: list[Span] = []
    for match in _WRITTEN.finditer(written):
        part = match[0] if len(match[0]) == 1 else html.unescape(unquote(match[0].removeprefix("\\")))
        # NFKC would spell ™ as two letters, and join them to the name before it.
        for character in " " if part in ("™", "℠") else unicodedata.normalize("NFKC", part):
            if unicodedata.category(character) != "Cf":
                characters.append(character)
                origins.append(match.span())
    return Reading("".join(characters), origins)
