"""Which of the tables in isa/data/gcn describes a processor."""

from dataclasses import dataclass
from functools import cache, cached_property

from calview.core.tables import read_rows


def read_table(name: str) -> list[list[str]]:
    """The rows of one of the tables in isa/data/gcn, without its line of column names."""
    return read_rows(f"isa/data/gcn/{name}")[1:]


@dataclass(frozen=True)
class Dialect:
    """What decides how a word reads."""

    model: str
    """The processor that stands for all those with the same instructions."""
    table: str
    generation: int
    wave_size: int = 64

    def is_among(self, names: str) -> bool:
        """Whether a table's `processors` column covers this one. It lists tables or models; `-` means all."""
        return names == "-" or not {self.table, self.model}.isdisjoint(names.split())

    @property
    def is_cdna2_or_later(self) -> bool:
        return self.table in ("cdna2", "cdna3")

    @property
    def is_gfx125(self) -> bool:
        """Whether it is of the family of gfx1250, which has 1,024 VGPRs, 64-bit literals, and only wave32."""
        return self.table == "gfx125"

    @property
    def aligns_vectors(self) -> bool:
        """Whether a run of vector registers must start at an even one."""
        return self.is_cdna2_or_later or self.is_gfx125

    @cached_property
    def names(self) -> dict[str, dict[int, str]]:
        """The names of numbers, by group: scalar operands, hardware registers, messages, buffer formats."""
        groups: dict[str, dict[int, str]] = {}
        for group, code, name, processors in read_table("names"):
            if self.is_among(processors):
                groups.setdefault(group, {})[int(code)] = name
        return groups


@cache
def dialects() -> dict[str, Dialect]:
    """The dialect of every processor that has a table, by canonical name."""
    return {
        processor: Dialect(model, table, int(generation))
        for model, table, generation, processors in read_table("models")
        for processor in processors.split()
    }


def models() -> list[Dialect]:
    """Each dialect once, oldest first."""
    return list(dict.fromkeys(dialects().values()))
