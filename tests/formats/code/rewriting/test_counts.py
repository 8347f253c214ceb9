"""Register counts follow the code, in every copy."""

import pytest

import calview
from tests.analysis.compiling import compiled
from tests.formats.code.rewriting.judging import complaints, listings, saved
from tests.recipes import assembled, recipe


@pytest.mark.parametrize("name", ["v2.hsaco", "v3.hsaco", "v5.o", "v6.hsaco", "pal-legacy.elf", "mesa-gfx900.elf"])
def test_counts_are_raised_and_never_lowered(name):
    document = calview.open(recipe(name))
    kernel, code = document.select("kernels/*")[0].path, listings(document)[0].path
    (edit,) = document.insert(f"{code}/0x0000", "v_mov_b32 v199, s60")
    assert document.get(f"{kernel}/vgprs") == 200 and document.get(f"{kernel}/sgprs") >= 61
    assert "occupancy" in edit.remark and "→" in edit.remark
    assert not {rule for rule, _ in complaints(saved(document))} & {"code", "copies"}
    document.remove(next(row for code in listings(document) for row in code.children if "v199" in row.text))
    assert document.get(f"{kernel}/vgprs") == 200


def test_the_counts_and_the_code_are_one_step():
    document = calview.open("demo:hsa")
    row = next(row for row in document.node("saxpy/code").owner.children if row.text.startswith("v_mov"))
    (edit,) = document.set(row, "v_mov_b32 v99, 0")
    assert {effect.path.rpartition("/")[2] for effect in edit.effects} >= {"VGPRS", ".vgpr_count"}
    assert document.undo() == (edit,) and not document.modified


def test_a_callee_raises_the_counts_of_the_kernels_that_reach_it():
    document = calview.open(compiled("gfx1030"))
    others = document.get("arms/vgprs")
    document.insert(".text/collatz/0x0000", "v_mov_b32 v90, 0")
    assert (document.get("kernels/calls/vgprs"), document.get("arms/vgprs")) == (91, others)


@pytest.mark.parametrize(
    ("text", "vgprs", "agprs"), [("v_mov_b32 v41, 0", 42, 4), ("v_accvgpr_write_b32 a30, 0", 8, 31)]
)
def test_agprs_keep_their_room_as_llvm_gives_it(tmp_path, text, vgprs, agprs):
    def built(code, vgprs, agprs):
        first = -(-vgprs // 4) * 4
        descriptor = {"next_free_vgpr": first + agprs, "accum_offset": first}
        return calview.open(assembled(tmp_path, "gfx90a", code, descriptor, {".agpr_count": agprs}))

    start = "v_accvgpr_write_b32 a3, v7\n"
    document = built(f"{start}s_endpgm", 8, 4)
    document.insert("k/code/0x0000", text)
    expected = built(f"{start}{text}\ns_endpgm", vgprs, agprs)
    for selector in ("COMPUTE_PGM_RSRC1", "COMPUTE_PGM_RSRC3", ".vgpr_count", ".agpr_count"):
        assert document.get(selector) == expected.get(selector)


def test_the_prefetch_size_follows_the_length():
    document = calview.open(recipe("v6.hsaco"))
    before = document.get("bump/descriptor/INST_PREF_SIZE")
    document.insert("bump/code/0x0000", ".fill 64, 4, 0xBF800000")
    assert before and document.get("bump/descriptor/INST_PREF_SIZE") == before + 2
