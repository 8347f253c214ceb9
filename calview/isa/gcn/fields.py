"""One instruction as named bit fields, and edits to a single field."""

from collections.abc import Sequence
from functools import cache

from calview.core.bitfields import BitField, Origin, runs_of
from calview.core.codecs import HEX, SIGNED, UNSIGNED, Choice, Codec, Value, parse_integer
from calview.core.errors import EditError
from calview.isa.gcn.assembler import fitted, rows_named
from calview.isa.gcn.constants import LITERAL_CODE
from calview.isa.gcn.decoder import LONGEST, Instruction
from calview.isa.gcn.forms import Form, Row, row_encodings
from calview.isa.gcn.layouts import LITERAL
from calview.isa.gcn.modifiers import BitList, Setting
from calview.isa.gcn.operands import RAW, Operand
from calview.isa.gcn.pieces import Named, Piece, quoted
from calview.isa.gcn.tables import read_table

ORIGIN = Origin("LLVM's AMDGPU target description")
ENCODING = "ENCODING"
_MOST_CHOICES = 1 << 9
_UNUSED = " This instruction does not show it."


class FieldCodec(Codec):
    """A field in its instruction, which decides what it means. By itself, a plain number.

    `write` gives the whole new word, since an operand may reach beyond its field: into the literal, for one.
    """

    def __init__(self, instruction: Instruction, field: BitField, readers: Sequence[Piece] = ()) -> None:
        super().__init__()
        self.instruction, self.field, self._readers = instruction, field, readers
        signed = any(isinstance(piece, Setting) and piece.codec is SIGNED for piece in readers)
        self._plain = SIGNED if signed else field.codec

    def word_with(self, code: int) -> int:
        return self.field.insert(self.instruction.word, code)

    def value(self, code: int, width: int) -> Value:
        return self._plain.value(code, width)

    def show(self, code: int, width: int) -> str:
        return self._plain.show(code, width)

    def meaning(self, code: int) -> str:
        """What the field adds to the text."""
        word = self.word_with(code)
        texts = [piece.show(word) for piece in self._readers if code or isinstance(piece, Named)]
        if self.field.name != LITERAL:
            texts = [
                text
                for text, piece in zip(texts, self._readers, strict=False)
                if text != piece.show(self.word_with(0)) or not code
            ]
        return self._plain.meaning(code) or " ".join(filter(None, texts))

    def _names(self) -> dict[int, str]:
        """The codes that have names, without the modifier's keyword."""
        piece = next((piece for piece in self._readers if isinstance(piece, Named) and piece.field == self.field), None)
        if piece is None or 1 << self.field.width > _MOST_CHOICES:
            return {}
        names = {
            code: name.removeprefix(f"{piece.spec.argument}:")
            for code, name in piece.names(self.instruction.word).items()
        }
        return {code: name for code, name in names.items() if name and parse_integer(name) is None}

    def choices(self, width: int) -> Sequence[Choice]:
        return self._plain.choices(width) or [Choice(code, name) for code, name in self._names().items()]

    def allowed(self, width: int) -> str:
        return self._plain.allowed(width)

    def write(self, text: str) -> int:
        if text.lower().startswith(RAW):
            return self.word_with(UNSIGNED.parse(text[len(RAW) :], self.field.width))
        return self._write(text)

    def _write(self, text: str) -> int:
        if parse_integer(text) is None:
            for piece in self._readers:
                is_own = piece.field == self.field and isinstance(piece, Named | BitList)
                if (is_own or self.field.name == LITERAL) and text:
                    is_whole = self.field.name == LITERAL or text.partition(":")[0] in piece.keywords
                    typed = text if is_whole or len(piece.keywords) > 1 else f"{piece.spec.argument}:{text}"
                    return self.word_with(self.field.extract(self._parse_with(piece, typed)))
        is_negative_literal = self.field.name == LITERAL and text.startswith("-")
        return self.word_with((SIGNED if is_negative_literal else self._plain).parse(text, self.field.width))

    def _parse_with(self, piece: Piece, text: str) -> int:
        if isinstance(piece, Operand):
            return piece.parse_field(f"lit({text})", self.instruction.word)
        return piece.parse(text, self.instruction.word)

    def edit(self, text: str) -> bytes:
        """The instruction's bytes after setting the field, padded with s_nop if it has become shorter."""
        old, text = self.instruction, text.strip()
        if text == self.show(self.field.extract(old.word), self.field.width):
            return old.data
        new = old.isa.decode(self.write(text).to_bytes(LONGEST, "little"))
        if not new.known:
            raise EditError(
                f"With {self.field.name} = {text} it is no instruction of {old.isa.dialect.model}."
                " To write such a word anyway, retype the instruction as .long and its dwords."
            )
        return fitted(old, new.data, text, new)

    def parse(self, text: str, width: int) -> int:
        return self.field.extract(int.from_bytes(self.edit(text), "little"))


