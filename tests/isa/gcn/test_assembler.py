import random
import re

import pytest

from calview.core.errors import EditError, SourceError
from calview.isa.gcn import instruction_set
from calview.isa.gcn.assembler import completions, encode, signature
from tests.isa.gcn.samples import ONE_OF_EACH_TABLE, dwords, plausible_instructions

ADD, ADD_LITERAL = (0x4A0202BF,), (0x4A0202FF, 0x63)
# As AMD's compiler writes them: 128 in the unused SRC2, and bit 12 of s_waitcnt.
MULTIPLY, WAIT = (0xD2D20001, 0x02020501), (0xBF8C1F70,)


def retype(old, text, *labels):
    return encode(old.isa, text, old, *labels)


def retyped(words, text, processor="gfx600"):
    return retype(instruction_set(processor).decode(dwords(*words)), text)


@pytest.mark.parametrize(
    ("old", "text", "new"),
    [
        (ADD, "v_add_i32 v1, vcc, 42, v1", (0x4A0202AA,)),
        (ADD, "V_SUB_I32_E32 v1,vcc,0x3f,v1 ; a comment", (0x4C0202BF,)),
        (ADD, "s_endpgm", (0xBF810000,)),
        (ADD, "4A0202AA", (0x4A0202AA,)),
        (ADD, ".long 0xffffffff", (0xFFFFFFFF,)),
        (ADD_LITERAL, "v_add_i32 v1, vcc, 1.5, v1", (0x4A0202FF, 0x3FC00000)),
        (ADD_LITERAL, "v_add_i32 v1, vcc, 42, v1", (0x4A0202AA,)),
        (ADD_LITERAL, "v_add_i32 v1, vcc, lit(42), v1", (0x4A0202FF, 42)),
        (ADD_LITERAL, "v_add_f32 v0, -v1, |v2| clamp", (0xD2060A00, 0x20020501)),
        (MULTIPLY, "v_mov_b32 v1, v2", (0xD3020001, 0x02000102)),
        (MULTIPLY, "s_mov_b32 s0, 1", (0xBE800381,)),
        (ADD, "v_add_i32 v1, vcc, 65, v1", (0x4A0202FF, 65)),
        (MULTIPLY, "v_mul_lo_u32 v7, v1, v2", (0xD2D20007, 0x02020501)),
        (MULTIPLY, "v_mul_hi_u32 v1, v1, v2", (0xD2D40001, 0x02020501)),
        (WAIT, "s_waitcnt vmcnt(1) & lgkmcnt(0)", (0xBF8C1071,)),
    ],
)
def test_only_what_differs_is_written(old, text, new):
    assert retyped(old, text) == dwords(*new)


@pytest.mark.parametrize(
    ("old", "text", "reason"),
    [
        (ADD, "v_add_i33 v1, vcc, 1, v1", "Did you mean v_add_i32"),
        (ADD, "v_add_i32 v1, vcc, 1", "takes 4 operands (VDST, vcc, SRC0, VSRC1)"),
        (ADD, "v_mov_b32 v256, 0", "VDST reaches v0 to v255"),
        (ADD, "s_mov_b64 s[1:2], 0", "multiple of 2"),
        (ADD, "s_mov_b64 s0, 0", "takes 2 registers here, as in s[0:1]"),
        (ADD, "", "An instruction is needed"),
        (ADD_LITERAL, "s_add_u32 s0, 100, 200", "two different literals"),
        (ADD_LITERAL, "v_mov_b32 v0, 0x100000000", "does not fit"),
        (ADD_LITERAL, "v_rcp_f64_e32 v[0:1], 0.1", "holds only the upper 32"),
        (MULTIPLY, "v_mul_lo_u32 v1, 100, v2", "SRC0 of VOP3 cannot have here"),
        (MULTIPLY, "buffer_load_dword v0, off, s[0:3], 0 offset:4096", "0 to 4095"),
        (WAIT, "s_waitcnt vmcnt(16)", "0 to 15"),
    ],
)
def test_refusals_give_the_reason(old, text, reason):
    with pytest.raises(EditError, match=re.escape(reason)):
        retyped(old, text)


def test_a_branch_takes_a_label():
    branch = instruction_set("gfx600").decode(dwords(0xBF820000))
    assert retype(branch, "s_cbranch_scc0 top", {"top": -8}.get) == dwords(0xBF84FFFD)


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_the_same_text_in_another_spelling_changes_no_bit(processor):
    for instruction in plausible_instructions(instruction_set(processor), step=3):
        assert retype(instruction, instruction.text.replace(", ", " , ")) == instruction.data, instruction.text


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_mangled_text_is_refused_or_gives_whole_dwords(processor):
    generator = random.Random(processor)
    for instruction in plausible_instructions(instruction_set(processor), step=4):
        text, at = instruction.text, generator.randrange(len(instruction.text.split()[0]), len(instruction.text) + 1)
        mangled = (
            text[:at]
            + generator.choice([*"[](),:|-.9x ", "::", "1e999", "²", ""])
            + text[at + generator.randrange(3) :]
        )
        try:
            assert len(retype(instruction, mangled)) % 4 == 0
        except EditError as error:
            assert str(error).rstrip("?").rstrip(".") != str(error), mangled


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_nothing_of_the_old_text_shows_through(processor):
    isa = instruction_set(processor)
    for old, new in zip(plausible_instructions(isa, 1, step=3), plausible_instructions(isa, 2, step=3), strict=True):
        try:
            afresh, over_old = (isa.decode(encode(isa, new.text, like)) for like in (None, old))
        except EditError:
            continue
        # The sizes of image operands also depend on D16, which some opcodes hide.
        assert over_old.text == afresh.text or new.text.startswith("image"), old.text


