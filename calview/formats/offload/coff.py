"""The headers of Windows files: COFF objects, and the PE programs and DLLs that are linked from them.

https://learn.microsoft.com/windows/win32/debug/pe-format
"""

from collections.abc import Iterator
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import HEX, OFFSET, Enum
from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.field_types import U16, U32, raw_bytes
from calview.core.node import Node
from calview.core.propagation import Shifts
from calview.core.records import Field, Record
from calview.core.text import decode_text

PE = Origin("Microsoft's PE format")
MOST_SECTIONS = 1 << 20
MACHINES = {0x14C: "I386", 0x8664: "AMD64", 0xAA64: "ARM64", 0xA641: "ARM64EC"}
IS_DLL, IS_CODE = 0x2000, 0x20000020
_LONGEST_NAME = 1024
_PE_POINTER_AT = 0x3C
_STATIC = 3


class FileHeader(NamedTuple):
    Machine: int = 0
    NumberOfSections: int = 0
    PointerToSymbolTable: int = 0
    NumberOfSymbols: int = 0
    SizeOfOptionalHeader: int = 0
    Characteristics: int = 0


class SectionHeader(NamedTuple):
    Name: bytes
    VirtualSize: int
    SizeOfRawData: int
    PointerToRawData: int
    PointerToRelocations: int
    PointerToLinenumbers: int
    Characteristics: int


_MACHINE = Field("Machine", U16, "The kind of processor that the file is for.", Enum(MACHINES, hexadecimal=True))
_TIME = Field("TimeDateStamp", U32, "When the file was made, in seconds since 1970, or a hash of it.")
_SYMBOLS = (
    Field("PointerToSymbolTable", U32, "Where the symbols start, or 0. The long names follow them.", OFFSET),
    Field("NumberOfSymbols", U32, "How many entries the symbol table has."),
)
HEADER = Record(
    _MACHINE,
    Field("NumberOfSections", U16, "How many section headers there are."),
    _TIME,
    *_SYMBOLS,
    Field("SizeOfOptionalHeader", U16, "Bytes in the header that tells Windows how to load the file."),
    Field("Characteristics", U16, "Flags, such as 0x2000 for a DLL.", HEX),
    row=FileHeader,
    origin=PE,
)
BIG_HEADER = Record(
    Field("Signature", raw_bytes(4), "Marks an object made with /bigobj: 00 00 FF FF."),
    Field("Version", U16, "The version of this header, which is 2."),
    _MACHINE,
    _TIME,
    Field("ClassID", raw_bytes(16), "Tells this header from others with the same signature."),
    Field("reserved", raw_bytes(16), "Unused, and meant to be zero."),
    Field("NumberOfSections", U32, "How many section headers there are."),
    *_SYMBOLS,
    row=FileHeader,
    origin=PE,
)
BIG_CLASS_ID = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
SECTION = Record(
    Field("Name", raw_bytes(8), "The name, cut to 8 bytes, or / and the offset of a long one among the strings."),
    Field("VirtualSize", U32, "Its size in memory, or 0 in an object."),
    Field("VirtualAddress", U32, "Where it is loaded, counted from the file's own address.", OFFSET),
    Field("SizeOfRawData", U32, "Its size in the file. In a linked file that is rounded up."),
    Field("PointerToRawData", U32, "Where it starts in the file, or 0 if it is only zeros in memory.", OFFSET),
    Field("PointerToRelocations", U32, "Where its relocations start, or 0.", OFFSET),
    Field("PointerToLinenumbers", U32, "Where its line numbers start. They are no longer used.", OFFSET),
    Field("NumberOfRelocations", U16, "How many relocations it has."),
    Field("NumberOfLinenumbers", U16, "How many line numbers it has."),
    Field("Characteristics", U32, "What it holds, and how it is aligned and loaded.", HEX),
    row=SectionHeader,
    origin=PE,
)


class Section(NamedTuple):
    number: int
    """Counts from 1, as symbols do."""
    name: str
    offset: int
    size: int
    header: SectionHeader
    header_offset: int


