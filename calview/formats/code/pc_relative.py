"""Addresses that GCN code works out from its own: s_getpc_b64, and then an addition to each half."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.formats.code.listing import Instruction, Line
from calview.formats.elf.references import Referent
from calview.formats.elf.sections import SectionNode

_GETPC = re.compile(r"s_getpc_b64 s\[(\d+):")
_ADD = re.compile(r"s_add(c|_co_ci|_co|)_u32 s(\d+), s\2, ")
_WITH_LITERAL = 8
# gfx12 puts waits and a sign extension between the three.
_LONGEST_SEQUENCE = 8


def pc_relative(lines: Iterable[Line]) -> dict[int, int]:
    """From the offset of each such addition to the offset that it leads to, as if the source were the memory."""
    targets: dict[int, int] = {}
    register, pc, target, left = -1, 0, None, 0
    for line in lines:
        if getpc := _GETPC.match(line.text):
            register, pc, target, left = int(getpc[1]), line.offset + len(line.data), None, _LONGEST_SEQUENCE
        elif (left := left - 1) > 0 and (add := _ADD.match(line.text)):
            is_high = add[1] in ("c", "_co_ci")
            if int(add[2]) != register + is_high:
                continue
            if not is_high and target is None and len(line.data) == _WITH_LITERAL:
                targets[line.offset] = target = pc + int.from_bytes(line.data[4:], "little", signed=True)
            elif is_high and target is not None:
                left = 0
                # Any other high half leads gigabytes away.
                if line.data[4:] == (b"\xff" if target < pc else b"\0") * (len(line.data) - 4):
                    targets[line.offset] = target
    return targets


class Addressed(NamedTuple):
    referent: Referent
    section: SectionNode
    """The one that it is reached from."""
    address: int

    @property
    def node(self) -> Node | None:
        elf = self.section.elf
        spot = elf.references.spot_at(self.address)
        return elf.node_starting(spot.section.offset + spot.within) if spot and spot.section.size else None


def lying_at(origin: Node, offset: int) -> Addressed | None:
    """What is as far from `origin` in memory as `offset` is in the source. An unlinked file has no such distances."""
    section = origin.nearest(SectionNode)
    if section is None or section.elf.tables.symbols_are_offsets:
        return None
    address = section.section.header.sh_addr + offset - section.offset
    try:
        referent = section.elf.references.at_address(address)
    except DecodeError:
        return None
    return Addressed(referent, section, address) if referent else None


def addressed_by(instruction: Instruction) -> Addressed | None:
    rows = instruction.listing.children[max(instruction.index - _LONGEST_SEQUENCE, 0) : instruction.index + 1]
    target = pc_relative(Line(row.offset, row.data, row.text, True, "") for row in rows).get(instruction.offset)
    return None if target is None else lying_at(instruction, target)
