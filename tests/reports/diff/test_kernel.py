"""LLVM builds both sides from source text, so what changed between them is known."""

import json
import random
import re
from itertools import count

import pytest

import calview
from calview.formats.model.listing import joined
from calview.reports.diff.kernel.choosing import Wish, candidates_in
from calview.reports.diff.kernel.review import Review
from calview.reports.diff.kernel.sides import Side
from tests.recipes import SOURCES, assembled, recipe
from tests.support import corpus_file, corpus_files, run, system_library

LOOPS = """
s_load_dwordx2 s[0:1], s[4:5], 0
s_mov_b32 s2, 8
v_lshlrev_b32_e32 v1, 2, v0
s_waitcnt lgkmcnt(0)
s_cbranch_execz .Lout
.Louter:
s_mov_b32 s3, 4
global_load_dword v2, v1, s[0:1]
s_waitcnt vmcnt(0)
.Linner:
v_add_u32_e32 v2, 63, v2
v_xor_b32_e32 v2, v1, v2
s_sub_u32 s3, s3, 1
s_cmp_lg_u32 s3, 0
s_cbranch_scc1 .Linner
global_store_dword v1, v2, s[0:1]
s_add_i32 s2, s2, -1
s_cmp_gt_i32 s2, 0
s_cbranch_scc1 .Louter
s_sleep 1
.Lout:
s_sleep 2
s_endpgm
"""
ADD = "v_add_u32_e32 v2, 63, v2"


@pytest.fixture
def build(tmp_path):
    numbers = count()

    def make(code, vgprs=8, **options):
        (folder := tmp_path / str(next(numbers))).mkdir()
        return assembled(folder, "gfx900", code, {"next_free_sgpr": 8, "next_free_vgpr": vgprs}, **options)

    return make


def signed(out, sign):
    """The text of the lines with that sign, without their addresses."""
    return re.findall(rf"^\{sign} [0-9a-f ]{{13}} +(.*)$", out, re.MULTILINE)


def code_rows(outcome):
    return [row for row in json.loads(outcome.out) if row["subject"] == "code"]


def test_one_inserted_instruction_is_one_line_with_its_context(cli, build):
    old, new = build(LOOPS), build(LOOPS.replace(ADD, f"{ADD}\nv_mul_lo_u32 v2, v2, v70"), vgprs=72)
    status, out, _ = cli("diff", old, new, "--kernel", "k")
    assert (status, signed(out, "-"), signed(out, "+")) == (1, [], ["v_mul_lo_u32 v2, v2, v70"])
    assert len(signed(out, " ")) == 6 and "@@ loop label_0028 at depth 2 @@" in out
    assert "vgprs 8 → 72" in out and "occupancy 10 → 3, limited by VGPRs" in out
    assert "loop label_0028 at depth 2: 5 → 6 instructions (VALU 2 → 3, SALU 2, branch 1)" in out
    assert "loop label_0018 at depth 1: 12 → 13 instructions" in out
    assert [len(signed(cli("diff", old, new, "-U", lines).out, " ")) for lines in (0, 1, 99)] == [0, 2, 23]


