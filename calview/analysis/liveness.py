"""Live registers. There are two questions, and they have different answers.

`Pressure` counts as a compiler does, for which every write ends the old value. `Needed` says what is not safe to
overwrite: a vector write changes only the lanes in EXEC, so another arm of an `if` may still need the rest.
"""

from collections.abc import Iterable, Iterator

from calview.analysis.graph import Block, until_settled
from calview.analysis.lanes import Lanes, Mask
from calview.analysis.routine import Routine
from calview.analysis.waits import Waits
from calview.isa.gcn.effects import Effects
from calview.isa.gcn.register_sets import (
    AGPRS,
    M0,
    SCALARS,
    SGPRS,
    VECTORS,
    VGPRS,
    RegisterSet,
    count_in,
    from_here_up,
    set_of,
)
from calview.isa.model import Registers

_LONGEST_JUMP = 8
# LLVM passes arguments and results in these.
_VECTOR_ARGUMENTS = set_of(Registers("v", 0, 32))
_ARGUMENTS = _VECTOR_ARGUMENTS | set_of(Registers("s", 0, 34))


def _indexed(routine: Routine) -> Iterator[tuple[int, Effects]]:
    """The instructions whose registers M0 shifts. The range is not in the binary, so it is all from the base up."""
    left_on = any(_ends_indexing_on(routine, block) for block in routine.graph.blocks)
    for block in routine.graph.blocks:
        is_on = left_on
        for index in block.indices:
            effects = routine.effects[index]
            traits = effects.behaviour.traits
            if traits:
                is_on = "starts-indexing" in traits or (is_on and "ends-indexing" not in traits)
            if is_on and effects.behaviour.unit == "valu":
                reads = effects.reads | from_here_up(effects.reads & VECTORS) | M0
                yield index, effects._replace(reads=reads, ends=effects.ends & SCALARS, surely_ends=0)
            elif "indexed-source" in traits:
                yield index, effects._replace(reads=effects.reads | from_here_up(effects.reads))


def _ends_indexing_on(routine: Routine, block: Block) -> bool:
    for effects in reversed(routine.effects[block.first : block.stop]):
        if effects.behaviour.name in ("s_set_gpr_idx_on", "s_set_gpr_idx_off"):
            return effects.behaviour.name.endswith("on")
    return False


def _with_indexing(routine: Routine) -> list[Effects]:
    effects = list(routine.effects)
    for index, widened in _indexed(routine):
        effects[index] = widened
    return effects


def _backward_order(routine: Routine) -> list[Block]:
    return [*reversed(routine.graph.order), *reversed(routine.graph.unreachable)]


class Pressure:
    def __init__(self, routine: Routine) -> None:
        self._routine, self._effects = routine, _with_indexing(routine)
        self.live = [0] * len(routine)
        """Just before each instruction."""
        self._defined = [0] * len(routine)
        self._passed: dict[int, RegisterSet] = {}
        self._find_definitions()
        self._at_start: dict[Block, RegisterSet] = {}
        until_settled(order := _backward_order(routine), order, self._visit_backward)

    def counts(self, file: RegisterSet) -> list[int]:
        """Of VGPRS, AGPRS or SGPRS, before each instruction."""
        return [count_in(live, file) for live in self.live]

    def peak(self, file: RegisterSet) -> tuple[int, int]:
        """The most that are live at once in reachable code, and the first instruction where they are."""
        counts = self.counts(file)
        index = max(self._routine.reachable(), key=counts.__getitem__, default=0)
        return (counts[index] if counts else 0), index

    def _find_definitions(self) -> None:
        """A register that nothing has written holds no value, even if an instruction reads it.

        What a call or a return hands over is not in the binary. It is taken to be what was written and not yet read.
        """
        routine, graph = self._routine, self._routine.graph
        initial = routine.start.registers
        if initial is None:
            initial = routine.named | _ARGUMENTS
        unread = initial if routine.start.is_kernel else 0
        before = dict.fromkeys(graph.blocks, (0, 0)) | dict.fromkeys(graph.entries, (initial, unread))
        before |= dict.fromkeys((*graph.subroutines, *graph.unreachable), (routine.named, 0))

        def visit(block: Block) -> Iterator[Block]:
            defined, unread = before[block]
            for index in block.indices:
                effects, self._defined[index] = self._effects[index], defined
                if effects.behaviour.unit == "branch" and index in graph.exits:
                    flow, target = graph.exits[index]
                    if flow == "call" or (flow in ("return", "jump", "indirect") and target is None):
                        self._passed[index] = unread & _ARGUMENTS
                        defined, unread = defined | _VECTOR_ARGUMENTS, unread & ~_ARGUMENTS
                defined, unread = defined | effects.writes, unread & ~effects.reads | effects.writes
            for successor in block.successors if block.is_reachable else ():
                old = before[successor]
                if (new := (old[0] | defined, old[1] | unread)) != old:
                    before[successor] = new
                    yield successor

        until_settled(order := [*graph.order, *graph.unreachable], order, visit)

    def _visit_backward(self, block: Block) -> Iterable[Block]:
        live = 0
        for successor in block.successors:
            live |= self._at_start.get(successor, 0)
        for index in reversed(block.indices):
            effects = self._effects[index]
            live = live & ~effects.ends | effects.reads
            if index in self._passed:
                live = live & ~_VECTOR_ARGUMENTS | self._passed[index]
            self.live[index] = live = live & self._defined[index]
        has_changed = self._at_start.get(block, 0) != live
        self._at_start[block] = live
        return block.predecessors if has_changed else ()


