import re

import pytest

import calview
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.offload.room import NoRoomError
from tests.formats.offload.containers import HIP, errors_in, host_with, kernel_value, noise, section, unbundled
from tests.recipes import recipe
from tests.support import corpus_file, run, system_library
from tests.trees import bytes_of, open_data


def paths_in(document):
    return [image.path for image in find_all(document.root, CodeObject)]


def for_arm(path):
    data = path.read_bytes()
    return open_data(data[:18] + b"\xb7" + data[19:])


def test_a_library_mixes_plain_and_compressed_bundles():
    document = calview.open(recipe("libhip.so"))
    bundles = ("bundle0", "bundle1/payload/unpacked", "bundle2")
    assert paths_in(document) == [f".hip_fatbin/{one}/{gpu}" for one in bundles for gpu in ("gfx1100", "gfx906")]
    assert document.root.summary == "host library · X86_64 · 3 bundles"
    assert document.root.landmark().path == ".hip_fatbin"
    assert document.node("gfx906/third/vgprs").file_offset is None
    assert not errors_in(document.root)


def test_a_real_executable_opens_on_its_kernels():
    root = calview.open(corpus_file("host-square.out")).root
    assert root.format == "host executable"
    assert root.landmark().path.startswith(".hip_fatbin/bundle0/gfx906/kernels")


def test_a_real_library_is_as_llvm_lists_it():
    path = system_library("librocrand.so.1")
    listed = re.findall(r"offset=(\d+)&size=(\d+)", run("llvm-readelf-22", "--offloading", path))
    found = [(image.offset, image.size) for image in find_all(calview.open(path).root, CodeObject)]
    assert found == [(int(offset), int(size)) for offset, size in listed if size != "0"]


@pytest.mark.parametrize(("kernel", "number"), [("first", 0), ("third", 1)])
@pytest.mark.parametrize("language", ["C", noise(40)])
def test_a_bundle_changes_size_within_its_padding(kernel, number, language, tmp_path):
    original = recipe("libhip.so").read_bytes()
    document = open_data(original)
    start, end = (document.node(f"bundle{at}").offset for at in (number, number + 1))
    document.set(f"gfx906/{kernel}/.name", language)
    edited = bytes_of(document)
    assert (edited[:start], edited[end:]) == (original[:start], original[end:])
    data = document.node(f"bundle{number}").data
    assert edited[start:end] == data.ljust(end - start, b"\0")
    assert kernel_value(unbundled(data, HIP + "gfx906", tmp_path), ".name") == language


@pytest.mark.parametrize("kernel", ["first", "third", "second"])
def test_beyond_the_padding_in_another_host_an_edit_is_refused_with_the_shortfall(kernel):
    document = for_arm(recipe("libhip.so"))
    code_object = document.node(f"gfx906/{kernel}").nearest(CodeObject)
    holder = code_object.lineage()[2]
    following = holder.parent.children[holder.index + 1 :][:1]
    alone = open_data(holder.data)
    alone.set(f"gfx906/{kernel}/.name", noise(9000))
    with pytest.raises(NoRoomError, match=r"only in x86-64 files.*calview extract") as refusal:
        document.set(f"gfx906/{kernel}/.name", noise(9000))
    shortfall = alone.content.size - holder.size - sum(gap.size for gap in following)
    assert refusal.value.path == code_object.path
    assert refusal.value.lacking == shortfall or (kernel == "third" and 0 < refusal.value.lacking < shortfall)
    assert not document.modified


def test_a_bundle_with_no_padding_is_compressed_harder(tmp_path):
    run("ld.lld-22", "-shared", recipe("hip-c.o"), "-o", tmp_path / "library")
    document = calview.open(tmp_path / "library")
    size, alone = document.content.size, open_data(document.node("bundle0").data)
    room = alone.content.size
    for edited in (document, alone):
        edited.set("gfx906/third/.name", noise(60))
    assert alone.content.size > room
    assert document.content.size == size
    assert kernel_value(unbundled(document.node("bundle0").data, HIP + "gfx906", tmp_path), ".name") == noise(60)


def test_a_broken_bundle_hides_no_later_one():
    document = calview.open(recipe("libhip.so"))
    document.set("bundle0/header/entry2/size", 1 << 40)
    document.set("bundle1/header/total_size", 1 << 40)
    assert len(document.select("bundle2/gfx*")) == 2
    document.set("bundle0/header/magic", bytes(24))
    assert "No bundle or offload binary starts" in errors_in(document.root)[0]
    assert document.select("gfx906/second")


@pytest.mark.parametrize("name", ["hip-rdc-old.o", "hip-rdc-new.o"])
def test_bitcode_is_labelled(name):
    document = calview.open(recipe(name))
    assert document.node("gfx906").summary == "LLVM bitcode · gfx906"
    assert not document.root.notice


