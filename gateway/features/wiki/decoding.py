"""Turns the bytes that an editor saved into text with `\\n` line ends."""

import codecs
import re

import charset_normalizer

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LINE_END = re.compile(r"\r*\n|\r")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_WESTERN = "cp1252"
_OTHER_CODE_PAGES = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "cp950", _WESTERN]


def decode(data: bytes, legacy_encoding: str | None = None) -> tuple[str, str | None]:
    """The text, and the name of its encoding if that had to be guessed. Raises ValueError if it is not text."""
    guess = None
    try:
        text = data.decode(_unicode_encoding(data))
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8":
            raise ValueError(f"is not valid {error.encoding} at byte {error.start}") from None
        text, guess = _decode_legacy(data, legacy_encoding)
    # Old DOS tools end a file with Ctrl-Z, and some editors pad it with NULs.
    text = text.lstrip("\ufeff").rstrip("\x1a\x00")
    if "\x00" in text:
        raise ValueError("holds NUL bytes, so it is not a text file")
    return _LINE_END.sub("\n", text) if "\r" in text else text, guess


def _unicode_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of every space and line end.
    head = data[:4096].rstrip(b"\x00")
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > max(4 * min(even, odd), len(head) // 20, 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _decode_legacy(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    if encoding:
        try:
            return data.decode(encoding), None
        except UnicodeDecodeError as error:
            raise ValueError(f"is neither UTF-8 nor {encoding} at byte {error.start}") from None
    escaped = data.decode(errors="surrogateescape")
    stray = len(_STRAY_BYTE.findall(escaped))
    if sum(not character.isascii() for character in escaped) >= 2 * stray:
        mended = _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode(_WESTERN, "replace"), escaped)
        return mended, f"UTF-8 mixed with {_WESTERN}"
    # Western text has its accents one at a time, and a detector often mistakes so little evidence.
    runs = _HIGH_BYTES.findall(data)
    if sum(map(len, runs)) < 2 * len(runs):
        try:
            return data.decode(_WESTERN), _WESTERN
        except UnicodeDecodeError:
            pass
    best = charset_normalizer.from_bytes(data, cp_isolation=_OTHER_CODE_PAGES).best()
    if best is None:
        raise ValueError("is in an unknown encoding: save it as UTF-8, or name the encoding with --encoding")
    return str(best), best.encoding
