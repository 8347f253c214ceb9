"""All that is shown of two functions: what they use, their loops, and their code in hunks."""

import textwrap
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from calview.analysis.loops import Loop
from calview.core.text import counted, printable
from calview.isa.model import Unit
from calview.reports.diff.changes import Change, Kind
from calview.reports.diff.kernel.rows import Row, marked_words, rows_of
from calview.reports.diff.kernel.sides import Side
from calview.reports.diff.resources import kernel_changes
from calview.reports.reading.base import UNITS

LINES_OF_CONTEXT = 3
_FOLLOWING_REGISTERS = ("vgprs", "agprs", "sgprs", "occupancy")
_FURTHER_INDENT = 3
Words = list[tuple[str, bool]]
"""A line in pieces, with whether each is what differs."""


class LoopChange(NamedTuple):
    """A loop's mix counts its inner loops too. None stands for a loop that only the other side has."""

    old_label: str | None
    label: str | None
    depth: int
    old_mix: Mapping[Unit, int] | None
    mix: Mapping[Unit, int] | None
    path: str
    """Of its first instruction."""

    @property
    def kind(self) -> Kind:
        if self.old_mix is None:
            return "added"
        return "removed" if self.mix is None else "changed"

    def __str__(self) -> str:
        was = f" (was {self.old_label})" if self.kind == "changed" and self.old_label != self.label else ""
        verb = "" if self.kind == "changed" else f" {self.kind}"
        mixes = (self.old_mix or self.mix or {}, self.mix or self.old_mix or {})
        return f"loop {self.label or self.old_label}{was} at depth {self.depth}{verb}: {_mix_change(*mixes)}"


def _step(old: int, new: int) -> str:
    return f"{old:,}" if old == new else f"{old:,} → {new:,}"


def _mix_change(old: Mapping[Unit, int], new: Mapping[Unit, int]) -> str:
    counts = ((words, old.get(unit, 0), new.get(unit, 0)) for unit, words in UNITS.items())
    mix = ", ".join(f"{words} {_step(was, now)}" for words, was, now in counts if was or now)
    total = sum(new.values())
    return f"{_step(sum(old.values()), total)} instruction{'' if total == 1 else 's'} ({mix})"


