"""What can be said of any listing: its blocks, its loops, and where each register is written and read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from calview.analysis.graph import Block, Exit, Graph
from calview.analysis.loops import Loop, Loops
from calview.core.text import counted
from calview.formats.model.code_object import kernel_of
from calview.formats.model.image import kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code, made_up_label
from calview.isa.model import Decoded, Registers, Unit

if TYPE_CHECKING:
    from calview.formats.elf.dwarf import Frame
    from calview.reports.check.flow import Fault

UNITS: dict[Unit, str] = {
    "valu": "VALU",
    "matrix": "matrix",
    "salu": "SALU",
    "vmem": "vector memory",
    "smem": "scalar memory",
    "lds": "LDS",
    "export": "export",
    "wait": "wait",
    "branch": "branch",
    "other": "other",
}


class Mention(NamedTuple):
    """Where a row's text names some registers."""

    start: int
    end: int
    registers: Registers


def overlap(first: Registers, second: Registers) -> bool:
    if first.channels and second.channels and set(first.channels).isdisjoint(second.channels):
        return False
    return first.file == second.file and first.first <= second.last and second.first <= first.last


def gprs_in_words(count: int, file: str) -> str:
    """Of the file `v`, `s` or `a`."""
    return counted(count, f"{file.upper()}GPR")


def mix_in_words(mix: Mapping[Unit, int]) -> str:
    return ", ".join(f"{mix[unit]} {words}" for unit, words in UNITS.items() if mix.get(unit))


