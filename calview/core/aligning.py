"""Lining up two sequences, so that one inserted item is one change."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

Pairing = tuple[int | None, int | None]

# difflib takes quadratic time, so longer stretches are first cut at runs of items that occur once on each side.
_MOST_CELLS = 250_000
_ANCHOR_LENGTH = 4
_DEEPEST_CUT = 8


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pairing]:
    """Every index of both, in order. None stands opposite an item that was added or removed."""
    return list(_align(old, new, range(len(old)), range(len(new)), _DEEPEST_CUT))


def _align(old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range, cuts: int) -> Iterator[Pairing]:
    head = _equal_run(old, new, left, right)
    tail = _equal_run(old, new, left[head:][::-1], right[head:][::-1])
    yield from zip(left[:head], right[:head], strict=True)
    lefts, rights = left[head : len(left) - tail], right[head : len(right) - tail]
    was, now = old[lefts.start : lefts.stop], new[rights.start : rights.stop]
    if len(was) * len(now) <= _MOST_CELLS:
        yield from _match(was, now, lefts, rights)
    elif anchors := _anchors(was, now) if cuts else []:
        for (i, j), (next_i, next_j) in zip([(0, 0), *anchors], [*anchors, (len(was), len(now))], strict=True):
            yield from _align(old, new, lefts[i:next_i], rights[j:next_j], cuts - 1)
    else:
        yield from zip_longest(lefts, rights)
    yield from zip(left[len(left) - tail :], right[len(right) - tail :], strict=True)


def _equal_run(old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range) -> int:
    unequal = (count for count, (i, j) in enumerate(zip(left, right, strict=False)) if old[i] != new[j])
    return next(unequal, min(len(left), len(right)))


def _match(old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range) -> list[Pairing]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if old and new else None
    in_place: list[Pairing] = list(zip_longest(left, right))
    if steps is None:
        return in_place
    shifted = [pair for _, i, end_i, j, end_j in steps for pair in zip_longest(left[i:end_i], right[j:end_j])]

    def cost(pairs: list[Pairing]) -> int:
        return sum(i is None or j is None or old[i - left.start] != new[j - right.start] for i, j in pairs)

    # Among repeated items, difflib may see a removal and an addition where one item was overwritten.
    return min(in_place, shifted, key=cost)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest chain of unique runs that both sides have in the same order."""
    before, after = _unique_runs(old), _unique_runs(new)
    ends: list[int] = []
    chains: list[tuple[int, int, int]] = []
    last: list[int] = []
    for i, j in ((i, after[run]) for run, i in before.items() if run in after):
        length = bisect_left(ends, j)
        chains.append((i, j, last[length - 1] if length else -1))
        ends[length : length + 1], last[length : length + 1] = [j], [len(chains) - 1]
    anchors, link = [], last[-1] if last else -1
    while link >= 0:
        i, j, link = chains[link]
        anchors.append((i, j))
    return anchors[::-1]


def _unique_runs(items: Sequence[Hashable]) -> dict[Hashable, int]:
    runs = list(zip(*(items[start:] for start in range(_ANCHOR_LENGTH)), strict=False))
    counts = Counter(runs)
    return {run: index for index, run in enumerate(runs) if counts[run] == 1}
