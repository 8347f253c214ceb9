"""A script can trust the exit status, no input is taken for something else, and nothing is lost."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import calview
from calview.core.walking import find_place
from calview.reports.script import set_command
from tests.recipes import assembled, recipe
from tests.support import ROOT, run
from tests.trees import bytes_of

NAMES_FILE = 'version = 1\n[all.0x80002001]\nname = "MINE"\n'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bash(script):
    prelude = f'calview() {{ PYTHONPATH="{ROOT}" "{sys.executable}" -m calview "$@"; }}\n'
    return subprocess.run(["bash"], input=(prelude + script).encode(), capture_output=True)


def without_reader(*words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "calview", *map(str, words)]
    return subprocess.run(command, stdout=writer, stderr=writer, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode


# The exit status


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("check broken", 1),
        ("check --json broken", 1),
        ("diff demo:cal demo:unknown", 1),
        ("diff demo:hsa broken --fail-on-growth --json", 1),
        ("targets demo:hsa --for gfx1030", 1),
        ("kernels --json demo:hsa missing", 2),
        ("disasm demo:hsa", 0),
    ],
)
def test_a_closed_pipe_keeps_the_status(cli, words, status):
    cli("set", "demo:hsa", "saxpy/.vgpr_count=99", "-o", "broken")
    assert without_reader(*words.split()) == status


def test_a_closed_standard_output_is_no_traceback():
    done = bash("calview dump demo:hsa >&-")
    assert done.returncode == 0 and b"Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["check", "kernels", "targets", "keys"])
def test_a_folder_that_cannot_be_listed_is_no_pass(cli, tmp_path, code_object, monkeypatch, command):
    (tmp_path / "locked").mkdir()
    scandir = os.scandir

    def refusing(folder):
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    outcome = cli(command, tmp_path)
    assert outcome.status == 2 and "locked: permission denied" in outcome.err


def hollow_library(path):
    run("llvm-objcopy-22", "--only-keep-debug", recipe("libhip.so"), path)


def wheel(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("package/libhip.so.1", b"not looked at")


@pytest.mark.parametrize(
    "make",
    [hollow_library, wheel, lambda path: shutil.copy(recipe("libhip-thin.a"), path)],
    ids=["hollow", "zip", "thin"],
)
@pytest.mark.parametrize("words", ["targets --for gfx90a", "check", "kernels"])
def test_code_out_of_reach_is_its_own_answer(cli, tmp_path, code_object, make, words):
    make(tmp_path / "hidden")
    for path in (tmp_path, tmp_path / "hidden"):
        outcome = cli(*words.split(), path)
        assert outcome.status == 2 and "hidden: can't tell" in outcome.err
        assert "no device code" not in outcome.out


def test_code_for_an_unknown_gpu_is_neither_a_gap_nor_a_pass(cli):
    cli("set", "demo:hsa", "e_flags/processor=0x7f", "-o", "newer")
    outcome = cli("targets", "newer", "--for", "gfx90a")
    assert outcome.status == 2 and "can't tell" in outcome.out


def test_each_for_is_judged(cli):
    outcome = cli("targets", "demo:hsa", "--for", "gfx1036", "--for", "gfx90a", "--json")
    assert outcome.status == 1
    assert [(row["for"], row["loadable"]) for row in json.loads(outcome.out)] == [("gfx1036", False), ("gfx90a", True)]


def test_growth_needs_a_kernel_that_is_in_both(cli):
    outcome = cli("diff", "demo:hsa", recipe("v4.hsaco"), "--fail-on-growth", "--json")
    assert (outcome.status, outcome.out) == (2, "") and "no kernel is in both" in outcome.err


def test_like_named_kernels_in_another_order_have_not_grown(cli, tmp_path):
    units = {}
    for count in (8, 40, 41):
        units[count] = assembled(tmp_path, "gfx906", descriptor={"next_free_vgpr": count}).rename(
            tmp_path / f"{count}.o"
        )
    for name, counts in {"a": (8, 40), "b": (40, 8), "c": (41, 8)}.items():
        run("llvm-ar-22", "rc", tmp_path / name, *(units[count] for count in counts))
    assert cli("diff", "a", "b", "--fail-on-growth")[:2] == (0, "")
    grown = cli("diff", "a", "c", "--fail-on-growth")
    assert grown.status == 1 and "vgprs 40 → 41" in grown.out


def test_generic_code_is_judged_by_the_device_that_is_named(cli):
    cli("set", recipe("v6-generic.hsaco"), "fill/vgprs=192", "-o", "k")

    def waves(target):
        return cli("kernels", "k", "--name", "fill", "--target", target, "--json").json[0]["occupancy"]

    assert (waves("gfx1100"), waves("gfx1102"), waves("gfx11-generic")) == (8, 5, 5)


# Input


@pytest.mark.parametrize(
    ("selector", "value"),
    [("A214", b"\x10\0\0\0"), ("kernel/vgprs", b"\x10"), ("@9:1", 10), ("kernel/code", 12345678), ("A214", None)],
)
def test_a_value_of_another_kind_is_refused(selector, value):
    document = calview.open("demo:cal")
    with pytest.raises(calview.EditError, match="and not"):
        document.set(selector, value)
    assert not document.modified


def test_a_value_of_the_right_kind_means_itself():
    document = calview.open("demo:hsa")
    document.set("saxpy/.language", b"C")
    document.set("@9:1", bytearray(b"\x10"))
    document.set("saxpy/code/0x0008", 0x7E000280)
    assert (document.get("saxpy/.language"), document.get("@9:1")) == ("C", b"\x10")
    assert document.get("saxpy/code/0x0008") == "v_mov_b32_e32 v0, 0"
    image = calview.open("demo:cal")
    image.set("A214/key", 41000)
    assert image.get("0xA028/key") == 41000


@pytest.mark.parametrize(
    ("words", "is_told"),
    [
        ("A214=72000005", True),
        ("A214=00000010", True),
        ("--insert A214 0x80002000=00000010", True),
        ("--expect A214=72000003", True),
        ("A214=0x72000005", False),
        ("NUM_GPRS=16", False),
        ("A214=00000003", False),
    ],
)
def test_a_listings_word_is_decimal_and_says_so(cli, words, is_told):
    outcome = cli("set", "demo:cal", *words.split(), "--dry-run")
    assert (f"write 0x{words.rpartition('=')[2]}" in outcome.err) == is_told


@pytest.mark.parametrize("name", ["demo:cal", "demo:unknown", "demo:hsa", "pal-legacy.elf", "mesa-cypress.elf"])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_what_regs_prints_means_the_same_to_explain(cli, name, form):
    path = name if name.startswith("demo:") else recipe(name)
    rows = cli("regs", path, "--json").json
    pasted = cli("regs", path, *form).out.encode()
    explained = cli("explain", "--gpu", rows[0]["gpu"], "--json", stdin=pasted).json
    assert [(row["name"], row["value"]) for row in explained] == [(row["name"], row["value"]) for row in rows]


@pytest.mark.parametrize(
    "listing",
    [
        "A214 72000003 add 1 here",
        "/* old\nA215 1\n*/\nA214 72000003",
        "; A215 1\nA214 72000003\nadd 1 face\n2010 12 shaders were dumped",
        "#if 0\n{ 0xA215, 1 },\n#endif\n{ 0xA214, /* was 5 */ 0x72000003 },",
    ],
)
def test_prose_and_comments_make_no_pairs(cli, listing):
    rows = cli("explain", "--gpu", "rv770", "--json", stdin=listing.encode()).json
    assert [(row["key"], row["value"]) for row in rows] == [(0xA214, 0x72000003)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pattern", [r"0x.*0x..", r"\[.*\]", r"(?s).*"], ids=["bare", "brackets", "whole output"])
def test_llvms_byte_lists_are_bytes(cli, pattern, encoding):
    printed = run("llvm-mc-22", "-triple=amdgcn", "-mcpu=gfx900", "-show-encoding", input="v_mov_b32 v13, 0")
    rows = cli("decode", "--gpu", "gfx900", "--json", stdin=re.search(pattern, printed)[0].encode(encoding)).json
    assert [row["text"] for row in rows] == ["v_mov_b32_e32 v13, 0"]


def test_a_byte_list_must_be_whole_words(cli):
    assert "list of 3 bytes" in cli("decode", "--gpu", "gfx900", "0x80,0x02,0x1a").err


@pytest.mark.parametrize(
    ("text", "status", "barriers"),
    [("s_nop 1 ; s_barrier", 2, 0), ("s_nop 1 // a\ns_barrier", 0, 1), ("s_nop 1 ; why", 0, 0)],
)
def test_a_second_instruction_is_not_dropped(cli, tmp_path, text, status, barriers):
    assert cli("set", "demo:hsa", f"saxpy/code/0x0008={text}", "-o", tmp_path / "out").status == status
    assert cli("disasm", tmp_path / "out", "saxpy/code").out.count("s_barrier") == barriers


def test_an_option_that_is_given_twice_says_which_counts(cli):
    assert "gfx90a counts and gfx1030 does not" in cli("kernels", "demo:hsa", "--target=gfx1030", "--target=gfx90a").err


def take_as_code(cli, command, tmp_path):
    if command == "set":
        return cli("set", "demo:unknown", "--replace", "kernel/code", "code", "-o", "out")
    (tmp_path / "spec").write_text(
        'version = 1\ngpu = "Tahiti"\nstage = "compute"\nvgprs = 8\nsgprs = 8\ncode = "code"'
    )
    return cli("build", "spec", "-o", "out")


@pytest.mark.parametrize("command", ["set", "build"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"v_mov_b32 v0, 0\ns_endpgm\n\n\n\n", "is text"),
        ("s_nop 0\r\ns_endpgm\r\n".encode("utf-16"), "is text"),
        ("v5.hsaco", "another instruction set"),
        ("v2-bonaire.o", "relocations"),
        ("plain.hipfb", "not machine code"),
        ("host.o", "not machine code"),
    ],
)
def test_what_is_not_code_is_refused_by_name(cli, tmp_path, command, content, words):
    (tmp_path / "code").write_bytes(content if isinstance(content, bytes) else recipe(content).read_bytes())
    outcome = take_as_code(cli, command, tmp_path)
    if (command, words) == ("build", "is text"):
        assert "Assembled 8 bytes" in outcome.err and "s_endpgm" in cli("disasm", "out").out
    else:
        assert outcome.status == 2 and words in outcome.err


@pytest.mark.parametrize("command", ["set", "build"])
def test_an_objects_text_is_its_code(cli, tmp_path, command):
    run("llvm-mc-22", "-triple=amdgcn", "-mcpu=tahiti", "-filetype=obj", "-o", "code", input="s_nop 3\ns_endpgm")
    assert take_as_code(cli, command, tmp_path).status == 0
    assert [row["text"] for row in cli("disasm", "out", "--json").json] == ["s_nop 3", "s_endpgm"]


def test_whatever_a_listing_prints_reaches_its_row(cli):
    document, label = calview.open("demo:hsa"), None
    rows = iter(cli("disasm", "demo:hsa", "block_sum/code", "--json").json)
    for line in cli("disasm", "demo:hsa", "block_sum/code").out.splitlines()[1:]:
        if line.endswith(":"):
            label = line
            continue
        path, address = next(rows)["path"], line.split()[0]
        spellings = [address, f"{address.upper():0>12}:", f"block_sum/{address}", f"block_sum/{int(address, 16):#x}"]
        for spelling in filter(None, [*spellings, label and f"block_sum/{label}"]):
            assert document.node(spelling).path == path
        assert find_place(document.root, address).path == path
        label = None


def test_an_offset_keeps_its_meaning_and_a_shared_address_is_refused(cli):
    root = calview.open("demo:hsa").root
    assert find_place(root, "0x10").name == find_place(root, "16").name == "e_type"
    address = cli("disasm", recipe("libhip.so")).out.splitlines()[1].split()[0]
    outcome = cli(recipe("libhip.so"), "--at", address)
    assert outcome.status == 2 and "could be any of" in outcome.err


# Nothing is lost


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
@pytest.mark.parametrize(
    "words",
    [
        "set demo:cal NUM_GPRS=5",
        "retarget demo:hsa gfx90a:xnack+ --json",
        "build spec.toml",
        "spec demo:cal",
        "extract demo:hsa .text",
    ],
)
def test_standard_output_gets_the_result_alone(cli, tmp_path, words, output):
    cli("spec", "demo:cal", "-o", "spec.toml")
    cli(*words.split(), "-o", "expected")
    assert bash(f"calview {words} -o {output} > got").returncode == 0
    assert (tmp_path / "got").read_bytes() == (tmp_path / "expected").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["expected", "got", "spec.toml"]


@pytest.mark.parametrize(
    "words",
    [
        "spec demo:cal --names input",
        "set demo:cal NUM_GPRS=5 --names input",
        "set demo:hsa --replace saxpy/.language input",
        "extract demo:hsa --names input",
        "retarget demo:hsa gfx90a --names input",
    ],
)
def test_no_output_overwrites_an_input(cli, tmp_path, words):
    (tmp_path / "input").write_text(NAMES_FILE)
    outcome = cli(*words.split(), "-o", "./input")
    assert outcome.status == 2 and (tmp_path / "input").read_text() == NAMES_FILE


def test_a_folders_name_makes_no_file(cli, tmp_path):
    assert "names a folder" in cli("set", "demo:cal", "NUM_GPRS=5", "-o", "new/").err and not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "selector", "change"),
    [
        ("demo:unknown", "kernel/code", lambda old: old + bytes(range(256)) * 600),
        ("demo:unknown", "kernel/code", lambda old: b""),
        ("demo:unknown", "MINE", lambda old: 7),
        ("demo:hsa", "saxpy/.language", lambda old: "a\tb\\t'"),
        ("demo:hsa", "saxpy/.language", lambda old: "long\n" * 40_000),
    ],
    ids=["long code", "no code", "own name", "tab", "long text"],
)
def test_the_exported_command_makes_the_same_file(tmp_path, name, selector, change):
    (tmp_path / "my names").write_text(NAMES_FILE)
    document = calview.open(name, names="my names")
    (edit,) = document.set(selector, change(document.get(selector)))
    assert "no change" not in edit.describe()
    done = bash(set_command(document.unsaved_edits(), name, document.as_saved(document.root)))
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "patched").read_bytes() == bytes_of(document)


@pytest.mark.parametrize("command", ["flow", "args"])
def test_a_file_that_cannot_be_read_has_no_empty_answer(cli, code_object, command):
    for content in (b"no binary", code_object.read_bytes()[:200]):
        code_object.write_bytes(content)
        assert cli(command, code_object).status == 2
