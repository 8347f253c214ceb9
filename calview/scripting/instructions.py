"""The instructions, blocks and loops of a kernel, as they were when it was read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from calview.core.document import Document
from calview.core.history import Edit
from calview.core.node import Node
from calview.formats.model.listing import Code, InstructionNode
from calview.isa import model
from calview.reports.reading import reading_of
from calview.reports.reading.base import UNITS, Reading
from calview.reports.reading.blocks import size_of, successors_of
from calview.reports.sources import frames_of
from calview.scripting.tracking import Tracker

if TYPE_CHECKING:
    from calview.formats.elf.dwarf import Frame


class Operand(str):
    """An operand's text, with what it means."""

    access: model.Access
    registers: list[str]
    value: int | float | None
    """Of a constant."""

    @classmethod
    def of(cls, decoded: model.Operand) -> "Operand":
        operand, value = cls(decoded.text), decoded.value
        operand.access = decoded.access
        operand.registers, operand.value = (value.names(), None) if isinstance(value, model.Registers) else ([], value)
        return operand


class Instruction:
    """What it tells stays as it was read. Its `node` and its edits follow it when the code shifts."""

    def __init__(self, snapshot: "Snapshot", index: int, decoded: model.Decoded) -> None:
        self._snapshot, self._reading, self._index, self._decoded = snapshot, snapshot.reading, index, decoded
        self.address: int = snapshot.reading.code.address + decoded.offset
        self.size: int = decoded.size
        self.mnemonic: str = decoded.mnemonic
        self.unit: model.Unit = decoded.unit

    def __repr__(self) -> str:
        return f"<Instruction {self.address:06x} {self.text}>"

    @property
    def text(self) -> str:
        return self._reading.code.children[self._index].text

    @property
    def operands(self) -> list[Operand]:
        return list(map(Operand.of, self._decoded.operands))

    @property
    def reads(self) -> list[str]:
        return [name for run in self._decoded.reads for name in run.names()]

    @property
    def writes(self) -> list[str]:
        return [name for run in self._decoded.writes for name in run.names()]

    @property
    def target(self) -> int | None:
        """The address that it branches to."""
        return None if self._decoded.target is None else self._reading.code.address + self._decoded.target

    @property
    def live_vgprs(self) -> int | None:
        return self._live("v")

    @property
    def live_agprs(self) -> int | None:
        return self._live("a")

    @property
    def live_sgprs(self) -> int | None:
        return self._live("s")

    def _live(self, file: str) -> int | None:
        live = self._snapshot.live
        if file in live:
            return live[file][self._index]
        return 0 if live else None

    @property
    def live_in(self) -> list[str] | None:
        """The registers that are not safe to overwrite just before it."""
        return self._reading.needed_at(self._index)

    @property
    def source(self) -> tuple[str, int] | None:
        """Its file and line, if the file was compiled with them."""
        frames = self._snapshot.frames[self._index] if self._snapshot.frames else ()
        return (frames[0].file, frames[0].line) if frames else None

    @property
    def node(self) -> Node:
        return self._snapshot.tracker.node_from(self._decoded.offset)

    def replace(self, text: str) -> list[Edit]:
        return self._snapshot.document.set(self.node, text)

    def insert(self, text: str) -> list[Edit]:
        """After this instruction."""
        return self._snapshot.document.insert(self.node, text)

    def insert_before(self, text: str) -> list[Edit]:
        """Branches to this instruction come to the new code first."""
        node = self.node
        assert isinstance(node, InstructionNode)
        return self._snapshot.document.set(node, text + "\n" + node.statement)

    def remove(self) -> list[Edit]:
        return self._snapshot.document.remove(self.node)


def _mix(instructions: list[Instruction]) -> dict[str, int]:
    counts = Counter(instruction.unit for instruction in instructions)
    return {unit: counts[unit] for unit in UNITS}


@dataclass(frozen=True)
class Block:
    label: str
    address: int
    size: int
    successors: list[str]
    loop: str | None
    """The label of its innermost loop's header."""
    depth: int
    reachable: bool
    instructions: list[Instruction] = field(repr=False)

    @property
    def mix(self) -> dict[str, int]:
        return _mix(self.instructions)

    @property
    def live_in(self) -> list[str] | None:
        return self.instructions[0].live_in if self.instructions else None


@dataclass(frozen=True)
class Loop:
    """With its inner loops."""

    label: str
    depth: int
    blocks: list[Block] = field(repr=False)

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    @property
    def mix(self) -> dict[str, int]:
        return _mix(self.instructions)


class Snapshot:
    def __init__(self, document: Document, code: Code) -> None:
        self.document, self.tracker = document, Tracker(document, code)
        self.reading: Reading = reading_of(code)
        rows = ((index, self.reading.decoded(index)) for index in range(len(self.reading)))
        self._rows = {index: Instruction(self, index, decoded) for index, decoded in rows if decoded}

    @property
    def is_current(self) -> bool:
        return self.reading.code.lineage()[0] is self.document.root

    @cached_property
    def instructions(self) -> list[Instruction]:
        return list(self._rows.values())

    @cached_property
    def live(self) -> dict[str, list[int]]:
        """It is the first thing that a reading works out."""
        next(self.reading.study())
        return self.reading.live

    @cached_property
    def frames(self) -> "Sequence[tuple[Frame, ...]]":
        return frames_of(self.reading.code, [self.reading.offset(index) for index in range(len(self.reading))])

    @cached_property
    def blocks(self) -> list[Block]:
        reading, blocks = self.reading, []
        for block in reading.graph.blocks:
            loop = reading.loops.innermost.get(block)
            blocks.append(
                Block(
                    label=reading.label(block.first),
                    address=reading.address(block.first),
                    size=size_of(reading, block),
                    successors=successors_of(reading, block),
                    loop=reading.label(loop.header.first) if loop else None,
                    depth=reading.loops.depth_of(block),
                    reachable=block.is_reachable,
                    instructions=[self._rows[index] for index in block.indices if index in self._rows],
                )
            )
        return blocks

    @cached_property
    def loops(self) -> list[Loop]:
        made, loops = dict(zip(self.reading.graph.blocks, self.blocks, strict=True)), dict[object, Loop]()
        for loop in self.reading.loops.inner_first:
            blocks = [made[block] for block in loop.own_blocks]
            blocks += (block for inner in loop.inner for block in loops[inner].blocks)
            loops[loop] = Loop(made[loop.header].label, loop.depth, sorted(blocks, key=lambda block: block.address))
        return list(loops.values())
