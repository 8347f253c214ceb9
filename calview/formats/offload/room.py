"""Making room for a part that changes size: by moving what follows it, or only within its padding."""

import shlex
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from calview.core.content import Splice
from calview.core.errors import EditError, NoRoomError
from calview.core.node import Node, Write, splices_of
from calview.core.propagation import Shifts
from calview.core.text import counted
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image

_LARGEST_ALIGNMENT = 1 << 16
_FIRST_STEP, _LARGEST_STEP = 4 << 10, 128 << 10


def no_room(write: Write, lacking: int, reason: str) -> NoRoomError:
    path = next((node.path for node in _edited(write) if isinstance(node, CodeObject)), write.node.path)
    return NoRoomError(
        f"{write.node.label} lacks {counted(lacking, 'byte')} of room for this edit, and it cannot move, because "
        f"{reason}. Extract it and edit that: calview extract FILE {shlex.quote(path)} -o OUT",
        path,
        lacking,
    )


def _edited(write: Write) -> Iterator[Node]:
    yield write.node
    for cause in sorted(write.causes, key=lambda cause: -cause.growth):
        yield from _edited(cause)


def skip_zeros(holder: Node, offset: int, end: int) -> int:
    """The offset of the first byte that is not zero, or `end`."""
    step = _FIRST_STEP
    while offset < end and (data := holder.source.content.read(offset, min(step, end - offset))):
        # Comparing is far quicker than stripping, and a bundle that moved leaves megabytes of zeros.
        if data != bytes(len(data)):
            return offset + len(data) - len(data.lstrip(b"\0"))
        offset, step = offset + len(data), min(2 * step, _LARGEST_STEP)
    return end


def alignment_of(offsets: Iterable[int]) -> int:
    """The largest power of two that divides them all."""
    return min([_LARGEST_ALIGNMENT, *(offset & -offset for offset in offsets if offset)])


class Slots(Image):
    """Holds parts that host code may point at. Those stay where they are."""

    @property
    def can_move_parts(self) -> bool:
        """Whether one that outgrows its padding can be given a place elsewhere in the file."""
        return False

    def spare_after(self, part: Node) -> int | None:
        """How many bytes `part` may grow by, or None if what follows it can move."""
        raise NotImplementedError

    def fit_in_place(self, writes: Sequence[Write]) -> list[Splice]:
        """A part that grows takes from its padding, and one that shrinks adds to it."""
        splices = splices_of(writes)
        for write in (write for write in writes if write.growth):
            require_intact(write.node, [write.node])
            lacking = write.growth - (self.spare_after(write.node) or 0)
            if lacking > 0:
                raise no_room(write, lacking, "the host code holds its address")
            splices.append(Splice(write.node.end, max(write.growth, 0), bytes(max(-write.growth, 0))))
        return splices


class Rearrangement:
    """Moves the parts that follow a resized one, by multiples of their alignment and only if padding won't do."""

    def __init__(self, holder: Node, writes: Sequence[Write], starts: Iterable[int], alignment: int) -> None:
        """`starts` are the offsets that must stay aligned."""
        require_intact(holder, [holder, *holder.children])
        self.splices = splices_of(writes)
        self._growth = {write.node.offset: write.growth for write in writes}
        shifts = []
        ordered = sorted(starts)
        for write in (write for write in writes if write.growth):
            end, shift = write.node.end, write.growth
            if (following := bisect_left(ordered, end)) < len(ordered):
                spare = skip_zeros(holder, end, ordered[following]) - end
                padding = spare - write.growth
                if padding < 0 or spare < alignment:
                    padding %= alignment
                self.splices.append(Splice(end, spare, bytes(padding)))
                shift += padding - spare
            shifts.append((end, shift))
        self._shifts = Shifts(shifts)

    def shift_at(self, offset: int) -> int:
        """How far what starts at `offset` moves."""
        return self._shifts.at(offset)

    def growth_at(self, offset: int) -> int:
        """How much the part that starts at `offset` grows."""
        return self._growth.get(offset, 0)


def require_intact(holder: Node, nodes: Iterable[Node]) -> None:
    if error := next((node.error for node in nodes if node.error), None):
        raise EditError(f"Sizes cannot be mended while {holder.label} is damaged: {error}")
