"""One instruction as named bit fields."""

from functools import cache

from calview.core.bitfields import BitField, Origin, runs_of
from calview.isa.gcn import field_codecs
from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.dialects import read_table
from calview.isa.gcn.field_codecs import FieldCodec
from calview.isa.gcn.forms import Form
from calview.isa.gcn.layouts import LITERAL, LITERAL_HI
from calview.isa.gcn.syntax.base import Syntax
from calview.isa.gcn.syntax.memory import ScalarOffset

ORIGIN = Origin("LLVM's AMDGPU target description")
_ENCODING = "ENCODING"
_HIDDEN = " The text of this instruction does not show it."


def fields_of(instruction: GcnInstruction) -> list[BitField]:
    """The fields from the lowest bit up, each with a FieldCodec. An unknown word has none."""
    form = instruction.form
    if form is None:
        return []
    layout = form.layout
    operands = {name: part for piece in form.operands for name, part in piece.by_field(instruction.word).items()}
    present = [field for field in layout.fields.values() if not field.mask >> 8 * instruction.size]
    fields = []
    for field in [*present, BitField(_ENCODING, tuple(runs_of(layout.mask)))]:
        about = _describe(field.name, layout.base) + ("" if field.mask & form.shown else _HIDDEN)
        packed = operands[field.name].parts() if field.name in operands else ()
        parts = tuple(part._replace(about=_describe(part.name), codec=FieldCodec(instruction, part)) for part in packed)
        fields.append(field._replace(about=about, codec=_codec(instruction, form, field, operands), parts=parts))
    return sorted(fields, key=lambda field: field.ranges[0].low)


def _codec(instruction: GcnInstruction, form: Form, field: BitField, operands: dict[str, Syntax]) -> FieldCodec:
    for whole, operation in zip(form.layout.opcode_fields, form.operations, strict=True):
        if whole.ranges[:1] == field.ranges:
            return field_codecs.OpcodeCodec(instruction, field, whole, operation.row)
    if field.name == _ENCODING:
        return field_codecs.EncodingCodec(instruction, field)
    if field.name in (LITERAL, LITERAL_HI):
        user = next(piece for piece in form.operands if piece.uses_literal(instruction.word))
        return field_codecs.LiteralCodec(instruction, field, user)
    # SRC0 announces an SDWA or DPP dword, which holds the operand, much as code 255 announces a literal.
    for name in (field.name, f"SDWA_{field.name}", f"DPP_{field.name}"):
        if name in operands:
            return field_codecs.OperandCodec(instruction, field, operands[name])
    readers = [piece for piece in form.pieces if piece.mask & field.mask and not isinstance(piece, ScalarOffset)]
    if owner := next((piece for piece in readers if piece.field.ranges == field.ranges), None):
        return field_codecs.ModifierCodec(instruction, field, owner)
    return FieldCodec(instruction, field, readers)


@cache
def _descriptions() -> dict[tuple[str, str], str]:
    return {
        (name, encoding): about
        for names, encodings, about in read_table("fields")
        for name in names.split()
        for encoding in encodings.split()
    }


def _describe(name: str, encoding: str = "-") -> str:
    return _descriptions().get((name, encoding)) or _descriptions()[name, "-"]


@cache
def field_names() -> str:
    """The name of every field there is, in lower case, for a search to rule fields out quickly."""
    return " ".join(name.lower() for name, _ in _descriptions())
