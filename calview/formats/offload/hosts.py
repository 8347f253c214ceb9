"""What files for a CPU have in common, whether they are ELF or Windows files: device code among their sections."""

from collections.abc import Iterable
from functools import cached_property

from calview.core.node import Node
from calview.core.text import counted, decode_text
from calview.formats.model.image import Image
from calview.formats.offload.entries import Container, EntryName
from calview.formats.offload.finding import Search
from calview.formats.offload.series import Embedded, Series, count_places
from calview.formats.probes import BUNDLE_MAGIC
from calview.formats.registry import open_image

ENTRY_PREFIX = decode_text(BUNDLE_MAGIC)
FAT_BINARY_ABOUT = "HIP's device code: a bundle for each source file. Host code holds their addresses."
SERIES = {
    ".hip_fatbin": FAT_BINARY_ABOUT,
    ".llvm.offloading": "Device code for the offloading linker: an offload binary for each target.",
}
MARKERS = (".rocm_kpack_ref", ".kpackrf")
HOST_ONLY = "It registers HIP kernels, but was compiled for the host only or has lost its .hip_fatbin."
FOR_NVIDIA = "Its device code is for NVIDIA GPUs."


class Host(Container):
    @cached_property
    def search(self) -> Search:
        """For device code among the program's data."""
        return Search()

    def device_traits(self) -> Iterable[str]:
        yield count_places(place for part in self.children if isinstance(part, Series) for place in part.places)
        if entries := sum(isinstance(part, Image) and is_device_entry(part.name) for part in self.children):
            yield counted(entries, "bundle entry", "bundle entries")
        if self.split_code:
            yield "code in kpack archives"

    @property
    def split_code(self) -> Image | None:
        part = self.child("kpack") if any(map(self.child, MARKERS)) else None
        return part if isinstance(part, Image) else None

    @property
    def leads_outside(self) -> bool:
        return self.split_code is not None

    def marker_nodes(self, name: str, offset: int, size: int) -> tuple[Node, Node]:
        """The section that names kpack archives, and the code that it leads to."""
        from calview.formats.offload.split import Marker, SplitCode

        marker = Marker(self, name, offset, size)
        return marker, SplitCode(self, marker)

    def entry_node(self, name: str, offset: int, size: int) -> Node:
        image = open_image(self, name, offset, size)
        image.aliases = _entry_name(name).aliases
        return image

    def entry_name(self, part: Node) -> EntryName | None:
        return _entry_name(part.name) if part.name.startswith(ENTRY_PREFIX) else None

    def landmark(self) -> Node:
        images = [child for child in self.children if isinstance(child, Image) and child.is_gpu_file]
        if not images:
            return super().landmark()
        chief = max(images, key=lambda image: (not isinstance(image, Embedded), isinstance(image, Series)))
        return chief.landmark() if isinstance(chief, Series) else chief


def _entry_name(section_name: str) -> EntryName:
    return EntryName(section_name.removeprefix(ENTRY_PREFIX))


def is_device_entry(section_name: str) -> bool:
    """With -fgpu-rdc, the older driver gives each entry a section, named after its ID."""
    return section_name.startswith(ENTRY_PREFIX) and not _entry_name(section_name).is_host
