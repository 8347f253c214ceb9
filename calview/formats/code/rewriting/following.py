"""Mending what refers to code that has moved: symbols, and the addresses in other functions."""

from collections.abc import Iterator

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.formats.code.addresses import GETPC
from calview.formats.code.function import Function
from calview.formats.code.places import FAR
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.moves import Move
from calview.formats.code.rewriting.placing import Placement
from calview.formats.code.rewriting.settling import unfollowed
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.model.listing import Code
from calview.isa.gcn.source import Piece, literal_of

_BRANCH_REACH = 128 << 10


def mended_symbols(holder: CodeSection, move: Move, placement: Placement) -> Iterator[Splice]:
    tables, section = holder.elf.tables, holder.section
    base = section.header.sh_addr if tables.symbols_are_offsets else 0
    for table in tables.sections_of_type(constants.SHT_SYMTAB, constants.SHT_DYNSYM):
        for symbol in tables.symbols_of(table):
            entry = symbol.entry
            start = entry.st_value + base
            if start + entry.st_size < move.head or (start > move.end and not move.shift):
                continue
            placed = tables.place(symbol)
            if placed is None or placed.section is not section or symbol.type == constants.STT_SECTION:
                continue
            is_own = move.head <= start < move.end or (start == move.end and placement.is_end_label(placed))
            new_start = move.of_end(start) if is_own else move.of(start)
            size = entry.st_size
            if size and is_own:
                size = move.of_end(min(start + size, move.end)) - new_start
            new = {"st_value": new_start - base, "st_size": size}
            new |= {"st_shndx": placement.section_number} if is_own and move.new_start != move.start else {}
            changed = {name: value for name, value in new.items() if value != getattr(entry, name)}
            yield from tables.layout.symbol.patch(symbol.entry_offset, **changed) if changed else ()


class Callers:
    """The other code that may lead to a function, or across it."""

    def __init__(self, edited: Dissection, holder: CodeSection, move: Move, *, has_shifted: bool) -> None:
        self._edited, self._holder, self._move = edited, holder, move
        self.splices: list[Splice] = []
        self.addends: dict[int, int] = {}
        """New ones for relocations, by the offset in the source that they patch."""
        start = edited.function.routine.start
        self._is_from_llvm = start.is_from_llvm
        # Nothing calls a kernel, and a compiler enters a function only at its start.
        self._is_called = bool(move.shift) or (not start.is_kernel and (move.is_disturbing or not start.is_from_llvm))
        if self._is_called or ((has_shifted or move.is_disturbing) and not start.is_from_llvm):
            for code in self._candidates():
                self._mend(Dissection(Function(code, edited.isa, None)))

    def _candidates(self) -> Iterator[Code]:
        holder, move = self._holder, self._move
        sections = [holder] if holder.elf.tables.symbols_are_offsets else holder.elf.children
        for code in (child for section in sections if isinstance(section, CodeSection) for child in section.children):
            if not isinstance(code, Code) or code.offset == self._edited.code.offset:
                continue
            is_near = move.start - _BRANCH_REACH - code.size < code.address < move.end + _BRANCH_REACH
            is_near = is_near or self._edited.isa.dialect.is_gfx125  # s_add_pc_i64 reaches anywhere.
            if (is_near and not self._is_from_llvm) or (self._is_called and GETPC.search(code.data)):
                yield code

    def _mend(self, other: Dissection) -> None:
        move, code, routine = self._move, other.code, other.function.routine
        if self._is_called and move.is_disturbing and GETPC.search(other.function.linked.data):
            for index, reason in unfollowed(routine):
                raise self._refusal(other, other.instructions[index], reason)
        shift = move.of(code.address) - code.address
        for offset, place in other.outside.items():
            place.start = offset if abs(offset) >= FAR else move.of(code.address + offset) - code.address - shift
        for index, piece in enumerate(other.instructions if other.outside else ()):
            address = piece.address or other.short.get(piece)
            target = address.target if address else piece.branch
            relocated = other.relocated.get(piece)
            if target and relocated and relocated.place:
                growth = _distance_moved(target) - _distance_moved(relocated.place)
                self.addends[code.offset + piece.start + relocated.within] = relocated.addend + growth
            elif target and _distance_moved(target) and (address or not code.is_minor or routine.is_reachable(index)):
                self._mend_instruction(other, piece, target)

    def _mend_instruction(self, other: Dissection, piece: Piece, target: Piece) -> None:
        at = other.code.offset + piece.start
        if piece.address:
            literal = literal_of(piece, piece.address)
            self.splices.append(Splice(at + len(piece.data) - len(literal), len(literal), literal))
        elif short := other.short.get(piece):
            if int.from_bytes(literal_of(piece, short), "little", signed=True) != other.constant_of(piece):
                raise self._refusal(other, piece, "holds its distance in an inline constant")
        elif -0x8000 <= (dwords := (target.start - piece.start - 4) // 4) < 0x8000:
            self.splices.append(Splice(at, 2, dwords.to_bytes(2, "little", signed=True)))
        else:
            raise self._refusal(other, piece, "would no longer reach it")

    def _refusal(self, other: Dissection, piece: Piece, reason: str) -> EditError:
        return EditError(
            f"This would move code that other code may lead to: in {other.code.label}, {other.cited(piece)} {reason}."
        )


def _distance_moved(place: Piece) -> int:
    return place.start - (place.origin or 0)
