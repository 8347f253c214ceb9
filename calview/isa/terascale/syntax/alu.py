"""The operands of an ALU instruction."""

import math
import re

from calview.core.codecs import FLOAT, parse_integer
from calview.core.text import counted
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.operands import LITERAL, PS, PV, source_codec
from calview.isa.terascale.syntax.scanner import Draft
from calview.isa.terascale.syntax.statement import Constant
from calview.isa.vocabulary import CONSTANT

_NUMBER = r"[-+]?(?:0x\w+|inf|nan|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?f?)(?![\w.])"
_SHOWN_LITERAL = rf"\(\s*({_NUMBER})\s*(?:,\s*({_NUMBER})\s*\)|\)(?=\.))"
_NAME = r"raw:\d+|(?:KC\d|C|R)\[\d+\]|Q[AB]\.pop|\w+"
_CHANNEL = r"\.([xyzw])\b"
_SIGN = 1 << 31
_INLINE = {0: 248, 0x3F800000: 249, 1: 250, 0xFFFFFFFF: 251, 0x3F000000: 252}
_WITHOUT_CHANNELS = range(192, 256)


def read_alu(draft: Draft) -> None:
    scanner, statement = draft.scanner, draft.statement
    if scale := scanner.take(r"[*/]\d"):
        draft.put_text("OMOD", scale[0], "output modifier")
    count = statement.source_count
    if statement.kind == "LDS":
        if statement.name.endswith("_RET"):
            scanner.take(r"(QAB|QA|QB)\s*,")
        if scanner.take(r"_+(?!\w)"):
            raise scanner.error(f"{statement.name} has no destination: its first operand is the address.")
    else:
        _read_destination(draft, is_optional=not count)
    for number in range(count):
        if scanner.is_done:
            raise scanner.unexpected(f"{counted(count, 'source')} for {statement.name}")
        if number or statement.kind != "LDS":
            scanner.expect(",", "a comma and a source")
        _read_source(draft, number)
    if scanner.take(r",\s*(?=[-|(\d]|\w+(\[\d+\])?\.|PS\d*\b)"):
        raise scanner.error(f"{statement.name} takes {counted(count, 'source')}, and this is one more.")


def _read_destination(draft: Draft, is_optional: bool) -> None:
    scanner = draft.scanner
    if "MOVA_DST" in draft.fields:
        draft.put_text("MOVA_DST", scanner.expect(r"[\w.]+", "A0.x, CF_IDX0 or CF_IDX1")[0])
    elif scanner.take(r"_+(?!\w)"):
        if draft.statement.kind == "ALU_OP3":
            raise scanner.error(f"{draft.statement.name} has three sources, so it always writes a register.")
    elif register := scanner.take(r"[RT]\d+"):
        draft.put_text("DST_GPR", register[0], "destination")
        _read_index(draft, "DST_REL")
        if scanner.take(r"\.[xyzw_]{2,4}\b"):
            raise scanner.error("An ALU instruction writes one channel. Give each its own line, in one bundle.")
        draft.put_text("DST_CHAN", scanner.expect(_CHANNEL, "one channel: .x, .y, .z or .w")[1])
        if "WRITE_MASK" in draft.fields:
            draft.put("WRITE_MASK", 1)
    elif not is_optional:
        raise scanner.unexpected("a destination such as R1.x, or ____")


def _read_index(draft: Draft, field: str) -> None:
    if index := draft.scanner.take(r"\[([^\[\]]*)\]"):
        earlier = draft.statement.codes.get("INDEX_MODE")
        draft.put_text("INDEX_MODE", index[1], "index")
        if earlier not in (None, draft.statement.codes["INDEX_MODE"]):
            raise draft.scanner.error("All operands of an instruction must use the same index.")
        draft.put(field, 1)


