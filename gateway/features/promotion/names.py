"""Finds a name in a text, whatever its case, accents and punctuation. Pure."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gateway.features.promotion.reading import Span, read

# People call "Altis Group Ltd" Altis.
_COMPANY_WORDS = re.compile(
    r"^(?:the\W+|株式会社|ооо\W+)|(?:株式会社|有限公司)$|(?:[\W_]+(?:group|holdings?|company|co|corporation|corp|"
    r"incorporated|inc|limited|ltd|llc|llp|plc|gmbh|ag|s\.?a|sas|sarl|spa|b\.?v|n\.?v|ab|oy|pty))+\W*$",
    re.IGNORECASE,
)
# Scripts that put no space between words, or between a name and its particles.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "ARABIC", "HEBREW")
# Letters that Unicode does not split into a base and an accent, and Cyrillic and Greek ones that look Latin.
_PLAIN = str.maketrans(
    dict(zip("øłđıаеорсухіјѕвкмнтοαιν", "oldiaeopcyxijsbkmhtoaiv", strict=True)) | {"æ": "ae", "œ": "oe"}
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "&": " and "})


@dataclass(frozen=True, slots=True)
class Letters:
    """The letters and digits of a text, folded and run together."""

    text: str
    origins: list[int]
    edges: frozenset[int]
    """Where a word may begin or end."""
    spaces: frozenset[int]

    def find(self, name: "Letters") -> Iterator[Span]:
        start = self.text.find(name.text)
        while start >= 0:
            end = start + len(name.text)
            ends_a_word = end in self.edges or (self.text[end] == "s" and end + 1 in self.edges)
            # Without the last test, "not a" would name the client Nota.
            if (
                start in self.edges
                and ends_a_word
                and all(place - start in name.edges for place in range(start + 1, end) if place in self.spaces)
            ):
                yield self.origins[start], self.origins[end - 1] + 1
            start = self.text.find(name.text, start + 1)


def letters(text: str) -> Letters:
    folded: list[str] = []
    origins: list[int] = []
    edges, spaces = {0}, set()
    previous = ""
    for index, character in enumerate(text):
        if unicodedata.category(character).startswith("M"):
            continue
        if not character.isalnum():
            edges.add(len(folded))
            if character.isspace():
                spaces.add(len(folded))
            continue
        if _begins_a_word(previous, character, text[index + 1 : index + 2]):
            edges.add(len(folded))
        for letter in _fold(character):
            folded.append(letter)
            origins.append(index)
        previous = character
    return Letters("".join(folded), origins, frozenset({*edges, len(folded)}), frozenset(spaces))


@lru_cache(maxsize=20_000)
def spellings(name: str) -> tuple[Letters, ...]:
    """The name as given, without its company words, and with umlauts and `&` spelled out."""
    whole = unicodedata.normalize("NFC", read(name).text)
    forms = [whole, _COMPANY_WORDS.sub("", whole)]
    forms += [form.lower().translate(_SPELLED_OUT) for form in forms]
    return tuple(found for found in map(letters, dict.fromkeys(forms)) if found.text)


def _begins_a_word(previous: str, character: str, following: str) -> bool:
    """Also inside `AltisCRM`, `CRMAltis` and `altis2026`."""
    return (
        previous.isdigit() != character.isdigit()
        or (character.isupper() and (previous.islower() or following.islower()))
        or _unspaced(previous)
        or _unspaced(character)
    )


def _unspaced(character: str) -> bool:
    return not character.isascii() and unicodedata.name(character, "").startswith(_UNSPACED)


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    split = unicodedata.normalize("NFKD", character.casefold())
    return "".join(part for part in split if part.isalnum()).translate(_PLAIN)
