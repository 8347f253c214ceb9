"""An instruction as data, the same for GCN, TeraScale and IL. Analyses read this, and never the printed line."""

from typing import Literal, NamedTuple

Access = Literal["read", "write", "both"]
Flow = Literal["next", "branch", "jump", "call", "return", "indirect", "end"]
"""A branch may go on to the next instruction, and a call comes back to it. An indirect jump has no fixed target."""
Unit = Literal["valu", "matrix", "salu", "vmem", "smem", "lds", "export", "wait", "branch", "other"]

_PAIRS = ("vcc", "exec", "flat_scratch", "xnack_mask", "tba", "tma")
_SINGLES = ("m0", "scc")


class Registers(NamedTuple):
    """A run of registers in one file.

    On GCN the files are v, a, s and ttmp, the pairs such as vcc and exec, and m0 and scc. On TeraScale they are R, T,
    and KC0 to KC3 for the constant caches. In IL a file is a type of register, such as r, l or cb.
    """

    file: str
    first: int = 0
    count: int = 1  # type: ignore[assignment]
    half: str = ""
    """`l` or `h`, where only 16 bits of a vector register are meant."""
    channels: str = ""
    """On TeraScale, those of x, y, z and w that are meant."""

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    def names(self) -> list[str]:
        """Each register alone: v2 and v3 for v[2:3], and vcc_lo and vcc_hi for vcc."""
        if self.channels:
            return [f"{name}.{channel}" for name in self._replace(channels="").names() for channel in self.channels]
        numbers = range(self.first, self.last + 1)
        if self.file in _PAIRS:
            return [f"{self.file}_{'hi' if number else 'lo'}" for number in numbers]
        if self.file in _SINGLES:
            return [self.file]
        return [f"{self.file}[{number}]" if self.file[-1].isdigit() else f"{self.file}{number}" for number in numbers]

    def __str__(self) -> str:
        if self.channels:
            return f"{self._replace(channels='')}.{self.channels}"
        if self.count == 1:
            return self.names()[0] + (f".{self.half}" if self.half else "")
        return self.file if self.file in _PAIRS else f"{self.file}[{self.first}:{self.last}]"


class Operand(NamedTuple):
    field: str
    text: str
    value: Registers | int | float | None
    """None for what is neither a run of registers nor a number, such as `off` or `vmcnt(0)`."""
    access: Access = "read"


class Decoded(NamedTuple):
    offset: int
    """From the start of its code."""
    size: int
    mnemonic: str
    """Empty for a word that is no instruction."""
    operands: tuple[Operand, ...] = ()
    reads: tuple[Registers, ...] = ()
    """With those that the text does not show, and a destination whose old value counts."""
    writes: tuple[Registers, ...] = ()
    flow: Flow = "next"
    target: int | None = None
    """The offset that it branches to, where the instruction itself says so."""
    counters: tuple[str, ...] = ()
    """The wait counters that it raises until it is done."""
    unit: Unit = "other"


def accessed(operands: tuple[Operand, ...], excluded: Access) -> tuple[Registers, ...]:
    """The registers of all operands but those with one kind of access."""
    runs = (operand.value for operand in operands if operand.access != excluded)
    return tuple(dict.fromkeys(run for run in runs if isinstance(run, Registers)))
