"""The bytes of a file at one moment: the original, with edits spliced in."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

from calview.core.errors import EditError
from calview.core.storage import LargeFile

_PIECES_IN_A_RUN = 128


class Splice(NamedTuple):
    """Replace `size` bytes at `offset` with `data`. With a mask, only its set bits are written."""

    offset: int
    size: int
    data: bytes
    mask: bytes | None = None

    @property
    def growth(self) -> int:
        return len(self.data) - self.size


class Piece(NamedTuple):
    store: bytes | LargeFile
    start: int
    size: int


class _Run(NamedTuple):
    """Neighbouring pieces. An edit copies only the runs that it touches, and shares the rest with the state before."""

    pieces: list[Piece]
    offsets: "array[int]"
    size: int

    @classmethod
    def of(cls, pieces: list[Piece]) -> "_Run":
        offsets = _offsets_of(pieces)
        return cls(pieces, offsets, offsets[-1])

    def cut(self, start: int, end: int) -> "_Run":
        first, last = bisect_right(self.offsets, start) - 1, bisect_right(self.offsets, end - 1) - 1
        pieces = self.pieces[first : last + 1]
        pieces[-1] = pieces[-1]._replace(size=end - self.offsets[last])
        skipped = start - self.offsets[first]
        pieces[0] = Piece(pieces[0].store, pieces[0].start + skipped, pieces[0].size - skipped)
        return _Run.of(pieces)


def _offsets_of(parts: Iterable[Piece | _Run]) -> "array[int]":
    return array("Q", accumulate(map(attrgetter("size"), parts), initial=0))


def _whole(store: bytes | LargeFile) -> list[_Run]:
    return [_Run.of([Piece(store, 0, len(store))])] if len(store) else []


def _extend(runs: list[_Run], more: list[_Run]) -> None:
    if runs and more and len(runs[-1].pieces) + len(more[0].pieces) <= _PIECES_IN_A_RUN:
        runs[-1] = _Run.of(runs[-1].pieces + more.pop(0).pieces)
    runs += more


class Content:
    """An immutable piece table. Undo is a list of these, and untouched bytes are never copied."""

    def __init__(self, base: bytes | LargeFile, runs: list[_Run] | None = None) -> None:
        self.base = base
        self._runs = _whole(base) if runs is None else runs
        self._is_unedited = runs is None
        self._offsets = _offsets_of(self._runs)
        self.size: int = self._offsets[-1]

    @property
    def pieces(self) -> list[Piece]:
        return list(chain.from_iterable(run.pieces for run in self._runs))

    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes where the content ends first."""
        if size <= 0 or not 0 <= offset < self.size:
            return b""
        if self._is_unedited:
            return self.base[offset : offset + size]
        number = bisect_right(self._offsets, offset) - 1
        pieces, offsets, _ = self._runs[number]
        within = offset - self._offsets[number]
        index = bisect_right(offsets, within) - 1
        if within + size <= offsets[index + 1]:
            store, start, _ = pieces[index]
            start += within - offsets[index]
            return store[start : start + size]
        runs = self._cut(offset, offset + size)
        return b"".join(store[start : start + length] for run in runs for store, start, length in run.pieces)

    def chunks(self, offset: int = 0, size: int | None = None, chunk: int = 1 << 20) -> Iterator[bytes]:
        end = self.size if size is None else min(offset + size, self.size)
        return (self.read(at, min(chunk, end - at)) for at in range(offset, end, chunk))

    def window(self, offset: int, size: int) -> "Content":
        """A range of this content as a content of its own. Nothing is copied."""
        return Content(self.base, self._cut(offset, offset + size))

    def placed_pieces(self) -> Iterator[tuple[int, Piece]]:
        pieces = self.pieces
        return zip(_offsets_of(pieces), pieces, strict=False)

    def spliced(self, splices: Iterable[Splice]) -> "Content":
        """All offsets count in this content, whatever the other splices do to its length.

        Where no splice changes a byte, the result is this very content.
        """
        runs: list[_Run] = []
        position, has_changed = 0, False
        for splice in self._unmasked(splices):
            if splice.offset < position or splice.offset + splice.size > self.size:
                raise EditError(f"Two parts of this edit collide at 0x{splice.offset:x}, so nothing was changed.")
            has_changed = has_changed or bool(splice.growth) or self.read(splice.offset, splice.size) != splice.data
            _extend(runs, self._cut(position, splice.offset))
            _extend(runs, _whole(splice.data))
            position = splice.offset + splice.size
        _extend(runs, self._cut(position, self.size))
        return Content(self.base, runs) if has_changed else self

    def _unmasked(self, splices: Iterable[Splice]) -> list[Splice]:
        """In order of offset, with the masked ones merged bytewise: two bit fields may share a byte."""
        whole = []
        masked: dict[int, int] = {}
        for splice in splices:
            if splice.mask is None:
                whole.append(splice)
                continue
            old = self.read(splice.offset, splice.size)
            for offset, (was, new, mask) in enumerate(zip(old, splice.data, splice.mask, strict=True), splice.offset):
                if mask:
                    masked[offset] = masked.get(offset, was) & ~mask | new & mask
        whole += (Splice(offset, 1, bytes([byte])) for offset, byte in masked.items())
        return sorted(whole, key=lambda splice: (splice.offset, splice.size))

    def _cut(self, start: int, end: int) -> list[_Run]:
        end = min(end, self.size)
        if start >= end:
            return []
        first, last = bisect_right(self._offsets, start) - 1, bisect_right(self._offsets, end - 1) - 1
        runs = self._runs[first : last + 1]
        for number in {first, last}:
            run, at = self._runs[number], self._offsets[number]
            runs[number - first] = run.cut(max(start - at, 0), min(end - at, run.size))
        return runs
