"""Reading hexadecimal pairs as people paste them: from a forum, a spreadsheet, C source or another tool."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from calview.core.text import shorten
from calview.gpu.names import Names
from calview.gpu.processors import Gpu

KeyNamed = Callable[[str], int | None]

_HEXADECIMAL = re.compile(r"(?:0x)?([0-9a-f]+)(?:h|u|ul|l)?", re.IGNORECASE | re.ASCII)
_SEPARATORS = re.compile(r"""(?:[\s,;=:|>{}()\[\]"'`\ufeff\u200b→]|->)+""")
_KEY = re.compile(r"0x\w+|(?=.*[0-9])[0-9a-f]{4,8}", re.IGNORECASE)
_VALUE = re.compile(r"0x\w+|[0-9a-f]{8}", re.IGNORECASE)
_COMMENT = re.compile(
    r"(?s:/\*.*?(?:\*/|\Z))|(?s:#if 0\b.*?(?:#else|#endif|\Z))|(?:#|//|^[ \t]*(?:;|--)).*", re.MULTILINE
)
_ROW_OF_REGS = re.compile(r"\s*(?:([0-9A-F]{4,8})\s+)?(\(no name\)|[A-Za-z_]\w*)(?: \(yours\))?\s+0x([0-9A-F]{8})\b")
_FIELDS_OF_REGS = re.compile(r"\s*(\w+)=")
_USER_DATA_OF_REGS = re.compile(r"\s+user_data_\d+\s")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MOST_REPORTED = 10


class PastedPairs(NamedTuple):
    pairs: list[tuple[int, int]]
    lines: list[int]
    """The number of each pair's line. JSON has none."""
    skipped: list[int]
    """The numbers of the lines among the pairs that hold only words."""
    complaints: list[str]

    @property
    def mistake(self) -> str:
        """Why it cannot be trusted to be whole, if so."""
        if self.complaints:
            left = len(self.complaints) - _MOST_REPORTED
            more = f"; and {left} more lines" if left > 0 else ""
            return f"In the listing, {'; '.join(self.complaints[:_MOST_REPORTED])}{more}."
        return (
            ""
            if self.pairs
            else "The listing holds no pairs. Each line needs a key and a value, such as: A214 72000003"
        )

    @property
    def notice(self) -> str:
        noun = "lines" if len(self.skipped) > 1 else "line"
        return f"Skipped as text: {noun} {shorten(str(self.skipped)[1:-1], 80)}." if self.skipped else ""


def parse_hexadecimal(word: str) -> int | None:
    match = _HEXADECIMAL.fullmatch(word.strip())
    return int(match[1], 16) if match else None


def parse_listing(text: str, gpu: Gpu | None, names: Names) -> PastedPairs:
    @cache
    def key_named(word: str) -> int | None:
        register = names.find(gpu, word)
        return register.key if register else None

    if re.match(r'\s*\[\s*\{\s*"', text):
        return _pairs_in_json(text, key_named)
    text = _TERMINAL_COLOUR.sub("", text)
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", re.sub(r"\r\n?", "\n", text))
    listing, is_from_regs = PastedPairs([], [], [], []), False
    for number, line in enumerate(text.split("\n"), 1):
        if pair := _row_of_regs(line, key_named):
            listing.pairs.append(pair)
            listing.lines.append(number)
            is_from_regs = True
            continue
        fields = _FIELDS_OF_REGS.match(line)
        is_remark = " · " in line or _USER_DATA_OF_REGS.match(line)
        if is_remark or (is_from_regs and fields and not _KEY.fullmatch(fields[1]) and not key_named(fields[1])):
            continue
        words = [word for word in _SEPARATORS.split(line) if word]
        try:
            pairs = _pairs_in(words, key_named, is_heading=not listing.pairs)
        except ValueError as complaint:
            listing.complaints.append(f"line {number} ('{shorten(line.strip(), 40)}') {complaint}")
            continue
        # A title goes without remark, unless it ends in a value and so may be a first pair with a garbled key.
        is_title = not listing.pairs and not (words and _VALUE.fullmatch(words[-1]))
        if not (pairs or is_title) and any(map(str.isalnum, "".join(words))):
            listing.skipped.append(number)
        listing.pairs.extend(pairs)
        listing.lines.extend([number] * len(pairs))
    return listing


def _row_of_regs(line: str, key_named: KeyNamed) -> tuple[int, int] | None:
    """A key, a name and a value, as `calview regs` prints them."""
    row = _ROW_OF_REGS.match(line)
    if row is None or (_KEY.fullmatch(row[2]) and not key_named(row[2])):
        return None
    key = _key_meant(int(row[1], 16) if row[1] else None, key_named(row[2]))
    return None if key is None else (key, int(row[3], 16))


def _key_meant(printed: int | None, by_name: int | None) -> int | None:
    """A descriptor's registers have no key, and Mesa's keys are byte addresses."""
    return by_name if printed is None or (by_name and printed == 4 * by_name) else printed


def _pairs_in_json(text: str, key_named: KeyNamed) -> PastedPairs:
    try:
        pairs = [(_key_meant(row["key"], key_named(row["name"] or "")), row["value"]) for row in json.loads(text)]
        if all(type(number) is int and 0 <= number < 1 << 32 for pair in pairs for number in pair):
            return PastedPairs([(key or 0, value) for key, value in pairs], [], [], [])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    complaint = "the JSON is not a list of registers as 'calview regs --json' prints it for this GPU"
    return PastedPairs([], [], [], [complaint])


def _pairs_in(words: list[str], key_named: KeyNamed, is_heading: bool) -> list[tuple[int, int]]:
    """Words after the numbers are a comment. A line of words alone gives nothing."""
    numbers = _leading_numbers(words, key_named)
    if len(numbers) < min(len(words), 2):
        if _is_prose(words, is_heading):
            return []
        raise ValueError(f"is half a pair: '{shorten(words[len(numbers)], 20)}' is not hexadecimal")
    if len(numbers) % 2 and len(numbers) in (1, len(words)):
        raise ValueError("is half a pair: it needs a key and a value")
    if any(number >> 32 for number in numbers):
        raise ValueError("has a number of more than 32 bits")
    return list(zip(numbers[::2], numbers[1::2], strict=False))


def _leading_numbers(words: list[str], key_named: KeyNamed) -> list[int]:
    """Words such as "add" and "a" are hexadecimal too, so among other words a number must look like one."""
    parsed = [parse_hexadecimal(word) for word in words]
    is_named = bool(words) and parsed[0] is None and (key := key_named(words[0])) is not None
    if is_named:
        parsed[0] = key
    is_sentence = None in parsed
    numbers = []
    for index, (word, number) in enumerate(zip(words, parsed, strict=True)):
        has_digit = any(map(str.isdigit, word)) or len(word) == 8
        if index % 2:
            is_number = not is_sentence or (has_digit if index == 1 else bool(_VALUE.fullmatch(word)))
        else:
            is_number = (is_named and not index) or bool(_KEY.fullmatch(word)) or (has_digit and not is_sentence)
        if number is None or not is_number:
            break
        numbers.append(number)
    # Such as "2010 12 shaders were dumped".
    is_count = is_sentence and len(numbers) == 2 and all(word.isdigit() and len(word) < 8 for word in words[:2])
    return [] if is_count else numbers


def _is_prose(words: list[str], is_heading: bool) -> bool:
    """A title such as "50 pairs of an RV770 shader", rather than a mistake such as "A214 7200000G"."""
    is_count = words[0].isdigit() and len(words[0]) < 8
    if is_count and (is_heading or len(words) > 2):
        return True
    if is_heading and len(words) > 2:
        return not _KEY.fullmatch(words[0]) or words[0].isdigit()
    return not _KEY.fullmatch(words[0]) and not any(map(_VALUE.fullmatch, words))