def _read_source(draft: Draft, number: int) -> None:
    scanner, prefix = draft.scanner, f"SRC{number}"
    if plain := scanner.take(_NUMBER):
        # The NEG bit is only for opcodes that take floats.
        _put_number(draft, number, plain[0], may_negate=not re.fullmatch(r"(?!FLT_).*_U?INT", draft.statement.name))
        # Listings show an index even where it has nothing to act on.
        _read_index(draft, f"{prefix}_REL")
        return
    is_negated = scanner.take("-")
    if is_negated:
        draft.put(f"{prefix}_NEG", 1, "minus sign")
    is_grouped = is_negated and scanner.take(r"\((?=-?1(\[[^\[\]]*\])?\))")
    is_absolute = scanner.take(r"\|")
    if is_absolute:
        draft.put(f"{prefix}_ABS", 1, "absolute value")
    _read_value(draft, number)
    if is_absolute:
        scanner.expect(r"\|", "the closing |")
    if is_grouped:
        scanner.expect(r"\)", "the closing )")


def _read_value(draft: Draft, number: int) -> None:
    scanner, statement, prefix = draft.scanner, draft.statement, f"SRC{number}"
    needs_channel = False
    if shown := scanner.take(_SHOWN_LITERAL):
        statement.literals[number] = _shown_literal(draft, shown[1], shown[2])
        draft.put(f"{prefix}_SEL", LITERAL)
    elif plain := scanner.take(_NUMBER) or scanner.take(rf"\({_NUMBER}\)"):
        _put_number(draft, number, plain[0].strip("()"), may_negate=False)
    elif constant := scanner.take(r"CB(\d{1,9})\[(\d{1,9})\]"):
        statement.constants[number] = Constant(int(constant[1]), int(constant[2]))
        needs_channel = True
    elif numbered := scanner.take(r"(PV|PS)(\d{1,9})\b"):
        # AMD's listings say which bundle the result is of.
        statement.forwarded_from.add(int(numbered[2]))
        needs_channel = numbered[1].upper() == "PV"
        draft.put(f"{prefix}_SEL", PV if needs_channel else PS)
    else:
        name = scanner.expect(_NAME, "a source such as R1.x, KC0[2].y, PV.z or 1.5")[0]
        select = scanner.parse(source_codec(statement.family), re.sub(r"^(\w)\[(\d+)\]", r"\1\2", name), 9)
        draft.put(f"{prefix}_SEL", select)
        needs_channel = select not in _WITHOUT_CHANNELS or select in (LITERAL, PV)
    _read_index(draft, f"{prefix}_REL")
    if channel := scanner.take(_CHANNEL):
        draft.put(f"{prefix}_CHAN", CHANNELS.index(channel[1].lower()))
    elif needs_channel:
        raise scanner.unexpected("one channel: .x, .y, .z or .w")


def _shown_literal(draft: Draft, bits: str, as_float: str | None) -> int:
    """A listing shows a literal twice. Changing only one of the two is a mistake that must not pass."""
    code = draft.scanner.parse(CONSTANT, bits, 32)
    if as_float is not None:
        stated, shown = _float_of(as_float), FLOAT.value(code, 32)
        if not (math.isclose(stated, shown, rel_tol=1e-5, abs_tol=1e-45) or (math.isnan(stated) and math.isnan(shown))):
            reason = f"0x{code:08X} is {shown} as a float, not {as_float}. Write just one of the two, with no brackets."
            raise draft.scanner.error(reason)
    return code


def _float_of(text: str) -> float:
    try:
        return float(re.sub(r"(?<=[\d.])f$", "", text.lower()))
    except ValueError:
        return math.nan


def _put_number(draft: Draft, number: int, text: str, may_negate: bool) -> None:
    """A constant that is built in, or else a literal."""
    is_float = parse_integer(text) is None
    code, prefix = draft.scanner.parse(CONSTANT, re.sub(r"^(-?\d+)f$", r"\1.0", text.lower()), 32), f"SRC{number}"
    if is_float and may_negate and code ^ _SIGN in (0, 0x3F800000, 0x3F000000) and f"{prefix}_NEG" in draft.fields:
        draft.put(f"{prefix}_NEG", 1)
        code ^= _SIGN
    draft.put(f"{prefix}_SEL", _INLINE.get(code, LITERAL))
    if code not in _INLINE:
        draft.statement.literals[number] = code
