"""The one table that picks a format, by content and never by file name."""

from collections.abc import Callable
from typing import cast

from calview.core.errors import DecodeError
from calview.core.lazy import load
from calview.core.node import Node, Source
from calview.core.packed import Packed
from calview.formats.model.image import Image, RawBytes
from calview.formats.probes import (
    ARCHIVE_MAGIC,
    BUNDLE_MAGIC,
    COMPRESSED_MAGIC,
    ELF_MAGIC,
    KPACK_MAGIC,
    OFFLOAD_BINARY_MAGIC,
    THIN_ARCHIVE_MAGIC,
    ZIP_MAGIC,
    Probe,
    Read,
    gallium_layout,
    has_config,
    is_coff,
)

DEEPEST_NESTING = 8
# Parts that overlap are each decoded again, so a file that holds itself many times over must be stopped sooner.
_DEPTH_OF_AN_OVERLAP = 3
_HEAD_SIZE = 64


# The first match wins. A format's module is imported only when a file needs it.
_FORMATS: tuple[tuple[str, Callable[[Probe], bool]], ...] = (
    ("cal.image:CalImage", lambda probe: probe.machine == 125 and probe.head[4] != 2),
    ("opencl.container:OpenClContainer", lambda probe: 1001 <= probe.machine < 1100 or 2001 <= probe.machine < 2010),
    (
        "hsa.code_object:HsaCodeObject",
        lambda probe: probe.machine == 224 and probe.osabi == 64 and probe.abi_version > 0,
    ),
    # LLVM 4 wrote the HSA OS ABI for Mesa too, and before it e_machine was 0.
    (
        "mesa.code_object:MesaCodeObject",
        lambda probe: probe.machine in (0, 224) and probe.osabi in (0, 64) and has_config(probe.read),
    ),
    # lld of 2016 wrote e_machine 0 into HSA files, whose .AMDGPU.config is empty.
    (
        "hsa.early_code_object:EarlyCodeObject",
        lambda probe: probe.machine == 0 and (probe.osabi == 64 or has_config(probe.read, or_empty=True)),
    ),
    ("hsa.early_code_object:EarlyCodeObject", lambda probe: probe.machine == 224 and probe.osabi == 64),
    ("pal.code_object:PalCodeObject", lambda probe: probe.machine == 224 and probe.osabi == 65),
    ("mesa.code_object:MesaCodeObject", lambda probe: probe.machine == 224),
    ("opencl.amdcl2:Amdcl2Container", lambda probe: probe.machine in (0xAF5A, 0xAF5B)),
    ("offload.host:HostFile", lambda probe: probe.is_elf),
    (
        "offload.series:open_containers",
        lambda probe: probe.head.startswith((BUNDLE_MAGIC, COMPRESSED_MAGIC, OFFLOAD_BINARY_MAGIC)),
    ),
    ("offload.archive:Archive", lambda probe: probe.head.startswith((ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC))),
    ("offload.intermediate:Bitcode", lambda probe: probe.head.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))),
    ("offload.intermediate:SpirV", lambda probe: probe.head.startswith(b"\x03\x02\x23\x07")),
    ("offload.kpack:KpackArchive", lambda probe: probe.head.startswith(KPACK_MAGIC)),
    ("offload.zip_archive:ZipArchive", lambda probe: probe.head.startswith(ZIP_MAGIC)),
    ("offload.windows:open_windows_file", lambda probe: probe.head.startswith(b"MZ") or is_coff(probe.head)),
    ("mesa.gallium:GalliumContainer", lambda probe: gallium_layout(probe.read) is not None),
)


def open_image(parent: Node | Source, name: str, offset: int, size: int) -> Image:
    """The node for whatever these bytes are."""
    source, holder = (parent.source, parent) if isinstance(parent, Node) else (parent, parent.packed_in)
    if holder is not None and _depth(holder) >= DEEPEST_NESTING:
        raise DecodeError(f"{name} at offset 0x{offset:x} is nested more than {DEEPEST_NESTING} files deep.")

    def read(at: int, count: int) -> bytes:
        return source.content.read(offset + at, min(count, size - at))

    reference = _format_of(read, size)
    image: Image = (load(f"formats.{reference}") if reference else RawBytes)(parent, name, offset, size)
    return image


def _format_of(read: Read, size: int) -> str | None:
    head = read(0, _HEAD_SIZE).ljust(_HEAD_SIZE, b"\0")
    machine = int.from_bytes(head[18:20], "little") if head.startswith(ELF_MAGIC) and head[5] != 2 else -1
    probe = Probe(head, size, read, machine)
    return next((reference for reference, claims in _FORMATS if claims(probe)), None)


def is_known_format(start: bytes) -> bool:
    """Whether a file that starts with these bytes is worth unpacking."""
    return _format_of(lambda at, count: start[at : at + count], len(start)) is not None


def _depth(holder: Node) -> int:
    """A node that only unpacks a file is no level of its own."""
    files = (isinstance(node, Image) and not isinstance(node, Packed) for node in holder.lineage())
    return sum(files) + _DEPTH_OF_AN_OVERLAP * sum(node.is_view for node in holder.lineage())


def open_root(source: Source, name: str) -> Image:
    image = open_image(source, name, 0, source.content.size)
    if type(image) is RawBytes:
        image = cast(Image, load("formats.pasted.listing:open_unclaimed")(source, name))
    return image
