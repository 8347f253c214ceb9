"""An ELF file for a CPU: an executable, a library or an object, which may carry device code."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import LimitReached, Node, Write, splices_of
from calview.core.text import counted, decode_text
from calview.formats.elf import constants, resizing
from calview.formats.elf.file import ElfFile
from calview.formats.elf.rows import Section
from calview.formats.model.image import Image
from calview.formats.offload.entries import Container, EntryName
from calview.formats.offload.fat_binary import FatBinary, MovedBundles, loaded_sections
from calview.formats.offload.finding import Place, Search, container_at
from calview.formats.offload.series import Embedded, Series, count_places
from calview.formats.offload.wrappers import WRAPPER, WRAPPERS_SECTION, Wrappers, followed_in_object
from calview.formats.probes import BUNDLE_MAGIC
from calview.formats.registry import open_image

_ENTRY_PREFIX = decode_text(BUNDLE_MAGIC)
_SHT_LLVM_OFFLOADING, _SHT_CREL = 0x6FFF4C0B, 0x40000014
_ROLES = {1: "host object", 2: "host executable", 3: "host library"}
_PT_INTERP = 3
_SERIES = {
    ".hip_fatbin": FatBinary.about,
    ".llvm.offloading": "Device code for the offloading linker: an offload binary for each target.",
}
_NEVER_DEVICE_CODE = (".eh_frame", ".gcc_except_table", ".got", ".nv_fatbin", ".debug_", ".zdebug_", ".gnu", ".gdb")
_LONGEST_STRINGS_READ = 16 << 20

# The first sign that a file shows gives the reason why it has no device code.
_SIGNS_OF_HIDDEN_CODE = {
    ".rocm_kpack_ref": "Its device code was moved out into the kpack archives that .rocm_kpack_ref names.",
    ".hip_fatbin": "Its .hip_fatbin has no bytes in the file, as in a file of debug information or a stripped one.",
    ".hipFatBinSegment": "It registers HIP kernels, but was compiled for the host only or has lost its .hip_fatbin.",
}
_SECTION_SIGNS = _SIGNS_OF_HIDDEN_CODE | {".nv_fatbin": "Its device code is for NVIDIA GPUs."}
_NAME_SIGNS = {
    b"libamdhip64.so": "It uses the HIP runtime, so its kernels are in other files or are compiled as it runs.",
    b"libhsa-runtime64.so": "It uses the HSA runtime, so it may load code objects from other files.",
    b"libOpenCL.so": "It uses OpenCL, whose kernels are usually compiled as the program runs.",
}


class HostFile(ElfFile, Container):
    """Also any other ELF file that no GPU format claims."""

    @cached_property
    def _sections(self) -> list[Section]:
        try:
            return self.tables.sections
        except DecodeError:
            return []

    def _range_of(self, section: Section) -> Node:
        return Node(self, section.name, section.offset, max(min(section.end, self.end) - section.offset, 0))

    def _is_series(self, section: Section) -> bool:
        """HCC's `.kernel` is a name that other programs use too, and objcopy adds a section under any name."""
        header = section.header
        if section.name in _SERIES or header.sh_type == _SHT_LLVM_OFFLOADING:
            return section.size > 0
        is_added = header.sh_type == constants.SHT_PROGBITS and not header.sh_flags & constants.SHF_ALLOC
        if section.name == ".kernel" or (is_added and not section.name.startswith((_ENTRY_PREFIX, ".debug_"))):
            return container_at(self._range_of(section), section.offset) is not None
        return False

    @cached_property
    def _device_sections(self) -> list[Section]:
        return [section for section in self._sections if self._is_series(section) or _is_device_entry(section)]

    @cached_property
    def _search(self) -> Search:
        return Search()

    @cached_property
    def _embedded(self) -> dict[int, list[Place]]:
        """By section number: what `xxd -i`, `.incbin`, objcopy or OpenMP's linker put among the program's data."""
        searched = (
            section
            for section in self._sections
            if section.header.sh_type == constants.SHT_PROGBITS
            and not section.header.sh_flags & constants.SHF_EXECINSTR
            and not section.name.startswith(_NEVER_DEVICE_CODE)
            and not self._is_series(section)
        )
        return {one.number: places for one in searched if (places := self._search.all(self._range_of(one)))}

    @cached_property
    def _unlisted(self) -> list[Place]:
        """A file that was cut short has lost its section headers, which come last, so all of it is searched."""
        if any(section.header_offset is not None for section in self._sections[1:]):
            return []
        start = min(self.offset + self.layout.header.size, self.end)
        return self._search.all(Node(self, "", start, self.end - start))

    @property
    def is_gpu_file(self) -> bool:
        return bool(self._device_sections or self._embedded or self._unlisted)

    @property
    def format(self) -> str:
        if not self.is_gpu_file:
            return super().format
        try:
            is_program = any(segment.header.p_type == _PT_INTERP for segment in self.tables.segments)
        except DecodeError:
            return "host file"
        return _ROLES.get(2 if is_program else self.tables.header.e_type, "host file")

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        if self.is_gpu_file:
            yield count_places(place for part in self.children if isinstance(part, Series) for place in part.places)
            if entries := sum(map(_is_device_entry, self._device_sections)):
                yield counted(entries, "bundle entry", "bundle entries")

    @property
    def notice(self) -> str:
        if self.is_gpu_file:
            return ""
        return " ".join([super().notice, *islice(self._reasons(), 1)])

    @property
    def hidden_code(self) -> str:
        names = {section.name for section in self._sections}
        if ".rocm_kpack_ref" in names or not self.is_gpu_file:
            for name, reason in _SIGNS_OF_HIDDEN_CODE.items():
                if name in names:
                    return reason
        if self.is_gpu_file:
            return ""
        # A file that was cut short has lost whatever followed.
        lost = next((f"It is damaged: {child.error}" for child in self.children if child.error), "")
        return self._search.shortfall or lost

    def _reasons(self) -> Iterable[str]:
        names = {section.name for section in self._sections}
        yield from (reason for name, reason in _SECTION_SIGNS.items() if name in names)
        if self._search.shortfall:
            yield self._search.shortfall
        for section in self._sections:
            if section.name == ".dynstr":
                strings = self.tables.read(section.offset, min(section.size, _LONGEST_STRINGS_READ))
                yield from (reason for name, reason in _NAME_SIGNS.items() if name in strings)
                break
        if damage := next((child.error for child in self.children if child.error), None):
            yield f"It is damaged, though: {damage}"

    def landmark(self) -> Node:
        images = [child for child in self.children if isinstance(child, Image) and child.is_gpu_file]
        if not images:
            return super().landmark()
        chief = max(images, key=lambda image: (not isinstance(image, Embedded), isinstance(image, Series)))
        return chief.landmark() if isinstance(chief, Series) else chief

    def contents(self) -> Iterable[Node]:
        yield from super().contents()
        if places := self._unlisted:
            size = places[-1].offset + places[-1].size - places[0].offset
            yield Embedded(self, "device_code", places[0].offset, size, places)
        if self._search.shortfall:
            yield LimitReached(self, self._search.shortfall)

    def section_node(self, parent: Node, section: Section) -> Node:
        place = (parent, section.name, section.offset, section.size)
        if self._is_series(section):
            return self._series_node(section)
        if _is_device_entry(section):
            image = open_image(*place)
            image.aliases = _entry_name(section.name).aliases
            return image
        if section.number in self._embedded:
            return Embedded(*place, self._embedded[section.number])
        if section.name == WRAPPERS_SECTION and self.layout.is_64 and not section.size % WRAPPER.size:
            return Wrappers(*place)
        return super().section_node(parent, section)

    def _series_node(self, section: Section) -> Node:
        is_linked = bool(self.tables.segments)
        if is_linked and section in (loaded := loaded_sections(self)):
            home = FatBinary(self, loaded[0])
            if section == loaded[0]:
                return home
            if home.moved:
                return MovedBundles(self, section)
        series = Series(self, section.name, section.offset, section.size, _SERIES.get(section.name, ""))
        if is_linked:
            series.is_pinned = not self._follows_segments(series)
        elif self.tables.sections_of_type(constants.SHT_REL, _SHT_CREL):
            # Their addends are not mended, and they matter only after the first bundle.
            series.is_pinned = len(series.places) > 1
        return series

    def _follows_segments(self, part: Node) -> bool:
        return all(segment.offset + segment.size <= part.offset for segment in self.tables.segments)

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        for write in writes:
            if isinstance(write.node, FatBinary) and any(cause.growth for cause in write.causes):
                from calview.formats.offload.moving import make_room

                others = [other for other in writes if other is not write]
                if any(other.growth for other in others):
                    raise EditError("Two sections would change size. Make these edits one after the other.")
                return make_room(write.node, write.causes) + splices_of(others)
        return [*super().mend(writes), *self._followers(writes)]

    def _followers(self, writes: Sequence[Write]) -> Iterable[Splice]:
        for write in writes if self.tables.symbols_are_offsets else ():
            if isinstance(write.node, Series) and any(splice.growth for splice in write.splices):
                for section in self._device_sections:
                    if section.offset == write.node.offset:
                        yield from followed_in_object(self.tables, section, write)

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """What lies after all segments has no address, so it may move as in an unlinked file."""
        grown = [write for write in writes if write.growth]
        if not all(self._follows_segments(write.node) for write in grown):
            return super().resize(writes)
        resizing.require_sound(self, self.children)
        return splices_of(writes) + resizing.shift_parts(self, grown)

    def entry_name(self, part: Node) -> EntryName | None:
        return _entry_name(part.name) if part.name.startswith(_ENTRY_PREFIX) else None


def _entry_name(section_name: str) -> EntryName:
    return EntryName(section_name.removeprefix(_ENTRY_PREFIX))


def _is_device_entry(section: Section) -> bool:
    """With -fgpu-rdc, the older driver gives each entry a section, named after its ID."""
    return section.size > 0 and section.name.startswith(_ENTRY_PREFIX) and not _entry_name(section.name).is_host
