"""What a GCN instruction reads and writes, and where it leads."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

from calview.isa.gcn.counters import Waits, counters_of, waits_of
from calview.isa.gcn.decoder import GcnInstruction, InstructionSet
from calview.isa.gcn.effects_table import rules_for
from calview.isa.gcn.forms import Form, Operation
from calview.isa.gcn.register_sets import RegisterSet, half_of, runs_in, set_of, special_register, widened
from calview.isa.gcn.syntax.base import Memo, Syntax
from calview.isa.gcn.syntax.operands import Vcc
from calview.isa.model import Access, Decoded, Flow, Operand, Registers, Unit, accessed

_ACCESS: dict[str, Access] = {"read": "read", "write": "write", "may_keep": "write"}
_HEADINGS = ("flow", "unit", "event")
_rules_for = cache(rules_for)


class Behaviour(NamedTuple):
    """What is the same for an opcode whatever its registers are."""

    name: str = ""
    """The mnemonic without its suffix. Empty for a word that is no instruction."""
    flow: Flow = "next"
    unit: Unit = "other"
    event: str = ""
    counters: tuple[str, ...] = ()
    traits: frozenset[str] = frozenset()
    """indexed-source, indexed-destination   M0 is added to that operand's register
    starts-indexing, ends-indexing           M0 is added in the vector instructions between the two
    other-lanes, any-lane                    it reads lanes other than its own, or reaches one whatever EXEC says
    dpp, transcendental, flat, fills-lds     the kind of operation, which waits and hazards depend on
    replayed                                 it reads its registers again after a page fault, until xcnt has counted it
    drains-xcnt                              it waits for that by itself
    may-stop                                 the wave may never come to the next instruction
    """


class Effects(NamedTuple):
    """Of one instruction, wherever it stands. Code repeats itself, so each is worked out once."""

    instruction: GcnInstruction
    size: int
    reads: RegisterSet
    """Those whose values it uses."""
    writes: RegisterSet
    ends: RegisterSet
    """Those of `writes` whose old values are gone afterwards, as a compiler sees it."""
    surely_ends: RegisterSet
    """Those whose old values are gone in every active lane, whatever the hardware leaves alone."""
    behaviour: Behaviour
    distance: int | None
    """In bytes, to the instruction that it branches to."""
    waits: Waits


class _Slot(NamedTuple):
    syntax: Syntax
    field: str
    role: str


@cache
def _sets_of(syntax: Syntax) -> Memo[RegisterSet]:
    def registers(bits: int) -> RegisterSet:
        found = 0
        for run in syntax.registers(bits):
            found |= set_of(run)
        return found

    return Memo(registers)


def _field_name(operation: Operation, syntax: Syntax) -> str:
    if isinstance(syntax, Vcc):
        return "SRC2" if syntax is operation.operands[-1] and len(operation.operands) > 3 else "SDST"
    return syntax.field.name.removeprefix("DPP_").removeprefix("SDWA_")


class _Plan:
    """A form's rows of the table, for one setting of the bits that they depend on."""

    def __init__(self, isa: InstructionSet, form: Form, word: int) -> None:
        self.slots: list[_Slot] = []
        self.implicit: list[tuple[Registers, str]] = []
        said, traits = dict[str, str](), set[str]()
        for operation in form.operations:
            rules = _rules_for(isa.dialect, form.layout, operation.row.name)
            effects = [
                effect for rule in rules if all(one.holds(word) for one in rule.conditions) for effect in rule.effects
            ]
            said |= {heading: what for heading, what in effects if heading in _HEADINGS}
            traits |= {what for heading, what in effects if heading == "trait"}
            self._assign(isa, operation, {what: role for role, what in effects if role not in (*_HEADINGS, "trait")})
        event = said.get("event", "")
        self.behaviour = Behaviour(
            form.operations[0].row.name,
            cast(Flow, said.get("flow", "next")),
            cast(Unit, said.get("unit", "other")),
            event,
            counters_of(event, isa.dialect.generation, "flat" in traits) + (("xcnt",) if "replayed" in traits else ()),
            frozenset(traits),
        )
        self.can_wait = self.behaviour.unit == "wait" or form.layout.name == "VINTERP"
        sources = [(slot.syntax.mask, _sets_of(slot.syntax), slot.role) for slot in self.slots]
        self.sources = [(mask, sets) for mask, sets, role in sources if role == "read"]
        self.results = [(mask, sets) for mask, sets, role in sources if role == "write"]
        self.other_destinations = [source for source in sources if source[2] not in ("read", "write")]
        self.fixed_reads = self.fixed_writes = self.fixed_ends = 0
        for registers, role in self.implicit:
            self.fixed_reads |= set_of(registers) if role in ("read", "update") else 0
            self.fixed_writes |= 0 if role == "read" else set_of(registers)
            self.fixed_ends |= set_of(registers) if role in ("write", "update") else 0

    def _assign(self, isa: InstructionSet, operation: Operation, roles: dict[str, str]) -> None:
        for position, syntax in enumerate(operation.operands):
            field = _field_name(operation, syntax)
            # v_addc names VCC twice, through one syntax: first for the carry out, and last for the carry in.
            field = "SDST" if isinstance(syntax, Vcc) and position < 2 else field
            self.slots.append(_Slot(syntax, field, roles.get(field, "read")))
        for name, role in roles.items():
            width = 2 if name == "flat_scratch" else isa.dialect.wave_size // 32
            registers = special_register(name) or special_register(f"{name}_lo", width)
            if registers and role != "none":
                self.implicit.append((registers, role))


