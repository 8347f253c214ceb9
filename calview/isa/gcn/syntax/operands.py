"""Register and source operands."""

import re
from collections.abc import Sequence

from calview.core.errors import EditError
from calview.core.text import counted, did_you_mean, quoted
from calview.isa.gcn.layouts import LITERAL, LITERAL_HI
from calview.isa.gcn.register_sets import special_register
from calview.isa.gcn.syntax.base import Syntax, TableEntry, insert_number, with_bits
from calview.isa.gcn.syntax.constants import (
    FLOATS,
    INLINE_CONSTANTS,
    INTEGERS,
    INVERSE_TWO_PI,
    LITERAL_CODE,
    LONG_LITERAL_CODE,
    TYPES,
    is_number,
)
from calview.isa.model import Registers

RAW = "raw:"
FIRST_VECTOR_CODE = 256
VCC_CODE = 106
LDS_DIRECT_CODE = 254
_TRAP_CODES_END = 124
_BANK_SIZE = 256
_SCALES = {"SBASE": 2, "SRSRC": 4, "SSAMP": 4}
_ZERO_TESTS = {"src_vccz": "vcc_lo", "src_execz": "exec_lo"}
_REGISTER = re.compile(r"(v|a|acc|s|ttmp)(?:(\d{1,4})|\[(\d{1,4})(?::(\d{1,4}))?\])(\.[lh])?", re.ASCII)
_FILE_WORDS = {"v": "a VGPR", "a": "an AGPR", "s": "a scalar register"}
_MODIFIERS = (
    ("sext", re.compile(r"sext\((.+)\)")),
    ("neg", re.compile(r"neg\((.+)\)|-([a-z|].*)")),
    ("abs", re.compile(r"abs\((.+)\)|\|(.+)\|")),
)


def register_text(file: str, first: int, count: int) -> str:
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


