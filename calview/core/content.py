"""The bytes of a file at one moment: the original, with edits spliced in."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from calview.core.errors import EditError
from calview.core.storage import LargeFile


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


class Content:
    """An immutable piece table. Undo is a list of these, and untouched bytes are never copied."""

    def __init__(self, base: bytes | LargeFile, pieces: list[Piece] | None = None) -> None:
        self.base = base
        self.pieces = [Piece(base, 0, len(base))] if pieces is None else pieces
        self._offsets = array("Q", accumulate(map(itemgetter(2), self.pieces), initial=0))
        self.size: int = self._offsets[-1]

    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes where the content ends first."""
        if size <= 0 or not 0 <= offset < self.size:
            return b""
        index = bisect_right(self._offsets, offset) - 1
        if offset + size <= self._offsets[index + 1]:
            store, start, _ = self.pieces[index]
            start += offset - self._offsets[index]
            return store[start : start + size]
        return b"".join(store[start : start + length] for store, start, length in self._cut(offset, offset + size))

    def chunks(self, offset: int = 0, size: int | None = None, chunk: int = 1 << 20) -> Iterator[bytes]:
        end = self.size if size is None else min(offset + size, self.size)
        return (self.read(at, min(chunk, end - at)) for at in range(offset, end, chunk))

    def placed_pieces(self) -> Iterator[tuple[int, Piece]]:
        return zip(self._offsets, self.pieces, strict=False)

    def spliced(self, splices: Iterable[Splice]) -> "Content":
        """All offsets count in this content, whatever the other splices do to its length."""
        pieces: list[Piece] = []
        position = 0
        for splice in self._unmasked(splices):
            if splice.offset < position or splice.offset + splice.size > self.size:
                raise EditError(f"Two parts of this edit collide at 0x{splice.offset:x}, so nothing was changed.")
            pieces += self._cut(position, splice.offset)
            if splice.data:
                pieces.append(Piece(splice.data, 0, len(splice.data)))
            position = splice.offset + splice.size
        return Content(self.base, pieces + self._cut(position, self.size))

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

    def _cut(self, start: int, end: int) -> list[Piece]:
        end = min(end, self.size)
        if start >= end:
            return []
        first = bisect_right(self._offsets, start) - 1
        last = bisect_right(self._offsets, end - 1) - 1
        pieces = self.pieces[first : last + 1]
        pieces[-1] = pieces[-1]._replace(size=end - self._offsets[last])
        skipped = start - self._offsets[first]
        pieces[0] = Piece(pieces[0].store, pieces[0].start + skipped, pieces[0].size - skipped)
        return pieces
