"""AMD IL as a listing, whose instructions unfold into tokens and those into fields."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial

from calview.core.bitfields import Origin
from calview.core.codecs import Choice
from calview.core.content import Splice
from calview.core.errors import EditError, SourceError
from calview.core.leaves import Text
from calview.core.node import Fact, Node, Write
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.formats.code import IL_CAUTION
from calview.formats.code.rows import (
    FieldInstructionNode,
    InstructionPart,
    PlannedCode,
    PlannedRow,
    differences,
    names_a_field,
)
from calview.formats.model.listing import SourceLine, joined
from calview.isa import il
from calview.isa.il.tables import opcodes
from calview.isa.model import Decoded

_SPECIFICATION = Origin("AMD's IL specification, by way of grvk")
_GUESSED = Origin("analogy with similar opcodes", "inferred")


def _is_plain(instruction: il.IlInstruction) -> bool:
    opcode = instruction.opcode
    return opcode is not None and not opcode.block and not opcode.name.startswith(("BREAK", "CONTINUE", "CALL"))


@cache
def _mnemonics() -> list[Choice]:
    usable = (opcode for opcode in opcodes().values() if opcode.evidence != "unknown" and opcode.name != "COMMENT")
    return [Choice(-1, opcode.text, opcode.about) for opcode in sorted(usable, key=lambda opcode: opcode.text)]


class IlInstructionNode(FieldInstructionNode):
    known = True
    origin = _SPECIFICATION

    def __init__(self, code: "IlCode", decoded: il.IlInstruction) -> None:
        super().__init__(code, code.offset + decoded.offset, decoded.size)
        self._decoded = decoded
        self.depth = decoded.depth
        opcode = decoded.opcode
        self.aliases = (opcode.text, opcode.name) if opcode else (decoded.name,)
        self.about = opcode.about if opcode else decoded.tokens[0].about
        if opcode and opcode.evidence == "guess":
            self.origin = _GUESSED

    @property
    def text(self) -> str:
        return il.instruction_text(self._decoded)

    def facts(self) -> Iterable[Fact]:
        if opcode := self._decoded.opcode:
            yield Fact("Takes", opcode.shape_note)
        operands = self._decoded.destinations + self._decoded.sources
        for choice in dict.fromkeys(filter(None, (operand.register_type for operand in operands))):
            yield Fact(choice.name, choice.about)

    @property
    def is_leaf(self) -> bool:
        return False

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(Text, kind) or super().may_contain(kind)

    def may_hold(self, word: str) -> bool:
        tokens = self._decoded.tokens
        return any(one.kind == "TEXT" or word in one.name.lower() or names_a_field(word, one.fields) for one in tokens)

    def decode(self) -> Iterator[Node]:
        for token in self._decoded.tokens:
            place = (self.listing.offset + token.offset, token.size)
            node: Node
            if token.kind == "TEXT":
                node = Text(self, token.name, *place, token.about, ends_in_nul=True)
            else:
                node = InstructionPart(self, token.name, *place, token.codec, token.about, token.fields)
            node.origin = self.origin
            yield node

    def warnings(self, before: FieldInstructionNode) -> Iterable[str]:
        if self.size != before.size:
            yield f"it now takes {self.size} bytes, not {before.size}, so the tokens after it are read differently"

    def opcode_field(self) -> Number | None:
        field = resolve(self, "OPCODE/CODE")
        return field if isinstance(field, Number) else None

    @property
    def choices(self) -> Sequence[Choice]:
        return _mnemonics()

    def nop_text(self) -> str:
        opcode = self._decoded.opcode
        if opcode is None or opcode.block or opcode.name == "END":
            raise EditError("The program's structure depends on this line, so it cannot become a no-op.")
        return "nop"

    def rewrite(self, text: str, *, is_kept: bool = False) -> Sequence[Write]:
        """IL has no addresses, so only a change to its blocks needs the whole stream to be read again."""
        with suppress(SourceError):
            data = il.assemble(text)
            typed = il.decode_stream(data, whole=False)
            if not (typed.problem or il.has_header(data)) and all(map(_is_plain, (self._decoded, *typed.instructions))):
                splice = Splice(self.end, 0, data) if is_kept else Splice(self.offset, self.size, data)
                return [Write(self.listing, [splice])]
        return super().rewrite(text, is_kept=is_kept)


class IlCode(PlannedCode):
    about = "AMD IL as binary tokens: the portable code that the machine code was compiled from."
    isa = "il"

    @property
    def caution(self) -> str:
        return "" if self.is_loose else IL_CAUTION

    @cached_property
    def _stream(self) -> il.Stream:
        return il.decode_stream(self.data, whole=not self.is_loose or il.has_header(self.data))

    def instructions(self) -> Iterator[Decoded]:
        from calview.isa.il.effects import decoded_stream

        return iter(decoded_stream(self._stream.instructions))

    def source_lines(self) -> Iterator[SourceLine]:
        return (SourceLine(*line) for line in il.source_lines(self.data, self._stream))

    def assemble(self, text: str) -> Sequence[Write]:
        try:
            data = il.assemble(text, whole=not self.is_loose)
        except SourceError:
            if self._is_sound():
                raise
            # A stream that is at fault already must stay open to the edits that mend it.
            data = il.assemble(text, is_checked=False)
        return [Write(self, differences(self.offset, self.data, data))] if data != self.data else []

    def _is_sound(self) -> bool:
        try:
            il.assemble(joined(self.source_lines()), whole=not self.is_loose)
        except SourceError:
            return False
        return True

    def plan(self) -> Iterator[PlannedRow]:
        stream = self._stream
        for instruction in stream.instructions:
            yield self.code_row(instruction.offset, instruction.size, partial(IlInstructionNode, self, instruction))
        yield from self.problem_rows(stream.problem, stream.end)
        yield from self.raw_rows(stream.end, self.size)
