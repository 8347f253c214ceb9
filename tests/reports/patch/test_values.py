import random

import pytest

import calview
from calview.core.walking import walk
from calview.reports.patch import PatchError, apply_patch, make_patch
from calview.reports.patch.entries import is_entry
from tests.containers import opencl_container
from tests.recipes import recipe
from tests.reports.patch.patching import edited, refusal, round_trip
from tests.support import corpus_files, run

SAXPY = "kernels/saxpy/metadata"


def test_a_resource_is_one_part_for_all_its_copies():
    assert round_trip("demo:hsa", lambda document: document.set("saxpy/lds", 4096)) == (
        "calview patch 1\n\ntarget gfx90a:xnack- kernel saxpy\nset lds\n- 0\n+ 4096\n\nend\n"
    )


def test_one_copy_alone_stays_one_copy():
    patch = round_trip("demo:hsa", lambda document: document.set("saxpy.kd/group_segment_fixed_size", 64))
    assert "set descriptor/group_segment_fixed_size" in patch and "lds" not in patch


def move_first_pair(document):
    first, second = [node for node in document.node("PROGINFO").children if node.key is not None][:2]
    document.remove(second)
    document.insert(first, f"{first.key:#x}={first.value}")
    document.set(f"{first.path}/key", second.key)


@pytest.mark.parametrize(
    ("file", "change", "expected"),
    [
        ("demo:cal", lambda one: one.set("NUM_GPRS", 5), "set proginfo/SQ_PGM_RESOURCES_PS/NUM_GPRS\n- 3\n+ 5"),
        ("demo:cal", lambda one: one.insert("SPI_INPUT_Z", "0x8000f234=7"), "  SPI_INPUT_Z\n+ 0x8000F234=0x00000007"),
        ("demo:cal", lambda one: one.remove("SPI_INPUT_Z"), "remove proginfo\n- SPI_INPUT_Z="),
        ("demo:cal", lambda one: one.insert("SPI_INPUT_Z", "SPI_INPUT_Z=1"), "entries proginfo"),
        ("demo:cal", move_first_pair, "entries proginfo"),
        ("demo:hsa", lambda one: one.insert(f"{SAXPY}/.name", '.mine={"a": [1, "b c"]}'), '+ .mine={"a": [1, "b c"]}'),
        ("demo:hsa", lambda one: one.remove(f"{SAXPY}/.args/0"), "entries metadata/.args"),
        ("demo:hsa", lambda one: one.remove(f"{SAXPY}/.language"), '- .language="OpenCL C"'),
        ("demo:hsa", lambda one: one.remove(SAXPY), "entries .note/NT_AMDGPU_METADATA/metadata/amdhsa.kernels"),
        ("demo:hsa", lambda one: one.set(f"{SAXPY}/.language", " a\tb\x1b "), '+ " a\\tb\\u001b "'),
        ("demo:hsa", lambda one: one.set(f"{SAXPY}/.language", ""), '+ ""'),
        ("demo:hsa", lambda one: one.set("header/e_entry", 16), "set header/e_entry"),
    ],
)
def test_each_kind_of_edit(file, change, expected):
    assert expected in round_trip(file, change)


def test_what_follows_from_a_longer_note_is_left_out():
    patch = round_trip("demo:hsa", lambda document: document.insert(SAXPY, ".mine=" + "x" * 3000))
    assert [line for line in patch.splitlines() if line[:1].isalpha()][2:-1] == ["insert metadata"]


def test_text_is_patched_by_its_lines(tmp_path):
    (file := tmp_path / "program.bin").write_bytes(opencl_container())
    source = calview.open(file).get(".source")
    patch = round_trip(file, lambda document: document.set(".source", source.replace("second", "latest")))
    assert "- kernel void second() {}\n+ kernel void latest() {}" in patch


@pytest.mark.parametrize("name", ["v5.hsaco", "v2.hsaco"])
def test_a_constant_table(name):
    round_trip(recipe(name), lambda document: document.set("primes/@8:1", b"\x06"))


@pytest.mark.parametrize(
    "file", corpus_files("pal-kv-b*", "pal-llpc*", "v2-gfx803-aes*", "*cypress*vectoradd*", "*tahiti*dummy*")
)
def test_random_edits_of_real_files(file):
    chance = random.Random(file.name)

    def change(document):
        for number in range(4):
            nodes = walk(document.root, lambda node: not node.is_bulk)
            entry = chance.choice([node for node in nodes if is_entry(node) and type(node.value) is int])
            if number == 0:
                document.remove(entry)
            elif number == 1:
                document.insert(entry, "mine=5" if entry.key is None else "0x8000f000=5")
            else:
                document.set(entry, entry.value ^ 1)

    round_trip(file, change)


