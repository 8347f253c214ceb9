"""The same edit, made in the binary by calview and in the compiler's assembly."""

import random
import re

import pytest

import calview
from calview.core.errors import EditError
from calview.core.walking import find_all
from calview.formats.code.gcn import GcnCode
from calview.reports.source_text import assemble_into
from tests.analysis.compiling import SHORT_REACH, compiled, for_gfx1250, from_assembly, llc
from tests.formats.code.rewriting.judging import Meaning, complaints, saved
from tests.support import run

NO_ALIGNED_LOOPS = "-amdgpu-disable-loop-alignment"
ADDED = ["s_nop 1", "v_mov_b32_e32 v0, 0x1234", "\n".join(["s_nop 2"] * 70), "\n".join(["s_nop 3"] * 1100)]
CODE_RULES = {("missing-wait", "warning"), ("hazard", "warning")}


def listings(document):
    return {code.name: code for code in find_all(document.root, GcnCode) if not code.is_minor}


def instruction_lines(lines, name):
    first = next(index for index, line in enumerate(lines) if line.startswith(f"{name}:"))
    stop = next(index for index in range(first, len(lines)) if lines[index].startswith(".Lfunc_end"))
    return [index for index in range(first, stop) if re.match(r"\t[a-z]", lines[index])]


def edit_both(document, lines, chance, names):
    name = chance.choice(names)
    own, code = instruction_lines(lines, name), listings(document)[name]
    index = chance.randrange(len(own) - 1)
    # The compiler's text counts the bytes from s_getpc_b64 to each literal, so there it would be another edit.
    if any(re.search("get_?pc|add_pc", lines[line]) for line in own[max(index - 6, 0) : index + 1]):
        return
    if chance.random() < 0.4 and lines[own[index]].startswith("\tv_") and "lane" not in lines[own[index]]:
        document.remove(code.children[index])
        del lines[own[index]]
    else:
        text = chance.choice(ADDED)
        document.insert(code.children[index], text)
        lines[own[index] + 1 : own[index] + 1] = [f"\t{line}" for line in text.split("\n")]


@pytest.mark.parametrize(
    ("gpu", "flags", "is_linked"),
    [
        ("gfx803", (SHORT_REACH,), True),
        ("gfx900", (), False),
        ("gfx90a", (), True),
        ("gfx942", (SHORT_REACH,), False),
        ("gfx1030", (), True),
        ("gfx1100", ("-function-sections",), False),
        ("gfx1200", (), True),
        ("gfx1200", (SHORT_REACH,), False),
        ("gfx1250", (), False),
        ("gfx1250", (SHORT_REACH,), True),
    ],
)
def test_random_insertions_and_deletions(gpu, flags, is_linked):
    source = llc(gpu, NO_ALIGNED_LOOPS, *flags)
    lines, original = source.split("\n"), from_assembly(gpu, source, link=is_linked)
    document, chance = calview.open(original), random.Random(f"{gpu}{flags}")
    names = [name for name in listings(document) if not name.startswith("__clang")]
    for wanted in (["cubed"], ["collatz"], ["calls"], ["nested"]) * 2 + (names,) * 6:
        edit_both(document, lines, chance, wanted)
    result = saved(document, link=not is_linked)
    ours, theirs = Meaning(result), Meaning(from_assembly(gpu, "\n".join(lines)))
    assert ours.code == theirs.code != Meaning(from_assembly(gpu, source)).code
    assert (ours.entries, ours.pointers) == (theirs.entries, theirs.pointers)
    assert complaints(result) <= CODE_RULES


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("gpu", ["gfx900", "gfx1200", "gfx1250"])
def test_an_address_survives_code_put_between_its_parts(gpu, is_linked):
    document = calview.open(compiled(gpu, link=is_linked))
    before = Meaning(compiled(gpu)).code["calls"]
    for index in reversed(range(len(before) - 1)):
        if before[index][0].startswith(("s_getpc", "s_get_pc", "s_add_u32", "s_add_co_u32")):
            document.insert(listings(document)["calls"].children[index], "s_nop 5")
    after = Meaning(saved(document, link=not is_linked)).code["calls"]
    assert [row for row in after if row[0] != "s_nop 5"] == before != after


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize(
    ("gpu", "flags"), [("gfx803", (SHORT_REACH,)), ("gfx942", ()), ("gfx1200", ()), ("gfx1250", (SHORT_REACH,))]
)
def test_the_output_of_the_compiler_is_taken_whole(gpu, flags, is_linked):
    """It replaces code from another optimisation level, so hardly a line is as it was."""
    document = calview.open(compiled(gpu, "-O1", "-enable-misched=0", link=is_linked))
    source = llc(gpu, *flags)
    assemble_into(document, source.replace("\n", "\r\n"), listings(document).values())
    result = saved(document, link=not is_linked)
    assert Meaning(result).code == Meaning(from_assembly(gpu, source)).code
    assert not complaints(result)


def test_a_listing_of_llvm_objdump_is_taken_with_lines_added():
    path = compiled("gfx900")
    document, listed = calview.open(path), run("llvm-objdump-22", "-d", "--disassemble-symbols=nested", path)
    assemble_into(document, re.sub(r"(\tv_\w+ .*\n)", r"\1\tS_NOP 5\n", listed), listings(document).values())
    before, after = Meaning(path).code["nested"], Meaning(saved(document)).code["nested"]
    indices = [index for index, row in enumerate(after) if row[0] != "s_nop 5"]
    kept = [
        (text, ("nested", indices.index(to[1])) if text.startswith(("s_b", "s_cb")) and to else to)
        for text, to in after
    ]
    assert [kept[index] for index in indices] == before != after


