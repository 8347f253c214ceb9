"""The first word of an instruction."""

import re
from functools import cache
from typing import NamedTuple

from calview.core.codecs import Choice
from calview.core.text import did_you_mean, quoted
from calview.isa.terascale.instructions import decode_alu, decode_control_flow, decode_fetch, opcode_codes
from calview.isa.terascale.syntax.statement import Statement
from calview.isa.terascale.tables import FAMILIES, Opcode, find_opcode, named_values, opcodes

_RAT_OPERATIONS = 64
_ACKNOWLEDGED = 2
# How a listing shows an opcode that has no name.
_NUMBERED = re.compile(r"(CF|CF_ALU|ALU_OP2|ALU_OP3|LDS|TEX|MEM|GDS)_(\d{1,3})")
_GCN_MNEMONIC = re.compile(r"(s|v|buffer|tbuffer|flat|image)_")
# What people who know IL or another GPU reach for.
_IN_PLACE_OF = {
    "MAD": "MULADD",
    "SUB": "ADD with a minus sign before its second source, or SUB_INT for integers",
    "DIV": "RECIP_IEEE, and then MUL",
    "RCP": "RECIP_IEEE",
    "RSQ": "RECIPSQRT_IEEE",
    "IADD": "ADD_INT",
    "IMUL": "MULLO_INT",
    "MUL_INT": "MULLO_INT",
    "SHL": "LSHL",
    "SHR": "LSHR, or ASHR to keep the sign",
    "ITOF": "INT_TO_FLT",
    "FTOI": "FLT_TO_INT",
    "END": "END_OF_PROGRAM",
}
_DECODERS = {"cf": decode_control_flow, "alu": decode_alu, "fetch": decode_fetch}


class Mnemonic(NamedTuple):
    opcode: Opcode
    codes: dict[str, int]
    """What the word says beyond the opcode."""
    is_listed: bool
    """It is the spelling that listings have."""


@cache
def mnemonics(family: str) -> dict[str, Mnemonic]:
    """By their spelling in capitals. NOP is that of control flow; the ALU's is ALU_NOP here."""
    found = {}
    for opcode in sorted(opcodes(family).values(), key=lambda opcode: opcode.kind == "CF"):
        if opcode.kind != "RAT" and opcode.name != "LDS_IDX_OP":
            for name in opcode.names:
                for ending, codes, is_listed in _endings(family, opcode.kind):
                    found[f"{name}{ending}".upper()] = Mnemonic(opcode, codes, is_listed and name == opcode.name)
    return found | {"FETCH": found["VFETCH"]._replace(is_listed=False)}


@cache
def mnemonic_choices(family: str) -> list[Choice]:
    """For completion."""
    listed = ((name, mnemonic) for name, mnemonic in sorted(mnemonics(family).items()) if mnemonic.is_listed)
    return [Choice(-1, name, mnemonic.opcode.about) for name, mnemonic in listed]


def _endings(family: str, kind: str) -> list[tuple[str, dict[str, int], bool]]:
    if kind == "CF_MEM":
        return [(f"_{access.name}", {"TYPE": access.code}, True) for access in named_values(family, "access_type")]
    if kind != "CF_RAT":
        return [("", {}, True)]
    endings = []
    for code in range(_RAT_OPERATIONS):
        operation = find_opcode(family, "RAT", code)
        for suffix, access in (("", 0), ("_ACK", _ACKNOWLEDGED)):
            name = operation.name if operation else code
            endings.append((f"_{name}{suffix}", {"RAT_INST": code, "TYPE": access}, operation is not None))
    return endings


def statement_for(family: str, word: str) -> Statement | None:
    """With its opcode, and no operands yet."""
    if mnemonic := mnemonics(family).get(word.upper()):
        opcode = mnemonic.opcode
        codes = opcode_codes(family, opcode.kind, opcode.code, opcode.variant) | mnemonic.codes
        return Statement(family, opcode.kind, opcode.name, opcode, codes)
    numbered = _NUMBERED.fullmatch(word.upper())
    if numbered is None:
        return None
    kind, code = numbered[1], int(numbered[2])
    statement = Statement(family, kind, word.upper(), None, opcode_codes(family, kind, code))
    try:
        decoded = _DECODERS[statement.place](family, statement.encoded().data, 0)
    except OverflowError:
        return None
    return statement if decoded.name == statement.name else None


def why_unknown(family: str, word: str) -> str:
    others = [label for other, label in FAMILIES.items() if word.upper() in mnemonics(other)]
    if others:
        return f"{FAMILIES[family]} has no {word.upper()}; {others[0]} does."
    listed = [choice.name for choice in mnemonic_choices(family)]
    if _GCN_MNEMONIC.match(word):
        advice = " It looks like one of GCN, which starts with Tahiti."
    elif word.upper() in _IN_PLACE_OF:
        advice = f" Write {_IN_PLACE_OF[word.upper()]}."
    else:
        advice = did_you_mean(word.upper()[:60], listed)
    return f"{quoted(word)} is not an instruction of {FAMILIES[family]}.{advice}"
