"""The codecs of an instruction's fields. What a field means depends on the instruction around it."""

from collections.abc import Sequence

from calview.core.bitfields import BitField
from calview.core.codecs import HEX, SIGNED, UNSIGNED, Choice, Codec, Value, parse_integer
from calview.core.errors import EditError
from calview.core.text import quoted
from calview.isa.gcn.assembler import NOP_BYTES
from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.forms import Opcode
from calview.isa.gcn.layouts import BANK_SHIFT, LITERAL
from calview.isa.gcn.mnemonics import rows_named
from calview.isa.gcn.syntax.base import Named, Syntax
from calview.isa.gcn.syntax.constants import INLINE_CONSTANTS, is_number
from calview.isa.gcn.syntax.modifiers import Setting
from calview.isa.gcn.syntax.operands import RAW, RegisterOperand


def _has_literal(instruction: GcnInstruction) -> bool:
    return bool(instruction.form and instruction.size > instruction.form.layout.size)


def _too_long(old: GcnInstruction, new: GcnInstruction, text: str) -> EditError:
    has_new_literal = _has_literal(new) and not _has_literal(old)
    reason = "needs a literal dword" if has_new_literal else "needs a longer encoding"
    hint = f" {INLINE_CONSTANTS}" if has_new_literal else ""
    return EditError(
        f"{text} {reason}, which would make the instruction {new.size} bytes instead of {old.size}. A field cannot"
        f" move later code: retype the whole instruction instead.{hint}"
    )


