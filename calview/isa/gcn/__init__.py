"""GCN, CDNA and RDNA machine code, in LLVM's syntax.

`decoder` turns bytes into instructions and text, `fields` an instruction into editable bit fields, and `assembler`
typed text into bytes. `effects` says what an instruction reads and writes, and `reference` looks up a mnemonic.
"""

from calview.isa.gcn.decoder import GcnInstruction, InstructionSet, NoTableError, has_table, instruction_set
from calview.isa.gcn.reference import known_words, look_up

__all__ = [
    "GcnInstruction",
    "InstructionSet",
    "NoTableError",
    "has_table",
    "instruction_set",
    "known_words",
    "look_up",
]
