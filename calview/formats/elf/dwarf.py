"""Source lines, inlined frames and parameter names from DWARF, through pyelftools, which is slow to import."""

import io
import posixpath
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from calview.core.errors import DecodeError
from calview.core.text import decode_text
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section

_LARGEST = 256 << 20
_COMPRESSION_HEADER_SIZE, _ZLIB = 24, 1
_RELOCATION_SIZES = {constants.R_AMDGPU_ABS64: 8, constants.R_AMDGPU_ABS32: 4}
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")
_MOST_ORIGINS = 8


class Frame(NamedTuple):
    """A place in the source. Where code was inlined, one frame stands for each call."""

    function: str
    file: str
    line: int
    checksum: bytes | None = None
    """The MD5 digest of the file, as it was compiled."""


def address_in(elf: ElfImage, section: Section, within: int) -> int:
    """The sections of an unlinked file all start at 0, so each is given a place of its own here."""
    is_placed = not elf.tables.symbols_are_offsets or not section.header.sh_flags & constants.SHF_ALLOC
    return within + (section.header.sh_addr if is_placed else section.number << 32)


def debug_info_of(elf: ElfImage) -> "DebugInfo | None":
    sections = [one for one in elf.tables.sections if one.name.startswith(".debug_") and one.size]
    if {".debug_info", ".debug_abbrev", ".debug_line"} - {one.name for one in sections}:
        return None
    if sum(one.size for one in sections) > _LARGEST:
        raise DecodeError(f"The debug information is larger than the limit of {_LARGEST:,} bytes.")
    return _debug_info(tuple((one.name, relocated_contents(elf, one)) for one in sections))


def relocated_contents(elf: ElfImage, section: Section) -> bytes:
    data = elf.tables.read(section.offset, section.size)
    if section.header.sh_flags & constants.SHF_COMPRESSED:
        if data[0] != _ZLIB:
            raise DecodeError(f"{section.name} is compressed with something other than zlib.")
        with _reading():
            data = zlib.decompressobj().decompress(data[_COMPRESSION_HEADER_SIZE:], _LARGEST)
    patched = bytearray(data)
    for relocation in elf.references.relocations_in(section, 0, len(data)) if elf.tables.symbols_are_offsets else ():
        spot = elf.references.spot_of(relocation.symbol, relocation.addend) if relocation.symbol else None
        if spot and relocation.patched and (size := _RELOCATION_SIZES.get(relocation.type)):
            at, value = relocation.patched.within, address_in(elf, *spot) % (1 << 8 * size)
            patched[at : at + size] = value.to_bytes(size, "little")
    return bytes(patched)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pyelftools meets damage with whatever exception comes first.
        raise DecodeError(f"The debug information cannot be read ({type(error).__name__}: {error}).") from None


def _attribute(die: Any, name: str) -> Any:
    """Its own, or that of what it is an instance of."""
    for _ in range(_MOST_ORIGINS):
        if name in die.attributes:
            return die.attributes[name].value
        if not (origin := next((one for one in _ORIGINS if one in die.attributes), None)):
            break
        die = die.get_DIE_from_attribute(origin)
    return None


def _name_of(die: Any) -> str:
    return decode_text(_attribute(die, "DW_AT_name") or b"")


