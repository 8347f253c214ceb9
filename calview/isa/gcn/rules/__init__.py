"""What the hardware forbids although the encoding has room for it. After AMDGPUAsmParser.cpp in LLVM.

What one operand cannot be, such as a misaligned run of registers, is refused by its own syntax.
"""

from functools import cache

from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.forms import Form
from calview.isa.gcn.rules import alu, memory, ports
from calview.isa.gcn.rules.base import Rule, Subject


@cache
def rules_of(isa: InstructionSet, form: Form) -> list[Rule]:
    """Only those that a word of this form could break."""
    subject = Subject(isa, form)
    return [rule for make in (*alu.MAKERS, *memory.MAKERS, *ports.MAKERS) for rule in make(subject)]
