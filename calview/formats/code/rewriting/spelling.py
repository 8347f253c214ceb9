"""The pieces of a function as source text, with labels and symbols in place of distances."""

from collections.abc import Iterator
from functools import lru_cache

from calview.core.errors import EditError
from calview.formats.code.places import section_of
from calview.formats.code.rewriting.dissection import Dissection, Relocated
from calview.formats.elf import constants
from calview.formats.elf.references import Referent
from calview.formats.model.listing import SourceLine
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.source import Piece
from calview.isa.gcn.statements import UNLISTED_BITS, raw_words, spelt

MODIFIERS = {
    constants.R_AMDGPU_ABS32_LO: "abs32@lo",
    constants.R_AMDGPU_ABS32_HI: "abs32@hi",
    constants.R_AMDGPU_GOTPCREL32_LO: "gotpcrel32@lo",
    constants.R_AMDGPU_GOTPCREL32_HI: "gotpcrel32@hi",
    constants.R_AMDGPU_REL32_LO: "rel32@lo",
    constants.R_AMDGPU_REL32_HI: "rel32@hi",
    constants.R_AMDGPU_ABS64: "abs64",
    constants.R_AMDGPU_GOTPCREL: "gotpcrel",
    constants.R_AMDGPU_REL64: "rel64",
}
_HALVES = {"lo": "32@lo", "hi": "32@hi", "whole": "64"}


def modifier_for(use: str, half: str) -> str:
    return "gotpcrel" if (use, half) == ("gotpcrel", "whole") else use + _HALVES[half]


def source_lines(dissection: Dissection) -> Iterator[SourceLine]:
    routine = dissection.function.routine
    banks = {start: one.instruction.banks for start, one in zip(routine.starts, routine.effects, strict=True)}
    for piece in dissection.pieces():
        if not piece.data:
            yield SourceLine(f"{piece.name}:")
        elif piece.address or piece in dissection.relocated:
            yield SourceLine(f"\t{text_of(dissection, piece)}", piece.origin)
        elif piece.branch and (text := text_of(dissection, piece)):
            yield SourceLine(f"\t{text}{_plain(dissection.isa, piece.data)[1]}", piece.origin)
        else:
            yield SourceLine("\t" + "".join(_plain(dissection.isa, piece.data, banks[piece.start])), piece.origin)


@lru_cache(maxsize=1 << 17)
def _plain(isa: InstructionSet, data: bytes, banks: int = 0) -> tuple[str, str]:
    """The text, and a comment for any bits that it does not tell."""
    instruction = isa.decode(data, 0, banks)
    try:
        unlisted = instruction.word ^ int.from_bytes(encode(isa, instruction.text), "little")
    except EditError:
        return raw_words(data), f" ; {instruction.text}"
    return instruction.text, f" ; {UNLISTED_BITS} {unlisted:#x}" if unlisted else ""


def text_of(dissection: Dissection, piece: Piece) -> str:
    """Without any comment."""
    relocated = dissection.relocated.get(piece)
    if piece.branch and (name := _branch_name(dissection, piece.branch, relocated)):
        return f"{dissection.isa.decode(piece.data).text.rpartition(' ')[0]} {name}"
    if symbolic := (relocated and _by_relocation(dissection, relocated)) or _by_address(dissection, piece):
        return dissection.with_constant(piece, symbolic)
    return dissection.isa.decode(piece.data).text


def _branch_name(dissection: Dissection, target: Piece, relocated: Relocated | None) -> str:
    if target.name:
        return target.name
    if relocated and relocated.symbol:
        return spelt(relocated.symbol.name) if relocated.symbol.name and not relocated.addend else ""
    place = dissection.function.linked.place_at(target.start)
    return spelt(place.referent.holder) if place and place.spot and not place.referent.offset else ""


def _by_relocation(dissection: Dissection, relocated: Relocated) -> str:
    symbol, section = relocated.symbol, section_of(dissection.code)
    if symbol is None or section is None or relocated.type not in MODIFIERS:
        return ""
    if symbol.name:
        return _expression(Referent(symbol.name), MODIFIERS[relocated.type], relocated.addend)
    references = section.elf.references
    spot = None if relocated.place else references.spot_of(symbol, relocated.addend)
    return _expression(references.referent(spot), MODIFIERS[relocated.type], 0) if spot else ""


def _by_address(dissection: Dissection, piece: Piece) -> str:
    address = piece.address
    if address is None or address.sign < 0:
        return ""
    half, relocated = address.half, dissection.relocated.get(piece)
    addend = address.addend
    if address.base:
        addend += piece.start + len(piece.data) - address.size - address.base.start
    if address.target.name:
        return _expression(Referent(address.target.name), modifier_for("rel", half), addend)
    section = section_of(dissection.code)
    if relocated and relocated.symbol and relocated.place and section:
        # An assembler refers to a local symbol by its section.
        references = section.elf.references
        spot = references.spot_of(relocated.symbol, address.target.start - relocated.place.start)
        return _expression(references.referent(spot), MODIFIERS[relocated.type], addend) if spot else ""
    place = dissection.function.linked.place_at(address.target.start)
    if place and place.held and place.referent.holder.startswith("the address of"):
        held = place.held.referent
        return "" if held.offset else _expression(held, modifier_for("gotpcrel", half), addend)
    return _expression(place.referent, modifier_for("rel", half), addend) if place else ""


def _expression(referent: Referent, modifier: str, addend: int) -> str:
    total = referent.offset + addend
    return f"{spelt(referent.holder)}@{modifier}" + (f"{total:+}" if total else "")
