"""Text to bytes. LLVM assembles no TeraScale, so the judges are what llc compiles and what AMD's compiler did."""

import random
import re
import struct

import pytest

import calview
from calview.core.errors import SourceError
from calview.core.walking import find_all
from calview.formats.code.terascale import TeraScaleCode
from calview.isa.terascale import FAMILIES, assemble, decode_program, needs, source_text
from calview.isa.terascale.fragments import AMD_PADDING
from calview.isa.terascale.reference import example_of
from calview.isa.terascale.syntax.reader import read_source
from calview.isa.terascale.tables import opcodes
from tests.isa.terascale.lines import list_program
from tests.isa.terascale.meaning import is_legal, results
from tests.isa.terascale.random_shaders import compile_random
from tests.isa.terascale.shaders import PROCESSORS, compile_shaders
from tests.support import corpus_files

COMPILED_FOR = ["r700", "evergreen", "cayman"]


def struck(text):
    """Without addresses, labels, counts, slots and bank swizzles."""
    return re.sub(r" \w*ADDR\([.\w]+\)|^\S+:$| CNT\(\d+\)|\b[xyzwt]: |\b(VEC|SCL)_\d+", " ", text, flags=re.M)


def assert_comes_back(family, code):
    text = source_text(family, code)
    assert ".long" not in text and "UNCHECKED" not in text
    assert assemble(family, text) == code
    again = assemble(family, struck(text))
    assert is_legal(family, again) and results(family, again) == results(family, code)


def texts(family, source):
    return [" ".join(line.text.split()) for line in list_program(decode_program(family, assemble(family, source)))]


@pytest.mark.parametrize("family", COMPILED_FOR)
def test_what_llc_compiles_comes_back_with_its_counts(family, tmp_path):
    for code, gprs, stack in compile_random(PROCESSORS[family], range(5), tmp_path):
        assert_comes_back(family, code)
        assert needs(family, code) == (gprs, stack)


@pytest.mark.parametrize("family", COMPILED_FOR)
def test_every_kind_of_instruction_from_llc_comes_back(family, tmp_path):
    for code in find_all(calview.open(compile_shaders(family, tmp_path)[0]).root, TeraScaleCode):
        assert_comes_back(family, code.data)


@pytest.mark.parametrize("path", corpus_files("ocl12-cypress*"))
def test_amds_kernels_come_back_from_source_and_from_the_listing(path, cli):
    for code in find_all(calview.open(path).root, TeraScaleCode):
        text = source_text("evergreen", code.data)
        assert ".long" not in text and "UNCHECKED" not in text and assemble("evergreen", text) == code.data
        # A listing does not show the fourth word of a fetch, which is padding.
        pasted = assemble("evergreen", cli("disasm", path, code.path).out)
        assert pasted == code.data.replace(struct.pack("<I", AMD_PADDING), bytes(4))


@pytest.mark.parametrize("family", FAMILIES)
def test_no_bit_is_lost_in_text(family):
    """Whatever is flipped, and even if that leaves raw words."""
    chance = random.Random(family)
    code = assemble(
        family, "TEX:\nSAMPLE R1, R0, t0, s0\nALU:\nMUL R0.x, R1.x, 3.0\nEXP_DONE: PIX0, R0\nEND_OF_PROGRAM"
    )
    as_words = 0
    for _ in range(100):
        flipped = (int.from_bytes(code, "little") ^ 1 << chance.randrange(8 * len(code))).to_bytes(len(code), "little")
        text = source_text(family, flipped)
        assert assemble(family, text) == flipped
        as_words += "raw words" in text
    assert as_words < 30


def test_slots_literals_swizzles_and_locks_are_worked_out():
    source = """ALU:
      * ADD R0.x, R1.x, R2.x
        ADD R0.y, R3.x, 2.5
        SIN R0.z, CB2[37].w
        END_OF_PROGRAM"""
    assert texts("evergreen", source) == [
        "ALU: ADDR(2) CNT(4) KCACHE0(CB2:32-47)",
        "ADD R0.x, R1.x, R2.x",
        "ADD R0.y, R3.x, (0x40200000, 2.500000000e+00f).x VEC_201",
        "SIN R0.z, KC0[5].w",
        "NOP END_OF_PROGRAM",
    ]


