"""Lining up two sequences, so that one inserted item is one change."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, count, pairwise, zip_longest
from operator import ne

Pairing = tuple[int | None, int | None]
Stretch = tuple[range, range]

# The search keeps a bit for each pair of items, so longer stretches are first cut at runs that occur once on each side.
_MOST_CELLS = 1 << 27
# Whether items were overwritten or have shifted is decided for stretches of this size.
_CELLS_OF_ONE_EDIT = 250_000
_ANCHOR_LENGTH = 4
_DEEPEST_CUT = 8


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pairing]:
    """Every index of both, in order. None stands opposite an item that was added or removed."""

    def cost(pairs: list[Pairing]) -> int:
        return sum(i is None or j is None or old[i] != new[j] for i, j in pairs)

    pairs: list[Pairing] = []
    for left, right in _stretches(old, new, range(len(old)), range(len(new)), _CELLS_OF_ONE_EDIT):
        shifted: list[Pairing] = []
        common = _longest_common(old, new, left, right)
        if len(common) == len(left) == len(right):
            pairs += common
            continue
        for gap, match in zip_longest(gaps_between(common, left, right), common):
            shifted += [*zip_longest(*gap), match] if match else zip_longest(*gap)
        # Among repeated items, a removal and an addition may stand for one item that was overwritten.
        pairs += min(list(zip_longest(left, right)), shifted, key=cost)
    return pairs


def common_items(old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range) -> list[tuple[int, int]]:
    """Within these ranges, the indices of as many equal items as both have in the same order."""
    stretches = _stretches(old, new, left, right, _MOST_CELLS)
    return [match for stretch in stretches for match in _longest_common(old, new, *stretch)]


def gaps_between(matches: Sequence[tuple[int, int]], left: range, right: range) -> Iterator[Stretch]:
    """What lies before each match, and after the last. Either side may be empty, or both."""
    corners = [(left.start - 1, right.start - 1), *matches, (left.stop, right.stop)]
    return ((range(i + 1, next_i), range(j + 1, next_j)) for (i, j), (next_i, next_j) in pairwise(corners))


def _stretches(
    old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range, cells: int, cuts: int = _DEEPEST_CUT
) -> Iterator[Stretch]:
    """Each is the same on both sides, or small enough to be searched."""
    head = _equal_run(old, new, left, right)
    tail = _equal_run(old, new, left[head:][::-1], right[head:][::-1])
    if head:
        yield left[:head], right[:head]
    lefts, rights = left[head : len(left) - tail], right[head : len(right) - tail]
    size, anchors = len(lefts) * len(rights), []
    if size > cells and cuts:
        anchors = _anchors(old[lefts.start : lefts.stop], new[rights.start : rights.stop])
    if not anchors and size > _MOST_CELLS:
        anchors, cuts = [(len(lefts) // 2, len(rights) // 2)], 1
    if anchors:
        for (i, j), (next_i, next_j) in pairwise([(0, 0), *anchors, (len(lefts), len(rights))]):
            yield from _stretches(old, new, lefts[i:next_i], rights[j:next_j], cells, cuts - 1)
    elif lefts or rights:
        yield lefts, rights
    if tail:
        yield left[-tail:], right[-tail:]


def _equal_run(old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range) -> int:
    are_unequal = map(ne, map(old.__getitem__, left), map(new.__getitem__, right))
    return next(compress(count(), are_unequal), min(len(left), len(right)))


def _longest_common(
    old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range
) -> list[tuple[int, int]]:
    """After Hyyrö, "Bit-parallel LCS-length computation revisited": a row of the usual table is one integer."""
    if _equal_run(old, new, left, right) == min(len(left), len(right)):
        return list(zip(left, right, strict=False))
    if len(right) > len(left):
        return [(i, j) for j, i in _longest_common(new, old, right, left)]
    places: dict[Hashable, int] = {}
    for bit, j in enumerate(right):
        places[new[j]] = places.get(new[j], 0) | 1 << bit
    # A row has a 0 in each column where the common length grows.
    rows = [ones := (1 << len(right)) - 1]
    for i in left:
        hits = rows[-1] & places.get(old[i], 0)
        rows.append((rows[-1] + hits | rows[-1] - hits) & ones if hits else rows[-1])
    matches, row, column = [], len(left), len(right)
    while row and column:
        if old[left[row - 1]] == new[right[column - 1]]:
            row, column = row - 1, column - 1
            matches.append((left[row], right[column]))
        elif rows[row] >> column - 1 & 1:
            column -= 1
        else:
            row -= 1
    return _closed_up(old, new, matches[::-1], (left.start - 1, right.start - 1))


def _closed_up(
    old: Sequence[Hashable], new: Sequence[Hashable], matches: list[tuple[int, int]], previous: tuple[int, int]
) -> list[tuple[int, int]]:
    """A match joins the one before it where it can, so that an inserted run is not torn apart."""
    for index, (i, j) in enumerate(matches):
        next_i, next_j = previous[0] + 1, previous[1] + 1
        matches[index] = previous = (next_i, next_j) if old[next_i] == new[next_j] == old[i] else (i, j)
    return matches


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
        # One that merely continues the one before it would cut a stretch that is the same on both sides.
        if link < 0 or chains[link][:2] != (i - 1, j - 1):
            anchors.append((i, j))
    return anchors[::-1]


def _unique_runs(items: Sequence[Hashable]) -> dict[Hashable, int]:
    runs = list(zip(*(items[start:] for start in range(_ANCHOR_LENGTH)), strict=False))
    counts = Counter(runs)
    return {run: index for index, run in enumerate(runs) if counts[run] == 1}
