import struct
from itertools import pairwise

import pytest
from elftools.elf.elffile import ELFFile

from calview.core.bitfields import field_codes
from calview.gpu import descriptor_fields as descriptor
from calview.gpu import granules
from calview.gpu.processors import all_gpus, find_gpu
from tests.support import run

EVERYWHERE = {
    "system_sgpr_workgroup_id_y": ("TGID_Y_EN", 1),
    "system_vgpr_workitem_id": ("TIDIG_COMP_CNT", 2),
    "float_round_mode_16_64": ("ROUND_64", 2),
    "float_denorm_mode_32": ("DENORM_32", 1),
    "exception_fp_ieee_overflow": ("OVERFLOW", 1),
    "user_sgpr_queue_ptr": ("ENABLE_SGPR_QUEUE_PTR", 1),
    "user_sgpr_count": ("USER_SGPR", 9),
    "uses_dynamic_stack": ("USES_DYNAMIC_STACK", 1),
}
WAVE32 = {"wavefront_size32": ("ENABLE_WAVEFRONT_SIZE32", 1)}
DIRECTIVES = {
    "gfx700": {"ieee_mode": ("IEEE_MODE", 1)},
    "gfx900": {"fp16_overflow": ("FP16_OVFL", 1)},
    "gfx942": {"tg_split": ("TG_SPLIT", 1), "user_sgpr_kernarg_preload_length": ("LENGTH", 3)},
    "gfx1030": WAVE32 | {"workgroup_processor_mode": ("WGP_MODE", 1)},
    "gfx1100": WAVE32 | {"inst_pref_size": ("INST_PREF_SIZE", 63)},
    "gfx1200": WAVE32 | {"inst_pref_size": ("INST_PREF_SIZE", 255), "round_robin_scheduling": ("WG_RR_EN", 1)},
    "gfx1250": {"user_sgpr_count": ("USER_SGPR", 32)},
}


def words_of(gpu, wave32=False):
    """In the descriptor's order, from offset 44."""
    return [
        descriptor.rsrc3_fields(gpu),
        descriptor.rsrc1_fields(gpu, wave32),
        descriptor.rsrc2_fields(gpu),
        descriptor.code_property_fields(gpu),
        descriptor.kernarg_preload_fields(gpu),
    ]


def test_fields_are_ordered_and_explained():
    for gpu in (None, *all_gpus()):
        for fields in (*words_of(gpu), descriptor.kernel_code_property_fields(gpu)):
            assert all(a.mask < b.mask and not a.mask & b.mask for a, b in pairwise(fields))
            assert not [field.name for field in fields if field.about.startswith("Field ")]


def test_an_unknown_gpu_gets_only_shared_fields():
    names = {field.name for fields in words_of(None) for field in fields}
    assert {"VGPRS", "USER_SGPR"} <= names and not names & {"IEEE_MODE", "WGP_MODE", "LENGTH"}


@pytest.mark.parametrize(
    ("cpu", "wave32", "meaning"),
    [("gfx1030", True, "40 VGPRs"), ("gfx1030", False, "20 VGPRs"), ("gfx90a", False, "40 VGPRs")],
)
def test_the_vgpr_field_follows_the_wave_size(cpu, wave32, meaning):
    assert descriptor.rsrc1_fields(find_gpu(cpu), wave32)[0].codec.meaning(4) == meaning


@pytest.mark.parametrize("cpu", DIRECTIVES)
def test_fields_hold_what_llvm_was_told(cpu, tmp_path):
    gpu, directives = find_gpu(cpu), EVERYWHERE | DIRECTIVES[cpu]
    lines = [f".amdhsa_{name} {value}" for name, (_, value) in directives.items()]
    lines += [".amdhsa_next_free_vgpr 37", ".amdhsa_next_free_sgpr 41"]
    lines += [".amdhsa_accum_offset 12"] if "unified-vgpr" in gpu.features else []
    source = "\n".join(["k: s_endpgm", ".rodata", ".amdhsa_kernel k", *lines, ".end_amdhsa_kernel", ""])
    run(
        "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", tmp_path / "k.o", input=source
    )
    with (tmp_path / "k.o").open("rb") as file:
        words = struct.unpack_from("<IIIHH", ELFFile(file).get_section_by_name(".rodata").data(), 44)
    codes = {}
    for fields, word in zip(words_of(gpu), words, strict=True):
        assert not word & ~sum(field.mask for field in fields)
        codes |= field_codes(fields, word)
    assert dict(directives.values()).items() <= codes.items()
    assert codes["VGPRS"] == granules.vgpr_field(gpu, gpu.generation >= 10, 37)
    # VCC and the like add up to six, which stays within the same granule.
    assert codes["SGPRS"] == granules.sgpr_field(gpu, 41)
    assert not any(codes.get(name) for name in descriptor.CP_FILLED)