def test_the_spellings_of_amds_listings_are_taken():
    theirs = """00 ALU_PUSH_BEFORE: ADDR(32) CNT(3)
          0  t: I_TO_F  ____,  R1.x
          1  y: MUL_e   ____,  R0.x,  PS0
          2  x: PREDNE  ____,  PV1.y,  0.0f  UPDATE_EXEC_MASK UPDATE_PRED
    01 TEX: ADDR(48) CNT(1) VALID_PIX
          3  FETCH R0.x___, R0.y, b129  MEGA(4)
             FETCH_TYPE(NO_INDEX_OFFSET)
    02 POP (1) ADDR(3)
    03 EXP_DONE: PIX0, R0.xyzw  BURSTCNT(2)
    END_OF_PROGRAM"""
    listed = texts("r700", theirs)
    assert listed[2:4] == ["MUL_IEEE ____, R0.x, PS", "PRED_SETNE ____, PV.y, 0.0f UPDATE_EXEC_MASK UPDATE_PRED"]
    assert listed[4:7] == [
        "TEX: ADDR(48) CNT(1) VPM",
        "VFETCH R0.x___, R0.y, fc129 MEGA(4) FETCH_TYPE(NO_INDEX_OFFSET)",
        "POP POP_CNT(1) ADDR(3)",
    ]
    with pytest.raises(SourceError, match="not bundle 0"):
        assemble("r700", theirs.replace("PV1.y", "PV0.y"))


def test_a_negative_float_is_a_literal_where_the_opcode_takes_integers():
    listed = texts("evergreen", "ALU:\nCNDE R0.x, R1.x, -1.0, 0\nCNDE_INT R0.x, R1.x, -1.0, 0\nEND_OF_PROGRAM")
    assert "-1.0f" in listed[1] and "0xBF800000" in listed[2]
    code = assemble("evergreen", "ALU:\nCNDE_INT R0.x, R1.x, 1.0, 0 SRC1_NEG\nEND_OF_PROGRAM")
    assert ".long" not in source_text("evergreen", code)


def test_a_third_window_of_constants_gets_its_extension():
    source = "ALU:\nMOV R0.x, CB0[0].x\nMOV R0.y, CB1[0].x\nMOV R0.z, CB2[0].x\nEND_OF_PROGRAM"
    listed = texts("evergreen", source)
    assert listed[0].startswith("ALU_EXT") and "CB2:0-15" in listed[0] and listed[4] == "MOV R0.z, KC2[0].x"
    with pytest.raises(SourceError, match="can lock 2 windows"):
        assemble("r700", source)


@pytest.mark.parametrize(
    ("family", "bundle", "rule"),
    [
        ("evergreen", "SIN R0.x, R1.x | COS R0.y, R1.x", "needs slot t"),
        ("evergreen", "x: SIN R0.x, R1.x", "only in the t slot"),
        ("evergreen", "y: MOV R0.x, R1.x", "only channel y"),
        ("cayman", "t: MOV R0.x, R1.x", "no t slot"),
        ("cayman", "x: SIN R0.x, R1.x", "slots x, y and z together"),
        ("evergreen", "DOT4 R0.x, R1.x, R2.x", "slots x, y, z and w together"),
        ("evergreen", "MOV R0.x, R1.x | MOV R0.x, R2.x", "write R0.x twice"),
        ("evergreen", "ADD R0.x, R1.x, R2.x | ADD R0.y, R3.x, R4.x", "three registers in a channel"),
        ("evergreen", "ADD R0.x, CB0[0].x, CB0[1].x | MOV R0.y, CB0[2].x", "two halves of constants"),
        ("evergreen", "MULADD R0.x, 2.0, 3.0, 4.0 | ADD R0.y, 5.0, 6.0", "four literals"),
        ("evergreen", "MOV R0.x, PV.x", "first of its clause"),
        ("evergreen", "ADD R0.x, R1.x, R2.x VEC_012 | ADD R0.y, R3.x, R1.y VEC_012", "swizzles clash"),
        ("r700", "BFI_INT R0.x, R1.x, R2.y, R3.z", "R700 has no BFI_INT"),
        ("evergreen", "MULAD R0.x, R1.x, R2.y, R3.z", "Did you mean"),
    ],
)
def test_an_illegal_bundle_is_refused_with_its_rule(family, bundle, rule):
    with pytest.raises(SourceError, match=rule) as refusal:
        assemble(family, "ALU:\n* " + bundle.replace(" | ", "\n") + "\nEND_OF_PROGRAM")
    assert refusal.value.line in (2, 3)


