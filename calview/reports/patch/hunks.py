"""Cutting two sequences of lines into hunks, and finding a hunk again by its neighbours."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import accumulate, groupby, islice
from typing import TypeVar

from calview.core.aligning import Pairing, align
from calview.core.errors import LimitError
from calview.core.text import quoted
from calview.reports.patch.model import Hunk, MisfitError, Row

_Item = TypeVar("_Item")
Key = Callable[[str], Hashable]
"""What counts of a line when it is compared."""
_START, _END, _UNKNOWN = "\0", "\1", "\2"
_MOST_PLACES_TRIED = 2000


class AmbiguousError(MisfitError):
    """The lines occur more than once."""


class Lines:
    """Each distinct line is one character, so that `str.find` does the searching."""

    def __init__(self, keys: Sequence[Hashable]) -> None:
        self.keys = keys
        distinct = dict.fromkeys(keys)
        if len(distinct) + 3 > sys.maxunicode:
            raise LimitError("A patch cannot change a part that has over a million different lines.")
        self._letters = {key: chr(number) for number, key in enumerate(distinct, 3)}
        self._text = _START + self._spelt(keys) + _END

    def _spelt(self, keys: Sequence[Hashable]) -> str:
        return "".join([self._letters.get(key, _UNKNOWN) for key in keys])

    def find(self, keys: Sequence[Hashable], at_start: bool = False, at_end: bool = False) -> Iterator[int]:
        """The index of each place where these lines start."""
        wanted = (_START if at_start else "") + self._spelt(keys) + (_END if at_end else "")
        at = -1 if wanted else 0
        while 0 <= (at := self._text.find(wanted, at + 1)) < len(self._text):
            yield at if at_start else at - 1

    def nearest(self, keys: Sequence[Hashable]) -> int | None:
        """Where more than half of these lines stand as they should."""
        places = (at - row for row, key in enumerate(keys) for at in islice(self.find([key]), _MOST_PLACES_TRIED))
        start, votes = next(iter(Counter(places).most_common(1)), (0, 0))
        return start if 2 * votes > len(keys) else None


def rows_of(old: Sequence[str], new: Sequence[str], pairs: Sequence[Pairing] | None = None) -> list[Row]:
    """All lines of both. In each run of changes, those that go come first."""

    def is_same(pair: Pairing) -> bool:
        return pair[0] is not None and pair[1] is not None and old[pair[0]] == new[pair[1]]

    rows: list[Row] = []
    for same, group in groupby(pairs or align(old, new), is_same):
        run = list(group)
        rows += (Row(" " if same else "-", old[i]) for i, _ in run if i is not None)
        rows += (Row("+", new[j]) for _, j in run if j is not None and not same)
    return rows


class Cutter:
    """Gives each change enough neighbours that it has one place, and that one can tell whether it has been made."""

    def __init__(self, rows: Sequence[Row], key: Key = str) -> None:
        self._rows = rows
        self._old = Lines([key(row.text) for row in rows if row.sign != "+"])
        self._new = Lines([key(row.text) for row in rows if row.sign != "-"])
        self.old_index = list(accumulate((row.sign != "+" for row in rows), initial=0))
        """By row, how many old lines come before it."""
        self.new_index = list(accumulate((row.sign != "-" for row in rows), initial=0))

    def windows(self, context: int, pinned: Collection[int] = ()) -> list[range]:
        """Of rows. The `pinned` ones are in a window although they do not change."""
        rows, windows = self._rows, list[range]()
        for is_wanted, group in groupby(range(len(rows)), lambda index: rows[index].sign != " " or index in pinned):
            run = list(group)
            if not is_wanted or (windows and min(run[-1] + 1 + context, len(rows)) <= windows[-1].stop):
                continue
            reach = context
            while not self._is_telling(window := range(max(run[0] - reach, 0), min(run[-1] + 1 + reach, len(rows)))):
                reach += max(reach // 2, 1)
            while windows and windows[-1].stop >= window.start:
                earlier = windows.pop()
                window = range(min(earlier.start, window.start), max(earlier.stop, window.stop))
            windows.append(window)
        return windows

    def hunk(self, window: range) -> Hunk:
        rows = tuple(self._rows[window.start : window.stop])
        edges = self._edges(window)
        is_needed = not self._is_telling(window, with_edges=False)
        return Hunk(
            rows, edges[0] and (is_needed or rows[0].sign != " "), edges[1] and (is_needed or rows[-1].sign != " ")
        )

    def hunks(self, context: int) -> tuple[Hunk, ...]:
        return tuple(map(self.hunk, self.windows(context)))

    def _edges(self, window: range) -> tuple[bool, bool]:
        return window.start == 0, window.stop == len(self._rows)

    def _is_telling(self, window: range, *, with_edges: bool = True) -> bool:
        before = self._old.keys[self.old_index[window.start] : self.old_index[window.stop]]
        after = self._new.keys[self.new_index[window.start] : self.new_index[window.stop]]
        edges = self._edges(window) if with_edges else (False, False)

        def count(lines: Lines, keys: Sequence[Hashable]) -> int:
            return len(list(islice(lines.find(keys, *edges), 2)))

        if count(self._old, before) != 1 or count(self._new, after) != 1:
            return False
        return before == after or not (count(self._new, before) or count(self._old, after))


class Finder:
    """Finds the hunks of one part among the lines that a file has now."""

    def __init__(self, texts: Sequence[str], key: Key = str) -> None:
        self.texts, self._key = texts, key
        self._lines = Lines(list(map(key, texts)))

    def agrees(self, wanted: Sequence[str], start: int) -> bool:
        """A second look at a place whose keys match."""
        return True

    def settle(self, wanted: Sequence[str], start: int) -> None:
        """Told of each place that is chosen."""

    def begin(self) -> None:
        """Told before the hunks are looked for."""

    def places(self, hunks: Sequence[Hunk], *, after: bool = False) -> list[int]:
        """Where each hunk starts, as it reads before the change or after it."""
        self.begin()
        starts, taken = [], 0
        for hunk in hunks:
            wanted = hunk.after if after else hunk.before
            keys = list(map(self._key, wanted))
            tried = list(islice(self._lines.find(keys, hunk.at_start, hunk.at_end), _MOST_PLACES_TRIED))
            found = [start for start in tried if self.agrees(wanted, start)]
            if len(found) > 1 or (found and len(tried) == _MOST_PLACES_TRIED):
                raise AmbiguousError(
                    f"The lines around {_subject(hunk)} occur in {max(len(found), 2):,} places, so the anchor is "
                    "ambiguous."
                )
            if not found:
                raise MisfitError(self._why_not(hunk, wanted, keys))
            if found[0] < taken:
                raise MisfitError(f"The lines around {_subject(hunk)} now come before those of an earlier change.")
            self.settle(wanted, found[0])
            starts.append(found[0])
            taken = found[0] + len(wanted)
        return starts

    def pending_places(self, hunks: Sequence[Hunk]) -> list[int] | None:
        """Where each hunk is to be made, or None if all of them have been."""
        try:
            is_in = bool(self.places(hunks, after=True))
        except MisfitError:
            is_in = False
        try:
            starts = self.places(hunks)
        except AmbiguousError:
            raise
        except MisfitError:
            if is_in:
                return None
            raise
        if is_in:
            raise AmbiguousError("Both the old lines and the new ones are there, so the anchor is ambiguous.")
        return starts

    def _why_not(self, hunk: Hunk, wanted: Sequence[str], keys: Sequence[Hashable]) -> str:
        if hunk.after != list(wanted) and any(True for _ in self._lines.find(list(map(self._key, hunk.after)))):
            return f"The change at {_subject(hunk)} is there, but not all that goes with it is as the patch has it."
        start, own = self._lines.nearest(keys), self._lines.keys
        if start is None:
            return f"The lines around {_subject(hunk)} are no longer there."
        for index, key in enumerate(keys, start):
            if not 0 <= index < len(own) or own[index] != key:
                found = quoted(self.texts[index]) if 0 <= index < len(own) else "nothing"
                return f"The nearest match has {found} where the patch expects {quoted(wanted[index - start])}."
        return f"The lines around {_subject(hunk)} are there, but lie or branch elsewhere."


def _subject(hunk: Hunk) -> str:
    return quoted((hunk.signed("-") or hunk.signed("+") or hunk.before)[0])


def patched(
    items: Sequence[_Item], hunks: Sequence[Hunk], starts: Sequence[int], make: Callable[[str], _Item]
) -> list[_Item]:
    """The items that stay are the very ones given."""
    result: list[_Item] = []
    index = 0
    for hunk, start in zip(hunks, starts, strict=True):
        result += items[index:start]
        index = start
        for sign, text in hunk.rows:
            if sign != "-":
                result.append(make(text) if sign == "+" else items[index])
            index += sign != "+"
    return [*result, *items[index:]]
