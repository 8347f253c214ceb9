"""Linked edits: one amount, written to every copy."""

import pytest

from calview.core.errors import EditError
from tests import comgr
from tests.reports.planting import edited, opened
from tests.support import run
from tests.trees import bytes_of


@pytest.mark.parametrize(
    ("name", "change", "directive", "key"),
    [
        ("v3.hsaco", "vgprs=37", "next_free_vgpr 40", ".vgpr_count"),
        ("v4.hsaco", "vgprs=33", "next_free_vgpr 40", ".vgpr_count"),
        ("v5.hsaco", "vgprs=33", "next_free_vgpr 40", ".vgpr_count"),
        ("v6-wave64.hsaco", "vgprs=33", "next_free_vgpr 36", ".vgpr_count"),
        ("v3.hsaco", "sgprs=41", "next_free_sgpr 48", ".sgpr_count"),
        ("v5.hsaco", "lds=40000", "group_segment_fixed_size 40000", ".group_segment_fixed_size"),
        ("v5.hsaco", "scratch=70000", "private_segment_fixed_size 70000", ".private_segment_fixed_size"),
    ],
)
def test_llvm_and_comgr_both_see_the_new_amount(tmp_path, name, change, directive, key):
    document = edited(name, f"fill/{change}")
    path = document.save(tmp_path / "out")
    assert f".amdhsa_{directive}\n" in run("llvm-objdump-22", "-D", "--disassemble-symbols=fill.kd", path)
    assert comgr.metadata(bytes_of(document))["amdhsa.kernels"][1][key] == change.partition("=")[2]


def test_it_is_one_step_that_says_what_it_did():
    document = opened("demo:hsa")
    (edit,) = document.set("saxpy/vgprs", 72)
    assert {effect.path.rpartition("/")[2] for effect in edit.effects} == {"VGPRS", ".vgpr_count", "ACCUM_OFFSET"}
    assert edit.remark == "occupancy 8 → 7 waves per SIMD"
    document.undo()
    assert not document.modified


@pytest.mark.parametrize(("resource", "amount"), [("vgprs", 513), ("lds", 65537), ("sgprs", -1), ("scratch", "much")])
def test_more_than_the_hardware_has_is_refused_with_the_range(resource, amount):
    with pytest.raises(EditError, match="the range is 0 to"):
        opened("demo:hsa").set(f"saxpy/{resource}", amount)
