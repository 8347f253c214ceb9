"""An ELF file's header, segments, sections and symbols as plain values. No nodes are made here."""

from collections.abc import Iterable
from functools import cached_property, partial
from operator import itemgetter

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.core.records import Record, Row
from calview.core.text import decode_text
from calview.formats.elf import constants
from calview.formats.elf.layout import Layout, layout_for
from calview.formats.elf.rows import Extent, Header, Placed, Section, Segment, Shdr, Symbol

# Names and tables may share their bytes, so each of a million symbols could be named with the whole string table.
_NAME_BYTES_PER_FILE_BYTE, _NAME_BYTES_FREE = 8, 1 << 20


_make_symbol = partial(tuple.__new__, Symbol)


class ElfTables:
    """Whatever is damaged or cut off is left out. The nodes report it."""

    def __init__(self, file: Node) -> None:
        self._file = file
        self._symbols: dict[int, list[Symbol]] = {}
        self._allowance = _NAME_BYTES_FREE + _NAME_BYTES_PER_FILE_BYTE * file.size

    @cached_property
    def layout(self) -> Layout:
        head = self._file.source.content.read(self._file.offset, min(self._file.size, 20)).ljust(20, b"\0")
        is_big_endian = head[5] == 2
        return layout_for(head[4] == 2, is_big_endian, int.from_bytes(head[18:], "big" if is_big_endian else "little"))

    @cached_property
    def header(self) -> Header:
        header = self.layout.header.read(self._file, self._file.offset)
        for name, offset, value in (("EI_CLASS", 4, header.EI_CLASS), ("EI_DATA", 5, header.EI_DATA)):
            if value not in (1, 2):
                raise DecodeError(f"{name} at offset 0x{self._file.offset + offset:x} is {value}; it must be 1 or 2.")
        return header

    def read(self, offset: int, size: int) -> bytes:
        """As much of the range as the ELF file has."""
        return self._file.source.content.read(offset, min(size, self._file.end - offset))

    def _rows(self, record: Record[Row], extent: Extent) -> Iterable[tuple[int, Row, int]]:
        rows = record.unpack_all(self.read(extent.offset, extent.rows * record.size))
        return ((number, row, extent.offset + number * record.size) for number, row in enumerate(rows))

    @cached_property
    def _section_zero(self) -> Shdr:
        """It holds the counts that are too large for the ELF header."""
        size = self.layout.section.size
        data = self.read(self._file.offset + self.header.e_shoff, size) if self.header.e_shoff else b""
        return self.layout.section.unpack(data.ljust(size, b"\0"))

    @cached_property
    def segment_table(self) -> Extent:
        header = self.header
        count = self._section_zero.sh_info if header.e_phnum == constants.PN_XNUM else 0
        return Extent(self._file.offset + header.e_phoff, (count or header.e_phnum) if header.e_phoff else 0)

    @cached_property
    def section_table(self) -> Extent:
        header = self.header
        count = (header.e_shnum or self._section_zero.sh_size) if header.e_shoff else 0
        return Extent(self._file.offset + header.e_shoff, count)

    @cached_property
    def segments(self) -> list[Segment]:
        rows = self._rows(self.layout.segment, self.segment_table)
        return [Segment(number, self._file.offset + row.p_offset, row.p_filesz, row, at) for number, row, at in rows]

    @cached_property
    def names_section(self) -> int:
        index = self.header.e_shstrndx
        return self._section_zero.sh_link if index == constants.SHN_XINDEX else index

    @cached_property
    def listed_sections(self) -> list[Section]:
        rows = list(self._rows(self.layout.section, self.section_table))
        table = rows[self.names_section][1] if 0 < self.names_section < len(rows) else None
        strings = self._read_counted(self._file.offset + table.sh_offset, table.sh_size) if table else b""
        names = self._names(strings, [row.sh_name for _, row, _ in rows])
        empty = (constants.SHT_NULL, constants.SHT_NOBITS)
        start = self._file.offset
        return [
            Section(
                n, name or f"section{n}", start + row.sh_offset, 0 if row.sh_type in empty else row.sh_size, row, at
            )
            for (n, row, at), name in zip(rows, names, strict=True)
        ]

    @cached_property
    def sections(self) -> list[Section]:
        """The listed ones or, where their table is lost, those that the dynamic segment gives away."""
        if len(self.listed_sections) > 1:
            return self.listed_sections
        from calview.formats.elf.recovery import recover_sections

        return recover_sections(self.layout, self.segments, self.read, self._file.offset)

    def section(self, number: int) -> Section | None:
        return self.sections[number] if 0 < number < len(self.sections) else None

    def sections_of_type(self, *types: int) -> list[Section]:
        return [section for section in self.sections if section.header.sh_type in types]

    def section_named(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def rows_of(self, table: Section, record: Record[Row]) -> list[Row]:
        return record.unpack_all(self._read_counted(table.offset, table.size))

    def symbols_of(self, table: Section) -> list[Symbol]:
        if table.number not in self._symbols:
            record = self.layout.symbol
            entries = self.rows_of(table, record)
            linked = self.section(table.header.sh_link)
            strings = self._read_counted(linked.offset, linked.size) if linked else b""
            names = self._names(strings, [entry[0] for entry in entries])
            offsets = range(table.offset, table.end, record.size)
            self._symbols[table.number] = list(map(_make_symbol, zip(names, entries, offsets, strict=False)))
        return self._symbols[table.number]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Those of `.symtab`, or of `.dynsym` in a stripped or damaged file."""
        for table in self.sections_of_type(constants.SHT_SYMTAB)[:1] + self.sections_of_type(constants.SHT_DYNSYM)[:1]:
            if any(symbol.name for symbol in self.symbols_of(table)):
                return self.symbols_of(table)
        return []

    def may_name(self, word: str) -> bool:
        """False only if no section's or symbol's name contains the lower-case `word`. No symbol is decoded."""
        if not word.isascii() or any(word in section.name.lower() for section in self.sections):
            return True
        links = {table.header.sh_link for table in self.sections_of_type(constants.SHT_SYMTAB, constants.SHT_DYNSYM)}
        linked = filter(None, map(self.section, links))
        return any(word.encode() in self.read(strings.offset, strings.size).lower() for strings in linked)

    @cached_property
    def symbols_are_offsets(self) -> bool:
        """Whether `st_value` counts from the symbol's section rather than being an address."""
        return self.header.e_type == constants.ET_REL

    def section_at(self, address: int) -> Section | None:
        loaded = (section for section in self.sections if section.header.sh_flags & constants.SHF_ALLOC)
        return next((section for section in loaded if 0 <= address - section.header.sh_addr < section.size), None)

    def place(self, symbol: Symbol) -> Placed | None:
        entry = symbol.entry
        if not 0 < entry.st_shndx < constants.SHN_LORESERVE:
            return None
        listed = self.sections is self.listed_sections
        section = self.section(entry.st_shndx) if listed else self.section_at(entry.st_value)
        if section is None or not section.size:
            return None
        within = entry.st_value - (0 if self.symbols_are_offsets else section.header.sh_addr)
        return tuple.__new__(Placed, (section.offset + within, symbol, section))

    @cached_property
    def placed_symbols(self) -> list[Placed]:
        """The named symbols that stand for bytes of the file, in the order of those bytes."""
        placed = []
        # Symbols of one listed section are all placed alike, so only the first is worked out.
        known: dict[int, tuple[int, Section]] = {}
        for symbol in self.symbols:
            entry = symbol.entry
            if not symbol.name or entry.st_info & 15 == constants.STT_SECTION:
                continue
            if alike := known.get(entry.st_shndx):
                placed.append(tuple.__new__(Placed, (entry.st_value + alike[0], symbol, alike[1])))
            elif first := self.place(symbol):
                placed.append(first)
                if self.sections is self.listed_sections:
                    known[entry.st_shndx] = (first.offset - entry.st_value, first.section)
        return sorted(placed, key=itemgetter(0))

    def symbols_in(self, section: Section) -> list[Placed]:
        return self._by_section.get(section.number, [])

    @cached_property
    def _by_section(self) -> dict[int, list[Placed]]:
        groups: dict[int, list[Placed]] = {}
        for placed in self.placed_symbols:
            groups.setdefault(placed.section.number, []).append(placed)
        return groups

    def _names(self, strings: bytes, offsets: list[int]) -> list[str]:
        # Latin-1 keeps every offset, and for nearly all tables it is the right reading already.
        text, allowance, names = strings.decode("latin-1") + "\0", self._allowance, []
        for offset in offsets:
            name = text[offset : text.find("\0", offset)] if offset < len(text) else ""
            if (allowance := allowance - len(name)) < 0:
                break
            names.append(name)
        self._allowance = allowance
        if allowance < 0:
            raise self._overspent()
        return names if text.isascii() else [decode_text(name.encode("latin-1")) for name in names]

    def _read_counted(self, offset: int, size: int) -> bytes:
        if self._allowance < 0:
            raise self._overspent()
        data = self.read(offset, size)
        self._allowance -= len(data)
        return data

    def _overspent(self) -> DecodeError:
        return DecodeError(
            f"The names and symbols of the ELF file at offset 0x{self._file.offset:x} share their bytes, "
            f"and come to more than the limit of {_NAME_BYTES_PER_FILE_BYTE} times its size."
        )
