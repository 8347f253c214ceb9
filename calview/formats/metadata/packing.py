"""MessagePack as plain values, through the C library."""

import json
from typing import Any

import msgpack

from calview.core.codecs import parse_integer
from calview.core.errors import EditError

FAILURES = (ValueError, TypeError, msgpack.UnpackException)


def unpacker_for(data: bytes) -> Any:
    unpacker = msgpack.Unpacker(max_buffer_size=len(data) + 1, strict_map_key=False, unicode_errors="surrogateescape")
    unpacker.feed(data)
    return unpacker


def load(data: bytes) -> Any:
    """The first item as Python values, or None if it is malformed. For reports, which need no byte ranges."""
    try:
        return unpacker_for(data).unpack()
    except FAILURES:
        return None


def pack(value: Any) -> bytes:
    try:
        return bytes(msgpack.packb(value, unicode_errors="surrogateescape"))
    except (OverflowError, ValueError):
        raise EditError("MessagePack holds whole numbers of at most 64 bits, and nothing nested this deep.") from None


def parse_value(text: str) -> Any:
    """A new value, whose type only its spelling tells: a number, JSON, or else text."""
    if (number := parse_integer(text)) is not None:
        return number
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def kernel_name(kernel: Any) -> str:
    """The name that ties a kernel's metadata to its descriptor."""
    if not isinstance(kernel, dict):
        return ""
    symbol, name = kernel.get(".symbol"), kernel.get(".name")
    return symbol.removesuffix(".kd") if isinstance(symbol, str) else name if isinstance(name, str) else ""
