"""LLVM builds the files here, so neither the rebuild nor the expected result comes from calview's assembler."""

import random
import re
from itertools import count

import pytest

import calview
from calview.formats.model.listing import joined
from calview.reports.patch import apply_patch, make_patch
from tests.recipes import SOURCES, assembled, recipe
from tests.reports.patch.patching import edited, refusal, round_trip
from tests.support import corpus_files, run

LOOP = """
s_load_dwordx2 s[0:1], s[4:5], 0
s_mov_b32 s2, 8
v_lshlrev_b32 v1, 2, v0
s_waitcnt lgkmcnt(0)
.Lloop:
global_load_dword v2, v1, s[0:1]
s_waitcnt vmcnt(0)
v_add_u32 v2, 63, v2
global_store_dword v1, v2, s[0:1]
s_sub_u32 s2, s2, 1
s_cmp_lg_u32 s2, 0
s_cbranch_scc1 .Lloop
s_nop 1
s_nop 2
.Lout:
s_endpgm
"""
ADD = "v_add_u32 v2, 63, v2"
PROLOGUE = "s_cmp_eq_u32 s6, 0\ns_cbranch_scc1 .Lnew\ns_sleep 1\n.Lnew:\ns_sleep 2\n"


@pytest.fixture
def build(tmp_path):
    numbers = count()

    def make(code, **options):
        (folder := tmp_path / str(next(numbers))).mkdir()
        return calview.open(assembled(folder, "gfx900", code, {"next_free_sgpr": 8}, **options))

    return make


def code_of(document):
    return document.node("kernels/k/code").owner.data


@pytest.mark.parametrize("link", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ADD, "v_add_u32 v2, 9999, v2"),
        (ADD, f"{ADD}\nv_mov_b32 v5, 3\nv_mul_lo_u32 v2, v2, v5"),
        (f"{ADD}\n", ""),
        (".Lloop:", "s_sleep 9\n.Lloop:"),
        (".Lloop:", ".Lloop:\ns_sleep 9"),
        (ADD, f"s_cbranch_vccz .Lout\n{ADD}"),
        (ADD, f"s_cbranch_execz .Lloop\n{ADD}"),
        ("s_cbranch_scc1 .Lloop", "s_cbranch_scc1 .Lout"),
        ("s_endpgm", "s_nop 0\n" * 100 + "s_endpgm"),
    ],
)
def test_on_a_rebuild_it_gives_what_llvm_makes_of_the_same_change(build, old, new, link):
    patch = make_patch(build(LOOP, link=link), build(LOOP.replace(old, new), link=link))
    rebuilt = build(PROLOGUE + LOOP, link=link)
    assert [outcome.part.verb for outcome in apply_patch(rebuilt, patch)] == ["code"] and "label_" not in patch
    assert code_of(rebuilt) == code_of(build(PROLOGUE + LOOP.replace(old, new), link=link))
    assert not apply_patch(rebuilt, patch)[0].edits


def test_a_branch_that_moved_elsewhere_does_not_fit(build):
    looping = LOOP.replace("s_nop 1", "s_cbranch_vccz .Lloop\ns_cbranch_execz .Lout")
    patch = make_patch(build(looping), build(looping.replace("s_cbranch_scc1 .Lloop", "s_cbranch_scc0 .Lloop")))
    assert "branch elsewhere" in refusal(build(looping.replace("scc1 .Lloop", "scc1 .Lout")), patch)


def test_the_line_that_no_longer_fits_is_named(build):
    patch = make_patch(build(LOOP), build(LOOP.replace("63", "99")))
    message = refusal(build(LOOP.replace("s_sub_u32", "s_add_u32")), patch)
    assert "kernel k, code" in message and "has 's_add_u32 s2, s2, 1' where the patch expects 's_sub_u32" in message


def test_an_anchor_that_now_occurs_twice_is_refused(build):
    body = LOOP[LOOP.index("global_load") : LOOP.index("s_cmp")]
    patch = make_patch(build(LOOP), build(LOOP.replace("63", "99")))
    assert "occur in 2 places, so the anchor is ambiguous" in refusal(build(LOOP.replace(body, 2 * body)), patch)


def test_repeated_code_gets_neighbours_enough(build):
    blocks = ["s_nop 1\ns_nop 2\ns_nop 3\n"] * 40
    changed = "".join([*blocks[:25], "s_nop 1\ns_nop 7\ns_nop 3\n", *blocks[26:], "s_endpgm"])
    old = build("".join(blocks) + "s_endpgm")
    apply_patch(old, make_patch(old, build(changed)))
    assert code_of(old) == code_of(build(changed))


def shifted(code):
    return code.replace("v2", "v4").replace("v1", "v3").replace("s[0:1]", "s[6:7]")


