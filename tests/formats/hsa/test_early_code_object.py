import re

import pytest

import calview
from tests import comgr
from tests.formats.hsa.inspecting import (
    documents_in,
    errors_in,
    opened,
    readelf_documents,
    register_rows,
    sample,
    usage_named,
    written,
)
from tests.support import run
from tests.trees import bytes_of, open_data

ASSEMBLY = """
.hsa_code_object_version 2,1
.hsa_code_object_isa
.text
.amdgpu_hsa_kernel probe
probe:
.amd_kernel_code_t
{}
.end_amd_kernel_code_t
  s_endpgm
"""
RECORD = {
    "kernel_code_prefetch_byte_size": 3,
    "workitem_private_segment_byte_size": 48,
    "workgroup_group_segment_byte_size": 1000,
    "gds_segment_byte_size": 12,
    "kernarg_segment_byte_size": 72,
    "workgroup_fbarrier_count": 2,
    "wavefront_sgpr_count": 21,
    "workitem_vgpr_count": 37,
    "reserved_vgpr_first": 30,
    "reserved_vgpr_count": 4,
    "reserved_sgpr_first": 17,
    "reserved_sgpr_count": 1,
    "debug_wavefront_private_segment_offset_sgpr": 9,
    "debug_private_segment_buffer_sgpr": 8,
    "kernarg_segment_alignment": 5,
    "group_segment_alignment": 7,
    "private_segment_alignment": 3,
    "call_convention": 11,
    "runtime_loader_kernel_symbol": 77,
}


def with_isa(major, minor, stepping, flags=0):
    document = opened("v2.hsaco")
    for selector, value in {"e_flags": flags, "major": major, "minor": minor, "stepping": stepping}.items():
        document.set(selector, value)
    return document.root


def test_every_field_of_amd_kernel_code_t_is_where_the_assembler_puts_it(tmp_path):
    settings = RECORD | {"granulated_workitem_vgpr_count": 9, "granulated_wavefront_sgpr_count": 2}
    source = ASSEMBLY.format("\n".join(f"{name} = {value}" for name, value in settings.items()))
    (tmp_path / "k.s").write_text(source)
    options = ("--target=amdgcn-amd-amdhsa", "-mcpu=fiji", "-mcode-object-version=2", "-c")
    run("clang-15", *options, tmp_path / "k.s", "-o", tmp_path / "k.o")
    document = calview.open(tmp_path / "k.o")
    assert {name: document.get(f"probe/descriptor/{name}") for name in RECORD} == RECORD
    usage = usage_named(document, "probe")
    assert (usage.vgprs, usage.vgprs_allocated, usage.sgprs, usage.sgprs_allocated) == (37, 40, 21, 24)
    assert [line.text for line in document.node("probe/code").owner.lines()] == ["s_endpgm"]


@pytest.mark.parametrize(
    "name", ["v2.o", "v2.hsaco", "v2-gfx803-aes.hsaco", "v2-gfx906-winograd.so", "v2-gfx803-two-units.so"]
)
def test_yaml_metadata_agrees_with_llvm(name):
    assert documents_in(opened(name)) == readelf_documents(sample(name)) != []


def test_the_resource_words_are_rows_of_regs():
    rows = [(row["kernel"], row["name"]) for row in register_rows(opened("v2.hsaco"))]
    assert rows == [(kernel, f"COMPUTE_PGM_RSRC{number}") for kernel in ("bump", "fill") for number in (1, 2)]


def test_the_code_starts_after_the_record():
    address = int(re.search(r"(\w+) \w fill", run("llvm-nm-22", sample("v2.hsaco")))[1], 16)
    document = opened("v2.hsaco")
    assert document.node("fill/code").owner.address == address + 256
    assert document.node("fill/code").offset == document.node("fill/descriptor").end


