"""Pairs of instructions that need wait states between them, which the hardware does not see to by itself.

The figures are those of LLVM's GCNHazardRecognizer.cpp, for gfx6 to gfx9, CDNA and gfx1250. The tests hold them against
it. On gfx1250 a vector instruction runs beside a matrix or a transcendental one, and only others of its kind delay it.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from itertools import permutations
from typing import NamedTuple

from calview.analysis.graph import Block
from calview.analysis.routine import Routine
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.effects import Behaviour, Effects, effects_reader
from calview.isa.gcn.register_sets import (
    AGPRS,
    EXEC,
    M0,
    SCALARS,
    SCC,
    VCC,
    VECTORS,
    VGPRS,
    RegisterSet,
    count_in,
    widened,
)

_NAMED_SCALARS = SCALARS & ~EXEC & ~SCC
_HARDWARE_REGISTER_BITS = 63
_LONGEST_NOP = 8
_UNNAMED = EXEC | (1 << 64) - 1 << VECTORS.bit_length()


class Side(NamedTuple):
    """One of the two instructions: which opcodes it may have, and which of its registers count."""

    fits: Callable[[Behaviour], object]
    registers: Callable[[Effects], RegisterSet]


class Rule(NamedTuple):
    first: Side
    second: Side
    states: dict[str, int]
    """By table or model. None are needed on any other."""
    is_second_rare: bool = True
    """The search starts from the rarer of the two."""
    passes: Callable[[Effects, Dialect], int] = lambda first, dialect: 0
    """What the first instruction's own length adds to `states`."""
    is_convention: bool = False
    """Only LLVM keeps to it: AMD's hand-written kernels do not."""


class Hazard(NamedTuple):
    instruction: int
    cause: int
    registers: RegisterSet
    """Empty where the two meet in a hardware register."""
    needed: int
    present: int


def filler_for(dialect: Dialect, states: int) -> str:
    """The instructions that do nothing for so many wait states."""
    if dialect.is_gfx125:
        return "\n".join(["v_nop"] * states)
    return "\n".join(f"s_nop {min(left, _LONGEST_NOP) - 1}" for left in range(states, 0, -_LONGEST_NOP))


def _unit(*units: str) -> Callable[[Behaviour], bool]:
    return lambda behaviour: behaviour.unit in units


def _named(*prefixes: str) -> Callable[[Behaviour], bool]:
    return lambda behaviour: behaviour.name.startswith(prefixes)


def _reads(registers: RegisterSet) -> Callable[[Effects], RegisterSet]:
    return lambda effects: widened(effects.reads & registers)


def _writes(registers: RegisterSet) -> Callable[[Effects], RegisterSet]:
    return lambda effects: widened(effects.writes & registers)


def _in_fields(effects: Effects, *fields: str) -> RegisterSet:
    return effects_reader(effects.instruction.isa).in_fields(effects.instruction, *fields)


def _lane_select(effects: Effects) -> RegisterSet:
    return _in_fields(effects, "SRC1", "VSRC1", "SSRC1") & SCALARS


def _hardware_register(effects: Effects) -> RegisterSet:
    """As a bit above those of all other registers."""
    return 1 << VECTORS.bit_length() + (effects.instruction.word & _HARDWARE_REGISTER_BITS)


def _wide_data(effects: Effects) -> RegisterSet:
    """A buffer store whose offset is in an SGPR takes long enough by itself."""
    data = _in_fields(effects, "VDATA", "DATA")
    return data if data.bit_count() > 4 and not _in_fields(effects, "SOFFSET") else 0


def _is_store(behaviour: Behaviour) -> bool:
    return behaviour.unit == "vmem" and "_store_" in behaviour.name and not behaviour.name.startswith("image")


def _is_transcendental(behaviour: Behaviour) -> bool:
    """One of 64 bits is worked out by another unit."""
    return "transcendental" in behaviour.traits and not behaviour.name.endswith("_f64")


def _is_plain_valu(behaviour: Behaviour) -> bool:
    return behaviour.unit == "valu" and "transcendental" not in behaviour.traits


def _matrix_passes(effects: Effects, dialect: Dialect) -> int:
    """With what a processor adds to the two wait states that all need. The fewest, where the format decides."""
    name = effects.behaviour.name
    size = int(re.findall(r"_(\d+)x", name)[0])
    if "f64" in name:
        return {4: 4, 16: 9}[size]
    passes = {4: 2, 16: 8, 32: 16}[size]
    if dialect.table != "cdna3":
        return passes + (dialect.table == "cdna2")
    if re.search(r"x\d+(_\d+b)?_f32$", name):
        return passes
    if not re.search(r"_\d+b_", name):
        passes //= 2
    return passes + 1 + (dialect.model == "gfx950" and passes > 2)


