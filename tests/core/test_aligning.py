import random

from hypothesis import given, settings
from hypothesis import strategies as st

from calview.core.aligning import align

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
