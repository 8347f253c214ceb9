"""Memory operations in flight: which of them each wait is for, and registers that are used before their wait.

The rules are those of LLVM's SIInsertWaitcnts.cpp. Where the hardware asks for less than LLVM does, so do these, since
hand-written code relies on it.

On gfx1250, an access whose address is not translated yet may be replayed, and then reads its registers again. xcnt
counts those. Vector accesses are translated in order, and never at the same time as scalar ones.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from calview.analysis.graph import Block, until_settled
from calview.analysis.routine import Routine
from calview.isa.gcn.counters import capacity_of, counters_at_a_call
from calview.isa.gcn.effects import Behaviour, Effects
from calview.isa.gcn.register_sets import EXEC, VECTORS, RegisterSet

_UNORDERED = ("scalar", "message")
_NEVER_DRAINED = ("vscnt", "storecnt", "expcnt", "xcnt", "asynccnt", "tensorcnt")
_KEPT_OVER_A_CALL = ("asynccnt", "tensorcnt")
_MOST_TOLD_APART = 128

Ages = dict[tuple[int, str], int]
"""For an operation and a counter of it: the fewest later operations that are sure to finish after it."""


class MissingWait(NamedTuple):
    instruction: int
    operation: int | None
    """None for whatever a caller has left in flight."""
    registers: RegisterSet
    """Empty where it is only LLVM's conventions that ask for the wait."""
    counter: str
    most: int
    """The count to wait for."""


class _Visit(NamedTuple):
    finished: dict[int, list[int]]
    missing: list[MissingWait]


def _only_prepares(effects: Effects) -> bool:
    return effects.behaviour.unit == "wait" or effects.behaviour.name == "s_set_vgpr_msb"


