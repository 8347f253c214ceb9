import re

import pytest

import calview
from calview.core.bitfields import field_codes
from calview.core.errors import EditError
from calview.core.walking import find_all
from calview.formats.hsa.descriptor import Descriptor
from tests import comgr
from tests.formats.hsa.inspecting import (
    documents_in,
    errors_in,
    opened,
    readelf_documents,
    sample,
    usage_named,
    written,
)
from tests.recipes import NAMES
from tests.support import corpus_files, run
from tests.trees import bytes_of, open_data

MADE = [name for name in NAMES if re.fullmatch(r"v[3-6].*|.*\.hsaco", name) and not name.startswith("v2")]
REAL = [path for path in corpus_files("v[3-6]-*") if "cellfft" not in path.id]
DIRECTIVES = {
    "float_round_mode_32": "ROUND_32",
    "float_round_mode_16_64": "ROUND_64",
    "float_denorm_mode_32": "DENORM_32",
    "float_denorm_mode_16_64": "DENORM_64",
    "dx10_clamp": "DX10_CLAMP",
    "ieee_mode": "IEEE_MODE",
    "fp16_overflow": "FP16_OVFL",
    "workgroup_processor_mode": "WGP_MODE",
    "memory_ordered": "MEM_ORDERED",
    "forward_progress": "FWD_PROGRESS",
    "round_robin_scheduling": "WG_RR_EN",
    "named_barrier_count": "NAMED_BAR_CNT",
    "tg_split": "TG_SPLIT",
    "shared_vgpr_count": "SHARED_VGPR_CNT",
    "inst_pref_size": "INST_PREF_SIZE",
    "enable_private_segment": "SCRATCH_EN",
    "system_sgpr_private_segment_wavefront_offset": "SCRATCH_EN",
    "system_sgpr_workgroup_id_x": "TGID_X_EN",
    "system_sgpr_workgroup_id_y": "TGID_Y_EN",
    "system_sgpr_workgroup_id_z": "TGID_Z_EN",
    "system_sgpr_workgroup_info": "TG_SIZE_EN",
    "system_vgpr_workitem_id": "TIDIG_COMP_CNT",
    "wavefront_size32": "ENABLE_WAVEFRONT_SIZE32",
    "uses_dynamic_stack": "USES_DYNAMIC_STACK",
    "user_sgpr_kernarg_preload_length": "LENGTH",
    "user_sgpr_kernarg_preload_offset": "OFFSET",
}
EXCEPTIONS = (
    "fp_ieee_invalid_op fp_denorm_src fp_ieee_div_zero fp_ieee_overflow fp_ieee_underflow fp_ieee_inexact int_div_zero"
)


def objdump_descriptors(path):
    """The directives of each descriptor that llvm-objdump decodes to its end."""
    printed = run("llvm-objdump-22", "-D", "-j", ".rodata", path)
    blocks = re.findall(r"^\.amdhsa_kernel (\S+)\n((?:\t.*\n)*)\.end_amdhsa_kernel", printed, re.MULTILINE)
    pattern = re.compile(r"^\t\.amdhsa_(\w+) (\d+)", re.MULTILINE)
    return {name: {key: int(value) for key, value in pattern.findall(block)} for name, block in blocks}


def directives_of(descriptor, usage):
    words = [child for child in descriptor.children if getattr(child, "fields", ())]
    codes = {name: code for word in words for name, code in field_codes(word.fields, word.code).items()}
    return {
        **descriptor.row._asdict(),
        **{directive: codes.get(field) for directive, field in DIRECTIVES.items()},
        **{name.lower().replace("enable_", "user_"): code for name, code in codes.items() if "ENABLE_SGPR" in name},
        **{f"exception_{name}": codes["EXCP_EN"] >> bit & 1 for bit, name in enumerate(EXCEPTIONS.split())},
        "next_free_vgpr": usage.vgprs_allocated,
        "next_free_sgpr": usage.sgprs_allocated,
        "accum_offset": 4 * (codes.get("ACCUM_OFFSET", 0) + 1),
    }


