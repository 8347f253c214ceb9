"""What lies at a distance from some code or from a descriptor, in a linked file or an unlinked one."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.references import Referent, Relocation, Spot
from calview.formats.elf.sections import SectionNode

LOW_HALVES = (constants.R_AMDGPU_REL32_LO, constants.R_AMDGPU_GOTPCREL32_LO)
HIGH_HALVES = (constants.R_AMDGPU_REL32_HI, constants.R_AMDGPU_GOTPCREL32_HI)
WHOLES = (constants.R_AMDGPU_REL64, constants.R_AMDGPU_GOTPCREL)
"""They fill the 64-bit literals of gfx1250."""
_THROUGH_THE_GOT = (constants.R_AMDGPU_GOTPCREL32_LO, constants.R_AMDGPU_GOTPCREL32_HI, constants.R_AMDGPU_GOTPCREL)
FAR = 1 << 29
"""No real distance within a code object is as long."""
# Symbols of other sections are given places out here, far from any code and from each other.
_FIRST_PLACE, _APART = 2 * FAR, 1 << 14


class Place(NamedTuple):
    referent: Referent
    elf: ElfImage
    spot: Spot | None
    """None for a symbol that another file defines."""
    held: "Place | None" = None
    """For a slot of the global offset table, what it will lead to."""

    @property
    def offset(self) -> int | None:
        """In the source."""
        return self.spot.section.offset + self.spot.within if self.spot and self.spot.section.size else None

    @property
    def node(self) -> Node | None:
        return None if self.offset is None else self.elf.node_starting(self.offset)


def section_of(node: Node) -> SectionNode | None:
    """Of its own ELF file, and not of one that holds that."""
    section = node.nearest(SectionNode)
    return section if section and section.elf is node.nearest(ElfImage) else None


def lying_at(origin: Node, offset: int) -> Place | None:
    """What is as far from `origin` in memory as `offset` is in the source. Unlinked sections lie nowhere yet."""
    section = section_of(origin)
    if section is None:
        return None
    elf, within = section.elf, offset - section.offset
    try:
        if elf.tables.symbols_are_offsets:
            spot = Spot(section.section, within) if 0 <= within < section.size else None
            return Place(elf.references.referent(spot), elf, spot) if spot else None
        address = section.section.header.sh_addr + within
        referent, spot = elf.references.at_address(address), elf.references.spot_at(address)
        relocation = elf.references.relocation_at(spot) if spot else None
        return Place(referent, elf, spot, relocation and target_of(elf, relocation)) if referent else None
    except DecodeError:
        return None


def target_of(elf: ElfImage, relocation: Relocation, bias: int = 0) -> Place:
    """`bias` is the part of the addend that only makes up for where the relocation stands."""
    references, symbol, addend = elf.references, relocation.symbol, relocation.addend - bias
    spot = references.spot_of(symbol, addend) if symbol else references.spot_at(addend)
    referent = references.target_of(relocation)
    return Place(referent._replace(offset=referent.offset - bias), elf, spot)


class Linked:
    """Some code with its relocations applied, so that an unlinked file is analysed as a linked one is."""

    def __init__(self, code: Node) -> None:
        self._code, self._section = code, section_of(code)
        self._symbol_places: dict[object, int] = {}
        self.relocations: dict[int, Relocation] = dict(self._find_relocations())
        """By offset in the code."""
        data = bytearray(code.data[: code.size - code.size % 4])
        for at, relocation in self.relocations.items():
            if (patch := self._patch(at, relocation)) and at + len(patch) <= len(data):
                data[at : at + len(patch)] = patch
        self.data = bytes(data)

    def _find_relocations(self) -> Iterator[tuple[int, Relocation]]:
        if section := self._section:
            start = self._code.offset - section.offset
            for relocation in section.elf.references.relocations_in(section.section, start, start + self._code.size):
                assert relocation.patched is not None
                yield relocation.patched.within - start, relocation

    def place_of_symbol(self, relocation: Relocation) -> int:
        """From the start of the code."""
        assert self._section is not None
        symbol, is_slot = relocation.symbol, relocation.type in _THROUGH_THE_GOT
        spot = self._section.elf.references.spot_of(symbol) if symbol and not is_slot else None
        if spot and spot.section is self._section.section:
            return spot.section.offset + spot.within - self._code.offset
        return self._symbol_places.setdefault((symbol, is_slot), _FIRST_PLACE + _APART * len(self._symbol_places))

    def _patch(self, at: int, relocation: Relocation) -> bytes:
        distance = self.place_of_symbol(relocation) + relocation.addend - at
        if relocation.type == constants.R_AMDGPU_REL16:
            return (min(max(distance // 4 - 1, -0x8000), 0x7FFF) & 0xFFFF).to_bytes(2, "little")
        if relocation.type in LOW_HALVES + HIGH_HALVES:
            return (distance >> 32 * (relocation.type in HIGH_HALVES) & 0xFFFFFFFF).to_bytes(4, "little")
        return distance.to_bytes(9, "little", signed=True)[:8] if relocation.type in WHOLES else b""

    def target_of(self, relocation: Relocation) -> Place:
        assert self._section is not None
        return target_of(self._section.elf, relocation)

    def place_at(self, offset: int, relocation: Relocation | None = None) -> Place | None:
        """`offset` counts from the start of the code. `relocation` is the one that gave it, if one did."""
        if relocation is None or self._section is None:
            return lying_at(self._code, self._code.offset + offset)
        elf = self._section.elf
        place = target_of(elf, relocation, relocation.addend - (offset - self.place_of_symbol(relocation)))
        if relocation.type in _THROUGH_THE_GOT:
            return Place(Referent(f"the address of {place.referent}"), elf, None, place)
        return place
