"""AMD IL, the token stream that older drivers store beside machine code: bytes to instructions, fields and text."""

from calview.isa.il.reference import known_words, look_up
from calview.isa.il.stream import Stream, decode_stream, has_header
from calview.isa.il.text import instruction_text
from calview.isa.il.tokens import IlInstruction, Token

__all__ = [
    "IlInstruction",
    "Stream",
    "Token",
    "decode_stream",
    "has_header",
    "instruction_text",
    "known_words",
    "look_up",
]