class _Unit:
    def __init__(self, dwarf: Any, unit: Any) -> None:
        self._dwarf, self._unit = dwarf, unit
        self.ranges = self.ranges_of(unit.get_top_DIE())

    def ranges_of(self, die: Any) -> list[range]:
        attributes = die.attributes
        if "DW_AT_high_pc" in attributes and "DW_AT_low_pc" in attributes:
            low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
            return [range(low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value)]
        if "DW_AT_ranges" not in attributes:
            return []
        base, ranges = _attribute(self._unit.get_top_DIE(), "DW_AT_low_pc") or 0, []
        for entry in self._dwarf.range_lists().get_range_list_at_offset(attributes["DW_AT_ranges"].value, self._unit):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                start = 0 if entry.is_absolute else base
                ranges.append(range(start + entry.begin_offset, start + entry.end_offset))
        return ranges

    @cached_property
    def _program(self) -> Any:
        return self._dwarf.line_program_for_CU(self._unit)

    @cached_property
    def files(self) -> dict[int, tuple[str, bytes | None]]:
        """DWARF 5 counts files and folders from 0. Before that, 0 stood for the folder of the compilation."""
        header, home = self._program.header, _attribute(self._unit.get_top_DIE(), "DW_AT_comp_dir") or b""
        first = 0 if header.version >= 5 else 1
        folders = dict(enumerate(header.include_directory, first))
        digests = [entry.get("DW_LNCT_MD5") for entry in header.get("file_names") or ()]
        return {
            number: (
                decode_text(posixpath.join(home, folders.get(entry.dir_index, b""), entry.name)),
                bytes(digests[number]) if number < len(digests) and digests[number] else None,
            )
            for number, entry in enumerate(header.file_entry, first)
        }

    @cached_property
    def rows(self) -> tuple[list[int], list[tuple[int, int]]]:
        """Addresses in order, and the file and line from each on. A sequence ends with line 0."""
        states = [entry.state for entry in self._program.get_entries() if entry.state] if self._program else []
        states.sort(key=lambda state: (state.address, not state.end_sequence))
        return [one.address for one in states], [(one.file, 0 if one.end_sequence else one.line) for one in states]

    def function_at(self, address: int) -> Any:
        return next((die for die, ranges in self._functions if any(address in one for one in ranges)), None)

    @cached_property
    def by_symbol(self) -> dict[str, Any]:
        functions = (die for die, _ in self._functions)
        return {decode_text(_attribute(die, "DW_AT_linkage_name") or b"") or _name_of(die): die for die in functions}

    @cached_property
    def _functions(self) -> list[tuple[Any, list[range]]]:
        found = []
        for holder in (holders := [self._unit.get_top_DIE()]):
            for die in holder.iter_children():
                if die.tag == "DW_TAG_namespace":
                    holders.append(die)
                elif die.tag == "DW_TAG_subprogram" and (ranges := self.ranges_of(die)):
                    found.append((die, ranges))
        return found

    def frame(self, function: Any, file: int, line: int) -> Frame:
        path, checksum = self.files.get(file, ("", None))
        return Frame(_name_of(function) if function else "", path, line, checksum)

    def inlined_in(self, die: Any, outer: tuple[Any, ...]) -> Iterator[tuple[range, tuple[Any, ...]]]:
        """Each range with its chain of inlined calls, innermost first. Outer calls come before those within them."""
        for child in die.iter_children():
            if child.tag == "DW_TAG_inlined_subroutine":
                yield from ((one, (child, *outer)) for one in self.ranges_of(child))
                yield from self.inlined_in(child, (child, *outer))
            elif child.tag == "DW_TAG_lexical_block":
                yield from self.inlined_in(child, outer)


class DebugInfo:
    def __init__(self, sections: tuple[tuple[str, bytes], ...]) -> None:
        self._sections = dict(sections)

    @cached_property
    def _units(self) -> list[_Unit]:
        code = DWARFInfo.__init__.__code__
        wanted = (name for name in code.co_varnames[: code.co_argcount] if name.endswith("_sec"))
        parts: Mapping[str, Any] = {name: self._descriptor("." + name.removesuffix("_sec")) for name in wanted}
        dwarf = DWARFInfo(DwarfConfig(True, "AMDGPU", 8), **parts)
        return [_Unit(dwarf, unit) for unit in dwarf.iter_CUs()]

    def _descriptor(self, name: str) -> Any:
        data = self._sections.get(name)
        return DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0) if data else None

    def _unit_at(self, address: int) -> _Unit | None:
        return next((unit for unit in self._units if any(address in one for one in unit.ranges)), None)

    def frames(self, addresses: list[int]) -> list[tuple[Frame, ...]]:
        """For each address of one function, in order: its line, and then the calls that it was inlined through."""
        with _reading():
            unit = self._unit_at(addresses[0]) if addresses else None
            if unit is None:
                return [()] * len(addresses)
            function = unit.function_at(addresses[0])
            chains: list[tuple[Any, ...]] = [(function,)] * len(addresses)
            for span, chain in unit.inlined_in(function, (function,)) if function else ():
                first, stop = (bisect_right(addresses, edge - 1) for edge in (span.start, span.stop))
                chains[first:stop] = [chain] * (stop - first)
            starts, rows = unit.rows
            made = lru_cache(maxsize=None)(lambda row, chain: _frames_of(unit, row, chain))
            found = (bisect_right(starts, address) - 1 for address in addresses)
            return [made(rows[row], chain) if row >= 0 else () for row, chain in zip(found, chains, strict=True)]

    def parameter_names(self, address: int, symbol: str) -> list[str]:
        """Of the function at that address, or else of the one that had this symbol before it moved."""
        with _reading():
            unit = self._unit_at(address)
            function = unit.function_at(address) if unit else None
            function = function or next(filter(None, (one.by_symbol.get(symbol) for one in self._units)), None)
            children = function.iter_children() if function else ()
            return [_name_of(child) for child in children if child.tag == "DW_TAG_formal_parameter"]


def _frames_of(unit: _Unit, row: tuple[int, int], chain: tuple[Any, ...]) -> tuple[Frame, ...]:
    if not row[1]:
        return ()
    calls = ((_attribute(call, "DW_AT_call_file"), _attribute(call, "DW_AT_call_line") or 0) for call in chain[:-1])
    return tuple(unit.frame(function, *place) for function, place in zip(chain, (row, *calls), strict=True))


# An edit makes a new tree, but seldom changes these bytes.
_debug_info = lru_cache(maxsize=2)(DebugInfo)
