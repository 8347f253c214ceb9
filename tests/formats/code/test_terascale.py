import json
import random

import pytest

import calview
from calview.cli.main import main
from calview.core.walking import find_all, locate, walk
from calview.formats.code.terascale import TeraScaleCode
from calview.isa.terascale import FAMILIES
from tests.isa.terascale.shaders import compile_shaders
from tests.support import corpus_file, corpus_files


@pytest.fixture
def rows(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0
        return [row for row in json.loads(capsys.readouterr().out) if row.get("isa", "terascale") == "terascale"]

    return run


@pytest.fixture
def vector_add():
    return calview.open(corpus_file("cal-extracted-cypress-vectoradd.elf"))


def assert_each_byte_has_one_row(code):
    position = code.offset
    for row in sorted((row for row in code.children if row.size), key=lambda row: row.offset):
        assert row.offset == position
        assert code.child(row.name, row.ordinal).offset == code.child_at(row.end - 1).offset == position
        position = row.end
    assert position == code.end


@pytest.mark.parametrize("path", corpus_files("*cypress*"))
def test_disasm_knows_every_word_of_real_kernels(path, rows):
    data = path.read_bytes()
    listed = rows("disasm", path)
    assert len(listed) > 15
    for row in listed:
        assert row["known"]
        assert data[row["offset"] :].startswith(bytes.fromhex(row["bytes"]))
    for code in find_all(calview.open(path).root, TeraScaleCode):
        assert_each_byte_has_one_row(code)


@pytest.mark.parametrize("family", FAMILIES)
def test_llvm_objects_are_listed_by_function(family, tmp_path, rows):
    listed = rows("disasm", compile_shaders(family, tmp_path)[0], "--kernel", "shade")
    assert all(row["known"] and row["kernel"] == "shade" for row in listed)
    assert listed[0]["text"].startswith("00 ALU")
    assert listed[1]["text"].split()[0] == "0"


def test_the_miners_patch_is_one_command(tmp_path, rows):
    original, _ = compile_shaders("evergreen", tmp_path)
    patched = tmp_path / "patched.o"
    edits = rows("set", original, "--all", "mix/BFE_INT/ALU_INST=BFI_INT", "-o", patched)
    expected = bytearray(original.read_bytes())
    targets = [row for row in rows("disasm", original, "--kernel", "mix") if "BFE_INT" in row["text"]]
    for row in targets:
        expected[row["offset"] + 5] ^= (5 ^ 6) << 5
    assert len(edits) == len(targets) > 0
    assert patched.read_bytes() == expected
    assert sum("BFI_INT" in row["text"] for row in rows("disasm", patched)) == len(targets)


def test_a_patch_stays_within_the_kernel_that_is_named(tmp_path, rows):
    original, patched = corpus_file("ocl12-cypress-32-drv923-matmul.bin"), tmp_path / "patched.bin"
    edits = rows("set", original, "--all", "mmmKernel_local/MULADD_IEEE=MULADD", "-o", patched)
    changed = [new for old, new in zip(rows("disasm", original), rows("disasm", patched), strict=True) if old != new]
    assert len(changed) == len(edits) > 40
    assert all(row["kernel"] == "mmmKernel_local" and " MULADD " in row["text"] for row in changed)


def test_the_demo_shader_agrees_with_its_programinfo():
    document = calview.open("demo:cal")
    (code,) = find_all(document.root, TeraScaleCode)
    fields = [node for node in walk(code) if node.name in ("DST_GPR", "RW_GPR", "SRC0_SEL", "SRC1_SEL")]
    registers = {node.code for node in fields if node.code < 128}
    assert registers == set(range(document.get("SQ_PGM_RESOURCES_PS/NUM_GPRS")))
    assert [row.text.split()[1:3] for row in code.children if row.text[0] != " "][1:] == [["EXP_DONE:", "PIX0,"]]
    assert not any(node.error for node in walk(code))


def test_instructions_lead_to_their_clauses_and_literals(vector_add):
    code = vector_add.node("encoding1/.text")
    assert [row.name for row in code.children[:2]] == ["0x0000", "0x0100"]
    assert code.children[0].leads_to.name == "0x0100"
    assert vector_add.node("encoding1/.text/LSHL").leads_to.child("LITERAL_X").value == 2
    assert locate(code, code.offset + 0x100).name == "SRC0_SEL"


@pytest.mark.parametrize(
    ("text", "code"), [("1.5", 0x3FC00000), ("-2", 0xFFFFFFFE), ("0x1e5", 0x1E5), ("1e1", 0x41200000)]
)
def test_a_literal_takes_an_integer_or_a_float(vector_add, text, code):
    vector_add.set("encoding1/.text/0x0120/LITERAL_X", text)
    assert f"0x{code:08X}" in vector_add.node("encoding1/.text/LSHL").text


@pytest.mark.parametrize(
    ("selector", "value", "warning"),
    [
        ("0x0100/SRC0_SEL", "LITERAL", "the code after it is read differently"),
        ("0x0108", "MULLO_INT", "moves from slot y to t"),
        ("0x0160/ALU_INST", "BFM_INT", "not for t"),
        ("0x0000/ADDR", "0", "points at that instruction itself"),
    ],
)
def test_an_edit_that_reaches_further_says_so(vector_add, selector, value, warning):
    (edit,) = vector_add.set(f"encoding1/.text/{selector}", value)
    assert warning in edit.remark


def test_damaged_code_gives_error_nodes_and_loses_no_byte():
    chance = random.Random(1)
    errors = 0
    for _ in range(60):
        document = calview.open("demo:cal")
        (code,) = find_all(document.root, TeraScaleCode)
        data = bytearray(code.data)
        for _ in range(3):
            data[chance.randrange(chance.choice([16, len(data)]))] = chance.getrandbits(8)
        document.set(code, bytes(data))
        code = document.node(code)
        assert_each_byte_has_one_row(code)
        messages = [node.error for node in walk(code) if node.error]
        assert not any("bug" in message for message in messages)
        errors += bool(messages)
    assert errors > 10


@pytest.mark.parametrize(
    ("words", "text", "field", "code"),
    [
        ("80002001 0000A002", "BFE_INT", "ALU_INST", 5),
        ("44000020 A0280001", "ALU: ADDR(32) CNT(11)", "COUNT", 10),
        ("00010310 B00D1001 68820041 00000000", "SAMPLE R1, R1, t3, s4", "SAMPLER_ID", 4),
    ],
)
def test_decode_tells_the_kinds_of_instruction_apart(rows, words, text, field, code):
    (row,) = rows("decode", "--gpu", "cypress", *words.split())
    assert text in row["text"]
    assert row["fields"][field] == code


def test_decode_can_be_told_the_kind(rows):
    (row,) = rows("decode", "--gpu", "cypress", "--as", "alu", "44000020", "A0280001")
    assert row["fields"]["CLAMP"] == 1
