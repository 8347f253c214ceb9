"""Edits that are made together end as they would one after the other."""

import random

import pytest

import calview
from calview.core.errors import EditError
from tests import large_files


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data):
        (tmp_path / "file").write_bytes(data)
        return calview.open(tmp_path / "file")

    return open_bytes


def assert_as_in_turn(together, in_turn, assignments):
    made = together.set_many(assignments)
    expected = [edit for selector, value in assignments for edit in in_turn.set(selector, value)]
    assert together.root.data == in_turn.root.data
    assert [edit[:4] for edit in made] == [edit[:4] for edit in expected]


@pytest.mark.parametrize("seed", range(3))
def test_edits_that_repeat_and_overlap_keep_their_order(opened, seed):
    choose, data = random.Random(seed).choice, large_files.hsa_kernels(12)
    parts = {
        "lds": (0, 64, 4096, 65536),
        "vgprs": (8, 32, 200),
        "sgprs": (16, 40),
        "descriptor/COMPUTE_PGM_RSRC1/VGPRS": (1, 9),
        "descriptor/@0:1": ("00", "80"),
        "code/0x0000": ("s_endpgm", "s_nop 1"),
    }
    assignments = [(f"k{choose(range(12))}/{(part := choose(list(parts)))}", choose(parts[part])) for _ in range(40)]
    assert_as_in_turn(opened(data), opened(data), assignments)


def test_an_edit_is_read_in_the_units_that_an_earlier_one_has_chosen(opened):
    data = large_files.hsa_kernels(12)
    assignments = [("e_flags", 0x3F), *((f"k{number}/vgprs", 64) for number in range(12))]
    assert_as_in_turn(opened(data), opened(data), assignments)


def test_an_edit_may_name_what_an_earlier_one_has_made(opened):
    data = large_files.pairs(21)
    assignments = [(f"{0x80003000 + number:#x}", 7) for number in range(1, 20)]
    assignments += [("0x80003000/key", "0x80009999"), ("0x80009999", 5)]
    assert_as_in_turn(opened(data), opened(data), assignments)


def test_one_refusal_takes_all_back_and_gives_its_own_reason(opened):
    document = opened(large_files.hsa_kernels(20))
    with pytest.raises(EditError, match=r"vgprs.*256"):
        document.set_many([*((f"k{number}/lds", 64) for number in range(20)), ("k3/vgprs", 999)])
    assert not document.modified and not document.undo()


@pytest.mark.parametrize(
    ("make", "selector", "value"),
    [
        (large_files.hsa_kernels, "kernels/*/lds", 4096),
        (large_files.pairs, "0x80003*", 9),
        (large_files.metadata_entries, "metadata/k*", 70000),
    ],
)
def test_a_long_list_is_not_decoded_for_each_entry_that_is_set(opened, monkeypatch, make, selector, value):
    document = opened(make(81))
    paths, trees, decode = [node.path for node in document.select(selector)][:80], [], document.decode_afresh
    monkeypatch.setattr(document, "decode_afresh", lambda *content: trees.append(None) or decode(*content))
    assert len(document.set_many((path, value) for path in paths)) == 80
    assert {document.get(path) for path in paths} == {value} and len(trees) <= 8
    assert len(document.undo()) == 80 and not document.modified