class OperandCodec(FieldCodec):
    """Shows and takes the operand. The code behind it is `raw:170`."""

    def __init__(self, instruction: Instruction, field: BitField, piece: Piece) -> None:
        super().__init__(instruction, field)
        self._piece = piece

    def value(self, code: int, width: int) -> Value:
        text = self.show(code, width)
        number = parse_integer(text)
        return text if number is None else number

    def show(self, code: int, width: int) -> str:
        word = self.word_with(code)
        text = self._piece.show_field(word)
        try:
            # A few codes share their text with another, as s[4:5] does with the misaligned code 5.
            is_exact = code == self.field.extract(self.instruction.word) or self._write(text) == word
        except EditError:
            is_exact = False
        return text if is_exact else f"{RAW}{code}"

    def meaning(self, code: int) -> str:
        word = self.word_with(code)
        if self._piece.field != self.field and self._piece.field.name.endswith(f"_{self.field.name}"):
            return f"{RAW}{code}, in {self._piece.field.name}"
        if self._piece.literal_test and code == LITERAL_CODE and self._piece.mask >> 8 * self.instruction.size - 1:
            return f"{RAW}{code}, in {LITERAL}"
        text = self._piece.show_field(word)
        if self.show(code, self.field.width) != text:
            return text
        return "" if parse_integer(text) == code or text.startswith(RAW) else f"{RAW}{code}"

    def allowed(self, width: int) -> str:
        return f"{self._piece.allowed()}; or a code from {RAW}0 to {RAW}{(1 << width) - 1}"

    def choices(self, width: int) -> Sequence[Choice]:
        return ()

    def _write(self, text: str) -> int:
        if not text:
            raise EditError(f"A value is needed: {self.allowed(self.field.width)}.")
        return self._piece.parse_field(text, self.instruction.word)


class OpcodeCodec(FieldCodec):
    """Shows and takes a mnemonic. On gfx10 the top bit of some opcodes is a field of its own, OP_HI."""

    def __init__(self, instruction: Instruction, field: BitField, whole: BitField, row: Row) -> None:
        super().__init__(instruction, field)
        self._whole, self._row = whole, row
        self._rows = instruction.isa.opcodes.rows(row.encoding)

    def value(self, code: int, width: int) -> Value:
        return self.show(code, width)

    def show(self, code: int, width: int) -> str:
        row = self._rows.get(self._whole.extract(self.word_with(code)))
        return row.name if row else f"{RAW}{code}"

    def meaning(self, code: int) -> str:
        return f"{self._row.encoding.partition('+')[0]} opcode {self._whole.extract(self.word_with(code))}"

    def choices(self, width: int) -> Sequence[Choice]:
        return [Choice(opcode, row.name) for opcode, row in sorted(self._rows.items())]

    def allowed(self, width: int) -> str:
        return f"a mnemonic of {self._row.encoding}, or an opcode from 0 to {(1 << width) - 1}"

    def _write(self, text: str) -> int:
        if parse_integer(text) is not None or not text:
            return self.word_with(UNSIGNED.parse(text, self.field.width))
        rows = rows_named(self.instruction.isa, text.lower())
        row = next((row for row in rows if row.encoding == self._row.encoding), None)
        if row is None:
            encodings = " and ".join(dict.fromkeys(row.encoding.partition("+")[0] for row in rows))
            raise EditError(
                f"{quoted(text)} exists in {encodings}, not in {self._row.encoding}."
                " Retype the whole instruction to change its encoding."
            )
        return self._whole.insert(self.instruction.word, row.opcode)


class _EncodingCodec(FieldCodec):
    def show(self, code: int, width: int) -> str:
        return f"0b{code:0{width}b}"

    def meaning(self, code: int) -> str:
        form = self.instruction.isa.form_of(self.word_with(code))
        return form.layout.base if form else ""


@cache
def _descriptions() -> dict[tuple[str, str], str]:
    return {
        (name, encoding): about
        for names, encodings, about in read_table("fields")
        for name in names.split()
        for encoding in encodings.split()
    }


def describe(name: str, encoding: str = "-") -> str:
    descriptions = _descriptions()
    return descriptions.get((name, encoding)) or descriptions.get((name, "-"), "")


def _codec(instruction: Instruction, form: Form, field: BitField, operands: dict[str, Piece]) -> FieldCodec:
    layout = form.layout
    for whole, encoding, operation in zip(layout.opcode_fields, row_encodings(layout), form.operations, strict=True):
        if whole.ranges[:1] == field.ranges and encoding:
            return OpcodeCodec(instruction, field, whole, operation.row)
    if field.name == ENCODING:
        return _EncodingCodec(instruction, field)
    if field.name == LITERAL:
        users = [
            piece for piece in form.operands if (test := piece.literal_test) and instruction.word & test[0] == test[1]
        ]
        return FieldCodec(instruction, field._replace(codec=HEX), users[:1])
    # SRC0 announces an SDWA or DPP dword, which holds the operand, much as code 255 announces a literal.
    names = (field.name, f"SDWA_{field.name}", f"DPP_{field.name}")
    if piece := next((operands[name] for name in names if name in operands), None):
        return OperandCodec(instruction, field, piece)
    return FieldCodec(instruction, field, [piece for piece in form.pieces if piece.mask & field.mask])


def fields_of(instruction: Instruction) -> list[BitField]:
    """The fields from the lowest bit up, each with a FieldCodec. An unknown word has none."""
    form = instruction.form
    if form is None:
        return []
    layout = form.layout
    operands = {name: part for piece in form.operands for name, part in piece.by_field(instruction.word).items()}
    present = [field for field in layout.fields.values() if not field.mask >> 8 * instruction.size]
    fields = []
    for field in [*present, BitField(ENCODING, tuple(runs_of(layout.mask)))]:
        about = describe(field.name, layout.base) + ("" if field.mask & form.shown else _UNUSED)
        packed = operands[field.name].parts() if field.name in operands else ()
        parts = tuple(part._replace(about=describe(part.name), codec=FieldCodec(instruction, part)) for part in packed)
        fields.append(field._replace(about=about, codec=_codec(instruction, form, field, operands), parts=parts))
    return sorted(fields, key=lambda field: field.ranges[0].low)
