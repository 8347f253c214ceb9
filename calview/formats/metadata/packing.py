"""Metadata as plain values. MessagePack goes through the C library."""

import json
from collections.abc import Iterable
from typing import Any

import msgpack

from calview.core.codecs import parse_integer
from calview.core.errors import EditError
from calview.core.text import counted, printable, shorten

DEEPEST_METADATA = 64
# The unpacker makes room for an array as soon as it reads the count, at each of up to 1,024 levels.
_LONGEST_UNCHECKED_ARRAY = 4096
FAILURES = (ValueError, TypeError, msgpack.UnpackException)
KERNEL_LISTS = ("amdhsa.kernels", "Kernels", "amd.Kernels")
"""The key of the list of kernels: in MessagePack, and in the two forms of YAML."""
_ARGUMENT_KEYS = (
    (".name", ".type_name", ".value_kind"),
    ("Name", "TypeName", "ValueKind"),
    ("amd.ArgName", "amd.ArgTypeName"),
)
_NAME_KEYS = ((".symbol", ".kd"), (".name", ""), ("SymbolName", "@kd"), ("Name", ""), ("amd.KernelName", ""))


def unpacker_for(data: bytes, longest_array: int = _LONGEST_UNCHECKED_ARRAY) -> Any:
    """It skips arrays of any length."""
    unpacker = msgpack.Unpacker(
        max_buffer_size=len(data) + 1,
        max_array_len=longest_array,
        strict_map_key=False,
        unicode_errors="surrogateescape",
    )
    unpacker.feed(data)
    return unpacker


def load(data: bytes) -> Any:
    """The first item as Python values, or None if it is malformed. For reports, which need no byte ranges."""
    try:
        # Skipping proves that the bytes back every count.
        unpacker_for(data).skip()
        return unpacker_for(data, len(data)).unpack()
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


def split_entry(text: str) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise EditError(f"'{shorten(text, 60)}' is not KEY=VALUE.")
    return key.strip(), parse_value(value)


def summarise(collection: dict[Any, Any] | list[Any]) -> str:
    """A few numbers or an argument in a line, and anything else by its length."""
    if isinstance(collection, list):
        is_short = 0 < len(collection) <= 8 and all(isinstance(item, int) for item in collection)
        return str(collection) if is_short else counted(len(collection), "item")
    for keys in _ARGUMENT_KEYS:
        if keys[-1] in collection:
            return printable(" ".join(word for key in keys if isinstance(word := collection.get(key), str)))
    return counted(len(collection), "entry", "entries")


def kernel_name(kernel: Any) -> str:
    """The name that ties a kernel's metadata to its descriptor."""
    if isinstance(kernel, dict):
        for key, suffix in _NAME_KEYS:
            if isinstance(name := kernel.get(key), str):
                return name.removesuffix(suffix)
    return ""


def kernels_by_name(documents: Iterable[Any]) -> dict[str, dict[Any, Any]]:
    """Of two kernels of one name the first counts, as it does among the nodes."""
    kernels: dict[str, dict[Any, Any]] = {}
    lists = (document.get(key) for document in documents if isinstance(document, dict) for key in KERNEL_LISTS)
    for kernel in (kernel for entries in lists if isinstance(entries, list) for kernel in entries):
        if name := kernel_name(kernel):
            kernels.setdefault(name, kernel)
    return kernels
