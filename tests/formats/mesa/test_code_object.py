import struct

import pytest
from elftools.elf.elffile import ELFFile

from calview.core.errors import EditError
from calview.formats.mesa.config import split_runs
from tests.formats.hsa.inspecting import errors_in, opened, register_rows, sample, usage_named, written
from tests.formats.hsa.shaders import HUNGRY, MODEST, compiled

MESA = "amdgcn-mesa-mesa3d"


def sections_of(path):
    with path.open("rb") as stream:
        return {section.name: section.data() for section in ELFFile(stream).iter_sections()}


def stored_pairs(path):
    return list(struct.iter_unpack("<II", sections_of(path)[".AMDGPU.config"]))


@pytest.mark.parametrize("name", ["mesa-gfx900.elf", "noos-kernel.elf", "mesa-cypress.elf", "noos-rv770.elf"])
def test_regs_names_every_pair(name):
    rows = register_rows(opened(name))
    assert [(row["key"], row["value"]) for row in rows] == stored_pairs(sample(name))
    assert all(row["name"] and row["kernel"] for row in rows)


def test_runs_of_unequal_length_go_to_their_functions():
    kernels = [row["kernel"] for row in register_rows(opened("mesa-gfx900.elf"))]
    assert kernels == ["vert"] * 4 + ["frag"] * 7 + ["comp"] * 5


def test_runs_that_match_no_function_are_not_named():
    first, other = (0xB848, 0), (0xB84C, 0)
    assert [run.kernel for run in split_runs(0, [other] * 4, "ab")] == ["a", "b"]
    assert [run.kernel for run in split_runs(0, [first] * 3, "ab")] == [None] * 3


def test_r600_has_its_own_registers_and_instructions():
    document = opened("mesa-cypress.elf")
    assert document.node("0x288d4").name == "SQ_PGM_RESOURCES_LS"
    assert document.node("put/code").owner.isa == "terascale"
    document.set("put/vgprs", 9)
    document.set("put/lds", 40)
    assert (document.get("NUM_GPRS"), document.get("SQ_LDS_ALLOC")) == (9, 10)


def test_pairs_are_added_and_removed_and_the_other_sections_keep_their_bytes(tmp_path):
    document, before = opened("mesa-gfx900.elf"), stored_pairs(sample("mesa-gfx900.elf"))
    document.insert("vert/registers", "SPI_SHADER_PGM_RSRC2_VS=1")
    document.insert("/.AMDGPU.config", "0xB81C=64")
    document.remove("frag/SPILLED_*", all=True)
    path = written(document, tmp_path)
    assert stored_pairs(path) == [*before[:4], (0xB12C, 1), *before[4:9], *before[11:], (0xB81C, 64)]
    assert sections_of(path) | {".AMDGPU.config": b""} == sections_of(sample("mesa-gfx900.elf")) | {
        ".AMDGPU.config": b""
    }
    assert usage_named(document, "comp").workgroup_size == 64
    assert errors_in(document.root) == []


@pytest.mark.parametrize(
    ("gpu", "convention"),
    [("tahiti", "amdgpu_cs"), ("gfx900", "amdgpu_cs"), ("fiji", "amdgpu_kernel"), ("gfx1100", "amdgpu_kernel")],
)
def test_setting_amounts_gives_the_registers_that_llvm_writes_for_them(gpu, convention, tmp_path):
    hungry = compiled(HUNGRY.replace("amdgpu_cs", convention), MESA, f"-mcpu={gpu}", tmp_path / "hungry")
    modest = compiled(MODEST.replace("amdgpu_cs", convention), MESA, f"-mcpu={gpu}", tmp_path / "modest")
    usage = usage_named(hungry, "comp")
    assert usage.vgprs_allocated == 40
    # LLVM leaves the LDS of a shader to the driver.
    assert usage.lds == (4000 if convention == "amdgpu_kernel" else 0)
    for resource in ("vgprs", "sgprs", "lds", "scratch"):
        modest.set(f"comp/{resource}", getattr(usage, resource))
    for field in ("VGPRS", "LDS_SIZE", "SCRATCH_EN", "WAVESIZE"):
        assert [node.value for node in modest.select(f"comp/{field}")] == [
            node.value for node in hungry.select(f"comp/{field}")
        ]


def test_vgprs_are_not_guessed_where_the_wave_size_is_not_stated(tmp_path):
    document = compiled(HUNGRY, MESA, "-mcpu=gfx1030", tmp_path / "shader")
    usage = usage_named(document, "comp")
    assert (usage.wave_size, usage.vgprs, usage.sgprs) == (None, None, 128)


def test_an_old_file_without_a_machine_has_the_names_that_early_gcn_shares():
    document = opened("noos-kernel.elf")
    for selector, value in {"NT_AMD_HSA_ISA_NAME/target": "", "e_flags": 0, "e_machine": 0}.items():
        document.set(selector, value)
    assert (document.root.format, document.root.gpu) == ("Mesa3D", None)
    assert all(row["name"] for row in register_rows(document))
    document.set("put/vgprs", 37)
    assert document.get("COMPUTE_PGM_RSRC1/VGPRS") == 9
    with pytest.raises(EditError, match="depend on the GPU"):
        document.set("put/lds", 512)