class Reading:
    """Rows are counted as the listing's children are. This class itself is for IL and raw words."""

    def __init__(self, code: Code) -> None:
        self.code = code
        # `study` fills these in.
        self.notes: dict[int, list[str]] = {}
        self.faults: dict[int, list[Fault]] = {}
        self.live: dict[str, list[int]] = {}
        """By register file, the pressure before each row."""
        self.frames: Sequence[tuple[Frame, ...]] = ()
        self.preface: list[str] = []
        """What holds for the code as a whole."""

    def study(self) -> Iterator[None]:
        """The analyses that take time, with a pause after each."""
        self.preface += filter(None, [self.code.notice])
        for index, row in enumerate(self.code.children):
            if words := row.error or (row.summary if index in self._decoded else ""):
                self.notes[index] = [words]
        yield None

    def studied(self) -> "Reading":
        for _ in self.study():
            pass
        return self

    @cached_property
    def kernel(self) -> Kernel | None:
        return kernel_of(self.code)

    @property
    def name(self) -> str:
        return kernel_name_of(self.code) or (self.kernel.name if self.kernel else self.code.name)

    # Rows

    @cached_property
    def _decoded(self) -> dict[int, Decoded]:
        row_at, base = self.code.row_at, self.code.offset
        return {row_at(base + instruction.offset): instruction for instruction in self.code.instructions()}

    def __len__(self) -> int:
        """Up to the last instruction."""
        return max(self._decoded, default=-1) + 1

    def decoded(self, index: int) -> Decoded | None:
        """None for a row that is no instruction, such as a bundle's literals."""
        return self._decoded.get(index)

    def offset(self, index: int) -> int:
        return self.code.row_offset(index) - self.code.offset

    def address(self, index: int) -> int:
        return self.code.address + self.offset(index)

    def text(self, index: int) -> str:
        row = self.code.children[index]
        return "  " * min(getattr(row, "depth", 0), 8) + row.text

    def unit(self, index: int) -> Unit | None:
        return decoded.unit if (decoded := self.decoded(index)) else None

    def about(self, index: int) -> str:
        """What the row's instruction does, where that is known."""
        return ""

    def mentions(self, index: int) -> list[Mention]:
        decoded, text = self.decoded(index), self.text(index)
        runs = (
            dict.fromkeys(one.value for one in decoded.operands if isinstance(one.value, Registers)) if decoded else ()
        )
        patterns = ((rf"(?<!\w){re.escape(run.names()[0])}(?!\d)", run) for run in runs)
        return sorted(Mention(*found.span(), run) for name, run in patterns for found in re.finditer(name, text, re.I))

    def touches(self, index: int, registers: Registers) -> tuple[bool, bool]:
        """Whether the row reads any of them, and whether it writes any."""
        decoded = self.decoded(index)
        reads, writes = (decoded.reads, decoded.writes) if decoded else ((), ())
        return any(overlap(run, registers) for run in reads), any(overlap(run, registers) for run in writes)

    # Control flow

    @cached_property
    def graph(self) -> Graph:
        rows = {decoded.offset: index for index, decoded in self._decoded.items()}
        exits = {}
        for index, decoded in self._decoded.items():
            if decoded.flow != "next":
                last = self._last_row_of(index) if decoded.flow == "end" else index
                exits[last] = Exit(decoded.flow, None if decoded.target is None else rows.get(decoded.target))
        return Graph(len(self), exits)

    def _last_row_of(self, index: int) -> int:
        """Of those that run as a part of this one."""
        return index

    @cached_property
    def loops(self) -> Loops:
        return Loops(self.graph)

    @cached_property
    def sources(self) -> dict[int, list[int]]:
        """By row, the rows that branch to it."""
        sources: dict[int, list[int]] = {}
        for index, (_, target) in sorted(self.graph.exits.items()):
            if target is not None:
                sources.setdefault(target, []).append(index)
        return sources

    def target(self, index: int) -> int | None:
        return self.graph.exits[index].target if index in self.graph.exits else None

    def label(self, index: int) -> str:
        """What the row would be called, whether or not anything leads there."""
        start = self.offset(index)
        return self.code.labels.get(start) or made_up_label(start)

    def shown_label(self, index: int) -> str:
        return self.label(index) if index in self.sources or self.code.labels.get(self.offset(index)) else ""

    def depth(self, index: int) -> int:
        return self.loops.depth_of(self.graph.block_of(index)) if index < len(self) else 0

    def mix(self, blocks: Iterable[Block]) -> Counter[Unit]:
        return Counter(filter(None, (self.unit(index) for block in blocks for index in block.indices)))

    @cached_property
    def loop_mixes(self) -> dict[Loop, Counter[Unit]]:
        """Each with its inner loops."""
        mixes: dict[Loop, Counter[Unit]] = {}
        for loop in self.loops.inner_first:
            mixes[loop] = sum((mixes[inner] for inner in loop.inner), self.mix(loop.own_blocks))
        return mixes

    def loop_starting(self, index: int) -> Loop | None:
        loop = self.loops.innermost.get(self.graph.block_of(index)) if index < len(self) else None
        return loop if loop and loop.header.first == index else None

    def loop_in_words(self, loop: Loop) -> str:
        mix = self.loop_mixes[loop]
        return f"loop at depth {loop.depth}, {counted(mix.total(), 'instruction')}: {mix_in_words(mix)}"

    def peak(self, file: str) -> tuple[int, int]:
        """The most registers of a file that are live at once in reachable code, and the first row where they are."""
        counts = self.live[file]
        rows = (index for block in self.graph.blocks if block.is_reachable for index in block.indices)
        row = max(rows, key=counts.__getitem__, default=0)
        return counts[row] if counts else 0, row

    def is_padding(self, block: Block) -> bool:
        return False

    def needed_at(self, index: int) -> list[str] | None:
        """The registers that are not safe to overwrite just before a row. None where that is not worked out."""
        return None

    # Following a register

    def definitions(self, index: int, registers: Registers) -> list[int]:
        """The rows whose write to any of the registers may be the last before this one."""
        return self._nearest(index, registers, is_backward=True)

    def next_uses(self, index: int, registers: Registers) -> list[int]:
        """The rows that may be the next to read any of the registers."""
        return self._nearest(index, registers, is_backward=False)

    def _nearest(self, origin: int, registers: Registers, *, is_backward: bool) -> list[int]:
        start, found = self.graph.block_of(origin), []
        first = range(origin - 1, start.first - 1, -1) if is_backward else range(origin + 1, start.stop)
        waiting, seen = [(start, first)], set[Block]()
        for block, rows in waiting:
            if (hit := next((row for row in rows if self.touches(row, registers)[is_backward]), None)) is not None:
                found.append(hit)
                continue
            for other in block.predecessors if is_backward else block.successors:
                if other not in seen:
                    seen.add(other)
                    waiting.append((other, other.indices[::-1] if is_backward else other.indices))
        return list(dict.fromkeys(found))
