"""The rows of a TeraScale listing: the control flow, with each clause under the instruction that starts it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NoReturn

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import Choice
from calview.core.errors import EditError
from calview.core.history import Action
from calview.core.node import Fact, Node, Write
from calview.core.numbers import Number
from calview.formats.code.rows import FieldInstructionNode, PlannedCode, PlannedRow
from calview.isa import terascale
from calview.isa.terascale import Bundle, Step
from calview.isa.terascale.effects import decoded
from calview.isa.vocabulary import CONSTANT

if TYPE_CHECKING:
    from calview.formats.code.terascale_writing import RowEdits

_MESA = Origin("Mesa", "community")
_ABOUT_LITERAL = "What a LITERAL source with this channel stands for, in every instruction of the bundle."
_LITERALS = tuple(
    BitField(f"LITERAL_{channel}", bits(32 * index, 32 * index + 31), _ABOUT_LITERAL, CONSTANT)
    for index, channel in enumerate("XYZW")
)


class TeraScaleInstructionNode(FieldInstructionNode):
    origin = _MESA

    def __init__(self, code: PlannedCode, decoded: terascale.TeraScaleInstruction) -> None:
        super().__init__(code, code.offset + decoded.offset, decoded.size)
        self.decoded = decoded
        self.fields = decoded.fields
        self.known = decoded.opcode is not None
        self.about = "The opcode is not one that this family is known to have."
        if decoded.opcode:
            self.aliases, self.about = decoded.opcode.names, decoded.opcode.about

    def opcode_field(self) -> Number | None:
        field = self.child(self.decoded.opcode_field)
        return field if isinstance(field, Number) else None

    def facts(self) -> Iterable[Fact]:
        yield Fact("Class", self.decoded.kind)

    @cached_property
    def _edits(self) -> "RowEdits":
        """The assembler is imported only when a row is edited."""
        from calview.formats.code.terascale_writing import RowEdits

        return RowEdits(self.listing, self.decoded)

    @property
    def choices(self) -> Sequence[Choice]:
        return terascale.mnemonic_choices(self.decoded.family)

    @property
    def statement(self) -> str:
        return self._edits.editor().statement()

    def nop_text(self) -> str:
        return self._edits.editor().as_no_op()

    def rewrite(self, text: str, *, is_kept: bool = False) -> Sequence[Write]:
        return self._edits.writes(self._edits.typed(text, is_kept))

    def draft(self, text: str, action: Action = "set") -> Sequence[Write]:
        if action == "insert":
            return [self._edits.draft_of_insert(self, text)]
        is_whole_line = "," in text and text.split() != self.value.split()
        return [self._edits.draft_of_retype(text)] if is_whole_line else self.encode(text)

    def remove(self) -> Sequence[Write]:
        return self._edits.writes(self._edits.editor().remove())

    def source_after_move(self, direction: int) -> str:
        return terascale.source_text(self.decoded.family, self._edits.editor().move(direction).data)

    def remarks_on_move(self, direction: int) -> Sequence[str]:
        return self._edits.editor().move(direction).remarks

    def start_after_insert(self, text: str) -> int | None:
        return self._edits.typed(text, True).start

    def start_after_move(self, direction: int) -> int | None:
        return self._edits.editor().move(direction).start

    def row(self, start: int) -> Node | None:
        return self.listing.child_at(self.listing.offset + start)


class ControlFlow(TeraScaleInstructionNode):
    def __init__(self, code: PlannedCode, step: Step) -> None:
        super().__init__(code, step.instruction)
        self._step = step

    @property
    def text(self) -> str:
        return terascale.step_line(self._step)

    @property
    def summary(self) -> str:
        owner = self._step.shares_with
        return "" if owner is None else f"the same clause as {owner:02}"

    @property
    def target(self) -> int | None:
        return decoded(self.decoded).target

    @property
    def leads_to(self) -> Node | None:
        target = self._step.target
        return None if target is None else self.row(target)

    def warnings(self, before: FieldInstructionNode) -> Iterable[str]:
        yield self._step.problem

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if target := self.leads_to:
            yield Fact("Goes to" if self.decoded.role == "jump" else "Clause", target.label, target.path)


class ClauseInstruction(TeraScaleInstructionNode):
    def __init__(self, code: PlannedCode, bundle: Bundle, position: int, step: Step | None) -> None:
        super().__init__(code, bundle.instructions[position])
        self._bundle = bundle
        self._position = position
        self._step = step

    @property
    def text(self) -> str:
        return terascale.bundle_line(self._bundle, self._position)

    @property
    def summary(self) -> str:
        return f"{self.decoded.name} is for the vector slots, not for t" if self.decoded.is_misplaced else ""

    def warnings(self, before: FieldInstructionNode) -> Iterable[str]:
        yield from (self.summary, self._bundle.problem)
        if isinstance(before, ClauseInstruction):
            if before._bundle.size != self._bundle.size:
                sizes = f"{self._bundle.size} bytes, not {before._bundle.size}"
                yield f"its bundle now takes {sizes}, so the code after it is read differently"
            elif "t" in (before.decoded.slot, self.decoded.slot) and before.decoded.slot != self.decoded.slot:
                yield f"it moves from slot {before.decoded.slot} to {self.decoded.slot}, which PV and PS depend on"
            if self.decoded.source_count > before.decoded.source_count:
                yield f"it now reads SRC{self.decoded.source_count - 1} as well"

    @property
    def leads_to(self) -> Node | None:
        return self.row(self._bundle.literal_offset) if self._bundle.literals and self.decoded.literal_count else None

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if self.decoded.slot:
            yield Fact("Slot", f"{self.decoded.slot} of bundle {self._bundle.number}")
            sources = (f"{'abc'[number]} is SRC{number}" for number in range(self.decoded.source_count))
            yield Fact("Sources", ", ".join(sources) or "none")
        if literals := self.leads_to:
            yield Fact("Literals", literals.label, literals.path)
        if self._step and (starter := self.row(self._step.instruction.offset)):
            yield Fact("Started by", starter.text, starter.path)


class Literals(FieldInstructionNode):
    about = "The constants of the bundle above. They come in pairs, so the last may be unused."
    aliases = ("literals",)
    known = True

    def __init__(self, code: PlannedCode, bundle: Bundle) -> None:
        super().__init__(code, code.offset + bundle.literal_offset, 4 * len(bundle.literals))
        self.fields = _LITERALS[: len(bundle.literals)]
        self._code, self._bundle = code, bundle

    @property
    def text(self) -> str:
        return terascale.literals_line(self._bundle)

    @cached_property
    def _last(self) -> TeraScaleInstructionNode:
        """What is inserted after the literals comes after their bundle."""
        return TeraScaleInstructionNode(self._code, self._bundle.instructions[-1])

    def insert(self, text: str) -> Sequence[Write]:
        return self._last.insert(text)

    def draft(self, text: str, action: Action = "set") -> Sequence[Write]:
        return self._last.draft(text, action) if action == "insert" else self.encode(text)

    def start_after_insert(self, text: str) -> int | None:
        return self._last.start_after_insert(text)

    def _place_in_source(self) -> NoReturn:
        raise EditError("Literals follow from the instructions above. Retype one of those, or set LITERAL_X here.")


def plan_rows(code: PlannedCode, family: str, reading: str | None) -> Iterator[PlannedRow]:
    reading = reading or (terascale.likeliest_reading(family, code.data) if code.is_loose else "program")
    if reading == "program":
        yield from _program_rows(code, terascale.decode_program(family, code.data))
        return
    if reading == "cf":
        rows = [_step_row(code, step) for step in terascale.loose_steps(family, code.data)]
    else:
        clause = terascale.loose_clause(family, code.data, reading)
        rows = [row for bundle in clause.bundles for row in _bundle_rows(code, bundle, None)]
    yield from rows
    yield from code.raw_rows(sum(row.size for row in rows), code.size)


def _program_rows(code: PlannedCode, program: terascale.Program) -> Iterator[PlannedRow]:
    for step in program.steps:
        yield _step_row(code, step)
        yield from code.problem_rows(step.problem, step.instruction.offset)
        for bundle in step.clause.bundles if step.clause else ():
            yield from _bundle_rows(code, bundle, step)
            yield from code.problem_rows(bundle.problem, bundle.offset)
    yield from code.problem_rows(program.problem, sum(step.instruction.size for step in program.steps))
    for span in program.unclaimed:
        yield from code.raw_rows(span.offset, span.end)


def _step_row(code: PlannedCode, step: Step) -> PlannedRow:
    return code.code_row(step.instruction.offset, step.instruction.size, partial(ControlFlow, code, step))


def _bundle_rows(code: PlannedCode, bundle: Bundle, step: Step | None) -> Iterator[PlannedRow]:
    for position, instruction in enumerate(bundle.instructions):
        make = partial(ClauseInstruction, code, bundle, position, step)
        yield code.code_row(instruction.offset, instruction.size, make)
    if bundle.literals:
        yield code.code_row(bundle.literal_offset, 4 * len(bundle.literals), partial(Literals, code, bundle))
