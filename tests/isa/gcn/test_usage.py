import pytest

from calview.isa.gcn import GcnInstruction, instruction_set
from calview.isa.gcn.assembler import retype
from calview.isa.gcn.usage import scalar_source_warning


def instruction(isa, text):
    return isa.decode(retype(GcnInstruction(isa, None, 0, 20), text))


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
