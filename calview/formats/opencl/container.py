"""The OpenCL 1.x container: an ELF file whose `.text` is one whole CAL image for each kernel."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from calview.core.codecs import Enum
from calview.core.leaves import Blob, Prose
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.ownership import Claims
from calview.core.records import Record, RecordNode
from calview.core.text import counted
from calview.formats.cal.image import CalImage
from calview.formats.cal.kernel import CalKernel
from calview.formats.cal.layout import GCN_SCRATCH_UNIT
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.layout import Layout
from calview.formats.elf.rows import Header, Placed, Section
from calview.formats.elf.sections import SymbolSection
from calview.formats.model.code_object import CodeObject, Kernels
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.usage import Resource, Usage
from calview.formats.opencl.parts import KERNEL_HEADER, IlText, MetadataText
from calview.formats.registry import open_image
from calview.gpu import granules
from calview.gpu.cal_machines import container_gpu, container_machines
from calview.gpu.processors import Gpu

_SYMBOL = re.compile(r"__OpenCL_(.+)_(kernel|header|metadata|fmetadata|amdil|global)", re.DOTALL)
_FIRST_CPU_MACHINE = 2001
_DIVIDED = {
    ".text": "One whole CAL image for each kernel, end to end.",
    ".rodata": "Each kernel's metadata and header, and the program's constant data.",
    ".amdil": "The IL text of each kernel.",
}
_TEXTS = {
    ".source": "The program's OpenCL source.",
    ".comment": "The build options, followed at once by the driver's version.",
}


def common_section(parent: Node, section: Section) -> Node | None:
    """The sections that all of AMD's OpenCL containers have."""
    place = (parent, section.name, section.offset, section.size)
    if section.name in _TEXTS:
        return Prose(*place, _TEXTS[section.name])
    if section.name == ".llvmir":
        return Blob(*place, "The program as LLVM bitcode, from before code generation.", "LLVM bitcode")
    return None


@cache
def _header_record(layout: Layout) -> Record[Header]:
    about = "The GPU that the program was built for: 1001 plus its CAL target. CPUs count from 2001."
    return layout.header.replacing(e_machine={"codec": Enum(container_machines()), "about": about})


class OpenClContainer(CodeObject, ElfFile):
    about = "An OpenCL 1.x program, as clGetProgramInfo returns it."

    @property
    def format(self) -> str:
        return "OpenCL 1.x container"

    @property
    def is_for_cpu(self) -> bool:
        return self.layout.machine >= _FIRST_CPU_MACHINE

    def traits(self) -> Iterable[str]:
        if self.is_for_cpu:
            return ["for the CPU"]
        return [*super().traits(), counted(len(self._placed_images), "kernel")]

    @property
    def notice(self) -> str:
        if self.is_for_cpu:
            return "This program was built for the CPU device, so it holds no GPU code."
        return super().notice

    def stated_gpu(self) -> Gpu | None:
        """Its own number or, where that is unknown, the first image's."""
        images = (CalImage(self, "", one.offset, one.symbol.entry.st_size) for one in self._placed_images)
        known = (gpu for image in images for gpu in image.tables.known_gpus())
        return container_gpu(self.tables.header.e_machine) or next(known, None)

    def header_record(self) -> Record[Header]:
        return _header_record(self.layout)

    @cached_property
    def _placed_images(self) -> list[Placed]:
        """A CPU container uses the same symbol names for things that are no CAL images."""
        placed = () if self.is_for_cpu else self.tables.placed_symbols
        return [one for one in placed if _role(one)[1] == "kernel" and one.section.name == ".text"]

    def views(self) -> Iterable[Node]:
        if self._placed_images:
            yield Kernels(self)

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return (ContainedKernel(parent, self, _role(placed)[0]) for placed in self._placed_images)

    def usages(self) -> Sequence[Usage]:
        return [kernel.usage for kernel in self.kernels(self)]

    def landmark(self) -> Node:
        kernels = self.child("kernels")
        if kernels is None:
            return super().landmark()
        return (len(kernels.children) == 1 and kernels.children[0].child("proginfo")) or kernels

    def section_node(self, parent: Node, section: Section) -> Node:
        if section.name == ".text" and self.is_for_cpu:
            return open_image(parent, section.name, section.offset, section.size)
        if section.name in _DIVIDED and section.header.sh_type == constants.SHT_PROGBITS:
            divided = SymbolSection(parent, self, section, self._parts)
            divided.about = _DIVIDED[section.name]
            return divided
        return common_section(parent, section) or super().section_node(parent, section)

    def _parts(self, parent: SymbolSection) -> Iterable[Node]:
        claims = Claims()
        for placed in self.tables.symbols_in(parent.section):
            name, role = _role(placed)
            place = (parent, f"{name}.{role}" if role else name, placed.offset, placed.symbol.entry.st_size)
            if not placed.symbol.entry.st_size:
                continue
            if refusal := claims.refusal(*place):
                yield refusal
            elif role == "kernel":
                image = open_image(parent, f"{name}.image", *place[2:])
                if isinstance(image, CalImage):
                    image.kernel_name = name
                elif not self.is_for_cpu:
                    image.error = f"{placed.symbol.name} at offset 0x{placed.offset:x} is not a CAL image."
                yield image
            elif role == "header" and placed.symbol.entry.st_size >= KERNEL_HEADER.size:
                yield RecordNode(*place[:3], KERNEL_HEADER, "The sizes of the memory that the kernel needs.")
            elif role.endswith("metadata"):
                yield MetadataText(*place)
            elif role == "amdil":
                yield IlText(*place)
            else:
                yield Blob(*place, "Data of the program.")