def test_json_has_the_usual_keys_and_paths_that_lead_there(cli, build):
    old, new = build(LOOPS), build(LOOPS.replace(ADD, "v_add_u32_e32 v2, 0x270f, v2").replace("s_sleep 1\n", ""))
    rows = json.loads(cli("diff", old, new, "--kernel", "k", "--json").out)
    changed, removed = (row for row in rows if row["subject"] == "code")
    assert (changed["kind"], changed["old"], removed["kind"], removed["new"]) == ("changed", ADD, "removed", None)
    node = calview.open(new).node(changed["path"])
    assert (node.text, node.address) == (changed["new"], changed["address"])
    assert calview.open(old).node(removed["path"]).text == "s_sleep 1"
    assert len({tuple(sorted(row)) for row in rows}) == 1
    assert "same" in {row["kind"] for row in code_rows(cli("diff", old, new, "--json", "-U1"))}


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_show_as_just_those_lines(cli, build, seed):
    chance, lines = random.Random(seed), LOOPS.split("\n")[1:-1]
    plain = [line for line in lines if not re.match(r"\.L|s_cbranch|s_endpgm", line)]
    gone, come = chance.sample(plain, 2), [f"v_mov_b32_e32 v5, {number}" for number in range(3)]
    lines = [line for line in lines if line not in gone]
    for line in come:
        lines.insert(chance.randrange(len(lines)), line)
    out = cli("diff", build(LOOPS), build("\n".join(lines), link=seed % 2), "--kernel", "k").out
    assert (sorted(signed(out, "-")), sorted(signed(out, "+"))) == (sorted(gone), come)


def test_an_unchanged_branch_that_lands_elsewhere(cli, build):
    before = "s_cbranch_scc1 2\nv_mov_b32 v1, 1\nv_mov_b32 v2, 2\ns_sleep 3\ns_endpgm"
    old, new = build(before), build(before.replace("v_mov_b32 v1, 1", "v_not_b32 v3, v3\nv_mov_b32 v1, 1"))
    for options in ([], ["--ignore-registers"]):
        branch, added = code_rows(cli("diff", old, new, "--kernel", "k", "--json", *options))
        assert branch["note"] == "lands elsewhere: on 'v_mov_b32_e32 v2, 2', no longer on 's_sleep 3'"
        assert added["kind"] == "added"
    assert "; lands elsewhere" in cli("diff", old, new, "--side-by-side").out


def test_a_branch_to_another_label_is_the_only_change(cli, build):
    other = LOOPS.replace("s_cbranch_scc1 .Louter", "s_cbranch_scc1 .Linner")
    (branch,) = code_rows(cli("diff", build(LOOPS), build(other), "--kernel", "k", "--json"))
    assert branch["note"].startswith(f"lands elsewhere: on '{ADD}'")


def test_register_numbers_are_ignored_on_request(cli, build):
    other = re.sub(r"\bv2\b", "v9", LOOPS).replace("s[0:1]", "s[6:7]")
    old, new = build(LOOPS), build(other, vgprs=10)
    assert len(signed(cli("diff", old, new, "--kernel", "k").out, "+")) == 5
    status, out, err = cli("diff", old, new, "--kernel", "k", "--ignore-registers")
    assert (status, signed(out, "+")) == (0, []) and "vgprs 8 → 10" in out and "but for register numbers" in err
    other_file = build(other.replace("v_xor_b32_e32 v9, v1", "v_xor_b32_e32 v9, s1").replace("63", "62"), vgprs=10)
    assert len(signed(cli("diff", old, other_file, "--ignore-registers").out, "+")) == 2


def test_a_loop_is_set_against_the_same_loop(cli, build):
    """Its first round is peeled off, so that the very same instructions come before it too."""
    body = LOOPS[LOOPS.index(ADD) : LOOPS.index("s_cmp_lg")]
    out = cli("diff", build(LOOPS), build(LOOPS.replace(".Linner:", f"{body}.Linner:")), "-U0").out
    assert signed(out, "+") == body.splitlines() and not signed(out, "-")
    assert "1 other loop keeps its mix" in out and "@@ loop label_0018 at depth 1 @@" in out


def test_a_block_that_is_split_or_moved(cli, build):
    split = LOOPS.replace("s_add_i32 s2", "s_cbranch_vccz .Lout\ns_add_i32 s2")
    assert [row["kind"] for row in code_rows(cli("diff", build(LOOPS), build(split), "-U0", "--json"))] == ["added"]
    short = ".La:\ns_sleep 5\ns_endpgm\n"
    long = ".Lb:\nv_not_b32 v1, v1\nv_bfrev_b32 v1, v1\ns_sleep 6\ns_trap 2\ns_branch .Lb\n"
    start = "s_cbranch_vccz .La\ns_branch .Lb\n"
    out = cli("diff", build(start + short + long), build(start + long + short), "--kernel", "k").out
    assert "this block has moved to" in out and "lands elsewhere" not in out