class FieldCodec(Codec):
    """A plain number, whose meaning is what it does to the pieces that read it.

    Use `edit` rather than `parse` to change a field, since an operand can reach beyond it: into the literal, for one.
    """

    def __init__(self, instruction: GcnInstruction, field: BitField, readers: Sequence[Syntax] = ()) -> None:
        super().__init__()
        self._instruction, self._field, self._readers = instruction, field, readers
        self._plain = field.codec

    def _word_with(self, code: int) -> int:
        return self._field.insert(self._instruction.word, code)

    def value(self, code: int, width: int) -> Value:
        return self._plain.value(code, width)

    def show(self, code: int, width: int) -> str:
        return self._plain.show(code, width)

    def meaning(self, code: int) -> str:
        changes = ((piece.show(self._word_with(0)), piece.show(self._word_with(code))) for piece in self._readers)
        return self._plain.meaning(code) or " ".join(text for without, text in changes if text and text != without)

    def choices(self, width: int) -> Sequence[Choice]:
        return self._plain.choices(width)

    def allowed(self, width: int) -> str:
        return self._plain.allowed(width)

    def _write(self, text: str) -> int:
        """The whole word, with this field set to `text`."""
        return self._word_with(self._plain.parse(text, self._field.width))

    def edit(self, text: str) -> bytes:
        """The instruction's bytes after setting the field, padded with s_nop if it has become shorter."""
        old, field, text = self._instruction, self._field, text.strip()
        if text == self.show(field.extract(old.word), field.width):
            return old.data
        is_raw = text.lower().startswith(RAW)
        word = self._word_with(UNSIGNED.parse(text[len(RAW) :], field.width)) if is_raw else self._write(text)
        new = old.isa.decode_word(word)
        if not new.known:
            raise EditError(
                f"With {field.name} = {text} it is no instruction of this processor."
                " To write such a word anyway, retype the instruction as .long and its dwords."
            )
        if new.size > old.size:
            raise _too_long(old, new, text)
        return new.data + NOP_BYTES * ((old.size - new.size) // 4)

    def parse(self, text: str, width: int) -> int:
        return self._field.extract(int.from_bytes(self.edit(text), "little"))


class ModifierCodec(FieldCodec):
    """A field that is all of one modifier. It takes a number, or the modifier with or without its keyword."""

    def __init__(self, instruction: GcnInstruction, field: BitField, piece: Syntax) -> None:
        super().__init__(instruction, field)
        self._piece, self._prefix = piece, f"{piece.spec.argument}:"
        if isinstance(piece, Setting):
            self._plain = piece.codec

    def meaning(self, code: int) -> str:
        return self._piece.show(self._word_with(code))

    def choices(self, width: int) -> Sequence[Choice]:
        names = self._piece.names(self._instruction.word) if isinstance(self._piece, Named) else {}
        bare = {code: name.removeprefix(self._prefix) for code, name in names.items()}
        return [Choice(code, name) for code, name in bare.items() if name and not is_number(name)]

    def _write(self, text: str) -> int:
        if parse_integer(text) is not None or text.lower() in ("", "true", "false"):
            return super()._write(text)
        has_keyword = text.lower().partition(":")[0] in self._piece.keywords
        return self._piece.parse(text if has_keyword else self._prefix + text, self._instruction.word)


class OperandCodec(FieldCodec):
    """Shows and takes the operand. The code behind it is `raw:170`."""

    def __init__(self, instruction: GcnInstruction, field: BitField, piece: Syntax) -> None:
        super().__init__(instruction, field)
        self._piece = piece

    def value(self, code: int, width: int) -> Value:
        text = self.show(code, width)
        integer = parse_integer(text)
        if integer is not None:
            return integer
        return float(text) if is_number(text) else text

    def show(self, code: int, width: int) -> str:
        word = self._word_with(code)
        text = self._piece.show_field(word)
        try:
            # A few codes share their text with another, as s[4:5] does with the misaligned code 5.
            is_exact = word == self._instruction.word or self._write(text) == word
        except EditError:
            is_exact = False
        return text if is_exact else f"{RAW}{code}"

    def meaning(self, code: int) -> str:
        """The form that `show` does not give."""
        word = self._word_with(code)
        text = self._piece.show_field(word)
        if self.show(code, self._field.width) != text:
            return text
        if (banked := self._piece.show_field(word | self._instruction.banks << BANK_SHIFT)) != text:
            return f"{RAW}{code}, and {banked.partition('/*')[2].removesuffix('*/')} after s_set_vgpr_msb"
        if self._piece.uses_literal(word):
            return f"{RAW}{code}, in {LITERAL}"
        if self._piece.field.name.endswith(f"_{self._field.name}"):
            return f"{RAW}{code}, in {self._piece.field.name}"
        return "" if parse_integer(text) == code or text.startswith(RAW) else f"{RAW}{code}"

    def allowed(self, width: int) -> str:
        return f"{self._piece.allowed()}; or a code from {RAW}0 to {RAW}{(1 << width) - 1}"

    def _write(self, text: str) -> int:
        if not text:
            raise EditError(f"A value is needed: {self.allowed(self._field.width)}.")
        return self._piece.parse_field(text, self._instruction.banked_word) & (1 << BANK_SHIFT) - 1


class LiteralCodec(FieldCodec):
    """Takes any constant that its operand does, and keeps it a literal even where it could be inline."""

    def __init__(self, instruction: GcnInstruction, field: BitField, piece: Syntax) -> None:
        super().__init__(instruction, field._replace(codec=HEX))
        self._piece = piece
        self._is_half = bool(instruction.form and instruction.size - instruction.form.layout.size > 4)

    def meaning(self, code: int) -> str:
        if self._is_half:
            return f"half of {self._piece.show_field(self._word_with(code))}"
        return self._piece.value_type.describe(code) if self._piece.value_type else str(code)

    def allowed(self, width: int) -> str:
        return "an integer of 32 bits" if self._is_half else "an integer of 32 bits, or a float"

    def _write(self, text: str) -> int:
        if not is_number(text) or parse_integer(text) is not None or self._is_half:
            return self._word_with((SIGNED if text.startswith("-") else HEX).parse(text, self._field.width))
        return self._piece.parse_field(
            f"lit({text})" if isinstance(self._piece, RegisterOperand) else text, self._instruction.word
        )


class OpcodeCodec(FieldCodec):
    """Shows and takes a mnemonic. `whole` is the field together with OP_HI, where gfx10 keeps one more bit."""

    def __init__(self, instruction: GcnInstruction, field: BitField, whole: BitField, row: Opcode) -> None:
        super().__init__(instruction, field)
        self._whole, self._encoding = whole, row.encoding
        self._rows = instruction.isa.opcodes.rows(row.encoding)

    def value(self, code: int, width: int) -> Value:
        return self.show(code, width)

    def show(self, code: int, width: int) -> str:
        row = self._rows.get(self._whole.extract(self._word_with(code)))
        return row.name if row else f"{RAW}{code}"

    def meaning(self, code: int) -> str:
        return f"{self._encoding.partition('+')[0]} opcode {self._whole.extract(self._word_with(code))}"

    def choices(self, width: int) -> Sequence[Choice]:
        return [Choice(opcode, row.name) for opcode, row in sorted(self._rows.items())]

    def allowed(self, width: int) -> str:
        return f"a mnemonic of {self._encoding}, or an opcode from 0 to {(1 << width) - 1}"

    def _write(self, text: str) -> int:
        if parse_integer(text) is not None or not text:
            return super()._write(text)
        rows = rows_named(self._instruction.isa, text.lower())
        row = next((row for row in rows if row.encoding == self._encoding), None)
        if row is None:
            encodings = " and ".join(dict.fromkeys(row.encoding for row in rows))
            raise EditError(
                f"{quoted(text)} exists in {encodings}, not in {self._encoding}."
                " Retype the whole instruction to change its encoding."
            )
        return self._whole.insert(self._instruction.word, row.opcode)


class EncodingCodec(FieldCodec):
    def show(self, code: int, width: int) -> str:
        return f"0b{code:0{width}b}"

    def meaning(self, code: int) -> str:
        form = self._instruction.isa.decode_word(self._word_with(code)).form
        return form.layout.base if form else ""