def _role(placed: Placed) -> tuple[str, str]:
    match = _SYMBOL.fullmatch(placed.symbol.name)
    return (match[1], match[2]) if match else (placed.symbol.name, "")


class ContainedKernel(CalKernel):
    def __init__(self, parent: Node, container: OpenClContainer, name: str) -> None:
        self._container = container
        self.name = name
        image = self._part(".text", "image")
        programs = image.programs if isinstance(image, CalImage) else []
        super().__init__(parent, container, name, programs[0] if programs else None)
        if image is not None:
            self.offset, self.size = image.offset, image.size

    def _part(self, section: str, role: str) -> Node | None:
        holder = self._container.child(section)
        return holder and holder.child(f"{self.name}.{role}")

    def parts(self) -> Mapping[str, Node | None]:
        return {
            **super().parts(),
            "image": self._part(".text", "image"),
            "header": self._part(".rodata", "header"),
            "metadata": self._part(".rodata", "metadata"),
            "amdil": self._part(".amdil", "amdil"),
        }

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        yield from super().copies(resource, amount)
        if resource == "lds" and self.encoding:
            yield from self._declared_lds(amount)
        if resource == "scratch" and self._is_gcn:
            yield from self._declared_scratch(amount)

    def _declared_scratch(self, amount: int) -> Iterable[Copy]:
        """The source's private memory, which the compiler may have kept in registers: a copy only while it agrees."""
        header, metadata = self._part(".rodata", "header"), self._part(".rodata", "metadata")
        places = ((header, "privateSize"), (header, "hwPrivateSize"), (metadata, "uavprivate"))
        nodes = (holder and holder.child(name) for holder, name in places)
        rounded = granules.round_up(amount, GCN_SCRATCH_UNIT)
        return (Copy(node, rounded) for node in nodes if node and str(node.value) == str(self.usage.scratch))

    def _declared_lds(self, amount: int) -> Iterable[Copy]:
        """What the runtime asks for at a launch (ROCclr, `initLocalPrivateRanges`). It is not rounded."""
        header, metadata = self._part(".rodata", "header"), self._part(".rodata", "metadata")
        if not isinstance(metadata, MetadataText) or metadata.has_local_arguments:
            return
        field, gpu = header and header.child("hwLocalSize"), self.require_gpu()
        granule = 4 if gpu.is_terascale else granules.lds_granule(gpu)
        if isinstance(field, Number) and granules.round_up(field.code, granule) == amount == self.usage.lds:
            amount = field.code
        yield Copy(field, amount)
        yield Copy(metadata.child("hwlocal"), amount)
