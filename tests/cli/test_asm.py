import json
import shlex
import shutil
import subprocess
import sys

import pytest

import calview
from calview.reports.script import set_command
from tests.recipes import recipe
from tests.trees import bytes_of


def with_nop(source):
    return source.replace("\ts_endpgm", "\ts_nop 3\n\ts_endpgm")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_source_goes_out_and_comes_back(cli, code_object, tmp_path, encoding):
    source = cli("disasm", code_object, "--asm")[1]
    assert "saxpy:\n\t" in source and "s_cbranch_execz label_" in source
    (tmp_path / "k.s").write_text(source, encoding, newline="\r\n")
    status, out, err = cli("asm", code_object, tmp_path / "k.s", "-o", tmp_path / "same")
    assert (status, out) == (0, "") and "already" in err
    assert (tmp_path / "same").read_bytes() == code_object.read_bytes()
    (tmp_path / "k.s").write_text(with_nop(source), encoding, newline="\r\n")
    status, out, _ = cli("asm", code_object, tmp_path / "k.s", "-i")
    assert status == 0 and "none → s_nop 3" in out
    assert cli("disasm", code_object)[1].count("s_nop 3") == source.count("s_endpgm")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("saxpy:\n\ts_nop 0\n\ts_endpgn\n", "k.s:3:2: 's_endpgn' is not an instruction"),
        ("saxpi:\n\ts_endpgm\n", "Did you mean saxpy"),
        ("\ts_nop 0\nsaxpy:\n\ts_endpgm\n", "k.s:1: This stands before"),
        ("saxpy:\n\ts_endpgm\n.type other,@function\nother:\n\ts_endpgm\n", "no function 'other'"),
        ("saxpy:\n\ts_endpgm\nsaxpy:\n", "twice"),
        ("saxpy:\n", "at least one"),
        ("saxpy:\n\ts_endpgm\nblock_sum:\n\ts_branch nowhere\n", "k.s:4:11: There is no label"),
        ("", "names no function"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, code_object, tmp_path, source, cause):
    before = code_object.read_bytes()
    (tmp_path / "k.s").write_text(source)
    status, out, err = cli("asm", code_object, tmp_path / "k.s", "-i")
    assert (status, out) == (2, "") and cause in err and code_object.read_bytes() == before


def test_functions_of_one_name_are_told_apart(cli, tmp_path):
    bundle = shutil.copy(recipe("plain.hipfb"), tmp_path)
    (tmp_path / "k.s").write_text("fill:\n\ts_endpgm\n")
    assert "--target" in cli("asm", bundle, tmp_path / "k.s", "--dry-run")[2]
    assert cli("asm", bundle, tmp_path / "k.s", "--target", "gfx1100", "--dry-run")[0] == 0
    (tmp_path / "k.s").write_text(with_nop(cli("disasm", bundle, "--asm", "--kernel", "fill")[1]))
    assert len(json.loads(cli("asm", bundle, tmp_path / "k.s", "--dry-run", "--json")[1])) == 2


def test_set_inserts_retypes_and_removes_in_the_order_given(cli, code_object):
    edits = ["--insert", "saxpy/code/0x0000", "s_mov_b32 s9, 63", "saxpy/code/s_mov_b32=s_mov_b32 s9, 99"]
    before = code_object.read_bytes()
    status, out, _ = cli("set", code_object, *edits, "-i")
    assert status == 0 and "s_mov_b32 s9, 63 → s_mov_b32 s9, 99" in out
    assert "s_mov_b32 s9, 0x63" in cli("disasm", code_object)[1]
    assert cli("set", code_object, "--remove", "saxpy/code/s_mov_b32", "-i")[0] == 0
    assert cli("disasm", code_object)[1].partition("\n")[2] == cli("disasm", "demo:hsa")[1].partition("\n")[2]
    assert len(code_object.read_bytes()) == len(before)


def test_all_matches_of_a_selector_are_edited_in_turn(cli, code_object):
    waits = cli("disasm", code_object)[1].count("s_waitcnt ")
    status, _, err = cli("set", code_object, "--all", "--remove", "s_waitcnt", "-i")
    assert waits > 2 and status == 0 and "It needs 's_waitcnt" in err
    assert "s_waitcnt " not in cli("disasm", code_object)[1]


def test_an_exported_command_repeats_rewritten_code(code_object, tmp_path):
    document = calview.open(code_object)
    saved = document.root
    document.set("saxpy/code", "\ts_nop 1\n" * 600 + "\tv_mov_b32 v77, 0\n\ts_endpgm\n")
    document.insert("saxpy/code/0x0000", "s_nop 2\ns_nop 3")
    document.remove("saxpy/code/0x0000")
    command = set_command(document.unsaved_edits(), str(code_object), saved)
    subprocess.run(["bash", "-c", f"{sys.executable} -m {command}"], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "patched").read_bytes() == bytes_of(document)


def test_a_newer_gpu_s_name_for_an_instruction_is_translated(cli):
    for typed, wanted in (("ds_load_2addr_b32", "ds_read2_b32"), ("global_load_b64", "global_load_dwordx2")):
        assert f"called {wanted}." in cli("set", "demo:hsa", "--insert", "saxpy/0x0000", typed, "--dry-run").err


def test_the_mend_that_check_prints_can_be_pasted(cli, tmp_path):
    racy = tmp_path / "racy.hsaco"
    cli("set", "demo:hsa", "saxpy/001960=s_nop 0", "-o", racy)
    words = shlex.split(cli("check", racy).out.partition("To mend it, ")[2].splitlines()[0])
    assert cli(words[0], racy, *words[1:], "-i").status == 0
    assert "No problems" in cli("check", racy).out
