"""A subtree as plain data, for `calview dump`."""

import math
from collections.abc import Iterator
from typing import Any

from calview.core.codecs import Value
from calview.core.node import Node
from calview.core.numbers import Bits
from calview.formats.model.listing import Code

_LONGEST_BYTES_VALUE = 256


def json_value(value: Value) -> Any:
    """JSON has no bytes, infinities or NaN, so those become text."""
    if isinstance(value, bytes):
        return value.hex()
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def describe(node: Node) -> dict[str, Any]:
    """One node, without its children."""
    is_long_bytes = node.size > _LONGEST_BYTES_VALUE and not node.is_text and not node.text
    row = {
        "name": node.name,
        "path": node.path,
        "offset": node.file_offset,
        "size": node.size,
        "value": None if is_long_bytes else json_value(node.value),
    }
    extras = {
        "key": node.key,
        "bits": [[low, width] for low, width in node.layout.ranges] if isinstance(node, Bits) else None,
        "summary": node.summary or None,
        "view": node.is_view or None,
        "owner": node.owner.path if node.owner is not node else None,
        "error": node.error,
    }
    return row | {key: value for key, value in extras.items() if value is not None}


def shown_children(node: Node, top: Node) -> Iterator[Node]:
    """Nothing is shown twice, and instructions only where `top` is code."""
    if node.is_leaf or (node.owner is not node and not top.is_view):
        return
    if isinstance(node.owner, Code) and not (top.owner.is_bulk or top.nearest(Code)):
        return
    with node.owner.visit() as children:
        yield from children
