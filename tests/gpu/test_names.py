import csv
import struct
from collections import defaultdict
from itertools import pairwise

import pytest
from elftools.elf.elffile import ELFFile

from calview.core.bitfields import field_codes
from calview.gpu import registers
from calview.gpu.names import Names
from calview.gpu.processors import family_gpus, find_gpu
from tests.support import run, shared_file

NAMES = Names()


def reference(name):
    lines = shared_file(f"facts/{name}.tsv").read_text().splitlines()
    return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t", quoting=csv.QUOTE_NONE))


def lookup(gpu, key):
    return NAMES.lookup(find_gpu(gpu), key)


def field(register, name):
    return next(field for field in register.fields if field.name == name)


def is_described(register):
    return not register.about.startswith("Register ")


@pytest.mark.parametrize("gpu", family_gpus(), ids=lambda gpu: gpu.name)
def test_every_register_is_well_formed(gpu):
    for key in [*registers.hardware_names(gpu), *registers.software_names()]:
        register = NAMES.lookup(gpu, key)
        assert register.about and "{" not in register.about
        assert all(field.about and field.mask < 1 << 32 for field in register.fields)
        assert all(a.mask < b.mask and not a.mask & b.mask for a, b in pairwise(register.fields)), register.name


@pytest.mark.parametrize(
    ("gpu", "key", "name"),
    [
        ("rv770", 0xA214, "SQ_PGM_RESOURCES_PS"),
        ("cypress", 0xA211, "SQ_PGM_RESOURCES_PS"),
        ("gfx909", 0x2E25, "COMPUTE_SHADER_CHKSUM"),
        ("gfx908", 0x2E25, "COMPUTE_STATIC_THREAD_MGMT_SE4"),
        ("gfx90a", 0x2E25, "COMPUTE_STATIC_THREAD_MGMT_SE4"),
        ("gfx942", 0x2E25, None),
        ("gfx942", 0xA210, "PA_STEREO_CNTL"),
        ("gfx1010", 0x2E25, "COMPUTE_USER_ACCUM_1"),
        ("tahiti", 0x2E25, None),
        ("gfx1200", 0xA1B3, "SPI_PS_INPUT_CNTL_26"),
        ("gfx900", 0x10000027, "CS_NUM_USED_VGPRS"),
        ("tahiti", 0x10000060, "INTERNAL_PIPELINE_HASH_DWORD2"),
        ("rv770", 0x80000008, None),
    ],
)
def test_a_key_is_named_for_its_gpu(gpu, key, name):
    assert getattr(lookup(gpu, key), "name", None) == name


def test_doubtful_names_are_marked():
    assert "Cayman" in lookup("cypress", 0xA1BE).remark
    assert "gfx12" in lookup("gfx1250", 0x2E12).remark
    assert lookup("gfx1250", 0x2E12).origin.confidence == lookup("rv770", 0xA211).origin.confidence == "inferred"
    resources = lookup("rv770", 0xA214)
    assert (resources.origin.confidence, field(resources, "NUM_GPRS").origin) == ("vendor", None)
    assert field(resources, "PRIME_CACHE_ENABLE").origin.confidence == "inferred"


@pytest.mark.parametrize(
    ("gpu", "key", "name", "code", "meaning"),
    [
        ("rv770", 0xA203, "Z_ORDER", 1, "EARLY_Z_THEN_LATE_Z"),
        ("rv770", 0xA215, "EXPORT_MODE", 2, "1 colour, no depth"),
        ("rv770", 0xA08F, "OUTPUT0_ENABLE", 7, "RGB"),
        ("tahiti", 0x2E13, "LDS_SIZE", 16, "4,096 bytes"),
        ("bonaire", 0x2E13, "LDS_SIZE", 16, "8,192 bytes"),
        ("gfx1030", 0x2E12, "VGPRS", 4, "40 VGPRs in wave32, 20 in wave64"),
    ],
)
def test_what_fields_come_to(gpu, key, name, code, meaning):
    assert field(lookup(gpu, key), name).codec.meaning(code) == meaning


def test_gfx6_keeps_its_own_field_where_mesa_has_two():
    assert field(lookup("tahiti", 0x2E15), "WAVES_PER_SH").width == 6
    assert field(lookup("tahiti", 0x2002), "RLC_RQ_PENDING").mask == 1


def test_uav_masks():
    assert NAMES.lookup(None, 0x8000001F).codec.meaning(0x1C00) == "UAVs 10, 11, 12"
    assert NAMES.lookup(None, 0x80001844).codec.meaning(0x1FD) == "UAVs 32, 34-40"


