import re

import pytest

import calview
from calview.core.errors import EditError
from calview.core.walking import walk
from calview.gpu.targets import parse_target
from calview.reports.retarget import retarget
from tests.formats.cal.images import programs_by_pyelftools
from tests.recipes import assembled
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


@pytest.mark.parametrize(
    ("name", "chip", "count"),
    [
        ("ocl12-tahiti-32-drv923-reduction.bin", "capeverde", 2),
        ("ocl12-hainan-64-drv2527-ethash-pascal.bin", "pitcairn", 4),
        ("cal-extracted-cypress-vectoradd.elf", "juniper", 1),
    ],
)
def test_the_device_line_of_the_il_follows_too(name, chip, count):
    document = calview.open(corpus_file(name))
    retarget(document, parse_target(chip))
    assert re.findall(rb"device:(\w+)", document.root.data) == [chip.encode()] * count
    assert all(code for _, code in programs_by_pyelftools(document.root.data))
    assert not any(node.error for node in walk(document.root, lambda node: not node.is_bulk))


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
        ("v3.hsaco", "gfx800", {"force": True}, "reserved"),
        ("v2.hsaco", "gfx906:sramecc+", {"force": True}, "knows none for gfx906:sramecc"),
        ("v2.hsaco", "gfx909", {"force": True}, "knows none for gfx909"),
        ("v2.hsaco", "gfx801:xnack-", {}, "knows none"),
        ("v2.hsaco", "gfx90c:xnack+", {"force": True}, "knows none"),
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


@pytest.mark.parametrize(
    ("target", "stored", "stepping"),
    [("gfx801", "gfx801:xnack+", 1), ("gfx906:xnack+", "gfx906:sramecc-:xnack+", 7), ("gfx902", "gfx902:xnack-", 2)],
)
def test_v2_gets_the_features_that_its_isa_version_stands_for(target, stored, stepping):
    document = opened("v2.hsaco")
    retarget(document, parse_target(target), force=True)
    assert (str(document.root.target), document.get("NT_AMD_HSA_ISA_VERSION/stepping")) == (stored, stepping)
    assert document.get("e_flags/xnack") == stored.endswith("xnack+")


def test_tonga_gets_its_fixed_number_of_sgprs():
    assert {kernel.usage.sgprs_allocated for kernel in retargeted("v2.hsaco", "tonga").select("kernels/*")} == {96}


@pytest.mark.parametrize("target", ["gfx1100", "gfx1102", "gfx11-generic"])
def test_code_without_the_workaround_is_not_moved_to_a_processor_with_the_bug(cli, tmp_path, target):
    flags = ("-xcl", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1101", "-nogpulib", "-O2")
    run("clang-22", *flags, "-", "-o", tmp_path / "k", input="kernel void k(global int *p) { *p = 1; }")
    refused = cli("retarget", tmp_path / "k", target, "-i")
    assert refused.status == 2 and "at least 16" in refused.err
    forced = cli("retarget", tmp_path / "k", target, "-i", "--force")
    assert forced.status == 0 and "at least 16" in forced.err
    assert cli("check", "--strict", tmp_path / "k").status == 1


def test_a_required_work_group_must_fit_the_smaller_register_file(tmp_path):
    stated = {".reqd_workgroup_size": [1024, 1, 1], ".max_flat_workgroup_size": 1024}
    descriptor = {"next_free_vgpr": 192, "wavefront_size32": 1}
    document = calview.open(assembled(tmp_path, "gfx1101", descriptor=descriptor, metadata=stated))
    with pytest.raises(EditError, match="requires work-groups of 1024"):
        retarget(document, parse_target("gfx1103"))
    assert not document.modified


@pytest.mark.parametrize(
    ("old", "target", "new"),
    [
        ("amdgpu12.01-amd-amdhsa-unknown-gfx1201", "gfx1200", "amdgpu12.00-amd-amdhsa-unknown-gfx1200"),
        ("amdgpu12.01-amd-amdhsa-unknown-gfx1201", "gfx12-generic", "amdgpu12-amd-amdhsa-unknown-gfx12-generic"),
        ("amdgpu12-amd-amdhsa--gfx1201", "gfx1200", "amdgpu12-amd-amdhsa--gfx1200"),
        ("amdgpu12.01-amd-amdhsa-unknown", "amdgpu12.00-amd-amdhsa", "amdgpu12.00-amd-amdhsa-unknown"),
    ],
)
def test_a_triple_that_names_the_processor_follows(old, target, new):
    document = opened("v6.hsaco")
    document.set("amdhsa.target", old)
    assert findings(document) == []
    retarget(document, parse_target(target))
    assert document.get("amdhsa.target") == new and findings(document) == []
