"""An ELF file for a CPU: an executable, a library or an object, which may carry device code."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import LimitReached, Node, Write, splices_of
from calview.formats.elf import constants, resizing
from calview.formats.elf.file import ElfFile
from calview.formats.elf.rows import Section
from calview.formats.offload.fat_binary import FatBinary, MovedBundles, loaded_sections
from calview.formats.offload.finding import Place, container_at
from calview.formats.offload.hosts import ENTRY_PREFIX, FOR_NVIDIA, HOST_ONLY, MARKERS, SERIES, Host, is_device_entry
from calview.formats.offload.series import Embedded, Series
from calview.formats.offload.wrappers import WRAPPER, WRAPPERS_SECTION, Wrappers, followed_in_object

_SHT_LLVM_OFFLOADING, _SHT_CREL = 0x6FFF4C0B, 0x40000014
_ROLES = {1: "host object", 2: "host executable", 3: "host library"}
_PT_INTERP = 3
_NEVER_DEVICE_CODE = (".eh_frame", ".gcc_except_table", ".got", ".nv_fatbin", ".debug_", ".zdebug_", ".gnu", ".gdb")
_LONGEST_STRINGS_READ = 16 << 20

# The first sign that a file shows gives the reason why it has no device code.
_SIGNS_OF_HIDDEN_CODE = {
    ".hip_fatbin": "Its .hip_fatbin has no bytes in the file, as in a file of debug information or a stripped one.",
    ".hipFatBinSegment": HOST_ONLY,
}
_SECTION_SIGNS = _SIGNS_OF_HIDDEN_CODE | {".nv_fatbin": FOR_NVIDIA}
_NAME_SIGNS = {
    b"libamdhip64.so": "It uses the HIP runtime, so its kernels are in other files or are compiled as it runs.",
    b"libhsa-runtime64.so": "It uses the HSA runtime, so it may load code objects from other files.",
    b"libOpenCL.so": "It uses OpenCL, whose kernels are usually compiled as the program runs.",
}


class HostFile(ElfFile, Host):
    """Also any other ELF file that no GPU format claims."""

    @cached_property
    def _sections(self) -> list[Section]:
        try:
            return self.tables.sections
        except DecodeError:
            return []

    @cached_property
    def _marker(self) -> Section | None:
        return next((section for section in self._sections if section.name in MARKERS and section.size), None)

    def _range_of(self, section: Section) -> Node:
        return Node(self, section.name, section.offset, max(min(section.end, self.end) - section.offset, 0))

    def _is_left_over(self, section: Section) -> bool:
        """Splitting a library takes only whole pages out of its `.hip_fatbin`, and the runtime ignores the rest."""
        return section.name == ".hip_fatbin" and self._marker is not None

    def _is_series(self, section: Section) -> bool:
        """HCC's `.kernel` is a name that other programs use too, and objcopy adds a section under any name."""
        header = section.header
        if self._is_left_over(section):
            return False
        if section.name in SERIES or header.sh_type == _SHT_LLVM_OFFLOADING:
            return section.size > 0
        is_added = header.sh_type == constants.SHT_PROGBITS and not header.sh_flags & constants.SHF_ALLOC
        if section.name == ".kernel" or (is_added and not section.name.startswith((ENTRY_PREFIX, ".debug_"))):
            return container_at(self._range_of(section), section.offset) is not None
        return False

    @cached_property
    def _device_sections(self) -> list[Section]:
        return [section for section in self._sections if self._is_series(section) or _is_device_entry(section)]

    @cached_property
    def _embedded(self) -> dict[int, list[Place]]:
        """By section number: what `xxd -i`, `.incbin`, objcopy or OpenMP's linker put among the program's data."""
        searched = (
            section
            for section in self._sections
            if section.header.sh_type == constants.SHT_PROGBITS
            and not section.header.sh_flags & constants.SHF_EXECINSTR
            and not section.name.startswith(_NEVER_DEVICE_CODE)
            and not (self._is_series(section) or self._is_left_over(section))
        )
        return {one.number: places for one in searched if (places := self.search.all(self._range_of(one)))}

    @cached_property
    def _unlisted(self) -> list[Place]:
        """A file that was cut short has lost its section headers, which come last, so all of it is searched."""
        if any(section.header_offset is not None for section in self._sections[1:]):
            return []
        start = min(self.offset + self.layout.header.size, self.end)
        return self.search.all(Node(self, "", start, self.end - start))

    @property
    def is_gpu_file(self) -> bool:
        return bool(self._device_sections or self._marker or self._embedded or self._unlisted)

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
            yield from self.device_traits()

    @property
    def notice(self) -> str:
        if self.is_gpu_file:
            return self.split_code.notice if self._marker and self.split_code else ""
        return " ".join([super().notice, *islice(self._reasons(), 1)])

    @property
    def hidden_code(self) -> str:
        if self.is_gpu_file:
            return ""
        names = {section.name for section in self._sections}
        for name, reason in _SIGNS_OF_HIDDEN_CODE.items():
            if name in names:
                return reason
        # A file that was cut short has lost whatever followed.
        lost = next((f"It is damaged: {child.error}" for child in self.children if child.error), "")
        return self.search.shortfall or lost

    def _reasons(self) -> Iterable[str]:
        names = {section.name for section in self._sections}
        yield from (reason for name, reason in _SECTION_SIGNS.items() if name in names)
        if self.search.shortfall:
            yield self.search.shortfall
        for section in self._sections:
            if section.name == ".dynstr":
                strings = self.tables.read(section.offset, min(section.size, _LONGEST_STRINGS_READ))
                yield from (reason for name, reason in _NAME_SIGNS.items() if name in strings)
                break
        if damage := next((child.error for child in self.children if child.error), None):
            yield f"It is damaged, though: {damage}"

    def contents(self) -> Iterable[Node]:
        yield from super().contents()
        if marker := self._marker:
            yield self.marker_nodes(marker.name, marker.offset, marker.size)[1]
        if places := self._unlisted:
            size = places[-1].offset + places[-1].size - places[0].offset
            yield Embedded(self, "device_code", places[0].offset, size, places)
        if self.search.shortfall:
            yield LimitReached(self, self.search.shortfall)

    def section_node(self, parent: Node, section: Section) -> Node:
        place = (parent, section.name, section.offset, section.size)
        if self._is_series(section):
            return self._series_node(section)
        if _is_device_entry(section):
            return self.entry_node(*place[1:])
        if section == self._marker:
            return self.marker_nodes(*place[1:])[0]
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
        series = Series(self, section.name, section.offset, section.size, SERIES.get(section.name, ""))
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


def _is_device_entry(section: Section) -> bool:
    return section.size > 0 and is_device_entry(section.name)
