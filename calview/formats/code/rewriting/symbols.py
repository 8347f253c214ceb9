"""What the names in new source text stand for in the file."""

from calview.core.errors import SourceError
from calview.core.text import quoted
from calview.formats.code.places import FAR, section_of
from calview.formats.code.rewriting.dissection import Dissection, Relocated
from calview.formats.code.rewriting.spelling import MODIFIERS, modifier_for
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.references import Spot
from calview.formats.elf.rows import Section, Symbol
from calview.formats.model.image import kernel_name_of
from calview.isa.gcn.source import Piece

_TYPES = {modifier: kind for kind, modifier in MODIFIERS.items()}


class FileSymbols:
    def __init__(self, dissection: Dissection) -> None:
        self._dissection, self._section = dissection, section_of(dissection.code)
        self._unplaced: dict[Piece, tuple[Symbol, int, str]] = {}
        """What only a linker can place: the symbol, an offset from it, and how it is used."""

    def place_of(self, name: str, use: str) -> Piece | None:
        dissection, section = self._dissection, self._section
        if use == "rel" and name in (kernel_name_of(dissection.code), dissection.code.name):
            return dissection.entry
        if section is None:
            return None
        elf, start = section.elf, dissection.code.offset - section.offset
        symbol, spot = _named(elf, name)
        if symbol is None and spot is None:
            return None
        if use == "rel" and spot and spot.section is section.section:
            return self._at(spot.within - start)
        if elf.tables.symbols_are_offsets:
            symbol, offset = (symbol, 0) if symbol else _symbol_for(elf, spot)
            piece = Piece(origin=-FAR, start=-FAR)
            self._unplaced[piece] = symbol, offset, use
            return piece
        spot = _slot_of(elf, symbol, spot) if use == "gotpcrel" else spot
        if spot is None or use == "abs":
            raise SourceError(
                f"This file is linked, and has no relocation that gives the address of {quoted(name)}. Use "
                "@rel32 for a symbol that it defines."
            )
        return self._at(spot.section.header.sh_addr + spot.within - dissection.code.address)

    def _at(self, offset: int) -> Piece:
        dissection = self._dissection
        if offset == 0:
            return dissection.entry
        return dissection.labels.get(offset) or dissection.beyond(offset)

    def relocate(self, piece: Piece) -> None:
        """Give a new instruction the relocation that it needs, if it needs one."""
        if piece.branch in self._unplaced:
            raise SourceError("A branch cannot lead to another section.", piece.line)
        if piece.address and (found := self._unplaced.get(piece.address.target)):
            (symbol, offset, use), address = found, piece.address
            kind, size = _TYPES[modifier_for(use, address.half)], address.size
            piece.address = None if use == "abs" else address._replace(addend=address.addend + offset)
            place = piece.address and address.target
            relocated = Relocated(kind, symbol, address.addend + offset, len(piece.data) - size, bytes(size), place)
            self._dissection.relocated[piece] = relocated


def _named(elf: ElfImage, name: str) -> tuple[Symbol | None, Spot | None]:
    """A section's name stands for its start."""
    symbols = [symbol for symbol in elf.tables.symbols if symbol.name == name]
    if len({symbol.entry[3:5] for symbol in symbols}) > 1:
        raise SourceError(f"The file has {len(symbols)} symbols named {quoted(name)}.")
    if symbols:
        return symbols[0], elf.references.spot_of(symbols[0])
    section: Section | None = elf.tables.section_named(name)
    return None, section and Spot(section, 0)


def _symbol_for(elf: ElfImage, spot: Spot | None) -> tuple[Symbol, int]:
    """Any symbol of the section, and the way from it to the section's start."""
    assert spot is not None
    own = (symbol for symbol in elf.tables.symbols if symbol.entry.st_shndx == spot.section.number)
    if (symbol := min(own, key=lambda one: one.type != constants.STT_SECTION, default=None)) is None:
        raise SourceError(f"{quoted(spot.section.name)} has no symbol that a relocation could name.")
    return symbol, -symbol.entry.st_value


def _slot_of(elf: ElfImage, symbol: Symbol | None, spot: Spot | None) -> Spot | None:
    """In the global offset table."""
    table = elf.tables.section_named(".got")
    for relocation in elf.references.relocations_in(table, 0, table.size) if table else ():
        if relocation.symbol and symbol and relocation.symbol.name == symbol.name:
            return relocation.patched
        if not relocation.symbol and spot and elf.references.spot_at(relocation.addend) == spot:
            return relocation.patched
    return None
