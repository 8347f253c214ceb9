"""The amdcl2 container of AMD's OpenCL 2.0 drivers: an ELF file whose `.text` is, from late 2015 on, an HSA V1 file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from calview.core.codecs import Enum
from calview.core.errors import DecodeError
from calview.core.leaves import Blob, Prose
from calview.core.node import Fact, Node
from calview.core.records import Record
from calview.core.text import counted
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.layout import Layout
from calview.formats.elf.rows import Header, Section
from calview.formats.elf.sections import SymbolSection
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.early_code_object import EarlyCodeObject
from calview.formats.hsa.envelope import Envelope
from calview.formats.model.image import CHOOSE_A_GPU
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Usage
from calview.formats.opencl.amdcl2_metadata import KernelMetadata
from calview.formats.opencl.amdcl2_stub import KernelBinary, StubbedKernel
from calview.formats.opencl.container import common_section
from calview.gpu.processors import Gpu, find_gpu

_SYMBOL = re.compile(r"__(OpenCL|ISA)_&__OpenCL_(.+)_kernel_(metadata|binary)", re.DOTALL)
# The only values of e_flags on which all eleven of CLRX's tables agree. Fiji alone runs from 13 to 17.
_STEADY_FLAGS = {
    1: "Spectre",
    2: "Spooky",
    3: "Kalindi",
    4: "Mullins",
    6: "Bonaire",
    7: "Hawaii",
    8: "Iceland",
    9: "Tonga",
}
_FLAGS_ABOUT = (
    "The GPU's place in the driver's own list. Only 1 to 9 mean the same in every driver, "
    "so for the others calview goes by the ISA note in .text."
)
_TEXTS = {
    "__OpenCL_compiler_options": "The options that the program was built with.",
    "acl_version_string": "The version of the driver's compiler.",
}
_DIVIDED = {
    ".text": "Each kernel's stub, amd_kernel_code_t and code, end to end.",
    ".rodata": "Each kernel's metadata.",
    ".comment": "The build options, and the compiler's version.",
}


@cache
def _header_record(layout: Layout) -> Record[Header]:
    return layout.header.replacing(
        e_machine={"codec": Enum({0xAF5A: "EM_HSAIL", 0xAF5B: "EM_HSAIL_64"}, hexadecimal=True)},
        e_flags={"codec": Enum(_STEADY_FLAGS), "about": _FLAGS_ABOUT},
    )


class Amdcl2Container(Envelope, ElfFile):
    about = "An OpenCL program from AMD's drivers of 2015 and later, as clGetProgramInfo returns it."

    @property
    def format(self) -> str:
        return "amdcl2 container"

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        if self._binaries:
            yield "old layout"
        yield counted(len(self.usages()), "kernel")

    @property
    def notice(self) -> str:
        if self.gpu is not None:
            return super().notice
        try:
            number = self.tables.header.e_flags
        except DecodeError:
            return super().notice
        return (
            f"e_flags is {number}, which is a different GPU in each driver, and no ISA note settles it: {CHOOSE_A_GPU}."
        )

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if self.gpu and self.inner and self.inner.isa_version and self.inner.isa_version.remark:
            yield Fact("ISA note", self.inner.isa_version.remark)

    def header_record(self) -> Record[Header]:
        return _header_record(self.layout)

    def refine_gpu(self, stated: Gpu | None) -> Gpu | None:
        """These drivers wrote 7.0.0 for five chips, and 8.0.0 for two. e_flags tells them apart."""
        chip = _STEADY_FLAGS.get(self.tables.header.e_flags)
        listed = find_gpu(chip) if chip else None
        if listed is None or stated is None:
            return listed or stated
        return listed if listed == stated or (stated.name, listed.generation) == ("gfx700", 7) else stated

    @cached_property
    def inner(self) -> AmdGpuElf | None:
        text = self.child(".text")
        return text if isinstance(text, AmdGpuElf) else None

    @cached_property
    def _binaries(self) -> list[KernelBinary]:
        text = None if self.inner else self.child(".text")
        return [child for child in text.children if isinstance(child, KernelBinary)] if text else []

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return [*super().kernels(parent), *(StubbedKernel(parent, self, binary) for binary in self._binaries)]

    def usages(self) -> Sequence[Usage]:
        return super().usages() if self.inner else [kernel.usage for kernel in self.kernels(self)]

    def kernel_parts(self, name: str) -> Mapping[str, Node | None]:
        data = self.child(".rodata")
        return {"metadata": data and data.child(f"{name}.metadata")}

    def required_group_size(self, name: str) -> int | None:
        metadata = self.kernel_parts(name)["metadata"]
        return metadata.required_group_size if isinstance(metadata, KernelMetadata) else None

    def section_node(self, parent: Node, section: Section) -> Node:
        place = (parent, section.name, section.offset, section.size)
        if section.name == ".text" and self.tables.read(section.offset, min(4, section.size)) == b"\x7fELF":
            return EarlyCodeObject(*place)
        if section.name == ".brig":
            return Blob(*place, "The program as HSAIL in its binary form, from before code generation.", "BRIG")
        is_plain = section.header.sh_type == constants.SHT_PROGBITS
        if section.name in _DIVIDED and is_plain and self.tables.symbols_in(section):
            divided = SymbolSection(parent, self, section, self._parts)
            divided.about = _DIVIDED[section.name]
            return divided
        return common_section(parent, section) or super().section_node(parent, section)

    def _parts(self, parent: SymbolSection) -> Iterable[Node]:
        for offset, symbol, _ in self.tables.symbols_in(parent.section):
            size, match = symbol.entry.st_size, _SYMBOL.fullmatch(symbol.name)
            if not size:
                continue
            if symbol.name in _TEXTS:
                yield Prose(parent, symbol.name, offset, size, _TEXTS[symbol.name])
            elif match is None:
                yield Blob(parent, symbol.name, offset, size, "Data of the program.")
            elif match[3] == "binary":
                yield KernelBinary(parent, match[2], offset, size)
            elif match[1] == "OpenCL":
                yield KernelMetadata(parent, f"{match[2]}.metadata", offset, size, self.layout.is_64)
            else:
                yield Blob(parent, f"{match[2]}.isa_metadata", offset, size, "The finalizer's own metadata.")
