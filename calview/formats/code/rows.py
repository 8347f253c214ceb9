"""Listings that must be decoded from their start, because nothing else tells where an instruction lies."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby, takewhile
from operator import eq
from typing import NamedTuple

from calview.core.bitfields import BitField
from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.groups import NamedTable
from calview.core.leaves import Gap
from calview.core.node import Node, Problem, Write
from calview.core.numbers import Bits, Number
from calview.formats.model.image import Image
from calview.formats.model.listing import Code, InstructionNode

_WORD_SIZE = 4


class PlannedRow(NamedTuple):
    """A node that is not made until it is needed."""

    name: str
    start: int
    """From the start of the listing."""
    size: int
    make: Callable[[], Node]


def differences(offset: int, old: bytes, new: bytes) -> list[Splice]:
    """Without what stays as it is, so that only the edit counts as changed."""
    if len(old) != len(new):
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        return [Splice(offset + head, len(old) - head - tail, new[head : len(new) - tail])]
    starts = range(0, len(old), _WORD_SIZE)
    runs = groupby(starts, lambda at: old[at : at + _WORD_SIZE] != new[at : at + _WORD_SIZE])
    spans = [(words[0], words[-1] + _WORD_SIZE) for differs, run in runs if differs and (words := list(run))]
    return [Splice(offset + start, len(new[start:end]), new[start:end]) for start, end in spans]


def _shared_start(old: bytes, new: bytes) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


class PlannedCode(NamedTable, Code):
    """Its rows stand in the order that they are read in, which need not be that of their bytes."""

    row_noun, rows_noun = "instruction", "instructions"

    def plan(self) -> Iterable[PlannedRow]:
        """Rows that cover every byte once."""
        raise NotImplementedError

    @property
    def is_loose(self) -> bool:
        """Words that someone pasted, which need not make a whole program."""
        return self.nearest(Image) is None

    def code_row(self, start: int, size: int, make: Callable[[], Node]) -> PlannedRow:
        return PlannedRow(f"0x{start:04x}", start, size, make)

    def problem_rows(self, message: str, start: int) -> Iterator[PlannedRow]:
        if message:
            yield PlannedRow("damage", start, 0, partial(Problem, self, message, self.offset + start, "damage"))

    def raw_rows(self, start: int, end: int) -> Iterator[PlannedRow]:
        """Words that were not decoded. Zeros are padding, and so is a last piece of a word."""
        if self.read(self.offset + start, end - start, "code").strip(b"\0"):
            while start + _WORD_SIZE <= end:
                yield self.code_row(start, _WORD_SIZE, partial(InstructionNode, self, self.offset + start, _WORD_SIZE))
                start += _WORD_SIZE
        if start < end:
            yield PlannedRow("gap", start, end - start, partial(Gap, self, self.offset + start, end - start))

    @cached_property
    def _rows(self) -> list[PlannedRow]:
        return list(self.plan())

    @cached_property
    def _owners(self) -> list[tuple[int, int]]:
        """The start and the index of each row that has bytes, in the order of the file."""
        return sorted((row.start, index) for index, row in enumerate(self._rows) if row.size)

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def row_names(self) -> Iterable[str]:
        return (row.name for row in self._rows)

    def row_offset(self, index: int) -> int:
        return self.offset + self._rows[index].start if index < len(self._rows) else self.end

    def row_at(self, offset: int) -> int:
        return self._owners[bisect_right(self._owners, (offset - self.offset, len(self._rows))) - 1][1]

    def make_row(self, index: int) -> Node:
        node = self._rows[index].make()
        node.ordinal = self.row_parts[index][1]
        return node


class InstructionPart(Number):
    """An instruction or a part of one, whose fields tell what an edit has made of the instruction."""

    def decode(self) -> Iterator[Node]:
        for node in super().decode():
            yield _Field(self, node.layout) if isinstance(node, Bits) and not node.is_filler else node

    def may_hold(self, word: str) -> bool:
        return names_a_field(word, self.fields)

    def consequence(self, before: Node) -> str:
        now, was = self.nearest(FieldInstructionNode), before.nearest(FieldInstructionNode)
        if now is None or was is None:
            return ""
        text = "" if now is self else " ".join(now.text.split())
        return "; ".join(filter(None, (text, *now.warnings(was))))


class _Field(InstructionPart, Bits):
    def searched_texts(self) -> Iterable[str]:
        """The instruction's own text has these already, and a search should stop there once."""
        return ()


def names_a_field(word: str, fields: Iterable[BitField]) -> bool:
    return word.startswith("bit") or any(
        word in " ".join((field.name, *field.aliases, "bits_")).lower() or names_a_field(word, field.parts)
        for field in fields
    )


class FieldInstructionNode(InstructionPart, InstructionNode):
    """An instruction that is retyped through its listing's source, or edited field by field."""

    @property
    def value(self) -> str:
        return self.text.strip()

    def opcode_field(self) -> Number | None:
        return None

    def warnings(self, before: "FieldInstructionNode") -> Iterable[str]:
        """What an edit has done that the user is unlikely to have meant."""
        return ()

    @property
    def allowed(self) -> str:
        number = f"its {self.size} bytes as one number, 0x…"
        return f"an instruction, another opcode's name, or {number}" if self.opcode_field() else number

    def encode(self, text: str) -> Sequence[Write]:
        word = text.strip()
        if word.split() == self.value.split():
            return []
        if re.fullmatch(r"[A-Za-z]\w*", word) and (field := self.opcode_field()):
            return self._rename(field, word)
        if re.fullmatch(r"(\.long\s+)?0[xX]\w+", word):
            return super().encode(word)
        if not word:
            raise EditError(f"This takes {self.allowed}.")
        return self.rewrite(word)

    def _rename(self, field: Number, name: str) -> Sequence[Write]:
        """A lone name keeps the operands. If the opcode cannot take them, it may be a whole instruction with none."""
        try:
            return field.encode(name)
        except EditError as refusal:
            try:
                return self.rewrite(name)
            except EditError:
                raise refusal from None
