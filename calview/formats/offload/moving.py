"""Moving the bundles that outgrow their padding to a segment at the end of an x86-64 library or program.

The segment holds a copy of the program headers, which have no room for another entry where they are, and then the
bundles. HIP finds a bundle's file and offset from its address, so they are mapped from the file like any other.
"""

from collections.abc import Sequence
from typing import NamedTuple

from calview.core.content import Splice
from calview.core.node import Node, Write, splices_of
from calview.formats.elf import constants, resizing
from calview.formats.elf.rows import Section, Segment
from calview.formats.offload.fat_binary import FatBinary, empty_like, loaded_sections
from calview.formats.offload.room import no_room, require_intact, skip_zeros
from calview.formats.offload.wrappers import WRAPPERS_SECTION, Move, pointers_in, repointed

_PAGE = 4096
_PT_PHDR, _PF_R = 6, 4
_MOST_PADDING = 256 << 20
_HIGHEST_ADDRESS = 1 << 47


class _CannotMoveError(Exception):
    """Its words follow "it cannot move, because"."""


class _Placement(NamedTuple):
    splices: list[Splice]
    """They fill the section, and count from the end of the file if it is not there yet."""
    starts: list[tuple[Node, int, int]]
    """Each bundle, with its new offset in the section and its new size."""
    size: int


def make_room(home: FatBinary, writes: Sequence[Write]) -> list[Splice]:
    """All that must be written in the host file for `writes`, which are those of its bundles."""
    at_home = [write for write in writes if not home.has_moved(write.node)]
    lacking = {write.node.name: write.growth - (home.spare_after(write.node) or 0) for write in at_home if write.growth}
    leaving = [write for write in at_home if lacking.get(write.node.name, 0) > 0]
    away = [write for write in writes if home.has_moved(write.node)]
    splices = home.fit_in_place([write for write in at_home if write not in leaving]) + splices_of(away)
    if not leaving and not any(write.growth for write in away):
        return splices
    try:
        return splices + _moved(home, leaving, away)
    except _CannotMoveError as reason:
        first = leaving[0] if leaving else max(away, key=lambda write: write.growth)
        raise no_room(first, lacking.get(first.node.name, first.growth), str(reason)) from None


def _moved(home: FatBinary, leaving: Sequence[Write], away: Sequence[Write]) -> list[Splice]:
    if not home.can_move_parts:
        raise _CannotMoveError("the host code holds its address, which calview can change only in x86-64 files")
    host, tables = home.host, home.host.tables
    require_intact(host, [host, *host.children, *(write.node for write in leaving)])
    section = home.second_section if home.moved else None
    if section is None and len(loaded_sections(host)) > 1:
        raise _CannotMoveError(f"the file has a second {home.name} that calview did not make")
    placement = _place(home, section, leaving, away)
    if section is None:
        splices, address, number = _new_segment(home, placement)
    else:
        splices, address, number = _grown_segment(home, section, placement), section.header.sh_addr, section.number
    pointers, moves = list(pointers_in(tables)), {}
    for part, start, size in placement.starts:
        holder = section if section and home.has_moved(part) else home.section
        old_address = holder.header.sh_addr + part.offset - holder.offset
        if not any(pointer.address == old_address for pointer in pointers):
            raise _CannotMoveError(f"no record in {WRAPPERS_SECTION} leads to {part.label}, and other code may")
        moves[old_address] = Move(address + start, number, size)
    splices += repointed(tables, pointers, moves)
    for part in (write.node for write in leaving):
        stub = empty_like(part)
        splices.append(Splice(part.offset, len(stub), stub))
        splices.append(Splice(part.offset + len(stub), part.size - len(stub), bytes(part.size - len(stub))))
    return splices


def _place(home: FatBinary, section: Section | None, leaving: Sequence[Write], away: Sequence[Write]) -> _Placement:
    """Bundles that are there already are not copied: only the padding between them is written."""
    writes = {write.node.name: write for write in (*leaving, *away)}
    arriving = {write.node.name for write in leaving}
    splices: list[Splice] = []
    starts, size = [], 0
    position = section.offset if section else home.host.end
    for part in home.children:
        if part.name not in arriving and not home.has_moved(part):
            continue
        write, padding = writes.get(part.name, Write(part, ())), bytes(-size % _PAGE)
        if part.name in arriving:
            data = part.source.content.spliced(write.splices).read(part.offset, part.size + write.growth)
            splices += Splice(position, 0, padding), Splice(position, 0, data)
        else:
            splices.append(Splice(position, part.offset - position, padding))
            position = part.end
        starts.append((part, size + len(padding), part.size + write.growth))
        size += len(padding) + part.size + write.growth
    if section:
        splices.append(Splice(position, section.end - position, b""))
    return _Placement(splices, starts, size)


