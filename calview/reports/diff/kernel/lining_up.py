"""Which statement of one function stands for which of another.

Blocks are paired first, and then the statements of each pair, so that a loop is set against the same loop and not
against like instructions elsewhere. Where a block was split or joined, long runs of equal statements overrule that.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter

from calview.core.aligning import common_items, gaps_between
from calview.reports.diff.kernel.sides import Side

Match = tuple[int, int]
Keys = tuple[Sequence[Hashable], Sequence[Hashable]]

# Every block is tried against every other only where there are no more pairs than this.
_MOST_BLOCK_PAIRS = 40_000
_SHORTEST_TELLING_RUN = 3


def line_up(old: Side, new: Side, *, ignore_registers: bool) -> list[Match]:
    """The statements that are the same but for register numbers, in order."""
    liner = _Liner(old, new, ignore_registers)
    everything = range(len(old)), range(len(new))
    flat = liner.matches_in(*everything)
    if len(flat) == len(old) == len(new):
        return flat
    block_pairs = list(_paired_blocks(old, new, flat))
    by_blocks = [match for pair in block_pairs for match in liner.matches_in(*pair)]
    matches = liner.better_parts(by_blocks, _telling(flat, block_pairs, (len(old), len(new))))
    return _following_branches(old, new, matches, ignore_registers)


class _Liner:
    def __init__(self, old: Side, new: Side, ignore_registers: bool) -> None:
        self._wordings, self._shapes = (old.wordings, new.wordings), (old.shapes, new.shapes)
        self._worth_of_shape = 4 if ignore_registers else 1

    def _worth(self, matches: Sequence[Match]) -> int:
        old, new = self._wordings
        return sum(self._worth_of_shape + (old[i] == new[j]) for i, j in matches)

    def matches_in(self, left: range, right: range) -> list[Match]:
        """Going by wording first suits a small edit, and going by shape a new choice of registers."""
        same = common_items(*self._wordings, left, right)
        if len(same) == min(len(left), len(right)):
            return same
        by_wording = filled_in(same, self._shapes, left, right)
        return self.better_parts(by_wording, common_items(*self._shapes, left, right))

    def better_parts(self, usual: list[Match], other: list[Match]) -> list[Match]:
        """Between the matches that both have, those of the one that is worth more."""
        shared = set(usual) & set(other)
        chosen: list[Match] = []
        for ours, theirs in zip(_parted(usual, shared), _parted(other, shared), strict=True):
            chosen += theirs if theirs != ours and self._worth(theirs) > self._worth(ours) else ours
        return chosen


def _parted(matches: list[Match], shared: set[Match]) -> Iterator[list[Match]]:
    part: list[Match] = []
    for match in matches:
        part.append(match)
        if match in shared:
            yield part
            part = []
    yield part


def filled_in(matches: list[Match], keys: Keys, left: range, right: range) -> list[Match]:
    """With what is equal by other keys in the gaps."""
    filled: list[Match] = []
    for (was, now), match in zip_longest(gaps_between(matches, left, right), matches):
        filled += common_items(*keys, was, now) if was and now else ()
        filled += [match] if match else ()
    return filled


def _telling(matches: list[Match], block_pairs: list[tuple[range, range]], end: Match) -> list[Match]:
    """Without the few statements that unrelated blocks share by chance."""
    partners = {i: right for left, right in block_pairs for i in left}
    framed, kept = [(-1, -1), *matches, end], list[Match]()
    for _, group in groupby(enumerate(framed), lambda item: (item[1][0] - item[0], item[1][1] - item[0])):
        run = [match for _, match in group]
        is_telling = len(run) >= _SHORTEST_TELLING_RUN or run[0] == framed[0] or run[-1] == end
        kept += (match for match in run if is_telling or match[1] in partners.get(match[0], ()))
    return kept[1:-1]


def _following_branches(old: Side, new: Side, matches: list[Match], ignore_registers: bool) -> list[Match]:
    """Of two like statements that could stand for one, the one that the same branch leads to is taken."""
    for branch in list(matches):
        i, j = old.target(branch[0]), new.target(branch[1])
        if i is None or j is None or old.shapes[i] != new.shapes[j]:
            continue
        firsts = bisect_left(matches, i, key=itemgetter(0)), bisect_left(matches, j, key=itemgetter(1))
        stops = bisect_right(matches, i, key=itemgetter(0)), bisect_right(matches, j, key=itemgetter(1))
        # Only where one match is in the way, and is no better.
        if max(stops) - (at := min(firsts)) == 1:
            was, now = matches[at]
            is_worse = old.wordings[was] == new.wordings[now] and old.wordings[i] != new.wordings[j]
            if (was == i or now == j) and (ignore_registers or not is_worse):
                matches[at] = i, j
    return matches


def _paired_blocks(old: Side, new: Side, flat: list[Match]) -> Iterator[tuple[range, range]]:
    for left, right in _groups_of_blocks(old, new, flat):
        if len(left) * len(right) <= _MOST_BLOCK_PAIRS:
            features: dict[Hashable, int] = {}
            sides = ([_features(side, block, features) for block in own] for side, own in ((old, left), (new, right)))
            yield from ((left[i], right[j]) for i, j in _likest_in_order(*sides))
        else:
            # Nothing here is alike enough to tell the blocks by, so they are taken as one.
            yield range(left[0].start, left[-1].stop), range(right[0].start, right[-1].stop)


def _groups_of_blocks(old: Side, new: Side, flat: list[Match]) -> Iterator[tuple[list[range], list[range]]]:
    """In long code, it is cut where two blocks start in the middle of a run of equal statements."""
    starts = [block.start for block in old.blocks], [block.start for block in new.blocks]
    done = (0, 0)
    if len(old.blocks) * len(new.blocks) > _MOST_BLOCK_PAIRS:
        matched, old_starts, new_starts = set(flat), set(starts[0]), set(starts[1])
        for i, j in flat:
            if i in old_starts and j in new_starts and all((i + step, j + step) in matched for step in (-2, -1, 1, 2)):
                cut = bisect_left(starts[0], i), bisect_left(starts[1], j)
                yield old.blocks[done[0] : cut[0]], new.blocks[done[1] : cut[1]]
                done = cut
    yield old.blocks[done[0] :], new.blocks[done[1] :]


def _features(side: Side, block: range, numbers: dict[Hashable, int]) -> int:
    """What a block holds, as the bits of an integer, so that one AND finds what two have in common."""
    counts = Counter[Hashable]((0, shape) for shape in side.shapes[block.start : block.stop])
    counts.update((1, mnemonic) for mnemonic in side.mnemonics[block.start : block.stop])
    counts.update((2, wording) for wording in side.wordings[block.start : block.stop])
    # It counts for more that two instructions are alike if they are as deep in loops.
    depth = side.reading.depth(side.statements[block.start].row)
    counts.update((3, depth, mnemonic) for mnemonic in side.mnemonics[block.start : block.stop])
    bits = [numbers.setdefault((key, nth), len(numbers)) for key, count in counts.items() for nth in range(count)]
    packed = bytearray(len(numbers) // 8 + 1)
    for bit in bits:
        packed[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(packed, "little")


def _likest_in_order(old: list[int], new: list[int]) -> list[Match]:
    """The pairs of blocks that have the most in common, all told."""
    totals = [[0] * (len(new) + 1)]
    for features in old:
        above, row = totals[-1], [0]
        for j, others in enumerate(new):
            row.append(max(above[j] + (features & others).bit_count(), above[j + 1], row[j]))
        totals.append(row)
    pairs, i, j = [], len(old), len(new)
    while i and j:
        if totals[i][j] == totals[i - 1][j]:
            i -= 1
        elif totals[i][j] == totals[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]