class Review:
    def __init__(self, old: Side, new: Side, *, ignore_registers: bool = False) -> None:
        self.old, self.new, self.ignore_registers = old, new, ignore_registers
        self.rows = rows_of(old, new, ignore_registers=ignore_registers)

    @cached_property
    def changes(self) -> list[range]:
        """Each run of rows that differ."""
        runs = groupby(range(len(self.rows)), lambda index: self.rows[index].is_same)
        return [range((run := list(group))[0], run[-1] + 1) for is_same, group in runs if not is_same]

    @property
    def differs(self) -> bool:
        """The size of the code only follows from the code, and the counts of registers from their numbers."""
        names = (change.name.removesuffix("_allocated") for change in self.resources)
        ignored = ("code_size", *(_FOLLOWING_REGISTERS if self.ignore_registers else ()))
        return bool(self.changes) or any(name not in ignored for name in names)

    def hunks(self, context: int) -> list[range]:
        """The rows that differ, with so many others before and after."""
        hunks: list[range] = []
        for change in self.changes:
            start = max(change.start - context, 0)
            if hunks and hunks[-1].stop >= start:
                start = hunks.pop().start
            hunks.append(range(start, min(change.stop + context, len(self.rows))))
        return hunks

    # One row

    def places(self, row: Row) -> tuple[tuple[Side, int | None], tuple[Side, int | None]]:
        return (self.old, row.old), (self.new, row.new)

    def change(self, row: Row) -> Change:
        """Of a row that is no label."""
        was, now = (_text(side, index, is_label=False).strip() or None for side, index in self.places(row))
        if row.new is not None:
            return Change(self.new.path(row.new), was, now, "added" if row.old is None else "changed", "code")
        assert row.old is not None
        return Change(self.old.path(row.old), was, now, "removed", "code")

    def words(self, row: Row) -> tuple[Words, Words]:
        """The old line and the new one. A side that has none is empty."""
        old, new = (_text(side, index, row.is_label) for side, index in self.places(row))
        if row.is_same or not (old and new):
            return [(old, False)] if old else [], [(new, False)] if new else []
        was, now = marked_words(old, new, self.new.code.isa, ignore_registers=self.ignore_registers)
        return was, now

    def nearest_new(self, index: int) -> int | None:
        """The new statement in this row or, where that is only an old one, the one that the new code has there."""
        at = bisect_left(self._rows_with_new, index)
        if at == len(self._rows_with_new) or (at and self._is_new_label(at) and self._rows_with_new[at] > index):
            at -= 1
        return self.rows[self._rows_with_new[at]].new if at >= 0 else None

    def row_at(self, offset: int) -> int:
        """Of the new statement at that offset in its code."""
        row = self.new.code.row_at(self.new.code.offset + offset)
        statement = max(bisect_right(self.new.statements, row, key=attrgetter("row")) - 1, 0)
        return next((at for at, one in enumerate(self.rows) if one.new == statement and not one.is_label), 0)

    def _is_new_label(self, at: int) -> bool:
        return self.rows[self._rows_with_new[at]].is_label

    @cached_property
    def _rows_with_new(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if row.new is not None]

    def place(self, index: int) -> str:
        """The block and the loop of the new code that a row is in."""
        reading, statement = self.new.reading, self.nearest_new(index)
        if statement is None or self.new.statements[statement].row >= len(reading):
            return "the end"
        block = reading.graph.block_of(self.new.statements[statement].row)
        label, loop = printable(reading.label(block.first)), reading.loops.innermost.get(block)
        if loop is None:
            return f"block {label}"
        words = f"loop {printable(reading.label(loop.header.first))} at depth {loop.depth}"
        return words if loop.header is block else f"block {label}, in {words}"

    # The heading

    @cached_property
    def resources(self) -> list[Change]:
        old, new = self.old.reading.kernel, self.new.reading.kernel
        return list(kernel_changes(old, new)) if old and new else []

    @cached_property
    def loops(self) -> list[LoopChange]:
        """Every loop of both, changed or not."""
        partners = self._loop_partners()
        kept = set(partners.values())
        pairs: list[tuple[Loop | None, Loop | None]] = [
            (partners.get(loop), loop) for loop in self.new.reading.loops.in_order
        ]
        pairs += ((loop, None) for loop in self.old.reading.loops.in_order if loop not in kept)
        return [self._loop_change(*pair) for pair in pairs]

    def _loop_change(self, old: Loop | None, new: Loop | None) -> LoopChange:
        sides = [(self.old.reading, old), (self.new.reading, new)]
        old_label, label = (printable(reading.label(loop.header.first)) if loop else None for reading, loop in sides)
        old_mix, mix = (reading.loop_mixes[loop] if loop else None for reading, loop in sides)
        reading, loop = sides[new is not None]
        assert loop is not None
        path = f"{reading.code.path}/0x{reading.offset(loop.header.first):04x}"
        return LoopChange(old_label, label, loop.depth, old_mix, mix, path)

    def _loop_partners(self) -> dict[Loop, Loop]:
        """By new loop, the old one that it shares the most rows with."""
        votes = Counter[tuple[Loop, Loop]]()
        for row in self.rows:
            old, new = _loop_at(self.old, row.old), _loop_at(self.new, row.new)
            if old and new:
                votes[old, new] += 1 + 3 * row.is_same
        partners: dict[Loop, Loop] = {}
        taken = set()
        for (old, new), _ in votes.most_common():
            if new not in partners and old not in taken:
                partners[new] = old
                taken.add(old)
        return partners

    def heading(self) -> Iterator[tuple[str, bool]]:
        """Lines, with whether each tells of a kernel that needs more."""
        if words := self._resources_in_words():
            yield words, any(change.grew for change in self.resources)
        yield f"code: {_mix_change(_mix_of(self.old), _mix_of(self.new))}", False
        changed = [loop for loop in self.loops if loop.old_mix != loop.mix]
        yield from ((str(loop), False) for loop in changed)
        if kept := len(self.loops) - len(changed):
            loops = counted(kept, "other loop" if changed else "loop")
            yield f"{loops} {'keeps its' if kept == 1 else 'keep their'} mix", False
        for notice in dict.fromkeys(filter(None, (self.old.code.notice, self.new.code.notice))):
            yield notice, False

    def _resources_in_words(self) -> str:
        old, new = self.old.reading.kernel, self.new.reading.kernel
        if not (old and new):
            return ""
        words = [f"{change.name} {change.describe()}" for change in self.resources if change.name != "occupancy"]
        was, now, ending = old.occupancy, new.occupancy, ""
        if was and now:
            waves = f"stays {now.waves}" if was.waves == now.waves else _step(was.waves, now.waves)
            ending = f"; occupancy {waves}" + (f", limited by {', '.join(now.limited_by)}" if now.limited_by else "")
        return f"resources: {', '.join(words) or 'the same'}{ending}"

    @cached_property
    def verdict(self) -> str:
        """In a few words."""
        if not self.changes:
            return "the same code" + (", but for register numbers" if self.old.wordings != self.new.wordings else "")
        unlike = [row for row in self.rows if not (row.is_same or row.is_label)]
        gone, come = sum(row.old is not None for row in unlike), sum(row.new is not None for row in unlike)
        return f"{counted(len(self.changes), 'change')}, -{gone:,} +{come:,}"


def broken_into_lines(words: Words, width: int) -> list[Words]:
    """At spaces where it can be. Further lines are indented."""
    whole = "".join(text for text, _ in words)
    if len(whole) <= width:
        return [words] if words else []
    marks = [differs for text, differs in words for _ in text]
    lines, at = [], 0
    indent = " " * min(len(whole) - len(whole.lstrip()) + _FURTHER_INDENT, width // 4)
    for line in textwrap.wrap(whole, width, subsequent_indent=indent, break_on_hyphens=False):
        start = whole.index(text := line.lstrip(), at)
        at = start + len(text)
        runs = groupby(zip(text, marks[start:at], strict=True), itemgetter(1))
        pieces = [("".join(map(itemgetter(0), run)), differs) for differs, run in runs]
        lines.append([(line[: len(line) - len(text)], False), *pieces])
    return lines


def _text(side: Side, index: int | None, is_label: bool) -> str:
    if index is None:
        return ""
    return f"{side.labels[index]}:" if is_label else side.statements[index].text


def _loop_at(side: Side, index: int | None) -> Loop | None:
    reading = side.reading
    if index is None or (row := side.statements[index].row) >= len(reading):
        return None
    return reading.loops.innermost.get(reading.graph.block_of(row))


def _mix_of(side: Side) -> Counter[Unit]:
    return Counter(filter(None, (side.reading.unit(statement.row) for statement in side.statements)))
