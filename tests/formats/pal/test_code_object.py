import re

import msgpack
import pytest

import calview
from calview.core.errors import EditError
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
from tests.formats.hsa.shaders import HUNGRY, MODEST, compiled
from tests.support import corpus_file, run
from tests.trees import bytes_of

PACKED = ["pal-registers.elf", "pal-3.elf", "pal-2.3-gfx1010.elf", "pal-3.6-gfx1200.elf", "pal-llpc-gfx1010.elf"]


def pipeline_by_llvm(document, folder):
    return readelf_documents(written(document, folder))[0]["amdpal.pipelines"][0]


def pairs_by_llvm(path):
    pairs = re.findall(r"\[(\d+): (\d+)\]", run("llvm-readelf-22", "--notes", path))
    return [(int(key), int(value)) for key, value in pairs]


def pairs_of(document):
    return [(row["key"], row["value"]) for row in register_rows(document)]


@pytest.mark.parametrize("name", PACKED)
def test_the_metadata_agrees_with_llvm(name):
    assert documents_in(opened(name)) == readelf_documents(sample(name)) != []


@pytest.mark.parametrize("name", ["pal-registers.elf", "pal-note13-gfx909.elf", "pal-2.3-gfx1010.elf"])
def test_regs_names_every_register_in_the_order_of_the_file(name):
    document = opened(name)
    stored = msgpack.unpackb(document.node("NT_AMDGPU_METADATA").payload, strict_map_key=False)
    assert pairs_of(document) == list(stored["amdpal.pipelines"][0][".registers"].items())
    assert all(row["name"] for row in register_rows(document))


def test_the_key_value_note_agrees_with_llvm_and_its_pseudo_keys_have_names():
    document = opened("pal-legacy.elf")
    assert pairs_of(document) == pairs_by_llvm(sample("pal-legacy.elf"))
    assert document.node("CS_NUM_USED_VGPRS").key == 0x10000027


def test_an_address_is_named_for_the_files_own_generation():
    assert opened("pal-clash-gfx900.elf").node("0x2e25").name == "COMPUTE_SHADER_CHKSUM"
    assert opened("pal-clash-gfx1010.elf").node("0x2e25").name == "COMPUTE_USER_ACCUM_1"
    assert opened("pal-clash-gfx1010.elf").node("COMPUTE_SHADER_CHKSUM").key == 0x2E2A


def test_a_field_above_the_stored_bytes_widens_the_value(tmp_path):
    document = opened("pal-registers.elf")
    document.set("COMPUTE_PGM_RSRC2/LDS_SIZE", 3)
    assert pipeline_by_llvm(document, tmp_path)[".registers"][0x2E13] == 3 << 15
    assert comgr.metadata(bytes_of(document))["amdpal.pipelines"][0][".registers"][str(0x2E13)] == str(3 << 15)


def test_several_fields_of_one_register_change_in_one_batch(tmp_path):
    document = opened("pal-registers.elf")
    document.set("COMPUTE_PGM_RSRC2/TGID_*_EN", 1, all=True)
    assert pipeline_by_llvm(document, tmp_path)[".registers"][0x2E13] == 0b111 << 7
    document.set("COMPUTE_PGM_RSRC2/*_EN", 0, all=True)
    assert document.get("COMPUTE_PGM_RSRC2") == 0


@pytest.mark.parametrize("place", [".registers", "COMPUTE_PGM_RSRC1", "NT_AMDGPU_METADATA", "comp/registers"])
@pytest.mark.parametrize("key", ["0x2e25", "COMPUTE_USER_ACCUM_1"])
def test_a_register_is_added_by_key_or_by_name(place, key, tmp_path):
    document = opened("pal-registers.elf")
    before = dict(pairs_of(document))
    document.insert(place, f"{key}=300")
    assert pipeline_by_llvm(document, tmp_path)[".registers"] == before | {0x2E25: 300}


def test_registers_are_removed_and_rekeyed(tmp_path):
    document = opened("pal-clash-gfx1010.elf")
    document.remove(".registers/COMPUTE_*", all=True)
    document.set("0xa210/key", "COMPUTE_NUM_THREAD_X")
    assert pipeline_by_llvm(document, tmp_path)[".registers"] == {0x2C45: 1, 0x2E07: 4, 0xC258: 5}


def test_a_register_cannot_be_there_twice_or_exceed_a_word():
    document = opened("pal-registers.elf")
    with pytest.raises(EditError, match="already has 2E12"):
        document.insert(".registers", "COMPUTE_PGM_RSRC1=0")
    with pytest.raises(EditError, match="already has 2E12"):
        document.set("COMPUTE_PGM_RSRC2/key", 0x2E12)
    with pytest.raises(EditError, match="does not fit"):
        document.set("COMPUTE_PGM_RSRC2", 1 << 32)


