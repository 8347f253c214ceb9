"""From bytes to instructions: one at a time, or in fast passes over a whole piece of code."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from calview.core.bitfields import BitField
from calview.core.errors import CalviewError
from calview.isa.gcn.banks import banks_along
from calview.isa.gcn.dialects import Dialect, dialects
from calview.isa.gcn.forms import Form, Opcode, OpcodeTable, row_encodings
from calview.isa.gcn.layouts import BANK_SHIFT, Layout, layouts
from calview.isa.gcn.syntax.base import Memo

Row = TypeVar("Row")

_LONGEST = 20
"""The size of the longest instruction: an image access of gfx10 with three address dwords."""
_PREFIX_SHIFT = 14
"""The first dword's bits from here up tell the encodings apart."""
_PREFIX_MASK = 0xFFFFFFFF >> _PREFIX_SHIFT << _PREFIX_SHIFT
_SIZE_MASKS = [(1 << 8 * size) - 1 for size in range(_LONGEST + 1)]
_MOST_BYTES_REMEMBERED, _BYTES_FOR_EACH = 96 << 20, 100
_NO_DWORD = -1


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


class Rows(NamedTuple, Generic[Row]):
    """A piece of code, with one thing for each instruction."""

    starts: list[int]
    rows: list[Row]
    branches: dict[int, int]
    """As in `Boundaries`."""


class _Branch(NamedTuple):
    row: Any
    distance: int


class _Memory:
    """What has been made of instructions so far. One limit holds for all processors, as a library has code for many."""

    def __init__(self) -> None:
        self.trees: dict[object, dict[Any, Any]] = {}
        """Each gives, by an instruction's next dword, its row, a `_Branch`, or the tree for the dword after that."""
        self.size = 0

    def tree(self, purpose: object) -> dict[Any, Any]:
        if self.size > _MOST_BYTES_REMEMBERED:
            self.trees, self.size = {}, 0
        return self.trees.setdefault(purpose, {})


_memory = _Memory()


def _listed(instruction: GcnInstruction) -> Listed:
    return Listed(instruction.data, instruction.text, instruction.known, instruction.branch_distance)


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
        self._patterns = [(one.value, one.mask & _PREFIX_MASK, one.selector) for one in self.layouts.values()]
        self._opcodes_in = cache(self._list_opcodes_in)
        self._selectors = Memo(self._selector)
        self._forms = Memo(self._find_form)
        self._made: dict[tuple[Opcode, ...], Form] = {}

    def _selector(self, prefix: int) -> int:
        """The bits that decide the form of any word that starts so."""
        selector = 0
        for value, mask, own in self._patterns:
            differing = (prefix ^ value) & mask
            # One bit is enough to rule a layout out.
            selector |= 1 << differing.bit_length() - 1 if differing else own
        return selector

    def _find_form(self, word: int) -> Form | None:
        for layout in self.layouts.values():
            if word & layout.mask == layout.value and layout.matches(word):
                rows = [opcodes.get(field.extract(word)) for opcodes, field in self._opcodes_in(layout)]
                if all(rows):
                    return self.form(layout, tuple(filter(None, rows)))
        return None

    def _list_opcodes_in(self, layout: Layout) -> list[tuple[dict[int, Opcode], BitField]]:
        return list(zip(map(self.opcodes.rows, row_encodings(layout)), layout.opcode_fields, strict=True))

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
        starts, _, branches = self.rows(code, bool)
        return Boundaries(array("I", starts), branches, self.banks_in(code))

    def disassemble(self, code: bytes) -> Iterator[tuple[int, Listed]]:
        """Each instruction with its offset."""
        starts, rows, _ = self.rows(code, _listed, row_bytes=250)
        return zip(starts, rows, strict=True)

    def rows(self, code: bytes, learn: Callable[[GcnInstruction], Row], row_bytes: int = 0) -> Rows[Row]:
        """What `learn` makes of each instruction, which is neither None nor a dictionary, and takes about `row_bytes`.

        Code repeats itself, so most instructions are known again by their dwords, and `learn` is not asked.
        """
        tree, dwords = _memory.tree((self, learn)), array("I", code[: len(code) & ~3]).tolist()
        starts, rows, branches = [], [], {}
        index, count, learnt = 0, len(dwords), 0
        dwords.append(_NO_DWORD)
        while index < count:
            start, row = 4 * index, tree.get(dwords[index])
            index += 1
            while type(row) is dict:
                row = row.get(dwords[index])
                index += 1
            if row is None:
                row, index = self._learn(code, dwords, start, learn, tree)
                learnt += 1
            if type(row) is _Branch:
                row, distance = row
                branches[start] = start + distance
            starts.append(start)
            rows.append(row)
        if len(code) & 3:
            starts.append(4 * count)
            rows.append(learn(self.decode(code, 4 * count)))
        for start, banks in self.banks_in(code).items():
            if (instruction := self.decode(code, start, banks)) not in tree:
                tree[instruction] = learn(instruction)
                learnt += 2
            rows[bisect_left(starts, start)] = tree[instruction]
        _memory.size += learnt * (_BYTES_FOR_EACH + row_bytes)
        return Rows(starts, rows, branches)

    def _learn(
        self, code: bytes, dwords: list[int], start: int, learn: Callable[[GcnInstruction], Row], tree: dict[Any, Any]
    ) -> tuple[Any, int]:
        """The row for the instruction at `start`, and the index of the dword after it."""
        word = int.from_bytes(code[start : start + _LONGEST], "little")
        selector = self._selectors[word & _PREFIX_MASK]
        form = self._forms[word & selector]
        if form is None or start + (size := form.size(word)) > len(code):
            return learn(self.decode(code, start)), start // 4 + 1
        word &= _SIZE_MASKS[size]
        row: Any = learn(tuple.__new__(GcnInstruction, (self, form, word, size, 0)))
        index, last = start >> 2, (start + size >> 2) - 1
        if form.branch:
            row = _Branch(row, form.branch.distance(word))
        # The scale prefix of gfx950 is an instruction of its own only if no matrix instruction follows.
        if not selector >> 8 * size:
            while index < last:
                tree = tree.setdefault(dwords[index], {})
                index += 1
            tree[dwords[last]] = row
        return row, last + 1


def has_table(processor: str) -> bool:
    return processor in dialects()


@cache
def instruction_set(processor: str, wave_size: int | None = None) -> InstructionSet:
    """The instructions of a processor, given its canonical name. As in LLVM, gfx10 and later default to wave32."""
    if not has_table(processor):
        raise NoTableError(f"There is no instruction table for {processor}.")
    dialect = dialects()[processor]
    wave_size = 32 if dialect.is_gfx125 or (dialect.generation >= 10 and wave_size != 64) else 64
    return _instruction_set(replace(dialect, wave_size=wave_size))


_instruction_set = cache(InstructionSet)
