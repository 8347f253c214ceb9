import random
import re

import pytest

from calview.core.bitfields import field_codes
from calview.core.errors import EditError
from calview.isa.gcn import instruction_set
from calview.isa.gcn.fields import fields_of
from tests.isa.gcn.samples import ONE_OF_EACH_TABLE, dwords, plausible_instructions

NOP = 0xBF800000
ADD, ADD_LITERAL = ("gfx600", 0x4A0202BF), ("gfx600", 0x4A0202FF, 0x63)
NEGATED = ("gfx600", 0xD2060000, 0x20020501)
SHIFTED = ("gfx900", 0x7E0002FA, 0xFF011101)


def decode(processor, *words):
    return instruction_set(processor).decode(dwords(*words))


def field_named(instruction, name):
    fields = fields_of(instruction)
    return next(field for field in [*fields, *(part for field in fields for part in field.parts)] if field.name == name)


def test_fields_hold_the_codes():
    instruction = decode(*ADD_LITERAL)
    codes = {"SRC0": 255, "VSRC1": 1, "VDST": 1, "OP": 37, "ENCODING": 0, "LITERAL": 99}
    assert field_codes(fields_of(instruction), instruction.word) == codes


@pytest.mark.parametrize(
    ("old", "name", "shown", "meaning"),
    [
        (ADD, "SRC0", "63", "raw:191"),
        (ADD, "OP", "v_add_i32", "VOP2 opcode 37"),
        (ADD_LITERAL, "SRC0", "0x63", "raw:255, in LITERAL"),
        (("gfx600", 0x7E0002FF, 0x3FC00000), "LITERAL", "0x3FC00000", "1069547520, or 1.5 as a float"),
        (NEGATED, "NEG", "1", "-v1"),
        (SHIFTED, "SRC0", "v1", "raw:250, in DPP_SRC0"),
        (SHIFTED, "DPP_CTRL", "273", "row_shr:1"),
    ],
)
def test_a_field_shows_both_forms(old, name, shown, meaning):
    instruction = decode(*old)
    field = field_named(instruction, name)
    code = field.extract(instruction.word)
    assert (field.codec.show(code, field.width), field.codec.meaning(code)) == (shown, meaning)


@pytest.mark.parametrize(
    ("old", "name", "text", "new"),
    [
        (ADD, "SRC0", "42", (0x4A0202AA,)),
        (ADD, "SRC0", "raw:170", (0x4A0202AA,)),
        (ADD, "SRC0", "v3", (0x4A020303,)),
        (ADD, "SRC0", "vcc", (0x4A02026A,)),
        (ADD, "SRC0", "0.5", (0x4A0202F0,)),
        (ADD, "SRC0", "-1", (0x4A0202C1,)),
        (ADD, "OP", "v_sub_i32", (0x4C0202BF,)),
        (ADD, "OP", "38", (0x4C0202BF,)),
        (ADD_LITERAL, "SRC0", "1000", (0x4A0202FF, 1000)),
        (ADD_LITERAL, "SRC0", "42", (0x4A0202AA, NOP)),
        (ADD_LITERAL, "LITERAL", "1.0", (0x4A0202FF, 0x3F800000)),
        (ADD_LITERAL, "LITERAL", "-2", (0x4A0202FF, 0xFFFFFFFE)),
        (NEGATED, "SRC0", "v9", (0xD2060000, 0x20020509)),
        (NEGATED, "OMOD", "div:2", (0xD2060000, 0x38020501)),
        (SHIFTED, "SRC0", "v9", (0x7E0002FA, 0xFF011109)),
        (SHIFTED, "DPP_CTRL", "row_mirror", (0x7E0002FA, 0xFF014001)),
        (("gfx600", 0xBE800402), "SSRC0", "s6", (0xBE800406,)),
        (("gfx900", 0xBF8C0F70), "VM_CNT", "17", (0xBF8C4F71,)),
    ],
)
def test_an_edit(old, name, text, new):
    assert field_named(decode(*old), name).codec.edit(text) == dwords(*new)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("SRC0", "65", "65 needs a literal dword"),
        ("SRC0", "raw:255", "needs a literal dword"),
        ("SRC0", "raw:512", "0 to 511"),
        ("SRC0", "vcc_low", "Did you mean vcc_lo"),
        ("VDST", "s0", "VDST takes a VGPR"),
        ("VDST", "3", "write raw:3"),
        ("OP", "v_mad_f32", "exists in VOP3, not in VOP2"),
        ("OP", "v_madak_f32", "needs a literal dword"),
        ("OP", "60", "no instruction of this processor"),
    ],
)
def test_a_refusal_gives_the_reason(name, text, reason):
    with pytest.raises(EditError, match=re.escape(reason)):
        field_named(decode(*ADD), name).codec.edit(text)


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_an_edit_reads_back_and_touches_no_other_bit(processor):
    isa, generator, edits = instruction_set(processor), random.Random(processor), 0
    for old in plausible_instructions(isa, step=5):
        for field in fields_of(old):
            code = generator.getrandbits(field.width)
            wanted = isa.decode_word(field.insert(old.word, code))
            if wanted.known and wanted.size == old.size:
                assert field.codec.edit(field.codec.show(code, field.width)) == wanted.data, (
                    old.text,
                    field.name,
                    code,
                )
                edits += 1
    assert edits > 1000


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_the_fields_of_random_words_are_described_and_apart(processor):
    isa, generator = instruction_set(processor), random.Random(processor)
    noisy = (
        old.word ^ generator.getrandbits(160) & ~old.form.layout.selector for old in plausible_instructions(isa, step=7)
    )
    for instruction in map(isa.decode_word, noisy):
        claimed = 0
        for field in fields_of(instruction):
            code = field.extract(instruction.word)
            assert field.about.endswith(".")
            assert field.codec.parse(field.codec.show(code, field.width), field.width) == code
            assert field.codec.allowed(field.width) and isinstance(field.codec.meaning(code), str)
            assert not claimed & field.mask
            claimed |= field.mask
