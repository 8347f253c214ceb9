"""Aligned text tables. rich's take many seconds over the rows of a large library."""

import sys
from collections.abc import Iterable, Sequence

from calview.cli.output import paint
from calview.cli.terminal import terminal_width
from calview.core.text import printable, shorten

_GUTTER = "  "
_NARROWEST = 16
# Away from a terminal nothing is cut, but one huge cell must not pad every other row to its width.
_WIDEST_PADDING = 100


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "", *, cut: bool = True
) -> None:
    """Columns of numbers are aligned right, and None is a dash. On a terminal the widest text is cut to fit."""
    columns = list(zip(*rows, strict=True))
    if not columns:
        return
    is_numeric = [all(cell is None or isinstance(cell, int | float) for cell in column) for column in columns]
    texts = [
        [heading, *("-" if cell is None else printable(str(cell)) for cell in column)]
        for heading, column in zip(headings, columns, strict=True)
    ]
    widths = [max(map(len, column)) for column in texts]
    if cut and sys.stdout.isatty():
        _narrow(widths, terminal_width() - len(indent) - len(_GUTTER) * (len(widths) - 1))
        texts = [[shorten(text, width) for text in column] for column, width in zip(texts, widths, strict=True)]
    cells = (
        f"{{:{'<>'[right]}{min(width, _WIDEST_PADDING)}}}" for right, width in zip(is_numeric, widths, strict=True)
    )
    lines = map(str.rstrip, map((indent + _GUTTER.join(cells)).format, *texts))
    print(paint(next(lines), "dim"))
    sys.stdout.writelines(line + "\n" for line in lines)


def _narrow(widths: list[int], room: int) -> None:
    widths[:] = (min(width, max(room, _NARROWEST)) for width in widths)
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
