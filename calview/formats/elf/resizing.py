"""Making room in an ELF file for a section or a run of notes that changes size."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.mending import shifted
from calview.core.node import Node, Write, splices_of
from calview.formats.elf.notes import Notes
from calview.formats.elf.tables import Section

if TYPE_CHECKING:
    from calview.formats.elf.file import ElfFile

_LARGEST_ALIGNMENT = 1 << 16


def make_room(elf: "ElfFile", writes: Sequence[Write]) -> list[Splice]:
    """Without segments, later parts simply move. With them there are addresses, and an address never moves."""
    require_sound(elf, elf.children)
    grown = [write for write in writes if write.growth]
    if not elf.tables.segments:
        return splices_of(writes) + shift_parts(elf, grown)
    if all(isinstance(write.node, Notes) for write in grown):
        from calview.formats.elf.note_moving import move_notes

        return move_notes(elf, writes)
    raise EditError(
        f"This edit changes the size of {grown[0].node.label}, which would move addresses in a linked file."
    )


def require_sound(elf: Node, parts: Iterable[Node]) -> None:
    for part in parts:
        if part.error:
            raise EditError(f"Sizes cannot be mended in a damaged {elf.summary.partition(' · ')[0]}: {part.error}")


def shift_parts(elf: "ElfFile", grown: Sequence[Write], *, realign: bool = True) -> list[Splice]:
    """Mend the header, the sections and the segments for `grown`. `realign` keeps aligned whatever was."""
    tables, layout = elf.tables, elf.layout
    paddings = _realign(elf, grown) if realign else []

    def moved(offset: int) -> int:
        return shifted(offset, grown) + sum(pad.growth for pad in paddings if pad.offset + pad.size <= offset)

    splices = list(paddings)
    for field, offset in (("e_phoff", tables.segment_table.offset), ("e_shoff", tables.section_table.offset)):
        if moved(offset) != offset:
            splices += layout.header.patch(elf.offset, **{field: moved(offset) - elf.offset})
    for segment in tables.segments:
        start = moved(segment.offset)
        growth = shifted(segment.offset + segment.size, grown) - shifted(segment.offset, grown) - segment.size
        if start != segment.offset or growth:
            memory = segment.header.p_memsz and segment.header.p_memsz + growth
            values = {"p_offset": start - elf.offset, "p_filesz": segment.size + growth, "p_memsz": memory}
            splices += layout.segment.patch(segment.header_offset, **values)
    for section in tables.listed_sections:
        growth = sum(write.growth for write in grown if _is_node_of(write.node, section))
        start = moved(section.offset) + sum(write.growth for write in grown if _is_empty_before(write.node, section))
        if section.header_offset is not None and (start != section.offset or growth):
            values = {"sh_offset": start - elf.offset, "sh_size": section.header.sh_size + growth}
            splices += layout.section.patch(section.header_offset, **values)
    return splices


def _is_node_of(node: Node, section: Section) -> bool:
    return (node.name, node.offset, node.size) == (section.name, section.offset, section.size)


def _is_empty_before(node: Node, section: Section) -> bool:
    return not node.size and node.offset == section.offset and section.size > 0


def _realign(elf: "ElfFile", grown: Sequence[Write]) -> list[Splice]:
    """Take zeros from before an aligned part where there are enough, and else add some."""
    tables = elf.tables
    alignments = {section.offset: section.header.sh_addralign for section in tables.listed_sections if section.size}
    alignments[tables.section_table.offset] = 8 if elf.layout.is_64 else 4
    spare = {child.end: child.size for child in elf.children if child.is_filler and not any(child.data)}
    paddings: list[Splice] = []
    for offset, alignment in sorted(alignments.items()):
        if not 1 < alignment <= _LARGEST_ALIGNMENT or (offset - elf.offset) % alignment:
            continue
        excess = (shifted(offset, grown) + sum(pad.growth for pad in paddings) - elf.offset) % alignment
        if excess > spare.get(offset, 0):
            paddings.append(Splice(offset, 0, bytes(alignment - excess)))
        elif excess:
            paddings.append(Splice(offset - excess, excess, b""))
    return paddings