class Waits:
    def __init__(self, routine: Routine, *, is_lenient: bool = False) -> None:
        """`is_lenient` leaves out what is in flight only on paths, or in lanes, that may not matter."""
        self._is_lenient = is_lenient
        self._routine, self._effects = routine, routine.effects
        self._generation = routine.isa.dialect.generation
        self._has_xcnt = routine.isa.dialect.is_gfx125
        self._drains_at_barriers = routine.isa.dialect.table in ("gfx6", "gfx7", "gfx8", "gfx9")
        self._before: dict[Block, Ages] = {root: {} for root in routine.graph.roots}
        self._crowded: set[Block] = set()
        self._visits: dict[Block, _Visit] = {}
        self._locked: dict[int, RegisterSet] = {}
        self.in_flight = [0] * len(routine)
        """Before each instruction, the registers that an operation has yet to write, or to read."""
        until_settled(routine.graph.order, routine.graph.roots, self._visit)
        self.finished = {wait: done for visit in self._visits.values() for wait, done in visit.finished.items()}
        """By wait, the operations that it may have to wait for."""

    def missing(self) -> list[MissingWait]:
        found = sorted(missing for visit in self._visits.values() for missing in visit.missing)
        if not self._routine.start.is_from_llvm:
            # AMD's hand-written kernels count on there being no page faults.
            found = [missing for missing in found if missing.counter != "xcnt"]
        if found and not self._is_lenient:
            return Waits(self._routine, is_lenient=True).missing()
        return [*self._missing_at_the_start(), *found]

    def _missing_at_the_start(self) -> Iterator[MissingWait]:
        start, exits = self._routine.start, self._routine.graph.exits.values()
        if start.is_from_llvm and not start.is_kernel and any(exit.flow == "return" for exit in exits):
            leading = takewhile(_only_prepares, self._effects)
            drained = {counter for effects in leading for counter, count in effects.waits if not count}
            lacking = (one for one in counters_at_a_call(self._routine.isa.dialect) if one not in drained)
            yield from (MissingWait(0, None, 0, counter, 0) for counter in islice(lacking, 1))

    def _must_drain(self, behaviour: Behaviour) -> bool:
        """LLVM lets no load or store stay in flight over a return, nor over a barrier on processors before gfx90a."""
        if not self._routine.start.is_from_llvm:
            return False
        return behaviour.flow == "return" or (behaviour.name == "s_barrier" and self._drains_at_barriers)

    def _registers(self, operation: int, counter: str) -> RegisterSet:
        if counter == "xcnt":
            # Releases of LLVM disagree on whether an asynchronous transfer holds on to its registers.
            return 0 if self._effects[operation].behaviour.event == "async" else self._effects[operation].reads
        return self._locked.get(operation, 0) if counter == "expcnt" else self._effects[operation].writes

    def _all_registers(self, ages: Ages) -> RegisterSet:
        registers = 0
        for operation, counter in ages:
            registers |= self._registers(operation, counter)
        return registers

    def _visit(self, block: Block) -> Iterable[Block]:
        ages, visit = dict(self._before[block]), _Visit({}, [])
        pending, in_flight, index = self._all_registers(ages), self.in_flight, block.first
        for effects in self._effects[block.first : block.stop]:
            in_flight[index] = pending
            behaviour = effects.behaviour
            # Most instructions only compute, with registers that nothing is loading.
            is_plain = behaviour.unit == "valu" and not effects.waits and not behaviour.counters
            if is_plain and not (ages and (self._has_xcnt or pending & effects.reads or pending & effects.writes)):
                index += 1
                continue
            _, _, reads, writes, _, _, _, _, waits = effects
            for counter, count in waits:
                self._finish(ages, self._done_at(ages, counter, count), visit.finished.setdefault(index, []))
                pending = self._all_registers(ages)
            if self._has_xcnt and ages and (translated := self._translated_at(ages, effects)):
                self._finish(ages, translated, [])
                pending = self._all_registers(ages)
            if pending and (pending & (reads | writes) or behaviour.flow == "return"):
                pending = self._check(ages, index, visit.missing, pending)
            if ages and behaviour.unit in ("wait", "branch") and self._must_drain(behaviour):
                left = [key for key in ages if key[1] not in _NEVER_DRAINED and self._effects[key[0]].reads & ~EXEC]
                visit.missing.extend(MissingWait(index, key[0], 0, key[1], 0) for key in left[-1:])
                self._finish(ages, left, [])
                pending = self._all_registers(ages)
            if behaviour.counters:
                pending = self._start(ages, index, effects, pending)
            elif behaviour.flow == "call" or not behaviour.name:
                # A function waits for everything as it starts, and again before it returns.
                ages, pending = {key: age for key, age in ages.items() if key[1] in _KEPT_OVER_A_CALL}, 0
            elif self._is_lenient and self._is_else(effects):
                ages = {key: age for key, age in ages.items() if not self._registers(*key) & VECTORS}
                pending = self._all_registers(ages)
            index += 1
        self._visits[block] = visit
        successors = self._routine.values.taken_from(block) if self._is_lenient else block.successors
        return [successor for successor in successors if self._merge(successor, ages)]

    def _is_else(self, effects: Effects) -> bool:
        """AMD's own compiler turns to the other lanes like this, and waits only for what each lane has started."""
        if effects.behaviour.name != "s_andn2_b64" or not effects.writes & EXEC:
            return False
        return list(self._routine.reader.operands(effects.instruction))[-1].text == "exec"

    def _done_at(self, ages: Ages, counter: str, count: int) -> list[tuple[int, str]]:
        return [key for key, age in ages.items() if age >= count and key[1] == counter]

    def _translated_at(self, ages: Ages, effects: Effects) -> list[tuple[int, str]]:
        """The accesses that can no longer be replayed once this instruction starts, though it is no s_wait_xcnt."""
        behaviour = effects.behaviour
        if "drains-xcnt" in behaviour.traits:
            return self._done_at(ages, "xcnt", 0)
        if behaviour.unit in ("smem", "vmem"):
            waiting = self._done_at(ages, "xcnt", 0)
            if others := [key for key in waiting if self._effects[key[0]].behaviour.unit != behaviour.unit]:
                return others
            overwritten = [ages[key] for key in waiting if self._registers(*key) & effects.writes]
            return self._done_at(ages, "xcnt", min(overwritten)) if overwritten and behaviour.unit == "vmem" else []
        loads = dict(effects.waits).get("loadcnt") if effects.waits else None
        if loads is None or self._done_at(ages, "storecnt", 0):
            return []
        return [key for key in self._done_at(ages, "xcnt", loads) if self._effects[key[0]].behaviour.unit == "vmem"]

    def _finish(self, ages: Ages, keys: list[tuple[int, str]], finished: list[int]) -> None:
        for key in keys:
            ages.pop(key, None)
            finished.append(key[0])
            # What has finished was translated, and so was every vector access before it.
            if self._has_xcnt and (age := ages.pop((key[0], "xcnt"), None)) is not None:
                for earlier in self._done_at(ages, "xcnt", age + 1):
                    del ages[earlier]

    def _start(self, ages: Ages, index: int, effects: Effects, pending: RegisterSet) -> RegisterSet:
        behaviour, counters = effects.behaviour, effects.behaviour.counters
        if behaviour.event == "parameter":
            self._locked[index] = effects.writes
        elif behaviour.event == "export":
            self._locked[index] = effects.reads & VECTORS
        elif self._generation == 6 and behaviour.event == "store":
            self._locked[index] = self._routine.reader.in_fields(effects.instruction, "VDATA")
            counters = (*counters, "expcnt")
        for counter in counters:
            if behaviour.event not in _UNORDERED:
                for key in ages:
                    if key[1] == counter and self._effects[key[0]].behaviour.event not in _UNORDERED:
                        ages[key] += 1
                if overtaken := self._done_at(ages, counter, capacity_of(counter, self._generation)):
                    self._finish(ages, overtaken, [])
                    pending = self._all_registers(ages)
            # A flat access raises the counter of LDS too. Code that knows its address to be global ignores that.
            if counter in (counters[0], "xcnt") or "flat" not in behaviour.traits:
                ages[index, counter] = 0
                pending |= self._registers(index, counter)
        return pending

    def _check(self, ages: Ages, index: int, missing: list[MissingWait], pending: RegisterSet) -> RegisterSet:
        """Go on as if the wait were there, so that one mistake gives one finding."""
        clashes = [
            MissingWait(index, operation, registers, counter, age)
            for (operation, counter), age in ages.items()
            if (registers := self._clash(operation, counter, index))
        ]
        for clash in sorted(clashes, key=lambda clash: clash.most):
            if (clash.operation, clash.counter) in ages:
                missing.append(clash)
                self._finish(ages, self._done_at(ages, clash.counter, clash.most), [])
        return self._all_registers(ages) if clashes else pending

    def _clash(self, operation: int, counter: str, index: int) -> RegisterSet:
        first, second = self._effects[operation], self._effects[index]
        registers, event = self._registers(operation, counter), first.behaviour.event
        if counter == "xcnt" or (counter == "expcnt" and event != "parameter"):
            return registers & second.writes
        if second.behaviour.flow == "return" and not self._routine.start.is_kernel:
            return registers
        is_in_order = event == second.behaviour.event and event not in _UNORDERED
        if is_in_order and (self._generation < 12 or first.behaviour.unit != "vmem"):
            return registers & second.reads
        return registers & (second.reads | second.writes)

    def _merge(self, block: Block, ages: Ages) -> bool:
        old = self._before.get(block)
        new = dict(old or {})
        for key, age in ages.items():
            new[key] = min(age, new.get(key, age))
        if len(new) > _MOST_TOLD_APART or block in self._crowded:
            self._crowded.add(block)
            new = self._thinned(new)
        self._before[block] = new
        return new != old

    def _thinned(self, ages: Ages) -> Ages:
        """The newest operation for each set of registers. A long row of conditional stores would else all stay."""
        kept: dict[tuple[RegisterSet, str], tuple[int, int]] = {}
        for (operation, counter), age in ages.items():
            key = self._registers(operation, counter), counter
            kept[key] = min((age, operation), kept.get(key, (age, operation)))
        return {(operation, counter): age for (_, counter), (age, operation) in kept.items()}
