"""Mending the relocations that patch a rewritten function, that lead to it, or that its growth has shifted."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import zip_longest

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.node import Write
from calview.formats.code.places import HIGH_HALVES, LOW_HALVES, WHOLES
from calview.formats.code.rewriting.dissection import Dissection, Relocated
from calview.formats.code.rewriting.moves import Move
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.elf.references import Relocation
from calview.formats.elf.rows import Rela, Section
from calview.isa.gcn.source import Piece

# The addend of a PC-relative relocation includes the way from s_getpc_b64 to its literal.
_LONGEST_BIAS = 32


class Relocations:
    def __init__(self, dissection: Dissection, holder: CodeSection, move: Move, addends: dict[int, int]) -> None:
        """`addends` are known already, by the offset in the source that they patch."""
        self._dissection, self._holder, self._move, self._addends = dissection, holder, move, addends
        self._elf, self._tables = holder.elf, holder.elf.tables
        self._base = holder.section.header.sh_addr if self._tables.symbols_are_offsets else 0
        own = [relocation.table for relocation in dissection.function.linked.relocations.values()]
        tables = self._tables.sections_of_type(constants.SHT_RELA, constants.SHT_REL)
        own += (table for table in tables if table.header.sh_info == holder.section.number)
        self._own_table: Section | None = next(iter(own), None)
        self._rows: list[Rela] = []

    def unapplied(self, pieces: list[Piece], code: bytes) -> bytes:
        """The code as the file must hold it. This also gathers the function's own relocations."""
        stored, table = bytearray(code), self._own_table
        for piece in pieces if self._dissection.relocated else ():
            if (relocated := self._dissection.relocated.get(piece)) is None:
                continue
            if table is None:
                raise EditError(f"{self._dissection.cited(piece)} needs a relocation, and this section has no table.")
            at, addend = piece.start + relocated.within, self._own_addend(piece, relocated)
            has_addends = table.header.sh_type == constants.SHT_RELA or piece.branch
            size = len(relocated.stored)
            held = (addend % (1 << 8 * size)).to_bytes(size, "little")
            stored[at : at + size] = relocated.stored if has_addends else held
            self._rows.append(Rela(self._move.new_start + at - self._base, self._info(table, relocated), addend))
        return bytes(stored)

    def _own_addend(self, piece: Piece, relocated: Relocated) -> int:
        if relocated.place and piece.address:
            return piece.address.target.start + piece.address.addend - relocated.place.start
        return self._addend(relocated)

    def _info(self, table: Section, relocated: Relocated) -> int:
        type_field, symbol_field = self._elf.layout.relocation_fields
        symbols, symbol = self._tables.section(table.header.sh_link), relocated.symbol
        number = (symbol.entry_offset - symbols.offset) // self._elf.layout.symbol.size if symbol and symbols else 0
        return symbol_field.insert(type_field.insert(0, relocated.type), number)

    def _addend(self, relocation: Relocation | Relocated) -> int:
        """For one that may lead into the moved code."""
        move, symbol, addend = self._move, relocation.symbol, relocation.addend
        if symbol is None:
            return move.of(addend) if relocation.type == constants.R_AMDGPU_RELATIVE64 else addend
        if symbol.entry.st_shndx != self._holder.section.number:
            return addend
        origin = symbol.entry.st_value + self._base
        target = origin + addend
        if relocation.type in LOW_HALVES + HIGH_HALVES + WHOLES:
            # Code and descriptors lead to the start of a function.
            target = origin if symbol.type != constants.STT_SECTION else self._function_before(target)
        new_origin = origin if symbol.type == constants.STT_SECTION else move.of(origin)
        return addend + (move.of(target) - target) - (new_origin - origin)

    def _function_before(self, address: int) -> int:
        holder = self._holder
        offset = holder.offset + address - holder.section.header.sh_addr
        symbols = self._tables.symbols_in(holder.section)
        index = bisect_right(symbols, offset - 4, key=lambda placed: placed.offset)
        bias = offset - symbols[index - 1].offset if index else 0
        return address - bias if bias <= _LONGEST_BIAS else address

    def writes(self) -> Iterator[Write]:
        """One for each table."""
        for table in self._tables.sections_of_type(constants.SHT_RELA, constants.SHT_REL):
            if (node := self._elf.node_of(table)) and (splices := list(self._mended(table))):
                if (
                    self._tables.segments
                    and not self._tables.symbols_are_offsets
                    and any(one.growth for one in splices)
                ):
                    raise EditError("The loader patches this instruction, and a linked file's relocations are fixed.")
                yield Write(node, splices)

    def _mended(self, table: Section) -> Iterator[Splice]:
        layout, move, code = self._elf.layout, self._move, self._dissection.code
        has_addends = table.header.sh_type == constants.SHT_RELA
        record, own = layout.rela if has_addends else layout.rel, []
        for number, row in enumerate(self._tables.rows_of(table, record)):
            at, relocation = table.offset + number * record.size, self._elf.references.relocation(table, number, row)
            spot = relocation.patched
            patched = spot.section.offset + spot.within if spot else -1
            if spot and spot.section is self._holder.section:
                if code.offset <= patched < code.end:
                    own.append(at)
                    continue
                if (offset := move.of(row.r_offset + self._base) - self._base) != row.r_offset:
                    yield from record.patch(at, r_offset=offset)
            addend = self._addends[patched] if patched in self._addends else self._addend(relocation)
            if addend != relocation.addend and has_addends:
                yield from record.patch(at, r_addend=addend)
            elif addend != relocation.addend:
                yield Splice(patched, 4, (addend % (1 << 32)).to_bytes(4, "little"))
        end = own[-1] + record.size if own else table.end
        for old, new in zip_longest(own, self._rows if table is self._own_table else []):
            values = {name: getattr(new, name) for name in record.offsets} if new else {}
            data = record.build(**values) if new else b""
            yield Splice(end, 0, data) if old is None else Splice(old, record.size, data)
