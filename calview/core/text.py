"""Text that came from a file, made safe to show."""

import re
from collections.abc import Iterable

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def decode_text(data: bytes) -> str:
    """UTF-8, with stray bytes kept so that `encode_text` gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode_user_text(data: bytes, errors: str = "strict") -> str:
    """Text that a user saved or piped in. Windows PowerShell writes UTF-16, and Notepad a byte order mark."""
    import json

    return data.decode(json.detect_encoding(data), errors)


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on rather than show."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _spell(character) for character in text)


def _spell(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return _ESCAPES.get(character) or (f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"


def quoted(text: str) -> str:
    return f"'{shorten(text, 60)}'"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def may_be_spelt(word: str, vocabulary: str) -> bool:
    """False only if `word` is in no text that is made of numbers, punctuation and the words of `vocabulary`."""
    return all(run in vocabulary or not run.strip("abcdefx") for run in re.findall("[a-z]+", word))


def nearest_words(word: str, known: Iterable[str], most: int = 3) -> list[str]:
    """The likeliest meanings of a mistyped or partial name."""
    import difflib

    by_folded = {name.lower(): name for name in known}
    word = word.lower()[:200]
    containing = sorted((name for name in by_folded if word and word in name), key=len)
    similar = difflib.get_close_matches(word, by_folded, most, 0.7)
    return [by_folded[name] for name in dict.fromkeys(containing + similar)][:most]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing."""
    words = nearest_words(word, known)
    return f" Did you mean {' or '.join(words)}?" if words else ""
