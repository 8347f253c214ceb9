"""The findings that follow an edit."""

import pytest

import calview
from calview.reports.check import findings_near
from tests.reports.planting import edited, findings, opened
from tests.support import corpus_file


def after(document, assignment):
    (edit,) = document.set(*assignment.split("=", 1))
    return findings_near([document.node(edit.path)])


@pytest.mark.parametrize(
    ("name", "change", "other", "value"),
    [
        ("demo:hsa", "saxpy/group_segment_fixed_size=64", "saxpy/.group_segment_fixed_size", 64),
        ("demo:hsa", "saxpy/.group_segment_fixed_size=64", "saxpy/group_segment_fixed_size", 64),
        ("demo:hsa", "saxpy/.vgpr_count=27", "saxpy/COMPUTE_PGM_RSRC1/VGPRS", 3),
        ("demo:hsa", "saxpy/COMPUTE_PGM_RSRC1/VGPRS=3", "saxpy/.vgpr_count", 32),
        ("demo:hsa", "saxpy/COMPUTE_PGM_RSRC1=0xAF0043", "saxpy/.vgpr_count", 32),
        ("demo:hsa", "saxpy/.kernarg_segment_size=40", "saxpy/kernarg_size", 40),
        ("demo:hsa", "saxpy/kernarg_size=40", "saxpy/.kernarg_segment_size", 40),
        ("demo:hsa", "amdhsa.target=amdgcn-amd-amdhsa--gfx90a:xnack+", "e_flags/xnack", 3),
        ("demo:hsa", "e_flags/xnack=on", "amdhsa.target", "amdgcn-amd-amdhsa--gfx90a:xnack+"),
        ("demo:unknown", "LDS_SIZE=4", "0x80000082", 1024),
        ("demo:unknown", "SCRATCH_BUFFERS/0=8", "0x80001045", 8),
        ("v5.hsaco", "fill/.wavefront_size=64", "fill/ENABLE_WAVEFRONT_SIZE32", 0),
        ("v2.hsaco", "fill/NumVGPRs=30", "fill/workitem_vgpr_count", 30),
        ("v2.hsaco", "NT_AMD_HSA_ISA_VERSION/stepping=2", "e_flags/processor", 0x29),
        ("plain.hipfb", "entry2/id=hipv4-amdgcn-amd-amdhsa--gfx1101", "gfx1101/e_flags/processor", 0x46),
        ("ccob3.hipfb", "gfx1100/e_flags/processor=gfx1101", "entry2/id", "hipv4-amdgcn-amd-amdhsa--gfx1101"),
    ],
)
def test_the_mend_follows_the_edited_copy(name, change, other, value):
    document = opened(name)
    for path, text in after(document, change)[0].mend:
        document.set(path, text)
    assert document.get(other) == value
    assert [one for one in findings(document) if one.rule != "erratum"] == []


def test_a_disagreement_names_both_copies():
    (finding,) = after(opened("demo:hsa"), "saxpy/.vgpr_count=27")
    assert "COMPUTE_PGM_RSRC1/VGPRS is 0 (8 VGPRs), but .vgpr_count is 27." in finding.message
    assert finding.path.endswith("saxpy/.vgpr_count")


def test_other_kernels_are_left_out():
    document = edited("demo:hsa", "block_sum/.vgpr_count=99", "block_sum/USER_SGPR=0")
    assert after(document, "saxpy/vgprs=20") == []
    assert {one.rule for one in after(document, "e_flags/sramecc=any")} == {"copies", "user-sgprs"}


def test_too_few_registers_for_the_code():
    document = edited("demo:hsa", "saxpy/vgprs=32", "saxpy/code/0x0008=v_mov_b32 v20, 0")
    (finding,) = after(document, "saxpy/vgprs=8")
    assert finding.mend == (("kernels/saxpy/vgprs", "24"),)


def test_an_opencl_kernel_requires_one_size_of_group():
    document = calview.open(corpus_file("ocl12-oland-64-drv2442-ethash.bin"))
    (finding,) = after(document, f"{document.select('cws')[0].path}=32:2:1")
    assert [value for _, value in finding.mend] == ["32", "2", "1"]