def require_agreement_with_llvm(path):
    document = calview.open(path)
    assert errors_in(document.root) == []
    notes = readelf_documents(path)
    assert documents_in(document) == notes
    usages = {usage.name: usage for usage in document.root.usages()}
    for kernel in (kernel for note in notes for kernel in note["amdhsa.kernels"]):
        usage = usages[kernel[".symbol"].removesuffix(".kd")]
        assert (usage.vgprs, usage.sgprs) == (kernel[".vgpr_count"], kernel[".sgpr_count"])
        assert (usage.lds, usage.wave_size) == (kernel[".group_segment_fixed_size"], kernel[".wavefront_size"])
    descriptors = {descriptor.kernel_name: descriptor for descriptor in find_all(document.root, Descriptor)}
    assert descriptors.keys() == usages.keys()
    # LLVM 22 has no disassembler for gfx7, and no longer knows gfx940.
    decoded = {} if document.root.gpu.name in ("gfx700", "gfx940") else objdump_descriptors(path)
    for name, expected in decoded.items():
        # What is reserved cannot be read back, and from gfx10 on the SGPR field is unused.
        skipped = ("reserve_", "next_free_sgpr") if document.root.gpu.generation >= 10 else ("reserve_",)
        expected = {key: value for key, value in expected.items() if not key.startswith(skipped)}
        found = directives_of(descriptors[name], usages[name])
        assert {key: found.get(key) for key in expected} == expected
    return decoded


@pytest.mark.parametrize("name", MADE)
def test_metadata_and_descriptors_of_compiled_files_agree_with_llvm(name):
    decoded = require_agreement_with_llvm(sample(name))
    assert "bump" in decoded


@pytest.mark.parametrize("path", REAL)
def test_metadata_and_descriptors_of_real_files_agree_with_llvm(path):
    require_agreement_with_llvm(path)


def test_malformed_metadata_hides_no_descriptor():
    document = opened("v3-gfx906-cellfft.hsaco")
    assert len(list(find_all(document.root, Descriptor))) == 300
    assert len([usage for usage in document.root.usages() if usage.vgprs]) == 300
    errors = errors_in(document.root)
    assert errors
    assert all("NT_AMDGPU_METADATA" in error for error in errors)


@pytest.mark.parametrize("name", ["v2.hsaco", "v3.hsaco", "v5.hsaco", "stripped.hsaco"])
def test_a_file_cut_short_before_its_section_headers_still_shows_its_kernels(name):
    whole = opened(name)
    document = open_data(bytes_of(whole)[: whole.get("header/e_shoff")])
    assert document.root.usages() == whole.root.usages()
    assert document.get("bump/descriptor/COMPUTE_PGM_RSRC1") == whole.get("bump/descriptor/COMPUTE_PGM_RSRC1")
    assert "e_shoff" in errors_in(document.root)[0]


def test_a_file_cut_short_after_its_notes_lists_the_kernels_of_its_metadata():
    whole = opened("v5.hsaco")
    document = open_data(bytes_of(whole)[: whole.node("/.note").end])
    assert [(usage.name, usage.lds) for usage in document.root.usages()] == [("bump", 256), ("fill", 0)]


@pytest.mark.parametrize(("name", "allocated"), [("v3.hsaco", 132), ("v5.hsaco", 136), ("v6-wave64.hsaco", 132)])
def test_setting_vgprs_writes_the_descriptor_and_the_metadata(name, allocated, tmp_path):
    document = opened(name)
    document.set("bump/vgprs", 130)
    assert objdump_descriptors(written(document, tmp_path))["bump"]["next_free_vgpr"] == allocated
    assert comgr.metadata(bytes_of(document))["amdhsa.kernels"][0][".vgpr_count"] == "130"
    assert usage_named(document, "fill") == usage_named(opened(name), "fill")


def test_more_vgprs_move_the_start_of_the_agprs(tmp_path):
    document = opened("v4.hsaco")
    document.set("bump/vgprs", 37)
    directives = objdump_descriptors(written(document, tmp_path))["bump"]
    assert (directives["next_free_vgpr"], directives["accum_offset"]) == (40, 40)


def test_an_amount_beyond_the_hardware_is_refused():
    with pytest.raises(EditError, match="0 to 256"):
        opened("v5.hsaco").set("bump/vgprs", 257)


def test_a_listing_has_its_kernels_wave_size_and_address():
    for name, wave32 in (("v5.hsaco", True), ("v6-wave64.hsaco", False)):
        code = opened(name).node("fill/code").owner
        address = re.search(r"(\w+) T fill", run("llvm-nm-22", sample(name)))[1]
        assert (code.wave32, code.address) == (wave32, int(address, 16))
