"""HSA code objects V1 and V2."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.core.text import counted
from calview.formats.code.sections import CodeSection, function_extents
from calview.formats.elf import constants
from calview.formats.elf.rows import Placed, Section
from calview.formats.elf.tables import ElfTables
from calview.formats.hsa import flags, notes
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.early_kernel import EarlyKernel, Entry, entry_usage
from calview.formats.hsa.kernel_code import KERNEL_CODE, KernelCode, KernelCodeRow, looks_like_kernel_code, wave_size_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Usage
from calview.gpu.processors import Gpu, gpu_by_isa_version
from calview.gpu.targets import Setting, Target, is_in_v2

_OPENCL_SYMBOL = re.compile(r"&__OpenCL_(.+)_kernel", re.DOTALL)
_YAML_KINDS = [notes.HSA_NOTES[number] for number in notes.YAML_NOTES]


class _EarlyTables(ElfTables):
    @cached_property
    def symbols_are_offsets(self) -> bool:
        """In V1 they are, even where the file is linked and its sections have addresses."""
        kernels = (symbol.entry for symbol in self.symbols if symbol.type == constants.STT_AMDGPU_HSA_KERNEL)
        places = ((entry.st_value, self.section(entry.st_shndx)) for entry in kernels)
        return self.header.e_type == constants.ET_REL or (
            self.section_named(".hsatext") is not None
            and any(section and value < section.header.sh_addr for value, section in places)
        )


class EarlyCodeSection(CodeSection):
    elf: "EarlyCodeObject"

    def __init__(self, parent: Node, elf: "EarlyCodeObject", section: Section) -> None:
        super().__init__(parent, elf, section)
        self._entries = elf.placed_entries.get(section.number, {})
        # Reports must not pass over the records that lie among the code.
        self.is_bulk = all(entry.header is None for entry in self._entries.values())

    def is_function(self, placed: Placed) -> bool:
        return self.elf.is_function(placed)

    def function_nodes(self, placed: Placed, end: int) -> Iterable[Node]:
        entry = self._entries.get(placed.offset)
        if entry is None:
            yield from super().function_nodes(placed, end)
            return
        wave32 = None
        if entry.header is not None:
            wave32 = wave_size_of(self.elf.gpu, entry.header) == 32
            yield KernelCode(self, entry.name, placed.offset)
        if entry.code_size:
            yield self.listing(entry.name, entry.code_offset, entry.code_offset + entry.code_size, entry.name, wave32)


class EarlyCodeObject(AmdGpuElf):
    about = "An HSA code object from before 2019, in which each kernel's code follows its amd_kernel_code_t."
    code_section = EarlyCodeSection
    kernel_class: type[EarlyKernel] = EarlyKernel

    @cached_property
    def tables(self) -> ElfTables:
        return _EarlyTables(self)

    @property
    def format(self) -> str:
        try:
            versions = self.payloads(notes.HSA_NOTES[notes.VERSION_NOTE])
            is_v1 = versions[0].startswith(b"\1\0\0\0") if versions else self.tables.section_named(".hsatext")
        except DecodeError:
            return "HSA V1 or V2"
        return "HSA V1" if is_v1 else "HSA V2"

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        if self.tables.header.e_type == constants.ET_REL and not self.tables.segments:
            yield "relocatable"
        yield counted(len(self.kernel_entries), "kernel")

    @property
    def notice(self) -> str:
        try:
            stated, noted = flags.stated_processor(self.tables.header), self.isa_version
        except DecodeError:
            return super().notice
        # gfx805 came after the notes were fixed, and shares Tonga's version.
        if stated and noted and stated != noted.gpu and (stated.name, noted.gpu.name) != ("gfx805", "gfx802"):
            return f"e_flags says {stated.name}, but the ISA note says {noted.gpu.name}, and loaders go by the note."
        return super().notice

    @property
    def is_for_hsa(self) -> bool:
        """The OpenCL drivers of the time put these in a container, and had a loader of their own."""
        return self.envelope is None and self.tables.header.EI_OSABI == flags.OSABI_HSA

    @property
    def target(self) -> Target | None:
        """The loader goes by the ISA note, whatever e_flags says of the features."""
        target = super().target
        if target is None or not self.is_for_hsa or not self.isa_version or not is_in_v2(target.gpu):
            return target
        xnack: Setting = "on" if self.notes_ask_for_xnack() else "off"
        return Target(
            target.gpu,
            xnack if "xnack" in target.gpu.features else "unsupported",
            "off" if "sramecc" in target.gpu.features else "unsupported",
        )

    def noted_gpu(self) -> Gpu | None:
        """Without notes, the kernels may still say."""
        if gpu := super().noted_gpu():
            return gpu
        rows = (entry.header for entry in self.entries if entry.header)
        versions = (
            gpu_by_isa_version(
                row.amd_machine_version_major, row.amd_machine_version_minor, row.amd_machine_version_stepping
            )
            for row in rows
        )
        return next((version.gpu for version in versions if version), None)

    # Kernels

    def is_function(self, placed: Placed) -> bool:
        """Assembly written by hand may leave a kernel's symbol without a type."""
        if placed.symbol.type in (constants.STT_FUNC, constants.STT_AMDGPU_HSA_KERNEL):
            return True
        return self._header_of(placed) is not None

    def is_kernel(self, placed: Placed) -> bool:
        return placed.symbol.type == constants.STT_AMDGPU_HSA_KERNEL or self._header_of(placed) is not None

    def _header_of(self, placed: Placed) -> KernelCodeRow | None:
        data = self.tables.read(placed.offset, min(KERNEL_CODE.size, placed.section.end - placed.offset))
        row = KERNEL_CODE.unpack(data) if len(data) == KERNEL_CODE.size else None
        is_typed = placed.symbol.type == constants.STT_AMDGPU_HSA_KERNEL
        return row if row and (is_typed or looks_like_kernel_code(row)) else None

    @cached_property
    def entries(self) -> list[Entry]:
        """In the order of the file. A file whose symbols are lost still has its metadata."""
        entries = []
        for section in self.tables.sections:
            if section.header.sh_flags & constants.SHF_EXECINSTR:
                functions = filter(self.is_function, self.tables.symbols_in(section))
                extents = function_extents(functions, section.offset, min(section.end, self.end))
                entries += [self._entry(*extent) for extent in extents if self.is_kernel(extent.placed)]
        return entries or [Entry(name, None, None) for name in self.kernel_metadata]

    @cached_property
    def kernel_entries(self) -> list[Entry]:
        """Those that can be launched."""
        return self.entries

    @cached_property
    def placed_entries(self) -> dict[int, dict[int, Entry]]:
        """By the number of their section, and then by offset."""
        sections: dict[int, dict[int, Entry]] = {}
        for entry in self.entries:
            if entry.placed:
                sections.setdefault(entry.placed.section.number, {})[entry.placed.offset] = entry
        return sections

    def _entry(self, placed: Placed, end: int, limit: int) -> Entry:
        opencl = _OPENCL_SYMBOL.fullmatch(placed.symbol.name)
        header, start = self._header_of(placed), placed.offset
        if header is not None:
            entry_offset = header.kernel_code_entry_byte_offset
            start += entry_offset if KERNEL_CODE.size <= entry_offset < limit - start else KERNEL_CODE.size
            end = end if end > start else limit
        return Entry(opencl[1] if opencl else placed.symbol.name, placed, header, start, max(end - start, 0))

    @cached_property
    def metadata(self) -> list[Any]:
        """Each YAML note as Python values."""
        payloads = self.payloads(*_YAML_KINDS)
        if not payloads:
            return super().metadata
        from calview.formats.metadata.yaml_reading import load

        return list(map(load, payloads))

    def usage_of(self, entry: Entry) -> Usage:
        usage = entry_usage(entry, self.gpu, self.kernel_metadata.get(entry.name, {}))
        required = self.envelope and self.envelope.required_group_size(entry.name)
        return usage._replace(workgroup_size=required, size_is_required=True) if required else usage

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return (self.kernel_class(parent, self, entry, self.usage_of) for entry in self.kernel_entries)

    def usages(self) -> Sequence[Usage]:
        return list(map(self.usage_of, self.kernel_entries))
