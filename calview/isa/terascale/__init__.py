"""TeraScale machine code (R600, R700, Evergreen and Cayman): bytes to structure, fields and text."""

from calview.isa.terascale.clauses import Bundle, Clause
from calview.isa.terascale.instructions import Instruction
from calview.isa.terascale.listing import Line, list_program
from calview.isa.terascale.program import Program, Step, decode_program
from calview.isa.terascale.reference import known_words, look_up
from calview.isa.terascale.tables import FAMILIES

__all__ = [
    "FAMILIES",
    "Bundle",
    "Clause",
    "Instruction",
    "Line",
    "Program",
    "Step",
    "decode_program",
    "known_words",
    "list_program",
    "look_up",
]
