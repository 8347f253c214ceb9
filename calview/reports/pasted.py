"""Reading a listing of hexadecimal pairs, as people paste it from a forum, a spreadsheet or C source."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.text import shorten

_HEXADECIMAL = re.compile(r"(?:0x)?([0-9a-f]+)(?:h|u|ul|l)?", re.IGNORECASE | re.ASCII)
_SEPARATORS = re.compile(r"""(?:[\s,;=:|>{}()\[\]"'`\ufeff\u200b→]|->)+""")
_KEY = re.compile(r"0x\w+|(?=.*[0-9])[0-9a-f]{4,8}", re.IGNORECASE)
_VALUE = re.compile(r"0x\w+|[0-9a-f]{8}", re.IGNORECASE)
_COMMENT = re.compile(r"#|//|/\*")
_MOST_REPORTED = 10


class Listing(NamedTuple):
    pairs: list[tuple[int, int]]
    skipped: list[int]
    """The numbers of the lines among the pairs that hold only words."""


def parse_hexadecimal(word: str) -> int | None:
    match = _HEXADECIMAL.fullmatch(word.strip())
    return int(match[1], 16) if match else None


def parse_listing(data: bytes, key_named: Callable[[str], int | None]) -> Listing:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    listing, complaints = Listing([], []), []
    for number, line in enumerate(
        re.split(r"\r\n|\r|\n", data.decode("utf-16" if is_utf16 else "utf-8", "replace")), 1
    ):
        words = [word for word in _SEPARATORS.split(_COMMENT.split(line)[0]) if word]
        try:
            pairs = _pairs_in(words, key_named, is_heading=not listing.pairs)
        except ValueError as complaint:
            complaints.append(f"line {number} ('{shorten(line.strip(), 40)}') {complaint}")
            continue
        if listing.pairs and not pairs and any(map(str.isalnum, "".join(words))):
            listing.skipped.append(number)
        listing.pairs.extend(pairs)
    if complaints:
        more = f"; and {len(complaints) - _MOST_REPORTED} more lines" if len(complaints) > _MOST_REPORTED else ""
        raise CalviewError(f"In the listing, {'; '.join(complaints[:_MOST_REPORTED])}{more}.")
    if not listing.pairs:
        raise CalviewError("The listing holds no pairs. Each line needs a key and a value, such as: A214 72000003")
    return listing


def _pairs_in(words: list[str], key_named: Callable[[str], int | None], is_heading: bool) -> list[tuple[int, int]]:
    """Words after the numbers are a comment. A line of words alone gives nothing."""
    numbers: list[int] = []
    for word in words:
        number = parse_hexadecimal(word)
        number = key_named(word) if number is None and not numbers else number
        if number is None:
            break
        numbers.append(number)
    if len(numbers) < min(len(words), 2):
        if _is_prose(words, is_heading):
            return []
        raise ValueError(f"is half a pair: '{shorten(words[len(numbers)], 20)}' is not hexadecimal")
    if len(numbers) % 2 and (len(numbers) == 1 or len(numbers) == len(words)):
        raise ValueError("is half a pair: it needs a key and a value")
    if any(number >> 32 for number in numbers):
        raise ValueError("has a number of more than 32 bits")
    return list(zip(numbers[::2], numbers[1::2], strict=False))


def _is_prose(words: list[str], is_heading: bool) -> bool:
    """A title such as "50 pairs of an RV770 shader", rather than a mistake such as "A214 7200000G"."""
    if is_heading and (len(words) > 2 or (words[0].isdigit() and len(words[0]) < 8)):
        return not _KEY.fullmatch(words[0]) or words[0].isdigit()
    return not _KEY.fullmatch(words[0]) and not any(map(_VALUE.fullmatch, words))
