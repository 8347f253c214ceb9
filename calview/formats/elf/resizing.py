"""Making room in an ELF file for a section or a run of notes that changes size."""

from collections import Counter
from collections.abc import Iterable, Sequence

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.node import Node, Write, splices_of
from calview.core.propagation import Shifts
from calview.formats.elf.base import ElfImage
from calview.formats.elf.notes import Notes

_LARGEST_ALIGNMENT = 1 << 16


def make_room(elf: ElfImage, writes: Sequence[Write]) -> list[Splice]:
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


def shift_parts(elf: ElfImage, grown: Sequence[Write], *, realign: bool = True) -> list[Splice]:
    """Mend the header, the sections and the segments for `grown`. `realign` keeps aligned whatever was."""
    tables, layout = elf.tables, elf.layout
    shifts = Shifts.of(grown)
    paddings = _realign(elf, shifts) if realign else []
    padded = Shifts((padding.offset + padding.size, padding.growth) for padding in paddings)
    growths: Counter[tuple[str, int, int]] = Counter()
    filled: Counter[int] = Counter()
    for write in grown:
        growths[write.node.name, write.node.offset, write.node.size] += write.growth
        filled[write.node.offset] += 0 if write.node.size else write.growth

    def moved(offset: int) -> int:
        return shifts.moved(offset) + padded.at(offset)

    splices = list(paddings)
    for field, offset in (("e_phoff", tables.segment_table.offset), ("e_shoff", tables.section_table.offset)):
        if moved(offset) != offset:
            splices += layout.header.patch(elf.offset, **{field: moved(offset) - elf.offset})
    for segment in tables.segments:
        start = moved(segment.offset)
        growth = shifts.at(segment.offset + segment.size) - shifts.at(segment.offset)
        if start != segment.offset or growth:
            memory = segment.header.p_memsz and segment.header.p_memsz + growth
            values = {"p_offset": start - elf.offset, "p_filesz": segment.size + growth, "p_memsz": memory}
            splices += layout.segment.patch(segment.header_offset, **values)
    for section in tables.listed_sections:
        growth = growths[section.name, section.offset, section.size]
        # An empty part that is filled comes before the section at its offset.
        start = moved(section.offset) + (filled[section.offset] if section.size else 0)
        if section.header_offset is not None and (start != section.offset or growth):
            values = {"sh_offset": start - elf.offset, "sh_size": section.header.sh_size + growth}
            splices += layout.section.patch(section.header_offset, **values)
    return splices


def _realign(elf: ElfImage, shifts: Shifts) -> list[Splice]:
    """Take zeros from before an aligned part where there are enough, and else add some."""
    tables = elf.tables
    alignments = {section.offset: section.header.sh_addralign for section in tables.listed_sections if section.size}
    alignments[tables.section_table.offset] = 8 if elf.layout.is_64 else 4
    alignments = {at: size for at, size in alignments.items() if size > 1 and not (at - elf.offset) % size}
    # A segment's offset and its address must stay equal modulo its alignment.
    for segment in tables.segments:
        if segment.size:
            alignments[segment.offset] = max(alignments.get(segment.offset, 0), segment.header.p_align)
    spare = {child.end: child.size for child in elf.children if child.is_filler and not any(child.data)}
    paddings, added = [], 0
    for offset, alignment in sorted(alignments.items()):
        if 1 < alignment <= _LARGEST_ALIGNMENT and (excess := (shifts.at(offset) + added) % alignment):
            is_short = excess > spare.get(offset, 0)
            padding = Splice(offset, 0, bytes(alignment - excess)) if is_short else Splice(offset - excess, excess, b"")
            paddings.append(padding)
            added += padding.growth
    return paddings