def _is_coexecuted(behaviour: Behaviour) -> bool:
    """Matrices of 32-bit and 64-bit numbers are multiplied by the ordinary units."""
    return behaviour.unit == "matrix" and "x4_f" not in behaviour.name


def _overlap(effects: Effects, dialect: Dialect) -> int:
    """For how many vector instructions, beyond the first, a matrix one is still at work on the quickest stepping."""
    name = effects.behaviour.name
    is_narrow = all(count_in(_in_fields(effects, field), VGPRS) == 8 for field in ("SRC0", "SRC1"))
    if name.startswith("v_wmma_") and name.endswith(("fp8", "bf8", "f8f6f4")) and is_narrow:
        return 0
    slots = 2 if name.startswith("v_swmmac_") else 4
    return (2 * slots if "_iu" in name else slots) - 1


def _factors(effects: Effects) -> RegisterSet:
    """With the index of a sparse matrix."""
    return _in_fields(effects, "SRC0", "SRC1", *(["SRC2"] if "swmmac" in effects.behaviour.name else [])) & VECTORS


def _named_vectors(effects: Effects) -> RegisterSet:
    return widened((effects.reads | effects.writes) & VECTORS)


def _since(table: str, states: int) -> dict[str, int]:
    tables = ["gfx6", "gfx7", "gfx8", "gfx9", "cdna2", "cdna3"]
    return dict.fromkeys(tables[tables.index(table) :], states)


_VALU, _SALU, _MATRIX = _unit("valu"), _unit("salu"), _unit("matrix")
_VALU_TO_SCALAR = Side(_VALU, _writes(_NAMED_SCALARS))
_VALU_TO_VECTOR = Side(_VALU, _writes(VECTORS))
_VALU_TO_EXEC = Side(_VALU, _writes(EXEC))
_SALU_TO_M0 = Side(_SALU, _writes(M0))
_MATRIX_RESULT = Side(_MATRIX, _writes(VECTORS))
_COEXECUTED = Side(_is_coexecuted, _writes(VECTORS))
_LANE_ACCESS = _named("v_readlane_", "v_writelane_")
_CDNA = {"gfx908": 2, "cdna2": 2, "cdna3": 2}
RULES = (
    Rule(_VALU_TO_SCALAR, Side(_unit("vmem"), _reads(_NAMED_SCALARS)), _since("gfx8", 5)),
    Rule(_VALU_TO_SCALAR, Side(_LANE_ACCESS, _lane_select), _since("gfx6", 4)),
    Rule(_VALU_TO_SCALAR, Side(_named("v_div_fmas_"), lambda _: VCC), _since("gfx6", 4)),
    Rule(_VALU_TO_SCALAR, Side(_unit("smem"), _reads(_NAMED_SCALARS)), {"gfx6": 4}),
    Rule(_VALU_TO_SCALAR, Side(_VALU, _reads(_NAMED_SCALARS)), {"cdna3": 2}, is_second_rare=False),
    Rule(_VALU_TO_VECTOR, Side(lambda one: "dpp" in one.traits, _reads(VECTORS)), _since("gfx8", 2)),
    Rule(_VALU_TO_EXEC, Side(lambda one: "dpp" in one.traits, _reads(EXEC)), _since("gfx8", 5)),
    Rule(_VALU_TO_VECTOR, Side(_named("v_readlane_", "v_readfirstlane_"), _reads(VECTORS)), {"cdna3": 1}),
    Rule(_VALU_TO_EXEC, Side(_named("v_readlane_", "v_readfirstlane_", "v_writelane_"), lambda _: EXEC), {"cdna3": 4}),
    Rule(
        Side(lambda one: "transcendental" in one.traits, _writes(VECTORS)),
        Side(_is_plain_valu, _reads(VECTORS)),
        {"cdna3": 1},
        is_second_rare=False,
    ),
    Rule(
        Side(_named("s_setreg_"), _hardware_register), Side(_named("s_getreg_"), _hardware_register), _since("gfx6", 2)
    ),
    Rule(_SALU_TO_M0, Side(_named("s_sendmsg"), _reads(M0)), _since("gfx8", 1)),
    Rule(_SALU_TO_M0, Side(_named("s_movrel"), _reads(M0)), _since("gfx9", 1)),
    Rule(Side(_is_store, _wide_data), _VALU_TO_VECTOR, _since("gfx7", 1) | {"cdna3": 2}, is_second_rare=False),
    Rule(_VALU_TO_VECTOR, Side(_MATRIX, lambda effects: _in_fields(effects, "SRC0", "SRC1") & ~AGPRS & VECTORS), _CDNA),
    Rule(_MATRIX_RESULT, Side(_unit("valu", "vmem", "lds"), _reads(VECTORS)), _CDNA, False, _matrix_passes),
    Rule(
        _MATRIX_RESULT,
        Side(_MATRIX, lambda effects: _in_fields(effects, "SRC0", "SRC1")),
        {"cdna2": 2, "cdna3": 2},
        False,
        _matrix_passes,
    ),
    Rule(_COEXECUTED, Side(_is_plain_valu, _named_vectors), {"gfx125": 1}, False, _overlap),
    Rule(_COEXECUTED, Side(_is_coexecuted, _factors), {"gfx125": 2}, False, _overlap),
    *(
        Rule(Side(_is_transcendental, first), Side(_is_plain_valu, second), {"gfx125": 1}, False, is_convention=True)
        for first, second in permutations((_writes(VECTORS), _reads(VECTORS)))
    ),
)


