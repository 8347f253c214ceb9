"""The two answers about live registers, on code where they differ."""

import pytest

from calview.reports.reading import reading_of
from tests.analysis.compiling import functions_in
from tests.recipes import assembled

ARMS = """
v_mov_b32 v1, 1
v_cmp_lt_u32 vcc, 7, v0
s_and_saveexec_b64 s[4:5], vcc
s_cbranch_execz done
v_mov_b32 v2, 5
v_add_u32 v1, v2, v0
done:
s_or_b64 exec, exec, s[4:5]
ds_write_b32 v0, v1
s_endpgm
"""


def reading(folder, code, gpu="gfx900"):
    return reading_of(functions_in(assembled(folder, gpu, code, {"next_free_sgpr": 8}))["k"].code).studied()


def test_a_masked_write_leaves_the_other_lanes_needed(tmp_path):
    arms = reading(tmp_path, ARMS)
    assert arms.live["v"][4] == 1, "for the compiler, v0 alone"
    assert "v1" in arms.needed_at(4)


def test_a_temporary_under_one_mask_is_free_outside_its_life(tmp_path):
    arms = reading(tmp_path, ARMS)
    assert [index for index in range(len(arms)) if "v2" in arms.needed_at(index)] == [5]


@pytest.mark.parametrize(
    ("gpu", "code", "register"),
    [
        ("gfx900", "v_mov_b32_sdwa v3, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", "v3"),
        ("gfx900", "v_writelane_b32 v3, s0, 1", "v3"),
        ("gfx900", "v_mac_f32 v3, v0, v0", "v3"),
        ("gfx900", "ds_read_u16_d16_hi v3, v0", "v3"),
        ("gfx803", "v_movrels_b32 v3, v4", "v7"),
        ("gfx900", "s_swappc_b64 s[30:31], s[4:5]", "v6"),
    ],
)
def test_what_an_instruction_keeps_or_may_read_is_needed(tmp_path, gpu, code, register):
    assert register in reading(tmp_path, f"{code}\nds_write_b32 v0, v3\ns_endpgm", gpu).needed_at(0)


def test_a_register_that_a_load_will_still_write_is_needed(tmp_path):
    loading = reading(tmp_path, "ds_read_b32 v3, v0\ns_nop 0\ns_waitcnt lgkmcnt(0)\ns_endpgm")
    assert ["v3" in loading.needed_at(index) for index in range(4)] == [False, True, True, False]
