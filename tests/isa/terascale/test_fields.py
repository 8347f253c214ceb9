import random

import pytest

from calview.core.errors import EditError
from calview.isa.terascale import FAMILIES, look_up
from calview.isa.terascale.instructions import decode_alu, decode_control_flow, decode_fetch
from calview.isa.terascale.text import instruction_text
from tests.isa.cal_samples import words
from tests.support import shared_file

BIT_FIELD_EXTRACT = words(0x80002001, 0x0000A002)


def field(instruction, name):
    return next(field for field in instruction.fields if field.name == name)


def parse(instruction, name, text):
    return field(instruction, name).codec.parse(text, field(instruction, name).width)


def random_instructions(family, count):
    chance = random.Random(3)
    for _ in range(count):
        data = bytearray(chance.randbytes(16))
        yield from (decode(family, data, 0) for decode in (decode_alu, decode_control_flow, decode_fetch))
        data[0], data[5], data[6] = 2, data[5] & 0x7F, data[6] & 0xFC  # Rare by chance: memory reads, and OP2.
        yield from (decode(family, data, 0) for decode in (decode_alu, decode_fetch))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_field_edit_reads_back_and_touches_no_other_bit(family):
    chance = random.Random(5)
    for instruction in random_instructions(family, 120):
        assert instruction_text(instruction)
        fields = instruction.fields
        assert sum(field.mask for field in fields).bit_count() == sum(field.width for field in fields)
        for each in fields:
            code = chance.getrandbits(each.width)
            word = each.insert(instruction.word, each.codec.parse(each.codec.show(code, each.width), each.width))
            assert each.extract(word) == code
            assert not (word ^ instruction.word) & ~each.mask
            assert each.about.endswith(".")


@pytest.mark.parametrize("family", FAMILIES)
def test_every_choice_can_be_typed(family):
    for each in {each for instruction in random_instructions(family, 200) for each in instruction.fields}:
        for choice in each.codec.choices(each.width):
            assert each.codec.parse(choice.name, each.width) == choice.code, (each.name, choice)


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("ALU_INST", "bfi_int", 6),
        ("ALU_INST", "MULADD_e", 24),
        ("SRC0_SEL", "R42", 42),
        ("SRC0_SEL", "T0", 127),
        ("SRC0_SEL", "kc1[3]", 163),
        ("SRC0_SEL", "1", 250),
        ("SRC0_SEL", "1.0", 249),
        ("SRC0_SEL", "raw:170", 170),
        ("DST_GPR", "R9", 9),
        ("DST_GPR", "9", 9),
        ("DST_CHAN", "w", 3),
    ],
)
def test_values_are_typed_as_listings_show_them(name, text, code):
    assert parse(decode_alu("evergreen", BIT_FIELD_EXTRACT, 0), name, text) == code


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ALU_INST", "ADD_INT", "class ALU_OP2"),
        ("ALU_INST", "MULADD_INT24", "Evergreen has no MULADD_INT24; Cayman does"),
        ("ALU_INST", "BFI_IMT", "Did you mean BFI_INT"),
        ("SRC0_SEL", "42", "literal after the bundle"),
        ("SRC0_SEL", "-R1.x", "fields of their own"),
        ("SRC0_SEL", "raw:512", "0 to 511"),
        ("DST_GPR", "R128", "R0 to R127"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_reason(name, text, message):
    with pytest.raises(EditError, match=message):
        parse(decode_alu("evergreen", BIT_FIELD_EXTRACT, 0), name, text)


@pytest.mark.parametrize(
    ("family", "decode", "dwords", "text"),
    [
        ("r700", decode_alu, (0xC0203305, 0x80200C91), "MOV R1.x, -|C5[A0.x].x| (!p) CLAMP"),
        ("r700", decode_control_flow, (0xC000A03C, 0x94000688), "EXP_DONE: POS0, R1"),
        ("evergreen", decode_control_flow, (0x01012004, 0x9400300F), "MEM_SCRATCH_WRITE_IND: [4+R2.x].xy__, R2"),
        ("evergreen", decode_fetch, (0x08A00C02, 0x4003, 0xFF8, 0), "GDS_ADD_RET R3.x___, R1.zyz, R0"),
        ("evergreen", decode_fetch, (0x27, 0xF00D1001, 0x68800000, 0), "GET_GRADIENTS_H_FINE R1, R0, t0, s0"),
        ("cayman", decode_alu, (0x80000001, 0x00406600), "MOVA_INT CF_IDX0, R1.x"),
    ],
)
def test_text_of_what_llvm_does_not_make(family, decode, dwords, text):
    assert " ".join(instruction_text(decode(family, words(*dwords), 0)).split()).startswith(text)


def test_every_opcode_of_the_reference_table_is_known_by_its_name():
    rows = [line.split("\t") for line in shared_file("facts/isa/opcodes-terascale.tsv").read_text().splitlines()]
    for family, kind, code, name, *_ in (row for row in rows if row[0] in FAMILIES and row[1] != "ALU_SRC"):
        (term,) = (term for term in look_up(name, family) if term.kind.endswith(f"class {kind}"))
        assert dict(term.details)["Opcode"].startswith(f"{code} ")


def test_look_up_tells_families_apart():
    (term,) = look_up("muladd")
    assert ("Opcode", "16 (R600, R700)") in term.details
    assert ("Opcode", "20 (Evergreen, Cayman)") in term.details
    assert not look_up("BFI_INT", "r700")
    assert [choice.name for choice in look_up("omod")[0].values[0][1]] == ["OFF", "*2", "*4", "/2"]
    assert look_up("PV")[0].kind == "TeraScale ALU source"
