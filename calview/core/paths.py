"""How a node's name is written as one part of a path."""

import re
from itertools import takewhile
from urllib.parse import unquote_to_bytes

from calview.core.text import decode_text, encode_text

_RESERVED = re.compile(r"[/*=@% ]")
_EMPTY_NAME = "%"


def quote(name: str) -> str:
    if name.isprintable() and not _RESERVED.search(name):
        return name or _EMPTY_NAME
    return "".join(map(_quote_character, name))


def _quote_character(character: str) -> str:
    if character.isprintable() and not _RESERVED.match(character):
        return character
    return "".join(f"%{byte:02X}" for byte in encode_text(character))


def unquote(text: str) -> str:
    if text == _EMPTY_NAME:
        return ""
    return decode_text(unquote_to_bytes(encode_text(text))) if "%" in text else text


def shared_parts(path: str, other: str) -> int:
    """How many parts two paths start with in common."""
    pairs = zip(path.split("/"), other.split("/"), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def split_ordinal(part: str) -> tuple[str, int | None]:
    """`name@2` is the second sibling called `name`."""
    name, at, ordinal = part.rpartition("@")
    is_ordinal = at and ordinal.isascii() and ordinal.isdigit() and len(ordinal) < 12
    return (name, int(ordinal)) if is_ordinal else (part, None)
