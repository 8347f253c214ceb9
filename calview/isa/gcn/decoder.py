"""From bytes to instructions: one at a time, or in fast passes over a whole piece of code."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.isa.gcn.banks import banks_along
from calview.isa.gcn.dialects import Dialect, dialects
from calview.isa.gcn.forms import Form, Opcode, OpcodeTable, row_encodings
from calview.isa.gcn.layouts import BANK_SHIFT, Layout, layouts
from calview.isa.gcn.syntax.base import MOST_REMEMBERED, Memo

_LONGEST = 20
"""The size of the longest instruction: an image access of gfx10 with three address dwords."""
_PREFIX_SHIFT = 14
"""The first dword's bits from here up tell the encodings apart."""
_PREFIX_MASK = 0xFFFFFFFF >> _PREFIX_SHIFT << _PREFIX_SHIFT
_SIZE_MASKS = [(1 << 8 * size) - 1 for size in range(_LONGEST + 1)]


class NoTableError(CalviewError):
    """The processor's instructions are not known. Another generation's table would give wrong names."""


class GcnInstruction(NamedTuple):
    isa: "InstructionSet"
    form: Form | None
    """None for a word that is no instruction."""
    word: int
    """All its bytes, as one little-endian integer."""
    size: int
    banks: int = 0
    """On gfx1250, the banks of VGPRs that s_set_vgpr_msb has selected by then."""

    @property
    def banked_word(self) -> int:
        """What the operands are read from."""
        return self.word | self.banks << BANK_SHIFT

    @property
    def known(self) -> bool:
        return self.form is not None

    @property
    def data(self) -> bytes:
        return self.word.to_bytes(self.size, "little")

    @property
    def text(self) -> str:
        return self.form.text(self.banked_word) if self.form else raw_text(self.word, self.size)

    @property
    def branch_distance(self) -> int | None:
        """From this instruction to the one that it branches to, in bytes."""
        return self.form.branch.distance(self.word) if self.form and self.form.branch else None


class Listed(NamedTuple):
    """What a listing shows of an instruction."""

    data: bytes
    text: str
    known: bool
    branch_distance: int | None


class Boundaries(NamedTuple):
    """Where things are in a piece of code, as offsets into it."""

    starts: Sequence[int]
    branches: dict[int, int]
    """The target of each branch. It may lie outside the code."""
    banks: Mapping[int, int] = MappingProxyType({})
    """The `banks` of each instruction for which they are not 0."""


def raw_text(word: int, size: int) -> str:
    if size == 4:
        return f".long {word:#010x}"
    return ".byte " + ", ".join(f"{byte:#04x}" for byte in word.to_bytes(size, "little"))


