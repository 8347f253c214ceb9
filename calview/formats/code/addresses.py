"""What the rows of a listing refer to, by a few instructions alone: a row must not wait for a whole analysis."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.formats.code.places import Linked, Place, section_of, target_of
from calview.isa.gcn.decoder import InstructionSet

# s_getpc_b64, whose opcode differs between generations.
GETPC = re.compile(rb"\0[\x1c\x1f\x47][\x80-\xff]\xbe")
_ADD_PC = re.compile(rb"[\x80-\xd0\xfe\xff]\x4b\x80\xbe")
# gfx12 puts waits and a sign extension before the additions, and Tensile a test of the sign.
_LONGEST_SEQUENCE = 64


class Addressed(NamedTuple):
    place: Place | None
    target: int | None = None
    """From the start of the code, for a jump or a call within it."""
    is_relocated: bool = False


def addressed_in(code: Node, isa: InstructionSet, data: bytes) -> dict[int, Addressed]:
    """By the offset of an instruction or, where a relocation says it, of its literal."""
    found: dict[int, Addressed] = {}
    try:
        if section := section_of(code):
            start, elf = code.offset - section.offset, section.elf
            for relocation in elf.references.relocations_in(section.section, start, start + code.size):
                assert relocation.patched is not None
                found[relocation.patched.within - start] = Addressed(target_of(elf, relocation), is_relocated=True)
        for getpc in GETPC.finditer(data):
            if not getpc.start() % 4:
                found.update(_following(code, isa, getpc.start()))
        for jump in _ADD_PC.finditer(data) if isa.dialect.is_gfx125 else ():
            _, form, word, _, _ = isa.decode(data, start := jump.start())
            distance = form.distance(word) if form and not start % 4 else None
            if distance is not None:
                found.setdefault(start, Addressed(None, start + distance))
    except DecodeError:
        pass
    return found


def _following(code: Node, isa: InstructionSet, start: int) -> Iterator[tuple[int, Addressed]]:
    from calview.analysis.routine import Routine

    linked = Linked(Node(code, "", code.offset + start, min(_LONGEST_SEQUENCE, code.size - start)))
    routine, places = Routine(isa, linked.data), {}
    for index, reference in routine.values.found.references.items():
        relocation = linked.relocations.get(routine.starts[reference.literal] + 4)
        if not reference.getpc:
            places[reference.target] = place = linked.place_at(reference.target, relocation)
            rows = [index] if reference.high is None else [index, reference.high]
            addressed = Addressed(place, is_relocated=relocation is not None)
            yield from ((start + routine.starts[row], addressed) for row in rows if place)
    for index, (offset, is_loaded) in routine.destinations.items():
        if offset in places and routine.effects[index].distance is None:
            place, is_within = places[offset], not is_loaded and 0 <= start + offset < code.size
            led_to = place.held if place and is_loaded else place
            yield start + routine.starts[index], Addressed(led_to, start + offset if is_within else None)
