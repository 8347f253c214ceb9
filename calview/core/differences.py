"""Which bytes differ between two states of one document, even where an edit has moved them."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from calview.core.content import Content, Splice

# A longer stretch was rewritten as a whole (recompressed, say), and its few equal bytes are chance.
_LONGEST_COMPARED = 64 << 10


class Difference(NamedTuple):
    offset: int
    size: int
    old_offset: int
    old_size: int


class Differences:
    def __init__(self, old: Content, new: Content) -> None:
        self._old = old
        self._new = new
        self.ranges = [] if old is new else [part for gap in _rewritten(old, new) for part in _narrow(old, new, gap)]
        self._ends = [difference.offset + difference.size for difference in self.ranges]

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def touch(self, offset: int, size: int) -> bool:
        index = bisect_right(self._ends, offset)
        return size > 0 and index < len(self.ranges) and self.ranges[index].offset < offset + size

    def flipped_bits(self, offset: int) -> int:
        """The bits of one byte that are not as they were. All of a new byte's are."""
        if not self.touch(offset, 1):
            return 0
        difference = self.ranges[bisect_right(self._ends, offset)]
        if difference.size != difference.old_size:
            return 0xFF
        was = self._old.read(difference.old_offset + offset - difference.offset, 1)
        return was[0] ^ self._new.read(offset, 1)[0]

    def as_splices(self) -> list[Splice]:
        """What turns the old content into the new."""
        return [Splice(at.old_offset, at.old_size, self._new.read(at.offset, at.size)) for at in self.ranges]


def _original_runs(content: Content) -> deque[tuple[int, int, int]]:
    """(start in the base, end in the base, how far it has moved). Splices never reorder these."""
    placed = content.placed_pieces()
    return deque((start, start + size, at - start) for at, (store, start, size) in placed if store is content.base)


def _rewritten(old: Content, new: Content) -> Iterator[Difference]:
    """The stretches between the runs of original bytes that both contents still hold."""
    old_runs, new_runs = _original_runs(old), _original_runs(new) if old.base is new.base else deque()
    old_at = new_at = 0
    while old_runs and new_runs:
        (old_start, old_end, old_shift), (new_start, new_end, new_shift) = old_runs[0], new_runs[0]
        start, end = max(old_start, new_start), min(old_end, new_end)
        if start < end:
            yield Difference(new_at, start + new_shift - new_at, old_at, start + old_shift - old_at)
            old_at, new_at = end + old_shift, end + new_shift
        (old_runs if old_end <= new_end else new_runs).popleft()
    yield Difference(new_at, new.size - new_at, old_at, old.size - old_at)


def _narrow(old: Content, new: Content, stretch: Difference) -> Iterator[Difference]:
    offset, size, old_offset, old_size = stretch
    if size != old_size or size > _LONGEST_COMPARED:
        most = min(size, old_size)
        head = _shared(old, old_offset, new, offset, most)
        same = head + _shared(old, old_offset + old_size, new, offset + size, most - head, backwards=True)
        if same < max(size, old_size):
            yield Difference(offset + head, size - same, old_offset + head, old_size - same)
        return
    was, now = old.read(old_offset, size), new.read(offset, size)
    for differs, run in groupby(range(size if was != now else 0), lambda index: was[index] != now[index]):
        if differs:
            indices = list(run)
            yield Difference(offset + indices[0], len(indices), old_offset + indices[0], len(indices))


def _shared(old: Content, old_offset: int, new: Content, offset: int, most: int, *, backwards: bool = False) -> int:
    """How many bytes are alike from these offsets on, or up to them. A whole bundle is not read to find out."""
    for done in range(0, most, _LONGEST_COMPARED):
        size = min(_LONGEST_COMPARED, most - done)
        at = -done - size if backwards else done
        was, now = old.read(old_offset + at, size), new.read(offset + at, size)
        if was != now:
            return done + (common_prefix(was[::-1], now[::-1]) if backwards else common_prefix(was, now))
    return most


def common_prefix(first: bytes, second: bytes) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low