@pytest.mark.parametrize(
    ("version", "flags", "target"),
    [
        ((7, 0, 0), 0, "gfx700"),
        ((8, 0, 0), 2, "gfx802"),
        ((8, 0, 4), 0, "gfx803"),
        ((8, 0, 1), 2, "gfx801:xnack+"),
        ((9, 0, 0), 0, "gfx900:xnack-"),
        ((9, 0, 1), 2, "gfx900:xnack+"),
        ((9, 0, 3), 0x2D, "gfx902:xnack+"),
    ],
)
def test_an_old_file_takes_its_target_from_the_isa_note(version, flags, target):
    assert str(with_isa(*version, flags).target) == target


def test_the_history_of_a_version_is_explained():
    assert any("Bonaire" in fact.text for fact in with_isa(7, 0, 0).facts())
    assert any("gfx800" in fact.text for fact in with_isa(8, 0, 0).facts())


def test_a_header_that_disagrees_with_the_note_is_pointed_out():
    assert "gfx803, but the ISA note says gfx701" in with_isa(7, 0, 1, flags=0x2A).notice


def test_a_file_without_notes_has_its_kernels_and_their_gpu():
    document = opened("v2.o")
    document.set("e_flags", 0)
    notes, data = document.node("/.note"), bytearray(bytes_of(document))
    data[notes.offset : notes.end] = bytes(notes.size)
    root = open_data(data).root
    assert (root.gpu.name, [usage.lds for usage in root.usages()]) == ("gfx803", [256, 0])


def test_the_finalizers_notes_have_their_fields():
    document = opened("v1-gfx700-blit.hsaco")
    fields = ("architecture_name", "producer_name", "producer_options", "machine_model")
    assert [document.get(field) for field in fields] == [
        "AMDGPU",
        "AMD HSA Runtime Finalizer",
        "-hsa_call_convention=0",
        1,
    ]


def test_the_finalizer_puts_xnack_in_the_lowest_flag():
    document = opened("v1-gfx700-blit.hsaco")
    document.set("major", 9)
    document.set("e_flags", 1)
    assert str(document.root.target) == "gfx900:xnack+"


def test_symbols_of_v1_count_from_their_section_even_when_it_is_linked():
    document = opened("v1-gfx700-blit.hsaco")
    before = document.root.usages()
    document.set("e_type", "ET_EXEC")
    assert document.root.usages() == before


def test_repeated_notes_each_give_their_kernel():
    document = opened("v2-gfx803-two-units.so")
    paths = [kernel.parts()["metadata"].path for kernel in document.node("kernels").children]
    assert ["@2" in path for path in paths] == [False, True]


@pytest.mark.parametrize("name", ["v2.o", "v2.hsaco"])
def test_setting_what_a_kernel_uses_writes_the_record_and_the_yaml(name, tmp_path):
    document = opened(name)
    for resource, amount in {"vgprs": 101, "sgprs": 41, "lds": 12345, "scratch": 1000}.items():
        document.set(f"bump/{resource}", amount)
    expected = {"NumVGPRs": 101, "NumSGPRs": 41, "GroupSegmentFixedSize": 12345, "PrivateSegmentFixedSize": 1000}
    by_llvm = readelf_documents(written(document, tmp_path))[0]["Kernels"][0]["CodeProps"]
    by_comgr = comgr.metadata(bytes_of(document))["Kernels"][0]["CodeProps"]
    assert {key: by_llvm[key] for key in expected} == {key: int(by_comgr[key]) for key in expected} == expected
    assert [document.get(f"bump/descriptor/{field}") for field in ("VGPRS", "SGPRS", "SCRATCH_EN")] == [25, 5, 1]
    assert errors_in(document.root) == []


def test_a_longer_target_name_grows_its_note(tmp_path):
    document = opened("v2.hsaco")
    document.set("NT_AMD_HSA_ISA_NAME/target", "amdgcn-amd-amdhsa-opencl-gfx803")
    assert "amdhsa-opencl-gfx803\n" in run("llvm-readelf-22", "--notes", written(document, tmp_path))
