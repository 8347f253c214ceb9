"""The one table that picks a format, by content and never by file name."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.core.source import Source
from calview.formats.image import Image, RawBytes

DEEPEST_NESTING = 8
_HEAD_SIZE = 64


class Probe(NamedTuple):
    """The start of some bytes, padded with zeros, and a way to read further."""

    head: bytes
    size: int
    read: Callable[[int, int], bytes]

    @property
    def is_elf(self) -> bool:
        return self.head.startswith(b"\x7fELF")

    @property
    def machine(self) -> int:
        """`e_machine`, or -1 for anything but little-endian ELF."""
        return int.from_bytes(self.head[18:20], "little") if self.is_elf and self.head[5] != 2 else -1

    @property
    def osabi(self) -> int:
        return self.head[7]

    @property
    def abi_version(self) -> int:
        return self.head[8]


# The first match wins. A format's module is imported only when a file needs it.
_FORMATS: tuple[tuple[str, Callable[[Probe], bool]], ...] = (
    ("cal.image:CalImage", lambda probe: probe.machine == 125 and probe.head[4] != 2),
    ("opencl.container:OpenClContainer", lambda probe: 1001 <= probe.machine < 1100 or 2001 <= probe.machine < 2010),
    (
        "hsa.code_object:HsaCodeObject",
        lambda probe: probe.machine == 224 and probe.osabi == 64 and probe.abi_version > 0,
    ),
    ("hsa.early_code_object:EarlyCodeObject", lambda probe: probe.machine == 224 and probe.osabi == 64),
    ("pal.code_object:PalCodeObject", lambda probe: probe.machine == 224 and probe.osabi == 65),
    ("mesa.code_object:MesaCodeObject", lambda probe: probe.machine == 224),
    ("opencl.amdcl2:Amdcl2Container", lambda probe: probe.machine in (0xAF5A, 0xAF5B)),
    ("elf.file:ElfFile", lambda probe: probe.is_elf),
)


def load(reference: str) -> type:
    """The class that `module:Class` names, within `calview.formats`."""
    module, _, name = reference.partition(":")
    found: type = getattr(import_module(f"calview.formats.{module}"), name)
    return found


def open_image(parent: Node | Source, name: str, offset: int, size: int) -> Image:
    """The node for whatever these bytes are."""
    source, holder = (parent.source, parent) if isinstance(parent, Node) else (parent, parent.packed_in)
    if holder is not None and sum(isinstance(node, Image) for node in holder.lineage()) >= DEEPEST_NESTING:
        raise DecodeError(f"{name} at offset 0x{offset:x} is nested more than {DEEPEST_NESTING} files deep.")

    def read(at: int, count: int) -> bytes:
        return source.content.read(offset + at, min(count, size - at))

    probe = Probe(read(0, _HEAD_SIZE).ljust(_HEAD_SIZE, b"\0"), size, read)
    kind = next((load(reference) for reference, claims in _FORMATS if claims(probe)), RawBytes)
    image: Image = kind(parent, name, offset, size)
    return image


def open_root(source: Source, name: str) -> Image:
    return open_image(source, name, 0, source.content.size)