class _Search(NamedTuple):
    """From one instruction, for the other of a pair."""

    registers: RegisterSet
    states: int
    is_backward: bool
    other: Side


class _Searches(dict[int, list[_Search]]):
    """By the word of an instruction, with its banks."""

    def __init__(self, isa: InstructionSet, is_from_llvm: bool) -> None:
        self._dialect = dialect = isa.dialect
        counts = ((rule, rule.states.get(dialect.model) or rule.states.get(dialect.table)) for rule in RULES)
        self.rules = [(rule, states) for rule, states in counts if states and (is_from_llvm or not rule.is_convention)]
        self.fitting = cache(self._rules_starting_at)

    def _rules_starting_at(self, behaviour: Behaviour) -> list[tuple[Rule, int]]:
        return [
            (rule, states)
            for rule, states in self.rules
            if (rule.second if rule.is_second_rare else rule.first).fits(behaviour)
        ]

    def learn(self, effects: Effects) -> list[_Search]:
        searches = []
        for rule, states in self.fitting(effects.behaviour):
            own, other = (rule.second, rule.first) if rule.is_second_rare else (rule.first, rule.second)
            if registers := own.registers(effects):
                needed = states + rule.passes(effects, self._dialect)
                searches.append(_Search(registers, needed, rule.is_second_rare, other))
        if len(self) > 1 << 15:
            self.clear()
        self[effects.instruction.banked_word] = searches
        return searches


_searches_for = cache(_Searches)


def hazards_in(routine: Routine) -> list[Hazard]:
    """For each instruction that comes too soon, the hazard that lacks the most wait states."""
    searches, worst = _searches_for(routine.isa, routine.start.is_from_llvm), dict[int, Hazard]()
    starting = routine.indices_where(searches.fitting) if searches.rules else []
    for block in routine.graph.order if starting else ():
        for index in starting[bisect_left(starting, block.first) : bisect_left(starting, block.stop)]:
            effects = routine.effects[index]
            known = searches.get(effects.instruction.banked_word)
            for search in searches.learn(effects) if known is None else known:
                for hazard in _nearby(routine, block, index, search):
                    rival = worst.setdefault(hazard.instruction, hazard)
                    if hazard.needed - hazard.present > rival.needed - rival.present:
                        worst[hazard.instruction] = hazard
    return sorted(worst.values())


def _nearby(routine: Routine, block: Block, origin: int, search: _Search) -> Iterator[Hazard]:
    """Distances cross the ends of blocks. They do not cross a call, or a word that is no instruction."""
    registers, needed, is_backward, other = search
    step, counts_all = -1 if is_backward else 1, not routine.isa.dialect.is_gfx125
    waiting, reached = [(block, origin + step, 0, 0)], dict[Block, int]()
    for block, index, present, scalar_use in waiting:
        while present < needed and block.first <= index < block.stop:
            effects = routine.effects[index]
            behaviour = effects.behaviour
            may_meet = registers & (effects.reads | effects.writes | _UNNAMED)
            # A scalar instruction stalls until a vector one has written its register, and so have all before that.
            is_interlocked = is_backward and behaviour.unit == "valu" and effects.writes & scalar_use
            if (is_interlocked and registers & SCALARS) or behaviour.flow == "call" or not behaviour.name:
                present = needed
            elif may_meet and other.fits(behaviour) and (shared := other.registers(effects) & registers):
                later, earlier = (origin, index) if is_backward else (index, origin)
                yield Hazard(later, earlier, shared & (SCALARS | VECTORS), needed, present)
                present = needed
            elif behaviour.unit == "salu":
                scalar_use |= effects.reads | effects.writes
            if counts_all:
                present += (effects.instruction.word & 15) + 1 if behaviour.name == "s_nop" else 1
            else:
                present += needed if _is_coexecuted(behaviour) else behaviour.unit in ("valu", "matrix")
            index += step
        for neighbour in block.predecessors if is_backward else block.successors:
            if present < reached.get(neighbour, needed):
                reached[neighbour] = present
                entry = neighbour.stop - 1 if is_backward else neighbour.first
                waiting.append((neighbour, entry, present, scalar_use))
