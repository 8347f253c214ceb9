import struct

import pytest

import calview
from calview import LoaderKey
from calview.api import notice_of
from calview.gpu.cal_machines import container_machines
from calview.gpu.processors import all_gpus, find_gpu
from calview.reports.check import check_document
from tests.formats.cal.images import built, encodings
from tests.support import corpus_file
from tests.trees import open_data

NAMES = sorted(
    {name for gpu in all_gpus() if gpu.generation <= 8 for name in (gpu.name, *gpu.aliases)}
    | {chip for chip in container_machines().values() if chip not in ("R7xx", "Greenland")}
)
SOURCES = {"compute": "ALU:\nMOV R4.x, R0.x\nEND_OF_PROGRAM\n", "pixel": "EXP_DONE: PIX0, R4\nEND_OF_PROGRAM\n"}
IL = {"code": "il_cs_2_0\nend\n"}


def stages_of(gpu):
    if not gpu.is_terascale:
        return ["compute"]
    return ["pixel"] if gpu.family == "r600" else ["compute", "pixel"]


def spec_for(name, stage="compute"):
    return {"gpu": name, "stage": stage, "code": SOURCES[stage] if find_gpu(name).is_terascale else "s_endpgm\n"}


def faults_of(document):
    return [one.message for one in check_document(document.root) if one and one.severity != "note"]


@pytest.mark.parametrize("name", NAMES)
def test_every_chip_builds_by_name_and_is_described_without_numbers_or_pairs(name):
    gpu = find_gpu(name)
    for stage in stages_of(gpu):
        document = built(spec_for(name, stage) | ({"outputs": [0]} if stage == "pixel" else {}))
        assert document.root.gpu.family == gpu.family
        assert not faults_of(document)
        described = calview.spec_of(document)
        assert not {"machine", "override", "pairs"} & set(described)
        assert calview.build(described) == document.root.data


def test_rv770_compute_runs_in_the_es_stage():
    pairs = dict(calview.programinfo(spec_for("rv770") | {"stack": 2, "lds": 64, "group_size": [8, 8]}))
    assert pairs[0x28890 // 4] & 0xFFFF == 0x205
    keys = (LoaderKey.NUM_GPR_USED, LoaderKey.LDS_SIZE_USED, LoaderKey.NUM_THREAD_PER_GROUP)
    assert [pairs[key] for key in keys] == [5, 16, 64]


def test_an_evergreen_pixel_shader_has_evergreens_registers():
    pairs = dict(calview.programinfo(spec_for("cypress", "pixel") | {"outputs": [0, 1], "position_gpr": 6}))
    by_address = {4 * key: value for key, value in pairs.items()}
    assert (by_address[0x28844] & 0xFF, by_address[0x2884C], by_address[0x2823C]) == (7, 4, 0xFF)
    assert by_address[0x286CC] == 1 << 28 | 6 << 10 | 1 << 8 | 1


@pytest.mark.parametrize(
    ("name", "stage", "said"),
    [
        ("Cayman", "compute", "No source gives the d_machine of Cayman: 19 is inferred"),
        ("RV770", "compute", "No source gives the pairs of an R700 compute kernel"),
        ("Cypress", "pixel", "No source gives the pairs of an Evergreen or Cayman pixel shader"),
        ("Cypress", "compute", None),
    ],
)
def test_build_says_what_is_inferred(cli, tmp_path, name, stage, said):
    text = calview.format_spec({"version": 2} | spec_for(name, stage))
    outcome = cli("build", "-", "-o", tmp_path / "image.elf", stdin=text.encode())
    assert outcome.status == 0
    assert said in outcome.err if said else "No source" not in outcome.err


def test_a_bare_image_says_that_its_gpu_is_inferred():
    document = built(spec_for("cayman"), il=IL)
    assert "19 is inferred" in notice_of(document) and "Cayman, inferred" in document.root.traits()
    assert [one.is_il for one in encodings(document)] == [True, False]
    assert not notice_of(open_data(document.root.data, gpu=find_gpu("barts")))


@pytest.mark.parametrize("number", [13, 20, 22])
def test_a_container_counts_for_more_than_an_inferred_number(number):
    """A real Cayman program must read as one, whatever its d_machine turns out to be."""
    document = calview.open(corpus_file("ocl12-cypress-32-drv923-vectoradd.bin"))
    data = bytearray(document.root.data.replace(b"device:cypress", b"device:cayman\n"))
    struct.pack_into("<H", data, 18, 1001 + 15)
    struct.pack_into("<I", data, document.node("dictionary/1/d_machine").offset, number)
    changed = open_data(bytes(data))
    assert [(one.is_il, one.gpu.name) for one in encodings(changed)] == [(True, "cayman"), (False, "cayman")]
    assert not [one for one in check_document(changed.root) if one and one.rule == "target"]
    assert calview.spec_of(changed)["machine"] == number
