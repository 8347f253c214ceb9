"""The read ports of the register file, and the bank swizzles that share them out within a bundle.

A bundle loads its sources in three cycles. In each, one register can be read from each channel. An instruction's bank
swizzle says in which cycle each of its sources is loaded. The rules are those of Mesa's r600_asm.c.
"""

from collections.abc import Sequence

from calview.isa.terascale.instructions import TeraScaleInstruction
from calview.isa.terascale.operands import INLINE_CONSTANTS, LITERAL, PS, PV, REGISTERS, cached_constant

_VECTOR_CYCLES = ((0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0))
_SCALAR_CYCLES = ((2, 1, 0), (1, 2, 2), (2, 1, 2), (2, 2, 1))
_CONSTANT_FILE = 256
Ports = dict[tuple[int, int], int]
"""The register that is read, by cycle and channel."""


def is_stored_constant(family: str, select: int) -> bool:
    """Whether it comes from the constant cache or the constant file."""
    return cached_constant(family, select) is not None or (family in ("r600", "r700") and select >= _CONSTANT_FILE)


def constant_count(instruction: TeraScaleInstruction) -> int:
    """Literals and built-in constants count too."""
    return sum(
        select == LITERAL or select in INLINE_CONSTANTS or is_stored_constant(instruction.family, select)
        for select, _ in instruction.sources
    )


def all_swizzles(instruction: TeraScaleInstruction) -> range:
    return range(len(_SCALAR_CYCLES if instruction.slot == "t" else _VECTOR_CYCLES))


def choose_swizzles(bundle: Sequence[TeraScaleInstruction], options: Sequence[Sequence[int]]) -> list[int] | None:
    """The first choice, one from each instruction's options, under which no two reads need one port."""

    def search(position: int, taken: Ports) -> list[int] | None:
        if position == len(bundle):
            return []
        for swizzle in options[position]:
            ports = _with_reads(taken, bundle[position], swizzle)
            if ports is not None and (rest := search(position + 1, ports)) is not None:
                return [swizzle, *rest]
        return None

    return search(0, {})


def _with_reads(taken: Ports, instruction: TeraScaleInstruction, swizzle: int) -> Ports | None:
    if swizzle not in all_swizzles(instruction):
        return None
    is_scalar, sources = instruction.slot == "t", instruction.sources
    cycles = (_SCALAR_CYCLES if is_scalar else _VECTOR_CYCLES)[swizzle]
    # The t slot loads its constants in the first cycles, and nothing else then.
    first_free = constant_count(instruction) if is_scalar else 0
    ports = dict(taken)
    for number, (select, channel) in enumerate(sources):
        if (select < REGISTERS or select in (PV, PS)) and cycles[number] < first_free:
            return None
        shares_first = number == 1 and sources[0] == sources[1] and not is_scalar
        if select < REGISTERS and not shares_first and ports.setdefault((cycles[number], channel), select) != select:
            return None
    return ports
