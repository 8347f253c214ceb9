import re

import pytest

from tests.formats.hsa.inspecting import opened, sample, written
from tests.support import run


def readelf_flags(path):
    return re.search(r"Flags: +(.*)", run("llvm-readelf-22", "-h", path))[1].split(", ")[1:]


@pytest.mark.parametrize(
    ("name", "fields", "printed"),
    [
        ("v2.hsaco", {"processor": "gfx803", "xnack": "off"}, ["gfx803"]),
        ("v3.hsaco", {"processor": "gfx906", "xnack": "on", "sramecc": "on"}, ["gfx906", "xnack", "sramecc"]),
        ("v4.hsaco", {"processor": "gfx90a", "xnack": "off", "sramecc": "any"}, ["gfx90a", "xnack-", "sramecc"]),
        ("v5.hsaco", {"processor": "gfx1100", "xnack": "unsupported"}, ["gfx1100"]),
        ("v6-generic.hsaco", {"processor": "gfx11-generic"}, ["gfx11-generic", "generic_v1"]),
    ],
)
def test_the_flags_are_decoded_for_their_version(name, fields, printed):
    document = opened(name)
    assert {field: document.node(f"e_flags/{field}").summary for field in fields} == fields
    assert readelf_flags(sample(name)) == printed


def test_only_v6_has_a_generic_version():
    assert opened("v6-generic.hsaco").get("e_flags/generic_version") == 1
    assert opened("v5.hsaco").node("e_flags").child("generic_version") is None


def test_the_target_follows_an_edit(tmp_path):
    document = opened("v4.hsaco")
    document.set("e_flags/xnack", "on")
    document.set("e_flags/sramecc", "off")
    document.set("e_flags/processor", "gfx908")
    assert str(document.root.target) == "gfx908:sramecc-:xnack+"
    assert readelf_flags(written(document, tmp_path)) == ["gfx908", "xnack+", "sramecc-"]


def test_a_processor_can_be_given_by_its_chip():
    document = opened("v3.hsaco")
    document.set("e_flags/processor", "Bonaire")
    assert document.get("e_flags/processor") == 0x26


def test_pal_may_use_either_form_and_switches_off_features_that_the_gpu_lacks():
    document = opened("pal-legacy.elf")
    document.set("e_flags", 0xA2C)
    assert str(document.root.target) == "gfx900:xnack-"
