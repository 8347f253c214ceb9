"""Following pointers through scalar registers: the code's own address, and those that a wave starts with.

No one pattern fits. LLVM adds two literals to the result of s_getpc_b64, with other instructions in between on gfx12.
Tensile passes the distance through a third register, and tests its sign.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from calview.analysis.graph import Block, Graph, until_settled
from calview.isa.gcn.effects import Effects, EffectsReader
from calview.isa.gcn.register_sets import SCALARS, SCC, VECTORS, RegisterSet, set_of
from calview.isa.model import Operand, Registers

PC, RETURN = "pc", "return"
_CALLER_SAVED = set_of(Registers("s", 0, 30))
_LANE_SHIFT = VECTORS.bit_length()
_NO_CARRY = 1 << 32


class Value(NamedTuple):
    """What one register holds: a number, or one dword of a pointer or of what a pointer leads to."""

    base: str
    """`PC`, `RETURN`, the name of a pointer that the wave starts with, or nothing for a number."""
    offset: int = 0
    """From the base, which for `PC` is the start of the code. Or the number itself."""
    part: int = 0
    """0 for the low dword, 1 for the high one."""
    sites: tuple[int, ...] = ()
    """The instructions that it stems from: s_getpc_b64 and the first addition, or what gave a number its literal."""
    is_loaded: bool = False
    """It was read from memory there."""
    is_certain: bool = True
    """False where the register holds this on some paths only."""

    @property
    def is_bare_pc(self) -> bool:
        return self.base == PC and len(self.sites) == 1


class Reference(NamedTuple):
    """An address that the code works out from its own."""

    target: int
    """From the start of the code."""
    getpc: int
    literal: int
    """The instruction whose constant gives the distance."""
    high: int | None = None
    """The instruction that adds the upper half."""


class Findings(NamedTuple):
    """Each by the index of an instruction."""

    references: dict[int, Reference]
    """At the addition that makes the address."""
    jumps: dict[int, Value]
    """Where s_setpc_b64 and s_swappc_b64 lead."""
    loads: dict[int, Value]
    """What scalar loads read."""
    escapes: dict[int, Value]
    """Other uses of an address that stems from s_getpc_b64."""


State = dict[RegisterSet, Value]
"""By register. A lane of a VGPR, where compilers spill SGPRs, has its number above the bits of all registers."""


def _signed(number: int, width: int = 32) -> int:
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def _keys(operand: Operand) -> list[RegisterSet]:
    run = operand.value
    if not isinstance(run, Registers):
        return []
    return [set_of(Registers(run.file, run.first + number)) for number in range(run.count)]


class _Walk:
    """Through one block."""

    def __init__(self, state: State, found: Findings) -> None:
        self.state, self.found, self.index, self.next_offset = dict(state), found, 0, 0
        self.held = 0
        for key in state:
            self.held |= key

    def forget(self, registers: RegisterSet) -> None:
        if registers & self.held:
            self.state = {key: value for key, value in self.state.items() if not key & registers}
            self.held &= ~registers

    def read(self, operand: Operand, part: int = 0) -> Value | None:
        if isinstance(operand.value, int):
            is_long = not -(1 << 31) <= operand.value < 1 << 32
            number = _signed(operand.value >> 32 * part) if is_long else _signed(operand.value) >> 32 * part
            return Value("", number, sites=(self.index,))
        keys = _keys(operand)
        return self.state.get(keys[part]) if part < len(keys) else None

    def pointer(self, operand: Operand) -> Value | None:
        low, high = self.read(operand), self.read(operand, 1)
        if low and high and low.base and low.is_certain and high.is_certain and (low.part, high.part) == (0, 1):
            return low if (low.base, low.offset, low.is_loaded) == (high.base, high.offset, high.is_loaded) else None
        return None

    def number(self, operand: Operand) -> Value | None:
        value = self.read(operand)
        return value if value and not value.base else None

    # Each of these gives what the instruction writes, or None if it does not understand it.

    def get_pc(self, result: Operand) -> State | None:
        return {key: Value(PC, self.next_offset, part, (self.index,)) for part, key in enumerate(_keys(result))}

    def move(self, result: Operand, source: Operand) -> State | None:
        values = ((key, self.read(source, part)) for part, key in enumerate(_keys(result)))
        return {key: value for key, value in values if value}

    def move_short(self, result: Operand, source: Operand) -> State | None:
        return self.move(result, source._replace(value=_signed(int(source.text, 0), 16)))

    def extend_sign(self, result: Operand, source: Operand) -> State | None:
        value = self.read(source)
        return self.move(result, source) if value and value.base == PC and value.part else None

    def absolute(self, result: Operand, source: Operand) -> State | None:
        number = self.number(source)
        return number and dict.fromkeys(_keys(result), number._replace(offset=abs(number.offset)))

    def compare(self, left: Operand, right: Operand, holds: Callable[[int, int], bool]) -> State | None:
        first, second = self.number(left), self.number(right)
        return {SCC: Value("", holds(first.offset, second.offset))} if first and second else None

    def add(self, result: Operand, left: Operand, right: Operand, sign: int = 1) -> State | None:
        if sign > 0 and self.number(left) and not self.number(right):
            left, right = right, left
        value, number = self.read(left), self.number(right)
        if not (value and number and value.is_certain) or value.part or value.is_loaded:
            return None
        if not value.base:
            sites = value.sites if isinstance(left.value, Registers) else number.sites
            return dict.fromkeys(_keys(result), Value("", _signed(value.offset + sign * number.offset), sites=sites))
        total = value._replace(offset=value.offset + sign * number.offset)
        if value.is_bare_pc:
            total = total._replace(sites=(*value.sites, self.index))
            self.found.references[self.index] = Reference(total.offset, value.sites[0], number.sites[0])
        elif value.base == PC:
            self.found.escapes[self.index] = value
        # The upper half must agree with the sign that was assumed, so the carry says what to expect of it.
        carry = total._replace(part=_NO_CARRY + (number.offset >> 32), is_loaded=sign < 0)
        return {SCC: carry} | dict.fromkeys(_keys(result)[:1], total)

    def subtract(self, result: Operand, left: Operand, right: Operand) -> State | None:
        return self.add(result, left, right, -1)

    def add_carry(self, result: Operand, left: Operand, right: Operand, sign: int = 1) -> State | None:
        if sign > 0 and self.number(left):
            left, right = right, left
        value, number, carry = self.read(left), self.number(right), self.state.get(SCC)
        if not (value and number and carry and value.is_certain and value.part == 1 and value.base == carry.base):
            return None
        if carry.part - _NO_CARRY != number.offset or carry.is_loaded != (sign < 0):
            return None
        if value.is_bare_pc and (reference := self.found.references.get(carry.sites[-1])):
            self.found.references[carry.sites[-1]] = reference._replace(high=self.index)
        return dict.fromkeys(_keys(result), carry._replace(part=1, is_loaded=False))

    def subtract_borrow(self, result: Operand, left: Operand, right: Operand) -> State | None:
        return self.add_carry(result, left, right, -1)

    def add_whole(self, result: Operand, left: Operand, right: Operand) -> State | None:
        """A literal of one dword is not extended by its sign here."""
        left, right = (right, left) if isinstance(left.value, int) else (left, right)
        if not (self.pointer(left) and isinstance(right.value, int) and right.value == _signed(right.value)):
            return None
        written = self.add(result, left, right)
        return written and {key: written[_keys(result)[0]]._replace(part=n) for n, key in enumerate(_keys(result))}

    def prefetch(self, *operands: Operand) -> State | None:
        """It is only a hint, so it does not matter where its address leads."""
        return {}

    def write_lane(self, result: Operand, source: Operand, lane: Operand) -> State | None:
        if not isinstance(lane.value, int):
            return None
        key, value = _keys(result)[0] | lane.value % 64 + 1 << _LANE_SHIFT, self.read(source)
        others = {other: kept for other, kept in self.state.items() if other & key & VECTORS and other != key}
        return others | ({key: value} if value and value.base else {})

    def read_lane(self, result: Operand, source: Operand, lane: Operand) -> State | None:
        if not isinstance(lane.value, int) or not _keys(source):
            return None
        value = self.state.get(_keys(source)[0] | lane.value % 64 + 1 << _LANE_SHIFT)
        return dict.fromkeys(_keys(result), value) if value else {}

    def jump(self, *operands: Operand) -> State | None:
        if (pointer := self.pointer(operands[-1])) is None:
            return None
        self.found.jumps[self.index] = pointer
        return {}

    def load(self, result: Operand, base: Operand, offset: Operand, distance: int = 0) -> State | None:
        pointer = self.pointer(base)
        added = self.number(offset) if isinstance(offset.value, Registers) else Value("")
        if pointer is None or added is None or pointer.is_loaded or pointer.is_bare_pc:
            return None
        read = self.found.loads[self.index] = pointer._replace(offset=pointer.offset + added.offset + distance)
        if pointer.base.endswith("_TABLE"):
            # CAL's user data leads to tables of descriptors, each of which leads to a buffer.
            return {key: Value(f"{read.base}+{read.offset}", part=part) for part, key in enumerate(_keys(result)[:2])}
        if pointer.base != PC or len(_keys(result)) != 2:
            return {}
        # The address of a function comes from a slot of the global offset table.
        return {key: read._replace(part=part, is_loaded=True) for part, key in enumerate(_keys(result))}


_Step = Callable[..., State | None]
_NAMES: dict[_Step, str] = {
    _Walk.get_pc: "s_getpc_b64 s_get_pc_i64",
    _Walk.move: "s_mov_b32 s_mov_b64",
    _Walk.move_short: "s_movk_i32",
    _Walk.extend_sign: "s_sext_i32_i16",
    _Walk.absolute: "s_abs_i32",
    partial(_Walk.compare, holds=operator.ge): "s_cmp_ge_i32",
    partial(_Walk.compare, holds=operator.eq): "s_cmp_eq_i32 s_cmp_eq_u32",
    _Walk.add: "s_add_u32 s_add_i32 s_add_co_u32 s_add_co_i32",
    _Walk.subtract: "s_sub_u32 s_sub_co_u32",
    _Walk.add_carry: "s_addc_u32 s_add_co_ci_u32",
    _Walk.subtract_borrow: "s_subb_u32 s_sub_co_ci_u32",
    _Walk.add_whole: "s_add_nc_u64",
    _Walk.prefetch: "s_prefetch_inst s_prefetch_data",
    _Walk.write_lane: "v_writelane_b32",
    _Walk.read_lane: "v_readlane_b32",
    _Walk.jump: "s_setpc_b64 s_swappc_b64 s_set_pc_i64 s_swap_pc_i64",
}
_STEPS = {name: step for step, names in _NAMES.items() for name in names.split()}
_SOURCES = (_Walk.get_pc, _Walk.move, _Walk.move_short, _Walk.add)
"""The steps that can make a value from nothing."""


def _merged(old: State, new: State) -> State:
    """An address in the code is never just forgotten, since whoever moves the code must know of its uses."""
    merged = {}
    for key in old.keys() | new.keys():
        ours, theirs = old.get(key), new.get(key)
        if ours and ours == theirs:
            merged[key] = ours
        elif addresses := [value for value in (ours, theirs) if value and value.base == PC and key != SCC]:
            merged[key] = min(addresses, key=lambda value: len(value.sites))._replace(is_certain=False)
    return merged


class Values:
    def __init__(
        self, reader: EffectsReader, starts: Sequence[int], effects: Sequence[Effects], graph: Graph, initial: State
    ) -> None:
        self._reader, self._starts, self._effects, self._graph = reader, starts, effects, graph
        self._before: dict[Block, State] = {root: {} for root in graph.roots} | dict.fromkeys(graph.entries, initial)
        self._found: dict[Block, Findings] = {}

        until_settled(graph.order, graph.roots, self._visit)
        self.never_run = {block for block in graph.order if block not in self._found}
        """Blocks behind a test of constants that goes the other way."""
        # Code that no known edge reaches may be where a long branch leads, and may hold the next one.
        orphans = [block for block in graph.unreachable if not block.predecessors or block.number == 0]
        orphans += (block for block in graph.unreachable if self._follows_an_exit(block))
        self._before |= {block: {} for block in orphans}
        until_settled(graph.unreachable, orphans, self._visit)
        self.found = Findings({}, {}, {}, {})
        for found in self._found.values():
            for whole, part in zip(self.found, found, strict=True):
                whole.update(part)  # type: ignore[attr-defined]

    def _follows_an_exit(self, block: Block) -> bool:
        """And is entered from further on only, as the head of a loop is."""
        return all(earlier.number >= block.number for earlier in block.predecessors)

    def _through(self, block: Block, state: State) -> _Walk:
        walk = _Walk(state, Findings({}, {}, {}, {}))
        for index in block.indices:
            effects = self._effects[index]
            step = _STEPS.get(effects.behaviour.name)
            if (effects.reads | effects.writes) & walk.held or step in _SOURCES or not effects.behaviour.name:
                walk.index, walk.next_offset = index, self._starts[index] + effects.size
                self._step(walk, effects, step)
        return walk

    def _visit(self, block: Block) -> Iterable[Block]:
        walk = self._through(block, self._before[block])
        self._found[block], state = walk.found, walk.state
        successors = self._successors_given(block, state.get(SCC))
        if not any(value.is_bare_pc for value in state.values()):
            state = {key: value for key, value in state.items() if value.base}
        for successor in successors:
            if successor.is_reachable == block.is_reachable:
                old = self._before.get(successor)
                if (new := state if old is None else _merged(old, state)) != old:
                    self._before[successor] = new
                    yield successor

    def taken_from(self, block: Block) -> Iterator[Block]:
        """Where a wave goes next, given the constants that the block sets. A block that only tests one is passed."""
        state = self._through(block, {}).state
        for successor in self._successors_given(block, state.get(SCC)):
            is_test = len(successor.indices) == 2 and self._effects[successor.first].behaviour.unit == "salu"
            taken = self._successors_given(successor, self._through(successor, state).state.get(SCC)) if is_test else ()
            yield from taken if len(taken) == 1 < len(successor.successors) else [successor]

    def _successors_given(self, block: Block, condition: Value | None) -> Sequence[Block]:
        name = self._effects[block.stop - 1].behaviour.name
        if condition and not condition.base and name.startswith("s_cbranch_scc") and len(block.successors) == 2:
            return [block.successors[int(name[-1]) == condition.offset]]
        return block.successors

    def _step(self, walk: _Walk, effects: Effects, step: _Step | None) -> None:
        behaviour, written = effects.behaviour, None
        if behaviour.unit == "smem" and "_load_" in behaviour.name and "scratch" not in behaviour.name:
            result, base, offset, *_ = self._reader.operands(effects.instruction)
            written = walk.load(result, base, offset, self._reader.scalar_offset(effects))
        elif step:
            written = step(walk, *self._reader.operands(effects.instruction))
        if written is None and effects.reads & walk.held & SCALARS & ~SCC:
            used = (value for key, value in walk.state.items() if key & effects.reads & ~SCC & SCALARS)
            if addresses := [value for value in used if value.base == PC and not value.is_loaded]:
                walk.found.escapes[walk.index] = min(addresses, key=lambda value: len(value.sites))
        walk.forget(self._lost_at(walk.index, effects))
        for key, value in (written or {}).items():
            walk.state[key] = value
            walk.held |= key

    def _lost_at(self, index: int, effects: Effects) -> RegisterSet:
        if not effects.behaviour.name:
            return -1
        if effects.behaviour.flow != "call":
            return effects.writes
        # A subroutine within hand-written code keeps to no convention.
        return effects.writes | _CALLER_SAVED | SCC if self._graph.exits[index].target is None else -1


def pointers_in(registers: Mapping[str, Registers]) -> State:
    """The state in which each run of registers holds the pointer of that name."""
    return {
        set_of(Registers(run.file, run.first + part)): Value(name, part=part)
        for name, run in registers.items()
        for part in range(2)
    }
