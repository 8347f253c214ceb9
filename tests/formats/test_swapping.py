import pytest

import calview
from tests.containers import amdcl2_container, gallium_container, opencl_container
from tests.formats.cal.images import GCN
from tests.formats.offload.containers import HIP, noise, unbundled
from tests.recipes import recipe
from tests.support import run
from tests.trees import bytes_of, errors_in, open_data


def padded(data, size):
    """The same code object, grown by a longer name in its metadata."""
    document = open_data(data)
    document.set(document.select(".name")[0], noise(size))
    return bytes_of(document)


@pytest.mark.parametrize("name", ["plain.hipfb", "ccob1-zlib.hipfb", "ccob3.hipfb"])
@pytest.mark.parametrize("size", [1, 30_000])
def test_the_bundler_gives_back_what_was_put_in(name, size, cli, tmp_path):
    (tmp_path / "new").write_bytes(new := padded(recipe("v4.hsaco").read_bytes(), size))
    assert cli("set", recipe(name), "--replace", "gfx90a", tmp_path / "new", "-o", tmp_path / "out").status == 0
    edited = (tmp_path / "out").read_bytes()
    assert unbundled(edited, HIP + "gfx90a:xnack-", tmp_path) == new
    assert unbundled(edited, HIP + "gfx1100", tmp_path) == recipe("v5.hsaco").read_bytes()


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("two.offload", "gfx1100"),
        ("libhip.a", "v5.o"),
        ("libhip.a", "hip-a.o/gfx1100"),
        ("libhip.so", "bundle1/gfx1100"),
    ],
)
def test_any_container_makes_room(name, selector):
    document, new = calview.open(recipe(name)), padded(recipe("v5.o").read_bytes(), 20_001)
    (edit,) = document.set(selector, new)
    assert document.node(edit.path).data == new and not errors_in(document.root)
    document.undo()
    assert not document.modified


def test_an_archive_still_links_its_other_members(tmp_path):
    document = calview.open(recipe("libhip.a"))
    document.set("hip-a.o/gfx1100", padded(recipe("v5.hsaco").read_bytes(), 20_001))
    document.save(tmp_path / "edited.a")
    assert run("llvm-nm-22", "--print-armap", tmp_path / "edited.a") == run(
        "llvm-nm-22", "--print-armap", recipe("libhip.a")
    )


def test_a_cal_image_is_swapped_in_an_opencl_binary():
    document, new = open_data(opencl_container()), calview.build(GCN | {"lds": 1024})
    second = document.node("second.image").data
    assert len(new) != len(second)
    (edit,) = document.set("kernels/first/image", new)
    assert (document.node("first.image").data, document.node("second.image").data) == (new, second)
    assert "now CAL image" in edit.remark and not errors_in(document.root)


@pytest.mark.parametrize(
    ("wrap", "old", "new", "selector"),
    [
        (amdcl2_container, "v2-bonaire.o", "v2-bonaire.hsaco", ".text"),
        (gallium_container, "noos-kernel.elf", "mesa-kernel.elf", "section0/elf"),
    ],
)
def test_the_code_object_in_an_envelope_may_grow(wrap, old, new, selector):
    document = open_data(wrap(recipe(old).read_bytes()))
    count = len(errors_in(document.root))
    document.set(selector, recipe(new).read_bytes())
    assert document.node(selector).data == recipe(new).read_bytes() and len(errors_in(document.root)) == count


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("v6.hsaco", "v6.hsaco is for gfx1201, but the entry is listed as gfx1100"),
        ("plain.hipfb", "plain.hipfb is no code object or CAL image, but: offload bundle"),
        ("k.cl", "k.cl is no code object"),
        ("pal-3.elf", "pal-3.elf is another kind of image"),
    ],
)
def test_what_does_not_belong_there_is_refused_by_name(name, reason, cli):
    outcome = cli("set", recipe("plain.hipfb"), "--replace", "gfx1100", recipe(name), "--dry-run")
    assert outcome.status == 2 and reason in outcome.err


def test_an_image_that_is_cut_short_is_refused():
    with pytest.raises(calview.EditError, match="is damaged"):
        calview.open(recipe("plain.hipfb")).set("gfx1100", recipe("v5.hsaco").read_bytes()[:-100])


def test_the_user_hears_of_lost_kernels_and_of_another_gpu():
    (edit,) = calview.open(recipe("libhip.a")).set("v5.o", recipe("z.o").read_bytes())
    assert "the old one was for gfx1100" in edit.remark and "2 kernels gone, such as bump" in edit.remark
