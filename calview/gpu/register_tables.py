"""The register tables in `data/registers/`, one for each family.

A register's row has its dword address, name, source and fields. A field is `NAME:low:high`, then `:enum` if its values
have names, then `:source` if that differs from the register's. A row that starts with `=` lists the values of an enum.
Rows are kept as text, and parsed when they are asked for.
"""

from functools import cache
from typing import NamedTuple

from calview.core.tables import read_lines, split_row


class FieldRow(NamedTuple):
    name: str
    low: int
    high: int
    values: str
    source: str


class RegisterRow(NamedTuple):
    name: str
    source: str
    fields: list[FieldRow]


class RegisterTable:
    def __init__(self, name: str) -> None:
        self._rows: dict[int, str] = {}
        self._enums: dict[str, str] = {}
        for line in read_lines(f"gpu/data/registers/{name}"):
            head, _, rest = line.partition("\t")
            if head[0] == "=":
                self._enums[head[1:]] = rest
            else:
                self._rows[int(head, 16)] = rest

    def names(self) -> dict[int, str]:
        return {key: row.partition("\t")[0] for key, row in self._rows.items()}

    def row(self, key: int) -> RegisterRow | None:
        if key not in self._rows:
            return None
        name, source, fields = split_row(self._rows[key], 3)
        return RegisterRow(name, source, [self._field(cell) for cell in fields.split()])

    def _field(self, cell: str) -> FieldRow:
        name, low, high, enum, source = split_row(cell.replace(":", "\t"), 5)
        return FieldRow(name, int(low), int(high), self._enums[enum] if enum else "", source)


@cache
def register_table(name: str) -> RegisterTable:
    return RegisterTable(name)
