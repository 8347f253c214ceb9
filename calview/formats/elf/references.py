"""What addresses and relocations stand for, in terms that hold when things move: a symbol and an offset from it."""

from bisect import bisect_right
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from calview.core.text import printable
from calview.formats.elf import constants
from calview.formats.elf.tables import ElfTables, Section, Symbol

_TELLING_BYTES = 16
# The addends of R_AMDGPU_REL32_LO and _HI include the way from s_getpc_b64, which may pass the end of a short function.
_LEAST_BIAS = {10: 4, 11: 12}
_ADDRESS = attrgetter("header.sh_addr")


class Spot(NamedTuple):
    section: Section
    within: int


class Referent(NamedTuple):
    holder: str
    """A symbol or, where none covers the spot, its section."""
    offset: int = 0
    content: bytes = b""
    """The first bytes of data that has no symbol, such as a string."""

    def __str__(self) -> str:
        return printable(self.holder) + (f"{self.offset:+#x}" if self.offset else "")

    def is_like(self, other: "Referent") -> bool:
        """Whether the two, of different builds, are the same thing."""
        has_moved = any(self.content) and self.content == other.content
        return self.holder == other.holder and (self.offset == other.offset or has_moved)


class Relocation(NamedTuple):
    table: Section
    number: int
    type: int
    patched: Spot | None
    symbol: Symbol | None
    addend: int


class Patch(NamedTuple):
    """What a relocation does."""

    holder: str
    """The symbol, or else the section, that it patches."""
    type: str
    target: Referent

    def __str__(self) -> str:
        return f"{self.type} {self.target}"


class References:
    def __init__(self, tables: ElfTables) -> None:
        self._tables = tables

    def spot_at(self, address: int) -> Spot | None:
        """In a linked file. Sections without bytes, such as `.bss`, count too."""
        index = bisect_right(self._loaded, address, key=_ADDRESS)
        if not index:
            return None
        section = self._loaded[index - 1]
        within = address - section.header.sh_addr
        return Spot(section, within) if within < section.header.sh_size else None

    @cached_property
    def _loaded(self) -> list[Section]:
        sections = self._tables.sections
        return sorted(
            (s for s in sections if s.header.sh_flags & constants.SHF_ALLOC and s.header.sh_size), key=_ADDRESS
        )

    def spot_of(self, symbol: Symbol, addend: int = 0) -> Spot | None:
        number = symbol.entry.st_shndx
        section = self._tables.section(number) if number < constants.SHN_LORESERVE else None
        if section is None:
            return None
        start = 0 if self._tables.symbols_are_offsets else section.header.sh_addr
        return Spot(section, symbol.entry.st_value - start + addend)

    def at_address(self, address: int) -> Referent | None:
        """A slot that the loader fills in, such as one of the GOT, is known by what it will hold."""
        spot = self.spot_at(address)
        relocation = spot and self.relocation_at(spot)
        if spot and relocation and self._symbol_over(spot) is None:
            return Referent(f"the address of {self.target_of(relocation)}")
        return spot and self.referent(spot)

    def referent(self, spot: Spot) -> Referent:
        if covering := self._symbol_over(spot):
            return covering
        section, within = spot
        size = min(_TELLING_BYTES, section.size - within) if within >= 0 else 0
        content = self._tables.read(section.offset + within, size)
        text, nul, _ = content.partition(b"\0")
        return Referent(section.name, within, text if nul and len(text) > 1 and text.isascii() else content)

    def _symbol_over(self, spot: Spot) -> Referent | None:
        extents = self._extents.get(spot.section.number, [])
        if index := bisect_right(extents, spot.within, key=itemgetter(0)):
            start, size, _, name = extents[index - 1]
            return Referent(name, spot.within - start) if spot.within < start + size else None
        return None

    @cached_property
    def _extents(self) -> dict[int, list[tuple[int, int, int, str]]]:
        """By section. Of symbols that start together the largest comes last, and then the global one."""
        extents: dict[int, list[tuple[int, int, int, str]]] = {}
        for symbol in self._tables.symbols:
            size = symbol.entry.st_size or int(symbol.type == constants.STT_FUNC)
            if symbol.name and size and (spot := self.spot_of(symbol)):
                extent = (spot.within, size, symbol.entry.st_info >> 4, symbol.name)
                extents.setdefault(spot.section.number, []).append(extent)
        return {number: sorted(listed) for number, listed in extents.items()}

    def relocation(self, table: Section, number: int, row: Any) -> Relocation:
        tables = self._tables
        kind, index = (field.extract(row.r_info) for field in tables.layout.relocation_fields)
        linked = tables.section(table.header.sh_link)
        symbols = tables.symbols_of(linked)[index : index + 1] if linked and index else []
        if tables.symbols_are_offsets:
            patched = Spot(section, row.r_offset) if (section := tables.section(table.header.sh_info)) else None
        else:
            patched = self.spot_at(row.r_offset)
        return Relocation(table, number, kind, patched, next(iter(symbols), None), getattr(row, "r_addend", 0))

    def relocation_at(self, spot: Spot) -> Relocation | None:
        return self._by_spot.get((spot.section.number, spot.within))

    @cached_property
    def _by_spot(self) -> dict[tuple[int, int], Relocation]:
        """AMD GPUs have only relocations with addends."""
        relocations = (
            self.relocation(table, number, row)
            for table in self._tables.sections_of_type(constants.SHT_RELA)
            for number, row in enumerate(self._tables.rows_of(table, self._tables.layout.rela))
        )
        return {(one.patched.section.number, one.patched.within): one for one in relocations if one.patched}

    def target_of(self, relocation: Relocation) -> Referent:
        """An assembler refers to a local symbol by its section, and a linker by its address."""
        symbol, addend = relocation.symbol, relocation.addend
        if symbol and symbol.name and symbol.type != constants.STT_SECTION:
            return Referent(symbol.name, addend)
        bias = _LEAST_BIAS.get(relocation.type, 0) if self._tables.layout.machine == constants.EM_AMDGPU else 0
        spot = self.spot_of(symbol, addend - bias) if symbol else self.spot_at(addend - bias)
        referent = self.referent(spot) if spot else Referent("", addend - bias)
        return referent._replace(offset=referent.offset + bias)