def test_a_pipeline_without_registers_can_be_given_some(tmp_path):
    document = opened("pal-3.elf")
    with pytest.raises(EditError, match=r"first insert \.registers="):
        document.insert("metadata", "0x2e25=1")
    document.insert("amdpal.pipelines/0", ".registers={}")
    document.insert("metadata", "0x2e25=1")
    assert pipeline_by_llvm(document, tmp_path)[".registers"] == {0x2E25: 1}


def test_pairs_are_added_to_and_removed_from_the_key_value_note(tmp_path):
    document = opened("pal-legacy.elf")
    before = pairs_of(document)
    document.insert("NT_AMD_PAL_METADATA", "COMPUTE_SHADER_CHKSUM=1")
    document.insert("NT_AMD_PAL_METADATA", "USER_DATA_LIMIT=2")
    document.remove("SPI_SHADER_PGM_RSRC1_PS")
    assert pairs_by_llvm(written(document, tmp_path)) == [*before[1:], (0x2E25, 1), (0x1000001A, 2)]


def test_each_hardware_stage_is_a_kernel_that_answers_to_its_name_too():
    document = opened("pal-registers.elf")
    assert [usage.name for usage in document.root.usages()] == ["vert", "frag", "comp"]
    assert document.node("kernels/ps").name == "frag"
    assert document.node("comp/code").owner.wave32


@pytest.mark.parametrize(
    "options", ["-mcpu=tahiti", "-mcpu=gfx900", "-mcpu=gfx1030", "-mcpu=gfx1100 -mattr=+wavefrontsize64"]
)
def test_setting_amounts_gives_the_registers_that_llvm_writes_for_them(options, tmp_path):
    hungry = compiled(HUNGRY, "amdgcn-amd-amdpal", options, tmp_path / "hungry")
    modest = compiled(MODEST, "amdgcn-amd-amdpal", options, tmp_path / "modest")
    usage = usage_named(hungry, "comp")
    assert (usage.vgprs, usage.vgprs_allocated, usage.lds) == (37, 40, 4096)
    for resource in ("vgprs", "sgprs", "lds", "scratch"):
        modest.set(f"comp/{resource}", getattr(usage, resource))
    fields = (
        "COMPUTE_PGM_RSRC1/VGPRS",
        "COMPUTE_PGM_RSRC2/LDS_SIZE",
        "COMPUTE_PGM_RSRC2/SCRATCH_EN",
        ".cs/.sgpr_count",
        ".cs/.scratch_memory_size",
    )
    assert [modest.get(field) for field in fields] == [hungry.get(field) for field in fields]
    assert errors_in(modest.root) == []


def test_pal_3_keeps_amounts_in_named_fields(tmp_path):
    document = opened("pal-3.elf")
    document.set("comp/scratch", 400)
    stage = pipeline_by_llvm(document, tmp_path)[".hardware_stages"][".cs"]
    assert (stage[".scratch_memory_size"], stage[".scratch_en"]) == (400, True)


def test_icelands_fixed_sgpr_allocation_never_shrinks():
    document = opened("pal-kv-iceland-2018.elf")
    document.set("cs/sgprs", 20)
    assert document.root.usages()[0].sgprs_allocated == 96


@pytest.mark.parametrize("gpu", ["gfx1010", "gfx1100", "gfx1200"])
@pytest.mark.parametrize("size", [32, 64])
@pytest.mark.parametrize("stage", ["ps", "gs", "cs"])
def test_the_wave_size_is_the_one_that_llvm_was_asked_for(gpu, size, stage, tmp_path):
    source = MODEST.replace("amdgpu_cs", f"amdgpu_{stage}")
    document = compiled(source, "amdgcn-amd-amdpal", f"-mcpu={gpu} -mattr=+wavefrontsize{size}", tmp_path / "shader")
    assert usage_named(document, "comp").wave_size == size
    assert document.node("comp/code").owner.wave32 == (size == 32)


@pytest.mark.parametrize("name", ["pal-kv-bonaire-2017.elf", "pal-note13-gfx909.elf", "pal-2.3-gfx1010.elf"])
def test_scratch_that_the_file_leaves_out_can_be_set(name):
    document = opened(name)
    assert document.get("scratch") == 0
    document.set("scratch", 256)
    assert (document.get("scratch"), document.get("SCRATCH_EN"), errors_in(document.root)) == (256, 1, [])


@pytest.mark.parametrize("name", ["pal-2.3-gfx1010.elf", "pal-kv-iceland-2018.elf"])
def test_an_entry_that_a_linked_edit_adds_is_listed_among_its_effects(name):
    document = calview.open(corpus_file(name))
    (edit,) = document.set("cs/scratch", 1000)
    assert [(effect.old, effect.new) for effect in edit.effects] == [("0", "1"), ("", "1000")]
    assert document.get(edit.effects[1].path) == 1000
