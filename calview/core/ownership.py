"""Giving every byte of a node exactly one owner among its children."""

from bisect import bisect_left

from calview.core.leaves import Gap
from calview.core.node import Node, Problem

# Each overlapping node is decoded again, so thousands of them would make a small file cost as much as a huge one.
_OVERLAPS_SHOWN = 16


def arrange(parent: Node, nodes: list[Node]) -> list[Node]:
    """Views first, then the owners in the order of the file, with gaps for what nobody claims."""
    if not nodes:
        return nodes
    views = [node for node in nodes if node.is_view]
    claimed: list[tuple[int, int, str]] = []
    placed = []
    overlaps = 0
    for node in (_confined(parent, node) for node in nodes if not node.is_view):
        rival = _claim(claimed, node) if node.size else None
        if rival is not None:
            overlaps += 1
            message = f"{node.name} at offset 0x{node.offset:x} overlaps {rival}."
            if overlaps > _OVERLAPS_SHOWN:
                message += f" The limit is {_OVERLAPS_SHOWN} overlapping parts, so it is not decoded."
                node = Problem(parent, message, node.offset, node.name)
            node.is_view, node.error = True, node.error or message
        placed.append(node)
    starts = [parent.offset, *(end for _, end, _ in claimed)]
    ends = [*(start for start, _, _ in claimed), parent.end]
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


def _claim(claimed: list[tuple[int, int, str]], node: Node) -> str | None:
    """Add the node's range, or name the sibling that has part of it."""
    entry = (node.offset, node.end, node.name)
    at = bisect_left(claimed, entry)
    if at and claimed[at - 1][1] > node.offset:
        return claimed[at - 1][2]
    if at < len(claimed) and claimed[at][0] < node.end:
        return claimed[at][2]
    claimed.insert(at, entry)
    return None
