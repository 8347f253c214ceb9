import re
import tomllib
from pathlib import Path

import pytest

import calview
from calview import CalviewError, LoaderKey
from tests.formats.cal.images import ALL_FILES, built, encodings, images_by_pyelftools, programs_by_pyelftools
from tests.isa.cal_samples import words
from tests.support import ROOT, corpus_file, corpus_files, run

SAMPLE = Path(__file__).parent / "samples" / "gcn-v2.toml"
EXAMPLES = ROOT / "examples"
TAHITI = {"gpu": "tahiti", "stage": "compute"}
CYPRESS = {"gpu": "cypress", "stage": "compute"}
BRANCHING = "ALU_PUSH_BEFORE:\nPRED_SETNE_INT ____, R6.x, 0 UPDATE_EXEC_MASK UPDATE_PRED\nJUMP\nPOP\nEND_OF_PROGRAM\n"


def test_the_version_2_sample_builds_what_it_says():
    (_, il), (pairs, code) = programs_by_pyelftools(calview.build(SAMPLE))
    assert il == words(0, 0x30200, 71, 0x40000, 0x40001, 40)
    assert code == words(0x7E0C0280, 0xBF88FFFE, 0xBF810000)
    assert (dict(pairs)[LoaderKey.SI_NUM_VGPRS], dict(pairs)[LoaderKey.SI_NUM_SGPRS]) == (7, 9)


@pytest.mark.parametrize("path", ALL_FILES)
def test_each_real_image_comes_back_through_source_text(path):
    document = calview.open(path)
    programs = [one for one in encodings(document) if not one.is_il]
    for program, image in zip(programs, images_by_pyelftools(path.read_bytes()), strict=True):
        text = calview.format_spec(calview.spec_of(document, program, asm=True))
        assert not re.search(r"\.long|\.byte|code = \[", text)
        assert calview.build(tomllib.loads(text)) == image


@pytest.mark.parametrize("path", corpus_files("cal-extracted-cypress-*", "*tahiti*reduction*"))
def test_the_counts_are_worked_out_as_amds_compiler_has_them(path):
    document = calview.open(path)
    for program in (one for one in encodings(document) if not one.is_il):
        assert not {"vgprs", "sgprs", "gprs", "stack"} & set(calview.spec_of(document, program, asm=True))


def test_a_count_that_is_given_stays_and_one_that_is_left_out_follows_the_code():
    spec = calview.spec_of(built(TAHITI, code="v_mov_b32 v3, s9\ns_endpgm\n", sgprs=40), asm=True)
    assert ("vgprs" in spec, spec["sgprs"]) == (False, 40)
    assert built(spec, code=spec["code"].replace("v3", "v17")).get("kernel/vgprs") == 18


def test_the_stack_follows_the_code_except_in_a_spec_of_the_first_version():
    document = built(CYPRESS, code=BRANCHING)
    assert (document.get("kernel/vgprs"), document.get("STACK_SIZE_USED")) == (7, 1)
    as_words = CYPRESS | {"gprs": 7, "code": document.node("kernel/code").data}
    assert [built(as_words, version=version).get("STACK_SIZE_USED") for version in (1, 2)] == [0, 1]
    too_small = built(as_words)
    assert calview.build(calview.spec_of(too_small, asm=True)) == too_small.root.data


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (TAHITI | {"code": "v_movrels_b32 v0, v1\ns_endpgm\n"}, "vgprs"),
        (TAHITI | {"code": "s_movreld_b32 s0, s1\ns_endpgm\n"}, "sgprs"),
        (TAHITI | {"code": [0xFFFFFFFF], "sgprs": 8}, "vgprs"),
        (CYPRESS | {"code": "ALU:\nMOV R0.x, R2[A0.x].x\nEND_OF_PROGRAM\n"}, "gprs"),
    ],
)
def test_a_count_that_the_code_does_not_settle_is_asked_for(spec, name):
    with pytest.raises(CalviewError, match=f"{name} is missing, and cannot be worked out"):
        calview.build(spec)
    assert calview.build(spec | {name: 32})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_source_comes_from_a_file_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "k.s").write_text("; " + "核" * 40 + "\ns_endpgm\n", encoding=encoding, newline="\r\n")
    (tmp_path / "k.il").write_text("il_cs_2_0\nend", encoding=encoding, newline="\r\n")
    from_files = TAHITI | {"code": tmp_path / "k.s", "il": {"code": str(tmp_path / "k.il")}}
    assert calview.build(from_files) == calview.build(TAHITI | {"code": "s_endpgm", "il": {"code": [0, 0x30200, 40]}})


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("v_mov_b32 v6", "v_mv_b32 v6", "spec.toml, line 9, column 5: "),
        ("execz again", "execz agian", "spec.toml, line 10, column 21: There is no label"),
        ("mov r0, r1", "mov r0, q1", "spec.toml, line 17, column 9: 'q1' is not a register"),
        ("r1\nend", "r1", "spec.toml, line 17: The program must finish with end"),
        (
            "'''\nagain:\n    v_mov_b32 v6, 0\n    s_cbranch_execz again\n    s_endpgm\n'''",
            '"k.s"',
            "k.s, line 2, column 3: ",
        ),
    ],
)
def test_a_mistake_in_the_code_has_its_place_in_the_file_that_holds_it(cli, tmp_path, old, new, complaint):
    (tmp_path / "k.s").write_text("s_nop 0\n  s_endpgn\n")
    (tmp_path / "spec.toml").write_text(SAMPLE.read_text().replace(old, new))
    outcome = cli("build", tmp_path / "spec.toml", "-o", tmp_path / "image.elf")
    assert (outcome.status, f"{tmp_path}/{complaint}" in outcome.err) == (2, True), outcome.err


