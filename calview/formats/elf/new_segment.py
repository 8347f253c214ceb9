"""Free addresses in a linked file, and a new loaded section there.

The ROCm loader makes one allocation from the first PT_LOAD's address to the last one's end, so they stay sorted. It
takes the file's length from the section headers, so their table comes last.
"""

import sys

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section, Segment
from calview.gpu.granules import round_up

_PAGE, _CODE_ALIGNMENT = 0x1000, 256
_PT_PHDR, _PT_GNU_STACK = 6, 0x6474E551
_READ_AND_EXECUTE = 5


def free_addresses_after(elf: ElfImage, section: Section) -> int:
    """How far a section can grow before it comes to the page of something else."""
    end, tables = section.header.sh_addr + section.size, elf.tables
    if not tables.segments:
        return sys.maxsize
    own = [one for one in tables.segments if one.offset <= section.offset < one.offset + one.size]
    if any(one.offset + one.size != section.end or one.header.p_memsz != one.size for one in own):
        return 0
    loaded = (one.header for one in tables.listed_sections if one.header.sh_flags & constants.SHF_ALLOC)
    starts = [header.sh_addr for header in loaded] + [one.header.p_vaddr for one in tables.segments]
    return max(min((start // _PAGE * _PAGE - end for start in starts if start >= end), default=sys.maxsize), 0)


def _offset_for_segment(elf: ElfImage) -> tuple[int, int]:
    """Where the old bytes end, without a section table that comes last, and where the segment starts."""
    table = elf.tables.section_table
    end = table.offset if table.offset + table.rows * elf.layout.section.size == elf.end else elf.end
    return end, round_up(end - elf.offset, _CODE_ALIGNMENT)


def address_for_segment(elf: ElfImage) -> int:
    """A page is left free after the others, so that the last of them can still grow."""
    top = max((one.header.p_vaddr + one.header.p_memsz for one in elf.tables.segments), default=0)
    return round_up(top, _PAGE) + _PAGE + _offset_for_segment(elf)[1] % _PAGE


def added_segment(elf: ElfImage, like: Section, name: str, code: bytes) -> list[Splice]:
    """`code` in a section and a segment of its own, with the last section number."""
    tables, layout = elf.tables, elf.layout
    names = tables.section(tables.names_section)
    if tables.sections is not tables.listed_sections or names is None or not tables.header.e_shnum:
        raise EditError("The code needs a new section, and this file has no table of sections to add one to.")
    (end, offset), address = _offset_for_segment(elf), address_for_segment(elf)
    place = {"p_offset": offset, "p_vaddr": address, "p_paddr": address, "p_filesz": len(code), "p_memsz": len(code)}
    load = layout.segment.build(p_type=constants.PT_LOAD, p_flags=_READ_AND_EXECUTE, p_align=_PAGE, **place)
    strings = tables.read(names.offset, names.size) + name.encode() + b"\0"
    added = bytes(elf.offset + offset - end) + code + strings
    added += bytes(-(end - elf.offset + len(added)) % 8)
    segments = _with_load(elf, load)
    if len(segments) == len(tables.segments) * layout.segment.size:
        splices = [Splice(tables.segment_table.offset, len(segments), segments)]
    else:
        moved = {"e_phoff": end - elf.offset + len(added), "e_phnum": len(tables.segments) + 1}
        splices, added = layout.header.patch(elf.offset, **moved), added + segments
    headers = [section.header for section in tables.listed_sections]
    headers[names.number] = names.header._replace(sh_offset=offset + len(code), sh_size=len(strings))
    new = {"sh_addr": address, "sh_offset": offset, "sh_size": len(code), "sh_addralign": _CODE_ALIGNMENT}
    headers.append(like.header._replace(sh_name=names.size, **new))
    splices += layout.header.patch(elf.offset, e_shoff=end - elf.offset + len(added), e_shnum=len(headers))
    added += b"".join(layout.section.build(**header._asdict()) for header in headers)
    return [*splices, Splice(names.offset, names.size, bytes(names.size)), Splice(end, elf.end - end, added)]


def _with_load(elf: ElfImage, load: bytes) -> bytes:
    """The program headers. A GPU's loader reads neither PT_GNU_STACK nor PT_PHDR, so one of those gives up its slot."""
    segments: list[Segment] = list(elf.tables.segments)
    spare = (one for kind in (_PT_GNU_STACK, _PT_PHDR) for one in segments if one.header.p_type == kind)
    if given_up := next(spare, None):
        segments.remove(given_up)
    rows = [elf.tables.read(one.header_offset, elf.layout.segment.size) for one in segments]
    loads = [index for index, one in enumerate(segments) if one.header.p_type == constants.PT_LOAD]
    rows.insert(max(loads, default=-1) + 1, load)
    return b"".join(rows)
