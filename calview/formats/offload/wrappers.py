"""What leads to a bundle in a host ELF file: HIP's wrapper records, their relocations, and symbols."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from calview.core.codecs import HEX, OFFSET
from calview.core.content import Splice
from calview.core.field_types import U32, U64
from calview.core.groups import Table
from calview.core.node import Node, Write
from calview.core.propagation import Shifts
from calview.core.records import Field, Record, RecordNode, Row
from calview.formats.elf import constants
from calview.formats.elf.rows import Section
from calview.formats.elf.tables import ElfTables
from calview.formats.offload.entries import CLANG

WRAPPERS_SECTION = ".hipFatBinSegment"
_R_X86_64_64, _R_X86_64_RELATIVE = 1, 8


class _WrapperRow(NamedTuple):
    binary: int


WRAPPER = Record(
    Field("magic", U32, "Marks HIP's record: 0x48495046 for a bundle, or 0x4B504948 for code in kpack archives.", HEX),
    Field("version", U32, "The version of this record, which is 1."),
    Field("binary", U64, "The address of the bundle. It is often 0 until a relocation fills it in.", OFFSET),
    Field("reserved", U64, "Zero or, where the code is in kpack archives, the number of the bundle."),
    row=_WrapperRow,
    origin=CLANG,
)


class Wrappers(Table):
    about = "A record for each bundle, which the program hands to the HIP runtime as it starts."
    row_size = WRAPPER.size
    row_noun, rows_noun = "record", "records"

    def make_row(self, index: int) -> Node:
        return RecordNode(self, str(index), self.row_offset(index), WRAPPER, "Points at one bundle.")

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class Pointer(NamedTuple):
    """The `binary` of one wrapper in a linked x86-64 file."""

    address: int
    """Where it leads once the file is loaded."""
    wrapper_offset: int
    relocation_offset: int | None = None
    """Of the relocation whose addend is the address. Programs at a fixed address and packed relocations have none."""
    is_by_symbol: bool = False


def pointers_in(tables: ElfTables) -> Iterator[Pointer]:
    wrappers = tables.section_named(WRAPPERS_SECTION)
    if wrappers is None:
        return
    start, relocations = wrappers.header.sh_addr, {}
    for table in tables.sections_of_type(constants.SHT_RELA):
        if table.header.sh_flags & constants.SHF_ALLOC:
            for offset, row in _rows(tables, table, tables.layout.rela):
                if 0 <= row.r_offset - start < wrappers.size:
                    relocations[row.r_offset - start + wrappers.offset] = table, offset, row
    for offset, wrapper in _rows(tables, wrappers, WRAPPER):
        if (found := relocations.get(offset + WRAPPER.offsets["binary"])) is None:
            yield Pointer(wrapper.binary, offset)
            continue
        table, relocation_offset, relocation = found
        number, kind = divmod(relocation.r_info, 1 << 32)
        if kind == _R_X86_64_RELATIVE:
            yield Pointer(relocation.r_addend, offset, relocation_offset)
        elif kind == _R_X86_64_64 and not relocation.r_addend and (symbols := tables.section(table.header.sh_link)):
            for symbol in tables.symbols_of(symbols)[number : number + 1]:
                yield Pointer(symbol.entry.st_value, offset, is_by_symbol=True)


def _rows(tables: ElfTables, table: Section, record: Record[Row]) -> Iterator[tuple[int, Row]]:
    return zip(range(table.offset, table.end, record.size), tables.rows_of(table, record), strict=False)


class Move(NamedTuple):
    address: int
    section_number: int
    size: int


def repointed(tables: ElfTables, pointers: list[Pointer], moves: Mapping[int, Move]) -> Iterator[Splice]:
    """What to write so that all that led to each old address in `moves` leads to the new one."""
    layout = tables.layout
    for pointer in pointers:
        if (move := moves.get(pointer.address)) and not pointer.is_by_symbol:
            yield from WRAPPER.patch(pointer.wrapper_offset, binary=move.address)
            if pointer.relocation_offset is not None:
                yield from layout.rela.patch(pointer.relocation_offset, r_addend=move.address)
    holders = {section.number for section in tables.sections if section.name == ".hip_fatbin"}
    for table in tables.sections_of_type(constants.SHT_SYMTAB, constants.SHT_DYNSYM):
        for offset, symbol in _rows(tables, table, layout.symbol):
            is_named = symbol.st_info & 15 != constants.STT_SECTION
            if symbol.st_shndx in holders and is_named and (move := moves.get(symbol.st_value)):
                size = move.size if symbol.st_size else 0
                yield from layout.symbol.patch(
                    offset, st_value=move.address, st_shndx=move.section_number, st_size=size
                )


def followed_in_object(tables: ElfTables, section: Section, write: Write) -> Iterator[Splice]:
    """In an unlinked file, symbols and addends count from the start of the section that `write` rearranges."""
    shifts = Shifts((splice.offset + splice.size - section.offset, splice.growth) for splice in write.splices)
    layout, own = tables.layout, {}
    for number, (_, entry, offset) in enumerate(tables.symbols):
        if entry.st_shndx == section.number:
            own[number] = entry.st_value
            start, end = shifts.moved(entry.st_value), shifts.moved(entry.st_value + entry.st_size)
            yield from layout.symbol.patch(offset, st_value=start, st_size=end - start)
    symbol_field = layout.relocation_fields[1]
    for table in tables.sections_of_type(constants.SHT_RELA):
        for offset, row in _rows(tables, table, layout.rela):
            if (base := own.get(symbol_field.extract(row.r_info))) is not None:
                yield from layout.rela.patch(offset, r_addend=shifts.moved(base + row.r_addend) - shifts.moved(base))
