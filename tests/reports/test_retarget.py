import pytest

import calview
from calview.core.errors import EditError
from calview.gpu.targets import parse_target
from calview.reports.retarget import retarget
from tests.reports.planting import findings, opened
from tests.support import corpus_file, run
from tests.trees import bytes_of


def retargeted(name, target, source=None, **options):
    document = opened(name)
    retarget(document, parse_target(target), source=source and parse_target(source), **options)
    assert not [one for one in findings(document) if one.severity != "note"]
    return document


@pytest.mark.parametrize(
    ("name", "target", "flags", "named"),
    [
        ("v4.hsaco", "gfx90a:sramecc-:xnack+", "gfx90a, xnack+, sramecc-", "amdhsa--gfx90a:sramecc-:xnack+"),
        ("v4.hsaco", "gfx90a", "gfx90a, xnack, sramecc", "amdhsa--gfx90a\n"),
        ("v5.hsaco", "gfx1102", "gfx1102", "amdhsa--gfx1102"),
        ("v6.hsaco", "gfx12-generic", "gfx12-generic, generic_v1", "amdhsa--gfx12-generic"),
        ("v6-generic.hsaco", "gfx1151", "0x4a, gfx1151\n", "amdhsa--gfx1151"),
        ("two-notes.hsaco", "gfx1200", "gfx1200", "amdhsa--gfx1200"),
        ("v2.hsaco", "tonga", "gfx802", "Major: 8, Minor: 0, Stepping: 2"),
    ],
)
def test_llvm_reads_the_new_target(tmp_path, name, target, flags, named):
    old = str(opened(name).root.target)
    path = retargeted(name, target).save(tmp_path / "out")
    printed = run("llvm-readelf-22", "-h", "--notes", path)
    assert flags in printed and named in printed
    assert f"--{old}\n" not in printed


@pytest.mark.parametrize("name", ["plain.hipfb", "ccob3.hipfb"])
def test_the_bundler_finds_the_new_entry(tmp_path, name):
    path = retargeted(name, "gfx90a:sramecc+:xnack+").save(tmp_path / "out")
    entry = "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+"
    run(
        "clang-offload-bundler-22",
        *("--type=o", "--unbundle", f"--input={path}", f"--targets={entry}", f"--output={tmp_path / 'one'}"),
    )
    assert "gfx90a, xnack+, sramecc+" in run("llvm-readelf-22", "-h", tmp_path / "one")


def test_every_bundle_of_a_library_in_one_undo_step():
    document = retargeted("libhip.so", "gfx1101")
    assert [node.summary for node in document.select("processor")] == ["gfx1101", "gfx906"] * 3
    assert document.content.size == opened("libhip.so").content.size
    document.undo()
    assert not document.modified


def test_there_and_back_gives_the_same_bytes():
    document = retargeted("demo:hsa", "gfx90a:xnack+")
    retarget(document, parse_target("gfx90a:xnack-"))
    assert bytes_of(document) == bytes_of(opened("demo:hsa"))


def test_an_opencl_container_names_one_chip_everywhere():
    document = calview.open(corpus_file("ocl12-tahiti-32-drv923-reduction.bin"))
    retarget(document, parse_target("verde"))
    assert document.get("header/e_machine") == 0x3FF
    assert {node.value for node in document.select("d_machine")} == {25, 28}
    assert {node.value for node in document.select("device")} == {"capeverde"}
    document.set("header/e_machine", 0x3FD)
    assert [(one.rule, one.severity) for one in findings(document)] == [("target", "error")]


def test_a_bare_cal_image():
    assert retargeted("demo:cal", "rv730").root.gpu.name == "rv730"


@pytest.mark.parametrize(
    ("name", "target", "options", "reason"),
    [
        ("demo:hsa", "gfx1030", {}, "not translated"),
        ("demo:cal", "cypress", {}, "different instruction sets"),
        ("demo:cal", "gfx1030", {"force": True}, "d_machine"),
        ("demo:hsa", "rv770", {"force": True}, "no number"),
        ("v5.hsaco", "gfx11-generic", {}, "needs code object V6"),
        ("plain.hipfb", "gfx803", {"force": True}, "--from"),
        ("plain.hipfb", "gfx1101", {"source": "gfx900"}, "no code for gfx900"),
        ("plain.hipfb", "gfx1100", {"source": "gfx90a", "force": True}, "already"),
        ("host.o", "gfx900", {}, "names no target"),
    ],
)
def test_refusals(name, target, options, reason):
    with pytest.raises(EditError, match=reason):
        retargeted(name, target, **options)


def test_force_crosses_instruction_sets_and_leaves_the_code():
    document = opened("demo:hsa")
    code = document.node("/.text").data
    retarget(document, parse_target("gfx942"), force=True)
    assert (str(document.root.target), document.node("/.text").data) == ("gfx942", code)
