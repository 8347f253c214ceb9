"""Operands that are plain numbers or simple names."""

import re

from calview.core.codecs import SIGNED, parse_integer
from calview.core.errors import EditError
from calview.core.text import quoted
from calview.isa.gcn.syntax.base import Named, Syntax, TableEntry, canonical, insert_bits
from calview.isa.gcn.syntax.constants import LITERAL_CODE, TYPES, ValueType

_LARGEST_INLINE = 64


class Immediate(Syntax):
    """`dec` and `hex` are what they say, `imm` is decimal while small, and `optional` is left out if zero."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self.if_omitted = "0" if spec.kind == "optional" else ""

    def show(self, word: int) -> str:
        number, kind = self.field.extract(word), self.spec.kind
        if "signed" in self.spec.options:
            number = int(SIGNED.show(number, self.field.width))
        if kind == "hex" or (kind == "imm" and number > _LARGEST_INLINE):
            return hex(number)
        return str(number) if number or kind != "optional" else ""

    def show_field(self, word: int) -> str:
        return self.show(word) or "0"

    def constant(self, word: int) -> int:
        number = self.field.extract(word)
        return int(SIGNED.show(number, self.field.width)) if "signed" in self.spec.options else number

    def parse(self, text: str, word: int) -> int:
        return insert_bits(self.field, text, word)


class Branch(Immediate):
    """A signed distance in dwords from the next instruction. LLVM shows it unsigned."""

    def show_field(self, word: int) -> str:
        return SIGNED.show(self.field.extract(word), self.field.width)

    def distance(self, word: int) -> int:
        """From the start of this instruction to its target, in bytes."""
        return 4 + 4 * ((self.field.extract(word) ^ 0x8000) - 0x8000)

    def parse(self, text: str, word: int) -> int:
        if parse_integer(text) is None:
            raise EditError(f"There is no label {quoted(text)} here. A branch takes a label, or a count of dwords.")
        return super().parse(text, word)


def branch_text(distance: int) -> str:
    """The operand of a branch to the instruction that starts so many bytes after its own start."""
    dwords = distance // 4 - 1
    if distance % 4 or not -0x8000 <= dwords < 0x8000:
        raise EditError("That label is out of a branch's reach.")
    return str(dwords)


class Constant(Syntax):
    """A literal that the opcode always has, such as the K of v_fmaak_f32."""

    literal_tests = ((4, 0, 0),)
    may_be_scalar = True
    value_type: ValueType

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self.value_type = TYPES[spec.argument]

    def show(self, word: int) -> str:
        literal = self.field.extract(word)
        if "short" in self.spec.options:
            code, _ = self.value_type.parse(str(literal), self.spec.dialect.generation >= 8)
            return hex(literal) if code == LITERAL_CODE else self.value_type.show_inline(code)
        return hex(literal)

    def constant(self, word: int) -> int:
        return self.field.extract(word)

    def scalar_value(self, word: int) -> str:
        return hex(self.field.extract(word))

    def parse(self, text: str, word: int) -> int:
        forced = re.fullmatch(r"lit\((.*)\)", text.lower())
        return self.field.insert(
            word, self.value_type.literal(forced[1] if forced else text.lower(), 32 if forced else 0)
        )


class LongConstant(Constant):
    """The K of v_fmaak_f64 and v_fmamk_f64. As in a literal, a number of 32 bits is its upper half."""

    literal_tests = ((8, 0, 0),)

    def show(self, word: int) -> str:
        literal = self.field.extract(word)
        if literal and not literal & 0xFFFFFFFF:
            return hex(literal >> 32)
        return hex(literal) if literal >> 32 else f"lit64({literal:#x})"

    def parse(self, text: str, word: int) -> int:
        return self.field.insert(word, self.value_type.long_value(text.lower()))


class Attribute(Named):
    """An interpolated attribute and its channel, which is in the two lowest bits of the reference."""

    def name(self, code: int, word: int) -> str:
        return f"attr{code >> 2}.{'xyzw'[code & 3]}"


class InterpolationSlot(Named):
    def name(self, code: int, word: int) -> str:
        return ("p10", "p20", "p0")[code] if code < 3 else f"invalid_param_{code}"


class IndexMode(Named):
    """The operands that s_set_gpr_idx_on makes relative to M0."""

    def name(self, code: int, word: int) -> str:
        if code > 15:
            return hex(code)
        return (
            f"gpr_idx({','.join(name for bit, name in enumerate(('SRC0', 'SRC1', 'SRC2', 'DST')) if code >> bit & 1)})"
        )

    def parse(self, text: str, word: int) -> int:
        call = re.fullmatch(r"gpr_idx\((.*)\)", canonical(text))
        names = sorted(call[1].split(","), key=lambda name: (name == "dst", name)) if call else []
        return super().parse(f"gpr_idx({','.join(names)})" if call else text, word)


class ExportTarget(Named):
    separator = ""

    def name(self, code: int, word: int) -> str:
        return self.spec.dialect.names["target"].get(code, f"invalid_target_{code}")
