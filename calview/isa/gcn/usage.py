"""Limits on the operands of one instruction that its encoding does not enforce."""

from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.effects import effects_reader
from calview.isa.model import Registers


def scalar_source_warning(instruction: GcnInstruction) -> str:
    """A vector instruction can read one scalar value, or two from gfx10 on. The encoding has room for more."""
    form, reader = instruction.form, effects_reader(instruction.isa)
    if form is None or not form.layout.name.startswith("VOP") or form.layout.name == "VOPD":
        return ""
    if "any-lane" in reader.effects(instruction).behaviour.traits:
        return ""
    values = (operand.value for operand in reader.operands(instruction) if operand.access == "read")
    scalars = {value[:2] for value in values if isinstance(value, Registers) and value.file not in ("v", "a")}
    count = len(scalars) + (instruction.size > form.layout.size)
    limit = 2 if instruction.isa.dialect.generation >= 10 else 1
    return f"it reads {count} scalar registers or literals, and the hardware allows {limit}" if count > limit else ""
