"""Sets of GCN registers as the bits of one integer, which is what makes analyses quick.

A scalar register has one bit. A vector register has two, one for each 16-bit half.
"""

from collections.abc import Iterator
from functools import lru_cache

from calview.isa.model import Registers

RegisterSet = int

# By file: its first bit, how many registers it has, and how many bits each takes.
_FILES = {
    "s": (0, 106, 1),
    "vcc": (106, 2, 1),
    "ttmp": (108, 16, 1),
    "m0": (124, 1, 1),
    "scc": (125, 1, 1),
    "exec": (126, 2, 1),
    "flat_scratch": (128, 2, 1),
    "xnack_mask": (130, 2, 1),
    "tba": (132, 2, 1),
    "tma": (134, 2, 1),
    "v": (136, 1024, 2),
    "a": (136 + 2048, 256, 2),
}


def whole_file(file: str) -> RegisterSet:
    start, count, width = _FILES[file]
    return (1 << count * width) - 1 << start


SGPRS, VGPRS, AGPRS = map(whole_file, "sva")
VCC, EXEC, M0, SCC = map(whole_file, ("vcc", "exec", "m0", "scc"))
VECTORS = VGPRS | AGPRS
SCALARS = (1 << _FILES["v"][0]) - 1
_LOW_HALVES = VECTORS // 3
_HALVES = {"": -1, "l": _LOW_HALVES, "h": _LOW_HALVES << 1}


@lru_cache(maxsize=8192)
def set_of(registers: Registers) -> RegisterSet:
    start, _, width = _FILES[registers.file]
    bits = (1 << registers.count * width) - 1 << start + registers.first * width
    return bits & whole_file(registers.file) & _HALVES[registers.half]


def half_of(registers: RegisterSet, half: str) -> RegisterSet:
    return registers & _HALVES[half]


def widened(registers: RegisterSet) -> RegisterSet:
    """With both halves of each vector register that it has one of."""
    return registers | ((registers | registers >> 1) & _LOW_HALVES) * 3


def count_in(registers: RegisterSet, file: RegisterSet) -> int:
    """How many whole registers of one of SGPRS, VGPRS and AGPRS."""
    chosen = registers & file
    return ((chosen | chosen >> 1) & _LOW_HALVES if file & VECTORS else chosen).bit_count()


def highest_in(registers: RegisterSet, file: str) -> int:
    """The number of the highest register of that file, or -1."""
    start, _, width = _FILES[file]
    return (((registers & whole_file(file)) >> start).bit_length() - 1) // width


def from_here_up(registers: RegisterSet) -> RegisterSet:
    """Each file from the lowest of these to its end: all that an index might reach from them."""
    reached = 0
    for file in (SGPRS, VGPRS, AGPRS):
        if chosen := widened(registers) & file:
            reached |= file & -(chosen & -chosen)
    return reached


def runs_in(registers: RegisterSet) -> Iterator[Registers]:
    """Of whole registers, each run as long as it can be."""
    registers = widened(registers)
    for file, (start, _, width) in _FILES.items():
        bits = (registers & whole_file(file)) >> start
        while bits:
            lowest = bits & -bits
            run = bits & ~(bits + lowest)
            yield Registers(file, (lowest.bit_length() - 1) // width, run.bit_count() // width)
            bits ^= run


def names_in(registers: RegisterSet) -> list[str]:
    return [name for run in runs_in(registers) for name in run.names()]


def words_for(registers: RegisterSet) -> str:
    """Such as "s[4:5], v2"."""
    return ", ".join(map(str, runs_in(registers)))


@lru_cache(maxsize=64)
def special_register(name: str, count: int = 1) -> Registers | None:
    """For a name such as vcc_lo or m0, and the `count` registers that start there."""
    file, _, half = name.rpartition("_")
    if half in ("lo", "hi") and file in _FILES:
        return Registers(file, int(half == "hi"), 1 if half == "hi" else min(count, 2))
    return Registers(name) if name in ("m0", "scc") else None