def test_addresses_go_by_what_they_lead_to(cli, tmp_path):
    def compiled(name, source):
        (tmp_path / "k.cl").write_text(source)
        flags = "-x cl -w -O2 -nogpulib --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -c k.cl -o k.o"
        run("clang-22", *flags.split(), cwd=tmp_path)
        run("ld.lld-22", "-shared", "k.o", "-o", name, cwd=tmp_path)
        return tmp_path / name

    more = "__constant int odd[99] = {1, 3};\n__kernel void more(__global int *p) { *p = odd[*p]; }\n" + SOURCES["k.cl"]
    old, moved = compiled("old", SOURCES["k.cl"]), compiled("moved", more)
    assert calview.open(old).node(".text/bump").data != calview.open(moved).node(".text/bump").data
    for other in (moved, tmp_path / "k.o"):
        assert cli("diff", old, other, "--kernel", "bump") == (0, "", "The two have the same code.\n")
    assert "more  gfx1100  added" in cli("diff", old, moved, "--kernel", "*").out
    out = cli("diff", old, compiled("other", more.replace("= primes[", "= odd[")), "--kernel", "bump").out
    assert [line.split()[-1] for line in signed(out, "-") + signed(out, "+")] == [
        *("primes@lo", "primes@hi", "odd@lo", "odd@hi")
    ]


def test_side_by_side_fits_the_terminal_and_loses_nothing(cli, build, monkeypatch):
    old, new = build(LOOPS), build(LOOPS.replace("v1, v2, s[0:1]", "v1, v2, s[0:1] offset:1024 glc slc"))
    (line,) = (line for line in cli("diff", old, new, "--side-by-side").out.splitlines() if line.startswith("- "))
    assert re.fullmatch(r"- \w+ +global_store_dword v1, v2, s\[0:1\] +│ \+ \w+ +global_store.* glc slc", line)
    monkeypatch.setenv("COLUMNS", "80")
    lines = [line for line in cli("diff", old, new, "--side-by-side").out.splitlines() if "│" in line]
    assert {line.index("│") for line in lines} == {39} and max(map(len, lines)) <= 80
    assert "s[0:1] offset:1024 glc slc" in " ".join(" ".join(line[40:] for line in lines).split())


def test_two_sole_kernels_whatever_their_names(cli, build):
    old, new = build(LOOPS), build(LOOPS.replace("63", "62"))
    new.write_bytes(re.sub(rb"(?<=[\0\xa1\xa4])k(?=\0|\.kd|[\xa1-\xbf]\.)", b"q", new.read_bytes()))
    assert cli("kernels", new, "--json").json[0]["name"] == "q"
    for options in (["--kernel", "k"], ["--kernel", "q"], ["--kernel", "k=q"], ["-U3"]):
        assert signed(cli("diff", old, new, *options).out, "+") == ["v_add_u32_e32 v2, 62, v2"]
    rows = json.loads(cli("diff", old, new, "--json").out)
    assert {row["kind"] for row in rows} == {"changed"} and [
        row["old"] for row in rows if row["subject"] == "code"
    ] == [ADD]
    assert cli("diff", old, new, "--fail-on-growth").status == 2


