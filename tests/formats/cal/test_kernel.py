import pytest

import calview
from calview import EditError
from calview.gpu.names import Names
from calview.gpu.user_names import UserName, parse_fields
from tests.formats.cal.images import AMD_FILES, EVERGREEN, GCN, PIXEL, built
from tests.trees import bytes_of, open_data

MISLEADING = parse_fields("NUM_GPRS=31 SIZE=30 LDS_SIZE=29 SCRATCH_EN=28")
NAMINGS = {
    "built in": Names(),
    "none": Names(builtin=False),
    "misleading": Names(
        user=tuple(UserName(k, None, f"MY_{k}", "", MISLEADING) for k in (0x2E13, 0xA214, 0xA235, 0xA23A))
    ),
}


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize(
    ("spec", "resource", "variable", "amount"),
    [
        (GCN, "vgprs", "vgprs", 200),
        (GCN, "sgprs", "sgprs", 60),
        (GCN, "lds", "lds", 1280),
        (GCN | {"gpu": "fiji"}, "lds", "lds", 65536),
        (GCN, "scratch", "scratch", 40),
        (GCN | {"scratch": 40}, "scratch", "scratch", 0),
        (EVERGREEN, "vgprs", "gprs", 100),
        (EVERGREEN, "lds", "lds", 4096),
        (EVERGREEN, "scratch", "scratch", 32),
        (PIXEL, "vgprs", "gprs", 9),
    ],
)
def test_setting_a_resource_gives_the_image_that_is_built_with_it(spec, resource, variable, amount, naming):
    document = open_data(calview.build(spec), names=NAMINGS[naming])
    document.set(f"kernel/{resource}", amount)
    assert document.get(f"kernel/{resource}") == amount
    assert bytes_of(document) == calview.build(spec | {variable: amount})


@pytest.mark.parametrize("path", AMD_FILES)
def test_real_kernels_stay_free_of_contradictions(path):
    document = calview.open(path)
    kernel = document.select("kernels/*")[-1].path
    for resource in (node.name for node in document.node(kernel).children if node.editable and node.owner is node):
        document.set(f"{kernel}/{resource}", document.get(f"{kernel}/{resource}"))
    assert not document.modified
    for resource, amount in {"vgprs": 77, "lds": 2048, "scratch": 64}.items():
        document.set(f"{kernel}/{resource}", amount)
    spec = calview.spec_of(document, kernel)
    assert (spec.get("vgprs", spec.get("gprs")), spec["lds"], spec["scratch"]) == (77, 2048, 64)
    assert not {"override", "pairs", "scratch_buffers"} & set(spec)


def test_a_repeated_key_is_set_in_both_places():
    document = built(GCN)
    document.insert("SI_NUM_SGPRS", "SI_NUM_VGPRS=5")
    document.set("kernel/vgprs", 9)
    assert [pair.value for pair in document.select("PROGINFO/SI_NUM_VGPRS")] == [9, 9]


def test_with_an_unknown_gpu_a_copy_is_never_left_behind():
    document = built(GCN, machine=40)
    document.set("kernel/scratch", 8)
    assert bytes_of(document) == calview.build(GCN | {"machine": 40, "scratch": 8})
    with pytest.raises(EditError, match="GPU"):
        built(EVERGREEN, machine=31).set("kernel/vgprs", 9)
