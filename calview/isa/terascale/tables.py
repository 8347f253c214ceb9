"""The opcodes and named values of one family, from `data/terascale-*.tsv`."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from calview.core.codecs import Choice
from calview.core.tables import NamedRow, read_named_rows

FAMILIES = {"r600": "R600", "r700": "R700", "evergreen": "Evergreen", "cayman": "Cayman"}


class Opcode(NamedTuple):
    kind: str
    """The class of instruction, which settles its layout: CF, CF_ALU, ALU_OP2, TEX and so on."""
    code: int
    variant: int
    """The INST_MOD of a texture instruction."""
    names: tuple[str, ...]
    sources: int
    slots: str
    role: str
    about: str

    @property
    def name(self) -> str:
        return self.names[0]

    def answers_to(self, word: str) -> bool:
        return any(name.lower() == word.lower() for name in self.names)


def rows_of(family: str, table: str) -> Iterator[NamedRow]:
    rows = read_named_rows(f"isa/data/terascale-{table}")
    return (row for row in rows if row["families"] == "all" or family in row["families"].split(","))


@cache
def opcodes(family: str) -> dict[tuple[str, int, int], Opcode]:
    """By class, code and variant."""
    found = (
        Opcode(
            kind=row["class"],
            code=int(row["code"]),
            variant=int(row["mod"]),
            names=tuple(row["names"].split(",")),
            sources=int(row["sources"]),
            slots=row["slots"],
            role=row["role"],
            about=row["about"],
        )
        for row in rows_of(family, "opcodes")
    )
    return {(opcode.kind, opcode.code, opcode.variant): opcode for opcode in found}


def find_opcode(family: str, kind: str, code: int, variant: int = 0) -> Opcode | None:
    table = opcodes(family)
    return table.get((kind, code, variant)) or table.get((kind, code, 0))


@cache
def named_values(family: str, name: str) -> tuple[Choice, ...]:
    rows = read_named_rows("isa/data/terascale-values")
    chosen = [row for row in rows if row["set"] == f"{name}@{family}"] or [row for row in rows if row["set"] == name]
    return tuple(Choice(int(row["code"]), row["name"], row["about"]) for row in chosen)
