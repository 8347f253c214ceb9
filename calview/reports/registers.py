"""Register values and loader keys, with their fields."""

from collections.abc import Iterator
from typing import Any

from calview.core.bitfields import field_codes
from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.registers import RegisterValue


def register_values(root: Node) -> Iterator[RegisterValue]:
    """In the order of the file."""
    return find_all(root, RegisterValue)


def register_row(node: RegisterValue) -> dict[str, Any]:
    gpu = gpu_of(node)
    return {
        "path": node.path,
        "kernel": kernel_name_of(node),
        "gpu": gpu.name if gpu else None,
        "key": node.key,
        "name": node.register_name,
        "value": node.code,
        "offset": None if node.file_offset is None else node.word_offset,
        "fields": field_codes(node.fields, node.code),
        "source": node.origin.source if node.origin else None,
        "confidence": node.origin.confidence if node.origin else None,
    }
