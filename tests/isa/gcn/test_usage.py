import pytest

from calview.isa.gcn import instruction_set
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.usage import scalar_source_warning


def with_field(processor, text, name, code):
    isa = instruction_set(processor)
    old = isa.decode(encode(isa, text))
    return isa.decode_word(old.form.layout.fields[name].insert(old.word, code))


@pytest.mark.parametrize(
    ("processor", "text", "field", "code", "warning"),
    [
        ("gfx900", "v_fma_f32 v0, s0, v0, 1.0", "SRC1", 0, ""),
        ("gfx900", "v_fma_f32 v0, s0, v0, v0", "SRC1", 1, "reads 2 scalar"),
        ("gfx900", "v_cndmask_b32_e32 v0, v0, v0, vcc", "SRC0", 0, "reads 2 scalar"),
        ("gfx1030", "v_fma_f32 v0, s0, v0, v0", "SRC1", 1, ""),
        ("gfx1030", "v_fma_f32 v0, s0, v0, 0x1234", "SRC1", 1, "reads 3 scalar"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2", "SRCY0", 256 + 5, "one VGPR bank"),
    ],
)
def test_a_field_that_breaks_a_rule_is_warned_of(processor, text, field, code, warning):
    said = scalar_source_warning(with_field(processor, text, field, code))
    assert warning in said
    assert bool(said) == bool(warning)


def test_an_instruction_that_breaks_a_rule_can_be_kept():
    broken = with_field("gfx900", "v_fma_f32 v0, s0, v0, v0", "SRC1", 1)
    assert encode(broken.isa, broken.text.upper(), broken) == broken.data
