"""Whether edits that were all worked out on one tree come to the same as making them one after the other."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from calview.core.node import Node, Write
from calview.core.selectors import ByteRange


class Plan(NamedTuple):
    """An edit that has been worked out, and not yet made."""

    node: Node
    text: str
    writes: Sequence[Write]


def are_apart(plans: Iterable[Plan]) -> bool:
    """Whether no bit is written twice."""
    masks: dict[tuple[str, int], int] = {}
    spans: list[tuple[str, int, int]] = []
    for write in (write for plan in plans for write in plan.writes):
        packed = write.node.source.packed_in
        source = packed.path if packed else ""
        for offset, size, _, mask in write.splices:
            if mask is None:
                spans.append((source, offset, offset + max(size, 1)))
            for at, bits in enumerate(mask or b"", offset):
                if masks.get((source, at), 0) & bits:
                    return False
                masks[source, at] = masks.get((source, at), 0) | bits
    spans += ((source, at, at + 1) for (source, at), bits in masks.items() if bits)
    return not any(one[0] == other[0] and other[1] < one[2] for one, other in pairwise(sorted(spans)))


def are_fulfilled(made: Sequence[Plan], again: Sequence[Plan]) -> bool:
    """`again` is for the same edits, on the tree that `made` has led to."""
    if [plan.node.path for plan in made] != [plan.node.path for plan in again]:
        return False
    writes = [write for plan in made for write in plan.writes]
    if any(splice.growth for write in writes for splice in write.splices):
        # Raw bytes are named by their place, which the growth may have given to others.
        is_in_place = not any(isinstance(plan.node, ByteRange) for plan in made)
    else:
        is_in_place = all(old.node.offset == new.node.offset for old, new in zip(made, again, strict=True))
    return is_in_place and not any(_changes_something(write) for plan in again for write in plan.writes)


def _changes_something(write: Write) -> bool:
    for offset, size, data, mask in write.splices:
        old = write.node.source.content.read(offset, size)
        if size != len(data) or any(
            (was ^ new) & bits for was, new, bits in zip(old, data, mask or b"\xff" * size, strict=True)
        ):
            return True
    return False
