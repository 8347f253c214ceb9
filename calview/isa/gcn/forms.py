"""A form is an opcode in one layout, ready to turn words into text."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from calview.isa.gcn.dialects import Dialect, read_table
from calview.isa.gcn.layouts import Layout
from calview.isa.gcn.syntax.base import Memo, Syntax
from calview.isa.gcn.syntax.immediates import Branch
from calview.isa.gcn.syntax.kinds import make_syntax


class Opcode(NamedTuple):
    """One opcode, as its table gives it."""

    encoding: str
    """The name of a layout, except that the two halves of VOPD are VOPDX and VOPDY."""
    opcode: int
    name: str
    suffix: str
    operands: str
    modifiers: str
    needs: str
    """What LLVM writes into fields that the text does not show, as `FIELD=code`."""

    @property
    def mnemonic(self) -> str:
        return self.name + self.suffix

    @property
    def is_half(self) -> bool:
        """Whether it is one of the two operations of a dual instruction."""
        return self.encoding.startswith("VOPD")

    @property
    def layout(self) -> str:
        return self.encoding[:-1] if self.is_half else self.encoding

    def pairs_with(self, second: "Opcode") -> bool:
        return (self.encoding, second.encoding) == (f"{self.layout}X", f"{self.layout}Y")


class OpcodeTable:
    """The opcodes of one dialect. An encoding's lines are taken apart when it is first met."""

    def __init__(self, dialect: Dialect) -> None:
        self._lines: dict[str, list[list[str]]] = {}
        self._rows: dict[str, dict[int, Opcode]] = {}
        for encoding, processors, *columns in read_table(dialect.table):
            if dialect.is_among(processors):
                self._lines.setdefault(encoding, []).append(columns)

    def rows(self, encoding: str) -> dict[int, Opcode]:
        if encoding not in self._rows:
            rows = {}
            for *columns, opcodes in self._lines.get(encoding, ()):
                syntax = ["" if column == "-" else column for column in columns]
                for opcode, _, name in (item.partition("=") for item in opcodes.split()):
                    rows[int(opcode)] = Opcode(encoding, int(opcode), name, *syntax)
            self._rows[encoding] = rows
        return self._rows[encoding]

    @cached_property
    def by_mnemonic(self) -> dict[str, list[Opcode]]:
        """Each row under its name, with its suffix and without."""
        index: dict[str, list[Opcode]] = {}
        for encoding in self._lines:
            for row in self.rows(encoding).values():
                for name in {row.name, row.mnemonic}:
                    index.setdefault(name, []).append(row)
        return index


def row_encodings(layout: Layout) -> list[str]:
    """Under which names the tables list the opcodes of a layout, one for each of its opcode fields."""
    return [f"{layout.name}X", f"{layout.name}Y"] if "OPX" in layout.fields else [layout.name]


@cache
def _texts(piece: Syntax, separator: str) -> Memo[str]:
    """A piece's text with its punctuation, by the bits that it reads."""
    return Memo(lambda bits: (text := piece.show(bits)) and f" {text}{separator}")


def _operands_of(dialect: Dialect, row: Opcode) -> list[str]:
    """The tables give a matrix's registers in wave32. Spread over 64 lanes, it takes half as many."""
    operands = row.operands.split()
    if dialect.wave_size == 32 or not row.name.startswith(("v_wmma_", "v_swmmac_", "global_load_tr_")):
        return operands
    # Before gfx1170, each half of a wave has its own copy of the two factors.
    halved = ("VDST:", "SRC2:") if dialect.is_among("gfx1100 gfx1150") else ("VDST:", "SRC")

    def half(width: re.Match[str]) -> str:
        return str(max(int(width[0]) // 2, 32))

    return [re.sub(r"(?<=[vs])\d+", half, text, count=1) if text.startswith(halved) else text for text in operands]


class Operation:
    """A mnemonic with its operands and modifiers."""

    def __init__(self, dialect: Dialect, layout: Layout, row: Opcode) -> None:
        self.row = row
        self.operands = [make_syntax(dialect, layout, text) for text in _operands_of(dialect, row)]
        self.modifiers = [make_syntax(dialect, layout, text) for text in row.modifiers.split()]
        self._mnemonic = row.mnemonic
        self._operand_texts = [(piece.mask, _texts(piece, piece.separator)) for piece in self.operands]
        self._modifier_texts = [(piece.mask, _texts(piece, "")) for piece in self.modifiers]

    def text(self, word: int) -> str:
        text = self._mnemonic
        for mask, texts in self._operand_texts:
            text += texts[word & mask]
        text = text.removesuffix(",")
        for mask, texts in self._modifier_texts:
            text += texts[word & mask]
        return text


class Form:
    """What a word's encoding and opcode make of it: one operation, or two in VOPD."""

    def __init__(self, dialect: Dialect, layout: Layout, rows: Sequence[Opcode]) -> None:
        self.layout = layout
        self.operations = [Operation(dialect, layout, row) for row in rows]
        self.operands = [piece for operation in self.operations for piece in operation.operands]
        self.pieces = self.operands + [piece for operation in self.operations for piece in operation.modifiers]
        self.branch = next((piece for piece in self.operands if isinstance(piece, Branch)), None)
        self.adds_to_pc = rows[0].name == "s_add_pc_i64"
        self.text = self.operations[0].text if len(rows) == 1 else self._dual_text
        self._size = layout.size
        self._literal_tests = sorted({test for piece in self.operands for test in piece.literal_tests}, reverse=True)

    def _dual_text(self, word: int) -> str:
        return " :: ".join(operation.text(word) for operation in self.operations)

    def size(self, word: int) -> int:
        """In bytes. However many operands use a literal, they share one."""
        for size, mask, value in self._literal_tests:
            if word & mask == value:
                return self._size + size
        return self._size

    def distance(self, word: int) -> int | None:
        """In bytes, from the instruction to where it leads, if it holds that itself."""
        if self.branch:
            return self.branch.distance(word)
        added = self.operands[0].constant(word) if self.adds_to_pc else None
        if not isinstance(added, int):
            return None
        size = self.size(word)
        # A literal of one dword is extended by its sign.
        return size + ((added ^ 1 << 31) - (1 << 31) if size == self._size + 4 else added)

    @cached_property
    def shown(self) -> int:
        """The bits that the text depends on. All others are hidden."""
        mask = self.layout.selector
        for piece in self.pieces:
            mask |= piece.mask
        return mask
