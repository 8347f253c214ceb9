"""`disasm --annotate`, as text and as JSON."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from calview.cli.output import paint
from calview.core.text import printable
from calview.reports.reading.arrows import Arrows
from calview.reports.reading.base import Reading, gprs_in_words
from calview.reports.sources import place_in_words, source_line

_MOST_LANES = 8
_TEXT_WIDTH = 48


def annotations(reading: Reading, index: int) -> dict[str, Any]:
    decoded, frames = reading.decoded(index), reading.frames[index] if index < len(reading.frames) else ()
    reads, writes = (decoded.reads, decoded.writes) if decoded else ((), ())
    counts = {file: live[index] for file, live in reading.live.items() if index < len(live)}
    notes = [*reading.notes.get(index, ()), *(f"! {fault.brief}" for fault in reading.faults.get(index, ()))]
    return {
        "reads": [name for run in reads for name in run.names()],
        "writes": [name for run in writes for name in run.names()],
        **{f"live_{file}gprs": counts.get(file, 0) if counts else None for file in "vsa"},
        "source": {"file": frames[0].file, "line": frames[0].line} if frames else None,
        "inlined": [{"function": frame.function, "file": frame.file, "line": frame.line} for frame in frames[1:]],
        "unit": reading.unit(index),
        "depth": reading.depth(index),
        "note": "; ".join(notes) or None,
    }


def _joined(cells: Iterable[tuple[str, int | None]]) -> str:
    return "".join(cell for cell, _ in cells)


def _heading(reading: Reading, arrows: Arrows) -> Iterator[str]:
    yield from (paint(f"; {words}") for words in reading.preface)
    if reading.live and len(reading):
        peaks = ((file, *reading.peak(file)) for file in reading.live)
        places = ", ".join(f"{gprs_in_words(count, file)} at {reading.address(row):06x}" for file, count, row in peaks)
        yield f"; Live at most: {places}."
        yield paint(" " * (9 + arrows.width) + "loop" + "".join(f"{file:>4}" for file in reading.live), "dim")


def annotated_lines(reading: Reading, binary: Path | None) -> Iterator[str]:
    arrows, shown = Arrows(reading.sources, _MOST_LANES), None
    yield from _heading(reading, arrows)
    for index in range(len(reading.code.children)):
        margin = " " * 9 + _joined(arrows.above(index))
        if label := reading.shown_label(index):
            loop = reading.loop_starting(index)
            words = f"  ; {reading.loop_in_words(loop)}" if loop else ""
            yield f"{margin} {paint(f'{label}:', 'bold')}{paint(words, 'cyan')}"
        if index < len(reading.frames) and reading.frames[index] not in ((), shown):
            shown = reading.frames[index]
            yield margin + paint(f" ; {place_in_words(shown)}  {source_line(shown[0], binary)}".rstrip(), "green")
        counts = "".join(f"{live[index]:>4}" for live in reading.live.values() if index < len(live))
        text = printable(reading.text(index))
        if notes := reading.notes.get(index):
            text = f"{text:<{_TEXT_WIDTH}} {paint('; ' + '; '.join(notes), 'dim')}"
        gutter = f"{reading.address(index):06x} {_joined(arrows.at(index))}{reading.depth(index) or '':>4}"
        yield f"  {gutter}{counts}  {text}"
        for fault in reading.faults.get(index, ()):
            yield " " * 9 + _joined(arrows.above(index + 1)) + paint(f" ! {fault.message}", "red")
