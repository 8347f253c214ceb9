"""Reading the tab-separated tables in the package. Lines that start with # say what a table's columns mean."""

from functools import cache
from pathlib import Path

NamedRow = dict[str, str]

_PACKAGE = Path(__file__).parent.parent


def table_path(table: str) -> Path:
    """A table is named by its path within the package, without `.tsv`."""
    return _PACKAGE / f"{table}.tsv"


def read_lines(table: str) -> list[str]:
    return [line for line in table_path(table).read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]


def split_row(line: str, columns: int) -> list[str]:
    """Empty cells at the end of a row may be left out."""
    cells = line.split("\t")
    return cells + [""] * (columns - len(cells))


def read_rows(table: str, columns: int = 0) -> list[list[str]]:
    return [split_row(line, columns) for line in read_lines(table)]


@cache
def read_named_rows(table: str) -> tuple[NamedRow, ...]:
    """For a table whose first row names the columns. A cell that holds only - is empty."""
    names, *rows = read_rows(table)
    return tuple({name: "" if cell == "-" else cell for name, cell in zip(names, row, strict=True)} for row in rows)


def split_list(cell: str) -> tuple[str, ...]:
    return tuple(cell.split(",")) if cell else ()
