import struct

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calview.formats.hsa.metadata_counts import COUNT_KEYS, NOTHING_STATED, SMALLEST_SIFTED_NOTE, stated_counts

LARGE = {"padding": "x" * SMALLEST_SIFTED_NOTE}
COUNTS = st.integers(0, 2**64 - 1)
ODD_VALUES = st.sampled_from([-1, True, 4.0, "4", b"4", None, [], [1, 2], [0, 1, 1], [1, True, 1], [1] * 4, {}])


def kernels(symbols, counts, sizes):
    optional = dict.fromkeys(COUNT_KEYS, counts) | {".reqd_workgroup_size": sizes, ".args": ODD_VALUES}
    return st.lists(st.fixed_dictionaries({".symbol": symbols, ".name": st.just("c")}, optional=optional), max_size=4)


SYMBOLS = st.sampled_from(["a.kd", "b.kd", "a", ".kd", "é.kd"])
SIZES = st.lists(st.integers(0, 64), min_size=3, max_size=3)
USUAL = kernels(SYMBOLS, COUNTS, SIZES)
ODD = kernels(SYMBOLS | ODD_VALUES | st.just("\udcff.kd"), COUNTS | ODD_VALUES, SIZES | ODD_VALUES)


def note(kernels, **others):
    return msgpack.packb({"amdhsa.kernels": kernels, **others}, unicode_errors="surrogateescape")


@given(USUAL | ODD)
def test_a_large_note_says_what_a_small_one_does(kernels):
    assert stated_counts([note(kernels, **LARGE)]) == stated_counts([note(kernels)])


def test_a_large_note_as_compilers_write_it_is_not_read_whole(monkeypatch):
    monkeypatch.delattr("calview.formats.hsa.metadata_counts.load")
    kernel = {".args": [{".size": 4}], ".symbol": "k.kd", ".vgpr_count": 9, ".max_flat_workgroup_size": 1024}
    required = kernel | {".symbol": "r.kd", ".reqd_workgroup_size": [8, 4, 2]}
    assert stated_counts([note([kernel, required], **LARGE)]) == {
        "k": (9, *[None] * 7, 1024, False),
        "r": (9, *[None] * 7, 64, True),
    }


@pytest.mark.parametrize("others", [{}, LARGE], ids=["small", "large"])
def test_the_first_kernel_of_a_name_counts_across_notes(others):
    notes = [note([{".symbol": "k.kd", ".vgpr_count": count}], **others) for count in (1, 2)]
    assert stated_counts(notes)["k"][0] == 1


def test_padding_after_a_large_note_is_no_damage():
    assert stated_counts([note([{".symbol": "k.kd"}], **LARGE) + bytes(3)]) == {"k": NOTHING_STATED}


@pytest.mark.parametrize(
    "value",
    [b"\x91" * 200_000 + b"\0", b"\xdd" + struct.pack(">I", 0xFFFFFFFF), b"\xc1"],
    ids=["deep", "long", "no type"],
)
@pytest.mark.parametrize("key", [".args", ".reqd_workgroup_size", None])
def test_a_large_note_that_is_malformed_states_nothing(key, value):
    kernel = b"\x91\x82" + msgpack.packb(".symbol") + msgpack.packb("k.kd") + msgpack.packb(key) if key else b""
    start = b"\x82" + msgpack.packb("padding") + msgpack.packb(LARGE["padding"]) + msgpack.packb("amdhsa.kernels")
    assert stated_counts([start + kernel + value]) == {}
