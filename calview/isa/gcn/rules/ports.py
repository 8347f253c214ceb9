"""How many values a vector instruction can fetch at once: over the constant bus, and from each bank of VGPRs."""

from collections.abc import Iterator
from functools import cache
from itertools import product

from calview.core.text import counted
from calview.isa.gcn.effects import effects_reader
from calview.isa.gcn.forms import Operation
from calview.isa.gcn.rules.base import Breach, Rule, Subject
from calview.isa.gcn.syntax.base import Memo, Syntax
from calview.isa.gcn.syntax.operands import Vcc

_LONG_SHIFTS = ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64")


@cache
def _scalar_values(piece: Syntax) -> Memo[str]:
    return Memo(piece.scalar_value)


class ConstantBus:
    """A vector instruction can read one scalar value, or two from gfx10 on. Inline constants do not count."""

    def __init__(self, subject: Subject) -> None:
        sources, implied = effects_reader(subject.isa).sources(subject.form)
        self.limit = 2 if subject.generation >= 10 and subject.name not in _LONG_SHIFTS else 1
        self._sources = [(piece, piece.mask, _scalar_values(piece)) for piece in sources if piece.may_be_scalar]
        self._implied = [str(run) for run in implied if run.file in ("vcc", "m0")]
        # The lane that v_writelane writes does not pass over the bus if it is in M0.
        self._free = ("", "m0") if subject.name == "v_writelane_b32" else ("",)
        self._spare = len(self._sources) + len(self._implied) - self.limit
        self._vector_bits = sum(piece.field.insert(0, 256) for piece, _, _ in self._sources if piece.field.width == 9)

    @property
    def can_overflow(self) -> bool:
        return self._spare > 0

    def values(self, word: int) -> dict[str, Syntax | None]:
        """Each value that it reads, with the operand that names it first."""
        found: dict[str, Syntax | None] = dict.fromkeys(self._implied)
        for piece, mask, values in self._sources:
            if (value := values[word & mask]) not in self._free:
                found.setdefault(value, piece)
        return found

    def __call__(self, word: int) -> Breach | None:
        if (word & self._vector_bits).bit_count() >= self._spare or len(values := self.values(word)) <= self.limit:
            return None
        room = counted(self.limit, "scalar register or literal", "scalar registers or literals")
        return Breach(
            next((piece for piece in reversed(values.values()) if not isinstance(piece, Vcc)), None),
            f"The constant bus carries {room} here, and this reads {len(values)}: {', '.join(values)}."
            " Move one into a VGPR first.",
        )


def _constant_bus(subject: Subject) -> Iterator[Rule]:
    if subject.layout.name.startswith(("VOP", "WMMA")) and (bus := ConstantBus(subject)).can_overflow:
        yield bus


def _ports(operation: Operation) -> dict[int, Syntax]:
    """The operand that each of the three source ports fetches, in one half of a dual instruction."""
    destination, *sources = operation.operands
    if "fmac" in operation.row.name or "dot2acc" in operation.row.name:
        sources.append(destination)
    return dict(enumerate(sources))


def _banks(subject: Subject) -> Iterator[Rule]:
    operations, is_long = subject.form.operations, subject.layout.name == "VOPD3"
    if len(operations) == 1:
        return
    if is_long:
        yield _different_results(*(operation.operands[0] for operation in operations))
    # From gfx1170 on, the second of two moves reads through the port of the third source.
    are_moves = all(operation.row.name == "v_dual_mov_b32" for operation in operations)
    if are_moves and not subject.dialect.is_among("gfx1100 gfx1150"):
        return
    first, second = map(_ports, operations)
    for port in first.keys() & second.keys():
        banks = 2 if port == 2 and not is_long else 4
        # LLVM 22 lets both read the same VGPR only on gfx1250, but ROCm's later compilers do so on all of gfx12.
        yield _different_banks(first[port], second[port], banks, may_share=subject.generation >= 12)


@cache
def _vgpr_numbers(piece: Syntax) -> Memo[list[int]]:
    return Memo(
        lambda word: [run.first + n for run in piece.registers(word) if run.file == "v" for n in range(run.count)]
    )


def _different_results(first: Syntax, second: Syntax) -> Rule:
    firsts, seconds = _vgpr_numbers(first), _vgpr_numbers(second)
    breach = Breach(second, "The two operations cannot write the same VGPR.")
    return lambda word: breach if set(firsts[word & first.mask]) & set(seconds[word & second.mask]) else None


def _different_banks(first: Syntax, second: Syntax, banks: int, *, may_share: bool) -> Rule:
    firsts, seconds = _vgpr_numbers(first), _vgpr_numbers(second)

    def rule(word: int) -> Breach | None:
        xs, ys = firsts[word & first.mask], seconds[word & second.mask]
        for x, y in () if may_share and xs == ys else product(xs, ys):
            if not (x - y) % banks:
                reason = f"The two operations read v{x} and v{y} from one VGPR bank."
                return Breach(second, f"{reason} Their numbers must differ modulo {banks}.")
        return None

    return rule


MAKERS = (_constant_bus, _banks)
