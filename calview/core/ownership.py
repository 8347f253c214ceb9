"""Giving every byte of a node exactly one owner among its children."""

from bisect import bisect_left

from calview.core.content import Content
from calview.core.context import Context
from calview.core.leaves import Gap
from calview.core.node import Node, Problem, Source

# Each overlapping node is decoded again, so thousands of them would make a small file cost as much as a huge one.
_OVERLAPS_SHOWN = 16


class Claims:
    """The ranges that siblings have taken, first come first served."""

    def __init__(self) -> None:
        self.taken: list[tuple[int, int, str]] = []
        self._overlaps = 0

    @property
    def are_too_many(self) -> bool:
        """Whether a part that overlaps is no longer to be decoded."""
        return self._overlaps > _OVERLAPS_SHOWN

    def take(self, name: str, offset: int, size: int) -> str | None:
        """Add the range, or say which sibling has part of it."""
        if not size:
            return None
        at = bisect_left(self.taken, entry := (offset, offset + size, name))
        for start, end, rival in self.taken[max(at - 1, 0) : at + 1]:
            if start < offset + size and offset < end:
                self._overlaps += 1
                limit = f" The limit is {_OVERLAPS_SHOWN} overlapping parts, so it is not decoded."
                return f"{name} at offset 0x{offset:x} overlaps {rival}.{limit if self.are_too_many else ''}"
        self.taken.insert(at, entry)
        return None

    def refusal(self, parent: Node, name: str, offset: int, size: int) -> Problem | None:
        """For a decoder to ask first, where merely making a node reads its bytes."""
        overlap = self.take(name, offset, size)
        return Problem(parent, overlap, offset, name) if overlap and self.are_too_many else None


def source_of(content: Content, context: Context) -> Source:
    """For the bytes of a whole file."""
    return Source(content, context, arrange)


def arrange(parent: Node, nodes: list[Node]) -> list[Node]:
    """Views first, then the owners in the order of the file, with gaps for what nobody claims."""
    if not nodes:
        return nodes
    views = [node for node in nodes if node.is_view]
    claims = Claims()
    placed = []
    for node in (_confined(parent, node) for node in nodes if not node.is_view):
        if overlap := claims.take(node.name, node.offset, node.size):
            node = Problem(parent, overlap, node.offset, node.name) if claims.are_too_many else node
            node.is_view, node.error = True, node.error or overlap
        placed.append(node)
    starts = [parent.offset, *(end for _, end, _ in claims.taken)]
    ends = [*(start for start, _, _ in claims.taken), parent.end]
    placed += (Gap(parent, start, end - start) for start, end in zip(starts, ends, strict=True) if start < end)
    return views + sorted(placed, key=lambda node: (node.offset, node.size > 0))


def _confined(parent: Node, node: Node) -> Node:
    if parent.offset <= node.offset and node.end <= parent.end:
        return node
    message = parent.overrun(node.name, node.offset, node.size)
    if not parent.offset <= node.offset < parent.end or not node.survives_truncation:
        return Problem(parent, message, node.offset, node.name)
    node.size = parent.end - node.offset
    node.error = message
    return node
