"""From IL text to tokens. The text may be a whole program, or any part of one."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress

from calview.core.codecs import HEX, UNSIGNED
from calview.core.errors import EditError, SourceError
from calview.core.text import encode_text
from calview.isa.il.statements import at_column, instruction_words, numbers, pieces_of
from calview.isa.il.structure import Placed, check_structure
from calview.isa.il.tables import opcode_named, pack, value_codec
from calview.isa.il.tokens import TOKEN_SIZE

PADDING = ".comment_padding"

_VERSION = re.compile(r"il_([a-z]+|\d+)_(\d+)_(\d+)(_mp)?(_rt)?")
_LANGUAGE = re.compile(r"(?:;\s*language:\s*(\w+)|([a-z]\w*))")
_C_STRING = re.compile(r'"(.*?)(?:\\r)?(?:\\n)?"[\s;,\\]*(?://.*)?')
_COMMENT_START = re.compile(r";|//|^#(?!\s*(?:define|undef|include|if|ifn?def|elif|else|endif)\b)")


def assemble(text: str, *, whole: bool = False, is_checked: bool = True) -> bytes:
    """Raises SourceError. If `whole`, the text must have its header and its `end`.

    A text that has both must also close its blocks and define what it calls, unless `is_checked` is false. Raw
    tokens may be any instruction, so a text with those is taken as it is.
    """
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    program = _Program([_statement(line) for line in lines])
    for number, (column, statement) in enumerate(program.statements, 1):
        try:
            with at_column(1):
                program.add(statement, number)
        except SourceError as error:
            raise SourceError(error.reason, number, column + error.column - 1) from None
    if program.has_raw_tokens:
        return b"".join(program.parts)
    if whole and not program.has_header:
        raise SourceError("A program starts with its kind, such as il_cs_2_0 or il_ps_2_0.", 1)
    if whole and not program.has_ended:
        raise SourceError("The program must finish with end.", program.last_line)
    if is_checked and program.has_header and program.has_ended:
        check_structure(program.placed)
    return b"".join(program.parts)


def comment_tokens(text: bytes, padding: bytes = b"") -> bytes:
    """`padding` is what follows the NUL, as far as there is room."""
    opcode, dwords = opcode_named("comment"), len(text) // TOKEN_SIZE + 1
    assert opcode is not None
    return _packed([opcode.code, dwords]) + (text + b"\0" + padding + bytes(TOKEN_SIZE))[: dwords * TOKEN_SIZE]


def _packed(words: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def _statement(line: str) -> tuple[int, str]:
    """Its column and its text. A comment counts only on a line of its own, and the quotes of C source do not."""
    text = line.lstrip()
    column = len(line) - len(text) + 1
    if quoted := _C_STRING.fullmatch(text):
        inner = quoted[1].replace("\\t", "  ")
        text = inner.lstrip()
        column += 1 + len(inner) - len(text)
    return column, text if text.startswith(";") else _COMMENT_START.split(text, maxsplit=1)[0].rstrip()


class _Program:
    def __init__(self, statements: list[tuple[int, str]]) -> None:
        self.statements = statements
        self.parts: list[bytes] = []
        self.placed: list[Placed] = []
        self.has_header = self.has_ended = self.has_raw_tokens = False
        self.last_line = 1
        self._awaits_header = any(_VERSION.fullmatch(text.lower()) for _, text in statements)
        self._language: int | None = None
        self._is_in_macro = False
        self._padding = b""
        self._known: dict[str, tuple[int, ...]] = {}

    def add(self, text: str, line: int) -> None:
        if not text:
            return
        if self._awaits_header and not self._is_in_macro and (language := _language_in(text)) is not None:
            self._language = language
        elif text.startswith(";"):
            self._add_comment(text[1:])
        elif text.startswith("#"):
            raise EditError("This line is for the C preprocessor. Run the text through cpp -P first.")
        elif text.startswith("."):
            self._add_directive(text)
        elif version := _VERSION.fullmatch(text.lower()):
            self._add_header(version)
        else:
            self._add_instruction(text, line)

    def _add_comment(self, text: str) -> None:
        if "\0" in text:
            raise EditError("A comment cannot hold a NUL.")
        # Tokens have no place for a comment before the header, or after the end.
        if self._is_in_macro or not (self._awaits_header or self.has_ended):
            self.parts.append(comment_tokens(encode_text(text), self._padding))

    def _add_directive(self, text: str) -> None:
        name = text.split()[0]
        pieces = pieces_of(text[len(name) :], len(name) + 1)
        self.has_raw_tokens |= name.lower() != PADDING
        if name.lower() == ".long":
            self.parts.append(_packed(numbers("DATA", pieces)))
        elif name.lower() == ".byte":
            self.parts.append(bytes(HEX.parse(piece.text, 8) for piece in pieces))
        elif name.lower() == PADDING:
            self._padding = bytes(HEX.parse(piece.text, 8) for piece in pieces)[: TOKEN_SIZE - 1]
        else:
            raise EditError(f"The directives of IL text are .long, .byte and {PADDING}.")

    def _add_header(self, version: re.Match[str]) -> None:
        if self.has_header or self._is_in_macro:
            raise EditError("A program has one header, which stands outside any macro.")
        kind = value_codec("shader_type").parse(version[1], 8)
        major, minor = (UNSIGNED.parse(version[part], 8) for part in (2, 3))
        flags = {"MULTIPASS": bool(version[4]), "REALTIME": bool(version[5])}
        self.parts.append(
            _packed([self._language or 0, pack("VERSION", SHADER_TYPE=kind, MAJOR=major, MINOR=minor, **flags)])
        )
        self.has_header, self._awaits_header = True, False

    def _add_instruction(self, text: str, line: int) -> None:
        if text not in self._known:
            self._known[text] = instruction_words(text)
        placed = Placed(line, self._known[text])
        name = placed.opcode.name
        if self.has_ended:
            raise EditError("Nothing can follow end. Functions stand before it, after endmain.")
        if self._awaits_header and not self._is_in_macro and name != "MACRODEF":
            raise EditError("Only macros can stand before the program's header.")
        self._is_in_macro = name == "MACRODEF" or (self._is_in_macro and name != "MACROEND")
        self.has_ended, self.last_line = self.has_header and name == "END", line
        self.placed.append(placed)
        self.parts.append(_packed(placed.words))


def _language_in(text: str) -> int | None:
    """calview lists the language as a comment, and other tools as a bare word."""
    if match := _LANGUAGE.fullmatch(text.lower().rstrip()):
        with suppress(EditError):
            return value_codec("language").parse(match[1] or match[2], 8)
    return None
