import msgpack
import pytest

from calview.core.errors import EditError
from tests import comgr
from tests.formats.hsa.inspecting import as_comgr_gives_it, documents_in, errors_in, opened
from tests.trees import bytes_of, open_data

KERNELS = "metadata/amdhsa.kernels"


def payload_of(document):
    return document.node("NT_AMDGPU_METADATA").payload


@pytest.fixture(params=["v5.hsaco", "v3.o"])
def edited(request):
    """A document, and its metadata for the test to change in the same way. All readers must then agree."""
    document = opened(request.param)
    expected = msgpack.unpackb(payload_of(document))
    yield document, expected
    assert document.modified
    assert errors_in(document.root) == []
    assert repr(msgpack.unpackb(payload_of(document))) == repr(expected)
    assert documents_in(document) == [expected]
    assert comgr.metadata(bytes_of(document)) == as_comgr_gives_it(expected)


@pytest.mark.parametrize("number", [0, 127, 128, 65535, 65536, 1 << 32])
def test_a_number_takes_any_width(edited, number):
    document, expected = edited
    document.set(f"{KERNELS}/bump/.max_flat_workgroup_size", number)
    expected["amdhsa.kernels"][0][".max_flat_workgroup_size"] = number


@pytest.mark.parametrize("text", ["", "x" * 31, "x" * 32, "größe " * 60, "123"])
def test_a_string_takes_any_length(edited, text):
    document, expected = edited
    document.set(f"{KERNELS}/fill/.language", text)
    expected["amdhsa.kernels"][1][".language"] = text


def test_several_values_grow_in_one_batch(edited):
    document, expected = edited
    document.set(f"{KERNELS}/.size", 70000, all=True)
    for kernel in expected["amdhsa.kernels"]:
        for argument in kernel[".args"]:
            argument[".size"] = 70000


def test_an_entry_goes_last_in_a_map_or_after_a_sibling(edited):
    document, expected = edited
    document.insert("NT_AMDGPU_METADATA", 'extra={"a": [1, true, "b"]}')
    document.insert("metadata/amdhsa.version/0", "300")
    expected["extra"] = {"a": [1, True, "b"]}
    expected["amdhsa.version"].insert(1, 300)


def test_entries_are_added_and_removed_in_every_kernel_at_once(edited):
    document, expected = edited
    document.insert(f"{KERNELS}/*", ".note=text", all=True)
    document.remove(f"{KERNELS}/.*_spill_count", all=True)
    for kernel in expected["amdhsa.kernels"]:
        kernel[".note"] = "text"
        del kernel[".sgpr_spill_count"], kernel[".vgpr_spill_count"]


@pytest.mark.parametrize("removed", [0, 1, 2, 3])
def test_counts_cross_fifteen_in_both_directions(edited, removed):
    document, expected = edited
    document.insert("metadata", "map={}")
    document.insert("metadata", "list=[]")
    for number in range(17):
        document.insert("metadata/map", f"{'x' if number < removed else 'k'}{number}={number}")
        document.insert("metadata/list", str(number))
    for _ in range(removed):
        document.remove("metadata/list/0")
    if removed:
        document.remove("metadata/map/x*", all=True)
    expected |= {"map": {f"k{number}": number for number in range(removed, 17)}, "list": list(range(removed, 17))}


def test_one_batch_takes_a_count_from_eight_to_sixteen(edited):
    document, expected = edited
    document.insert("metadata", f"list={list(range(8))}")
    document.insert("metadata/list/*", "9", all=True)
    expected["list"] = [item for number in range(8) for item in (number, 9)]


def test_a_whole_kernel_can_be_removed(edited):
    document, expected = edited
    document.remove(f"{KERNELS}/bump")
    del expected["amdhsa.kernels"][0]


def test_a_smaller_number_keeps_its_width():
    document = opened("v5.hsaco")
    before = bytes_of(document)
    document.set(f"{KERNELS}/bump/.group_segment_fixed_size", 1)
    assert sum(old != new for old, new in zip(before, bytes_of(document), strict=True)) == 2


def test_a_key_cannot_be_there_twice():
    with pytest.raises(EditError, match="already has"):
        opened("v5.hsaco").insert(f"{KERNELS}/bump", ".vgpr_count=1")


def test_what_precedes_malformed_bytes_is_shown_and_the_place_is_named():
    document = opened("v5.hsaco")
    at, data = document.node(f"{KERNELS}/fill/.sgpr_count").end - 1, bytearray(bytes_of(document))
    data[at] = 0xC1
    damaged = open_data(data)
    assert damaged.get(f"{KERNELS}/bump/.group_segment_fixed_size") == 256
    assert f".sgpr_count at offset 0x{at:x}" in errors_in(damaged.root)[0]
