"""Putting changed pairs back into a listing's text, with its comments and its way of writing left as they are."""

import re
from collections import defaultdict
from collections.abc import Sequence

from calview.core.aligning import align
from calview.formats.pasted.reading import PastedPairs

Pair = tuple[int, int]
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|\Z)")
_NUMBER = re.compile(r"(?<!\w)(?:0x)?([0-9a-f]+)(?=(?:h|u|ul|l)?(?!\w))", re.IGNORECASE)


def _with_numbers(line: str, old: Sequence[Pair], new: Sequence[Pair]) -> str:
    """Each number keeps its place and its width. A key that is written as a name is passed over."""
    position = 0
    for was, now in zip((word for pair in old for word in pair), (word for pair in new for word in pair), strict=True):
        found = next((word for word in _NUMBER.finditer(line, position) if int(word[1], 16) == was), None)
        if found:
            digits = found[1] if was == now else f"{now:0{len(found[1])}{'x' if found[1].islower() else 'X'}}"
            line, position = line[: found.start(1)] + digits + line[found.end(1) :], found.start(1) + len(digits)
    return line


def rewritten(text: str, listing: PastedPairs, pairs: Sequence[Pair], *, keeps_style: bool) -> str:
    """Without `keeps_style`, each line whose pairs change is written anew."""
    lines, ending = _LINE.findall(text), "\r\n" if "\r\n" in text else "\n"
    before, after, added = (defaultdict[int, list[Pair]](list) for _ in range(3))
    line = listing.lines[0] - 1
    for i, j in align(listing.pairs, pairs):
        if i is not None:
            before[line := listing.lines[i]].append(listing.pairs[i])
        if j is not None:
            is_last_on_line = i is None and len(before[line]) == listing.lines.count(line)
            (added if is_last_on_line else after)[line].append(pairs[j])

    def plain(some: Sequence[Pair]) -> str:
        return "".join(f"{key:04X} {value:08X}{ending}" for key, value in some)

    written = [plain(added[0])]
    for number, own in enumerate(lines, 1):
        old, new = before[number], after[number]
        if old != new:
            own = _with_numbers(own, old, new) if keeps_style and len(old) == len(new) else plain(new)
        if added[number] and own and not own.endswith(("\r", "\n")):
            own += ending
        written += (own, plain(added[number]))
    return "".join(written)
