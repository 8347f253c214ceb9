"""The warning for an edit of a single field that breaks a rule of the hardware. The next edit may well mend it."""

from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.rules import rules_of
from calview.isa.gcn.rules.ports import ConstantBus


def scalar_source_warning(instruction: GcnInstruction) -> str:
    isa, form, word, _, _ = instruction
    for rule in rules_of(isa, form) if form else ():
        if breach := rule(word):
            if isinstance(rule, ConstantBus):
                count = len(rule.values(word))
                return f"it reads {count} scalar registers or literals, and the hardware allows {rule.limit}"
            return f"the hardware refuses it: {breach.reason.rstrip('.')}"
    return ""
