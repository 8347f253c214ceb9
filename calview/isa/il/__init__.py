"""AMD IL, the token stream that older drivers store beside machine code: bytes to instructions and text, and back."""

from calview.isa.il.assembler import assemble
from calview.isa.il.reference import known_words, look_up
from calview.isa.il.source import source_lines
from calview.isa.il.stream import Stream, decode_stream, has_header
from calview.isa.il.text import instruction_text
from calview.isa.il.tokens import IlInstruction, Token

__all__ = [
    "IlInstruction",
    "Stream",
    "Token",
    "assemble",
    "decode_stream",
    "has_header",
    "instruction_text",
    "known_words",
    "look_up",
    "source_lines",
]