def test_a_section_that_nothing_points_into_may_grow(tmp_path):
    lines = f'.section .llvm.offloading,"e",@llvm_offloading\n.p2align 3\n.incbin "{recipe("two.offload")}"\n'
    document = calview.open(host_with(tmp_path, lines + ".data\n.quad 7\n"))
    document.set("gfx1100/bump/.name", "x" * 3001)
    document.save(tmp_path / "edited.o")
    assert run("llvm-objdump-22", "--offloading", tmp_path / "edited.o").count("OFFLOADING IMAGE") == 2
    assert section(bytes_of(document), ".data") == (7).to_bytes(8, "little")
    assert kernel_value(document.node("gfx1100").data, ".name") == "x" * 3001


def test_hcc_keeps_its_bundles_in_kernel(tmp_path):
    path = host_with(tmp_path, '.section .kernel,"a"\n' + f'.incbin "{recipe("plain.hipfb")}"\n' * 2)
    assert paths_in(calview.open(path))[-1] == ".kernel/bundle1/gfx1100"


def test_device_code_is_found_among_data(tmp_path):
    decoys = '.asciz "__CLANG_OFFLOAD_BUNDLE__"\n.zero 40\n.ascii "CCOB \\177ELF"\n'
    parts = "".join(f'.incbin "{recipe(name)}"\n.zero 9001\n' for name in ("v6.hsaco", "host.o", "ccob2.hipfb"))
    path = host_with(tmp_path, f".section .rodata\n{decoys}{parts}")
    for document in (calview.open(path), open_data(b"MZ" + path.read_bytes())):
        found = [image.data for image in find_all(document.root, CodeObject)]
        assert found == [recipe(name).read_bytes() for name in ("v6.hsaco", "v4.hsaco", "v5.hsaco")]
        document.set("gfx1201/bump/lds", 512)
        assert kernel_value(document.node("gfx1201").data, ".group_segment_fixed_size") == "512"
        with pytest.raises(NoRoomError):
            document.set("gfx1201/bump/.name", "x" * 100)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (".text\nret\n", "not an AMD GPU image"),
        ('.section .kernel,"a"\n.quad 1\n', "not an AMD GPU image"),
        ('.section .hip_fatbin,"a",@nobits\n.zero 64\n', "no bytes in the file"),
        ('.section .hipFatBinSegment,"aw"\n.zero 24\n', "host only"),
        ('.section .nv_fatbin,"a"\n.quad 1\n', "NVIDIA"),
    ],
)
def test_a_file_with_no_device_code_says_why(lines, reason, tmp_path):
    root = calview.open(host_with(tmp_path, lines)).root
    assert not root.is_gpu_file
    assert reason in root.notice and "plain ELF" in root.notice


def test_a_library_that_was_cut_short_keeps_its_whole_bundles():
    data = recipe("libhip.so").read_bytes()
    document = open_data(data[: open_data(data).node("bundle2").offset + 100])
    assert len(paths_in(document)) == 4
    assert document.select("gfx906/third") and errors_in(document.root)


def test_a_library_cut_within_a_bundle_keeps_the_entries_before_the_cut():
    whole = open_data(recipe("libhip.so").read_bytes())
    cut = open_data(bytes_of(whole)[: whole.node("bundle0/gfx906").offset + 100])
    assert cut.get("gfx1100/first/lds") == 0 and errors_in(cut.root)


def test_notes_that_outgrow_their_place_go_between_segments_where_there_is_room(tmp_path):
    run("ld.lld-22", "-shared", "-z", "separate-code", recipe("v4.o"), "-o", tmp_path / "roomy")
    document = calview.open(host_with(tmp_path, f'.section .rodata\n.incbin "{tmp_path / "roomy"}"\n'))
    size = document.content.size
    document.set("gfx90a/bump/.name", "x" * 300)
    assert document.content.size == size and errors_in(document.root) == []
    assert kernel_value(document.node("gfx90a").data, ".name") == "x" * 300


@pytest.mark.parametrize("host", ["host.o", "libhip.so"])
def test_a_bundle_in_a_section_that_is_not_loaded_may_grow(host, tmp_path):
    run("llvm-objcopy-22", f"--add-section=.gpu_code={recipe('plain.hipfb')}", recipe(host), tmp_path / "host")
    document = calview.open(tmp_path / "host")
    document.set(".gpu_code/gfx90a/bump/.name", noise(9000))
    assert kernel_value(
        unbundled(section(bytes_of(document), ".gpu_code"), HIP + "gfx90a:xnack-", tmp_path), ".name"
    ) == noise(9000)
    assert run("llvm-nm-22", document.save(tmp_path / "edited")) == run("llvm-nm-22", tmp_path / "host")