def test_two_kernels_or_two_targets_of_one_file(cli):
    status, out, _ = cli("diff", "demo:hsa", "demo:hsa", "--kernel", "saxpy=block_sum")
    assert status == 1 and "lds 0 → 1024" in out and re.search(r"loop \w+ at depth 1 added", out)
    library = recipe("libhip.so")
    out = cli("diff", library, library, "--kernel", "second", "--target", "gfx906=gfx1100").out
    assert re.match(r"--- .* gfx906\n\+\+\+ .* gfx1100\n.*wave_size 64 → 32", out)
    assert cli("diff", library, library, "--kernel", "first=third").err == "Of 2 functions, none differs.\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kernel", "saxpi"], "No kernel's name contains 'saxpi'. Did you mean saxpy?"),
        (["--kernel", "saxpy="], "A name is missing"),
        (["--kernel", ""], "A name is missing"),
        (["--il"], "There is no IL"),
        (["-U", "-1"], "0 or more"),
        (["--target", "gfx1030"], "no code for gfx1030"),
        (["--kernel", "saxpy", "--patch"], "--patch cannot be used with --kernel"),
        (["-U0", "--resources"], "--resources cannot be used with --unified"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_cause(cli, options, cause):
    status, _, err = cli("diff", "demo:hsa", "demo:hsa", *options)
    assert status == 2 and cause in err


def test_files_with_no_name_in_common_say_how_to_choose(cli):
    status, _, err = cli("diff", "demo:hsa", recipe("v4.hsaco"), "--side-by-side")
    assert status == 2 and "--kernel NAME=OTHER" in err and "saxpy" in err and "bump" in err


@pytest.mark.parametrize("file", corpus_files("cal-extracted-cypress-matmul-local.elf"))
def test_terascale_and_il(cli, file, tmp_path):
    document = calview.open(file)
    for path, old, new in (
        ("encoding1/.text", r"(?m)^(?=\s+17  x: LSHL)", "\t* x: MOV R2.x, 1\n"),
        ("encoding0/.text", r"(?m)^(?=\s+whileloop)", "\tmov r7, r8\n"),
    ):
        document.set(path, re.sub(old, new, joined(document.node(path).source_lines()), count=1))
    other = document.save(tmp_path / "new.elf")
    assert [(row["old"], row["new"]) for row in code_rows(cli("diff", file, other, "-U0", "--json"))] == [
        (None, "17 x: MOV R2.x, 1")
    ]
    out = cli("diff", file, other, "--kernel", "kernel", "--il").out
    assert (signed(out, "-"), signed(out, "+")) == ([], ["mov r7, r8"])


def first_code(document, is_il=False):
    return candidates_in("", document.root, Wish(wants_il=is_il))[0].code


@pytest.mark.parametrize(
    ("name", "is_il"), [("cypress-vectoradd", False), ("cypress-vectoradd", True), ("tahiti-scratch", False)]
)
def test_no_flipped_bit_of_an_instruction_goes_unseen(name, is_il):
    chance, document = random.Random(1), calview.open(corpus_file(f"cal-extracted-{name}.elf"))
    old = Side(code := first_code(document, is_il))
    for index in chance.sample(range(len(old)), 15):
        at = code.offset + old.offset(index) + chance.randrange(4)
        document.set(f"@{at}:1", bytes([document.content.read(at, 1)[0] ^ 1 << chance.randrange(8)]))
        assert Review(old, Side(first_code(document, is_il))).changes, old.statements[index].text
        document.undo()


def test_every_instruction_and_label_of_real_pairs_has_one_row():
    root = calview.open(system_library("librocrand.so.1")).root
    old, new = (candidates_in("", root, Wish(target=target))[::16] for target in ("gfx803", "gfx1030"))
    for was, now in zip(old, new, strict=True):
        review = Review(Side(was.code), Side(now.code), ignore_registers=True)
        for number, side in enumerate((review.old, review.new)):
            rows = [row for row in review.rows if row[number] is not None]
            assert [row[number] for row in rows if not row.is_label] == list(range(len(side)))
            assert [row[number] for row in rows if row.is_label] == sorted(side.labels)
        opposite = (row for row in review.rows if not (row.is_same or row.is_label or row.note or None in row[:2]))
        assert all(review.old.statements[row.old].text != review.new.statements[row.new].text for row in opposite)
