"""One function as a comparison sees it: statements that mean the same wherever they lie."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from calview.core.errors import DecodeError, EditError
from calview.core.selectors import MADE_UP_LABEL
from calview.core.text import printable
from calview.formats.elf.references import Referent
from calview.formats.model.listing import Code, InstructionNode, Isa
from calview.reports.reading import reading_of
from calview.reports.reading.gcn import GcnReading

_REGISTERS: dict[Isa, re.Pattern[str]] = {
    "gcn": re.compile(r"(?<![\w.$])([vsa]|ttmp)(?:\d+\b|\[(\d+):(\d+)\])"),
    "terascale": re.compile(r"\b([RT])\[?\d+\b()()"),
    "il": re.compile(r"\b(r)\d+\b()()"),
}
_SLOT_COLUMN, _DEEPEST_INDENT = 4, 12
_NUMBER = re.compile(r"^\d+ ")
# Where a clause lies, how long it is, where a jump leads, and which of its bundle's slots a literal is in.
_POSITIONS = re.compile(rf" CNT\(\d+\)|ADDR\((?:\d+|{MADE_UP_LABEL}\w+)\)|(?<=\))\.[xyzw]\b")
_MNEMONIC = re.compile(r"(?:[xyzwt]: )?(\S*?)(?:_e32|_e64)?(?: |$)")


class Statement(NamedTuple):
    row: int
    """In the reading."""
    text: str
    wording: Hashable
    """The text without what depends on where things lie."""
    shape: Hashable
    """That, without the numbers of registers."""
    mnemonic: str
    target: int | None = None
    """The row of this code that it leads to."""
    referent: Referent | None = None
    """What it refers to outside this code."""
    data: bytes = b""
    """Its bytes, if they do not depend on where things lie and may hold bits that the text does not show."""
    bundle: int = 0
    """On TeraScale, those that run together have one number."""


def _blanked(register: re.Match[str]) -> str:
    return f"{register[1]}*{int(register[3]) - int(register[2]) + 1 if register[2] else 1}"


@lru_cache(maxsize=1 << 14)
def without_register_numbers(text: str, isa: Isa) -> str:
    """The file of a register and the length of a run still count."""
    return _REGISTERS[isa].sub(_blanked, text)


def _mnemonic(wording: str) -> str:
    found = _MNEMONIC.match(wording)
    return found[1] if found else wording


class Side:
    def __init__(self, code: Code) -> None:
        self.code, self.reading = code, reading_of(code)
        reading = self.reading
        self.statements = list(self._of_gcn(reading) if isinstance(reading, GcnReading) else self._of_source())
        self.index_of = {statement.row: index for index, statement in enumerate(self.statements)}
        """By row of the reading."""
        targets = (one.target for one in self.statements if one.target in self.index_of)
        self.labels = {self.index_of[row]: printable(reading.label(row)) for row in targets if row is not None}
        """By statement, for those that others lead to."""
        self.blocks: list[range] = []
        for block in reading.graph.blocks:
            if indices := [self.index_of[row] for row in block.indices if row in self.index_of]:
                self.blocks.append(range(indices[0], indices[-1] + 1))
        self.wordings = [statement.wording for statement in self.statements]
        self.shapes = [statement.shape for statement in self.statements]
        self.mnemonics = [statement.mnemonic for statement in self.statements]

    def __len__(self) -> int:
        return len(self.statements)

    def address(self, index: int) -> int:
        return self.code.address + self.offset(index)

    def offset(self, index: int) -> int:
        return self.reading.offset(self.statements[index].row)

    def path(self, index: int) -> str:
        return f"{self.code.path}/0x{self.offset(index):04x}"

    def target(self, index: int) -> int | None:
        """The statement that this one leads to."""
        row = self.statements[index].target
        return None if row is None else self.index_of.get(row)

    def _of_gcn(self, reading: GcnReading) -> Iterator[Statement]:
        blocks = list(reading.graph.blocks)
        while len(blocks) > 1 and reading.is_padding(blocks[-1]):
            blocks.pop()
        addressing = dict(_addressing(reading))
        for row in range(blocks[-1].stop if blocks else 0):
            instruction = reading.function.stored(row)
            text = instruction.text
            if (leads_to := addressing.get(row)) is None:
                shape = without_register_numbers(text, "gcn")
                yield Statement(row, text, text, shape, _mnemonic(text), data=instruction.data)
                continue
            target, referent, half, is_last_operand = leads_to
            stem = text.rpartition(" ")[0] if is_last_operand else f"{text}  ; →"
            name = str(referent) if target is None else printable(reading.label(target))
            shape = without_register_numbers(stem, "gcn")
            yield Statement(row, f"{stem} {name}{half}", (stem, half), (shape, half), _mnemonic(text), target, referent)
        if self.code.size % 4:
            text = f".byte {self.code.data[-(self.code.size % 4) :].hex(' ')}"
            yield Statement(len(reading), text, text, text, ".byte")

    def _of_source(self) -> Iterator[Statement]:
        """Source text has the bits that a listing hides, and TeraScale's has no addresses."""
        code, reading, source, bundle = self.code, self.reading, {}, 0
        with suppress(EditError):
            source = {line.start: line.text for line in code.source_lines() if line.start is not None}
        for row, node in enumerate(code.children):
            line = source.get(reading.offset(row)) or node.text
            if reading.decoded(row) is None and not isinstance(node, InstructionNode):
                # Bytes that no instruction claims count unless they are padding.
                line = f"; {node.error or ''} {node.data.hex(' ')}" if node.error or any(node.data) else ""
            # Literals show in the instructions that use them.
            if not line or "literals" in node.aliases:
                continue
            line = printable(line.removeprefix("\t"))
            text = wording = " ".join(line.split())
            indent, target = len(line) - len(line.lstrip()), None
            if code.isa == "terascale":
                number = _NUMBER.match(text)
                bundle += not indent or bool(number)
                wording, target = _POSITIONS.sub("", _NUMBER.sub("", text)), reading.target(row)
                # The slots of a bundle stand in one column, with its number before the first.
                indent = indent and max(_SLOT_COLUMN - (number.end() if number else 0), 0)
            indent = min(indent, _DEEPEST_INDENT)
            shape = without_register_numbers(wording, code.isa)
            yield Statement(row, " " * indent + text, wording, shape, _mnemonic(wording), target, bundle=bundle)


