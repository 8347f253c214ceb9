"""Carrying an edit up the tree: each container mends its own fields and tells its parent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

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


def shifted(offset: int, writes: Sequence[Write]) -> int:
    """Where `offset` lands once the siblings that start before it have grown."""
    return offset + sum(write.growth for write in writes if write.node.offset < offset)
