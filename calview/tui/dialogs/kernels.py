"""Every kernel in a table that can be sorted and filtered."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted, shorten
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.model.demangling import short_name
from calview.reports.budgets import budget_missed_by
from calview.reports.kernels import COLUMNS, Column, KernelRow, kernel_rows, name_matches, with_live_registers
from calview.reports.targets import member_name_of, why_no_kernels
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.streaming_list import OnChoose, StreamingList
from calview.tui.drawing.text_layout import Piece, cut, cut_start, width_of

_NARROWEST_NAME, _NARROWEST_FILE = 36, 13
_GAP = 1
_FIRST_TO_GO = ("wave_size", "code_size", "agprs", "scratch", "spills", "sgprs", "limited_by", "peak_sgprs")


class KernelList(StreamingList[KernelRow]):
    noun = "kernel"
    has_header = True

    def __init__(self, document: Document, on_choose: OnChoose, previous: "KernelList | None") -> None:
        super().__init__("Kernels", document, on_choose)
        self._sorted_by: Column | None = None
        self._descending = False
        self._wanted_path = ""
        self._is_live = False
        if previous:
            self._sorted_by, self._descending = previous._sorted_by, previous._descending
            self._wanted_path = previous.list.current.path if previous.list.current else ""
        self._longest_name = len(COLUMNS[0].title) + 1
        self._launches: dict[str, str] = {}
        self._files: dict[str, str] = {}
        """By a kernel's path, the file that it is in, where there are several."""
        self._why_none = ""
        self._targets: set[str | None] = set()
        self._widths: dict[str, int] = {}
        """Of the columns that some row has a value in."""

    def survey(self, root: Node) -> Iterator[KernelRow | None]:
        for code_object in find_all(root, CodeObject):
            self.passing(code_object)
            with suppress(CalviewError):
                rows = kernel_rows(code_object, as_launched=True)
                self._remember(code_object, rows)
                for row in with_live_registers(code_object, rows) if self._is_live else rows:
                    self._measure(row)
                    yield row
            yield None
        if not self._targets:
            self._why_none = why_no_kernels(root) or self._why_none

    def _remember(self, code_object: CodeObject, rows: Sequence[KernelRow]) -> None:
        if file := member_name_of(code_object):
            self._files |= dict.fromkeys((row.path for row in rows), file)
        if launch := code_object.launch:
            self._launches |= {row.path: str(launch) for row in rows}

    def when_empty(self) -> str:
        return f"{super().when_empty()} {'' if self._targets else self._why_none}".rstrip()

    def refill(self, *, rewind: bool = False) -> None:
        """Once all are read, the cursor returns to where it was the last time, unless it has been moved."""
        super().refill(rewind=rewind)
        if self._wanted_path and not self.job.is_running:
            path, self._wanted_path = self._wanted_path, ""
            if not self.list.cursor and not rewind:
                self.list.move(next((index for index, row in enumerate(self.list.items) if row.path == path), 0))

    def _measure(self, row: KernelRow) -> None:
        self._targets.add(row.target)
        if self._longest_name < _NARROWEST_NAME:
            self._longest_name = max(self._longest_name, width_of(short_name(row.name, _NARROWEST_NAME)))
        for column in COLUMNS[1:]:
            if (text := column.text(row)) != "-":
                self._widths[column.name] = max(self._widths.get(column.name, len(column.title) + 1), len(text))

    def _columns(self, width: int) -> list[tuple[Column, int]]:
        """The least telling columns give way to the name, but never the one that is sorted by."""
        widths = dict(self._widths)
        for name in (("target",) if len(self._targets) == 1 else ()) + _FIRST_TO_GO:
            is_tight = sum(widths.values()) + _GAP * len(widths) > width - min(self._longest_name, _NARROWEST_NAME)
            if is_tight and (self._sorted_by is None or self._sorted_by.name != name):
                widths.pop(name, None)
        gap = _GAP + (sum(widths.values()) + 2 * len(widths) < width - 2 * _NARROWEST_NAME)
        others = [(column, widths[column.name] + gap) for column in COLUMNS[1:] if column.name in widths]
        return [(COLUMNS[0], max(width - sum(size for _, size in others), 8)), *others]

    def header(self, width: int) -> Sequence[Piece]:
        pieces = []
        for column, size in self._columns(width):
            is_sorted = column is self._sorted_by
            arrow = "▼" if self._descending else "▲"
            title = column.title + arrow if is_sorted else column.title
            file_room = self._room_for_file(size) if column is COLUMNS[0] else 0
            pieces.append((_cell(title, size - file_room, column), "accent" if is_sorted else "bold"))
            if file_room:
                pieces.append((" File".ljust(file_room), "bold"))
        return pieces

    def line(self, item: KernelRow, width: int) -> Sequence[Piece]:
        (name, room), *others = self._columns(width)
        cells = (
            (_cell(column.text(item), size, column), "value" if column.is_number else "dim") for column, size in others
        )
        file_room = self._room_for_file(room)
        file = ""
        if file_room:
            file = _cell(" " + cut_start(self._files.get(item.path, ""), file_room - 1), file_room, name)
        return [(_cell(short_name(item.name, room - file_room), room - file_room, name), ""), (file, "dim"), *cells]

    def _room_for_file(self, room: int) -> int:
        """Of the name's column. Where there is none, the footnote still has the file."""
        spare = room - min(self._longest_name, _NARROWEST_NAME)
        return min(spare, max(room // 3, _NARROWEST_FILE)) if self._files and spare >= _NARROWEST_FILE else 0

    def footnote(self, item: KernelRow) -> str:
        """It has the figures that there was no room for."""
        shown = {column.name for column, _ in self._columns(self.list.size.width - 2)} | {"target", "limited_by"}
        hidden = (column for column in COLUMNS if column.name not in shown and column.text(item) != "-")
        figures = " · ".join(f"{column.title} {column.text(item)}" for column in hidden)
        advice = item.target or ""
        if item.occupancy is not None:
            limit = f", limited by {item.limited_by}" if item.limited_by else ""
            advice += f": at most {counted(item.occupancy, 'wave')} per SIMD{limit}. {item.next_step or ''}"
        file = cut_start(self._files.get(item.path, ""), max(self.list.size.width - 2, 20))
        lines = (file, advice, self._launches.get(item.path), figures, shorten(item.demangled, 1000))
        return "\n".join(filter(None, lines))

    def kept(self, items: Sequence[KernelRow]) -> Sequence[KernelRow]:
        """Each word may be part of the name, the target or the file's path, or a comparison such as vgprs>128."""
        for word in self.filter.value.lower().split():
            if budget := budget_missed_by(word):
                items = [row for row in items if (n := budget.figure_of(row)) is not None and budget.is_missed_by(n)]
                continue
            by_name = {name: name_matches(name, word) for name in {row.name for row in items}}
            items = [
                row
                for row in items
                if by_name[row.name] or word in (row.target or "") or word in self._files.get(row.path, "").lower()
            ]
        if self._sorted_by is None:
            return items
        column = self._sorted_by
        ordered = sorted(items, key=column.key, reverse=self._descending)
        return sorted(ordered, key=lambda row: column.key(row) == -1)

    def order(self) -> str:
        return f"by {self._sorted_by.name.removesuffix('ed_by').replace('_', ' ')}" if self._sorted_by else ""

    def _sort(self, column: Column) -> None:
        self._descending = not self._descending if column is self._sorted_by else column.largest_first
        self._sorted_by = column
        self.refill(rewind=True)

    def _shift_sort(self, direction: int) -> None:
        columns = [column for column in COLUMNS if column is COLUMNS[0] or column.name in self._widths]
        here = columns.index(self._sorted_by) if self._sorted_by in columns else -(direction > 0)
        self._sort(columns[(here + direction) % len(columns)])

    def _count_live_registers(self) -> None:
        self._is_live = not self._is_live
        self._wanted_path = self.list.current.path if self.list.current else ""
        self._widths.clear()
        self.survey_again()

    def header_clicked(self, column: int, width: int) -> None:
        for candidate, size in self._columns(width):
            if (column := column - size) < 0:
                self._sort(candidate)
                return

    def extra_actions(self) -> Sequence[Action]:
        by_occupancy = next(column for column in COLUMNS if column.name == "occupancy")
        return [
            Action("s right l", "sort", lambda: self._shift_sort(1)),
            Action("S left h", "", lambda: self._shift_sort(-1)),
            Action("o", "by occupancy", lambda: self._sort(by_occupancy)),
            Action("p", "live", self._count_live_registers),
            Action("r", "reverse", lambda: self._sort(self._sorted_by or COLUMNS[0])),
        ]

    def choose(self, item: KernelRow) -> None:
        self.go_to(item.path)


def _cell(text: str, width: int, column: Column) -> str:
    text = cut(text if column is COLUMNS[0] or column.is_number else f" {text}", width)
    padding = " " * (width - width_of(text))
    return padding + text if column.is_number else text + padding