def test_it_outlives_a_rebuild_and_another_container():
    def change(document):
        document.set("gfx1100/second/lds", 512)
        document.insert("gfx1100/kernels/second/metadata", ".tuned=true")

    patch = round_trip(recipe("libhip.so"), change)
    other = calview.open(recipe("hip-b.o"))
    apply_patch(other, patch)
    assert (other.get("gfx1100/second/lds"), other.get("gfx906/second/lds"), other.get(".tuned")) == (512, 0, True)
    assert "There is no such kernel for gfx1100" in refusal(calview.open(recipe("hip-a.o")), patch)


def test_a_compressed_bundle_in_a_library():
    round_trip(recipe("libhip.so"), lambda document: document.set("gfx906/third/lds", 512))


def test_a_new_target_is_known_afterwards(cli, tmp_path):
    old, new = recipe("plain.hipfb"), tmp_path / "new"
    assert cli("retarget", old, "gfx1101", "-o", new).status == 0
    patch, document = make_patch(calview.open(old), calview.open(new)), calview.open(old)
    apply_patch(document, patch)
    assert "target gfx1100 becomes gfx1101" in patch and document.root.data == new.read_bytes()
    assert not any(outcome.edits for outcome in apply_patch(document, patch))


def test_twin_kernels_are_told_apart_or_refused(tmp_path):
    run("llvm-ar-22", "rc", twins := tmp_path / "twins.a", recipe("v6.o"), recipe("v6.hsaco"))
    assert "copy 2/2" in round_trip(twins, lambda document: document.set("v6.hsaco/fill/lds", 8))
    plain = make_patch(edited(recipe("v6.hsaco"), lambda document: document.set("fill/lds", 8)))
    assert "2 code objects fit, so the anchor is ambiguous" in refusal(calview.open(twins), plain)
    run("llvm-ar-22", "rc", unlike := tmp_path / "unlike.a", recipe("v6.o"), recipe("two-notes.hsaco"))
    assert "beside zero" in round_trip(unlike, lambda document: document.set("two-notes.hsaco/fill/lds", 8))


def test_all_or_nothing_and_every_misfit_is_named():
    def change(document):
        document.set("NUM_GPRS", 5)
        document.set("Z_ORDER", 0)
        document.insert("SPI_INPUT_Z", "0x8000f234=7")

    def rebuild(document):
        document.set("NUM_GPRS", 9)
        document.remove("SPI_INPUT_Z")

    message = refusal(edited("demo:cal", rebuild), make_patch(edited("demo:cal", change)))
    assert "3 parts, 2 do not fit" in message
    assert "NUM_GPRS): It is '9', where the patch expects '3'" in message and "no 'SPI_INPUT_Z'" in message


def test_another_field_of_the_register_may_differ():
    document = edited("demo:cal", lambda one: one.set("SQ_PGM_RESOURCES_PS/STACK_SIZE", 2))
    apply_patch(document, make_patch(edited("demo:cal", lambda one: one.set("NUM_GPRS", 5))))
    assert (document.get("NUM_GPRS"), document.get("SQ_PGM_RESOURCES_PS/STACK_SIZE")) == (5, 2)
    assert document.undo() and document.get("NUM_GPRS") == 3


def test_the_users_own_names_stay_out_of_it(tmp_path):
    (names := tmp_path / "names.toml").write_text('version = 1\n[r700.A214]\nname = "MINE"\n')
    document = calview.open("demo:cal", names=names)
    document.set("MINE/NUM_GPRS", 5)
    patch, again = make_patch(document), calview.open("demo:cal", names=names)
    apply_patch(again, patch)
    assert "MINE" not in patch and again.get("MINE/NUM_GPRS") == 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("v6.hsaco", "two-notes.hsaco", "kernels/zero: Only the second file has this kernel"),
        ("v6.hsaco", "stripped.hsaco", ".symtab: Only the first file has this"),
        ("plain.hipfb", "v5.hsaco", "Only the first file has this code object"),
    ],
)
def test_what_a_patch_cannot_hold_is_refused(old, new, cause):
    with pytest.raises(PatchError, match=cause):
        make_patch(calview.open(recipe(old)), calview.open(recipe(new)))


def test_a_selector_leaves_the_rest_out():
    new = edited(recipe("two-notes.hsaco"), lambda document: document.set("kernels/*/lds", 1024, all=True))
    patch = make_patch(calview.open(recipe("v6.hsaco")), new, "kernels/fill")
    assert "kernel fill\nset lds" in patch and "bump" not in patch
