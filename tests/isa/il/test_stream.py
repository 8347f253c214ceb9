import random
import re

import pytest

from calview.core.errors import EditError
from calview.isa.il import decode_stream, instruction_text, look_up
from calview.isa.il.tables import opcodes
from tests.isa.cal_samples import IL, code_sections, words
from tests.support import corpus_file, corpus_files

HEADER = (0, 0x10200)
END = 40
MOVE = (71, 0x40000, 0x40001)


def listing_line(instruction):
    return "    " * instruction.depth + instruction_text(instruction)


def lines(*dwords):
    return [listing_line(instruction) for instruction in decode_stream(words(*dwords), whole=False).instructions]


def assert_tokens_tile(stream):
    position = 0
    for token in (token for instruction in stream.instructions for token in instruction.tokens):
        assert token.offset == position
        position += token.size
    assert position == stream.end


@pytest.mark.parametrize("path", corpus_files("*drv923*", "*drv938*", "cal-extracted-cypress*", "*image2dcopy*"))
def test_real_streams_end_exactly_on_end(path):
    sections = list(code_sections(path, IL))
    assert sections
    for code in sections:
        stream = decode_stream(code)
        assert (stream.problem, stream.end, stream.instructions[-1].name) == ("", len(code), "end")
        assert_tokens_tile(stream)
        assert all(instruction.depth == 1 for instruction in stream.instructions if instruction.name == "ret")


def test_text_is_spelt_as_in_amds_own_amdil_section():
    """No file has both tokens and text, but every kernel starts with the same macro and constants."""
    theirs = corpus_file("ocl12-hainan-64-drv2527-ethash-pascal.bin").read_bytes().decode("latin-1")
    (code,) = code_sections(corpus_file("cal-extracted-cypress-vectoradd.elf"), IL)
    ours = [instruction_text(instruction) for instruction in decode_stream(code).instructions]
    assert "\n".join(ours[:6]) in theirs
    assert "{}\n{} {}\n{}\n".format(*ours[7:11]) in theirs


@pytest.mark.parametrize(
    ("dwords", "text"),
    [
        ((0x0046007E, 0x610001, 0x05), "dcl_input_usage(generic)_interp(linear) v1.xy__"),
        ((0x0080007E, 0x160000), "dcl_input_usage(position)_interp(linear_noperspective) vWinCoord0"),
        ((0x0002007D, 0x220000), "dcl_output_usage(color) o0"),
        (
            (0x82030080, 0xB6400000),
            "dcl_resource_id(3)_type(2d,unnorm)_fmtx(uint)_fmty(uint)_fmtz(float)_fmtw(float)",
        ),
        ((71, 0x440000, 0x355, 0x440001, 0x103218), "mov_x2_sat r0, r1_neg(x)_abs"),
        ((71, 0x40000, 0x051F0002, 0x440003, 0x1111, 7), "mov r0, cb2[r3.y+7]"),
        ((71, 0x40000, 0x02210002, 0x210005), "mov r0, v[2][5]"),
        ((0x21020088, 0xFE03, 0x40000, 0x40001), "sample_resource(2)_sampler(1)_aoffimmi(1.5,-1.0,0.0) r0, r1"),
        ((0x80000076, 2, 1, 2), "dcl_cb icb[2]"),
        ((15, 1, 0x41001B68), ";h\\x1b"),
        ((18, 0x40000, 0x40001), "cos r0, r1  ; shape guessed"),
    ],
)
def test_text(dwords, text):
    assert lines(*dwords) == [text]


def test_blocks_are_indented():
    text = lines(113, 112, 0x40000, 6, 39, *MOVE, 41, 42, 42)
    assert [len(line) - len(line.lstrip()) for line in text] == [0, 4, 8, 4, 8, 4, 0, 0]


