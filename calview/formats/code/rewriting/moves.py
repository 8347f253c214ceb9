"""Where each address of a code section is after a function has been rewritten."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property

from calview.isa.gcn.source import Piece


@dataclass(frozen=True)
class Move:
    """All in addresses, as a listing shows them."""

    head: int
    """Where the function's symbol is. An amd_kernel_code_t may lie between this and its code."""
    start: int
    end: int
    new_start: int
    new_end: int
    shift: int = 0
    """Of all that follows the function in its section."""
    offsets: dict[int, int] = field(default_factory=dict)
    """Within the function, from the old offset of each piece to its new one."""

    def with_pieces(self, pieces: list[Piece]) -> "Move":
        """A label counts before the instruction that it stood at, and the entry before both."""
        offsets = {piece.origin: piece.start for piece in pieces if piece.origin is not None and piece.data}
        offsets |= {piece.origin: piece.start for piece in pieces[::-1] if piece.origin is not None and not piece.data}
        return replace(self, offsets=offsets)

    @property
    def is_disturbing(self) -> bool:
        return self.new_start != self.start or bool(self.shift)

    def outside(self, address: int) -> int:
        if self.head <= address < self.end:
            return address + self.new_start - self.start
        return address + self.shift if address >= self.end else address

    def of(self, address: int) -> int:
        """An instruction that is gone gives way to the next."""
        if not self.start <= address < self.end:
            return self.outside(address)
        index = bisect_left(self._origins, address - self.start)
        return self.new_start + self.offsets[self._origins[index]] if index < len(self._origins) else self.new_end

    def of_end(self, address: int) -> int:
        """For the address just after something."""
        return self.new_end if address == self.end else self.of(address)

    @cached_property
    def _origins(self) -> list[int]:
        return sorted(self.offsets)
