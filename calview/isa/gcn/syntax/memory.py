"""The addresses, offsets, formats and cache hints of memory instructions and exports."""

import re
from collections.abc import Sequence
from types import MappingProxyType

from calview.core.codecs import SIGNED, UNSIGNED, parse_integer
from calview.core.errors import EditError
from calview.isa.gcn.layouts import LITERAL
from calview.isa.gcn.syntax.base import Named, Syntax, TableEntry, canonical, insert_number, with_bits
from calview.isa.gcn.syntax.constants import LITERAL_CODE
from calview.isa.gcn.syntax.operands import RegisterOperand
from calview.isa.model import Registers

_NO_SCALAR_ADDRESS = 127


def null_code(spec: TableEntry) -> int:
    """The code that stands for no scalar register."""
    return {10: 125, 11: 124, 12: 124}.get(spec.dialect.generation, _NO_SCALAR_ADDRESS)


def mask_of_fields(spec: TableEntry, *names: str) -> int:
    """The bits of those of the fields that this layout has."""
    return sum(spec.layout.fields[name].mask for name in names if name in spec.layout.fields)


class BufferAddress(RegisterOperand):
    """An index, an offset, both, a 64-bit address, or nothing."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="v32"))
        self._singles, self._double = mask_of_fields(spec, "OFFEN", "IDXEN"), mask_of_fields(spec, "ADDR64")
        self.mask |= self._singles | self._double

    def count(self, word: int) -> int:
        return 2 if word & self._double else (word & self._singles).bit_count()


class ScalarAddress(RegisterOperand):
    """SADDR of the global and scratch instructions. The flat ones of gfx1250 have it too, and do not show `off`."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="s32" if spec.layout.name == "SCRATCH" else "s64"))
        self.if_omitted = "off" if spec.layout.name == "FLAT" else ""
        self._off = null_code(spec)
        # On gfx10, scratch uses 127 for having neither address.
        has_second = spec.dialect.generation == 10 and spec.layout.name == "SCRATCH"
        self._off_codes = (self._off, _NO_SCALAR_ADDRESS) if has_second else (self._off,)

    def show(self, word: int) -> str:
        return "" if (text := super().show(word)) == self.if_omitted else text

    def show_field(self, word: int) -> str:
        return "off" if self.field.extract(word) in self._off_codes else super().show_field(word)

    def registers(self, word: int) -> Sequence[Registers]:
        return () if self.field.extract(word) in self._off_codes else super().registers(word)

    def _parse_bare(self, text: str, word: int) -> int:
        return self.field.insert(word, self._off) if text == "off" else super()._parse_bare(text, word)