def test_a_comment_with_quotes_survives_the_spec():
    document = built(TAHITI, code="s_endpgm", il={"code": "il_cs_2_0\n; ''' \"\"\" \\n é\nend\n"})
    assert calview.build(tomllib.loads(calview.format_spec(calview.spec_of(document, asm=True)))) == document.root.data


def test_code_for_an_unknown_gpu_stays_as_words(cli, tmp_path):
    built(TAHITI, code="s_endpgm", machine=40).save(tmp_path / "image.elf")
    outcome = cli("spec", tmp_path / "image.elf", "--asm")
    assert "code = [0xBF810000]" in outcome.out
    assert "left as words" in outcome.err


@pytest.mark.parametrize("chip", ["rv770", "cypress", "tahiti"])
def test_each_example_builds_and_passes_the_strict_check(cli, tmp_path, chip):
    assert cli("build", EXAMPLES / f"{chip}.toml", "-o", tmp_path / "image.elf").status == 0
    assert cli("check", "--strict", tmp_path / "image.elf").status == 0
    rows = cli("disasm", tmp_path / "image.elf", "--json").json
    assert all(row["known"] for row in rows)
    assert any("max" in row["text"].lower() for row in rows)


def test_llvm_assembles_the_tahiti_example_to_the_same_code(tmp_path):
    run("llvm-mc-22", "-triple=amdgcn", "-mcpu=tahiti", "-filetype=obj", EXAMPLES / "tahiti.s", "-o", tmp_path / "k.o")
    spec = tomllib.loads((EXAMPLES / "tahiti.toml").read_text())
    assert calview.build(spec | {"code": tmp_path / "k.o"}) == calview.build(EXAMPLES / "tahiti.toml")


@pytest.mark.parametrize("chip", ["cypress", "tahiti"])
def test_a_built_image_goes_back_into_an_opencl_binary(cli, tmp_path, chip):
    program, image = corpus_file(f"ocl12-{chip}-32-drv923-vectoradd.bin"), tmp_path / "image.elf"
    cli("build", EXAMPLES / f"{chip}.toml", "-o", image)
    outcome = cli("set", program, "--replace", "vector_add/image", image, "-o", tmp_path / "program.bin")
    assert outcome.status == 0, outcome.err
    assert images_by_pyelftools((tmp_path / "program.bin").read_bytes()) == [image.read_bytes()]
    assert cli("check", "--strict", tmp_path / "program.bin").status == 0


def test_source_with_a_stray_nul_is_not_taken_for_raw_code(tmp_path):
    (tmp_path / "kernel.s").write_text("ALU:\n  MOV R0.x, R1.x\0\nEND_OF_PROGRAM\n".ljust(64))
    with pytest.raises(CalviewError, match="line 2"):
        calview.build({"gpu": "cypress", "stage": "compute", "gprs": 2, "code": tmp_path / "kernel.s"})
