import random
import struct

import pytest

import calview
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.offload.entries import EntryName, entry_id_of
from calview.gpu.targets import parse_target
from calview.reports.targets import Inventory, surroundings
from tests.formats.offload.containers import HIP, bundle, errors_in, kernel_value, unbundled
from tests.recipes import recipe
from tests.support import corpus_files, run
from tests.trees import bytes_of, open_data

FIRST, SECOND = HIP + "gfx90a:xnack-", HIP + "gfx1100"
HOST = "host-x86_64-unknown-linux-gnu-"


def parts():
    return {HOST: b"", FIRST: recipe("v4.hsaco").read_bytes(), SECOND: recipe("v5.hsaco").read_bytes()}


@pytest.mark.parametrize(
    ("text", "short", "target"),
    [
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-", "gfx90a:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx803", "gfx803", "gfx803"),
        ("hcc-amdgcn--amdhsa-fiji", "fiji", "gfx803"),
        ("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic", "gfx10-3-generic"),
        ("hipv4-amdgcn-amd-amdhsa--gfx9999", "gfx9999", "None"),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", "amdgcnspirv", "None"),
        ("host-x86_64-unknown-linux--", "host", "None"),
        ("", "image", "None"),
    ],
)
def test_an_id_gives_a_name_and_a_target(text, short, target):
    assert (EntryName(text).short, str(EntryName(text).target)) == (short, target)


@pytest.mark.parametrize("path", corpus_files("bundle-*"))
def test_real_bundles_list_what_the_bundler_lists(path):
    root = calview.open(path).root
    listed = run("clang-offload-bundler-22", "--type=o", "--list", f"--input={path}").split()
    ids = [entry_id_of(image) for image in find_all(root, CodeObject)]
    assert sorted(node.value for node in ids) == sorted(name for name in listed if not name.startswith("host"))
    assert [node.target.gpu for node in ids] == [image.gpu for image in find_all(root, CodeObject)]
    assert not errors_in(root)


def test_entries_answer_to_their_target_processor_and_id():
    document = calview.open(recipe("plain.hipfb"))
    for selector in ("gfx90a:xnack-", "gfx90a", FIRST):
        assert document.node(selector).data == recipe("v4.hsaco").read_bytes()
    assert document.get("gfx1100/bump/lds") == 256
    assert document.root.landmark().path == "gfx90a:xnack-"


@pytest.mark.parametrize("alignment", [1, 4096])
@pytest.mark.parametrize("length", [1, 40, 9000])
def test_a_resized_entry_keeps_the_alignment(alignment, length, tmp_path):
    document = open_data(bundle(parts(), alignment))
    document.set("gfx90a/bump/.language", "x" * length)
    data = bytes_of(document)
    edited = unbundled(data, FIRST, tmp_path)
    assert kernel_value(edited, ".language") == "x" * length
    assert unbundled(data, SECOND, tmp_path) == parts()[SECOND]
    assert alignment == 1 or data == bundle(parts() | {FIRST: edited}, alignment)


def test_several_entries_grow_in_one_step():
    document = open_data(bundle(parts(), 4096))
    document.set("bump/.language", "x" * 5000, all=True)
    edited = {entry_id_of(image).value: image.data for image in find_all(document.root, CodeObject)}
    assert bytes_of(document) == bundle(parts() | edited, 4096)
    assert [kernel_value(data, ".language") for data in edited.values()] == ["x" * 5000] * 2


@pytest.mark.parametrize("alignment", [1, 4096])
@pytest.mark.parametrize("target", ["gfx900", "gfx90a:sramecc+:xnack+"])
def test_an_id_takes_any_length(alignment, target, tmp_path):
    document = open_data(bundle(parts(), alignment))
    node = entry_id_of(document.node("gfx90a"))
    document.set(node, node.retargeted(parse_target(target)))
    assert unbundled(bytes_of(document), HIP + target, tmp_path) == parts()[FIRST]
    assert document.node("gfx1100").data == parts()[SECOND]


def test_an_empty_entry_at_the_end_follows():
    entries = {FIRST: parts()[FIRST], HOST: b""}
    document = open_data(bundle(entries, 4096))
    document.set("bump/.language", "x" * 5000)
    assert bytes_of(document) == bundle(entries | {FIRST: document.node("gfx90a").data}, 4096)


def patched(data, offset, number):
    return data[:offset] + struct.pack("<Q", number) + data[offset + 8 :]


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("entry1/size", 1 << 60, "the next entry starts"),
        ("entry1/offset", 1 << 60, "but the file ends"),
        ("entry1/offset", 0, "overlaps the header"),
        ("entry1/offset", 4100, "neither a code object nor bitcode"),
    ],
)
def test_a_broken_entry_hides_no_other(field, value, complaint):
    data = bundle(parts(), 4096)
    document = open_data(patched(data, open_data(data).node(field).offset, value))
    assert complaint in errors_in(document.root)[0]
    assert document.get("gfx1100/bump/lds") == 256
    with pytest.raises(calview.EditError, match="damaged"):
        document.set("gfx1100/bump/.language", "x" * 100)


@pytest.mark.parametrize("field", ["entry_count", "entry0/id_size"])
def test_a_count_beyond_the_limit_is_refused(field):
    data = bundle(parts())
    root = open_data(patched(data, open_data(data).node(field).offset, 1 << 62)).root
    assert "the limit is" in errors_in(root)[0]


def test_nesting_has_a_limit():
    data = parts()[SECOND]
    for _ in range(20):
        data = bundle({SECOND: data})
    assert "nested more than" in errors_in(open_data(data).root)[0]


@pytest.mark.parametrize("name", ["plain.hipfb", "ccob1-zlib.hipfb", "ccob3.hipfb", "two.offload", "libhip-bsd.a"])
def test_damage_is_never_a_crash(name):
    original, chance = recipe(name).read_bytes(), random.Random(4)
    for _ in range(60):
        data = bytearray(original[: chance.choice([len(original), chance.randrange(1, 300), len(original) // 2])])
        for _ in range(chance.randrange(3)):
            data[chance.randrange(min(len(data), 200))] = chance.choice([0, 1, 0x80, 0xFF])
        root = open_data(bytes(data)).root
        assert root.landmark().path and root.summary
        inventory = Inventory(name, root.format, surroundings(root))
        assert not [error for _, error in inventory.damage if "bug" in error]
