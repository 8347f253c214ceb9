"""A whole program: the control flow, and the clause that each of its instructions starts."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from calview.core.text import counted
from calview.isa.model import Decoded
from calview.isa.terascale.clauses import Clause, decode_clause
from calview.isa.terascale.effects import decoded
from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE, TeraScaleInstruction, decode_control_flow


class Span(NamedTuple):
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


class Step(NamedTuple):
    """One control-flow instruction, with the clause that it owns."""

    instruction: TeraScaleInstruction
    clause: Clause | None = None
    shares_with: int | None = None
    """The number of an earlier step that runs the very same clause, and owns it."""
    problem: str = ""

    @property
    def number(self) -> int:
        return self.instruction.offset // SLOT_SIZE

    @property
    def target(self) -> int | None:
        """The offset of its clause, or of where it may jump to."""
        return self.instruction.codes["ADDR"] * SLOT_SIZE if self.instruction.role in ("alu", "fetch", "jump") else None

    def members(self) -> Iterator[TeraScaleInstruction]:
        """The instructions of its clause."""
        return (one for bundle in (self.clause.bundles if self.clause else ()) for one in bundle.instructions)

    def instructions(self) -> Iterator[Decoded]:
        """Its own, and then those of its clause."""
        yield decoded(self.instruction)
        for bundle in self.clause.bundles if self.clause else ():
            yield from (decoded(instruction, bundle.literals) for instruction in bundle.instructions)


class Program(NamedTuple):
    """Each byte is in exactly one step's instruction, one clause or one unclaimed span."""

    steps: tuple[Step, ...]
    unclaimed: tuple[Span, ...]
    """Padding, and whatever no instruction points at."""
    problem: str = ""

    def problems(self) -> Iterator[str]:
        messages = [self.problem]
        for step in self.steps:
            messages += [step.problem, *(bundle.problem for bundle in (step.clause.bundles if step.clause else ()))]
        return filter(None, messages)


def _ends_routine(instruction: TeraScaleInstruction) -> bool:
    return instruction.role == "end" or bool(instruction.codes.get("END_OF_PROGRAM"))


def clause_span(instruction: TeraScaleInstruction) -> Span | None:
    """Where a control-flow instruction says that its clause is."""
    if instruction.role not in ("alu", "fetch"):
        return None
    codes = instruction.codes
    count = (codes["COUNT"] | codes.get("COUNT_3", 0) << 3) + 1
    return Span(codes["ADDR"] * SLOT_SIZE, count * (SLOT_SIZE if instruction.role == "alu" else FETCH_SIZE))


# The listing, an edit and the checks after it all decode the same bytes.
@lru_cache(maxsize=4)
def decode_program(family: str, data: bytes) -> Program:
    """Damage is reported in the result's `problem` fields, and never raised."""
    instructions = _control_flow(family, data)
    claims = _Claims(data, len(instructions) * SLOT_SIZE)
    steps = tuple(map(claims.step, instructions))
    problem = ""
    if data and not any(map(_ends_routine, instructions)):
        mark = "CF_END" if family == "cayman" else "END_OF_PROGRAM"
        problem = f"The control flow stops after {counted(len(steps), 'instruction')} without {mark}."
    return Program(steps, tuple(claims.unclaimed()), problem)


def _control_flow(family: str, data: bytes) -> list[TeraScaleInstruction]:
    """Nothing stores its length. It runs to its end mark, and on from there while a call or a jump leads further."""
    instructions = []
    first_clause = len(data)
    furthest_target = 0
    has_ended = False
    for offset in range(0, len(data) - SLOT_SIZE + 1, SLOT_SIZE):
        instruction = decode_control_flow(family, data, offset)
        if offset >= first_clause:
            if has_ended or not _reads_as_control_flow(family, data, offset):
                break
            first_clause = len(data)  # It is the clause's address that is wrong.
        # LLVM closes a program that has already ended with one more end mark.
        is_second_mark = instruction.name in ("NOP", "CF_END") and _ends_routine(instruction)
        if has_ended and offset > furthest_target and not is_second_mark:
            break
        instructions.append(instruction)
        if (span := clause_span(instruction)) and span.offset > offset:
            first_clause = min(first_clause, span.offset)
        if instruction.role == "jump" and (target := instruction.codes["ADDR"] * SLOT_SIZE) < len(data):
            furthest_target = max(furthest_target, target)
        has_ended = _ends_routine(instruction)
    return instructions


