"""From statements to code: each instruction's bytes, and the distances between them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import EditError, SourceError
from calview.core.text import did_you_mean, quoted
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.statements import LARGEST_CODE, NAME, NOP_BYTES, Statement, function_in, statements_in
from calview.isa.gcn.tokens import without_banks

_BRANCHES = ("s_branch", "s_cbranch", "s_call", "s_subvector_loop")
_LAST_OPERAND = re.compile(rf"(?<=[\s,])({NAME})$")
_SYMBOL = re.compile(
    rf"({NAME})@(rel|gotpcrel|abs)(32@lo|32@hi|32|64|(?<=gotpcrel))(?:\s*([+-]\s*\w+))?", re.IGNORECASE
)
# How a compiler writes a long branch.
_DIFFERENCE = re.compile(rf"\(({NAME})\s*-\s*({NAME})\)\s*(&\s*\w+|>>\s*32)")
_WHOLE_DIFFERENCE = re.compile(rf"(?<=[\s,])\(?({NAME})\s*-\s*({NAME})\)?$")
# The first chips of gfx10 mishandle a branch of exactly this distance, which LLVM calls the offset-3f bug.
_FAULTY_DISTANCE, _HAVE_FAULTY_DISTANCE = 4 + 4 * 0x3F, ("gfx1010", "gfx1012", "gfx1013")


@dataclass(eq=False, slots=True)
class Piece:
    """An instruction or some data. With no bytes it is a label, which may also stand for a place outside the code."""

    data: bytes = b""
    origin: int | None = None
    """Where it lay before the edit, from the start of the code."""
    start: int = 0
    line: int = 0
    name: str = ""
    """Of a label."""
    branch: "Piece | None" = None
    address: "Address | None" = None
    alignment: int = 0
    """Of its start. The gap before it is filled with s_nop."""


class Address(NamedTuple):
    """A literal that holds the distance from itself to a place, as `symbol@rel32@lo+4` does."""

    target: Piece
    addend: int
    half: Literal["lo", "hi", "whole"]
    base: Piece | None = None
    """What the distance counts from, if not from the literal."""
    sign: int = 1
    is_mended: bool = False
    """It must go on reaching `target` exactly, whatever comes to lie between it and its s_getpc_b64."""

    @property
    def size(self) -> int:
        return 8 if self.half == "whole" else 4


Symbols = Callable[[str, str], Piece | None]
"""Gives the place of a name that is no label of the text. It is told how the name is used: rel, gotpcrel or abs."""


def assemble(isa: InstructionSet, text: str) -> bytes:
    """Code that refers to nothing outside itself."""
    statements = function_in(text)
    reader = PieceReader(isa, statements)
    pieces = [reader.piece_for(statement) for statement in statements]
    for far in lay_out(isa, pieces)[:1]:
        raise SourceError("That label is out of a branch's reach, which is 128 KiB each way.", far.line)
    return code_of(pieces)


class PieceReader:
    def __init__(
        self, isa: InstructionSet, statements: Sequence[Statement], symbols: Symbols = lambda *_: None
    ) -> None:
        self._isa, self._symbols = isa, symbols
        self.labels: dict[str, Piece] = {}
        self._listed: dict[int, Piece] = {}
        for statement in statements:
            if statement.kind == "label":
                if earlier := self.labels.get(statement.text):
                    message = f"The label {quoted(statement.text)} stands on line {earlier.line} already."
                    raise SourceError(message, statement.line, statement.column)
                self.labels[statement.text] = Piece(line=statement.line, name=statement.text)
            elif statement.kind == "instruction" and statement.number is not None:
                self._listed.setdefault(statement.number, Piece(line=statement.line))

    def piece_for(self, statement: Statement, data: bytes = b"") -> Piece:
        """With `data`, the instruction has those bytes, and only what it names is looked up."""
        if statement.kind == "label":
            return self.labels[statement.text]
        if statement.kind != "instruction":
            return Piece(statement.data, line=statement.line, alignment=statement.number or 0)
        piece, text = Piece(line=statement.line), statement.text
        if statement.number is not None and self._listed[statement.number].line == statement.line:
            piece = self._listed[statement.number]
        try:
            if is_branch := text[:16].lower().startswith(_BRANCHES):
                text, piece.branch = self._without_label(text)
            elif not data and ("@" in text or ")" in text or self._may_hold_a_long_distance(text)):
                text, piece.address = self._without_symbol(text)
            piece.data = data or self._encoded(text, statement)
        except SourceError as error:
            raise SourceError(error.reason, statement.line, statement.column + max(error.column - 1, 0)) from None
        except EditError as error:
            raise SourceError(str(error), statement.line, statement.column) from None
        if is_branch and piece.branch is None and statement.number is not None:
            distance = self._isa.decode(piece.data).branch_distance
            piece.branch = None if distance is None else self._listed.get(statement.number + distance)
        return piece

    def _may_hold_a_long_distance(self, text: str) -> bool:
        return "-" in text and text[:12].lower() in ("s_add_pc_i64", "s_add_nc_u64") and self._isa.dialect.is_gfx125

    def _encoded(self, text: str, statement: Statement) -> bytes:
        isa = self._isa
        if statement.data and isa.decode(statement.data).text == without_banks(text):
            return isa.decode(statement.data).data
        data = encode(isa, text)
        if 0 < statement.unlisted_bits < 1 << 160:
            exact = isa.decode_word(int.from_bytes(data, "little") ^ statement.unlisted_bits)
            # The comment may have outlived a change to the instruction.
            return exact.data if exact.text in (text, isa.decode(data).text) else data
        return data

    def _place(self, name: str, use: str, column: int) -> Piece:
        name = name.strip('"')
        if place := (self.labels.get(name) if use == "rel" else None) or self._symbols(name, use):
            return place
        raise SourceError(f"There is no label or symbol {quoted(name)}.{did_you_mean(name, self.labels)}", 0, column)

    def _without_label(self, text: str) -> tuple[str, Piece | None]:
        """The distance is filled in when the code is laid out."""
        found = _LAST_OPERAND.search(text)
        if found is None or text.lower().startswith(("s_cbranch_join", "s_cbranch_g_fork")):
            return text, None
        return f"{text[: found.start()]}0", self._place(found[1], "rel", found.start() + 1)

    def _without_symbol(self, text: str) -> tuple[str, Address | None]:
        if found := _SYMBOL.search(text):
            addend, width = parse_integer(re.sub(r"[\s+]", "", found[4] or "0")), found[3].lower()
            if addend is None:
                raise SourceError(f"{quoted(found[4])} is not a number.", 0, found.start(4) + 1)
            target = self._place(found[1], found[2].lower(), found.start() + 1)
            address = Address(target, addend, _HALVES[width or "64"])
        elif found := _DIFFERENCE.search(text):
            target, base = (self._place(found[group], "rel", found.start(group) + 1) for group in (1, 2))
            address = Address(target, 0, "hi" if found[3].startswith(">>") else "lo", base)
        elif self._may_hold_a_long_distance(text) and (found := _WHOLE_DIFFERENCE.search(text)):
            target, base = (self._place(found[group], "rel", found.start(group) + 1) for group in (1, 2))
            address = Address(target, 0, "whole", base)
        else:
            return text, None
        literal = "lit64(0x0)" if address.half == "whole" else "lit(0x0)"
        return text[: found.start()] + literal + text[found.end() :], address


_HALVES: dict[str, Literal["lo", "hi", "whole"]] = {"32@lo": "lo", "32": "lo", "32@hi": "hi", "64": "whole"}


def without_names(isa: InstructionSet, text: str) -> bytes:
    """The text's bytes, with zeros for the distances to whatever it names."""
    statements = statements_in(text)
    reader = PieceReader(isa, statements, lambda *_: Piece())
    try:
        return b"".join(reader.piece_for(statement).data for statement in statements)
    except SourceError as error:
        raise as_typed(error, text) from None


