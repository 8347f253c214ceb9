"""Reading the code of one code object for the rules that need it: each function once, however many kernels call it.

The explorer imports this module soon after its first frame, so the analyses are imported only where they are used.
"""

from collections.abc import Iterator
from typing import NamedTuple

from calview.core.node import Node
from calview.formats.code.gcn import GcnCode
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.model.code_object import CodeObject
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code, InstructionNode
from calview.reports.check.coverage import CodeBudget
from calview.reports.check.findings import Finding
from calview.reports.check.terascale import check_terascale

_MOST_OF_A_RULE = 20


class _Summary(NamedTuple):
    code: GcnCode
    named: int = 0
    """The set of its registers."""
    callees: tuple[Code, ...] = ()


class CodeCheck:
    def __init__(self, budget: CodeBudget) -> None:
        self._budget = budget
        self._summaries: dict[int, _Summary] = {}

    def of_kernel(self, kernel: Kernel, *, is_edited: bool = False) -> Iterator[Finding]:
        size = kernel.usage.code_size
        if size and not self._budget.can_spend(size):
            return
        code = kernel.code
        if isinstance(code, TeraScaleCode) and self._budget.spend(code.size):
            yield from check_terascale(kernel, code)
        elif isinstance(code, GcnCode):
            from calview.reports.check.registers import check_registers

            reached, named = {code.offset: code}, 0
            for listing in (waiting := [code]):
                yield from self.of_function(listing, kernel if listing is code else None)
                summary = self._summaries[listing.offset]
                named |= summary.named
                for callee in summary.callees:
                    if isinstance(callee, GcnCode) and callee.offset not in reached:
                        waiting.append(reached.setdefault(callee.offset, callee))
            yield from check_registers(kernel, named, lambda some: self._naming(some, waiting), is_edited)

    def of_called_code(self, code_object: CodeObject) -> Iterator[Finding]:
        """Also the functions that are called through pointers, or only from other files."""
        for code in () if self._budget.skipped else code_object.called_code():
            yield from self.of_function(code) if isinstance(code, GcnCode) else ()

    def of_function(self, code: GcnCode, kernel: Kernel | None = None) -> Iterator[Finding]:
        """Nothing, if it has been read already."""
        if code.offset in self._summaries:
            return
        self._summaries[code.offset] = _Summary(code)
        function = code.function(kernel) if self._budget.spend(code.size) else None
        if code.notice and code.gpu:
            self._budget.unread[f"calview has no instruction table for {code.gpu.name}"] += 1
        if function is None:
            return
        from calview.reports.check.flow import faults_in

        routine, calls = function.routine, dict(function.callees())
        if routine.unknown_words:
            self._budget.unread["it reaches words that are no known instructions"] += 1
        elif None in map(calls.get, routine.unresolved) and routine.unresolved:
            self._budget.unread["it jumps or calls through registers that calview cannot follow"] += 1
        self._summaries[code.offset] = _Summary(code, routine.named_for_sure, tuple(filter(None, calls.values())))
        # The padding between functions is entered by nobody, or in its middle.
        faults = [] if code.is_minor else faults_in(function)
        for rule in dict.fromkeys(fault.rule for fault in faults):
            alike = [fault for fault in faults if fault.rule == rule]
            for fault in alike[:_MOST_OF_A_RULE]:
                path = f"{code.path}/0x{routine.starts[fault.instruction]:04x}"
                mend = ((path, _after(fault.remedy, code.children[fault.instruction])),) if fault.remedy else ()
                yield Finding(path, fault.severity, fault.message, mend, rule)
            if more := alike[_MOST_OF_A_RULE:]:
                message = f"It has {len(more):,} more of these. 'calview disasm --annotate' shows them all."
                yield Finding(code.path, more[0].severity, message, (), rule)

    def _naming(self, registers: int, listings: list[GcnCode]) -> Node:
        code = next(code for code in listings if self._summaries[code.offset].named & registers)
        function = code.function()
        assert function is not None
        return code.children[function.routine.first_naming(registers)]


def _after(remedy: str, instruction: Node) -> str:
    """The remedy takes the instruction's place, so that a branch to it runs the remedy too."""
    assert isinstance(instruction, InstructionNode)
    return f"{remedy}\n{instruction.statement}"
