"""Reading the tab-separated files in `data/`. Lines that start with # explain a file's columns."""

from pathlib import Path

_DATA = Path(__file__).parent / "data"


def read_lines(table: str) -> list[str]:
    text = (_DATA / f"{table}.tsv").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and line[0] != "#"]


def split_row(line: str, columns: int) -> list[str]:
    """Empty cells at the end of a row may be left out."""
    cells = line.split("\t")
    return cells + [""] * (columns - len(cells))


def read_rows(table: str, columns: int) -> list[list[str]]:
    return [split_row(line, columns) for line in read_lines(table)]


def split_list(cell: str) -> tuple[str, ...]:
    return tuple(cell.split(",")) if cell else ()
