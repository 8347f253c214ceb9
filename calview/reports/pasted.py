"""Reading hexadecimal pairs and words as people paste them: from a forum, a spreadsheet, C source or another tool."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from calview.core.codecs import Hex
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.text import counted, shorten
from calview.formats.model.registers import RegisterValue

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
_ENCODING_OF_LLVM = re.compile(r"encoding: *(\[[^]]*\])")
_BYTE = re.compile(r"0x[0-9a-f]{1,2}|[0-9a-f]{2}", re.IGNORECASE)
_MOST_REPORTED = 10


class PastedPairs(NamedTuple):
    pairs: list[tuple[int, int]]
    skipped: list[int]
    """The numbers of the lines among the pairs that hold only words."""


def parse_hexadecimal(word: str) -> int | None:
    match = _HEXADECIMAL.fullmatch(word.strip())
    return int(match[1], 16) if match else None


def decimal_warning(text: str, node: Node | None = None) -> str:
    """For a value that is read as decimal, but looks like a word of a listing. Without a node it is a pair's value."""
    word = text.strip()
    if not (word.isascii() and word.isdigit() and len(word) <= 8) or int(word) < 10:
        return ""
    if node is not None and not isinstance(node, Number):
        return ""
    is_register = node is None or isinstance(node.codec, Hex) or node.nearest(RegisterValue) is not None
    if not (word.startswith("0") or (len(word) == 8 and is_register)):
        return ""
    return f"{word} is read as decimal, which is 0x{int(word):08X}. If it is hexadecimal, write 0x{word}."


def parse_code(text: str) -> tuple[bytes, bool]:
    """Words of 32 bits, or a list of bytes as llvm-mc prints and reads it. Also says whether it was bytes."""
    text = " ".join(_ENCODING_OF_LLVM.findall(text)) or text
    words = [word for word in re.split(r"[\s,;\[\]]+", text) if word]
    if not words:
        raise CalviewError("Give at least one word, such as 4A0202BF.")
    numbers = list(map(parse_hexadecimal, words))
    for word, number in zip(words, numbers, strict=True):
        if number is None or number >> 32:
            raise CalviewError(f"'{shorten(word, 40)}' is not a word of 32 bits in hexadecimal, such as 4A0202BF.")
    is_bytes = all(map(_BYTE.fullmatch, words)) and (len(words) >= 4 or "," in text or "[" in text)
    if is_bytes and len(words) % 4:
        raise CalviewError(
            f"That is a list of {counted(len(words), 'byte')}, and code is whole words of 4. "
            "If each is a word, write it with all 8 digits."
        )
    return b"".join((number or 0).to_bytes(1 if is_bytes else 4, "little") for number in numbers), is_bytes


def parse_listing(text: str, key_named: KeyNamed) -> PastedPairs:
    if re.match(r'\s*\[\s*\{"', text):
        return PastedPairs(_pairs_in_json(text, key_named), [])
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", re.sub(r"\r\n?", "\n", text))
    listing, complaints, is_from_regs = PastedPairs([], []), [], False
    for number, line in enumerate(text.split("\n"), 1):
        if pair := _row_of_regs(line, key_named):
            listing.pairs.append(pair)
            is_from_regs = True
            continue
        fields = _FIELDS_OF_REGS.match(line)
        if " · " in line or (is_from_regs and fields and not _KEY.fullmatch(fields[1]) and not key_named(fields[1])):
            continue
        words = [word for word in _SEPARATORS.split(line) if word]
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


def _pairs_in_json(text: str, key_named: KeyNamed) -> list[tuple[int, int]]:
    try:
        pairs = [(_key_meant(row["key"], key_named(row["name"] or "")), row["value"]) for row in json.loads(text)]
        if all(type(number) is int and 0 <= number < 1 << 32 for pair in pairs for number in pair):
            return [(key or 0, value) for key, value in pairs]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise CalviewError(
        "The listing is JSON, but not a list of registers as 'calview regs --json' prints it for this GPU."
    )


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
