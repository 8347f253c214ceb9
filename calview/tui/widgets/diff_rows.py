"""How one row of a comparison looks in two columns."""

from collections.abc import Iterator
from itertools import zip_longest

from calview.reports.diff.kernel.review import Review, Words, broken_into_lines
from calview.reports.diff.kernel.rows import Row
from calview.tui.drawing.text_layout import Line, Piece, fit, paragraph

# A narrower screen needs the room for operands, and has the addresses of the cursor's row below.
_LEAST_WIDTH_FOR_ADDRESSES = 110
_SIGNS = (("-", "error", "removed"), ("+", "good", "added"))
_DIVIDER: Piece = ("│", "rule")


def column_widths(width: int) -> tuple[int, int]:
    """Without the cursor's mark and the line between them."""
    left = (width - 2) // 2
    return left, width - 2 - left


def across(left: Line, right: Line, mark: str = " ") -> Line:
    return ((mark, "accent"), *left, _DIVIDER, *right)


class DiffRows:
    def __init__(self, review: Review, width: int) -> None:
        self._review, self._width, self._widths = review, width, column_widths(width)
        end = max(side.code.address + side.code.size for side in (review.old, review.new))
        self._digits = max(len(f"{end:x}"), 6) if width >= _LEAST_WIDTH_FOR_ADDRESSES else 0

    def lines(self, row: Row, *, is_current: bool) -> list[Line]:
        mark, resting = ("▌", "cursor") if is_current else (" ", "")
        sides = enumerate(self._review.words(row))
        left, right = (list(self._cells(row, number, words, resting)) for number, words in sides)
        blanks = [fit((), width, resting) for width in self._widths]
        lines = [across(old or blanks[0], new or blanks[1], mark) for old, new in zip_longest(left, right)]
        for line in paragraph(f"↑ {row.note}", self._width - 4, "changed") if row.note else ():
            lines.append(fit([(mark, "accent"), ("   ", ""), *line], self._width))
        return lines

    def _cells(self, row: Row, number: int, words: Words, resting: str) -> Iterator[Line]:
        side, index = self._review.places(row)[number]
        if index is None:
            return
        sign, sign_role, tint = (" ", "", "") if row.is_same else _SIGNS[number]
        address = "" if row.is_label or not self._digits else f"{side.address(index):0{self._digits}x}"
        margin = f" {address:{self._digits + 1}}" if self._digits else ""
        indent: Words = [] if row.is_label else [(" ", False)]
        background, role = resting or tint, "accent" if row.is_label else ""
        room = max(min(self._widths) - 1 - len(margin), 12)
        for part, line in enumerate(broken_into_lines([*indent, *words], room)):
            pieces = [(sign, sign_role), (margin, "dim")] if not part else [(" " * (1 + len(margin)), "")]
            pieces = [(text, f"{own} {background}") for text, own in pieces]
            pieces += ((text, f"{tint}-word" if differs else f"{role} {background}") for text, differs in line)
            rest = self._widths[number] - 1 - len(margin) - sum(len(text) for text, _ in line)
            yield fit([*pieces, (" " * rest, background)], self._widths[number])
