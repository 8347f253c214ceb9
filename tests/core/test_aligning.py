import random

from hypothesis import given, settings
from hypothesis import strategies as st

from calview.core.aligning import align, common_items

items = st.lists(st.integers(0, 4), max_size=40)


def unequal(old, new):
    return [(i, j) for i, j in align(old, new) if i is None or j is None or old[i] != new[j]]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(items, items)
def test_every_item_comes_once_and_in_order(old, new):
    pairs = align(old, new)
    assert [i for i, _ in pairs if i is not None] == list(range(len(old)))
    assert [j for _, j in pairs if j is not None] == list(range(len(new)))


def test_an_overwritten_item_among_its_like_is_one_change():
    assert unequal("a0000b0c", "x0100b0y") == [(0, 0), (2, 2), (7, 7)]


def test_edits_far_apart_in_a_long_listing():
    chance = random.Random(1)
    old = [chance.randrange(30) for _ in range(50_000)]
    new = [*old[:10], "first", *old[10:25_000], *old[25_001:49_990], "last", *old[49_990:]]
    assert [(i is None, j is None) for i, j in unequal(old, new)] == [(True, False), (False, True), (True, False)]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(items, items)
def test_as_many_items_are_common_as_the_textbook_table_finds(old, new):
    row = [0] * (len(new) + 1)
    for item in old:
        above, row = row, [0]
        for j, other in enumerate(new):
            row.append(above[j] + 1 if item == other else max(above[j + 1], row[j]))
    matches = common_items(old, new, range(len(old)), range(len(new)))
    assert len(matches) == row[-1] and all(old[i] == new[j] for i, j in matches)
    assert all(list(side) == sorted(set(side)) for side in zip(*matches, strict=True))


def test_a_long_listing_in_which_nothing_is_unique():
    old = list("abc" * 2000)
    new = ["x", *old[:3000], "y", *old[3000:], "z"]
    assert [new[j] for _, j in unequal(old, new)] == ["x", "y", "z"]


def test_an_inserted_run_stays_in_one_piece():
    assert unequal("-ab+", "=abxby*") == [(0, 0), (3, 3), (None, 4), (None, 5), (None, 6)]
