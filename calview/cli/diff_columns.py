"""One kernel's code against another's as text, in one column or two."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

from calview.cli.output import paint
from calview.cli.terminal import terminal_width
from calview.formats.model.demangling import demangle, short_name
from calview.reports.diff.kernel.choosing import Candidate
from calview.reports.diff.kernel.review import Review, Words, broken_into_lines
from calview.reports.diff.kernel.rows import Row

_NAME_WIDTH = 70
_COLOURS = {"-": "red", "+": "green", " ": ""}
_ADDRESS_DIGITS = 6
_WIDEST_COLUMN = 100


def _title(candidate: Candidate) -> str:
    name = candidate.name if demangle(candidate.name) == candidate.name else short_name(candidate.name, _NAME_WIDTH)
    return "  ".join(filter(None, (candidate.file, name, "IL" if candidate.code.isa == "il" else candidate.target)))


def print_lone(candidate: Candidate, *, is_new: bool) -> None:
    print(f"{paint(_title(candidate), 'bold')}  {paint('added', 'green') if is_new else paint('removed', 'red')}")


def print_review(old: Candidate, new: Candidate, review: Review, context: int, *, side_by_side: bool) -> None:
    print(paint(f"--- {_title(old)}", "bold"))
    print(paint(f"+++ {_title(new)}", "bold"))
    for line, has_grown in review.heading():
        print(paint(line, "yellow" if has_grown else ""))
    printer = _Printer(review, hunks := review.hunks(context))
    lines_of = printer.two_columns if side_by_side else printer.one_column
    for hunk in hunks:
        print(paint(f"@@ {review.place(next(index for index in hunk if not review.rows[index].is_same))} @@", "cyan"))
        sys.stdout.writelines(f"{line.rstrip()}\n" for line in lines_of(review.rows[hunk.start : hunk.stop]))


def _painted(words: Words, sign: str) -> str:
    colour = _COLOURS[sign]
    return "".join(paint(text, f"{colour} marked" if differs and colour else colour) for text, differs in words)


class _Printer:
    def __init__(self, review: Review, hunks: Sequence[range]) -> None:
        self._review = review
        ends = (side.code.address + side.code.size for side in (review.old, review.new))
        self._digits = max(_ADDRESS_DIGITS, len(f"{max(ends):x}"))
        if sys.stdout.isatty() or "COLUMNS" in os.environ:
            self._room = max((terminal_width() - 3) // 2 - self._digits - 3, 16)
        else:
            places = (place for hunk in hunks for index in hunk for place in review.places(review.rows[index]))
            texts = (side.statements[index].text for side, index in places if index is not None)
            self._room = min(max(map(len, texts), default=0) + 2, _WIDEST_COLUMN)

    def _addresses(self, row: Row) -> list[str]:
        places = self._review.places(row)
        blank = " " * self._digits
        return [blank if at is None or row.is_label else f"{side.address(at):0{self._digits}x}" for side, at in places]

    def one_column(self, rows: Iterable[Row]) -> Iterator[str]:
        """In each run of changes, the lines that go come first."""
        for is_same, group in groupby(rows, lambda row: row.is_same):
            run = list(group)
            if not is_same:
                yield from (self._line(row, "-") for row in run if row.old is not None)
            yield from (self._line(row, " " if is_same else "+") for row in run if row.new is not None)

    def _line(self, row: Row, sign: str) -> str:
        (was, now), (old, new), blank = self._addresses(row), self._review.words(row), " " * self._digits
        addresses = f" {blank if sign == '+' else was} {blank if sign == '-' else now} "
        note = row.note if sign != "-" or row.new is None else ""
        if row.is_label and row.is_same and old != new:
            note = f"was {old[0][0].removesuffix(':')}"
        text = ("" if row.is_label else "  ") + _painted(old if sign == "-" else new, sign)
        comment = paint(f"  ; {note}", "dim" if row.is_same else "yellow") if note else ""
        return paint(sign, _COLOURS[sign]) + paint(addresses, "dim") + text + comment

    def two_columns(self, rows: Iterable[Row]) -> Iterator[str]:
        for row in rows:
            sides = zip(self._addresses(row), self._review.words(row), "  " if row.is_same else "-+", strict=True)
            left, right = (list(self._cells(*side, row.is_label)) for side in sides)
            for cells in zip_longest(left, right, fillvalue=" " * (self._digits + 3 + self._room)):
                yield paint(" │ ", "dim").join(cells)
            if row.note:
                yield paint(f"{'':{self._digits + 5}}; {row.note}", "yellow")

    def _cells(self, address: str, words: Words, sign: str, is_label: bool) -> Iterator[str]:
        """A long instruction goes on in further lines, since its last operands matter as much as its first."""
        indent: Words = [] if is_label or not words else [("  ", False)]
        for number, line in enumerate(broken_into_lines([*indent, *words], self._room)):
            start = " " * (self._digits + 3) if number else paint(sign, _COLOURS[sign]) + paint(f" {address} ", "dim")
            yield start + _painted(line, sign) + " " * (self._room - sum(len(text) for text, _ in line))