def as_typed(error: SourceError, text: str) -> SourceError:
    """A text of one line needs no number for it."""
    return SourceError(error.reason, error.line if "\n" in text.strip() else 0, error.column)


def lay_out(isa: InstructionSet, pieces: list[Piece]) -> list[Piece]:
    """Give each piece its start and each branch its distance. Returns the branches that do not reach."""
    branches = [(piece, piece.branch) for piece in pieces if piece.branch]
    _place(pieces)
    inside = set(pieces) if isa.dialect.model in _HAVE_FAULTY_DISTANCE else ()
    while faulty := set(_at_the_faulty_distance(pair for pair in branches if pair[1] in inside)):
        pieces[:] = [one for piece in pieces for one in ([piece, Piece(NOP_BYTES)] if piece in faulty else [piece])]
        _place(pieces)
    far = []
    for piece, target in branches:
        dwords, rest = divmod(target.start - piece.start - 4, 4)
        if rest:
            raise SourceError("This leads to a place that does not start on a dword.", piece.line)
        if -0x8000 <= dwords < 0x8000:
            piece.data = dwords.to_bytes(2, "little", signed=True) + piece.data[2:]
        else:
            far.append(piece)
    return far


def _at_the_faulty_distance(branches: Iterable[tuple[Piece, Piece]]) -> Iterable[Piece]:
    """One that the file had so stays as it is."""
    for piece, target in branches:
        was_so = piece.origin is not None and target.origin == piece.origin + _FAULTY_DISTANCE
        if target.start - piece.start == _FAULTY_DISTANCE and not was_so:
            yield piece


def _place(pieces: Sequence[Piece]) -> None:
    position = 0
    for piece in pieces:
        if piece.alignment:
            position += -position % piece.alignment
        piece.start = position
        position += len(piece.data)
    if position % 4 or position > LARGEST_CODE:
        raise SourceError(f"Code is whole dwords, of at most {LARGEST_CODE:,} bytes, and this is {position:,} bytes.")


def literal_of(piece: Piece, address: Address) -> bytes:
    base = address.base.start if address.base else piece.start + len(piece.data) - address.size
    distance = address.sign * (address.target.start + address.addend - base)
    value = distance >> 32 if address.half == "hi" else distance
    return (value % (1 << 8 * address.size)).to_bytes(address.size, "little")


def code_of(pieces: Iterable[Piece]) -> bytes:
    """Once they are laid out."""
    code = bytearray()
    for piece in pieces:
        if piece.alignment:
            gap = piece.start - len(code)
            code += bytes(gap % 4) + NOP_BYTES * (gap // 4)
        code += piece.data
        if piece.address:
            code[-piece.address.size :] = literal_of(piece, piece.address)
    return bytes(code)
