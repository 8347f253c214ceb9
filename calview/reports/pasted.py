"""Reading numbers and words of code as people paste them."""

import re

from calview.core.codecs import Hex
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.text import counted, shorten
from calview.formats.model.registers import RegisterValue
from calview.formats.pasted.reading import PastedPairs, parse_hexadecimal, parse_listing
from calview.gpu.names import Names
from calview.gpu.processors import Gpu

__all__ = ["decimal_warning", "parse_code", "parse_hexadecimal", "read_listing"]

_ENCODING_OF_LLVM = re.compile(r"encoding: *(\[[^]]*\])")
_BYTE = re.compile(r"0x[0-9a-f]{1,2}|[0-9a-f]{2}", re.IGNORECASE)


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


def read_listing(text: str, gpu: Gpu | None, names: Names) -> PastedPairs:
    """A listing of pairs, with no mistake in it."""
    listing = parse_listing(text, gpu, names)
    if listing.mistake:
        raise CalviewError(listing.mistake)
    return listing
