"""Whether the segments load what the sections say. The ROCm runtime copies each PT_LOAD, and nothing else."""

from collections.abc import Iterator
from itertools import pairwise

from calview.core.text import printable
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.rows import Section, Segment
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.reports.check.findings import Finding

_MOST_LOADS_COMPARED = 64


def _field_of(elf: ElfFile, segment: Segment, name: str) -> str:
    table = elf.child("program_headers")
    return f"{table.path}/{segment.number}/{name}" if table else elf.path


def check_segments(elf: ElfFile) -> Iterator[Finding]:
    """Only those that are read count: old versions of lld round PT_GNU_RELRO up beyond the end of the file."""
    for segment in elf.tables.segments:
        header = segment.header
        is_read = header.p_type in (constants.PT_LOAD, constants.PT_NOTE, constants.PT_DYNAMIC)
        if is_read and segment.size and segment.offset + segment.size > elf.end:
            message = (
                f"Segment {segment.number} ends at 0x{header.p_offset + header.p_filesz:x}, but the file ends at "
                f"0x{elf.size:x}. A loader will refuse it, or read past the end."
            )
            yield Finding(_field_of(elf, segment, "p_filesz"), "error", message, rule="damage")


def check_loads(elf: AmdGpuElf) -> Iterator[Finding]:
    """V1 has segment types of its own, and an unlinked object has no segments yet."""
    tables = elf.tables
    is_whole = len(tables.segments) == tables.segment_table.rows
    if not (elf.is_for_hsa and is_whole) or tables.header.e_type == constants.ET_REL or elf.format == "HSA V1":
        return
    loads = [segment for segment in tables.segments if segment.header.p_type == constants.PT_LOAD]
    if not loads:
        yield Finding(elf.path, "error", "The file has no PT_LOAD segment, so nothing would be loaded.", rule="segment")
        return
    yield from _check_extents(elf, loads)
    for section in tables.listed_sections if len(loads) <= _MOST_LOADS_COMPARED else ():
        if _is_needed(section) and not any(_covers(load, section) for load in loads):
            yield _uncovered(elf, section, loads)


def _check_extents(elf: ElfFile, loads: list[Segment]) -> Iterator[Finding]:
    """The loader makes one allocation, from the start of the first segment to the end of the last."""
    for load in loads:
        if load.header.p_filesz > load.header.p_memsz and load.offset + load.size <= elf.end:
            path = _field_of(elf, load, "p_memsz")
            message = (
                f"Segment {load.number} has {load.size:,} bytes in the file, but {load.header.p_memsz:,} in memory. "
                "The loader will write beyond its room."
            )
            yield Finding(path, "error", message, ((path, str(load.size)),), "segment")
    for first, second in pairwise(load for load in loads if load.header.p_memsz):
        if second.header.p_vaddr < first.header.p_vaddr + first.header.p_memsz:
            message = (
                f"Segment {second.number} starts at 0x{second.header.p_vaddr:x}, before the end of segment "
                f"{first.number}. The loader takes them to be in order, and one will overwrite the other."
            )
            yield Finding(_field_of(elf, second, "p_vaddr"), "error", message, rule="segment")


def _is_needed(section: Section) -> bool:
    """Code, descriptors and data. The loader reads notes and symbols from the file itself."""
    header = section.header
    is_loaded = header.sh_flags & (constants.SHF_ALLOC | constants.SHF_EXECINSTR)
    return bool(is_loaded and header.sh_size) and header.sh_type in (constants.SHT_PROGBITS, constants.SHT_NOBITS)


def _covers(load: Segment, section: Section) -> bool:
    within: int = section.header.sh_addr - load.header.p_vaddr
    if section.header.sh_type == constants.SHT_NOBITS:
        return bool(0 <= within <= load.header.p_memsz - section.header.sh_size)
    return 0 <= within <= load.size - section.size and load.offset + within == section.offset


def _uncovered(elf: ElfFile, section: Section, loads: list[Segment]) -> Finding:
    address = section.header.sh_addr
    holder = next((load for load in loads if 0 <= address - load.header.p_vaddr < load.header.p_memsz), None)
    if holder is None:
        node = elf.child("program_headers") or elf
        path, why = node.path, f"No PT_LOAD segment has the address of {printable(section.name)}, 0x{address:x}"
    elif section.size and holder.offset + address - holder.header.p_vaddr != section.offset:
        path = _field_of(elf, holder, "p_offset")
        why = f"Segment {holder.number} loads other bytes of the file at the address of {printable(section.name)}"
    else:
        path = _field_of(elf, holder, "p_filesz" if section.size else "p_memsz")
        why = f"Segment {holder.number} ends before {printable(section.name)} does"
    return Finding(path, "error", f"{why}. The GPU will not find there what the section holds.", rule="segment")
