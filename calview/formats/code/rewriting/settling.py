"""Laying pieces out until every branch reaches and every address is right, or refusing where that cannot be known."""

from collections.abc import Callable, Iterator

from calview.analysis.routine import Routine
from calview.analysis.values import PC
from calview.core.errors import EditError
from calview.formats.code.addresses import GETPC
from calview.formats.code.function import PRELOAD_ENTRY
from calview.formats.code.places import FAR
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.long_branches import lengthened
from calview.formats.code.rewriting.moves import Move
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.source import Piece, code_of, lay_out, literal_of
from calview.isa.gcn.statements import NOP_BYTES

_MOST_CORRECTIONS = 4


class Settled:
    def __init__(self, dissection: Dissection, pieces: list[Piece], move_for: Callable[[int], Move]) -> None:
        """`move_for` says where code of a given size will lie."""
        self._dissection, self._end = dissection, Piece()
        self.pieces = [dissection.entry, *_with_preload_entry(dissection, pieces), self._end]
        self.long_branches = 0
        self.move = self._lay_out(move_for)
        self.code = code_of(self.pieces)
        self.has_shifted = any(piece.data and piece.origin not in (None, piece.start) for piece in self.pieces)
        """Whether an old instruction now lies at another offset of the function."""
        self._by_start = {piece.start: piece for piece in self.pieces if piece.data}
        routine = self._correct_addresses() if GETPC.search(self.code) else None
        self.numbers = list(self._numbers(routine)) if routine else []
        """The additions that lead outside the code by a plain number, each with its s_getpc_b64 and its target."""
        for piece in (piece for piece, _, _ in self.numbers if piece in dissection.foreign):
            raise EditError(
                f"{dissection.cited(piece)} holds a distance from another place or another build. Give the symbol, "
                "as in table@rel32@lo+4. 'calview disasm --asm' and the compiler's text have it."
            )
        if self.has_shifted or self.move.is_disturbing:
            for piece, reason in self._doubts(routine):
                raise EditError(
                    f"This would move code, and that is not safe: {dissection.cited(piece)} {reason}. An edit that "
                    "keeps the length is still possible."
                )

    def _lay_out(self, move_for: Callable[[int], Move]) -> Move:
        dissection = self._dissection
        while True:
            far = lay_out(dissection.isa, self.pieces)
            move, has_changed = move_for(self._end.start), False
            for offset, piece in dissection.outside.items():
                start = offset if abs(offset) >= FAR else move.outside(move.start + offset) - move.new_start
                piece.start, has_changed = start, has_changed or start != piece.start
            if has_changed or self._widen():
                continue
            if not (far := [piece for piece in far if piece not in dissection.relocated]):
                break
            self.pieces = lengthened(dissection, self.pieces, far)
            self.long_branches += len(far)
        entry = dissection.labels.get(PRELOAD_ENTRY)
        if entry and entry.alignment and entry.start != PRELOAD_ENTRY:
            raise EditError(
                f"Waves with preloaded arguments start at {entry.name}, so exactly {PRELOAD_ENTRY} bytes of code and "
                "padding must come before it."
            )
        return move.with_pieces(self.pieces)

    def _widen(self) -> bool:
        """Give a literal to each instruction whose inline constant is no longer the right distance."""
        dissection, has_changed = self._dissection, False
        for piece, address in list(dissection.short.items()):
            if int.from_bytes(literal_of(piece, address), "little", signed=True) != dissection.constant_of(piece):
                try:
                    piece.data = encode(dissection.isa, dissection.with_constant(piece, "lit(0x0)"))
                    piece.address, has_changed = address, True
                except EditError:
                    dissection.stuck[piece] = "holds a distance that calview cannot change"
                del dissection.short[piece]
        return has_changed

    def _correct_addresses(self) -> Routine:
        """A distance counts from its s_getpc_b64, which only following the registers can find."""
        for _ in range(_MOST_CORRECTIONS):
            routine = Routine(self._dissection.isa, self.code, self._dissection.function.routine.start)
            for reference in routine.values.found.references.values():
                low = self._piece(routine, reference.literal)
                if low.address and low.address.is_mended:
                    miss = low.address.target.start - reference.target
                    low.address = low.address._replace(addend=low.address.addend + miss)
                high = None if reference.high is None else self._piece(routine, reference.high)
                if high and high.address and high.address.is_mended:
                    base = routine.starts[reference.getpc + 1]
                    high.address = high.address._replace(addend=high.start + len(high.data) - 4 - base)
            before, self.code = self.code, code_of(self.pieces)
            if self.code == before:
                return routine
        raise EditError("The addresses that this code works out from its own cannot all be made right.")

    def _piece(self, routine: Routine, index: int) -> Piece:
        """An instruction that lies within raw data has no piece of its own."""
        start = routine.starts[index]
        return self._by_start.get(start) or Piece(routine.effects[index].instruction.data, start=start)

    def _doubts(self, routine: Routine | None) -> Iterator[tuple[Piece, str]]:
        present = set(self.pieces)
        yield from ((piece, reason) for piece, reason in self._dissection.stuck.items() if piece in present)
        for index, reason in unfollowed(routine) if routine else ():
            assert routine is not None
            if (piece := self._piece(routine, index)).origin is not None:
                yield piece, reason
        for piece, getpc, _ in self.numbers:
            if self.move.new_start != self.move.start or getpc.origin not in (None, getpc.start):
                yield piece, "gives an address as a number, where it needs a symbol such as table@rel32@lo+4"

    def _numbers(self, routine: Routine) -> Iterator[tuple[Piece, Piece, int]]:
        for reference in routine.values.found.references.values():
            piece = self._piece(routine, reference.literal)
            if not (piece.address or piece in self._dissection.short or 0 <= reference.target < len(self.code)):
                yield piece, self._piece(routine, reference.getpc), reference.target


def unfollowed(routine: Routine) -> Iterator[tuple[int, str]]:
    """The s_getpc_b64 whose results lead to places that are not known, or to data among the code."""
    found = routine.values.found
    for value in found.escapes.values():
        # PAL takes only the upper half, for the address of a table.
        if not value.part and value.is_bare_pc:
            yield value.sites[0], "gives an address that calview cannot follow to its use"
    for index, value in (found.escapes | found.loads).items():
        is_within = value.base == PC and not value.part and 0 < value.offset < routine.size
        if is_within and routine.effects[index].behaviour.flow == "next":
            yield value.sites[0], "leads to data among the code, or to a jump whose target is computed"
    followed = {reference.getpc for reference in found.references.values()}
    followed |= {value.sites[0] for value in (*found.escapes.values(), *found.jumps.values()) if value.sites}
    for index, effects in enumerate(routine.effects) if routine.graph.subroutines or routine.unresolved else ():
        if index not in followed and GETPC.match(effects.instruction.data):
            yield index, "gives an address that calview cannot follow to its use"


def _with_preload_entry(dissection: Dissection, pieces: list[Piece]) -> list[Piece]:
    """The second entry stays where it is, and the padding before it gives way."""
    entry = dissection.labels.get(PRELOAD_ENTRY) if PRELOAD_ENTRY in dissection.function.routine.start.entries else None
    if entry is None:
        return pieces
    entry.alignment = PRELOAD_ENTRY
    first = at = pieces.index(entry)
    while first and pieces[first - 1].data in (NOP_BYTES, b""):
        first -= 1
    labels = [piece for piece in pieces[first:at] if not piece.data]
    return [*pieces[:first], entry, *labels, *pieces[at + 1 :]]
