"""Standing in for a lost section table. It ends the file, so it is the first thing that truncation takes."""

from collections.abc import Callable, Sequence

from calview.core.errors import DecodeError
from calview.formats.elf import constants
from calview.formats.elf.layout import Layout
from calview.formats.elf.rows import Section, Segment, Shdr

_PF_X = 1
_MOST_LOADS = 64


def recover_sections(
    layout: Layout, segments: Sequence[Segment], read: Callable[[int, int], bytes], start: int
) -> list[Section]:
    """The dynamic symbols, their names, and what is left of each loaded segment."""
    dynamic = next((segment for segment in segments if segment.header.p_type == constants.PT_DYNAMIC), None)
    if dynamic is None:
        return []
    tags = dict(layout.dynamic.unpack_all(read(dynamic.offset, dynamic.size)))
    loads = [segment for segment in segments if segment.header.p_type == constants.PT_LOAD]
    if len(loads) > _MOST_LOADS:
        raise DecodeError(f"{len(loads):,} segments are loaded; without section headers, the limit is {_MOST_LOADS}.")

    sections: list[Section] = []

    def offset_of(address: int) -> int | None:
        holders = (load for load in loads if 0 <= address - load.header.p_vaddr < load.size)
        return next((load.offset + address - load.header.p_vaddr for load in holders), None)

    def add(name: str, address: int, size: int, **fields: int) -> None:
        if (offset := offset_of(address)) is not None and size > 0:
            header = Shdr(sh_addr=address, sh_offset=offset - start, sh_size=size, **fields)
            sections.append(Section(len(sections), name, offset, size, header, None))

    sections.append(Section(0, "section0", start, 0, Shdr(), None))
    hash_table = offset_of(tags.get(constants.DT_HASH, -1))
    if hash_table is None or not tags.keys() >= {constants.DT_SYMTAB, constants.DT_STRTAB, constants.DT_STRSZ}:
        return []
    symbol_count = int.from_bytes(read(hash_table + 4, 4), layout.section.byte_order)
    strings, strings_size = tags[constants.DT_STRTAB], tags[constants.DT_STRSZ]
    symbols_size = symbol_count * layout.symbol.size
    add(".dynstr", strings, strings_size, sh_type=constants.SHT_STRTAB)
    add(".dynsym", tags[constants.DT_SYMTAB], symbols_size, sh_type=constants.SHT_DYNSYM, sh_link=1)
    add(".dynamic", dynamic.header.p_vaddr, dynamic.size, sh_type=constants.SHT_DYNAMIC)
    known = [(section.header.sh_addr, section.header.sh_addr + section.size) for section in sections[1:]]
    for load in loads:
        begin, end = load.header.p_vaddr, load.header.p_vaddr + load.size
        begin = max([begin, *(stop for _, stop in known if begin < stop <= end)])
        flags = constants.SHF_ALLOC | (constants.SHF_EXECINSTR if load.header.p_flags & _PF_X else 0)
        add(f"segment{load.number}", begin, end - begin, sh_type=constants.SHT_PROGBITS, sh_flags=flags)
    return sections
