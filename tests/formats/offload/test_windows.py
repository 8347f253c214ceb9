import re

import pytest

import calview
from calview.core.errors import NoRoomError
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from tests.formats.offload.containers import HIP, errors_in, kernel_value, noise, unbundled
from tests.recipes import recipe
from tests.support import run
from tests.trees import open_data

LINK = ("lld-link-22", "/dll", "/noentry", "/nodefaultlib", "/force:unresolved")


@pytest.mark.parametrize("name", ["hip-a.obj", "hip-rdc-old.obj", "hip-rdc-new.obj", "hip.dll"])
def test_sections_are_named_as_llvm_names_them(name):
    listed = re.findall(r"^ +\d+ (\S+) +([0-9a-f]{8}) ", run("llvm-objdump-22", "-h", recipe(name)), re.MULTILINE)
    found = [(child.name, child.size) for child in calview.open(recipe(name)).root.children]
    wanted = [(name, int(size, 16)) for name, size in listed if int(size, 16) and name != ".bss"]
    assert len(wanted) > 3 and [one for one in wanted if one not in found and one[0] != ".data"] == []


@pytest.mark.parametrize(
    ("name", "summary", "path"),
    [
        ("hip-a.obj", "Windows object · AMD64 · 1 bundle", ".hip_fatbin/bundle0/gfx906"),
        ("hip-c.obj", "Windows object · AMD64 · 1 bundle", ".hip_fatbin/bundle0/payload/unpacked/gfx906"),
        ("hip.dll", "Windows DLL · AMD64 · 2 bundles", ".hip_fat/bundle0/gfx906"),
        ("hip.lib", "static archive · 2 members", "hip-a.obj/.hip_fatbin/bundle0/gfx906"),
    ],
)
def test_the_code_objects_are_found(name, summary, path):
    root = calview.open(recipe(name)).root
    assert root.summary == summary and path in [image.path for image in find_all(root, CodeObject)]


@pytest.mark.parametrize("name", ["hip-rdc-old.obj", "hip-rdc-new.obj"])
def test_bitcode_is_labelled(name):
    assert calview.open(recipe(name)).node("gfx906").summary == "LLVM bitcode · gfx906"


def test_an_object_with_more_sections_than_the_plain_header_counts(tmp_path):
    sections = "".join(f'.section s{number},"r"\n' for number in range(66_000))
    (tmp_path / "big.s").write_text(f'.section .hip_fatbin,"r"\n.incbin "{recipe("plain.hipfb")}"\n{sections}')
    run("llvm-mc-22", "-triple=x86_64-pc-windows-msvc", "-filetype=obj", "big.s", "-o", "big.obj", cwd=tmp_path)
    assert calview.open(tmp_path / "big.obj").get(".hip_fatbin/bundle0/gfx1100/bump/lds") == 256


@pytest.mark.parametrize("name", ["hip-a.obj", "hip.lib"])
def test_an_object_grows_and_still_links(name, tmp_path):
    document = calview.open(recipe(name))
    document.set("gfx1100/first/.name", noise(9001))
    edited = document.save(tmp_path / name)
    assert not errors_in(document.root)
    listings = [run("llvm-nm-22", "--print-armap", name, cwd=path.parent) for path in (recipe(name), edited)]
    assert listings[0] == listings[1]
    assert f"Length: {document.select('.hip_fatbin')[0].size}\n" in run("llvm-readobj-22", "--symbols", edited)
    wanted = re.search(r"\S*device_stub__third\S*", listings[0])
    run(*LINK, *([f"/include:{wanted[0]}", "/wholearchive"] if wanted else []), f"/out:{tmp_path}/out.dll", edited)
    bundle = calview.open(tmp_path / "out.dll").node("gfx1100/first").lineage()[2].data
    assert kernel_value(unbundled(bundle, HIP + "gfx1100", tmp_path), ".name") == noise(9001)


def test_in_a_dll_a_bundle_has_only_its_padding():
    document = calview.open(recipe("hip.dll"))
    document.set("gfx906/first/.name", noise(40))
    assert document.content.size == recipe("hip.dll").stat().st_size
    with pytest.raises(NoRoomError, match="calview extract"):
        document.set("gfx906/first/.name", noise(9000))


def test_a_dll_that_was_cut_short_keeps_its_whole_bundles():
    whole = calview.open(recipe("hip.dll"))
    cut = open_data(recipe("hip.dll").read_bytes()[: whole.node("bundle1").offset + 50])
    assert cut.get("gfx906/first/lds") == 0 and errors_in(cut.root)


def test_a_file_with_no_device_code_says_so(tmp_path):
    run("clang-22", "--target=x86_64-pc-windows-msvc", "-c", recipe("host.c"), "-o", tmp_path / "host.obj")
    root = calview.open(tmp_path / "host.obj").root
    assert not root.is_gpu_file and not root.hidden_code and "No AMD GPU code" in root.notice
