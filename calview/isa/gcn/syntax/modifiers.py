"""What follows the operands: flags, offsets, selects and lane controls."""

import re
from types import MappingProxyType

from calview.core.codecs import SIGNED, UNSIGNED
from calview.core.errors import EditError
from calview.core.text import quoted
from calview.isa.gcn.syntax.base import Named, Syntax, TableEntry, insert_number, with_bits

_SELECTS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
DIMENSIONS = ("1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY")
# The names of a kind's codes, and the code that it has when left out. LLVM does not show a default of 0.
ENUMS: dict[str, tuple[tuple[str, ...], int | None]] = {
    "select": (_SELECTS, _SELECTS.index("DWORD")),
    "unused": (_UNUSED, _UNUSED.index("UNUSED_PRESERVE")),
    "dim": (tuple(f"SQ_RSRC_IMG_{name}" for name in DIMENSIONS), None),
    "scope": (("SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"), 0),
    "matrix_format": (tuple(f"MATRIX_FMT_{name}" for name in ("FP8", "BF8", "FP6", "BF6", "FP4")), 0),
    "matrix_scale": (("MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"), 0),
    "scale_format": (tuple(f"MATRIX_SCALE_FMT_{name}" for name in ("E8", "E5M3", "E4M3")), 0),
}


class Flag(Syntax):
    """A keyword that is there or not. With no bits, it is always there."""

    def show(self, word: int) -> str:
        return self.spec.argument if word & self.mask == self.mask else ""

    def parse(self, text: str, word: int) -> int:
        if text.lower() == f"no{self.spec.argument}":
            text = ""
        if text.lower() not in ("", self.spec.argument):
            raise EditError(f"{self.spec.argument} takes no value.")
        return with_bits(word, self.mask, text)


class Setting(Syntax):
    """`keyword:number`, left out at its default unless it is marked `always`. Others are `signed`, `hex` or `imm`."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self.codec = SIGNED if "signed" in spec.options else UNSIGNED
        self._default = int(spec.options.get("default", 0))

    def show(self, word: int) -> str:
        code, options = self.field.extract(word), self.spec.options
        if code == self._default and "always" not in options:
            return ""
        in_hex = "hex" in options or ("imm" in options and code > 10)
        return f"{self.spec.argument}:{hex(code) if in_hex else self.codec.show(code, self.field.width)}"

    def parse(self, text: str, word: int) -> int:
        if not text:
            return self.field.insert(word, self._default)
        # Older listings write bound_ctrl:0 for the set bit, and LLVM still reads it so.
        value = "1" if text.lower() == "bound_ctrl:0" else text.partition(":")[2]
        return insert_number(self.field, value, word, self.codec)


class BitList(Syntax):
    """`keyword:[1,0,1]`, one bit for each operand. A digit in the reference is a place that no bit controls."""

    def __init__(self, spec: TableEntry) -> None:
        self._places = spec.reference.split("|")
        super().__init__(spec._replace(reference="|".join(place for place in self._places if not place.isdigit())))
        self._masks = [0 if place.isdigit() else spec.layout.select(place).mask for place in self._places]
        self._default = spec.options.get("default", "0")

    def _digits(self, word: int) -> list[str]:
        places = zip(self._masks, self._places, strict=True)
        return [str(int(bool(word & mask))) if mask else place for mask, place in places]

    def show(self, word: int) -> str:
        digits = self._digits(word)
        return "" if set(digits) == {self._default} else f"{self.spec.argument}:[{','.join(digits)}]"

    def parse(self, text: str, word: int) -> int:
        """As in LLVM, a list that is too short goes on with zeros, and zeros beyond its end mean nothing."""
        count = len(self._masks)
        digits = _list_items(text, "01", max(count, 4)) if text else [self._default] * count
        if "1" in digits[count:]:
            raise EditError(f"{self.spec.argument} has {count} items here.")
        for index, mask in enumerate(self._masks):
            digit = digits[index] if index < len(digits) else "0"
            if text and not mask and index < len(digits) and digit != self._places[index]:
                raise EditError(f"Item {index + 1} of {self.spec.argument} is always {self._places[index]} here.")
            word = with_bits(word, mask, digit == "1")
        return word


def _list_items(text: str, digits: str, most: int, least: int = 1) -> list[str]:
    match = re.fullmatch(rf"\w+:\[([{digits}](?:,[{digits}]){{{least - 1},{most - 1}}})\]", text.replace(" ", ""))
    if not match:
        count = most if least == most else f"up to {most}"
        raise EditError(f"{quoted(text)} should list {count} digits from 0 to {digits[-1]}, in square brackets.")
    return match[1].split(",")


class Keyed(Named):
    """`keyword:NAME`."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._names, self.default = ENUMS[spec.kind]

    def name(self, code: int, word: int) -> str:
        name = self._names[code] if code < len(self._names) else str(code)
        return f"{self.spec.argument}:{name}"

    def show(self, word: int) -> str:
        return "" if self.default == 0 and not word & self.mask else super().show(word)

    def parse(self, text: str, word: int) -> int:
        return super().parse(re.sub(r"(?i)^dim:(?=[123]d|cube)", "dim:SQ_RSRC_IMG_", text), word)


class OutputModifier(Named):
    synonyms = MappingProxyType({"mul:1": "", "div:1": ""})

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self.keywords = ("mul", "div")

    def name(self, code: int, word: int) -> str:
        return ("", "mul:2", "mul:4", "div:2")[code]


class DppControl(Named):
    """Which lane each lane reads from."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._names = spec.dialect.names["dpp"]
        self.keywords = ("quad_perm", "dpp_ctrl", *{name.partition(":")[0] for name in self._names.values()})

    def name(self, code: int, word: int) -> str:
        if code < 0x100:
            return f"quad_perm:[{code & 3},{code >> 2 & 3},{code >> 4 & 3},{code >> 6}]"
        return self._names.get(code, f"dpp_ctrl:{code:#x}")


class Dpp8(Syntax):
    """The lane that each of eight lanes reads from."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(reference="|".join(f"SEL{lane}" for lane in range(8)), argument="dpp8"))

    def show(self, word: int) -> str:
        code = self.field.extract(word)
        return f"dpp8:[{','.join(str(code >> 3 * lane & 7) for lane in range(8))}]"

    def parse(self, text: str, word: int) -> int:
        lanes = _list_items(text or "dpp8", "01234567", 8, 8)
        return self.field.insert(word, int("".join(reversed(lanes)), 8))


class Dpp8FetchInactive(Syntax):
    """DPP8 has no bit for `fi`: it is announced by the second of two codes in SRC0."""

    def show(self, word: int) -> str:
        return "fi:1" if self.field.extract(word) == self.spec.layout.marker_codes[1] else ""

    def parse(self, text: str, word: int) -> int:
        return self.field.insert(word, self.spec.layout.marker_codes[UNSIGNED.parse(text.partition(":")[2] or "0", 1)])

    def by_field(self, word: int) -> dict[str, Syntax]:
        return {}
