"""What an OpenCL 1.x container stores beside each kernel's image: a header, and metadata as text."""

import re
from collections.abc import Iterable, Sequence

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import HEX
from calview.core.errors import EditError
from calview.core.field_types import Int32ul
from calview.core.leaves import Prose, Text
from calview.core.node import Node, Write
from calview.core.records import Field, Record
from calview.core.text import decode_text

_FLAGS = (
    BitField("LIMIT_WORKGROUP", bits(0), "The size of a work-group is limited."),
    BitField("PRINTF_OUTPUT", bits(1), "The kernel calls printf."),
    BitField("PRIVATE_FIXED", bits(2), "The size of private memory is fixed."),
    BitField("ABI_64BIT", bits(3), "Pointers have 64 bits."),
    BitField("IMAGE_ENABLE", bits(6), "The kernel uses images."),
)
KERNEL_HEADER = Record(
    Field("privateSize", Int32ul, "Bytes of private memory that are emulated in a buffer."),
    Field("localSize", Int32ul, "Bytes of local memory that are emulated in a buffer."),
    Field("hwPrivateSize", Int32ul, "Bytes of private memory in hardware. It nearly always equals uavprivate."),
    Field("hwLocalSize", Int32ul, "Bytes of local memory in hardware. It equals the metadata's hwlocal."),
    Field("flags", Int32ul, "What the kernel needs of the runtime.", HEX, _FLAGS),
    Field("version", Int32ul, "The version of this header, which is 1."),
    Field("regionSize", Int32ul, "Bytes of region (GDS) memory that are emulated."),
    Field("hwRegionSize", Int32ul, "Bytes of region (GDS) memory in hardware."),
    origin=Origin("ROCclr"),
)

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


class MetadataText(Prose):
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
