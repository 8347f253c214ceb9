"""Whether edits that were all worked out on one tree come to the same as making them one after the other."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from operator import and_
from typing import NamedTuple

from calview.core.node import Node, Write
from calview.core.selectors import ByteRange, resolve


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


def are_unaffected(made: Sequence[Plan], again: Sequence[Plan], tree_after: Callable[[list[Plan]], Node]) -> bool:
    """Whether no plan would have come out otherwise after an earlier one, as when that one chooses another GPU.

    Most are plainly the same `again`. The others leave out what is done already, and are tried after each earlier plan.
    Where two numbers first differ in binary, the lesser has a 0. So one tree for each binary digit tries every pair.
    """
    doubtful = [number for number, plan in enumerate(made) if _essence(plan.writes) != _essence(again[number].writes)]
    for digit in range(max(doubtful, default=0).bit_length()):
        root = tree_after([plan for number, plan in enumerate(made) if not number >> digit & 1])
        for plan in (made[number] for number in doubtful if number >> digit & 1):
            node = resolve(root, plan.node.path)
            if node is None or _essence(node.encode(plan.text)) != _essence(plan.writes):
                return False
    return True


def _essence(writes: Sequence[Write]) -> list[tuple[str, int, int, bytes]]:
    """What is written, wherever its node lies and whatever the bits around it hold."""
    return [
        (write.node.name, offset - write.node.offset, size, data if mask is None else bytes(map(and_, data, mask)))
        for write in writes
        for offset, size, data, mask in write.splices
    ]


def are_fulfilled(made: Sequence[Plan], again: Sequence[Plan]) -> bool:
    """Whether each edit, asked for `again` when all are made, finds the same node and has nothing left to do."""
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
