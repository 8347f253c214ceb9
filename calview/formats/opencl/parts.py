"""What an OpenCL 1.x container stores beside each kernel's image: a header, and metadata as text."""

import re
from collections.abc import Iterable, Sequence

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import HEX, parse_integer
from calview.core.errors import EditError
from calview.core.field_types import U32
from calview.core.leaves import Prose, Text
from calview.core.node import Node, Write
from calview.core.records import Field, Record
from calview.core.text import decode_text
from calview.formats.code import IL_CAUTION
from calview.formats.model.arguments import Argument, ArgumentList

_FLAGS = (
    BitField("LIMIT_WORKGROUP", bits(0), "The size of a work-group is limited."),
    BitField("PRINTF_OUTPUT", bits(1), "The kernel calls printf."),
    BitField("PRIVATE_FIXED", bits(2), "The size of private memory is fixed."),
    BitField("ABI_64BIT", bits(3), "Pointers have 64 bits."),
    BitField("IMAGE_ENABLE", bits(6), "The kernel uses images."),
)
KERNEL_HEADER = Record(
    Field("privateSize", U32, "Bytes of private memory that are emulated in a buffer."),
    Field("localSize", U32, "Bytes of local memory that are emulated in a buffer."),
    Field("hwPrivateSize", U32, "Bytes of private memory in hardware. It nearly always equals uavprivate."),
    Field("hwLocalSize", U32, "Bytes of local memory in hardware. It equals the metadata's hwlocal."),
    Field("flags", U32, "What the kernel needs of the runtime.", HEX, _FLAGS),
    Field("version", U32, "The version of this header, which is 1."),
    Field("regionSize", U32, "Bytes of region (GDS) memory that are emulated."),
    Field("hwRegionSize", U32, "Bytes of region (GDS) memory in hardware."),
    origin=Origin("ROCclr"),
)

# Which field of an argument's line has the number of its constant buffer. The offset follows it.
_BUFFER_FIELDS = {"pointer": 3, "value": 3, "image": 4, "counter": 3}
_ELEMENT_SIZES = {f"{sign}{8 * size}": size for sign in "iu" for size in (1, 2, 4, 8)} | {
    "float": 4,
    "double": 8,
    "struct": 1,
}
_MEMORY_SIZE = re.compile(rb"(;memory:(hwlocal|hwprivate|hwregion|uavprivate)):")
_TAGS = {
    "ARGSTART": "Opens the metadata of one function.",
    "ARGEND": "Closes the metadata of one function.",
    "version": "The version of this metadata's format.",
    "device": "The GPU that the kernel was compiled for.",
    "uniqueid": "A number that tells the program's functions apart.",
    "memory": "A flag about memory, or how much of one kind the kernel needs.",
    "hwlocal": "Bytes of LDS that the kernel declares. Arguments that point to local memory come on top.",
    "hwprivate": "Bytes of private memory in hardware.",
    "hwregion": "Bytes of region (GDS) memory in hardware.",
    "uavprivate": "Bytes of private memory that go through a UAV.",
    "pointer": "An argument that is a pointer: its name, its type, and where it is passed.",
    "value": "An argument that is passed by value: its name, its type, and where it is passed.",
    "image": "An argument that is an image: its name, its kind, and where it is passed.",
    "sampler": "A sampler that the kernel takes or declares.",
    "counter": "An argument that is an atomic counter.",
    "constarg": "Marks an argument as const.",
    "cws": "The size of work-group that the kernel requires, in x, y and z.",
    "WavesPerSimdHint": "A hint about how many waves should share a SIMD.",
    "function": "The functions that the kernel consists of, by number.",
    "uavid": "The number of the UAV that global memory goes through by default.",
    "printfid": "The number of the UAV that printf writes to.",
    "cbid": "The number of the UAV that constant data is read through.",
    "privateid": "The number of the UAV that private memory goes through.",
    "reflection": "An argument's number, and its type as the source wrote it.",
}


def _argument(index: int, tag: str, fields: Sequence[str], type_name: str | None) -> Argument:
    def number(at: int) -> int | None:
        return parse_integer(fields[at]) if at < len(fields) else None

    kind, size = tag, None
    if tag == "pointer":
        kind = "dynamic_shared_pointer" if fields[5:6] == ["hl"] else "global_buffer"
    elif tag == "value":
        kind, size = "by_value", (number(2) or 0) * _ELEMENT_SIZES.get("".join(fields[1:2]), 0) or None
    at = _BUFFER_FIELDS[tag]
    return Argument(index, fields[0] or None, type_name, kind, number(at + 1), size, f"cb{number(at)}")


class IlText(Prose):
    about = "The kernel as IL text."
    resizable = True

    @property
    def caution(self) -> str:
        return IL_CAUTION


class MetadataText(Prose, ArgumentList):
    """Lines of `;tag:field:field`. Each is a child, named by its tag."""

    about = "What the runtime must know to call the kernel, as lines of text."
    is_elastic = True

    def decode(self) -> Iterable[Node]:
        offset = self.offset
        for line in self.data.splitlines(keepends=True):
            yield MetadataLine(self, offset, line)
            offset += len(line)

    @property
    def has_local_arguments(self) -> bool:
        """The compiler cannot know their sizes, so it then allocates all the LDS that there is."""
        return any(line.name == "pointer" and line.text.split(":")[5:6] == ["hl"] for line in self.children)

    def arguments(self) -> Sequence[Argument]:
        """A sampler has a line too if the kernel declares it. One that is an argument also has a `value` line."""
        lines = [(line.name, line.text.split(":")) for line in self.children]
        types = {fields[0]: ":".join(fields[1:]) for tag, fields in lines if tag == "reflection"}
        listed = ((tag, fields) for tag, fields in lines if tag in _BUFFER_FIELDS)
        return [_argument(index, tag, fields, types.get(str(index))) for index, (tag, fields) in enumerate(listed)]


class MetadataLine(Text):
    """Its value is what follows the tag. A line that gives the size of one kind of memory is named for that kind."""

    resizable = True

    def __init__(self, parent: Node, offset: int, line: bytes) -> None:
        tag, colon, _ = line.partition(b":")
        name = decode_text(tag[1:]) if colon and tag.startswith(b";") else ""
        if size := _MEMORY_SIZE.match(line):
            tag, name = size[1], decode_text(size[2])
            self.aliases = ("memory",)
        super().__init__(parent, name or "line", offset, len(line), _TAGS.get(name, "A line of the kernel's metadata."))
        self.before = len(tag) + 1 if name else 0
        self.after = len(line) - len(line.rstrip(b"\r\n"))

    def encode(self, text: str) -> Sequence[Write]:
        if "\n" in text or "\r" in text:
            raise EditError("A line cannot hold a line break.")
        return super().encode(text)