@pytest.mark.parametrize(
    ("dwords", "decoded", "message"),
    [
        ((*MOVE, 55, 1, END), 5, r"Opcode 55 \(kill\), at byte 0x14 .* unknown shape.* raw words"),
        ((9999, END), 2, "Opcode 9999, at byte 0x8"),
        (MOVE[:2], 2, "ends inside the instruction at byte 0x8"),
        (MOVE, 5, "without END"),
        ((END, 1), 3, "followed by 4 more bytes"),
        ((15, 0xFFFFFFFF, END), 2, "ends inside"),
        ((0x80000076, 0xFFFFFFFF, END), 2, "ends inside"),
        ((71, *[0x01040000] * 5000), 2, "nested more than"),
        ((71, 0x80040000, 0, 0, END), 2, "EXTENDED"),
    ],
)
def test_damage_is_reported(dwords, decoded, message):
    stream = decode_stream(words(*HEADER, *dwords))
    assert stream.end == 4 * decoded
    assert re.search(message, stream.problem)


def random_streams(count):
    chance = random.Random(11)
    for _ in range(count):
        opcode = chance.choice(list(opcodes())) | chance.getrandbits(16) << 16
        rest = [chance.getrandbits(chance.choice([2, 23, 23, 27, 32])) for _ in range(chance.randrange(30))]
        yield decode_stream(words(chance.getrandbits(9), chance.getrandbits(32), opcode, *rest))


def test_random_words_never_raise():
    for stream in random_streams(3000):
        assert_tokens_tile(stream)
        assert all(listing_line(instruction).isprintable() for instruction in stream.instructions)


def test_a_field_edit_reads_back_and_touches_no_other_bit():
    chance = random.Random(2)
    for stream in random_streams(500):
        for token in (token for instruction in stream.instructions for token in instruction.tokens):
            for field in (*token.fields, *(part for whole in token.fields for part in whole.parts)):
                code = chance.getrandbits(field.width)
                word = field.insert(token.word, field.codec.parse(field.codec.show(code, field.width), field.width))
                assert (field.extract(word), (word ^ token.word) & ~field.mask) == (code, 0)
                assert field.about.endswith(".")


def test_a_declaration_offers_every_usage_and_interpolation_mode():
    (instruction,) = decode_stream(words(126, 0x210000), whole=False).instructions
    usage, interpolation = instruction.tokens[0].fields[1].parts
    for field, count in ((usage, 25), (interpolation, 8)):
        choices = field.codec.choices(field.width)
        assert [field.codec.parse(choice.name, field.width) for choice in choices] == list(range(count))
        assert all(choice.about for choice in choices)


def test_an_opcode_is_set_by_name_only_to_one_of_its_shape():
    (instruction,) = decode_stream(words(*MOVE), whole=False).instructions
    codec = instruction.tokens[0].fields[0].codec
    assert [codec.parse(text, 16) for text in ("inot", "I_NOT", "64")] == [142, 142, 64]
    with pytest.raises(EditError, match="mad takes 1 destination, 3 sources"):
        codec.parse("mad", 16)


@pytest.mark.parametrize(
    ("word", "name", "value_counts"),
    [
        ("dcl_input", "dcl_input", [25, 8]),
        ("dcl_input_usage(generic)", "dcl_input", [25, 8]),
        ("dcl_input_position_interp", "dcl_input", [25, 8]),
        ("usage", "USAGE", [25]),
        ("Interp", "INTERP", [8]),
        ("linear_centroid", "linear_centroid", []),
        ("vWinCoord", "vWinCoord", []),
        ("vObjIndex0.x", "vObjIndex", []),
        ("dcl_resource", "dcl_resource", [14, 8]),
    ],
)
def test_look_up(word, name, value_counts):
    term = look_up(word)[0]
    assert (term.name, [len(choices) for _, choices in term.values]) == (name, value_counts)


@pytest.mark.parametrize("word", ["", "add_int", "sample_nonsense", "SQ_PGM_START_PS", "0x80001041"])
def test_look_up_leaves_other_words_alone(word):
    assert not look_up(word)
