"""Mistakes within GCN code: in its words, its branches, its waits and its wait states."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.analysis.banks import other_banks_in
from calview.analysis.hazards import filler_for, hazards_in
from calview.analysis.waits import Waits
from calview.core.text import counted
from calview.formats.code.function import Function, code_at
from calview.formats.code.gcn import GcnCode
from calview.isa.gcn.counters import wait_text
from calview.isa.gcn.register_sets import words_for
from calview.reports.check.findings import Severity


class Fault(NamedTuple):
    instruction: int
    rule: str
    severity: Severity
    message: str
    brief: str
    """For the instruction's own row."""
    remedy: str = ""
    """Code to put before the instruction."""


def faults_in(function: Function, waits: Waits | None = None) -> list[Fault]:
    """A word that is no instruction has no known length, so nothing else is said of code that reaches one."""
    if unknown := list(_unknown_words(function)):
        return unknown[:1]
    if function.routine.unknown_words:
        return []
    waits = waits or Waits(function.routine)
    of_flow = [*_branches(function), *_ends(function), *_other_banks(function)]
    return sorted([*of_flow, *_missing_waits(function, waits), *_hazards(function)])


def _cited(function: Function, index: int) -> str:
    routine = function.routine
    return f"{_text(function, index)} at {function.code.address + routine.starts[index]:06x}"


def _text(function: Function, index: int) -> str:
    return f"'{function.stored(index).text}'"


def _may_not_go_on(function: Function, index: int) -> bool:
    """A compiler puts nothing after a trap, or after a call that never returns."""
    block = function.routine.graph.block_of(index)
    behaviours = (effects.behaviour for effects in function.routine.effects[block.first : index + 1])
    return any(behaviour.flow == "call" or "may-stop" in behaviour.traits for behaviour in behaviours)


def _unknown_words(function: Function) -> Iterator[Fault]:
    gpu = function.code.gpu
    for index in function.routine.unknown_words[:1]:
        if gpu and not _may_not_go_on(function, index):
            message = (
                f"A wave can reach {_text(function, index)}, which is no instruction of {gpu.label} that calview "
                "knows. The code may be for another GPU, and nothing more of it was checked."
            )
            yield Fault(index, "instruction", "warning", message, f"no instruction of {gpu.name}")


def _branches(function: Function) -> Iterator[Fault]:
    routine = function.routine
    for index, (offset, is_loaded) in routine.destinations.items():
        if routine.graph.exits[index].target is not None or is_loaded or not routine.is_reachable(index):
            continue
        if complaint := _complaint_about(function, index, offset):
            address = f"{function.code.address + offset:06x}" if function.code.address + offset >= 0 else "before 0"
            message = f"{_text(function, index)} leads to {address}, {complaint}. The wave will run whatever is there."
            yield Fault(index, "branch", "error", message, f"leads {complaint}")


def _complaint_about(function: Function, index: int, offset: int) -> str:
    routine = function.routine
    if (inside := routine.index_over(offset)) is not None:
        # In assembly, data among the code may have been read as an instruction that covers the start of a real one.
        is_sure = routine.is_reachable(inside) or routine.start.is_from_llvm
        return "into the middle of an instruction" if is_sure else ""
    # A compiler lets a path that cannot be taken lead to the very end.
    if offset == routine.size or function.relocation_of(index):
        return ""
    place = function.leads_out_to(index)
    if place and place.offset is None:
        return ""
    code = code_at(place) if place else None
    if not isinstance(code, GcnCode) or place is None or place.offset is None:
        return "outside the code"
    row = code.child_at(place.offset)
    if code.is_minor and row and row.text.startswith(("s_nop", "s_code_end")):
        return "outside the code"
    return "into the middle of an instruction" if row and row.offset != place.offset else ""


def _ends(function: Function) -> Iterator[Fault]:
    routine, kernel = function.routine, function.kernel
    if kernel and not kernel.must_end:
        return
    for block in routine.graph.order:
        last = block.stop - 1
        is_padding = routine.effects[last].behaviour.name == "s_code_end"
        if (is_padding or (block.runs_off and not _goes_on(function))) and not _may_not_go_on(function, last):
            ending = "s_endpgm" if kernel else "a return"
            message = f"A wave can run past {_text(function, last)}, where the code ends without {ending}."
            yield Fault(last, "no-end", "error", message, "the code runs off its end")


def _goes_on(function: Function) -> bool:
    """Assembly written by hand may give a function's symbol too small a size."""
    code = function.code
    following = code.parent.child_at(code.end) if code.parent else None
    if not isinstance(following, GcnCode) or not following.is_minor:
        return False
    return any(line.known and not line.text.startswith(("s_nop", "s_code_end")) for line in following.lines())


def _other_banks(function: Function) -> Iterator[Fault]:
    for index, reading in other_banks_in(function.routine):
        message = (
            f"On another path, {_text(function, index)} runs as '{reading.text}', because s_set_vgpr_msb has selected "
            "other banks of VGPRs there."
        )
        yield Fault(index, "vgpr-bank", "warning", message, "its VGPR banks depend on the path")


def _missing_waits(function: Function, waits: Waits) -> Iterator[Fault]:
    routine = function.routine
    for index, operation, registers, counter, most in waits.missing():
        effects, wait = routine.effects[index], wait_text(counter, most, routine.isa.dialect.generation)
        if operation is None or not registers:
            pending = "what its caller has started" if operation is None else _cited(function, operation)
            message = (
                f"{_text(function, index)} does not wait for {pending}. Clang's code does so here, and its other "
                f"parts may rely on that. It needs '{wait}' first."
            )
            yield Fault(index, "missing-wait", "warning", message, f"needs {wait}", wait)
            continue
        loaded = 0 if counter == "xcnt" else registers & routine.effects[operation].writes
        verb = "reads" if effects.reads & loaded else "overwrites"
        verb = "returns with" if effects.behaviour.flow == "return" else verb
        done = "has written it" if loaded else "has read it"
        message = (
            f"{_text(function, index)} {verb} {words_for(registers)}, perhaps before {_cited(function, operation)} "
            f"{done}. It needs '{wait}' first."
        )
        yield Fault(index, "missing-wait", "warning", message, f"{words_for(registers)} needs {wait}", wait)


def _hazards(function: Function) -> Iterator[Fault]:
    for index, cause, registers, needed, present in hazards_in(function.routine):
        lacking = needed - present
        nops = filler_for(function.routine.isa.dialect, lacking)
        state = "vector instruction" if nops.startswith("v_") else "wait state"
        message = (
            f"{_text(function, index)} must come {counted(needed, state)} after {_cited(function, cause)}, "
            f"because of {words_for(registers) or 'the hardware register'}, and there "
            f"{'is' if present == 1 else 'are'} {present}. It may use a wrong value."
        )
        yield Fault(index, "hazard", "warning", message, f"needs {counted(lacking, f'more {state}')}", nops)
