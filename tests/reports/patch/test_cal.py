"""Patches and differences of TeraScale code, and between a bare CAL image and its container."""

import pytest

import calview
from calview.reports.patch import apply_patch, make_patch
from tests.reports.patch.patching import refusal
from tests.support import corpus_file

BARE, CONTAINER = "cal-extracted-cypress-vectoradd.elf", "ocl12-cypress-32-drv923-vectoradd.bin"


def changed(name):
    document = calview.open(corpus_file(name))
    document.set("encoding0/.text/0x07ec", "imul r65._y__, r65.y, r65.z")
    document.insert("encoding1/.text/0x0110", "MOV R5.x, 1.0")
    document.insert("encoding1/PROGINFO", "0x80002000=1")
    document.set("encoding1/UAV/1/number", 7)
    return document


@pytest.mark.parametrize(("made_on", "applied_to"), [(BARE, CONTAINER), (CONTAINER, BARE)])
def test_a_patch_fits_with_or_without_the_container(made_on, applied_to):
    document = calview.open(corpus_file(applied_to))
    apply_patch(document, make_patch(changed(made_on)))
    assert document.root.data == changed(applied_to).root.data


def test_among_several_kernels_the_patch_must_name_one():
    bare = calview.open(corpus_file("cal-extracted-cypress-matmul-local.elf"))
    bare.set("encoding0/UAV/0/number", 7)
    patch, container = make_patch(bare), calview.open(corpus_file("ocl12-cypress-32-drv923-matmul.bin"))
    assert "Name the kernel" in str(refusal(container, patch))
    apply_patch(container, patch.replace("target cypress", "target cypress kernel mmmKernel_local"))
    assert container.get("mmmKernel_local.image/encoding0/UAV/0/number") == 7


def test_a_clause_is_indented_as_an_instruction():
    document = calview.open("demo:cal")
    document.insert("kernel/code/FRACT", "ALU:\nx: MOV R1.x, 0\ny: MOV R1.y, 0")
    patch = make_patch(document)
    assert "+     ALU:\n+     * x: MOV R1.x, 0.0f\n+       y: MOV R1.y, 0.0f\n" in patch
    apply_patch(again := calview.open("demo:cal"), patch)
    assert again.root.data == document.root.data


def test_diff_shows_an_insert_between_two_changed_lines_as_added(cli, tmp_path):
    document = calview.open("demo:cal")
    document.insert("kernel/code/0x0038", "MOV R1.y, 0.5")
    lines = [
        " ".join(line.split()) for line in cli("diff", "demo:cal", document.save(tmp_path / "new")).out.splitlines()
    ]
    assert [line for line in lines if "added" in line] == ["0x0048 added: 2 y: MOV R1.y, 0.5"]
    assert any(line.count("FRACT") == 2 for line in lines)
    assert not any("CNT(" in line for line in lines)


def test_grep_takes_single_spaces_for_a_listings_columns(cli):
    assert "FRACT R2.z, PV.z" in " ".join(cli("grep", "FRACT R2.z, PV", "demo:cal").out.split())
