"""`calview grep`, judged by `disasm` with Python's own `re`, and by llvm-objdump."""

import json
import os
import re
import sys

import pexpect
import pytest

import calview
from calview.reports import batch, grep, parallel
from tests import large_files
from tests.packages import zipped
from tests.recipes import recipe
from tests.support import corpus_files, run


def expected(cli, file, pattern, *options):
    rows = (row for row in cli("disasm", file, "--json", *options).json if re.search(pattern, row["text"]))
    return [(row["path"], row["kernel"], row["address"], row["text"]) for row in rows]


def found(outcome):
    return [(row["path"], row["kernel"], row["address"], row["text"]) for row in json.loads(outcome.out)]


@pytest.fixture
def on_two_cores(monkeypatch):
    """Even the smallest job is divided."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(grep, "CODE_DONE_ALONE", 0)
    monkeypatch.setattr(parallel, "_CODE_IN_A_RUN", 1)
    monkeypatch.setattr(batch, "_READ_ALONE", 0)


@pytest.mark.parametrize("name", ["v2.o", "v6.hsaco", "pal-3.elf", "mesa-cypress.elf", "ccob3.hipfb", "libhip.so"])
def test_it_finds_what_disasm_lists(cli, name, on_two_cores):
    pattern = r"(?i)mov|branch|endpgm|v\[\d"
    outcome = cli("grep", pattern, recipe(name), "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert found(outcome) == expected(cli, recipe(name), pattern) != []


@pytest.mark.parametrize("file", corpus_files("*.elf", "*.bin")[::6])
def test_it_finds_the_same_in_real_files(cli, file):
    assert found(cli("grep", "(?i)add|mov", file, "--json")) == expected(cli, file, "(?i)add|mov")


def test_llvm_shows_the_same_instructions_at_the_same_addresses(cli):
    listing = run("llvm-objdump-22", "-d", recipe("v6.hsaco"))
    theirs = re.findall(r"\t((?:global|ds)_.*?) *// ([0-9A-F]+):", os.fsdecode(listing))
    ours = cli("grep", "^(global|ds)_", recipe("v6.hsaco"), "--json").json
    assert [(row["text"], row["address"]) for row in ours] == [(text, int(at, 16)) for text, at in theirs] != []


def test_a_printed_path_reaches_its_instruction(cli):
    for line in cli("grep", "MUL|ds_", "demo:cal", "demo:hsa").out.splitlines():
        file, path, address, text = re.fullmatch(r"(demo:\w+):(.*?):(\w+): (.*)", line).groups()
        node = calview.open(file).node(path)
        assert (node.text, node.address) == (text, int(address, 16))


def test_a_folder_and_its_wheel_give_the_same_hits_in_order(cli, tmp_path, on_two_cores):
    files = {name: recipe(name).read_bytes() for name in ("libhip.so", "v4.o", "v6.hsaco", "zstd.kpack")}
    (tmp_path / "folder").mkdir()
    for name, data in (files | {"notes.txt": b"s_endpgm"}).items():
        (tmp_path / "folder" / name).write_bytes(data)
    (tmp_path / "all.whl").write_bytes(zipped(files))
    one_by_one = [hit[1:] for name in files for hit in expected(cli, tmp_path / "folder" / name, "s_endpgm")]
    for path in ("folder", "all.whl"):
        assert [hit[1:] for hit in found(cli("grep", "s_endpgm", tmp_path / path, "--json"))] == one_by_one


@pytest.mark.parametrize(
    ("words", "status", "out"),
    [
        ("-c s_endpgm demo:hsa", 0, "2\n"),
        ("-c S_ENDPGM demo:hsa", 1, "0\n"),
        ("-ci S_ENDPGM demo:hsa demo:cal", 0, "demo:hsa:2\ndemo:cal:0\n"),
        (r"-c x:\sMUL\sR2.x,\sR0 demo:cal", 0, "1\n"),
        ("-l MUL demo:hsa demo:cal", 0, "demo:cal\n"),
        ("-c s_endpgm demo:hsa --kernel sax", 0, "1\n"),
        ("-cF v[2:3], demo:hsa --kernel saxpy", 0, "2\n"),
        ("-c -- -?s_endpgm demo:hsa", 0, "2\n"),
        ("-c s_endpgm demo:hsa --json", 0, '[\n{"file": "demo:hsa", "count": 2}\n]\n'),
        ("-l s_endpgm demo:cal --json", 1, "[]\n"),
        ("nothing demo:hsa", 1, ""),
    ],
)
def test_options_and_exit_status(cli, words, status, out):
    outcome = cli("grep", *words.split())
    assert (outcome.status, outcome.out) == (status, out)


def test_context_is_merged_and_ends_with_its_function(cli):
    rows = [row for row in cli("disasm", "demo:hsa", "--json").json if row["kernel"]]
    hits = [index for index, row in enumerate(rows) if re.search("s_waitcnt|s_endpgm", row["text"])]
    near = [
        row["text"]
        for index, row in enumerate(rows)
        if any(abs(index - hit) <= 2 and rows[hit]["kernel"] == row["kernel"] for hit in hits)
    ]
    lines = cli("grep", "-C", 2, "s_waitcnt|s_endpgm", "demo:hsa").out.splitlines()
    assert [line.partition(" ")[2] for line in lines if line != "--"] == near and "--" in lines[1:-1]
    last = cli("grep", "-C", 2, "s_endpgm", "demo:hsa", "--json").json[0]
    assert (len(last["before"]), last["after"]) == (2, [])


def test_a_whole_name_counts_before_a_part_of_one(cli, tmp_path):
    (tmp_path / "file").write_bytes(large_files.hsa_kernels(12))
    counts = [cli("grep", "-c", "s_endpgm", tmp_path / "file", "--kernel", name).out for name in ("k1", "1", "k1*")]
    assert counts == ["1\n", "3\n", "3\n"]


def test_a_target_chooses_its_code(cli):
    outcome = cli("grep", "s_", recipe("libhip.so"), "--target", "gfx906", "--json")
    assert found(outcome) == expected(cli, recipe("libhip.so"), "s_", "--target", "gfx906")
    assert {row["gpu"] for row in outcome.json} == {"gfx906"}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["s_", "demo:hsa", "--kernel", "saxpi"], "No kernel has 'saxpi'"),
        (["s_", "demo:hsa", "--target", "gfx1100"], "no code for gfx1100"),
        (["s_", "demo:hsa", "--gpu", "gfx1310"], "can't tell whether it matches. calview has no instruction table"),
        (["s_", "demo:hsa", "missing"], "Cannot read missing"),
        (["(", "demo:hsa"], "no regular expression"),
        (["(" * 3000, "demo:hsa"], "nested too deeply"),
        (["((a{999}){999}){999}", "demo:hsa"], "limit of 100,000"),
        (["s_", "demo:hsa", "-C", "-1"], "no number of lines"),
    ],
)
def test_what_cannot_be_answered_is_said(cli, words, complaint):
    outcome = cli("grep", *words)
    assert outcome.status == 2 and complaint in outcome.err


@pytest.mark.parametrize("name", ["v6.hsaco", "plain.hipfb", "ccob3.hipfb", "libhip.so"])
def test_a_damaged_file_in_a_folder_is_never_a_plain_no(cli, name, tmp_path, code_object, on_two_cores):
    data = recipe(name).read_bytes()
    (tmp_path / "cut").write_bytes(data[: len(data) // 2])
    outcome = cli("grep", "-l", "ds_write", tmp_path)
    assert outcome.status == 2 and "cut" in outcome.err and str(code_object) in outcome.out


def test_bitcode_and_unknown_words_are_told_of(cli, tmp_path):
    assert "not yet machine code" in cli("grep", "s_", recipe("hip-rdc-new.o")).err
    (tmp_path / "file").write_bytes(large_files.hsa_kernels(2, code=(0xFFFFFFFF, large_files.END_PROGRAM)))
    outcome = cli("grep", "v_", tmp_path / "file")
    assert outcome.status == 1 and "2 words of code are no instructions" in outcome.err


def test_damaged_metadata_hides_no_code(cli, tmp_path):
    document = calview.open("demo:hsa")
    document.set("amdhsa.kernels/marker/@0:1", "c1")
    assert cli("grep", "-c", "s_endpgm", document.save(tmp_path / "file")) == (0, "2\n", "")


def test_brackets_that_were_meant_as_registers_get_advice(cli):
    assert r"write \[2:3\]" in cli("grep", "v[2:3], off", "demo:hsa").err


def test_a_pattern_that_runs_away_stops_the_whole_search(cli, code_object, image, on_two_cores):
    outcome = cli("grep", r"(.|.)*(.|..)*\d\1\2QQ|(.|.)*[QZ]$", code_object, image)
    assert outcome.status == 2 and outcome.err.count("takes too long") == 1


def test_a_terminal_gets_a_heading_for_each_function():
    words = ["-m", "calview", "grep", "s_endpgm", "demo:hsa"]
    text = pexpect.spawn(sys.executable, words, env=os.environ | {"NO_COLOR": "1"}, encoding="utf-8").read()
    assert re.search(r"demo:hsa  .text/saxpy  \(gfx90a\)\s+[0-9a-f]{6}  s_endpgm\s+demo:hsa  .text/block_sum", text)


def test_disasm_prints_the_same_on_several_cores(cli, monkeypatch, on_two_cores):
    forms = [(), ("--json",), ("--asm",), ("--annotate",)]
    alone = [cli("disasm", recipe("libhip.so"), *form) for form in forms]
    monkeypatch.setattr("calview.cli.disasm.CODE_DONE_ALONE", 0)
    assert [cli("disasm", recipe("libhip.so"), *form) for form in forms] == alone
