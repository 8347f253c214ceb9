"""Nodes for the kinds of section that ELF itself defines."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from calview.core.codecs import parse_integer
from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.groups import NamedTable, Table
from calview.core.leaves import Blob, Text
from calview.core.node import Node, Write, splices_of
from calview.core.propagation import Shifts
from calview.core.records import Record, RecordNode
from calview.core.text import counted, may_be_spelt
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Dyn, Rela, Section, Sym, Symbol

if TYPE_CHECKING:
    from calview.formats.elf.references import Patch


_Row = TypeVar("_Row")


class SectionNode(Node):
    def __init__(self, parent: Node, elf: ElfImage, section: Section) -> None:
        super().__init__(parent, section.name, section.offset, section.size)
        self.elf = elf
        self.section = section


class BulkSection(SectionNode, Table):
    """A table that may be very long, and that holds only plain records."""

    is_bulk = True

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class StringTable(BulkSection):
    about = "Names that end in NUL. Other tables refer to them by their offset here."
    row_noun, rows_noun = "string", "strings"

    @cached_property
    def _starts(self) -> list[int]:
        ends = [match.end() for match in re.finditer(b"\0", self.data)]
        return [0, *ends] if not self.size or ends[-1:] == [self.size] else [0, *ends, self.size]

    @property
    def summary(self) -> str:
        return counted(self.size, "byte") + " of names"

    @property
    def row_count(self) -> int:
        return len(self._starts) - 1

    def row_offset(self, index: int) -> int:
        return self.offset + self._starts[index]

    def row_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset - self.offset) - 1

    def row_named(self, name: str, ordinal: int) -> int | None:
        start = parse_integer(name)
        return None if start is None or start < 0 else self.row_at(self.offset + start)

    def make_row(self, index: int) -> Node:
        start, end = self._starts[index : index + 2]
        about = "One name. Editing it renames everything that refers to these bytes."
        return Text(self, f"0x{start:x}", self.offset + start, end - start, about, ends_in_nul=True)

    def may_hold(self, word: str) -> bool:
        return may_be_spelt(word, "x") or not word.isascii() or "\\" in word or word.encode() in self.data.lower()


class SymbolEntry(RecordNode[Sym]):
    about = "A name for an address or a range of a section."

    def __init__(self, table: "SymbolTable", name: str, symbol: Symbol) -> None:
        super().__init__(table, name, symbol.entry_offset, table.record)
        self._table = table
        self._symbol = symbol

    @property
    def summary(self) -> str:
        return self._table.describe(self._symbol)

    @property
    def leads_to(self) -> Node | None:
        return self._table.target_of(self._symbol)


@cache
def _symbol_words(record: Record[Sym]) -> str:
    """All that a row may show besides names from the file."""
    meanings = (choice.name.lower() for field in record.fields for choice in field.codec.choices(16))
    return " ".join([record.vocabulary, *meanings, "the null symbol bytes at in section entry of note bits error"])


class SymbolTable(BulkSection, NamedTable):
    about = "The symbols: names for addresses and ranges."
    row_noun, rows_noun = "symbol", "symbols"

    def __init__(self, parent: Node, elf: ElfImage, section: Section) -> None:
        super().__init__(parent, elf, section)
        self.row_size = elf.layout.symbol.size

    @property
    def record(self) -> Record[Sym]:
        return self.elf.layout.symbol

    @property
    def summary(self) -> str:
        return counted(super().row_count, self.row_noun)

    @property
    def row_count(self) -> int:
        """Reads the symbols, so that a refusal is one error node and not one for each row."""
        return min(super().row_count, len(self.elf.tables.symbols_of(self.section)))

    def row_names(self) -> Iterable[str]:
        symbols = self.elf.tables.symbols_of(self.section)
        return (symbol.name or f"symbol{number}" for number, symbol in enumerate(symbols))

    def make_row(self, index: int) -> Node:
        name, ordinal = self.row_parts[index]
        row = SymbolEntry(self, name, self.elf.tables.symbols_of(self.section)[index])
        row.ordinal = ordinal
        return row

    def may_hold(self, word: str) -> bool:
        return may_be_spelt(word, _symbol_words(self.record)) or self.elf.tables.may_name(word)

    def describe(self, symbol: Symbol) -> str:
        entry = symbol.entry
        section = self.elf.tables.section(entry.st_shndx)
        place = section.name if section else constants.SPECIAL_SECTIONS.get(entry.st_shndx, f"section {entry.st_shndx}")
        kind = self.elf.layout.symbol_types.meaning(symbol.type).removeprefix("STT_") or f"type {symbol.type}"
        return f"{kind}, {counted(entry.st_size, 'byte')} at 0x{entry.st_value:X} in {place}"

    def target_of(self, symbol: Symbol) -> Node | None:
        placed = self.elf.tables.place(symbol)
        return self.elf.node_starting(placed.offset) if placed else None


class RecordTable(BulkSection, Generic[_Row]):
    """Rows of one record, each summed up in a line."""

    row_kind: type[RecordNode[_Row]] = RecordNode

    @property
    def record(self) -> Record[_Row]:
        raise NotImplementedError

    def __init__(self, parent: Node, elf: ElfImage, section: Section) -> None:
        super().__init__(parent, elf, section)
        self.row_size = self.record.size

    def describe(self, row: _Row) -> str:
        raise NotImplementedError

    def make_row(self, index: int) -> Node:
        offset = self.row_offset(index)
        summary = self.describe(self.record.read(self, offset))
        return self.row_kind(self, str(index), offset, self.record, f"One {self.row_noun}.", summary)


class RelocationEntry(RecordNode[Rela]):
    parent: "RelocationTable"

    @cached_property
    def patch(self) -> "Patch | None":
        """None where damage hides it."""
        table = self.parent
        references = table.elf.references
        try:
            relocation = references.relocation(table.section, self.index, self.row)
            return references.patch(relocation, table.type_name(relocation.type))
        except DecodeError:
            return None


class RelocationTable(RecordTable[Rela]):
    about = "Places that a linker or a loader patches."
    row_kind = RelocationEntry
    row_noun, rows_noun = "relocation", "relocations"

    @property
    def record(self) -> Record[Rela]:
        return self.elf.layout.rela if self.section.header.sh_type == constants.SHT_RELA else self.elf.layout.rel

    def type_name(self, kind: int) -> str:
        return self.elf.layout.relocation_fields[0].codec.meaning(kind) or f"type {kind}"

    def describe(self, row: Rela) -> str:
        type_field, symbol_field = self.elf.layout.relocation_fields
        kind, number = type_field.extract(row.r_info), symbol_field.extract(row.r_info)
        table = self.elf.tables.section(self.section.header.sh_link)
        symbols = self.elf.tables.symbols_of(table)[number : number + 1] if table else []
        target = (symbols[0].name if symbols else "") or (f"symbol {number}" if number else "")
        addend = f"{row.r_addend:+#x}" if row.r_addend else ""
        return f"{self.type_name(kind)} at 0x{row.r_offset:X} {target}{addend}".rstrip()


class DynamicTable(RecordTable[Dyn]):
    about = "What the loader needs to find the symbols and relocations."
    row_noun, rows_noun = "dynamic entry", "dynamic entries"

    @property
    def record(self) -> Record[Dyn]:
        return self.elf.layout.dynamic

    def describe(self, row: Dyn) -> str:
        return f"{constants.DYNAMIC_TAG.meaning(row.d_tag) or f'0x{row.d_tag:X}'} 0x{row.d_val:X}"


class SymbolSection(SectionNode):
    """A section that its symbols divide into parts. When a part grows, the symbols follow."""

    def __init__(
        self, parent: Node, elf: ElfImage, section: Section, decode: Callable[["SymbolSection"], Iterable[Node]]
    ) -> None:
        super().__init__(parent, elf, section)
        self._decode = decode

    @property
    def summary(self) -> str:
        return counted(self.size, "byte")

    def decode(self) -> Iterable[Node]:
        return list(self._decode(self)) or [Blob(self, "bytes", self.offset, self.size, "No symbol names these bytes.")]

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        splices = splices_of(writes)
        tables, shifts = self.elf.tables, Shifts.of(writes)
        for placed in filter(None, map(tables.place, tables.symbols)):
            if placed.section.number == self.section.number:
                entry, start = placed.symbol.entry, placed.offset
                moved = shifts.at(start)
                grown = shifts.at(start + entry.st_size) - moved
                values = {"st_value": entry.st_value + moved, "st_size": entry.st_size + grown}
                splices += tables.layout.symbol.patch(placed.symbol.entry_offset, **values) if moved or grown else ()
        return splices