def _loads(home: FatBinary) -> list[Segment]:
    return [segment for segment in home.host.tables.segments if segment.header.p_type == constants.PT_LOAD]


def _grown_segment(home: FatBinary, section: Section, placement: _Placement) -> list[Splice]:
    host, header = home.host, section.header
    for load in _loads(home):
        if load.offset + load.size > section.end or load.header.p_vaddr + load.header.p_memsz > (
            header.sh_addr + section.size
        ):
            raise _CannotMoveError("another tool has since put a segment after the one that it would go to")
    # Only the growth of the whole section matters to what follows it.
    growth = placement.size - section.size
    stand_in = Splice(section.offset, max(-growth, 0), bytes(max(growth, 0)))
    whole = Write(Node(host, section.name, section.offset, section.size), [stand_in])
    return placement.splices + resizing.shift_parts(host, [whole])


def _new_segment(home: FatBinary, placement: _Placement) -> tuple[list[Splice], int, int]:
    """What to write, and the address and the number of the new section."""
    host, tables, layout, loads = home.host, home.host.tables, home.host.layout, _loads(home)
    header, sections = tables.header, tables.listed_sections
    if not loads or header.e_phnum + 1 >= constants.PN_XNUM or not 0 < header.e_shnum < constants.SHN_LORESERVE - 1:
        raise _CannotMoveError("the file's tables of headers cannot take another entry")
    last = host.children[-1]
    if last.is_filler and skip_zeros(host, last.offset, last.end) < last.end:
        raise _CannotMoveError("the file ends in data that no section claims, such as a signature or an archive")
    # The section headers go last again, since some tools take their end for the file's.
    old_table = Splice(tables.section_table.offset, len(sections) * layout.section.size, b"")
    end = host.end
    if old_table.offset + old_table.size == end:
        end = old_table.offset
    else:
        old_table = old_table._replace(data=bytes(old_table.size))
    # Linux before 5.18 takes the program headers to lie at the first segment's base plus their offset.
    base = loads[0].header.p_vaddr - loads[0].header.p_offset
    top = max(load.header.p_vaddr + load.header.p_memsz for load in loads)
    start = _page_after(max(end - host.offset, top - base))
    if start - (end - host.offset) > _MOST_PADDING:
        raise _CannotMoveError(f"the file would need more than {_MOST_PADDING >> 20} MiB of zeros to get past its .bss")
    if not 0 <= base + start < _HIGHEST_ADDRESS:
        raise _CannotMoveError("the file's segments leave no address above them")
    offset = start + _page_after((len(tables.segments) + 1) * layout.segment.size)
    section_end = offset + placement.size
    row = home.section.header._replace(sh_addr=base + offset, sh_offset=offset, sh_size=placement.size)
    table = tables.read(old_table.offset, old_table.size) + layout.section.build(**row._asdict())
    segments = _program_headers(home, start, base + start, section_end - start)
    old_segments = len(tables.segments) * layout.segment.size
    splices = [
        old_table,
        Splice(tables.segment_table.offset, old_segments, bytes(old_segments)),
        Splice(host.end, 0, bytes(start - (end - host.offset)) + segments.ljust(offset - start, b"\0")),
        *placement.splices,
        Splice(host.end, 0, bytes(-section_end % 8) + table),
        *layout.header.patch(host.offset, e_phoff=start, e_phnum=header.e_phnum + 1),
        *layout.header.patch(host.offset, e_shoff=section_end + -section_end % 8, e_shnum=len(sections) + 1),
    ]
    return splices, base + offset, len(sections)


def _program_headers(home: FatBinary, offset: int, address: int, size: int) -> bytes:
    """Loaders want the PT_LOAD entries in the order of their addresses."""
    record, segments, last = home.host.layout.segment, home.host.tables.segments, _loads(home)[-1]
    place = {"p_offset": offset, "p_vaddr": address, "p_paddr": address}
    table_size = (len(segments) + 1) * record.size
    rows = [segment.header for segment in segments]
    for number, row in enumerate(rows):
        if row.p_type == _PT_PHDR:
            rows[number] = row._replace(**place, p_filesz=table_size, p_memsz=table_size)
    added = last.header._replace(**place, p_flags=_PF_R, p_filesz=size, p_memsz=size, p_align=_PAGE)
    rows.insert(last.number + 1, added)
    return b"".join(record.build(**row._asdict()) for row in rows)


def _page_after(offset: int) -> int:
    return offset + -offset % _PAGE
