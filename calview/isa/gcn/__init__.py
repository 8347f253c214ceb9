"""GCN, CDNA and RDNA machine code, in LLVM's syntax.

`decoder` turns bytes into instructions and text, `fields` an instruction into editable bit fields, and `assembler`
typed text into bytes. `usage` finds the registers that code names, and `reference` looks up a mnemonic.
"""

from calview.isa.gcn.decoder import Instruction, InstructionSet, NoTableError, has_table, instruction_set
from calview.isa.gcn.reference import known_words, look_up
from calview.isa.gcn.usage import highest_registers

__all__ = [
    "Instruction",
    "InstructionSet",
    "NoTableError",
    "has_table",
    "highest_registers",
    "instruction_set",
    "known_words",
    "look_up",
]