def test_our_source_is_llvm_s_too():
    path = compiled("gfx900")
    code = listings(calview.open(path))["nested"]
    text = "".join(f"{line.text}\n" for line in code.source_lines())
    assert "weights@rel32@lo+4" in text or "weights@gotpcrel32@lo+4" in text
    table = ".rodata\n.globl weights\n.protected weights\nweights: .long 0\n.size weights, 4\n"
    built = from_assembly("gfx900", f".type nested,@function\nnested:\n{text}.size nested, .-nested\n{table}")
    assert [row[0] for row in Meaning(built).code["nested"]] == [row[0] for row in Meaning(path).code["nested"]]


@pytest.mark.parametrize("gpu", ["gfx803", "gfx1010", "gfx1200", "gfx1250"])
def test_branches_that_no_longer_reach_are_made_long(gpu):
    path = compiled(gpu)
    document, before = calview.open(path), Meaning(path).code["nested"]
    index = max(index for index, (text, to) in enumerate(before) if "branch" in text and to[1] < index) - 1
    (edit,) = document.insert(listings(document)["nested"].children[index], ".fill 33000, 4, 0xBF800005")
    assert "made long" in edit.remark

    def targets(rows):
        return [rows[to[1]][0] for _, to in rows if isinstance(to, tuple) and to[0] == "nested"]

    result = saved(document)
    after = Meaning(result).code["nested"]
    assert any(text.startswith(("s_setpc", "s_set_pc")) for text, _ in after)
    assert {text for text in targets(before) if "branch" not in text} <= set(targets(after))
    assert not any(to is False for _, to in after)
    assert not complaints(result)


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("added", [1, 2000])
def test_stale_source_lines_are_not_shown_and_the_others_stay(added, is_linked):
    path = compiled("gfx900", clang=("-g",), link=is_linked)
    document = calview.open(path)

    def lines_of(file, name):
        addresses = "\n".join(hex(row[0]) for row in Meaning(file).rows[name])
        return re.findall(
            r":(\d+):\d+$", run("llvm-symbolizer-22", f"--obj={file}", "--no-inlines", input=addresses), re.M
        )

    (edit,) = document.insert(listings(document)["arms"].children[3], "\n".join(["s_nop 0"] * added))
    assert "stale" in edit.remark
    result, original = saved(document, link=not is_linked), compiled("gfx900", clang=("-g",))
    assert set(lines_of(result, "arms")) == {"0"} != set(lines_of(original, "arms"))
    assert lines_of(result, "nested") == lines_of(original, "nested")
    assert lines_of(result, "reduce") in (
        lines_of(original, "reduce"),
        [] if is_linked else ["0"] * len(lines_of(original, "reduce")),
    )
    run("llvm-dwarfdump-22", "--verify", "--debug-line", result)


def test_text_with_banks_is_taken_back_and_a_higher_bank_raises_the_count():
    document = calview.open(from_assembly("gfx1250", for_gfx1250()))
    code = listings(document)["crowded"]
    assert not code.assemble("\n".join(line.text for line in code.source_lines()))
    assert not code.assemble(re.search(r"^crowded:.*?s_endpgm", for_gfx1250(), re.M | re.S)[0])
    selection = next(row for row in code.children if row.text.startswith("s_set_vgpr_msb"))
    document.set(selection, "s_set_vgpr_msb 0xff")
    assert document.node("kernels/crowded/vgprs").value > 768


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_slot_of_the_offset_table_is_kept_in_a_long_literal(is_linked):
    head = ".data\n.globl own\nown: .long 0\n.size own, 4\n.text\n.globl f\n.type f,@function\nf:\n"
    load = "s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], own@gotpcrel+4\n"
    tail = "s_endpgm\n.size f, .-f\n"
    document = calview.open(from_assembly("gfx1250", head + load + tail, link=is_linked))
    code = listings(document)["f"]
    assert "own@gotpcrel+4" in code.children[1].statement
    assemble_into(document, f"f:\ns_nop 1\n{load}{load}s_endpgm\n", [code])
    theirs = from_assembly("gfx1250", f"{head}s_nop 1\n{load}{load}{tail}")
    assert Meaning(saved(document, link=not is_linked)).code == Meaning(theirs).code


def test_a_jump_by_a_computed_distance_is_refused():
    source = ".type f,@function\nf:\ns_add_pc_i64 s[0:1]\ns_nop 0\ns_endpgm\n.size f, .-f\n"
    document = calview.open(from_assembly("gfx1250", source))
    with pytest.raises(EditError, match="jumps by a distance that is computed"):
        document.insert(listings(document)["f"].children[0], "s_nop 1")


def test_an_edit_says_which_banks_its_registers_fall_in():
    source = ".type f,@function\nf:\ns_set_vgpr_msb 0x80\nv_mov_b32 v0, 0\nv_mov_b32 v2, 0\ns_endpgm\n.size f, .-f\n"
    document = calview.open(from_assembly("gfx1250", source))
    (added,) = document.insert(listings(document)["f"].children[0], "v_mov_b32 v1, 0")
    assert added.remark.endswith("now reads 'v_mov_b32_e32 v1 /*v513*/, 0'")
    (removed,) = document.remove(listings(document)["f"].children[0])
    assert removed.remark.endswith("now reads 'v_mov_b32_e32 v1, 0', and likewise 2 more")
