"""Two functions side by side: a row for each label and statement, with what has changed in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import NamedTuple

from calview.core.aligning import common_items, gaps_between
from calview.core.text import quoted
from calview.formats.model.listing import Isa
from calview.reports.diff.kernel.lining_up import Match, filled_in, line_up
from calview.reports.diff.kernel.sides import Side, without_register_numbers

# The indent, with a TeraScale bundle's number, is never what differs.
_MARGIN = re.compile(r"\s*(?:\d+ )?")
_TOKEN = re.compile(r"[\w.@$]+(?:\[\d+:\d+\])?|\s+|.")


class Row(NamedTuple):
    old: int | None
    """The index of a statement. None for what only the other side has."""
    new: int | None
    is_same: bool = False
    is_label: bool = False
    """It is the label of those statements."""
    note: str = ""


def rows_of(old: Side, new: Side, *, ignore_registers: bool = False) -> list[Row]:
    return list(_Pairing(old, new, ignore_registers).rows())


class _Pairing:
    def __init__(self, old: Side, new: Side, ignore_registers: bool) -> None:
        self._old, self._new, self._ignore_registers = old, new, ignore_registers
        self._matches = line_up(old, new, ignore_registers=ignore_registers)
        self._partners = dict(self._matches)
        self._gaps = list(gaps_between(self._matches, range(len(old)), range(len(new))))
        targets = ((old.target(i), new.target(j)) for i, j in self._matches)
        self._votes = Counter((i, j) for i, j in targets if i is not None and j is not None)
        """How many branches led to one statement and now lead to the other."""
        self._labels = dict(self._paired_labels())
        self._taken = set(self._labels.values())
        self._moves = dict(self._moved_blocks())
        self._arrivals = {j: i for i, j in self._moves.items()}

    # Labels

    def _paired_labels(self) -> Iterator[Match]:
        """Two labels are one if the same statements lie above and below both. What is new may lie between."""
        old, new = self._old, self._new
        favourites = {i: j for (i, j), _ in self._votes.most_common()[::-1]}
        for left, right in self._gaps:
            was = [i for i in range(left.start, left.stop + 1) if i in old.labels]
            now = [j for j in range(right.start, right.stop + 1) if j in new.labels] if was else []
            if now:
                spans = range(len(was)), range(len(now))
                led_to = [favourites.get(i) for i in was], now
                depths = _depths(old, was), _depths(new, now)
                both = list(zip(led_to[0], depths[0], strict=True)), list(zip(now, depths[1], strict=True))
                chosen: list[Match] = []
                for keys in (both, led_to, depths, ([0] * len(was), [0] * len(now))):
                    chosen = filled_in(chosen, keys, *spans)
                yield from ((was[i], now[j]) for i, j in chosen)

    def _moved_blocks(self) -> Iterator[Match]:
        """The first statements of blocks that only lie elsewhere now."""
        found: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for number, side in enumerate((self._old, self._new)):
            matched = {match[number] for match in self._matches}
            keys = side.shapes if self._ignore_registers else side.wordings
            for block in side.blocks:
                if len(block) > 1 and matched.isdisjoint(block):
                    found[tuple(keys[block.start : block.stop])][number].append(block.start)
        return ((was[0], now[0]) for was, now in found.values() if len(was) == len(now) == 1)

    # Rows

    def rows(self) -> Iterator[Row]:
        previous = None
        for (left, right), match in zip_longest(self._gaps, self._matches):
            # The labels of the match itself come at the end of the gap.
            labels = [(i, self._labels[i]) for i in range(left.start, left.stop + 1) if i in self._labels]
            start = left.start, right.start
            for stop in [*labels, None]:
                end = stop or (left.stop, right.stop)
                yield from self._unlike(range(start[0], end[0]), range(start[1], end[1]))
                if stop:
                    yield Row(*stop, is_same=True, is_label=True)
                    start = stop
            if match:
                yield from self._lone_labels(*match)
                yield self._matched(match[0], match[1], previous)
                previous = match

    def _lone_labels(self, i: int | None, j: int | None) -> Iterator[Row]:
        if i in self._old.labels and i not in self._labels:
            yield Row(i, None, is_label=True)
        if j in self._new.labels and j not in self._taken:
            yield Row(None, j, is_label=True)

    def _unlike(self, left: range, right: range) -> Iterator[Row]:
        """Between two labels, those that are at all alike stand opposite each other."""
        old, new, alike = self._old, self._new, list[Match]()
        for keys in ((old.wordings, new.wordings), (old.shapes, new.shapes), (old.mnemonics, new.mnemonics)):
            alike = filled_in(alike, keys, left, right)
        for gap, match in zip_longest(gaps_between(alike, left, right), alike):
            for i, j in [*zip_longest(*gap), *filter(None, [match])]:
                yield from self._lone_labels(i, j)
                if i in self._moves or j in self._arrivals:
                    yield from self._moving(i, j)
                elif i is not None and j is not None and old.shapes[i] == new.shapes[j]:
                    yield self._matched(i, j, None)
                else:
                    yield Row(i, j)

    def _moving(self, i: int | None, j: int | None) -> Iterator[Row]:
        if i is not None:
            to = self._moves.get(i)
            yield Row(i, None, note="" if to is None else f"this block has moved to {self._new.address(to):06x}")
        if j is not None:
            was = self._arrivals.get(j)
            yield Row(None, j, note="" if was is None else f"this block was at {self._old.address(was):06x}")

    def _matched(self, i: int, j: int, previous: Match | None) -> Row:
        old, new = self._old.statements, self._new.statements
        was, now = old[i], new[j]
        if was.wording != now.wording and not self._ignore_registers:
            return Row(i, j, note=self._landing(i, j))
        if note := self._landing(i, j):
            return Row(i, j, note=note)
        if was.referent and now.referent and not was.referent.is_like(now.referent):
            return Row(i, j, note="other data lies there" if was.text == now.text else "")
        if (was.referent is None) != (now.referent is None):
            return Row(i, j)
        if was.data != now.data and was.text == now.text and self._is_encoded_alike():
            return Row(i, j, note=f"bits that the text does not show: {was.data.hex(' ')} → {now.data.hex(' ')}")
        if previous and (old[previous[0]].bundle == was.bundle) != (new[previous[1]].bundle == now.bundle):
            return Row(i, j, note="it runs in another bundle")
        return Row(i, j, is_same=True)

    def _is_encoded_alike(self) -> bool:
        return self._old.code.gpu == self._new.code.gpu

    def _landing(self, i: int, j: int) -> str:
        """For a branch that leads elsewhere, whatever its bytes are."""
        was, now = self._old.target(i), self._new.target(j)
        if was is None or now is None or now in (self._labels.get(was), self._moves.get(was), self._partners.get(was)):
            return ""
        before, after = self._old.statements[was].text.strip(), self._new.statements[now].text.strip()
        if before == after:
            return f"lands elsewhere, on another {quoted(after)}"
        return f"lands elsewhere: on {quoted(after)}, no longer on {quoted(before)}"


def _depths(side: Side, indices: Sequence[int]) -> list[int]:
    return [side.reading.depth(side.statements[index].row) for index in indices]


def marked_words(old: str, new: str, isa: Isa, *, ignore_registers: bool) -> Iterator[list[tuple[str, bool]]]:
    """Each of two lines in pieces, with whether the other lacks that piece. Unlike lines have nothing marked."""
    margins = [found[0] if (found := _MARGIN.match(line)) else "" for line in (old, new)]
    sides = _TOKEN.findall(old, len(margins[0])), _TOKEN.findall(new, len(margins[1]))
    keys = ([without_register_numbers(word, isa) for word in words] if ignore_registers else words for words in sides)
    was, now = keys
    matches = common_items(was, now, range(len(was)), range(len(now)))
    is_alike = any(was[i][:1].isalnum() for i, _ in matches)
    for number, words in enumerate(sides):
        kept = {match[number] for match in matches}
        marks = [(margins[number], False), *((word, is_alike and at not in kept) for at, word in enumerate(words))]
        yield [("".join(word for word, _ in run), differs) for differs, run in groupby(marks, itemgetter(1))]
