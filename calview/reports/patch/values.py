"""The parts of a patch that change one value, lines of text, or raw bytes."""

import re
from collections.abc import Iterator

from calview.core.errors import EditError
from calview.core.leaves import parse_hex_bytes
from calview.core.node import Node
from calview.core.selectors import ByteRange
from calview.core.text import counted, quoted
from calview.reports.patch.hunks import AmbiguousError, Cutter, Finder, patched, rows_of
from calview.reports.patch.model import Hunk, MisfitError, Row, Sign
from calview.reports.patch.site import Site

LARGEST_SEARCHED = 64 << 20
_LINES_OF_CONTEXT = 2
_BYTES_OF_CONTEXT = (8, 16, 32, 64, 128, 256)
_BYTES_IN_A_ROW = 16
# Changes that are this near would have each other among their neighbours.
_RUN = re.compile(rb"[^\0]+(?:\0{1,16}[^\0]+)*+")


def value_hunks(old: str, new: str) -> tuple[Hunk, ...]:
    return (Hunk((Row("-", old), Row("+", new))),)


def _holds(node: Node, text: str) -> bool:
    try:
        return node.holds(text)
    except EditError:
        return False


def set_value(site: Site) -> None:
    node, hunk = site.node(), site.part.hunks[0]
    if _holds(node, new := hunk.after[0]):
        return
    if hunk.before and not _holds(node, hunk.before[0]):
        raise MisfitError(f"It is {quoted(node.exact_text)}, where the patch expects {quoted(hunk.before[0])}.")
    site.document.set(node, new)


def text_hunks(old: Node, new: Node) -> tuple[Hunk, ...]:
    return Cutter(rows_of(str(old.value).split("\n"), str(new.value).split("\n"))).hunks(_LINES_OF_CONTEXT)


def change_text(site: Site) -> None:
    node, hunks = site.node(), site.part.hunks
    if not isinstance(node.value, str):
        raise MisfitError("It is not text.")
    lines = node.value.split("\n")
    if starts := Finder(lines).pending_places(hunks):
        site.document.set(node, "\n".join(patched(lines, hunks, starts, str)))


def changed_runs(old: bytes, new: bytes) -> list[tuple[int, int]]:
    flipped = (int.from_bytes(old) ^ int.from_bytes(new)).to_bytes(len(old))
    return [run.span() for run in _RUN.finditer(flipped)]


def _count(data: bytes, wanted: bytes) -> int:
    """As far as 2. Matches may overlap."""
    first = data.find(wanted)
    return 0 if first < 0 else 1 + (data.find(wanted, first + 1) >= 0)


def _byte_rows(sign: Sign, data: bytes) -> Iterator[Row]:
    return (Row(sign, data[at : at + _BYTES_IN_A_ROW].hex(" ")) for at in range(0, len(data), _BYTES_IN_A_ROW))


def byte_hunks(holder: Node, old: Node, new: Node) -> tuple[Hunk, ...] | None:
    """For two nodes of one size, to be found anywhere in `holder`. None if the bytes around a change are too common."""
    if holder.size > LARGEST_SEARCHED:
        return None
    whole, was, now, base = holder.data, old.data, new.data, old.offset - holder.offset
    changed, runs, hunks = whole[:base] + now + whole[base + len(now) :], changed_runs(was, now), []
    floors, ceilings = [0, *(stop for _, stop in runs)], [*(start for start, _ in runs[1:]), len(was)]
    for (start, stop), floor, ceiling in zip(runs, floors, ceilings, strict=False):
        for reach in _BYTES_OF_CONTEXT:
            low, high = max(start - reach, floor), min(stop + reach, ceiling)
            if [_count(data, side[low:high]) for data in (whole, changed) for side in (was, now)] == [1, 0, 0, 1]:
                break
        else:
            return None
        rows = [*_byte_rows(" ", was[low:start]), *_byte_rows("-", was[start:stop])]
        hunks.append(Hunk((*rows, *_byte_rows("+", now[start:stop]), *_byte_rows(" ", was[stop:high]))))
    return tuple(hunks)


def change_bytes(site: Site) -> None:
    if site.node().size > LARGEST_SEARCHED:
        raise MisfitError(f"It is too large to be searched: the limit is {LARGEST_SEARCHED >> 20} MiB.")
    data = site.node().data
    for hunk in site.part.hunks:
        before, after = (parse_hex_bytes(" ".join(side)) for side in (hunk.before, hunk.after))
        if len(before) != len(after):
            raise MisfitError(f"It would put {counted(len(after), 'byte')} in place of {len(before):,}.")
        counts, shown = (_count(data, before), _count(data, after)), quoted(before.hex(" "))
        if counts == (0, 0):
            raise MisfitError(f"The bytes {shown} are no longer there.")
        if sum(counts) > 1:
            raise AmbiguousError(f"The bytes {shown}, old or new, occur more than once, so the anchor is ambiguous.")
        for start, stop in changed_runs(before, after) if counts[0] else ():
            site.document.set(ByteRange(site.node(), data.find(before) + start, stop - start), after[start:stop])
