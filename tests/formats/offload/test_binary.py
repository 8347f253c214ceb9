import pytest

import calview
from calview.formats.offload.entries import entry_id_of
from tests.formats.offload.containers import errors_in, kernel_value
from tests.packages import offload_binary
from tests.recipes import recipe
from tests.support import run
from tests.trees import bytes_of


def packaged(folder, *images):
    """What LLVM writes for (bytes, arch, kind) triples."""
    arguments = []
    for number, (data, arch, kind) in enumerate(images):
        (folder / f"{number}.o").write_bytes(data)
        arguments.append(f"--image=file={folder}/{number}.o,triple=amdgcn-amd-amdhsa,arch={arch},kind={kind}")
    run("llvm-offload-binary-22", "-o", folder / "packaged", *arguments)
    return (folder / "packaged").read_bytes()


def test_each_binary_holds_its_image():
    document = calview.open(recipe("two.offload"))
    assert document.node("binary1/gfx1201").data == recipe("v6.o").read_bytes()
    assert document.node("binary0").summary == "offload binary · HIP · object · gfx1100"
    assert not errors_in(document.root)


@pytest.mark.parametrize("arch", ["gfx1100", "gfx900", "gfx90a:sramecc+:xnack+"])
@pytest.mark.parametrize("length", [1, 3001])
def test_edits_give_what_llvm_would_package(arch, length, tmp_path):
    document = calview.open(recipe("two.offload"))
    document.set("gfx1100/bump/.language", "x" * length)
    edited = document.node("binary0/gfx1100")
    assert kernel_value(edited.data, ".language") == "x" * length
    document.set(entry_id_of(edited), arch)
    document.save(tmp_path / "edited")
    listing = run("llvm-objdump-22", "--offloading", tmp_path / "edited")
    assert [line.split()[1] for line in listing.splitlines() if line.startswith("arch")] == [arch, "gfx1201"]
    assert document.node(f"binary0/{arch}").data == edited.data
    expected = packaged(tmp_path, (edited.data, arch, "hip"), (recipe("v6.o").read_bytes(), "gfx1201", "openmp"))
    assert len(bytes_of(document)) == len(expected)


def test_a_string_that_ends_another_is_no_damage_and_cannot_change_alone(tmp_path):
    packaged(tmp_path, (recipe("v5.o").read_bytes(), "amdhsa", "hip"))
    document = calview.open(tmp_path / "packaged")
    assert not errors_in(document.root)
    with pytest.raises(calview.EditError, match="shares its bytes"):
        document.set("strings/arch", "gfx1100")


def test_version_2_holds_several_images():
    document = calview.open(recipe("version2.offload"))
    assert document.root.summary == "offload binary · HIP · object · gfx1100, gfx1201"
    assert document.node("gfx1201").data == recipe("v6.o").read_bytes() and not errors_in(document.root)


@pytest.mark.parametrize("arch", ["gfx1100", "gfx90a:sramecc+:xnack+"])
def test_version_2_is_mended_as_it_would_be_written(arch):
    document = calview.open(recipe("version2.offload"))
    document.set("gfx1100/bump/.language", "x" * 3001)
    edited = document.node("gfx1100")
    document.set(entry_id_of(edited), arch)
    assert bytes_of(document) == offload_binary({arch: edited.data, "gfx1201": recipe("v6.o").read_bytes()})
