"""Which lanes each instruction runs in, as far as that tells whether one vector write covers another's readers.

Each value that EXEC takes is a `Mask`, of which only one thing is known: a mask that holds all its lanes.
"""

import re
from collections.abc import Iterable

from calview.analysis.graph import Block
from calview.analysis.routine import Routine
from calview.isa.gcn.effects import Effects
from calview.isa.gcn.register_sets import EXEC, SCALARS, RegisterSet, set_of
from calview.isa.model import Operand, Registers

_LOGIC = re.compile(r"s_(mov|and|andn2|and_not1|or|xor)(_saveexec)?_b(32|64)")
_DEEPEST = 64


class Mask:
    def __init__(self, within: "Mask | None") -> None:
        self.within: Mask | None = within if within is None or within.depth < _DEEPEST else within.within
        self.depth: int = self.within.depth + 1 if self.within else 0

    def joined(self, other: "Mask") -> "Mask":
        """The narrowest mask that is known to hold both."""
        mask = self
        while mask is not other:
            mask, other = (mask.within or other, other) if mask.depth >= other.depth else (mask, other.within or mask)
        return mask


_Bound = tuple[Mask, bool]
"""A mask that holds all the lanes in some registers, and whether it holds no others."""
_Saved = dict[RegisterSet, _Bound]


class Lanes:
    def __init__(self, routine: Routine) -> None:
        self._routine = routine
        self._wave_size = routine.isa.dialect.wave_size
        # Lanes that were off at the start hold nothing of value, unless the code switches them on.
        self.widest = Mask(None)
        initial = Mask(self.widest) if any(map(self._may_widen, routine.effects)) else self.widest
        self.at_start: dict[Block, Mask] = {}
        self.at_end: dict[Block, Mask] = {}
        self.merges: set[Block] = set()
        """The blocks whose mask at the start is their own, since it depends on the way there."""
        self.changes: dict[int, tuple[Mask, bool]] = {}
        """By instruction that writes EXEC: the mask before it, and whether the one after it is new."""
        self._saved: dict[Block, _Saved] = {}
        self._written_in = self._writes_of_loops()
        graph = routine.graph
        self._entries = dict.fromkeys(graph.entries, initial) | dict.fromkeys(graph.subroutines, None)
        for block in (*graph.order, *graph.unreachable):
            self._walk(block, *self._entering(block))

    def _may_widen(self, effects: Effects) -> bool:
        if not effects.writes & EXEC or effects.behaviour.unit != "salu":
            return False
        operands = self._routine.reader.operands(effects.instruction)
        return not _LOGIC.fullmatch(effects.behaviour.name) or any(isinstance(one.value, int) for one in operands)

    def _writes_of_loops(self) -> dict[Block, RegisterSet]:
        written: dict[Block, RegisterSet] = {}
        for loop in self._routine.loops.inner_first:
            registers = 0
            for index in (index for block in loop.own_blocks for index in block.indices):
                registers |= _lost_at(self._routine.effects[index])
            for inner in loop.inner:
                registers |= written[inner.header]
            written[loop.header] = registers
        return written

    def _entering(self, block: Block) -> tuple[Mask, _Saved]:
        earlier = [other for other in block.predecessors if other in self.at_end]
        masks: set[Mask | None] = {self.at_end[other] for other in earlier}
        masks |= {self._entries[block]} if block in self._entries else set()
        lost = self._lost_on_the_way_back(block, earlier)
        known = [] if block in self._entries else [self._saved[other] for other in earlier]
        saved = {
            registers: bound
            for registers, bound in (known[0].items() if known else ())
            if not registers & lost and all(other.get(registers) == bound for other in known)
        }
        sure = [mask for mask in masks if mask]
        if len(masks) == len(sure) == 1 and not lost & EXEC:
            return sure[0], saved
        self.merges.add(block)
        within = sure[0] if sure and len(masks) == len(sure) and not lost & EXEC else self.widest
        for mask in sure:
            within = within.joined(mask)
        return Mask(within), saved

    def _lost_on_the_way_back(self, block: Block, earlier: Iterable[Block]) -> RegisterSet:
        """A cycle with two ways in is no natural loop, so nothing is known of what it writes."""
        later = set(block.predecessors).difference(earlier)
        if not later:
            return 0
        loops = self._routine.loops
        is_natural = block in self._written_in and all(loops.depth_of(one) >= loops.depth_of(block) for one in later)
        return self._written_in[block] if is_natural else -1

    def _walk(self, block: Block, mask: Mask, saved: _Saved) -> None:
        self.at_start[block], held = mask, sum(saved)
        for index in block.indices:
            effects = self._routine.effects[index]
            lost = _lost_at(effects)
            if not lost & (EXEC | held) and not (effects.reads & (EXEC | held) and effects.behaviour.unit == "salu"):
                continue
            written = self._bounds_after(effects, mask, saved)
            saved = {registers: bound for registers, bound in saved.items() if not registers & lost}
            saved |= {registers: bound for registers, bound in written.items() if not registers & EXEC}
            held = 0
            for registers in saved:
                held |= registers
            if lost & EXEC:
                within, is_exact = written.get(EXEC) or (self.widest, False)
                self.changes[index] = mask, not is_exact
                mask = within if is_exact else Mask(within)
        self.at_end[block], self._saved[block] = mask, saved

    def _bounds_after(self, effects: Effects, mask: Mask, saved: _Saved) -> _Saved:
        if effects.behaviour.name.startswith("v_cmpx"):
            return {EXEC: (mask, False)}
        logic = _LOGIC.fullmatch(effects.behaviour.name)
        if logic is None or int(logic[3]) != self._wave_size:
            return {}
        result, *sources = self._routine.reader.operands(effects.instruction)
        bounds = [self._bound_of(source, mask, saved) for source in sources]
        key = self._key_of(result)
        if logic[2]:
            return ({key: (mask, True)} if key else {}) | {EXEC: _combined(logic[1], bounds[0], (mask, True))}
        return {key: _combined(logic[1], bounds[0], bounds[-1])} if key else {}

    def _key_of(self, operand: Operand) -> RegisterSet:
        if not isinstance(operand.value, Registers):
            return 0
        if operand.value.file == "exec":
            return 0 if operand.value.first else EXEC
        return set_of(operand.value)

    def _bound_of(self, operand: Operand, mask: Mask, saved: _Saved) -> _Bound:
        key = self._key_of(operand)
        return (mask, True) if key == EXEC else saved.get(key, (self.widest, operand.value == -1))


def _lost_at(effects: Effects) -> RegisterSet:
    """A function gives EXEC back as it was."""
    if not effects.behaviour.name:
        return SCALARS
    return SCALARS & ~EXEC if effects.behaviour.flow == "call" else effects.writes


def _combined(operation: str, first: _Bound, second: _Bound) -> _Bound:
    if operation == "mov":
        return first
    if operation == "and":
        return max(first[0], second[0], key=lambda mask: mask.depth), False
    if operation in ("or", "xor"):
        joined = first[0].joined(second[0])
        return joined, operation == "or" and (joined, True) in (first, second)
    return first[0], False
