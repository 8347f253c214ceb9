"""Entry IDs: how a container says which target each of its parts is for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.errors import CalviewError, EditError
from calview.core.leaves import Text
from calview.core.node import Node, Source, Write
from calview.core.text import encode_text, shorten
from calview.formats.model.image import Image, RawBytes
from calview.formats.registry import open_image
from calview.gpu.processors import (
    Gpu,
    gpu_by_isa_version,
    gpu_by_name,
    gpu_by_subarch,
    subarch_in,
    subarch_of,
    subarch_suits,
)
from calview.gpu.targets import Target, parse_target

CLANG = Origin("Clang's offloading documentation")
LONGEST_ID = 1024
# The number of hyphens in the triple varies, and a generic processor's name has hyphens of its own.
_TARGET_ID = re.compile(r"(?:^|-)((?:gfx\d|sm_\d|amdgcnspirv).*)", re.DOTALL)
_LAST_WORD = re.compile(r"(?:^|-)([^-:]+)(:.*)?$", re.DOTALL)


@lru_cache(maxsize=256)
def _parse(text: str) -> tuple[str, Target | None]:
    """A library repeats the same few IDs in every bundle."""
    match = _TARGET_ID.search(text)
    if match is None and (gpu := gpu_by_subarch(subarch_in(text))):
        return gpu.name, parse_target(gpu.name)
    if match is None and not ((match := _LAST_WORD.search(text)) and gpu_by_name(match[1])):
        return "", None
    target_id = text[match.start(1) :]
    try:
        return target_id, parse_target(target_id)
    except CalviewError:
        return target_id, None


class EntryName(NamedTuple):
    """An entry's ID, such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-, or just the target ID at its end."""

    text: str

    @property
    def is_host(self) -> bool:
        return self.text.startswith("host-")

    @property
    def target_id(self) -> str:
        """As it is spelt there, even if calview does not know the processor."""
        return _parse(self.text)[0]

    @property
    def target(self) -> Target | None:
        return _parse(self.text)[1]

    @property
    def has_known_processor(self) -> bool:
        """LLVM's V2 spells an ISA version as a name, such as gfx907 for gfx906 with xnack."""
        processor = re.split("[:+]", self.target_id)[0]
        version = re.fullmatch(r"gfx(\d)(\d)(\d)", processor)
        return bool(gpu_by_name(processor) or (version and gpu_by_isa_version(*map(int, version.groups()))))

    def renamed(self, gpu: Gpu, target_id: str) -> str:
        """With another target ID at its end, and in a triple of the newer form, the other processor's number."""
        prefix, subarch = self.text.removesuffix(self.target_id), subarch_in(self.text)
        is_named_once = bool(subarch) and prefix == self.text
        if subarch and (is_named_once or not subarch_suits(subarch, gpu)):
            prefix = prefix.replace(f"amdgpu{subarch}", f"amdgpu{subarch_of(gpu.name)}", 1)
        if is_named_once and target_id == gpu.name:
            return prefix
        return prefix + ("-" if prefix and not prefix.endswith("-") else "") + target_id

    @property
    def short(self) -> str:
        """The name of the entry's node."""
        return shorten(self.target_id or self.text.partition("-")[0] or "image", 80)

    @property
    def aliases(self) -> tuple[str, ...]:
        short = self.short
        return (short, short.partition(":")[0], self.text)


class EntryId(Text):
    """The text by which a runtime picks an entry. Setting it renames the entry's node."""

    resizable = True
    origin = CLANG

    @property
    def target(self) -> Target | None:
        return EntryName(self.value).target

    def retargeted(self, target: Target) -> str:
        return EntryName(self.value).renamed(target.gpu, str(target))

    def encode(self, text: str) -> Sequence[Write]:
        if len(encode_text(text)) > LONGEST_ID or "\0" in text:
            raise EditError(f"An entry's ID has at most {LONGEST_ID:,} bytes, and no NUL.")
        return super().encode(text)


class Container(Image):
    """An image that labels each of its parts with a target."""

    def entry_name(self, part: Node) -> EntryName | None:
        raise NotImplementedError

    @property
    def former_bundle(self) -> Node | None:
        """For what was a bundle before its entries went into kpack archives: the node that stands for it."""
        return None

    def entry_id(self, part: Node) -> EntryId | None:
        """None where the label is not stored as text of its own."""
        return None


def open_entry(parent: Node | Source, name: EntryName, offset: int, size: int) -> Image:
    """The image that a container lists under `name`."""
    image = open_image(parent, name.short, offset, size)
    image.aliases = name.aliases
    if isinstance(image, RawBytes) and name.target:
        image.error = f"{name.short} at offset 0x{offset:x} is neither a code object nor bitcode."
    return image


def entry_name_of(image: Node) -> EntryName | None:
    return image.parent.entry_name(image) if isinstance(image.parent, Container) else None


def entry_id_of(image: Node) -> EntryId | None:
    """The ID under which a bundle or an offload binary lists a code object."""
    return image.parent.entry_id(image) if isinstance(image.parent, Container) else None
