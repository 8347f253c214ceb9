"""What addresses and relocations stand for, in terms that hold when things move: a symbol and an offset from it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple

from calview.core.text import printable, shorten
from calview.formats.elf import constants
from calview.formats.elf.rows import Rela, Section, Symbol
from calview.formats.elf.tables import ElfTables

_TELLING_BYTES, _LONGEST_STRING, _LONGEST_SHOWN = 16, 1024, 60
_STRING = re.compile(rb"([ -~\t\n]{3,})\0")
PRIVATE_PREFIX = ".L"
"""Of labels that a compiler numbers, such as those of strings."""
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
    """The first bytes of data that has no symbol."""
    text: str = ""
    """All of such data, if it is a string."""

    def __str__(self) -> str:
        if self.text:
            return f'"{printable(shorten(self.text, _LONGEST_SHOWN))}"'
        return printable(self.holder) + (f"{self.offset:+#x}" if self.offset else "")

    @property
    def essence(self) -> Hashable:
        """What stays the same when it moves."""
        return self.text or (self.holder, self.content if any(self.content) else self.offset)

    def is_like(self, other: "Referent") -> bool:
        """Whether the two, of different builds, are the same thing. Unnamed data may have changed where it lies."""
        is_in_place = not (self.text or other.text) and (self.holder, self.offset) == (other.holder, other.offset)
        return is_in_place or self.essence == other.essence


class Relocation(NamedTuple):
    table: Section
    number: int
    type: int
    patched: Spot | None
    symbol: Symbol | None
    addend: int


class Patch(NamedTuple):
    """What a relocation does."""

    place: Referent
    type: str
    target: Referent
    is_slot: bool
    """It patches a named variable, where the offset says which member or element it is."""

    def __str__(self) -> str:
        return f"{self.type} {self.target} in {self.place if self.is_slot else printable(self.place.holder)}"


def _is_named(symbol: Symbol) -> bool:
    return bool(symbol.name) and symbol.type != constants.STT_SECTION and not symbol.name.startswith(PRIVATE_PREFIX)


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
        is_there = within >= 0 and not section.header.sh_flags & constants.SHF_EXECINSTR
        content = self._tables.read(
            section.offset + within, min(_LONGEST_STRING, section.size - within) if is_there else 0
        )
        string = _STRING.match(content)
        return Referent(section.name, within, content[:_TELLING_BYTES], string[1].decode() if string else "")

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
            if _is_named(symbol) and size and (spot := self.spot_of(symbol)):
                extent = (spot.within, size, symbol.entry.st_info >> 4, symbol.name)
                extents.setdefault(spot.section.number, []).append(extent)
        return {number: sorted(listed) for number, listed in extents.items()}

    def relocation(self, table: Section, number: int, row: Rela) -> Relocation:
        tables = self._tables
        kind, index = (field.extract(row.r_info) for field in tables.layout.relocation_fields)
        linked = tables.section(table.header.sh_link)
        symbols = tables.symbols_of(linked)[index : index + 1] if linked and index else []
        if tables.symbols_are_offsets:
            patched = Spot(section, row.r_offset) if (section := tables.section(table.header.sh_info)) else None
        else:
            patched = self.spot_at(row.r_offset)
        addend = row.r_addend
        # For graphics, LLVM up to 18 keeps the addend in the literal that is patched.
        if table.header.sh_type == constants.SHT_REL and patched and kind != constants.R_AMDGPU_REL16:
            addend = int.from_bytes(tables.read(patched.section.offset + patched.within, 4), "little", signed=True)
        return Relocation(table, number, kind, patched, next(iter(symbols), None), addend)

    def patch(self, relocation: Relocation, type_name: str) -> Patch:
        spot = relocation.patched
        named = spot and self._symbol_over(spot)
        place = named or (Referent(spot.section.name, spot.within) if spot else Referent(""))
        is_slot = bool(spot and named and not spot.section.header.sh_flags & constants.SHF_EXECINSTR)
        return Patch(place, type_name, self.target_of(relocation), is_slot)

    def relocation_at(self, spot: Spot) -> Relocation | None:
        return self._by_spot.get((spot.section.number, spot.within))

    def relocations_in(self, section: Section, start: int, end: int) -> list[Relocation]:
        """Those that patch from `start` to `end` of a section."""
        first, last = (bisect_left(self._spots, (section.number, within)) for within in (start, end))
        return [self._by_spot[spot] for spot in self._spots[first:last]]

    @cached_property
    def _spots(self) -> list[tuple[int, int]]:
        return sorted(self._by_spot)

    @cached_property
    def _by_spot(self) -> dict[tuple[int, int], Relocation]:
        layout = self._tables.layout
        relocations = (
            self.relocation(table, number, row)
            for kind, record in ((constants.SHT_RELA, layout.rela), (constants.SHT_REL, layout.rel))
            for table in self._tables.sections_of_type(kind)
            for number, row in enumerate(self._tables.rows_of(table, record))
        )
        return {(one.patched.section.number, one.patched.within): one for one in relocations if one.patched}

    def target_of(self, relocation: Relocation) -> Referent:
        """An assembler refers to a local symbol by its section, and a linker by its address."""
        symbol, addend = relocation.symbol, relocation.addend
        if symbol and _is_named(symbol):
            return Referent(symbol.name, addend)
        if symbol and symbol.name.startswith(PRIVATE_PREFIX) and (start := self.spot_of(symbol)):
            referent = self.referent(start)
            return referent._replace(offset=referent.offset + addend)
        bias = _LEAST_BIAS.get(relocation.type, 0) if self._tables.layout.machine == constants.EM_AMDGPU else 0
        spot = self.spot_of(symbol, addend - bias) if symbol else self.spot_at(addend - bias)
        referent = self.referent(spot) if spot else Referent("", addend - bias)
        return referent._replace(offset=referent.offset + bias)
