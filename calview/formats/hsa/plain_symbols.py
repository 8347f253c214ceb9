"""The kernels' places, straight from a symbol table as linkers write it, in a third of the time of `ElfTables`."""

from itertools import accumulate
from operator import itemgetter

from calview.formats.elf import constants
from calview.formats.elf.tables import ElfTables


def kernel_places(tables: ElfTables) -> list[tuple[str, int, int]] | None:
    """Each kernel's name, the offset of its descriptor and the size of its code, in the order of the descriptors.

    None for anything unusual, such as a name that is there twice or is the tail of another, or code without a size.
    """
    table = next(iter(tables.sections_of_type(constants.SHT_SYMTAB)), None)
    linked = table and tables.section(table.header.sh_link)
    if table is None or not linked or not tables.layout.is_64 or tables.symbols_are_offsets:
        return None
    symbol = tables.layout.symbol.picking("st_name", "st_info", "st_shndx", "st_value", "st_size")
    data, strings = tables.read(table.offset, table.size), tables.read(linked.offset, linked.size)
    if len(data) % symbol.size or not strings.isascii() or strings.count(0) > len(data):
        return None
    texts = strings.decode().split("\0")
    names = dict(zip(accumulate((len(text) + 1 for text in texts), initial=0), texts, strict=False))
    sections = [section for section in tables.listed_sections[1 : constants.SHN_LORESERVE] if section.size]
    shifts = {section.number: section.offset - section.header.sh_addr for section in sections}
    code = {section.number for section in sections if section.header.sh_flags & constants.SHF_EXECINSTR}
    descriptors: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name_offset, info, number, value, size in symbol.iter_unpack(data):
        if number not in shifts or info & 15 == constants.STT_SECTION:
            continue
        name = names.get(name_offset)
        if name is None or name in sizes or name in descriptors:
            return None
        if number in code:
            sizes[name] = size
        if name.endswith(".kd"):
            descriptors[name] = value + shifts[number]
    places = [(name := kd[:-3], offset, sizes.get(name, 0)) for kd, offset in descriptors.items()]
    return sorted(places, key=itemgetter(1)) if places and all(map(itemgetter(2), places)) else None
