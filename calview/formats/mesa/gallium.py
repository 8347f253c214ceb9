"""The container of Clover, Mesa's OpenCL: a list of kernels, then sections, one of which is an ELF file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import OFFSET, Enum
from calview.core.content import Splice
from calview.core.errors import CalviewError, DecodeError
from calview.core.field_types import U32
from calview.core.groups import Group
from calview.core.leaves import Blob, Text
from calview.core.node import Node, Write, splices_of
from calview.core.numbers import Number
from calview.core.records import Field, Record, RecordNode
from calview.core.text import counted, decode_text
from calview.formats.hsa.envelope import Envelope
from calview.formats.hsa.metadata_counts import required_size
from calview.formats.mesa.code_object import MesaCodeObject
from calview.formats.model.arguments import Argument, ArgumentList
from calview.formats.probes import GalliumKernel, GalliumLayout, gallium_layout, word_at

_MESA = Origin("Mesa")
_KINDS = "scalar constant global local image2d_rd image2d_wr image3d_rd image3d_wr sampler"
_VALUE_KINDS = dict.fromkeys(_KINDS.split(), "image") | {
    "scalar": "by_value",
    "constant": "global_buffer",
    "global": "global_buffer",
    "local": "dynamic_shared_pointer",
    "sampler": "sampler",
}
_SEMANTICS = "general grid_dimension grid_offset image_size image_format constant_buffer printf_buffer"


def _words(names: str) -> Enum:
    return Enum(dict(enumerate(names.split())))


class _ArgumentRow(NamedTuple):
    type: int
    size: int
    target_size: int
    target_align: int
    semantic: int


class _SectionRow(NamedTuple):
    size: int
    data_size: int


_PLACE = Record(
    Field("section", U32, "The id of the section that holds the kernel's code."),
    Field("offset", U32, "Where the kernel starts in that section's .text.", OFFSET),
    Field("argument_count", U32, "How many arguments follow, with those that the runtime adds."),
    origin=_MESA,
)
_ARGUMENT = Record(
    Field("type", U32, "What kind of argument this is.", _words(_KINDS)),
    Field("size", U32, "Its size on the host, in bytes."),
    Field("target_size", U32, "Its size on the GPU, in bytes."),
    Field("target_align", U32, "Its alignment on the GPU, in bytes."),
    Field("ext_type", U32, "How it is widened to its size on the GPU.", _words("zero_ext sign_ext")),
    Field("semantic", U32, "Whether the program passes it, or what the runtime puts there.", _words(_SEMANTICS)),
    row=_ArgumentRow,
    origin=_MESA,
)
# Mesa merged the kinds of image at some point after it added attributes, and no field tells which side a file is on.
_NEWER_ARGUMENT = _ARGUMENT.replacing(type={"codec": _words("scalar constant global local")})
_SECTION = Record(
    Field("id", U32, "The number by which kernels refer to this section."),
    Field("type", U32, "What it holds. Executable code is 0 before Mesa 17, and 2 since."),
    Field("size", U32, "Bytes in its contents."),
    Field("data_size", U32, "Bytes that follow."),
    row=_SectionRow,
    origin=_MESA,
)
_PROGRAM_HEADER = Record(Field("num_bytes", U32, "Bytes in the ELF file that follows."), origin=_MESA)


def _count(parent: Node, name: str, offset: int, about: str) -> Number:
    number = Number(parent, name, offset, 4, about=about)
    number.origin = _MESA
    return number


class KernelEntry(ArgumentList):
    about = "What the runtime must know to call one kernel."

    def __init__(self, container: "GalliumContainer", kernel: GalliumKernel) -> None:
        name = decode_text(kernel.name) + ".metadata"
        super().__init__(container, name, container.offset + kernel.start, kernel.end - kernel.start)
        self._base = container.offset
        self._kernel = kernel
        self._side_size = container.layout.side_size

    @property
    def summary(self) -> str:
        return counted(len(self._arguments), "argument")

    @property
    def _arguments(self) -> range:
        return range(self._base + self._kernel.place + _PLACE.size, self.end, _ARGUMENT.size)

    def arguments(self) -> Sequence[Argument]:
        """No offsets are given: they depend on the version of LLVM, which the container does not state."""
        record, found = _NEWER_ARGUMENT if self._side_size else _ARGUMENT, []
        for index, offset in enumerate(self._arguments):
            row = record.read(self, offset)
            kind = _VALUE_KINDS.get(record.fields[0].codec.meaning(row.type), "unknown")
            if row.semantic:
                kind = f"hidden_{record.fields[-1].codec.meaning(row.semantic) or 'unknown'}"
            found.append(Argument(index, None, None, kind, None, row.target_size))
        return found

    def decode(self) -> Iterable[Node]:
        kernel = self._kernel
        yield from self._text("name", kernel.start, kernel.attributes, "The kernel's name.")
        if self._side_size:
            yield from self._text("attributes", kernel.attributes, kernel.group_size, "Its attributes in the source.")
            start, end = self._base + kernel.group_size, self._base + kernel.place
            about = "The only size of work-group that the kernel may be launched with, or zeros."
            yield Group(self, "reqd_work_group_size", start, end - start, self._sides, about)
        yield from _PLACE.nodes(self, self._base + kernel.place)
        record = _NEWER_ARGUMENT if self._side_size else _ARGUMENT
        for number, offset in enumerate(self._arguments):
            row = record.read(self, offset)
            summary = f"{record.fields[0].codec.meaning(row.type) or f'type {row.type}'}, {counted(row.size, 'byte')}"
            yield RecordNode(self, f"argument{number}", offset, record, "One argument of the kernel.", summary)

    def _text(self, name: str, start: int, end: int, about: str) -> Iterator[Node]:
        yield _count(self, f"{name}_size", self._base + start, "Bytes in the text that follows.")
        text = Text(self, name, self._base + start + 4, end - start - 4, about)
        text.resizable = True
        yield text

    def _sides(self, group: Node) -> Iterator[Node]:
        yield _count(group, "count", group.offset, "How many sides follow.")
        for number, offset in enumerate(range(group.offset + 4, group.end, self._side_size)):
            yield Number(group, str(number), offset, self._side_size, about="Work-items along one axis.")

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """Only its texts can grow, and each follows its length."""
        splices = splices_of(writes)
        for write in writes:
            if write.growth:
                splices.append(Splice(write.node.offset - 4, 4, U32.build(write.node.size + write.growth)))
        return splices


class GalliumSection(Node):
    about = "A section of the container."

    def __init__(self, parent: Node, number: int, offset: int) -> None:
        self.row = _SECTION.read(parent, offset)
        super().__init__(parent, f"section{number}", offset, _SECTION.size + self.row.data_size)

    @property
    def summary(self) -> str:
        return counted(self.row.size, "byte")

    def decode(self) -> Iterable[Node]:
        yield from _SECTION.nodes(self, self.offset)
        start = self.offset + _SECTION.size
        head = self.source.content.read(start, min(8, self.end - start))
        if head[4:] == b"\x7fELF":
            yield from _PROGRAM_HEADER.nodes(self, start)
            yield MesaCodeObject(self, "elf", start + 4, self.end - start - 4)
        elif head:
            what = "LLVM bitcode" if head.startswith(b"BC\xc0\xde") else ""
            yield Blob(self, "data", start, self.end - start, "The section's contents.", what)

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        if self.error:
            return super().resize(writes)
        growth, start = sum(write.growth for write in writes), self.offset + _SECTION.size
        return [
            *splices_of(writes),
            *_SECTION.patch(self.offset, size=self.row.size + growth, data_size=self.row.data_size + growth),
            *_PROGRAM_HEADER.patch(start, num_bytes=word_at(self.source.content.read, start) + growth),
        ]


class GalliumContainer(Envelope):
    about = "An OpenCL program as Mesa's Clover returns it from clGetProgramInfo."
    is_elastic = True

    @property
    def format(self) -> str:
        return "Gallium container"

    def traits(self) -> Iterable[str]:
        return [*super().traits(), counted(len(self.layout.kernels), "kernel")]

    @cached_property
    def layout(self) -> GalliumLayout:
        read = self.source.content.read
        if layout := gallium_layout(lambda at, size: read(self.offset + at, min(size, self.size - at))):
            return layout
        raise DecodeError(f"The list of kernels at offset 0x{self.offset:x} does not lead to a section of code.")

    @cached_property
    def inner(self) -> MesaCodeObject | None:
        files = (child.child("elf") for child in self.children if isinstance(child, GalliumSection))
        return next((file for file in files if isinstance(file, MesaCodeObject)), None)

    @property
    def notice(self) -> str:
        if self.inner is None:
            return "This program is not linked yet, so it holds no GPU code."
        try:
            is_uneven = len({len(run.pairs) for run in self.inner.runs}) > 1
        except CalviewError:
            is_uneven = False
        if is_uneven:
            return "The kernels have unequal numbers of register pairs, but Clover gives each an equal share."
        return super().notice

    def kernel_parts(self, name: str) -> Mapping[str, Node | None]:
        return {"metadata": self.child(f"{name}.metadata")}

    def required_group_size(self, name: str) -> int | None:
        entry = self.child(f"{name}.metadata") if self.layout.side_size else None
        sides = entry and entry.child("reqd_work_group_size")
        return required_size([side.value for side in sides.children[1:]]) if sides else None

    def decode(self) -> Iterable[Node]:
        yield from self.views()
        yield _count(self, "kernel_count", self.offset, "How many kernels are listed.")
        yield from map(partial(KernelEntry, self), self.layout.kernels)
        count = _count(self, "section_count", self.offset + self.layout.sections, "How many sections follow.")
        yield count
        offset = count.end
        for number in range(count.code):
            section = GalliumSection(self, number, offset)
            offset = section.end
            yield section
            if offset > self.end:
                return
        if offset < self.end and self.layout.side_size:
            about = "The formats of printf calls, and whether their strings are written to the buffer."
            yield Blob(self, "printf_infos", offset, self.end - offset, about)
