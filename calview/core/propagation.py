"""Carrying an edit up the tree: each container mends its own fields and tells its parent."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from calview.core.content import Splice
from calview.core.node import Node, Write, splices_of


def settle(writes: Iterable[Write]) -> list[Splice]:
    """What must be written in the file for `writes` to be made with every container consistent."""
    # Rows of a table are made on demand, so nodes are told apart by path rather than by identity.
    levels: defaultdict[int, defaultdict[str, list[Write]]] = defaultdict(lambda: defaultdict(list))
    for write in writes:
        if write.splices:
            levels[len(write.node.lineage())][write.node.path].append(write)
    for depth in range(max(levels, default=0), 1, -1):
        siblings: defaultdict[str, list[Write]] = defaultdict(list)
        for same_node in levels[depth].values():
            causes = [cause for write in same_node for cause in write.causes]
            siblings[_parent(same_node[0]).path].append(Write(same_node[0].node, splices_of(same_node), causes))
        for path, group in siblings.items():
            parent = _parent(group[0])
            levels[depth - 1][path].append(Write(parent, parent.mend(group), group))
    return splices_of(levels[1]["/"])


def _parent(write: Write) -> Node:
    assert write.node.parent is not None
    return write.node.parent


class RunningTotal:
    """Sums amounts that each apply from some offset on."""

    def __init__(self, amounts: Iterable[tuple[int, int]]) -> None:
        ordered = sorted(amounts)
        self._starts = [start for start, _ in ordered]
        self._totals = list(accumulate((amount for _, amount in ordered), initial=0))

    def at(self, offset: int) -> int:
        return self._totals[bisect_right(self._starts, offset)]


class Shifts(RunningTotal):
    """How far each offset moves once some bytes have grown."""

    @classmethod
    def of(cls, writes: Iterable[Write]) -> "Shifts":
        """A sibling moves all that starts after its own start."""
        return cls((write.node.offset + 1, write.growth) for write in writes)

    def moved(self, offset: int) -> int:
        return offset + self.at(offset)
