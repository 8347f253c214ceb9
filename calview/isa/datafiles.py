"""Reading those tab-separated files in `data/` whose first row names the columns."""

import csv
from functools import cache
from pathlib import Path

Row = dict[str, str]


@cache
def read_table(name: str) -> tuple[Row, ...]:
    """Lines that start with # are comments, and a cell that holds only - is empty."""
    text = (Path(__file__).parent / "data" / f"{name}.tsv").read_text(encoding="utf-8")
    lines = (line for line in text.splitlines() if not line.startswith("#"))
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return tuple({column: "" if cell == "-" else cell for column, cell in row.items()} for row in rows)
