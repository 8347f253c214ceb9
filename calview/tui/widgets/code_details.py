"""A few lines under the code that say all of what the row under the cursor has no room for."""

from collections.abc import Iterator, Sequence

from calview.reports.reading.base import UNITS, gprs_in_words
from calview.reports.sources import place_in_words
from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, fit, paragraph
from calview.tui.state.code_view import CodeView
from calview.tui.workspace import Workspace


class CodeDetails(Canvas):
    def __init__(self, workspace: Workspace, view: CodeView) -> None:
        super().__init__(id="details")
        self._workspace, self._view = workspace, view

    def draw(self, width: int, height: int) -> Sequence[Line]:
        reading, index = self._view.reading, self._view.index
        unit = reading.unit(index)
        live = (gprs_in_words(counts[index], file) for file, counts in reading.live.items() if index < len(counts))
        facts = [
            UNITS[unit] if unit not in (None, "other") and unit else "",
            f"live: {', '.join(live)}" if reading.live else "",
        ]
        title = " · ".join(filter(None, facts))
        rule = fit(
            [
                ("── ", "rule"),
                (title, "dim"),
                (f"{' ' if title else ''}{'─' * width}"[: width - len(title) - 3], "rule"),
            ],
            width,
        )
        return [rule, *(fit(((" ", ""), *line), width) for line in self._paragraphs(width - 2))]

    def _paragraphs(self, width: int) -> Iterator[Line]:
        reading, index = self._view.reading, self._view.index
        messages = [fault.message for fault in reading.faults.get(index, ())]
        messages += [message for _, message in self._workspace.overlays.findings.get(self._workspace.node.path, ())]
        for message in dict.fromkeys(messages):
            yield from paragraph(message, width, "error")
        if notes := reading.notes.get(index):
            yield from paragraph("; ".join(notes), width, "value")
        if (decoded := reading.decoded(index)) and (decoded.reads or decoded.writes):
            accesses = (("Writes", decoded.writes), ("Reads", decoded.reads))
            yield from paragraph(
                " ".join(f"{verb} {', '.join(map(str, runs))}." for verb, runs in accesses if runs), width
            )
        if about := reading.about(index):
            yield from paragraph(about, width, "dim")
        if index < len(reading.frames) and reading.frames[index]:
            yield from paragraph(place_in_words(reading.frames[index]), width, "dim")
        for words in reading.preface if not index else ():
            yield from paragraph(words, width, "dim")
