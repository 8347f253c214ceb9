"""TeraScale machine code (R600, R700, Evergreen and Cayman): bytes to structure, fields and text, and text to bytes."""

from typing import TYPE_CHECKING

from calview.core.lazy import load
from calview.isa.terascale.clauses import Bundle, Clause
from calview.isa.terascale.fragments import READINGS, likeliest_reading, loose_clause, loose_steps
from calview.isa.terascale.instructions import TeraScaleInstruction
from calview.isa.terascale.listing import bundle_line, literals_line, step_line
from calview.isa.terascale.program import Program, Step, decode_program
from calview.isa.terascale.reference import known_words, look_up
from calview.isa.terascale.tables import FAMILIES

if TYPE_CHECKING:
    from calview.isa.terascale.assembly.assembler import assemble, reading_of
    from calview.isa.terascale.resources import Needs, needs
    from calview.isa.terascale.source import source_lines, source_text
    from calview.isa.terascale.syntax.mnemonics import mnemonic_choices

# Listing code is common and assembling it rare, so the assembler is imported when it is first asked for.
_LATE = {
    **dict.fromkeys(("assemble", "reading_of"), "assembly.assembler"),
    **dict.fromkeys(("Needs", "needs"), "resources"),
    **dict.fromkeys(("source_lines", "source_text"), "source"),
    "mnemonic_choices": "syntax.mnemonics",
}

__all__ = [
    "FAMILIES",
    "READINGS",
    "Bundle",
    "Clause",
    "Needs",
    "Program",
    "Step",
    "TeraScaleInstruction",
    "assemble",
    "bundle_line",
    "decode_program",
    "known_words",
    "likeliest_reading",
    "literals_line",
    "look_up",
    "loose_clause",
    "loose_steps",
    "mnemonic_choices",
    "needs",
    "reading_of",
    "source_lines",
    "source_text",
    "step_line",
]


def __getattr__(name: str) -> object:
    if name not in _LATE:
        raise AttributeError(name)
    return load(f"isa.terascale.{_LATE[name]}:{name}")
