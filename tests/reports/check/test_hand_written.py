"""The mistakes that people make in a CAL kernel, and compilers' code, in which none of them may be seen."""

import pytest

import calview
from calview.reports.check import check_document
from tests.isa.terascale.random_shaders import compile_random
from tests.support import ROOT, corpus_files

STORE = "MEM_RAT_CACHELESS_STORE_RAW: RAT(11)[R1].x___, R0"
SAMPLE = "TEX:\nSAMPLE R1, R0.xy00, t1, s0\nEXP_DONE: PIX0, R1"
PUSH = "ALU_PUSH_BEFORE:\nPRED_SETE_INT ____, R0.x, 0 UPDATE_EXEC_MASK UPDATE_PRED"
PIXEL = {"gpu": "rv770", "stage": "pixel", "outputs": [0]}


def messages(file):
    return [one.message for one in check_document(calview.open(file).root) if one and one.severity != "note"]


def built(code, **keys):
    return calview.build({"gpu": "cypress", "stage": "compute", "code": f"{code}\nEND_OF_PROGRAM", **keys})


@pytest.mark.parametrize(
    ("code", "keys", "words", "remedy"),
    [
        (STORE, {}, "uses UAV 11", {"uavs": [11]}),
        ("ALU:\nMOV R1.x, CB1[20].x", {"constant_buffers": [0]}, "constant buffer 1", {"constant_buffers": [1]}),
        ("ALU:\nLDS_WRITE R0.x, R0.y", {}, "local data share", {"lds": 256}),
        (SAMPLE, PIXEL | {"inputs": [0]}, "uses input 1", {"inputs": [1]}),
        ("EXP: PIX0, R0\nEXP_DONE: PIX1, R0", PIXEL, "uses output 1", {"outputs": [0, 1]}),
    ],
)
def test_a_resource_must_be_declared(code, keys, words, remedy):
    (message,) = messages(built(code, **keys))
    assert words in message
    assert messages(built(code, **keys | remedy)) == []


@pytest.mark.parametrize(
    ("wrong", "words", "right"),
    [
        ("ALU:\nMUL R1.x, R0.x, 2", "Is 2.0 meant?", "ALU:\nMUL R1.x, R0.x, 2.0"),
        ("ALU:\nADD R1.x, R0.x, -1", "is a NaN", "ALU:\nADD_INT R1.x, R0.x, -1"),
        ("ALU:\nMOV R7.y, 0\nMOV R1.x, R7.x", "R7.x, which nothing writes", "ALU:\nMOV R7.x, 0\nMOV R1.x, R7.x"),
        ("ALU:\nMOV T0.x, 0\nALU:\nMOV R1.x, T0.x", "one clause only", "ALU:\nMOV T0.x, 0\nMOV R1.x, T0.x"),
        (PUSH, "nothing pops", f"{PUSH}\nPOP"),
        ("ALU_POP_AFTER:\nMOV R1.x, 0", "pops more", f"{PUSH}\nALU_POP_AFTER:\nMOV R1.x, 0"),
    ],
)
def test_a_slip_in_the_code_is_found(wrong, words, right):
    (message,) = messages(built(wrong))
    assert words in message
    assert messages(built(right)) == []


def test_an_index_may_have_written_any_register():
    assert messages(built("ALU:\nMOVA_INT ____, R0.x\nMOV R2[A0.x].x, 0\nMOV R1.x, R3.x", gprs=8)) == []


def test_a_pixel_shader_must_finish_its_exports():
    (message,) = messages(built("EXP: PIX0, R0", **PIXEL))
    assert "EXP_DONE" in message


def test_a_gcn_descriptor_must_come_from_somewhere():
    spec = {"gpu": "tahiti", "stage": "compute", "code": "buffer_store_dword v0, v0, s[4:7], 0 offen\ns_endpgm\n"}
    (message,) = messages(calview.build(spec))
    assert "reads s[4:7], which neither the user data nor the code fills" in message
    user_data = [{"kind": "IMM_UAV", "slot": 11, "first_sgpr": 4, "sgprs": 4}]
    assert messages(calview.build(spec | {"uavs": [11], "user_data": user_data})) == []


@pytest.mark.parametrize("processor", ["rv770", "cypress", "cayman"])
def test_what_llc_compiles_has_none_of_these(processor, tmp_path):
    compile_random(processor, range(10), tmp_path)
    assert messages(tmp_path / f"{processor}.o") == []


@pytest.mark.parametrize("file", corpus_files("*cypress*"))
def test_what_amd_compiles_has_none_of_these(file):
    assert messages(file) == []


def test_the_cayman_example_has_none_of_these():
    assert messages(calview.build(ROOT / "examples" / "cayman.toml")) == []


def test_il_is_not_taken_for_machine_code():
    with pytest.raises(calview.CalviewError, match="This is AMD IL"):
        built("; A kernel\nil_cs_2_0\nend")