def test_finding_by_name():
    rv770 = find_gpu("rv770")
    assert NAMES.find(rv770, "sq_pgm_resources_ps").byte_address == 0x28850
    assert NAMES.find(None, "ps_input_count").key == 0x80000000
    assert NAMES.find(None, "ps_input_count").byte_address is NAMES.find(None, "SQ_CONFIG") is None
    assert "SQ_CONFIG" in NAMES.all_names(rv770)


def test_help_with_an_unnamed_key():
    assert [register.key for register in NAMES.nearest(None, 0x80000008, 2)] == [0x80000007, 0x80000009]
    assert NAMES.nearest(None, 0xA211) == []
    others = {register.name: families for families, register in NAMES.elsewhere(find_gpu("rv770"), 0xA211)}
    assert others["SQ_PGM_RESOURCES_PS"] == "Evergreen, Cayman"
    assert "SQ_PGM_END_CF_PS" not in others


def test_without_builtin_names_nothing_is_named():
    bare, gpu = Names(builtin=False), find_gpu("gfx1200")
    assert bare.lookup(gpu, 0x2E12) is bare.lookup_config(gpu, 4) is bare.lookup_config(gpu, 0x286CC) is None
    assert bare.all_names(gpu) == bare.nearest(gpu, 0x2E12) == bare.elsewhere(gpu, 0x2E12) == []


@pytest.mark.parametrize("key", [0xB849, 16, 0x40000000, 0x80000000])
def test_config_keys_that_are_no_address(key):
    assert NAMES.lookup_config(find_gpu("gfx900"), key) is None


@pytest.mark.parametrize("cpu", ["rv770", "cypress", "cayman", "tahiti", "gfx900", "gfx1030", "gfx1100", "gfx1200"])
def test_llvms_config_keys_are_named_and_described(cpu, tmp_path):
    gpu = find_gpu(cpu)
    source = "".join(f"define amdgpu_{stage} void @{stage}() {{ ret void }}\n" for stage in ("ps", "vs", "cs"))
    triple = "r600--" if gpu.is_terascale else "amdgcn-mesa-mesa3d"
    run("llc-22", f"-mtriple={triple}", f"-mcpu={cpu}", "-filetype=obj", "-o", tmp_path / "s.o", input=source)
    with (tmp_path / "s.o").open("rb") as file:
        keys = [key for key, _ in struct.iter_unpack("<II", ELFFile(file).get_section_by_name(".AMDGPU.config").data())]
    named = {key: NAMES.lookup_config(gpu, key) for key in keys}
    # LLVM also writes registers that the GPU lacks: Evergreen's SQ_LDS_ALLOC on R700, and the VS stage's from gfx11.
    unnamed = {"rv770": {0x288E8}, "gfx1100": {0xB128}, "gfx1200": {0xB128}}.get(cpu, set())
    assert {key for key, register in named.items() if register is None} == unnamed
    assert all(is_described(register) for register in named.values() if register)
    assert gpu.is_terascale or named[0x286CC].name == "SPI_PS_INPUT_ENA"


def test_the_rv770_listing():
    for row in reference("cal/rv770-listing"):
        register = lookup("rv770", int(row["key"], 16))
        assert (register.name, is_described(register)) == (row["name"], True)
        codes = field_codes(register.fields, int(row["value"], 16))
        assert {f"{name}={code}" for name, code in codes.items()} <= set(row["decoded_fields"].split())


def test_every_key_of_real_images_is_described():
    for row in reference("cal/census"):
        register = lookup(row["generation"], int(row["key"], 16))
        assert (register.name, is_described(register)) == (row["name"].split()[0], True)


def test_all_loader_keys():
    rows = reference("cal/proginfo-keys")
    assert len(rows) == 623
    for row in rows:
        register = NAMES.lookup(None, int(row["key"], 16))
        assert (register.name, f"{register.origin.confidence}-named") == (row["name"], row["confidence"])


def test_gcn_tables_equal_the_reference():
    expected = defaultdict(set)
    for row in reference("hsa/registers-gcn"):
        fields = expected[row["family"], int(row["address"], 16), row["name"]]
        if row["field"]:
            fields.add((row["field"], int(row["low"]), int(row["high"])))
    trimmed = []
    for (family, key, name), fields in expected.items():
        register = lookup(family, key)
        found = {(field.name, field.ranges[0].low, field.mask.bit_length() - 1) for field in register.fields}
        assert register.name == name and found <= fields
        if found != fields:
            trimmed.append(family)
    assert trimmed == ["gfx6"] * 5, "only the registers whose fields overlap in Mesa lose any"