class InstructionSet:
    """The instructions of one processor, at one wave size."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.layouts = layouts(dialect.table)
        self.opcodes = OpcodeTable(dialect)
        self._selectors = Memo(self._selector)
        self._forms = Memo(self._find_form)
        self._made: dict[tuple[Opcode, ...], Form] = {}
        self._listed: dict[bytes, Listed] = {}

    def _selector(self, prefix: int) -> int:
        """The bits that decide the form of any word that starts so."""
        selector = 0
        for layout in self.layouts.values():
            differing = (prefix ^ layout.value) & layout.mask & _PREFIX_MASK
            # One bit is enough to rule a layout out.
            selector |= 1 << differing.bit_length() - 1 if differing else layout.selector
        return selector

    def _find_form(self, word: int) -> Form | None:
        for layout in self.layouts.values():
            if layout.matches(word):
                opcodes = zip(row_encodings(layout), layout.opcode_fields, strict=True)
                rows = [self.opcodes.rows(name).get(field.extract(word)) for name, field in opcodes]
                if all(rows):
                    return self.form(layout, tuple(filter(None, rows)))
        return None

    def form(self, layout: Layout, rows: tuple[Opcode, ...]) -> Form:
        if rows not in self._made:
            self._made[rows] = Form(self.dialect, layout, rows)
        return self._made[rows]

    def form_of(self, word: int) -> Form | None:
        return self._forms[word & self._selectors[word & _PREFIX_MASK]]

    def _read(self, code: bytes, offset: int) -> tuple[Form | None, int, int]:
        """The form, word and size at an offset. What is unknown or cut short counts as one dword."""
        word = int.from_bytes(code[offset : offset + _LONGEST], "little")
        form = self._forms[word & self._selectors[word & _PREFIX_MASK]]
        size = form.size(word) if form else 4
        if offset + size > len(code):
            form, size = None, min(len(code) - offset, 4)
        return form, word & _SIZE_MASKS[size], size

    def walk(self, code: bytes, offset: int = 0) -> Iterator[tuple[int, Form | None, int]]:
        """The offset, form and word of each instruction."""
        read, end = self._read, len(code)
        while offset < end:
            form, word, size = read(code, offset)
            yield offset, form, word
            offset += size

    def decode(self, code: bytes, offset: int = 0, banks: int = 0) -> GcnInstruction:
        """The instruction that starts at `offset`, which must lie within the code."""
        return GcnInstruction(self, *self._read(code, offset), banks)

    def banks_in(self, code: bytes) -> dict[int, int]:
        """By offset, the `banks` of each instruction for which they are not 0."""
        return banks_along(self.dialect, code, self.walk) if self.dialect.is_gfx125 else {}

    def decode_word(self, word: int) -> GcnInstruction:
        """The instruction that an integer starts with, however long that turns out to be."""
        return self.decode(word.to_bytes(_LONGEST, "little"))

    def boundaries(self, code: bytes) -> Boundaries:
        """The boundaries and branches, without any text."""
        starts, branches = array("I"), {}
        for offset, form, word in self.walk(code):
            starts.append(offset)
            if form and form.branch:
                branches[offset] = offset + form.branch.distance(word)
        return Boundaries(starts, branches, self.banks_in(code))

    def disassemble(self, code: bytes) -> Iterator[tuple[int, Listed]]:
        """Each instruction with its offset. Code repeats itself, so most are found by their bytes alone."""
        recall, offset, end, banks = self._listed.get, 0, len(code), self.banks_in(code)
        while offset < end:
            listed = recall(code[offset : offset + 4]) or recall(code[offset : offset + 8]) or self._list(code, offset)
            if offset in banks:
                listed = listed._replace(text=self.decode(code, offset, banks[offset]).text)
            yield offset, listed
            offset += len(listed.data)

    def is_settled_by_its_bytes(self, instruction: GcnInstruction) -> bool:
        """The scale prefix of gfx950 is an instruction of its own only if no matrix instruction follows."""
        _, form, word, size, _ = instruction
        return form is not None and not self._selectors[word & _PREFIX_MASK] >> 8 * size

    def _list(self, code: bytes, offset: int) -> Listed:
        form, word, size = self._read(code, offset)
        data = code[offset : offset + size]
        if form is None:
            return Listed(data, raw_text(word, size), False, None)
        listed = Listed(data, form.text(word), True, form.branch.distance(word) if form.branch else None)
        if self.is_settled_by_its_bytes(GcnInstruction(self, form, word, size)):
            if len(self._listed) >= MOST_REMEMBERED:
                self._listed.clear()
            self._listed[data] = listed
        return listed


def has_table(processor: str) -> bool:
    return processor in dialects()


def instruction_set(processor: str, wave_size: int | None = None) -> InstructionSet:
    """The instructions of a processor, given its canonical name. As in LLVM, gfx10 and later default to wave32."""
    if not has_table(processor):
        raise NoTableError(f"There is no instruction table for {processor}.")
    dialect = dialects()[processor]
    wave_size = 32 if dialect.is_gfx125 or (dialect.generation >= 10 and wave_size != 64) else 64
    return _instruction_set(replace(dialect, wave_size=wave_size))


_instruction_set = cache(InstructionSet)
