"""Changing the size of notes in a linked file, where nothing else may move.

The linker puts the notes at the start of the first loaded segment. A linked file keeps no relocations for the
PC-relative references that cross them, so longer notes go to the end of the file instead or, inside a container, into
the padding between two segments. comgr finds notes by segment and LLVM by section, so both headers are mended.
"""

from collections.abc import Sequence

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.node import Write, splices_of
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section, Segment

_END_ALIGNMENT = 8


def move_notes(elf: ElfImage, writes: Sequence[Write]) -> list[Splice]:
    ranges = sorted({_range_around(elf, write) for write in writes if write.growth})
    if len(ranges) > 1:
        raise EditError("Notes in two separate places would change size. Make these edits one after the other.")
    start, end = ranges[0]
    inside = [write for write in writes if start <= write.node.offset < end]
    growth = sum(write.growth for write in inside)
    notes = elf.source.content.spliced(splices_of(inside)).read(start, end - start + growth)
    splices = splices_of(write for write in writes if not start <= write.node.offset < end)
    if end == elf.end or len(notes) <= end - start + _spare_after(elf, end):
        destination = start
        splices += splices_of(inside)
        if end != elf.end:
            splices.append(Splice(end, max(growth, 0), bytes(max(-growth, 0))))
    elif elf.parent and (destination := _room_between_segments(elf, len(notes))):
        splices += Splice(start, end - start, bytes(end - start)), Splice(destination, len(notes), notes)
    else:
        destination = elf.end + -elf.size % _END_ALIGNMENT
        splices.append(Splice(start, end - start, bytes(end - start)))
        splices.append(Splice(elf.end, 0, bytes(destination - elf.end) + notes))
    moved = destination - start
    for section in elf.tables.listed_sections:
        if section.header.sh_type == constants.SHT_NOTE and start <= section.offset < end:
            before = sum(write.growth for write in inside if write.node.offset < section.offset)
            own = sum(write.growth for write in inside if write.node.offset == section.offset and section.size)
            splices += _mend_section(elf, section, moved, before, own)
    for segment in elf.tables.segments:
        if segment.header.p_type == constants.PT_NOTE and (segment.offset, segment.size) == (start, end - start):
            splices += _mend_segment(elf, segment, moved, growth)
    return splices


def _range_around(elf: ElfImage, write: Write) -> tuple[int, int]:
    """The note segment that holds the edited notes, whose sections must stay together."""
    node = write.node
    for segment in elf.tables.segments:
        end = segment.offset + segment.size
        if segment.header.p_type == constants.PT_NOTE and segment.offset <= node.offset and node.end <= end:
            return segment.offset, end
    return node.offset, node.end


def _spare_after(elf: ElfImage, end: int) -> int:
    """Zeros that nothing claims, such as those that the notes left when they shrank."""
    gap = elf.child_at(end)
    if gap is None or not gap.is_filler or any(gap.data):
        return 0
    limits = (
        segment.offset + segment.size for segment in elf.tables.segments if segment.header.p_type != constants.PT_NOTE
    )
    starts = (segment.offset for segment in elf.tables.segments)
    return min([gap.end, *(limit for limit in (*limits, *starts) if limit >= end)]) - end


def _room_between_segments(elf: ElfImage, size: int) -> int:
    """The offset of enough zeros that are not loaded, or 0. A host file often has no room for a longer code object."""
    for gap in elf.children:
        start = gap.offset + (elf.offset - gap.offset) % _END_ALIGNMENT
        if gap.is_filler and start + size <= gap.end and not any(gap.data):
            segments = elf.tables.segments
            if not any(segment.offset < start + size and start < segment.offset + segment.size for segment in segments):
                return start
    return 0


def _mend_section(elf: ElfImage, section: Section, moved: int, before: int, growth: int) -> list[Splice]:
    assert section.header_offset is not None
    header = section.header
    values = {"sh_offset": header.sh_offset + moved + before, "sh_size": header.sh_size + growth}
    if moved:
        values |= {"sh_addr": 0, "sh_flags": header.sh_flags & ~constants.SHF_ALLOC}
    elif header.sh_addr:
        values["sh_addr"] = header.sh_addr + before
    return elf.layout.section.patch(section.header_offset, **values)


def _mend_segment(elf: ElfImage, segment: Segment, moved: int, growth: int) -> list[Splice]:
    header = segment.header
    values = {"p_offset": header.p_offset + moved, "p_filesz": header.p_filesz + growth}
    if moved:
        values |= {"p_vaddr": 0, "p_paddr": 0, "p_memsz": 0}
    elif header.p_memsz:
        values["p_memsz"] = max(header.p_memsz + growth, 0)
    return elf.layout.segment.patch(segment.header_offset, **values)