class _LeadsTo(NamedTuple):
    target: int | None
    referent: Referent | None
    half: str = ""
    is_last_operand: bool = True


def _addressing(reading: GcnReading) -> Iterator[tuple[int, _LeadsTo]]:
    """The rows that hold a distance or an address. A later answer for a row is the better one."""
    function, routine = reading.function, reading.routine
    with suppress(DecodeError):
        for at, relocation in function.linked.relocations.items():
            if (row := routine.index_over(at)) is not None:
                yield row, _LeadsTo(None, function.linked.target_of(relocation).referent, is_last_operand=False)
    for row, destination in routine.destinations.items():
        if routine.effects[row].distance is None:
            continue
        if (target := routine.index_at(destination.offset)) is not None:
            yield row, _LeadsTo(target, None)
        elif place := function.leads_out_to(row):
            yield row, _LeadsTo(None, place.referent)
    for index, place in function.referred_to.items():
        reference = routine.values.found.references[index]
        target = routine.index_at(reference.target)
        for row, half in ((reference.literal, "@lo"), (reference.high, "@hi")):
            # Where the distance goes by way of a register, its upper half is a plain 0.
            if row is not None and (half == "@lo" or _ends_in_a_number(function.stored(row).text)):
                is_last = _ends_in_a_number(function.stored(row).text)
                yield row, _LeadsTo(target, place.referent if target is None else None, half, is_last)


def _ends_in_a_number(text: str) -> bool:
    return text.rpartition(" ")[2].removeprefix("-").removeprefix("lit(")[:1].isdigit()
