import random

import pytest

from calview.gpu.processors import all_gpus, family_gpus
from calview.isa.gcn import NoTableError, has_table, instruction_set
from tests.isa.gcn.samples import MODELS, dwords


def texts(processor, *words, wave_size=None):
    return [row.text for _, row in instruction_set(processor, wave_size).disassemble(dwords(*words))]


def test_inline_constants_and_literals():
    assert texts("gfx600", 0x4A000000, 0x4A0202BF, 0x4A0202FF, 0x63) == [
        "v_add_i32_e32 v0, vcc, s0, v0",
        "v_add_i32_e32 v1, vcc, 63, v1",
        "v_add_i32_e32 v1, vcc, 0x63, v1",
    ]


def test_a_literal_that_could_be_inline_says_so():
    assert texts("gfx900", 0x7E0202FF, 0) == ["v_mov_b32_e32 v1, lit(0x0)"]


def test_lane_masks_follow_the_wave_size():
    select = 0xD5010000, 0x00120300
    assert texts("gfx1030", *select) == ["v_cndmask_b32_e64 v0, v0, v1, s4"]
    assert texts("gfx1030", *select, wave_size=64)[0].endswith("s[4:5]")


def test_gfx12_shows_the_upper_halves_that_llvm_drops():
    assert texts("gfx1200", 0x64020302, 0xD5324801, 0x00020503) == [
        "v_add_f16_e32 v1, v2, v1",
        "v_add_f16_e64 v1.h, v3.h, v2",
    ]


def test_an_unknown_word_is_raw_and_decoding_goes_on():
    assert texts("gfx900", 0xFFFFFFFF, 0xBF810000) == [".long 0xffffffff", "s_endpgm"]


def test_an_instruction_that_is_cut_short_is_raw():
    rows = instruction_set("gfx600").disassemble(dwords(0x4A0202FF) + b"\x63")
    assert [(row.text, row.known) for _, row in rows] == [(".long 0x4a0202ff", False), (".byte 0x63", False)]


def test_the_scale_prefix_joins_a_matrix_instruction_even_after_standing_alone():
    prefix, matrix = (0xD3AC0000, 0x0002974C), (0xD3AD0C0A, 0x8202450A)
    mnemonics = [text.split()[0] for text in texts("gfx950", *prefix, *prefix, *matrix)]
    assert mnemonics == ["v_mfma_ld_scale_b32", "v_mfma_scale_f32_16x16x128_f8f6f4"]


def test_only_the_zero_word_is_v_illegal():
    assert texts("gfx1100", 0, 1) == ["v_illegal", ".long 0x00000001"]


def test_the_outline_has_boundaries_and_branch_targets():
    boundaries = instruction_set("gfx600").boundaries(dwords(0xBF840002, 0x4A0202FF, 0xBF820000, 0xBF82FFFC))
    assert (list(boundaries.starts), boundaries.branches) == ([0, 4, 12], {0: 12, 12: 0})


def test_a_processor_without_a_table_is_not_guessed_at():
    with pytest.raises(NoTableError, match="gfx1310"):
        instruction_set("gfx1310")


def test_every_processor_up_to_gfx12_has_a_table():
    lacking = {gpu.family for gpu in (*all_gpus(), *family_gpus()) if not gpu.is_terascale and not has_table(gpu.name)}
    assert lacking == {"gfx13"}


@pytest.mark.parametrize("processor", MODELS)
def test_random_bytes_are_covered_once_and_never_raise(processor):
    isa, code = instruction_set(processor), random.Random(processor).randbytes(12003)
    rows = list(isa.disassemble(code))
    assert [offset + len(row.data) for offset, row in rows] == [*isa.boundaries(code).starts[1:], len(code)]
    assert all(row.text == isa.decode(code, offset).text for offset, row in rows)
