"""Instructions of gfx1250 whose VGPRs depend on the way that a wave has come, as after a lost s_set_vgpr_msb."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.analysis.graph import Block, until_settled
from calview.analysis.routine import Routine
from calview.isa.gcn.banks import banks_after
from calview.isa.gcn.decoder import GcnInstruction


class OtherBanks(NamedTuple):
    instruction: int
    reading: GcnInstruction
    """As it is on a path other than the one that the listing shows."""


def other_banks_in(routine: Routine) -> list[OtherBanks]:
    """The first such instruction of each block."""
    dialect, graph = routine.isa.dialect, routine.graph
    if not dialect.is_gfx125 or not any(one.behaviour.name == "s_set_vgpr_msb" for one in routine.effects):
        return []
    before = {block: {0} for block in graph.entries}
    found: dict[Block, OtherBanks] = {}

    def visit(block: Block) -> Iterator[Block]:
        possible = before[block]
        for index in block.indices:
            effects = routine.effects[index]
            instruction, name = effects.instruction, effects.behaviour.name
            if name.startswith("s_"):
                possible = {banks_after(dialect, name, instruction.word, banks) for banks in possible}
            elif possible != {instruction.banks} and block not in found:
                readings = (instruction._replace(banks=banks) for banks in sorted(possible))
                if other := next((one for one in readings if one.text != instruction.text), None):
                    found[block] = OtherBanks(index, other)
        for successor in routine.values.taken_from(block):
            if not possible <= before.setdefault(successor, set()):
                before[successor] |= possible
                yield successor

    until_settled(graph.order, graph.entries, visit)
    return sorted(found.values(), key=lambda other: other.instruction)