@pytest.mark.parametrize(
    ("source", "reason", "line"),
    [
        ("ALU:\nMOV R0.x, 1", "does not end", 1),
        ("MOV R0.x, 1\nEND_OF_PROGRAM", "belongs in an ALU clause", 1),
        ("JUMP nowhere\nEND_OF_PROGRAM", "no label", 1),
        ("ALU:\nEND_OF_PROGRAM", "has no instructions", 1),
        ("ALU:\n" + "MOV R0.x, R1.x\n" * 129 + "END_OF_PROGRAM", "holds 128 slots", 130),
        ("ALU:\n0 MOV R0.x, 1\n* MOV R1.x, 0\n1 MOV R2.x, PV.x\nEND_OF_PROGRAM", "another bundle now stands", 4),
        ("ALU:\nMOV R0.x, (0x40000000, 3.0f).x\nEND_OF_PROGRAM", "is 2.0 as a float", 2),
    ],
    ids=range(7),
)
def test_a_mistake_has_its_line(source, reason, line):
    with pytest.raises(SourceError, match=reason) as refusal:
        assemble("evergreen", source)
    assert refusal.value.line == line


@pytest.mark.parametrize(
    ("line", "slots"), [("MULLO_INT R1.y, R0.x, 7", "xyzw"), ("SIN R1.y, R0.x", "xyz"), ("SIN R1.w, R0.x", "xyzw")]
)
def test_on_cayman_one_line_stands_for_all_slots_of_a_transcendental(line, slots):
    name, destination, sources = line.split(" ", 2)
    lines = (f"{slot}: {name} {destination if slot == destination[-2] else '____,'} {sources}" for slot in slots)
    assert assemble("cayman", line, is_whole=False) == assemble("cayman", "\n".join(lines), is_whole=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_example_of_each_opcode_assembles(family):
    for opcode in opcodes(family).values():
        if (example := example_of(opcode)) and opcode.slots not in ("two", "four"):
            assert opcode.name in read_source(family, example).statements[0].name or opcode.kind == "RAT"


@pytest.mark.parametrize(
    ("family", "text", "words"),
    [
        ("evergreen", "ALU:\nMAD R1.x, R0.x, R0.y, R0.z", "Write MULADD."),
        ("evergreen", "v_mov_b32 v0, 0", "one of GCN"),
        ("evergreen", "ALU:\nMOV R1.xy, R0.xy", "writes one channel"),
        ("evergreen", "ALU:\nLDS_WRITE ____, R0.x, R0.y", "has no destination"),
        ("evergreen", "LOOP_DX10\nEND_OF_PROGRAM", "has no ENDLOOP"),
        ("r700", "MEM_RAT_STORE_RAW: RAT(11)[R1].x___, R0", "R700 has no MEM_RAT_STORE_RAW"),
    ],
)
def test_a_newcomers_mistake_is_told_what_to_write(family, text, words):
    with pytest.raises(calview.EditError, match=words):
        assemble(family, text)