_Needs = dict[Mask | None, RegisterSet]
"""Vector registers by the lanes of them that are needed, and scalar ones under None.

A compiler drops the branch round a short arm, but still treats the arm as one that may be skipped. So the scalar
registers that are needed after an arm also stand under its mask, where no write ends them.
"""


class Needed:
    def __init__(self, routine: Routine, waits: Waits, everything: RegisterSet = SCALARS | VGPRS | AGPRS) -> None:
        """`everything` is what other code may read: at a call, a return, or a jump to a place that is not known."""
        self._routine, self._effects, self._waits = routine, _with_indexing(routine), waits
        self._everything = everything
        self._lanes = Lanes(routine)
        self._at_start: dict[Block, _Needs] = {}
        until_settled(order := _backward_order(routine), order, self._visit)

    def before(self, index: int) -> RegisterSet:
        """The registers that are not safe to overwrite just before an instruction."""
        block = self._routine.graph.block_of(index)
        needs = self._at_start[block] if index == block.first else self._walk_back(block, index)
        registers = self._waits.in_flight[index]
        last = self._effects[block.stop - 1]
        # A long branch has a block of its own, but is a part of the one that it was made from.
        is_long = last.behaviour.unit == "branch" and (last.distance is None or last.behaviour.name == "s_add_pc_i64")
        owners = block.predecessors if is_long else ()
        owners = owners if block.successors and len(block.indices) <= _LONGEST_JUMP else ()
        for some in (*needs.values(), *(part for owner in owners for part in self._at_end(owner).values())):
            registers |= some
        return registers & (self._everything | self._routine.named)

    def _visit(self, block: Block) -> Iterable[Block]:
        old, self._at_start[block] = self._at_start.get(block), self._walk_back(block, block.first)
        return block.predecessors if old != self._at_start[block] else ()

    def _at_end(self, block: Block) -> _Needs:
        lanes, needs = self._lanes, _Needs()
        for successor in block.successors:
            own = lanes.at_start[successor] if successor in lanes.merges else False
            for mask, registers in self._at_start.get(successor, {}).items():
                key = lanes.at_end[block] if mask is own else mask
                needs[key] = needs.get(key, 0) | registers
        if block.leaves or block.runs_off:
            self._need_all(needs)
        return needs

    def _need_all(self, needs: _Needs) -> None:
        needs[None], needs[self._lanes.widest] = SCALARS, VECTORS

    def _walk_back(self, block: Block, last: int) -> _Needs:
        lanes, needs = self._lanes, self._at_end(block)
        mask = lanes.at_end[block]
        for index in range(block.stop - 1, last - 1, -1):
            _, _, reads, _, _, ends, behaviour, _, _ = self._effects[index]
            if index in lanes.changes:
                earlier, is_new = lanes.changes[index]
                if is_new and (registers := needs.pop(mask, 0)):
                    needs[mask.within] = needs.get(mask.within, 0) | registers & VECTORS
                    needs[None] = needs.get(None, 0) | registers & SCALARS
                if earlier is not lanes.widest and not (is_new and mask.within is earlier):
                    needs[earlier] = needs.get(earlier, 0) | needs.get(None, 0) & ~ends & SGPRS
                mask = earlier
            if ends & VECTORS:
                for key in [key for key in needs if key] if mask is lanes.widest else needs.keys() & {mask}:
                    needs[key] &= ~(ends & VECTORS)
            needs[None] = needs.get(None, 0) & ~ends | reads & SCALARS
            if reads & VECTORS:
                key = lanes.widest if "other-lanes" in behaviour.traits else mask
                needs[key] = needs.get(key, 0) | reads & VECTORS
            if behaviour.flow == "call" or not behaviour.name:
                self._need_all(needs)
        return {key: registers for key, registers in needs.items() if registers}


FILES = {"v": VGPRS, "a": AGPRS, "s": SGPRS}
