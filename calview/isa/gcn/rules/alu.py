"""The rules of scalar and vector arithmetic."""

from collections.abc import Iterator

from calview.isa.gcn.rules.base import Breach, Rule, Subject
from calview.isa.gcn.syntax.constants import FLOATS, INTEGERS
from calview.isa.gcn.syntax.operands import FIRST_VECTOR_CODE, LDS_DIRECT_CODE

_ROW_BROADCASTS = range(0x150, 0x160)
_WIDE_PRODUCTS = ("v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u32")
_DWORD = 6
_LAST_ATTRIBUTE = 32
_INTEGER_RESULTS = ("v_cmp", "v_cvt_i", "v_cvt_u", "v_cvt_rpi", "v_cvt_flr", "v_cvt_pk", "v_frexp_exp")


def _is_vector(code: int) -> bool:
    return code >= FIRST_VECTOR_CODE


def _is_vector_or_constant(code: int) -> bool:
    return _is_vector(code) or code in INTEGERS or code in FLOATS


def _dpp(subject: Subject) -> Iterator[Rule]:
    if "DPP" not in subject.layout.name:
        return
    has_wide_dpp = subject.dialect.is_among("cdna2 cdna3 gfx1251")
    operands = subject.form.operands if has_wide_dpp else subject.form.operands[1:]
    is_in_wide_unit = subject.dialect.model == "gfx1251" and subject.name in _WIDE_PRODUCTS
    if is_in_wide_unit or any(piece.spec.kind in ("v64", "vs64") for piece in operands):
        yield from subject.limit(
            "DPP_CTRL",
            lambda code: has_wide_dpp and code in _ROW_BROADCASTS,
            "On 64-bit operands DPP can only be row_newbcast, on gfx90a to gfx950, or row_share, on gfx1251.",
        )
    if subject.dialect.model == "gfx1100":
        yield from subject.limit("SRC1", _is_vector, "With DPP, SRC1 must be a VGPR on this processor.")


def _sdwa(subject: Subject) -> Iterator[Rule]:
    if "SDWA" in subject.layout.name and subject.name.startswith("v_mac_"):
        yield from subject.limit("DST_SEL", _DWORD.__eq__, f"{subject.name} can only have dst_sel:DWORD.")
    if subject.name.startswith("v_movrels") and (source := subject.piece("SDWA_SRC0")):
        breach = Breach(source, f"The source of {subject.name} must be a VGPR.")
        yield lambda word: None if [run.file for run in source.registers(word)] == ["v"] else breach


def _modifiers(subject: Subject) -> Iterator[Rule]:
    name = subject.name
    has_integer_result = name.startswith(_INTEGER_RESULTS) or "sad_" in name
    if subject.generation < 8 and has_integer_result and not name.startswith("v_cvt_pkrtz"):
        yield from subject.forbid("CLAMP", "Before gfx8, only a floating-point result can be clamped.")
    if subject.dialect.table == "cdna3" and name.startswith("v_dot") and subject.layout.name == "VOP3P":
        reason = "On this processor, a dot product takes no op_sel or op_sel_hi."
        yield from subject.forbid("OPSEL", reason)
        yield from subject.limit("OPSEL_HI|OPSEL_HI2", lambda code: code == 7, reason)
    if subject.generation < 11 and "rev_" in name and not subject.layout.marker and "bfrev" not in name:
        yield from subject.limit("SRC0", LDS_DIRECT_CODE.__ne__, f"{name} cannot read lds_direct.")
    yield from subject.limit("ATTR", _LAST_ATTRIBUTE.__ge__, f"The last attribute is attr{_LAST_ATTRIBUTE}.")


def _literals(subject: Subject) -> Iterator[Rule]:
    users = [piece for piece in subject.form.operands if piece.literal_tests]
    tests = [test for piece in users for test in piece.literal_tests]
    if len(users) > 1 and len({size for size, _, _ in tests}) > 1:
        breach = Breach(users[-1], "An instruction has one literal, so it cannot have one of 32 bits and one of 64.")
        yield lambda word: breach if len({size for size, mask, value in tests if word & mask == value}) > 1 else None


def _matrices(subject: Subject) -> Iterator[Rule]:
    is_first = subject.dialect.model == "gfx908"
    if is_first and subject.name == "v_accvgpr_write_b32":
        yield from subject.limit("SRC0", _is_vector_or_constant, "On gfx908 this takes a VGPR or an inline constant.")
    if not subject.name.startswith("v_mfma_"):
        return
    if is_first:
        yield from subject.limit("SRC2", _is_vector, "On gfx908, SRC2 of a matrix instruction cannot be a constant.")
    result, addend = subject.piece("VDST"), subject.piece("SRC2")

    def overlap(word: int) -> Breach | None:
        assert result and addend
        (written,), read = result.registers(word), addend.registers(word)
        if read and written.count > 4 and 0 < abs(written.first - read[0].first) < written.count:
            return Breach(addend, f"SRC2 must be {written}, or lie wholly outside it.")
        return None

    if result and addend:
        yield overlap


def _scalars(subject: Subject) -> Iterator[Rule]:
    codes = {name: code for code, name in subject.dialect.names["operand"].items()}
    if subject.generation == 11 and subject.name.startswith("s_waitcnt_"):
        yield from subject.limit("SDST", codes["null"].__eq__, "On gfx11 the register of a wait must be null.")
    if subject.name in ("s_set_gpr_idx_on", "s_set_gpr_idx_mode"):
        for field in ("SSRC1", "SIMM16"):
            yield from subject.limit(field, lambda code: code < 16, "An indexing mode has four bits.")
    if "barrier" in subject.name:
        reason = "A barrier's number is an inline constant or m0."
        yield from subject.limit("SSRC0", lambda code: code == codes["m0"] or code in INTEGERS, reason)


MAKERS = (_dpp, _sdwa, _modifiers, _literals, _matrices, _scalars)
