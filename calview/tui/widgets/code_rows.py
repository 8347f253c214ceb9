"""How one instruction looks on the code screen, with the label and the source line above it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from calview.core.text import printable
from calview.isa.model import Registers
from calview.reports.reading.base import Mention, overlap
from calview.reports.sources import place_in_words, source_line
from calview.tui.drawing.text_layout import Line, Piece, fit, line_width, paragraph, spread, wrap
from calview.tui.state.code_view import CodeView

_NOTE_COLUMN = 46
_ROOMY = 110
_MNEMONIC = re.compile(r"[\s\d]*(?:[xyzwt]: )?[\w.]+")
_UNIT_ROLES = {"valu": "valu", "matrix": "matrix", "salu": "salu", "vmem": "memory", "smem": "memory", "lds": "lds"}
_UNIT_ROLES |= {"export": "memory", "wait": "dim", "branch": "bold"}


# By whether a row reads a register, and whether it writes it. Colour would not say which, nor show an implicit one.
_USES = {(False, False): "  ", (True, False): " r", (False, True): " w", (True, True): " m"}


class Emphasis(NamedTuple):
    """What the cursor and the edits make of one row."""

    background: str = ""
    registers: Registers | None = None
    """Those under the cursor, if this row uses them."""
    pointed: Mention | None = None
    arrow: int | None = None
    """The target of the arrow to light."""
    sign: Piece = ("", "")
    typed: str = ""


class CodeRows:
    def __init__(self, view: CodeView, width: int, binary: Path | None) -> None:
        self._view, self._reading, self._width, self._binary = view, view.reading, width, binary
        self.arrows = view.arrows(6 if width >= _ROOMY else 3)
        self._digits = max(len(f"{view.reading.address(len(view.reading)):x}"), 6)
        files = list(view.reading.live) if width >= _ROOMY else [view.live_file]
        self._files = [file for file in files if file in view.reading.live]
        self._live = [(view.reading.live[file], view.peak(file)[0]) for file in self._files]
        self._has_loops = bool(view.reading.loops.inner_first)
        self.indent = 2 + self._digits + self.arrows.width + 2 * self._has_loops + 4 * len(self._files) + 2

    def header(self) -> Line:
        start = " " * (self.indent - 2 - 4 * len(self._files))
        files = ((f"{file:>4}", "accent" if file == self._view.live_file else "dim") for file in self._files)
        return fit(
            [(f"{'loop ' if self._has_loops else '':>{len(start) + 1}}"[: len(start)], "dim"), *files], self._width
        )

    def _cells(self, cells: Sequence[tuple[str, int | None]], lit: int | None) -> list[Piece]:
        if lit is None:
            return [("".join(map(itemgetter(0), cells)), "dim")]
        return [(cell, "accent" if target == lit else "dim") for cell, target in cells]

    def _between(self, index: int, emphasis: Emphasis, pieces: Sequence[Piece]) -> Line:
        """A line above the row of that index."""
        margin = self._cells(self.arrows.above(index), emphasis.arrow)
        return fit([(" " * (self._digits + 2), ""), *margin, *pieces], self._width)

    def lines(self, index: int, emphasis: Emphasis) -> list[Line]:
        above = [self._between(index, emphasis, pieces) for pieces in self._headings(index)]
        faults = self._faults(index, emphasis) if index in self._reading.faults else ()
        return [*above, *self._instruction(index, emphasis), *faults]

    def _headings(self, index: int) -> Iterator[Sequence[Piece]]:
        reading = self._reading
        if label := reading.shown_label(index):
            loop = reading.loop_starting(index)
            yield (f" {label}:", "accent"), (f"  {reading.loop_in_words(loop)}" if loop else "", "value")
        frames = reading.frames[index] if self._view.shows_source and index < len(reading.frames) else ()
        if frames and frames != next(filter(None, reversed(reading.frames[max(index - 8, 0) : index])), ()):
            yield (f" {source_line(frames[0], self._binary)} ".rstrip(), "good"), (f"  {place_in_words(frames)}", "dim")

    def _faults(self, index: int, emphasis: Emphasis) -> Iterator[Line]:
        pad = self.indent - self._digits - 2 - self.arrows.width
        for fault in self._reading.faults.get(index, ()):
            for line in paragraph(f"! {fault.brief}", self._width - self.indent, "error"):
                yield self._between(index + 1, emphasis, [(" " * pad, ""), *line])

    def _gutter(self, index: int, emphasis: Emphasis) -> list[Piece]:
        """It is dim throughout but for what stands out, since each change of colour costs time on every page."""
        reading = self._reading
        address = f"{reading.address(index):0{self._digits}x} "
        pieces = [("▌", "accent"), (address, "dim")] if emphasis.background else [(f" {address}", "dim")]
        pieces += self._cells(self.arrows.at(index), emphasis.arrow)
        if self._has_loops:
            pieces.append((f"{reading.depth(index) or '':>2}", "dim"))
        for counts, peak in self._live:
            count = counts[index] if index < len(counts) else 0
            pieces.append((f"{count:>4}", "changed" if count == peak > 0 else "dim"))
        use = _USES[reading.touches(index, emphasis.registers)] if emphasis.registers else "  "
        return [*pieces, (use, "accent")]

    def _instruction(self, index: int, emphasis: Emphasis) -> list[Line]:
        """A long one goes on in further lines, since its last operands matter as much as its first."""
        sign = [emphasis.sign] if emphasis.sign[0] else []
        room = max(self._width - self.indent - 1 - line_width(sign), 20)
        parts = _broken(self._styled(index, emphasis), room)
        notes = "; ".join(self._reading.notes.get(index, ()))
        if notes:
            padding = max(min(_NOTE_COLUMN, room - len(notes) - 2) - line_width(parts[-1]), 2)
            parts[-1] += [(" " * padding, ""), (f"; {notes}", "changed" if notes.startswith("?") else "dim")]
        first = spread([*self._gutter(index, emphasis), (" ", ""), *parts[0]], sign, self._width, emphasis.background)
        pad = " " * (self.indent + 2 - self._digits - self.arrows.width)
        return [first, *(self._between(index + 1, emphasis, [(pad, ""), *part]) for part in parts[1:])]

    def _styled(self, index: int, emphasis: Emphasis) -> list[Piece]:
        if emphasis.typed:
            return [(emphasis.typed, "changed underline")]
        reading = self._reading
        text, unit = printable(reading.text(index)), reading.unit(index)
        if unit is None or (unit == "other" and (decoded := reading.decoded(index)) and not decoded.mnemonic):
            return [(text, "dim" if unit is None else "error")]
        at = head.end() if (head := _MNEMONIC.match(text)) else 0
        pieces = [(text[:at], _UNIT_ROLES.get(unit, "bold"))]
        for mention in reading.mentions(index) if emphasis.registers else ():
            if emphasis.registers and overlap(mention.registers, emphasis.registers) and mention.start >= at:
                role = "lit reverse" if mention == emphasis.pointed else "lit"
                pieces += [(text[at : mention.start], ""), (text[mention.start : mention.end], role)]
                at = mention.end
        return [*pieces, (text[at:], "")]


def _broken(pieces: list[Piece], width: int) -> list[list[Piece]]:
    text = "".join(text for text, _ in pieces)
    if len(text) <= width:
        return [pieces]
    roles = [role for part, role in pieces for _ in part]
    lines, at = [], 0
    for part in wrap(text, width - 3):
        at = text.index(part, at)
        runs = groupby(zip(part, roles[at:], strict=False), itemgetter(1))
        lines.append([("".join(character for character, _ in run), role) for role, run in runs])
        at += len(part)
    return lines