class EffectsReader:
    """For one instruction set."""

    def __init__(self, isa: InstructionSet) -> None:
        self._isa = isa
        self._plans: dict[Form, tuple[int, Memo[_Plan]]] = {}
        self._sole_plans: dict[Form, _Plan] = {}

    def _plan(self, form: Form, word: int) -> _Plan:
        if form not in self._plans:
            rules = (
                rule for one in form.operations for rule in _rules_for(self._isa.dialect, form.layout, one.row.name)
            )
            mask = 0
            for condition in (condition for rule in rules for condition in rule.conditions):
                mask |= condition.mask
            self._plans[form] = mask, Memo(lambda bits: _Plan(self._isa, form, bits))
        mask, plans = self._plans[form]
        if not mask:
            self._sole_plans[form] = plans[0]
        return plans[word & mask]

    def effects(self, instruction: GcnInstruction) -> Effects:
        _, form, word, size, banks = instruction
        if form is None:
            return Effects(instruction, size, 0, 0, 0, 0, _UNKNOWN, None, ())
        if banks:
            word = instruction.banked_word
        plan = self._sole_plans.get(form) or self._plan(form, word)
        reads, results = plan.fixed_reads, 0
        for mask, sets in plan.sources:
            reads |= sets[word & mask]
        for mask, sets in plan.results:
            results = results | sets[word & mask] if results else sets[word & mask]
        # Most instructions then share these three numbers with all others that write the same registers.
        writes = plan.fixed_writes | results if plan.fixed_writes else results
        ends = surely_ends = plan.fixed_ends | results if plan.fixed_ends else results
        for mask, sets, role in plan.other_destinations:
            registers = sets[word & mask]
            if role == "update":
                reads |= registers
            elif role in ("low", "high") and registers == widened(registers):
                registers = half_of(registers, role[0])
            writes |= registers
            if role != "keep":
                ends |= registers
                if role not in ("tied", "may_keep") or (role == "may_keep" and registers != widened(registers)):
                    surely_ends |= registers
        distance = form.distance(word) if form.branch or form.adds_to_pc else None
        waits = waits_of(instruction) if plan.can_wait else ()
        return tuple.__new__(
            Effects, (instruction, size, reads, writes, ends, surely_ends, plan.behaviour, distance, waits)
        )

    def read(self, code: bytes) -> tuple[list[int], list[Effects]]:
        """The offset and the effects of each instruction, as a listing divides the code."""
        starts, found, _ = self._isa.rows(code, self.effects, row_bytes=500)
        return starts, found

    def operands(self, instruction: GcnInstruction) -> Iterator[Operand]:
        """An address that is a list of registers gives one operand for each."""
        form, word = instruction.form, instruction.banked_word
        for syntax, field, role in self._plan(form, word).slots if form else ():
            text, runs, access = syntax.show(word), syntax.registers(word), _ACCESS.get(role, "both")
            if len(runs) > 1:
                yield from (Operand(field, str(run), run, access) for run in runs)
            elif text:
                yield Operand(field, text, runs[0] if runs else syntax.constant(word), access)

    def sources(self, form: Form) -> tuple[list[Syntax], list[Registers]]:
        """The operands that a form only reads, and the registers that it reads without naming them."""
        plan = self._plan(form, form.layout.blank)
        named = [slot.syntax for slot in plan.slots if slot.role == "read"]
        return named, [registers for registers, role in plan.implicit if role == "read"]

    def in_fields(self, instruction: GcnInstruction, *fields: str) -> RegisterSet:
        """The registers of the operands in those fields."""
        form, word, registers = instruction.form, instruction.banked_word, 0
        for syntax, field, _ in self._plan(form, word).slots if form else ():
            if field in fields:
                registers |= _sets_of(syntax)[word & syntax.mask]
        return registers

    def scalar_offset(self, effects: Effects) -> int:
        """Of a scalar memory instruction, the part of its offset that is a number, in bytes."""
        _, form, word, _, _ = effects.instruction
        offset = form.operands[-1].constant(word) if form else 0
        return int(offset or 0) * (4 if self._isa.dialect.generation < 8 else 1)

    def decoded(self, instruction: GcnInstruction, offset: int = 0) -> Decoded:
        form = instruction.form
        if form is None:
            return Decoded(offset, instruction.size, "")
        effects, operands = self.effects(instruction), tuple(self.operands(instruction))
        kept = _kept(operands, self._plan(form, instruction.word).implicit)
        behaviour = effects.behaviour
        return Decoded(
            offset,
            instruction.size,
            form.operations[0].row.mnemonic,
            operands,
            tuple(runs_in(effects.reads | kept)),
            tuple(runs_in(effects.writes)),
            behaviour.flow,
            None if effects.distance is None else offset + effects.distance,
            behaviour.counters,
            behaviour.unit,
        )


_UNKNOWN = Behaviour()


def _kept(operands: tuple[Operand, ...], implicit: Sequence[tuple[Registers, str]]) -> RegisterSet:
    """The destinations whose old values show through."""
    kept = 0
    for registers in (*accessed(operands, "write"), *(run for run, role in implicit if role == "keep")):
        kept |= set_of(registers)
    return kept


effects_reader = cache(EffectsReader)
