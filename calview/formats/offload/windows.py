"""A Windows object, program or DLL, which may carry device code."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.groups import NamedTable
from calview.core.leaves import Blob
from calview.core.node import LimitReached, Node, Source, Write, attempt, splices_of
from calview.core.records import RecordNode
from calview.core.text import counted
from calview.formats.model.image import Image, RawBytes
from calview.formats.offload import coff
from calview.formats.offload.coff import CoffTables, Section
from calview.formats.offload.finding import Place, Search
from calview.formats.offload.hosts import (
    FAT_BINARY_ABOUT,
    FOR_NVIDIA,
    HOST_ONLY,
    MARKERS,
    SERIES,
    Host,
    is_device_entry,
)
from calview.formats.offload.room import require_intact
from calview.formats.offload.series import Embedded, Series
from calview.formats.offload.wrappers import WRAPPER, WRAPPERS_SECTION, Wrappers

# The linker cuts names to 8 bytes.
_SERIES = SERIES | {name[:8]: about for name, about in SERIES.items()}
_WRAPPERS = (WRAPPERS_SECTION, WRAPPERS_SECTION[:8])
_NVIDIA = ".nv_fatb"
_NEVER_DEVICE_CODE = (_NVIDIA, ".debug", ".pdata", ".xdata", ".reloc")


class _SectionHeaders(NamedTable):
    about = "The section headers."
    row_size = coff.SECTION.size
    row_noun, rows_noun = "section", "sections"
    # Its rows have the sections' names, and a selector that says `.hip_fat` means the section.
    is_bulk = True

    def __init__(self, file: Node, tables: CoffTables) -> None:
        super().__init__(file, "section_headers", tables.sections_offset, len(tables.sections) * self.row_size)
        self._sections = tables.sections

    def row_names(self) -> Iterable[str]:
        return (section.name for section in self._sections)

    def make_row(self, index: int) -> Node:
        section, about = self._sections[index], "Says where one section lies and what it holds."
        summary = f"{counted(section.size, 'byte')} at 0x{section.header.PointerToRawData:X}"
        row = RecordNode(self, section.name, section.header_offset, coff.SECTION, about, summary)
        row.ordinal = self.row_parts[index][1]
        return row

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class WindowsFile(Host):
    about = "A Windows file in the PE or COFF format."

    @cached_property
    def tables(self) -> CoffTables:
        return CoffTables(self)

    @property
    def format(self) -> str:
        if not self.tables.is_linked:
            return "Windows object"
        return "Windows DLL" if self.tables.header.Characteristics & coff.IS_DLL else "Windows program"

    def traits(self) -> Iterable[str]:
        machine = self.tables.header.Machine
        yield coff.MACHINES.get(machine, f"machine 0x{machine:X}")
        if self.is_gpu_file:
            yield from self.device_traits()

    @cached_property
    def _sections(self) -> list[Section]:
        """Those with bytes in the file."""
        return [section for section in self.tables.sections if section.size]

    @cached_property
    def _marker(self) -> Section | None:
        return next((section for section in self._sections if section.name in MARKERS), None)

    def _is_device_code(self, section: Section) -> bool:
        return section.name in _SERIES or is_device_entry(section.name)

    @cached_property
    def _embedded(self) -> dict[int, list[Place]]:
        """By section number."""
        found = {}
        for section in self._sections:
            is_data = not (section.header.Characteristics & coff.IS_CODE or self._is_device_code(section))
            if is_data and not section.name.startswith(_NEVER_DEVICE_CODE):
                size = max(min(section.size, self.end - section.offset), 0)
                found[section.number] = self.search.all(Node(self, section.name, section.offset, size))
        return {number: places for number, places in found.items() if places}

    @property
    def is_gpu_file(self) -> bool:
        return bool(self._marker or any(map(self._is_device_code, self._sections)) or self._embedded)

    @property
    def hidden_code(self) -> str:
        if self.is_gpu_file:
            return ""
        if any(section.name in _WRAPPERS for section in self._sections):
            return HOST_ONLY
        return self.search.shortfall or next(
            (f"It is damaged: {part.error}" for part in self.children if part.error), ""
        )

    @property
    def notice(self) -> str:
        if self.is_gpu_file:
            return self.split_code.notice if self.split_code else ""
        is_nvidia = any(section.name.startswith(_NVIDIA) for section in self._sections)
        reason = self.hidden_code or (FOR_NVIDIA if is_nvidia else "")
        return f"No AMD GPU code was found in this {self.format}. {reason}".rstrip()

    def decode(self) -> Iterable[Node]:
        tables = self.tables
        if tables.is_linked:
            about = "What MS-DOS would run, and then the letters PE."
            yield Blob(self, "dos_stub", self.offset, tables.header_offset - self.offset, about)
        yield (header := RecordNode(self, "header", tables.header_offset, tables.record, "Says what the file is."))
        if size := tables.header.SizeOfOptionalHeader:
            yield Blob(self, "optional_header", header.end, size, "Tells Windows how to load the file.")
        yield _SectionHeaders(self, tables)
        # Small sections come first, so that one whose size is damaged does not take the others' bytes.
        for section in sorted(self._sections, key=lambda section: section.size):
            yield from attempt(self, partial(self._section_nodes, section))
        if tables.header.PointerToSymbolTable and not tables.is_linked:
            # The strings start with their size, which counts those four bytes too.
            strings_size = int.from_bytes(self.source.content.read(tables.strings_offset, 4), "little")
            size = tables.strings_offset + max(strings_size, 4) - tables.symbols_offset
            yield Blob(self, "symbols", tables.symbols_offset, size, "The symbols, and after them the long names.")
        if self.search.shortfall:
            yield LimitReached(self, self.search.shortfall)

    def _section_nodes(self, section: Section) -> Iterable[Node]:
        name, offset, size = section.name, section.offset, section.size
        if section == self._marker:
            return self.marker_nodes(name, offset, size)
        if self._marker and _SERIES.get(name) == FAT_BINARY_ABOUT:
            return [Blob(self, name, offset, size, "What is left of the bundles that went into kpack archives.")]
        if name in _SERIES:
            series = Series(self, name, offset, size, _SERIES[name])
            # Symbols and relocations are not mended, and in an object they matter only after the first bundle.
            series.is_pinned = self.tables.is_linked or (name == ".hip_fatbin" and len(series.places) > 1)
            return [series]
        if is_device_entry(name):
            return [self.entry_node(name, offset, size)]
        if section.number in self._embedded:
            return [Embedded(self, name, offset, size, self._embedded[section.number])]
        if name in _WRAPPERS and not size % WRAPPER.size:
            return [Wrappers(self, name, offset, size)]
        return [Blob(self, name, offset, size, "A section of the host program.")]

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        if self.tables.is_linked:
            raise EditError(f"This edit changes a size, which would move addresses in a {self.format}.")
        require_intact(self, self.children)
        growths = {write.node.offset: write.growth for write in writes if write.growth}
        return [*splices_of(writes), *self.tables.mended(growths)]


def open_windows_file(parent: Node | Source, name: str, offset: int, size: int) -> Image:
    """A few bytes are all the magic that these have. Where the headers make no sense, all of the file is searched."""
    file = WindowsFile(parent, name, offset, size)
    try:
        file.tables = CoffTables(file)
    except DecodeError:
        raw, search = RawBytes(parent, name, offset, size), Search()
        places = search.all(raw)
        image = Embedded(parent, name, offset, size, places) if places else raw
        image.error = search.shortfall or None
        return image
    return file
