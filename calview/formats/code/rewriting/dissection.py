"""A function taken apart into pieces that name each other, so that nothing in it depends on an offset."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from calview.analysis.values import Reference
from calview.core.codecs import parse_integer
from calview.core.selectors import MADE_UP_LABEL
from calview.formats.code.addresses import GETPC
from calview.formats.code.function import PRELOAD_ENTRY, Function
from calview.formats.code.places import HIGH_HALVES, LOW_HALVES, WHOLES
from calview.formats.elf.constants import R_AMDGPU_ABS64, R_AMDGPU_REL16
from calview.formats.elf.rows import Symbol
from calview.formats.model.listing import made_up_label
from calview.isa.gcn.source import Address, Piece
from calview.isa.gcn.statements import NAME


class Relocated(NamedTuple):
    """A relocation that belongs to an instruction."""

    type: int
    symbol: Symbol | None
    addend: int
    within: int
    """From the start of the instruction."""
    stored: bytes
    """The literal that it patches, as the file has it."""
    place: Piece | None = None
    """Of its symbol, if the relocation gives a distance."""


class Dissection:
    def __init__(self, function: Function) -> None:
        self.function, self.code, self.isa = function, function.code, function.routine.isa
        routine, data = function.routine, function.linked.data
        self.size = len(data)
        self.entry = Piece(origin=0)
        """Where the function starts, whatever is put before its first instruction."""
        self.labels: dict[int, Piece] = {}
        self.outside: dict[int, Piece] = {}
        self.relocated: dict[Piece, Relocated] = {}
        self.short: dict[Piece, Address] = {}
        """The instructions that hold a distance in an inline constant."""
        self.stuck: dict[Piece, str] = {}
        """The instructions that are right only while nothing moves, each with the reason."""
        self.foreign: set[Piece] = set()
        """New instructions that stand in the text as a listing of other code gave them."""
        pairs = zip(routine.starts, routine.effects, strict=True)
        self.instructions = [Piece(data[start : start + effects.size], start, start) for start, effects in pairs]
        self._read_labels()
        self._read_branches()
        self._read_relocations()
        for reference in routine.values.found.references.values() if GETPC.search(data) else ():
            self._read_address(reference)

    def pieces(self) -> Iterator[Piece]:
        for piece in self.instructions:
            if label := self.labels.get(piece.start):
                yield label
            yield piece
        if label := self.labels.get(self.size):
            yield label

    def _label(self, offset: int) -> Piece:
        if offset not in self.labels:
            self.labels[offset] = Piece(origin=offset, start=offset, name=made_up_label(offset))
        return self.labels[offset]

    def beyond(self, offset: int) -> Piece:
        return self.outside.setdefault(offset, Piece(origin=offset, start=offset))

    def _place(self, offset: int, user: Piece, *, is_branch: bool = False) -> Piece:
        routine = self.function.routine
        if offset == 0 and not is_branch:
            return self.entry
        # A compiler lets a path that cannot be taken lead to the very end.
        if routine.index_at(offset) is not None or (offset == self.size and is_branch and routine.start.is_from_llvm):
            return self._label(offset)
        if 0 <= offset < self.size:
            self.stuck[user] = "leads into the middle of an instruction"
        return self.beyond(offset)

    def _read_labels(self) -> None:
        routine, counts = self.function.routine, Counter(self.code.labels.values())
        for offset, name in self.code.labels.items():
            if routine.index_at(offset) is not None:
                label = self._label(offset)
                label.name = name if counts[name] == 1 and name.isascii() and re.fullmatch(NAME, name) else label.name
        if PRELOAD_ENTRY in routine.start.entries and routine.index_at(PRELOAD_ENTRY) is not None:
            self._label(PRELOAD_ENTRY)

    def _read_branches(self) -> None:
        for piece, effects in zip(self.instructions, self.function.routine.effects, strict=True):
            form = effects.instruction.form
            if form is None:
                self.stuck[piece] = "is no instruction that calview knows, so it may be data or hold a distance"
            elif effects.distance is not None:
                target = self._place(piece.start + effects.distance, piece, is_branch=True)
                if form.branch:
                    piece.branch = target
                else:
                    self._hold(piece, Address(target, -len(piece.data), self._width(piece), piece))
            elif form.adds_to_pc:
                self.stuck[piece] = "jumps by a distance that is computed"

    def _read_relocations(self) -> None:
        function = self.function
        for at, relocation in function.linked.relocations.items():
            if (index := function.routine.index_over(at)) is None:
                continue
            piece, place = self.instructions[index], None
            if piece in self.relocated:
                self.stuck[piece] = "has two relocations"
            size = 8 if relocation.type in (*WHOLES, R_AMDGPU_ABS64) else 4
            if size == 8 and (self._literal_size(piece), at + size) != (size, piece.start + len(piece.data)):
                self.stuck[piece], size = "has a relocation of 64 bits, and no such literal", 4
            elif relocation.type in (*LOW_HALVES, *HIGH_HALVES, *WHOLES, R_AMDGPU_REL16):
                place = self._place(function.linked.place_of_symbol(relocation), piece)
            if place and relocation.type != R_AMDGPU_REL16:
                half: Literal["hi", "lo"] = "hi" if relocation.type in HIGH_HALVES else "lo"
                piece.address = Address(place, relocation.addend, "whole" if size == 8 else half)
            stored = self.code.source.content.read(self.code.offset + at, size)
            kind, symbol, addend = relocation.type, relocation.symbol, relocation.addend
            self.relocated[piece] = Relocated(kind, symbol, addend, at - piece.start, stored, place)

    def _read_address(self, reference: Reference) -> None:
        getpc, low = self.instructions[reference.getpc], self.instructions[reference.literal]
        target, base = self._place(reference.target, low), getpc.start + len(getpc.data)
        effects = self.function.routine.effects
        sign = -1 if effects[reference.literal].behaviour.name.startswith("s_sub") else 1
        if self._literal_size(low):
            size = self._literal_size(low)
            literal = int.from_bytes(low.data[-size:], "little", signed=True)
            addend = sign * literal - (reference.target - (low.start + len(low.data) - size))
            low.address = Address(target, addend, self._width(low), None, sign, is_mended=True)
        else:
            addend = sign * self.constant_of(low) - (reference.target - getpc.start)
            self.short[low] = Address(target, addend, "lo", getpc, sign)
        # Where the distance passes through another register, the code tests its sign itself.
        if reference.high is not None and effects[reference.literal].reads & effects[reference.getpc].writes:
            high = self.instructions[reference.high]
            if self._literal_size(high):
                high.address = Address(target, high.start + len(high.data) - 4 - base, "hi", None, sign, is_mended=True)
            else:
                self.short[high] = Address(target, getpc.start - base, "hi", getpc, sign)

    def _hold(self, piece: Piece, address: Address) -> None:
        if self._literal_size(piece):
            piece.address = address
        else:
            self.short[piece] = address

    def _literal_size(self, piece: Piece) -> int:
        form = self.isa.decode(piece.data).form
        return len(piece.data) - form.layout.size if form else 0

    def _width(self, piece: Piece) -> Literal["lo", "whole"]:
        return "whole" if self._literal_size(piece) == 8 else "lo"

    def constant_of(self, piece: Piece) -> int:
        """Of a scalar instruction, its literal or else its first constant."""
        if size := self._literal_size(piece):
            return int.from_bytes(piece.data[-size:], "little", signed=True)
        operands = self.function.routine.reader.operands(self.isa.decode(piece.data))
        return next((int(operand.value) for operand in operands if isinstance(operand.value, int)), 0)

    def with_constant(self, piece: Piece, spelling: str) -> str:
        """The instruction's text with `spelling` in place of that constant."""
        instruction, constant = self.isa.decode(piece.data), self.constant_of(piece) % (1 << 32)
        operands = self.function.routine.reader.operands(instruction)
        numbers = [one for one in operands if isinstance(one.value, int | float)]
        found = next((one for one in numbers if one.value in (constant, constant - (1 << 32))), None)
        shown = (found or numbers[-1]).text if numbers else ""
        return re.sub(rf"(?<= ){re.escape(shown)}(?=[, ]|$)", lambda _: spelling, instruction.text, count=1)

    def label_named(self, name: str) -> Piece | None:
        """Any instruction has a made-up label, whether or not something leads there."""
        offset = parse_integer(f"0x{name.removeprefix(MADE_UP_LABEL)}") if name.startswith(MADE_UP_LABEL) else None
        return None if offset is None or self.function.routine.index_at(offset) is None else self._label(offset)

    def stored_text(self, piece: Piece) -> str:
        """As a disassembler prints it, with no relocation applied."""
        return self.isa.decode(self.code.source.content.read(self.code.offset + piece.start, len(piece.data))).text

    def cited(self, piece: Piece) -> str:
        place = f"line {piece.line}" if piece.origin is None else f"{self.code.address + piece.origin:06x}"
        return f"'{self.isa.decode(piece.data).text}' at {place}"
