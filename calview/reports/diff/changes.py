"""One difference, and the differences between runs of bytes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from calview.core.node import Node
from calview.core.text import counted, shorten
from calview.formats.model.image import Image

Kind = Literal["changed", "added", "removed"]
Subject = Literal["resource", "kernel", "field", "code", "text", "bytes", "layout", "loop", "file"]
Plain = int | float | bool | str | None

_CHUNK = 1 << 20
_BYTES_SHOWN = 16
_RUNS_LISTED = 8
_LONGEST_TEXT = 400
# Differing bytes with only a few equal ones between them are one run.
_RUN = re.compile(rb"[^\0]+(?:\0{1,3}[^\0]+)*+")


class Change(NamedTuple):
    path: str
    """In the new file, or in the old one for what was removed."""
    old: Plain
    new: Plain
    kind: Kind = "changed"
    subject: Subject = "field"
    """"layout" is an offset, a size or padding, which mostly follows from another change."""
    old_text: str = ""
    new_text: str = ""
    name: str = ""
    """For a resource, which one: "vgprs", "occupancy" and so on."""
    grew: bool = False
    """A kernel now needs more of something, or fewer of its waves fit."""
    within: str = ""
    """The path of the kernel, or of the listing, that this is one change of."""

    def as_row(self) -> dict[str, Plain]:
        """For JSON."""
        row = {key: getattr(self, key) for key in ("path", "old", "new", "kind", "subject", "grew")}
        return row | {"name": self.name or None}

    def describe(self) -> str:
        """Such as `3 → 5`."""
        old, new = self.old_text or _shown(self.old), self.new_text or _shown(self.new)
        if self.kind == "changed":
            return f"{old} → {new}"
        words = new if self.kind == "added" else old
        return f"{self.kind}: {words}" if words != "none" else self.kind


def _shown(value: Plain) -> str:
    return "none" if value is None else str(value) or '""'


def plain_value(node: Node) -> Plain:
    """What stands for a node in a change. It is never a whole section."""
    value = node.value if node.size <= _LONGEST_TEXT or (isinstance(node.text, str) and node.text) else None
    if isinstance(value, bytes):
        return node.text or node.summary
    return node.summary or counted(node.size, "byte") if value is None else value


def shown_value(node: Node) -> str:
    """The value with its meaning, where that is short."""
    text, meaning = node.text, node.summary
    words = f"{text} ({meaning})" if text and meaning and len(meaning) <= 40 else text or meaning
    return shorten(words, _LONGEST_TEXT)


def changed(old: Node, new: Node, subject: Subject = "field") -> Change:
    return Change(new.path, plain_value(old), plain_value(new), "changed", subject, shown_value(old), shown_value(new))


def added(node: Node, subject: Subject = "field") -> Change:
    return Change(node.path, None, plain_value(node), "added", subject, new_text=shown_value(node))


def removed(node: Node, subject: Subject = "field") -> Change:
    return Change(node.path, plain_value(node), None, "removed", subject, shown_value(node))


def _chunk_pairs(old: Node, new: Node) -> Iterator[tuple[bytes, bytes]]:
    size = min(old.size, new.size)
    streams = (node.source.content.chunks(node.offset, size, _CHUNK) for node in (old, new))
    return zip(*streams, strict=False)


def same_bytes(old: Node, new: Node) -> bool:
    if old.size != new.size or not all(was == now for was, now in _chunk_pairs(old, new)):
        return False
    if any(isinstance(node, Image) and node.leads_outside for node in (old, new)):
        with old.visit() as before, new.visit() as after:
            return len(before) == len(after) and all(map(same_bytes, before, after))
    # A section of bundles also stands for those that have moved out of it.
    if isinstance(old, Image) and len(old.spans) + len(new.spans) > 2:
        was, now = ([node.source.content.read(*span) for span in node.spans[1:]] for node in (old, new))
        return was == now
    return True


def byte_changes(old: Node, new: Node, subject: Subject = "bytes") -> Iterator[Change]:
    """For nodes whose bytes differ, and that have no fields to say how."""
    if old.size != new.size:
        yield Change(new.path, counted(old.size, "byte"), counted(new.size, "byte"), "changed", subject)
        return
    listed = 0
    for number, (was, now) in enumerate(_chunk_pairs(old, new)):
        flipped = b"" if was == now else (int.from_bytes(was) ^ int.from_bytes(now)).to_bytes(len(now))
        for run in _RUN.finditer(flipped):
            start = number * _CHUNK + run.start()
            if (listed := listed + 1) > _RUNS_LISTED:
                path = f"{new.path.rstrip('/')}/@0x{start:x}:{new.size - start}"
                yield Change(path, "more bytes", "other bytes", "changed", subject)
                return
            before, after = (_hexadecimal(data[run.start() : run.end()]) for data in (was, now))
            yield Change(f"{new.path.rstrip('/')}/@0x{start:x}:{len(run[0])}", before, after, "changed", subject)


def _hexadecimal(data: bytes) -> str:
    return data[:_BYTES_SHOWN].hex(" ") + (" …" if len(data) > _BYTES_SHOWN else "")