def _reads_as_control_flow(family: str, data: bytes, start: int, most: int = 64) -> bool:
    """Whether well-formed instructions lead from here to an end mark, or go on for longer than chance would allow."""
    for offset in range(start, start + most * SLOT_SIZE, SLOT_SIZE):
        instruction = decode_control_flow(family, data, offset)
        if offset + SLOT_SIZE > len(data) or not instruction.opcode or not instruction.word:
            return False
        span = clause_span(instruction)
        if span and not offset < span.offset < len(data):
            return False
        if _ends_routine(instruction):
            return instruction.name != "NOP" or not instruction.codes["ADDR"]
    return True


class _Claims:
    """Hands out the bytes after the control flow to the clauses, first come first served."""

    def __init__(self, data: bytes, control_flow_size: int) -> None:
        self._data = data
        self._start = control_flow_size
        self._spans: list[Span] = []
        self._owners: dict[Span, Step] = {}
        self._bundles = 0

    def step(self, instruction: TeraScaleInstruction) -> Step:
        step = Step(instruction)
        span = clause_span(instruction)
        if span is None:
            return step._replace(problem=self._bad_target(step))
        owner = self._owners.get(span)
        if owner and owner.instruction.role == instruction.role:
            return step._replace(shares_with=owner.number)
        fault, span = self._usable_part(instruction, span)
        if fault:
            address = span.offset // SLOT_SIZE
            step = step._replace(problem=f"The clause of instruction {step.number:02}, at ADDR({address}), {fault}.")
        if span.size:
            clause = decode_clause(instruction.family, self._data, instruction.role, *span, self._bundles)
            self._bundles += len(clause.bundles)
            self._spans.insert(bisect_left(self._spans, span), span)
            step = self._owners[span] = step._replace(clause=clause)
        return step

    def _bad_target(self, step: Step) -> str:
        # A jump to just after the last instruction is how a block at the very end is skipped.
        if step.instruction.role != "jump" or step.instruction.codes["ADDR"] * SLOT_SIZE <= self._start:
            return ""
        return f"Instruction {step.number:02} goes to ADDR({step.instruction.codes['ADDR']}), outside the control flow."

    def _usable_part(self, instruction: TeraScaleInstruction, span: Span) -> tuple[str, Span]:
        """What is wrong with a clause, and the whole instructions at its start that it can still have."""
        nothing = Span(span.offset, 0)
        if span.offset == instruction.offset:
            return "points at that instruction itself", nothing
        if span.offset < self._start:
            return "lies inside the control flow", nothing
        if span.offset >= len(self._data):
            return f"lies outside the code, which has {counted(len(self._data), 'byte')}", nothing
        at = bisect_left(self._spans, Span(span.offset + 1, 0))
        if at and self._spans[at - 1].end > span.offset:
            return self._overlap(self._spans[at - 1]), nothing
        if at < len(self._spans) and self._spans[at].offset < span.end:
            fault, end = self._overlap(self._spans[at]), self._spans[at].offset
        elif span.end > len(self._data):
            fault, end = f"runs {counted(span.end - len(self._data), 'byte')} past the end of the code", len(self._data)
        else:
            return "", span
        unit = SLOT_SIZE if instruction.role == "alu" else FETCH_SIZE
        return fault, Span(span.offset, (end - span.offset) // unit * unit)

    def _overlap(self, rival: Span) -> str:
        return f"overlaps that of instruction {self._owners[rival].number:02}"

    def unclaimed(self) -> Iterator[Span]:
        starts = [self._start, *(span.end for span in self._spans)]
        ends = [*(span.offset for span in self._spans), len(self._data)]
        return (Span(start, end - start) for start, end in zip(starts, ends, strict=True) if start < end)
