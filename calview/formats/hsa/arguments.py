"""The arguments in a kernel's metadata: `.args` from V3 on, and `Args` in V2."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from calview.formats.hsa.metadata_counts import count_in
from calview.formats.model.arguments import Argument
from calview.gpu.granules import round_up


def _text_in(entry: Mapping[Any, Any], key: str) -> str | None:
    return value if isinstance(value := entry.get(key), str) and value else None


def _entries(metadata: Mapping[Any, Any], key: str) -> Iterator[tuple[int, Mapping[Any, Any]]]:
    listed = metadata.get(key)
    return enumerate(entry if isinstance(entry, dict) else {} for entry in (listed if isinstance(listed, list) else ()))


def arguments_in(metadata: Mapping[Any, Any]) -> Iterator[Argument]:
    for index, entry in _entries(metadata, ".args"):
        name, type_name, kind = (_text_in(entry, key) for key in (".name", ".type_name", ".value_kind"))
        yield Argument(index, name, type_name, kind or "unknown", count_in(entry, ".offset"), count_in(entry, ".size"))
    end: int | None = 0
    for index, entry in _entries(metadata, "Args"):
        size, alignment = count_in(entry, "Size"), count_in(entry, "Align")
        offset = round_up(end, alignment) if end is not None and alignment else None
        end = None if offset is None or size is None else offset + size
        kind = re.sub(r"\B(?=[A-Z])", "_", _text_in(entry, "ValueKind") or "unknown").lower()
        yield Argument(index, _text_in(entry, "Name"), _text_in(entry, "TypeName"), kind, offset, size)
