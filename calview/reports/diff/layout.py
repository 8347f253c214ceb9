"""The parts of a file that only follow from others: offsets, sizes, padding and tables of names."""

import re

from calview.core.leaves import Gap
from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.code.sections import Padding
from calview.formats.elf.headers import SectionHeader, SegmentTable
from calview.formats.elf.references import PRIVATE_PREFIX
from calview.formats.elf.sections import DynamicTable, StringTable, SymbolEntry
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.model.listing import Code
from calview.formats.offload.fat_binary import SECTION_NAME, FatBinary, MovedBundles
from calview.formats.offload.host import HostFile
from calview.reports.diff.addresses import patch_of

# Fields that say where something is or how large, and tables that are worked out from others.
_LAYOUT = frozenset(
    {
        *("e_entry", "e_phoff", "e_shoff", "e_phnum", "e_shnum", "e_shstrndx"),
        *("p_offset", "p_vaddr", "p_paddr", "p_filesz", "p_memsz"),
        *("sh_name", "sh_addr", "sh_offset", "sh_size", "sh_link", "sh_info"),
        *("st_name", "st_value", "st_size", "st_shndx", "r_offset"),
        *("descsz", "d_offset", "d_size", "marker"),
        *(".hash", ".gnu.hash", ".llvm_addrsig"),
    }
)
_CONTAINER_LAYOUT = re.compile(r"(?:^|_)(?:offset|size|count|hash)$")
# Clang names a HIP symbol for a hash of its command line.
_BUILD_HASH = "__hip_cuid_"
_SHN_ABS = 0xFFF1
# Zeros, s_nop and s_code_end, which fill the room between functions.
_PADDING = re.compile(rb"(?:\0\0(?:\0\0|[\x80\x9f]\xbf))*+")


def is_layout(node: Node) -> bool:
    parent = node.parent
    if isinstance(node, Gap):
        return not any(chunk.strip(b"\0") for chunk in node.source.content.chunks(node.offset, node.size))
    if isinstance(node, Padding | MovedBundles) or (isinstance(parent, FatBinary) and node.is_minor):
        return True
    if isinstance(node.nearest(Image), HostFile) and _follows_bundles(node):
        return True
    if isinstance(node, Code):
        return node.is_minor and _PADDING.fullmatch(node.data) is not None
    if isinstance(parent, SymbolEntry) and node.name == "st_value":
        return bool(parent.row.st_shndx != _SHN_ABS)
    if not isinstance(node.nearest(Image), CodeObject) and _CONTAINER_LAYOUT.search(node.name):
        return isinstance(node, Number) or node.name == "hash"
    is_dynamic = node.name == "d_val" and node.nearest(DynamicTable) is not None
    return node.name in _LAYOUT or is_dynamic or isinstance(parent, StringTable)


def _follows_bundles(node: Node) -> bool:
    """What a host file changes when a bundle moves to a segment of its own."""
    if isinstance(node, SectionHeader):
        return node.name == SECTION_NAME and node.ordinal > 1
    return isinstance(node, SegmentTable) or (node.name == "binary" and isinstance(node, Number))


def is_incidental(node: Node) -> bool:
    """Whether it means nothing that only one of two files has this."""
    name = patch.place.holder if (patch := patch_of(node)) else node.name
    is_label = isinstance(node, SymbolEntry) and (not node.row.st_name or name.startswith(PRIVATE_PREFIX))
    return is_label or name.startswith(_BUILD_HASH) or is_layout(node)