class VectorAddress(RegisterOperand):
    """ADDR of the global and scratch instructions, which depends on whether there is a scalar address too."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="v32"))
        self._scalar = spec.layout.fields["SADDR"]
        self._enable = mask_of_fields(spec, "SVE") if spec.layout.name == "SCRATCH" else 0
        self.mask |= self._scalar.mask | self._enable

    def count(self, word: int) -> int:
        is_alone = self._scalar.extract(word) == null_code(self.spec)
        if self.spec.layout.name != "SCRATCH":
            return 1 + is_alone
        return bool(word & self._enable) if self._enable else is_alone

    def _parse_bare(self, text: str, word: int) -> int:
        if self.spec.layout.name == "SCRATCH" and self.spec.dialect.generation == 10:
            # Without SVE, two codes of SADDR that both read `off` tell whether ADDR is used.
            null = null_code(self.spec)
            if self._scalar.extract(word) in (null, _NO_SCALAR_ADDRESS):
                word = self._scalar.insert(word, _NO_SCALAR_ADDRESS if text == "off" else null)
        return super()._parse_bare(text, with_bits(word, self._enable, text != "off"))


class TensorGroups(Syntax):
    """The last two of the four runs of SGPRs that describe a tensor. One of two dimensions needs neither."""

    takes_the_rest = True
    if_omitted = "null null"

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._groups = [
            RegisterOperand(spec._replace(reference=name, kind="s128")) for name in spec.reference.split("|")
        ]

    def show(self, word: int) -> str:
        texts = [group.show(word) for group in self._groups]
        return "" if " ".join(texts) == self.if_omitted else ", ".join(texts)

    def parse(self, text: str, word: int) -> int:
        texts = text.replace(",", " ").split()
        if len(texts) != len(self._groups):
            raise EditError("A tensor is described by two runs of SGPRs, or by four.")
        for group, item in zip(self._groups, texts, strict=True):
            word = group.parse(item, word)
        return word

    def by_field(self, word: int) -> dict[str, Syntax]:
        return {group.field.name: group for group in self._groups}

    def registers(self, word: int) -> Sequence[Registers]:
        return [run for group in self._groups for run in group.registers(word)]


class ScalarOffset(Syntax):
    """The last operand of a scalar memory instruction: a number or a register.

    Up to gfx9, IMM says which of the two OFFSET holds, and SOE on gfx9 adds SOFFSET. Later, both are always added.
    """

    if_omitted = "0"

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        fields = spec.layout.fields
        self._immediate, self._second = mask_of_fields(spec, "IMM"), mask_of_fields(spec, "SOE")
        self._codec = SIGNED if "signed" in spec.options else UNSIGNED
        self._literal = fields.get(LITERAL)
        low_bits = "|".join(f"OFFSET.{bit}" for bit in range(8 if spec.layout.name == "SMRD" else 7))
        self._in_offset = RegisterOperand(spec._replace(reference=low_bits, kind="s32", argument="", options={}))
        self._in_offset.field = self._in_offset.field._replace(name="OFFSET")
        self._in_soffset = self._in_offset
        if "SOFFSET" in fields:
            self._in_soffset = RegisterOperand(self._in_offset.spec._replace(reference="SOFFSET"))
        self.mask |= mask_of_fields(spec, "IMM", "SOE", "SOFFSET", LITERAL)
        if self._literal:
            self.literal_tests = ((4, self.field.mask | self._immediate, self.field.insert(0, LITERAL_CODE)),)

    def _register(self, word: int) -> RegisterOperand | None:
        if not self._immediate:
            is_null = self._in_soffset.code(word) == null_code(self.spec)
            shows_number = self.spec.dialect.generation == 12 or word & self.field.mask
            return None if is_null and shows_number else self._in_soffset
        if word & self._second:
            return self._in_soffset
        return None if word & self._immediate or self.uses_literal(word) else self._in_offset

    def _number(self, word: int) -> str:
        if self._literal and self.uses_literal(word):
            return hex(self._literal.extract(word))
        return hex(int(self._codec.show(self.field.extract(word), self.field.width)))

    def show(self, word: int) -> str:
        register = self._register(word)
        return register.show(word) if register else self._number(word)

    def show_field(self, word: int) -> str:
        return self._in_offset.show(word) if self._register(word) is self._in_offset else self._number(word)

    def parse(self, text: str, word: int) -> int:
        if parse_integer(text) is None:
            uses_soffset = not self._immediate or word & self._second
            if uses_soffset:
                return self._in_soffset.parse(text, word)
            return self._in_offset.parse(text, self.field.insert(word, 0) & ~self._immediate)
        if not self._immediate:
            word = self._in_soffset.field.insert(word, null_code(self.spec))
        return self._with_number(text, word & ~self._second)

    def parse_field(self, text: str, word: int) -> int:
        return self.parse(text, word) if parse_integer(text) is None else self._with_number(text, word)

    def _with_number(self, text: str, word: int) -> int:
        if self._literal and (self.uses_literal(word) or (parse_integer(text) or 0) >> self.field.width):
            return insert_number(self._literal, text, self.field.insert(word, LITERAL_CODE) & ~self._immediate)
        return insert_number(self.field, text, word | self._immediate, self._codec)

    def by_field(self, word: int) -> dict[str, Syntax]:
        return {self._in_soffset.field.name: self._in_soffset, "OFFSET": self}

    def registers(self, word: int) -> Sequence[Registers]:
        register = self._register(word)
        return register.registers(word) if register else ()

    def constant(self, word: int) -> int | None:
        """The part of the offset that is a number."""
        is_number = not self._immediate or word & self._immediate or self.uses_literal(word)
        return int(self._number(word), 16) if is_number else None


class AddedScalarOffset(ScalarOffset):
    """`offset:N` after a scalar offset that is a register."""

    def show(self, word: int) -> str:
        is_added = word & (self._immediate or self.field.mask) or self.spec.dialect.generation == 12
        return f"offset:{self._number(word)}" if is_added and self._register(word) else ""

    def parse(self, text: str, word: int) -> int:
        if text:
            return self._with_number(text.partition(":")[2], word | self._second)
        if self._immediate:
            return word & ~self._second if word & self._immediate else word
        return self.field.insert(word, 0)

    def by_field(self, word: int) -> dict[str, Syntax]:
        return {}


class BufferFormat(Named):
    """The format of a typed buffer access: one number from gfx10 on, before that a data and a number format."""

    takes_several = True

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self.keywords = ("format", "dfmt", "nfmt")

    def parse(self, text: str, word: int) -> int:
        """Also `dfmt:4 nfmt:7` of older listings, and the two names in either order, on any generation."""
        names, wanted = self.spec.dialect.names, canonical(text).upper()
        old_style = re.fullmatch(r"(?:DFMT:(\d\d?))?(?:NFMT:(\d))?", wanted)
        if wanted and old_style and "dfmt" in names and int(old_style[1] or 1) < 16 and int(old_style[2] or 0) < 8:
            return self.field.insert(word, int(old_style[1] or 1) | int(old_style[2] or 0) << 4)
        parts = dict(re.findall(r"BUF_(DATA|NUM)_FORMAT_(\w+)", wanted))
        if parts and re.fullmatch(rf"FORMAT:\[(?:\w+,?){{{len(parts)}}}+\]", wanted):
            data, number = parts.get("DATA", "8"), parts.get("NUM", "UNORM")
            given = [f"BUF_DATA_FORMAT_{data}", f"BUF_NUM_FORMAT_{number}"]
            shown = [name for name in given if name not in ("BUF_DATA_FORMAT_8", "BUF_NUM_FORMAT_UNORM")]
            joined = f"BUF_FMT_{data}_{number}" if "format" in names else ",".join(shown)
            text = wanted = f"FORMAT:[{joined}]"
        return super().parse("" if wanted in ("FORMAT:[]", "FORMAT:[BUF_FMT_8_UNORM]") else text, word)

    def name(self, code: int, word: int) -> str:
        names = self.spec.dialect.names
        if code == 1:
            return ""
        if "format" in names:
            return f"format:[{names['format'][code]}]" if code in names["format"] else f"format:{code}"
        data, number = code & 15, code >> 4
        if number not in names.get("nfmt", ()):
            return f"format:{code}"
        parts = ((names["dfmt"][data], data != 1), (names["nfmt"][number], number != 0))
        return f"format:[{','.join(name for name, is_shown in parts if is_shown)}]"


class TemporalHint(Named):
    """TH of gfx12. Its names depend on the kind of access, and some on the scope."""

    _DEVICE, _SYSTEM = 2, 3
    synonyms = MappingProxyType(
        dict.fromkeys(("th:th_default", "th:th_load_rt", "th:th_store_rt", "th:th_atomic_rt"), "")
        | {"th:th_atomic_rt_return": "th:th_atomic_return", "th:th_store_rt_wb": "th:th_store_wb"}
    )

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._scope = spec.layout.fields["SCOPE"]
        self.mask |= self._scope.mask

    def name(self, code: int, word: int) -> str:
        access, scope = self.spec.options["of"] if code else "", self._scope.extract(word)
        if access == "atomic":
            cascade = "CASCADE_NT" if code & 2 else "CASCADE_RT"
            if scope < self._DEVICE:
                cascade = hex(code)
            return f"th:TH_ATOMIC_{cascade if code & 4 else ('', 'RETURN', 'NT', 'NT_RETURN')[code]}"
        if access == "load" and code == 7:
            return "th:0x7"
        third = "WB" if access == "store" else "LU"
        if scope == self._SYSTEM:
            third = "BYPASS"
        name = ("", "NT", "HT", third, "NT_RT", "RT_NT", "NT_HT", "NT_WB")[code]
        return name and f"th:TH_{access.upper()}_{name}"


class ExportSource(RegisterOperand):
    """One of the four values of an export. EN switches it on, and COMPR packs two into each register."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="v32"))
        index = int(spec.reference[-1])
        self._enable = spec.layout.select(f"EN.{index}").mask
        self._compressed = mask_of_fields(spec, "COMPR")
        self._packed = spec.layout.fields[f"VSRC{index // 2}"]
        self.mask |= self._enable | self._compressed | self._packed.mask

    def count(self, word: int) -> int:
        return bool(word & self._enable)

    def code(self, word: int) -> int:
        return super().code(self.field.insert(word, self._packed.extract(word)) if word & self._compressed else word)

    def _with_code(self, code: int, word: int) -> int:
        return (self._packed if word & self._compressed else self.field).insert(word, code)

    def _parse_bare(self, text: str, word: int) -> int:
        return super()._parse_bare(text, with_bits(word, self._enable, text != "off"))

    def by_field(self, word: int) -> dict[str, Syntax]:
        if not word & self._compressed:
            return {self.field.name: self}
        return {self._packed.name: RegisterOperand(self.spec._replace(reference=self._packed.name))}
