"""Telling a rewritten listing as the instructions that were added, removed or changed."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from calview.core.aligning import align
from calview.core.history import Effect
from calview.core.text import counted

_MOST_TOLD = 100


class Row(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def path(self) -> str: ...
    @property
    def target(self) -> int | None: ...
    @property
    def refers_to(self) -> str: ...


def changed_lines(path: str, before: Sequence[Row], after: Sequence[Row]) -> Iterator[Effect]:
    """A distance that has merely followed its target is no change."""
    old, new = [_essence(row) for row in before], [_essence(row) for row in after]
    pairs = align(old, new)
    origins = {
        after[j].offset - after[0].offset: None if i is None else before[i].offset for i, j in pairs if j is not None
    }
    kept = {origin for origin in origins.values() if origin is not None}

    def is_same(i: int, j: int) -> bool:
        was, now = before[i].target, after[j].target
        if old[i] != new[j] or was is None or now is None:
            return old[i] == new[j]
        origin, target = origins.get(now), before[0].offset + was
        return origin is None or origin == target or target not in kept

    changed = [(i, j) for i, j in pairs if i is None or j is None or not is_same(i, j)]
    for i, j in changed[:_MOST_TOLD]:
        was, now = None if i is None else before[i], None if j is None else after[j]
        row = now or was
        assert row is not None
        yield Effect(f"{path}/{row.path}", was.text.strip() if was else "", now.text.strip() if now else "")
    if more := len(changed[_MOST_TOLD:]):
        yield Effect(path, "", f"and {counted(more, 'more changed line')}")


def _essence(row: Row) -> str:
    if row.target is None and not row.refers_to:
        return row.text
    return f"{row.text.rpartition(' ')[0]} {row.refers_to if row.target is None else ''}"


def new_words(before: bytes, after: bytes) -> set[int]:
    """The offsets of the dwords that an edit has written, without those that it has only shifted."""
    old, new = ([data[at : at + 4] for at in range(0, len(data), 4)] for data in (before, after))
    return {4 * j for i, j in align(old, new) if j is not None and (i is None or old[i] != new[j])}
