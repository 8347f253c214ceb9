import pytest

from calview.core.errors import CalviewError
from calview.gpu.processors import find_gpu
from calview.gpu.targets import can_load, parse_target, same_instruction_set


@pytest.mark.parametrize(
    ("text", "target_id"),
    [
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx803", "gfx803"),
        ("hcc-amdgcn-amd-amdhsa--gfx900", "gfx900"),
        ("hcc-amdgcn--amdhsa-gfx803", "gfx803"),
        ("amdgcn-amd-amdhsa-amdgizcl-gfx803", "gfx803"),
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("openmp-amdgcn-amd-amdhsa-unknown-gfx9-4-generic:xnack+", "gfx9-4-generic:xnack+"),
        ("amdgcn-amd-amdhsa--fiji", "gfx803"),
    ],
)
def test_every_spelling_of_a_target(text, target_id):
    assert str(parse_target(text)) == target_id


def test_a_feature_left_out_is_any_where_the_gpu_has_it():
    assert parse_target("gfx900")[1:] == ("any", "unsupported")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("gfx1030:xnack+", "has no xnack"),
        ("gfx90a:xnack", "not a target feature"),
        ("gfx90a:", "not a target feature"),
        ("gfx90a:xnack+:xnack-", "both on and off"),
        ("host-x86_64-unknown-linux-gnu-", "not a GPU"),
        ("amdgcn" + "-a" * 5000 + "!", "not a GPU"),
    ],
    ids=range(6),
)
def test_bad_targets(text, reason):
    with pytest.raises(CalviewError, match=reason):
        parse_target(text)


@pytest.mark.parametrize(
    ("code", "device", "loads"),
    [
        ("gfx1030", "gfx1031", False),
        ("gfx10-3-generic", "gfx1031", True),
        ("gfx1031", "gfx10-3-generic", False),
        ("gfx9-generic", "gfx908", False),
        ("gfx11-generic", "gfx1151", True),
        ("gfx11-generic", "gfx1170", False),
        ("gfx90a", "gfx90a:xnack+", True),
        ("gfx90a:xnack-", "gfx90a", True),
        ("gfx90a:xnack-", "gfx90a:xnack+", False),
        ("gfx9-4-generic:sramecc+", "gfx942:sramecc-", False),
    ],
)
def test_what_a_device_loads(code, device, loads):
    assert can_load(parse_target(code), parse_target(device)) is loads


@pytest.mark.parametrize(
    ("a", "b", "same"), [("gfx1030", "gfx1031", True), ("gfx906", "gfx906", True), ("gfx90a", "gfx942", False)]
)
def test_instruction_sets(a, b, same):
    assert same_instruction_set(find_gpu(a), parse_target(b)) is same