class CoffTables:
    """Raises DecodeError unless the header and all of the section headers are there."""

    def __init__(self, file: Node) -> None:
        self._file, start = file, file.offset
        self.is_linked = file.read(start, 2, "The magic") == b"MZ"
        self.header_offset, self.record = start, HEADER
        if self.is_linked:
            at = start + int.from_bytes(file.read(start + _PE_POINTER_AT, 4, "e_lfanew"), "little")
            if file.read(at, 4, "The signature") != b"PE\0\0":
                raise DecodeError(f"There is no PE signature at offset 0x{at:x}.")
            self.header_offset = at + 4
        elif file.read(start, 2, "The magic") == b"\0\0":
            self.record = BIG_HEADER
            if file.read(start + BIG_HEADER.offsets["ClassID"], 16, "ClassID") != BIG_CLASS_ID:
                raise DecodeError("The object is in a form that calview does not know.")
        self.header = header = self.record.read(file, self.header_offset)
        self.symbol_size = 20 if self.record is BIG_HEADER else 18
        self.symbols_offset = start + header.PointerToSymbolTable
        self.strings_offset = self.symbols_offset + header.NumberOfSymbols * self.symbol_size
        self.sections_offset = self.header_offset + self.record.size + header.SizeOfOptionalHeader
        if not 0 < header.NumberOfSections <= MOST_SECTIONS:
            raise DecodeError(f"NumberOfSections is {header.NumberOfSections:,}.")
        table = file.read(self.sections_offset, header.NumberOfSections * SECTION.size, "The section headers")
        self.sections = [self._section(index, row) for index, row in enumerate(SECTION.unpack_all(table))]

    def _section(self, index: int, row: SectionHeader) -> Section:
        name = row.Name.rstrip(b"\0")
        if name.startswith(b"/") and name[1:].isdigit() and self.header.PointerToSymbolTable:
            at = self.strings_offset + int(name[1:])
            name = self._file.source.content.read(at, min(_LONGEST_NAME, self._file.end - at)).partition(b"\0")[0]
        size = row.SizeOfRawData if row.PointerToRawData else 0
        if self.is_linked and row.VirtualSize:
            size = min(size, row.VirtualSize)
        offset, header_offset = self._file.offset + row.PointerToRawData, self.sections_offset + index * SECTION.size
        return Section(index + 1, decode_text(name) or f"section{index + 1}", offset, size, row, header_offset)

    def mended(self, growths: dict[int, int]) -> Iterator[Splice]:
        """The headers of an object whose sections at these offsets grow. Nothing in it needs to be aligned."""
        start, shifts = self._file.offset, Shifts((offset + 1, growth) for offset, growth in growths.items())

        def moved(pointer: int) -> int:
            return pointer + shifts.at(start + pointer)

        yield from self.record.patch(self.header_offset, PointerToSymbolTable=moved(self.header.PointerToSymbolTable))
        sizes = {}
        for section in self.sections:
            row = section.header
            values = {name: moved(value) for name, value in row._asdict().items() if name.startswith("Pointer")}
            if section.size and section.offset in growths:
                sizes[section.number] = values["SizeOfRawData"] = section.size + growths[section.offset]
            yield from SECTION.patch(section.header_offset, **values)
        yield from self._section_definitions(sizes)

    def _section_definitions(self, sizes: dict[int, int]) -> Iterator[Splice]:
        """A section's own symbol is followed by a record that repeats its size."""
        width, at = self.symbol_size, 0
        symbols = self._file.read(self.symbols_offset, self.strings_offset - self.symbols_offset, "The symbols")
        while at + 2 * width <= len(symbols):
            symbol = symbols[at : at + width]
            value, number, (storage_class, extra) = symbol[8:12], int.from_bytes(symbol[12:-4], "little"), symbol[-2:]
            if number in sizes and storage_class == _STATIC and extra and not any(value):
                yield Splice(self.symbols_offset + at + width, 4, U32.build(sizes[number]))
            at += width * (1 + extra)