@pytest.mark.parametrize(
    ("processor", "text", "culprit", "reason"),
    [
        ("gfx900", "  v_addd_f32 v0, v1, v2", "v_addd", "Did you mean v_add_f32"),
        ("gfx900", "v_fma_f32_e32 v0, v1, v2, v3", "v_fma", "lacks that encoding"),
        ("gfx900", "v_add_f32 v0, s0, s1", "s1", "reads 2: s0, s1"),
        ("gfx900", "v_add_f32 v0, /* a */ v[1:2], v2", "v[1:2]", "takes 1 register here"),
        ("gfx900", "v_add_f32 v0, v1, v2 clmap", "clmap", "Did you mean clamp"),
        ("gfx900", "v_add_f32 v0, v1, v2 mul:3", "mul:3", "Did you mean mul:"),
        ("gfx900", "ds_read_b32 v0, v1 offset:1 offset:2", "offset:2", "given twice"),
        ("gfx900", "s_mov_b32 s0, 1/0", "1/0", "divides by zero"),
        ("gfx900", "s_branch nowhere", "nowhere", "no label"),
        ("gfx900", "s_nop 0; s_nop 1", ";", "would be lost"),
        ("gfx900", ".long 1, zwei", "zwei", "not a whole number"),
        ("gfx90a", "v_add_f64 v[0:1], v[3:4], v[0:1]", "v[3:4]", "multiple of 2"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v5", "v5", "differ modulo 4"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mvo_b32 v1, v2", "v_dual_mvo", "Did you mean"),
    ],
)
def test_a_mistake_has_its_column(processor, text, culprit, reason):
    with pytest.raises(SourceError, match=re.escape(reason)) as caught:
        encode(instruction_set(processor), text)
    assert caught.value.column == text.index(culprit) + 1


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_the_quick_way_and_the_general_way_agree(processor):
    def outcome(text):
        try:
            return encode(isa, text)
        except SourceError as error:
            return error.reason

    isa = instruction_set(processor)
    for instruction in plausible_instructions(isa, 3, step=5):
        assert outcome(instruction.text) == outcome(f"{instruction.text} // not plain"), instruction.text


def test_completions_and_signatures():
    isa = instruction_set("gfx900")
    assert completions(isa, "V_ADD_F") == ["v_add_f16", "v_add_f32", "v_add_f64"]
    assert completions(isa, "v_add_f32_e") == ["v_add_f32_e32", "v_add_f32_e64"]
    assert completions(isa, "x") == []
    assert signature(isa, "v_add_f32") == "v_add_f32_e32 VDST, SRC0, VSRC1"
    assert signature(isa, "v_add") == ""


@pytest.mark.parametrize("processor", ["gfx1200", "gfx1250"])
def test_halves_are_taken_as_later_compilers_write_them(processor):
    isa = instruction_set(processor)
    assert isa.decode(encode(isa, "v_add_nc_u16 v3.h, v3.h, v9.l")).text == "v_add_nc_u16 v3, v3, v9 op_sel:[1,0,1]"


def test_gfx1170_has_the_matrices_and_the_names_of_gfx12():
    """The words are those that LLVM 23 reads so."""
    wave32, wave64 = instruction_set("gfx1170"), instruction_set("gfx1170", 64)
    product = dwords(0xCC404000, 0x1C021908)
    assert wave32.decode(product).text == "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]"
    assert wave64.decode(product).text == "v_wmma_f32_16x16x16_f16 v[0:3], v[8:9], v[12:13], v[0:3]"
    assert wave32.decode(encode(wave32, "v_max_f32 v0, v1, v2")).text == "v_max_num_f32_e32 v0, v1, v2"
    assert len(encode(wave32, "v_dual_mov_b32 v1, v0 :: v_dual_mov_b32 v0, v4")) == 8


def test_both_operations_may_read_one_vgpr_on_gfx12():
    """As in the code for gfx1200 that bitsandbytes ships."""
    text = "v_dual_mul_f32 v29, v26, v37 :: v_dual_mul_f32 v26, v26, v40"
    assert encode(instruction_set("gfx1200"), text) == dwords(0xC8C64B1A, 0x1D1A511A)