class RegisterOperand(Syntax):
    """A run of registers or, if the table gives it a type, a constant.

    The kind names the register files and the width: `v32`, `av128`, `vs64`, or `mask` for one bit a lane.
    Options name the bits that qualify it:

    neg, abs, sext   source modifiers
    acc              makes a vector register an AGPR
    scalar           makes an 8-bit field a scalar code (SDWA)
    half, high       picks the upper 16 bits; with `high`, the lower half has no suffix
    listed           the same, where only op_sel shows it; a suffix can be typed all the same
    more             adds one register, for a status
    if, unless       decide whether the operand is there at all
    bank             gives the upper bits of a VGPR's number, which s_set_vgpr_msb has set
    inline           (no bits) it takes no literal, though the encoding does
    """

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._files, self._dwords = self._shape(spec)
        self.value_type = TYPES.get(spec.argument)
        self._named = spec.dialect.names["operand"]
        self._sgprs = {6: 104, 7: 104, 8: 102, 9: 102}.get(spec.dialect.generation, 106)
        self._first_trap = 112 if spec.dialect.generation < 9 else 108
        self._has_inverse_two_pi = spec.dialect.generation >= 8
        self._scale = _SCALES.get(self.field.name, 1)
        self._bits = {option: spec.mask_of(option) for option in spec.options}
        self._half = self._bit("half") | self._bit("high") | self._bit("listed")
        self._literal = spec.layout.fields.get(LITERAL) if self.value_type and "inline" not in spec.options else None
        self.may_be_scalar = "s" in self._files
        self.presence = self._bit("if") | self._bit("unless")
        for mask in self._bits.values():
            self.mask |= mask
        self._bank = spec.layout.select(spec.options.get("bank", ""))
        self._literals = {LITERAL_CODE: self._literal} if self._literal else {}
        if self._literal and LITERAL_HI in spec.layout.fields:
            self._literals[LONG_LITERAL_CODE] = spec.layout.select(f"{LITERAL}|{LITERAL_HI}")
        for code, literal in self._literals.items():
            self.mask |= literal.mask
            self.literal_tests += ((literal.width // 8, self.field.mask, self.field.insert(0, code)),)

    def _shape(self, spec: TableEntry) -> tuple[str, int]:
        """The register files that the operand can name, and its usual number of registers."""
        if spec.kind == "mask":
            return "s", spec.dialect.wave_size // 32
        files = spec.kind.rstrip("0123456789")
        return files, int(spec.kind[len(files) :]) // 32

    def _bit(self, option: str) -> int:
        return self._bits.get(option, 0)

    def count(self, word: int) -> int:
        """How many registers it covers. With none, it reads `off`."""
        return self._dwords + bool(word & self._bit("more"))

    def is_present(self, word: int) -> bool:
        return word & self._bit("if") == self._bit("if") and not word & self._bit("unless")

    def code(self, word: int) -> int:
        """The operand in the 9-bit numbering of sources, whatever its field holds."""
        code = self.field.extract(word) * self._scale
        if self._bit("scalar"):
            return code if word & self._bit("scalar") else code + FIRST_VECTOR_CODE
        return code + FIRST_VECTOR_CODE if self.field.width < 9 and "s" not in self._files else code

    def _with_code(self, code: int, word: int) -> int:
        word = with_bits(word, self._bit("scalar"), code < FIRST_VECTOR_CODE)
        held = code % FIRST_VECTOR_CODE if self.field.width < 9 else code
        return self.field.insert(word, held // self._scale)

    def _run(self, word: int) -> tuple[str, int] | None:
        """The file and the first register, if the operand is a numbered register."""
        code = self.code(word)
        if code >= FIRST_VECTOR_CODE:
            file = "a" if self._files == "a" or word & self._bit("acc") else "v"
            return file, code % (128 if self._half & self.field.mask else 256)
        # The hardware ignores the low bits of a wide scalar operand, and so does LLVM.
        aligned = code - code % _scalar_alignment(self.count(word))
        if code < self._sgprs:
            return "s", aligned
        return ("ttmp", aligned - self._first_trap) if self._first_trap <= code < _TRAP_CODES_END else None

    def _bank_start(self, word: int) -> int:
        return _BANK_SIZE * self._bank.extract(word)

    def registers(self, word: int) -> Sequence[Registers]:
        count = self.count(word)
        if not (count and self.is_present(word)):
            return ()
        if run := self._run(word):
            half = ""
            if self._half and run[0] == "v":
                half = "h" if word & self._half else "l"
            file, first = run
            return (Registers(file, first + (self._bank_start(word) if file == "v" else 0), count, half),)
        name = self._named.get(self.code(word), "")
        if name in _ZERO_TESTS:
            name, count = _ZERO_TESTS[name], self.spec.dialect.wave_size // 32
        special = special_register(name.removeprefix("src_"), count)
        return (special,) if special else ()

    def constant(self, word: int) -> int | float | None:
        code = self.code(word) if self.count(word) and self.is_present(word) else None
        if code in self._literals:
            literal = self._literals[code].extract(word)
            return literal - (literal >> 63 << 64)
        return None if code is None else INTEGERS.get(code, FLOATS.get(code))

    def scalar_value(self, word: int) -> str:
        code = self.code(word)
        if code in self._literals:
            return hex(self._literals[code].extract(word))
        is_free = code >= FIRST_VECTOR_CODE or code in INTEGERS or code in FLOATS
        return "" if is_free or self._named.get(code) in ("null", "src_lds_direct") else self.show_field(word)

    def show(self, word: int) -> str:
        if not self.is_present(word):
            return ""
        text = self.show_field(word)
        if word & self._bit("sext"):
            return f"sext({text})"
        if word & self._bit("abs"):
            text = f"|{text}|"
        if word & self._bit("neg"):
            return f"neg({text})" if is_number(text) else f"-{text}"
        return text

    def show_field(self, word: int) -> str:
        count = self.count(word)
        if not count:
            return "off"
        if run := self._run(word):
            return self._vgpr_text(run[1], count, word) if run[0] == "v" else register_text(*run, count)
        code = self.code(word)
        if code in INTEGERS or (code in FLOATS and (code != INVERSE_TWO_PI or self._has_inverse_two_pi)):
            return (self.value_type or TYPES["b32"]).show_inline(code)
        if code == LITERAL_CODE and self.value_type and self._literal:
            return self.value_type.show_literal(self._literal.extract(word), self._has_inverse_two_pi)
        if code in self._literals and self.value_type:
            return self.value_type.show_long_literal(self._literals[code].extract(word))
        return self._name(code, count) or f"{RAW}{self.field.extract(word)}"

    def _vgpr_text(self, first: int, count: int, word: int) -> str:
        """As in llvm-objdump, a comment gives the whole number of a register in a higher bank."""
        suffix, start = "" if self._bit("listed") else self._suffix(word), self._bank_start(word)
        whole = f" /*{register_text('v', start + first, count)}{suffix}*/" if start else ""
        return register_text("v", first, count) + suffix + whole

    def _suffix(self, word: int) -> str:
        if word & self._half:
            return ".h"
        return ".l" if self._bit("half") else ""

    def _name(self, code: int, count: int) -> str:
        name = self._named.get(code, "")
        if count == 1 or name == "null" or name.startswith("src_"):
            return name
        return name.removesuffix("_lo") if count == 2 and name.endswith("_lo") else ""

    def write(self, text: str, word: int) -> int:
        # In a blank word there is nothing to keep.
        return super().write(text, word) if word else self.parse(text, word)

    def parse(self, text: str, word: int) -> int:
        bare, found = _without_modifiers(text.lower().replace(" ", "").replace("−", "-"))
        for option in ("neg", "abs", "sext"):
            if option in found and not self._bit(option):
                raise EditError(f"{self.field.name} takes no {option} modifier in this encoding.")
            word = with_bits(word, self._bit(option), option in found)
        return self._parse_bare(bare, word)

    def parse_field(self, text: str, word: int) -> int:
        """A field keeps the modifiers and the half that it has, and one register stands for the run that it starts."""
        bare, found = _without_modifiers(text.lower().replace(" ", "").replace("−", "-"))
        count, register = self.count(word), _REGISTER.fullmatch(bare)
        if register and register[2] and count:
            suffix = register[5] or (self._suffix(word) if register[1] == "v" else "")
            bare = register_text(register[1], int(register[2]), count) + suffix
        elif count == 1 and f"{bare}_lo" in self._named.values():
            bare += "_lo"
        elif count == 2:
            bare = bare.removesuffix("_lo")
        return self.parse(text, word) if found else self._parse_bare(bare, word)

    def _parse_bare(self, text: str, word: int) -> int:
        if text.startswith(RAW):
            return insert_number(self.field, text.removeprefix(RAW), word)
        count = self.count(word)
        if not count:
            if text != "off":
                raise EditError(f"{self.field.name} is off: the other operands and modifiers leave it unused.")
            return word
        if text.startswith("[") and text.endswith("]"):
            text = _joined(text[1:-1].split(",")) or text
        if register := _REGISTER.fullmatch(text):
            return self._parse_register(register, count, word)
        if is_number(text) or text.startswith(("lit(", "lit64(")):
            return self._parse_constant(text, word)
        names = {self._name(code, count): code for code in self._named if self._takes_scalar(code)}
        code = names.get(text, names.get(f"src_{text}"))
        if code is None or not text:
            raise self._refusal(text, word, did_you_mean(text, filter(None, names)))
        return self._with_code(code, word)

    def _takes_scalar(self, code: int) -> bool:
        limit = 128 if self.field.name in ("VDST", "SDST") else self._scale << self.field.width
        if code == LDS_DIRECT_CODE:
            return self.field.name == "SRC0" and "v" in self._files
        return "s" in self._files and code < limit and code % self._scale == 0

    def _parse_register(self, register: re.Match[str], count: int, word: int) -> int:
        text, file, suffix = register[0], register[1].replace("acc", "a"), register[5]
        first = int(register[2] or register[3])
        if ("s" if file == "ttmp" else file) not in self._files or (suffix and not (self._half and file == "v")):
            raise self._refusal(text, word)
        if int(register[4] or first) - first + 1 != count:
            wanted = f"{counted(count, 'register')} here, as in {register_text(file, first, count)}"
            raise EditError(f"{self.field.name} takes {wanted}, not {text}.")
        if file in ("v", "a"):
            start, total = FIRST_VECTOR_CODE, 128 if self._half & self.field.mask else 256
            alignment = 2 if count > 1 and self.spec.dialect.aligns_vectors else 1
            first = self._within_bank(text, first, word)
        else:
            start, total = (0, self._sgprs) if file == "s" else (self._first_trap, _TRAP_CODES_END - self._first_trap)
            alignment = max(_scalar_alignment(count), self._scale)
        # A run of VGPRs may go on into the next bank.
        if first + (1 if file == "v" and self._bank.mask else count) > total:
            raise EditError(f"{text} does not fit: {self.field.name} reaches {file}0 to {file}{total - 1}.")
        if first % alignment:
            raise EditError(f"{text} is misaligned: {self.field.name} must start at a multiple of {alignment}.")
        word = self._with_code(start + first, word)
        if file in ("v", "a"):
            word = with_bits(with_bits(word, self._bit("acc"), file == "a"), self._half, suffix == ".h")
        return word

    def _within_bank(self, text: str, first: int, word: int) -> int:
        if not self._bank.mask or not _BANK_SIZE <= first < 4 * _BANK_SIZE:
            return first
        start, low = self._bank_start(word), first % _BANK_SIZE
        if first - low != start:
            raise EditError(
                f"{text} is in VGPR bank {first // _BANK_SIZE}. Select that for {self.field.name} with s_set_vgpr_msb,"
                f" and write the number within the bank, which is {low}."
            )
        return low

    def _parse_constant(self, text: str, word: int) -> int:
        if not self.value_type:
            raise self._refusal(text, word, f" For the field's code, write {RAW}{text}." if text.isdecimal() else "")
        if LONG_LITERAL_CODE in self._literals:
            code, literal = self.value_type.parse_long(text)
        elif text.startswith("lit64("):
            raise EditError(f"{self.spec.layout.name} cannot have a literal of 64 bits on this processor.")
        else:
            code, literal = self.value_type.parse(text, self._has_inverse_two_pi)
        if code in self._literals:
            return self._literals[code].insert(self._with_code(code, word), literal)
        if code != LITERAL_CODE:
            return self._with_code(code, word)
        place = f"{self.field.name} of {self.spec.layout.name}"
        raise EditError(f"{text} needs a literal dword, which {place} cannot have here. {INLINE_CONSTANTS}")

    def allowed(self) -> str:
        kinds = [_FILE_WORDS[file] for file in self._files] + (["a constant"] if self.value_type else [])
        return " or ".join(filter(None, [", ".join(kinds[:-1]), kinds[-1]]))

    def _refusal(self, text: str, word: int, hint: str = "") -> EditError:
        now = self.show_field(word)
        return EditError(f"{self.field.name} takes {self.allowed()}, such as {now}, not {quoted(text)}.{hint}")


def _scalar_alignment(count: int) -> int:
    return 4 if count > 2 else max(count, 1)


def _joined(items: list[str]) -> str:
    """The run that a list such as [s2,s3] or [vcc_lo,vcc_hi] stands for, if it is one."""
    pair = items[0].removesuffix("_lo")
    if len(items) == 1:
        return items[0]
    if items == [f"{pair}_lo", f"{pair}_hi"]:
        return pair
    first = _REGISTER.fullmatch(items[0])
    if first and first[2] and items == [f"{first[1]}{int(first[2]) + step}" for step in range(len(items))]:
        return register_text(first[1], int(first[2]), len(items))
    return ""


def _without_modifiers(text: str) -> tuple[str, set[str]]:
    found = set()
    for option, pattern in _MODIFIERS if text.startswith(("sext", "neg", "abs", "-", "|")) else ():
        if match := pattern.fullmatch(text):
            text = match[match.lastindex or 0]
            found.add(option)
    return text, found


class Vcc(Syntax):
    """The lane mask that the short encodings imply."""

    may_be_scalar = True

    def show(self, word: int) -> str:
        return "vcc" if self.spec.dialect.wave_size == 64 else "vcc_lo"

    def registers(self, word: int) -> Sequence[Registers]:
        return (Registers("vcc", 0, self.spec.dialect.wave_size // 32),)

    def scalar_value(self, word: int) -> str:
        return self.show(word)

    def parse(self, text: str, word: int) -> int:
        if text.lower() not in ("vcc", "vcc_lo"):
            raise EditError(f"{self.spec.layout.name} always uses {self.show(word)} here, not {quoted(text)}.")
        return word


class SdwaMask(RegisterOperand):
    """The result of an SDWA compare: VCC, unless SD is set."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="mask"))
        self._explicit = spec.layout.fields["SD"].mask
        self.mask |= self._explicit

    def code(self, word: int) -> int:
        return super().code(word) if word & self._explicit else VCC_CODE

    def _with_code(self, code: int, word: int) -> int:
        return word if code == self.code(word) else super()._with_code(code, word) | self._explicit


class DualDestination(RegisterOperand):
    """VDSTY lacks its low bit, which is the inverse of that of VDSTX."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="v32"))
        self._other_is_odd = spec.layout.select("VDSTX.0").mask
        self.mask |= self._other_is_odd

    def code(self, word: int) -> int:
        return FIRST_VECTOR_CODE + 2 * self.field.extract(word) + (not word & self._other_is_odd)

    def _with_code(self, code: int, word: int) -> int:
        if code & 1 == bool(word & self._other_is_odd):
            raise EditError("One destination of a dual instruction must be even and the other odd.")
        return self.field.insert(word, code % FIRST_VECTOR_CODE // 2)


class MatrixOperand(RegisterOperand):
    """A matrix of the f8f6f4 instructions. The field that `format` names gives its element type, and so its size."""

    _BITS = (8, 8, 6, 6, 4)

    def __init__(self, spec: TableEntry) -> None:
        # A wave of 32 lanes holds the same matrix in twice as many registers.
        super().__init__(spec._replace(kind="v512" if spec.dialect.is_gfx125 else "av256"))
        self._format = spec.layout.select(spec.options["format"])

    def count(self, word: int) -> int:
        code = self._format.extract(word)
        return self._dwords * self._BITS[code] // 8 if code < len(self._BITS) else self._dwords
