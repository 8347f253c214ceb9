"""What tells the formats apart, Mesa's among them, which have no magic number. Every file is opened through this."""

from collections.abc import Callable
from typing import NamedTuple

from calview.core.errors import DecodeError

Read = Callable[[int, int], bytes]

CONFIG_SECTION = ".AMDGPU.config"
ARGUMENT_SIZE = 24
_SECTION_HEADER_SIZE = 16
_MOST_ENTRIES = 1 << 16
_LONGEST_NAME = 1 << 16


def has_config(read: Read, *, or_empty: bool = False) -> bool:
    """Whether a little-endian ELF file has register pairs in `.AMDGPU.config`. Early HSA files have an empty one."""
    from calview.formats.elf.layout import layout_for

    head = read(0, 64).ljust(64, b"\0")
    layout = layout_for(head[4] == 2, False, int.from_bytes(head[18:20], "little"))
    header = layout.header.unpack(head)
    sections = layout.section.unpack_all(read(header.e_shoff, header.e_shnum * layout.section.size))
    if header.e_shstrndx >= len(sections):
        return False
    names, wanted = sections[header.e_shstrndx].sh_offset, CONFIG_SECTION.encode() + b"\0"
    candidates = (section for section in sections if section.sh_size or or_empty)
    return any(read(names + section.sh_name, len(wanted)) == wanted for section in candidates)


class GalliumKernel(NamedTuple):
    """Where the parts of one kernel's entry start. In the older layout, attributes and group size are empty."""

    name: bytes
    start: int
    attributes: int
    group_size: int
    place: int
    end: int


class GalliumLayout(NamedTuple):
    kernels: list[GalliumKernel]
    sections: int
    """Where the count of sections is."""
    side_size: int
    """Bytes in each side of the required group size, a size_t of the host. 0 in the older layout."""


def word_at(read: Read, offset: int) -> int:
    data = read(offset, 4)
    if len(data) < 4:
        raise DecodeError(f"The file ends within the number at offset 0x{offset:x}.")
    return int.from_bytes(data, "little")


def gallium_layout(read: Read) -> GalliumLayout | None:
    """No field gives the version, so each layout is tried until one leads to a section of code."""
    for side_size in (8, 4, 0):
        try:
            if layout := _try_layout(read, side_size):
                return layout
        except DecodeError:
            continue
    return None


def _try_layout(read: Read, side_size: int) -> GalliumLayout | None:
    def after_list(offset: int, item_size: int) -> int:
        return offset + 4 + word_at(read, offset) * item_size

    count, offset, kernels = word_at(read, 0), 4, []
    if count > _MOST_ENTRIES:
        return None
    for _ in range(count):
        length = word_at(read, offset)
        if not 0 < length < _LONGEST_NAME or b"\0" in (name := read(offset + 4, length)):
            return None
        attributes = group_size = place = offset + 4 + length
        if side_size:
            group_size = after_list(attributes, 1)
            if word_at(read, group_size) != 3:
                return None
            place = after_list(group_size, side_size)
        kernels.append(GalliumKernel(name, offset, attributes, group_size, place, after_list(place + 8, ARGUMENT_SIZE)))
        offset = kernels[-1].end
    data = read(offset + 4 + _SECTION_HEADER_SIZE, 8)
    is_code = data[4:] == b"\x7fELF" or data[:4] == b"BC\xc0\xde"
    return GalliumLayout(kernels, offset, side_size) if is_code and 0 < word_at(read, offset) < _MOST_ENTRIES else None


BUNDLE_MAGIC, COMPRESSED_MAGIC, OFFLOAD_BINARY_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB", b"\x10\xff\x10\xad"
ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC = b"!<arch>\n", b"!<thin>\n"
ELF_MAGIC, KPACK_MAGIC, ZIP_MAGIC = b"\x7fELF", b"KPAK", b"PK\3\4"


class Probe(NamedTuple):
    """The start of some bytes, padded with zeros, and a way to read further."""

    head: bytes
    size: int
    read: Callable[[int, int], bytes]
    machine: int
    """`e_machine`, or -1 for anything but little-endian ELF."""

    @property
    def is_elf(self) -> bool:
        return self.head.startswith(ELF_MAGIC)

    @property
    def osabi(self) -> int:
        return self.head[7]

    @property
    def abi_version(self) -> int:
        return self.head[8]


def is_coff(head: bytes) -> bool:
    """An object for Windows on x86-64 or ARM64: it has no optional header. The last form is /bigobj's."""
    is_plain = head.startswith((b"\x64\x86", b"\x64\xaa")) and head[16:18] == b"\0\0"
    return is_plain or head.startswith(b"\0\0\xff\xff\x02\0")
