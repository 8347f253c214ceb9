"""Branch arrows for the margin of a listing. Short ones lie nearest to the code."""

from bisect import bisect_right, insort
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Arrow(NamedTuple):
    """All the branches to one row."""

    top: int
    bottom: int
    target: int


class Arrows:
    def __init__(self, sources: Mapping[int, Sequence[int]], most_lanes: int) -> None:
        """`sources` has, by row, the rows that branch to it."""
        self._sources = sources
        self._targets = {source: target for target, rows in sources.items() for source in rows}
        self._lanes: list[list[Arrow]] = []
        arrows = (Arrow(min(target, *rows), max(target, *rows), target) for target, rows in sources.items())
        # Loops have the first choice of lanes.
        for arrow in sorted(arrows, key=lambda arrow: (arrow.bottom == arrow.target, arrow.bottom - arrow.top)):
            free = next((lane for lane in self._lanes if _is_free(lane, arrow)), None)
            if free is None and len(self._lanes) < most_lanes:
                self._lanes.append(free := [])
            if free is not None:
                insort(free, arrow)
        self._ends = sorted(end for lane in self._lanes for arrow in lane for end in (arrow.top, arrow.bottom + 1))
        self._by_span: dict[int, list[Arrow | None]] = {}

    @property
    def width(self) -> int:
        return len(self._lanes) + 1 if self._sources else 0

    def passes(self, target: int, row: int) -> bool:
        """Whether the arrow to `target` is drawn beside a row, or on the lines just above or below it."""
        ends = self._sources.get(target, ())
        return bool(ends) and min(target, ends[0]) <= row <= max(target, ends[-1])

    def _covering(self, row: int) -> list[Arrow | None]:
        """From the outermost lane to the innermost. They stay the same from one end of an arrow to the next end."""
        if (span := bisect_right(self._ends, row)) not in self._by_span:
            found = ((lane, bisect_right(lane, (row + 1,)) - 1) for lane in reversed(self._lanes))
            self._by_span[span] = [lane[at] if at >= 0 and lane[at].bottom >= row else None for lane, at in found]
        return self._by_span[span]

    def at(self, row: int) -> list[tuple[str, int | None]]:
        """Each cell beside a row, with the target of the arrow that it belongs to."""
        if row not in self._sources and row not in self._targets:
            return self.above(row)
        cells: list[tuple[str, int | None]] = []
        joined = None
        for arrow in self._covering(row):
            if arrow and arrow.target in (row, self._targets.get(row)):
                corner = {arrow.top: "┌┬", arrow.bottom: "└┴"}.get(row, "├┼")
                cells.append((corner[joined is not None], joined := arrow.target))
            elif arrow:
                cells.append(("│", arrow.target))
            else:
                cells.append((" ", None) if joined is None else ("─", joined))
        return [*cells, self._head(row, joined)] if self._sources else []

    def _head(self, row: int, joined: int | None) -> tuple[str, int | None]:
        """A branch that found no lane shows only its direction."""
        target = self._targets.get(row)
        if row in self._sources:
            return "►", row
        if target is None:
            return " ", None
        if joined == target:
            return "─", target
        return "↑" if target < row else "↓", target

    def above(self, row: int) -> list[tuple[str, int | None]]:
        """The same, for a line between this row and the one before."""
        passing = (("│", arrow.target) if arrow and arrow.top < row else (" ", None) for arrow in self._covering(row))
        return [*passing, (" ", None)] if self._sources else []


def _is_free(lane: list[Arrow], arrow: Arrow) -> bool:
    at = bisect_right(lane, (arrow.bottom + 1,)) - 1
    return at < 0 or lane[at].bottom < arrow.top
