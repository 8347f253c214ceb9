import pytest

from calview.isa.gcn import Instruction, highest_registers, instruction_set
from calview.isa.gcn.assembler import retype
from calview.isa.gcn.usage import scalar_source_warning


def instruction(isa, text):
    return isa.decode(retype(Instruction(isa, None, 0, 20), text))


def highest(processor, *lines):
    isa = instruction_set(processor)
    return highest_registers(isa, b"".join(instruction(isa, line).data for line in lines))


def test_each_file_counts_the_end_of_a_run():
    found = highest(
        "gfx90a",
        "s_load_dwordx4 s[8:11], s[0:1], 0x0",
        "global_load_dwordx2 a[4:5], v[2:3], off",
        "v_add_co_u32_e32 v1, vcc, ttmp3, v7",
    )
    assert found == {"s": (11, 0), "a": (5, 8), "v": (7, 16)}


def test_unused_fields_and_upper_halves_are_not_registers():
    assert highest("gfx1100", "v_mov_b16_e32 v2.h, v1.h", "s_nop 0")["v"].number == 2


def test_only_reachable_code_counts():
    lines = "s_branch 1", "v_mov_b32_e32 v90, 0", "v_mov_b32_e32 v3, 0", "s_endpgm", "v_mov_b32_e32 v80, 0"
    assert highest("gfx900", *lines) == {"v": (3, 8)}


@pytest.mark.parametrize(
    ("processor", "text", "is_too_many"),
    [
        ("gfx900", "v_fma_f32 v0, s0, s0, 1.0", False),
        ("gfx900", "v_fma_f32 v0, s0, s1, v0", True),
        ("gfx900", "v_cndmask_b32_e32 v0, s0, v0, vcc", True),
        ("gfx1030", "v_fma_f32 v0, s0, s1, v0", False),
        ("gfx1030", "v_fma_f32 v0, s0, s1, 0x1234", True),
    ],
)
def test_too_many_scalar_sources(processor, text, is_too_many):
    assert bool(scalar_source_warning(instruction(instruction_set(processor), text))) == is_too_many