def test_other_registers_are_followed_only_when_asked(build):
    changed = LOOP.replace(ADD, f"{ADD}\nv_xor_b32 v2, v1, v2")
    patch, rebuilt = make_patch(build(LOOP), build(changed)), build(shifted(LOOP))
    assert "fits with s0 → s6, s1 → s7, v1 → v3, v2 → v4" in refusal(rebuilt, patch)
    apply_patch(rebuilt, patch, rename_registers=True)
    assert code_of(rebuilt) == code_of(build(shifted(changed)))
    assert not apply_patch(rebuilt, patch, rename_registers=True)[0].edits


def test_a_register_that_the_neighbours_do_not_show_is_never_guessed(build):
    patch = make_patch(build(LOOP), build(LOOP.replace(ADD, f"{ADD}\nv_xor_b32 v2, v0, v2")))
    assert "what has become of v0" in refusal(build(shifted(LOOP)), patch, rename_registers=True)


@pytest.mark.parametrize(
    ("borrowed", "cause"),
    [("v5", "take v5 as spare, but this build uses v5"), ("v0", "overwrite v0, which this build still needs")],
)
def test_a_borrowed_register_must_still_be_free(build, borrowed, cause):
    changed = LOOP.replace(ADD, f"{ADD}\nv_mov_b32 {borrowed}, 3\nv_mul_lo_u32 v2, v2, {borrowed}")
    rebuilt = LOOP.replace("s_nop 2", f"global_store_dword v1, {borrowed}, s[0:1]")
    assert cause in refusal(build(rebuilt), make_patch(build(LOOP), build(changed)))


def test_register_counts_follow_and_need_no_part():
    patch = round_trip("demo:hsa", lambda one: one.insert(one.node("saxpy/code").children[2], "v_mov_b32 v40, 0"))
    assert re.findall("(?m)^[a-z].*", patch)[2:] == ["code", "spare v40", "end"]


def test_a_kernel_that_grows_in_a_library():
    def grow(document):
        code = document.node("gfx906/kernels/first/code").owner
        document.insert(code.children[1], "s_nop 0\n" * 1500)
        document.set("gfx1100/second/lds", 512)

    patch = round_trip(recipe("libhip.so"), grow)
    assert re.findall("(?m)^[a-z].*", patch)[1:-1] == [
        "target gfx906 kernel _Z5firstPi",
        "code",
        "target gfx1100 kernel _Z6secondPi",
        "set lds",
    ]


def test_two_builds_of_a_changed_source_with_debug_data(tmp_path):
    def compiled(name, source):
        flags = ("-x", "cl", "-O2", "-g", "-nogpulib", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030")
        run("clang-22", *flags, "-o", tmp_path / name, "-", input=source)
        return calview.open(tmp_path / name)

    source = SOURCES["k.cl"]
    old, new = compiled("old", source), compiled("new", source.replace("amount + (", "amount * amount / 77 + 1234 * ("))
    apply_patch(old, make_patch(old, new))
    for name in ("bump", "fill"):
        was, now = (joined(one.node(f"kernels/{name}/code").owner.source_lines()) for one in (old, new))
        assert was == now and old.get(f"kernels/{name}/vgprs") == new.get(f"kernels/{name}/vgprs")


@pytest.mark.parametrize("file", corpus_files("*cypress*vectoradd*", "*tahiti*dummy*", "pal-kv-b*", "v3-gfx803*"))
def test_random_changes_to_real_code(file):
    chance = random.Random(file.name)

    def change(document):
        code = chance.choice(document.select("kernels/*/code")).owner
        lines = list(code.source_lines())
        text = joined(lines)
        if code.isa == "gcn":
            lines.insert(chance.randrange(len(lines)), chance.choice([line for line in lines if line.start]))
            text = joined(lines)
        document.set(code, text if code.isa == "gcn" else text.replace("ADD_INT", "SUB_INT", 1))

    assert "\ncode\n" in round_trip(file, change)


@pytest.mark.parametrize("file", corpus_files("cal-extracted-cypress-vectoradd.elf"))
def test_il_keeps_its_comments(file):
    def change(document):
        code = document.node("encoding0/.text")
        document.set(code, joined(code.source_lines()).replace(";uniqueid:", "; mine:  x\n\t;uniqueid:", 1))

    assert "+     ; mine:  x" in round_trip(file, change)


def test_bits_that_no_listing_shows():
    def change(document):
        instruction = next(row for row in document.node("saxpy/code").children if row.text.startswith("global_load"))
        document.set(instruction, (instruction.word | 1 << 25).to_bytes(8, "little"))

    assert edited("demo:hsa", change).modified and round_trip("demo:hsa", change)
