"""The part of two files that a selector picks, for a comparison of that part alone."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator

from calview.core.errors import SelectorError
from calview.core.node import Node
from calview.core.selectors import select
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import gpu_of
from calview.reports.diff.matching import Match


def _owned(node: Node) -> Iterator[Node]:
    """A view, such as a kernel, stands for all that it links to."""
    if not node.is_view or node.owner is not node:
        yield node.owner
    elif node.is_leaf:
        yield from node.stored_in() or [node]
    else:
        for child in node.children:
            yield from _owned(child)


class Selection:
    """By path, in one file."""

    def __init__(self, nodes: list[Node]) -> None:
        self._paths = {part.path for node in nodes for part in (node, *_owned(node))}
        self._above = {path[:at] for path in self._paths for at, sign in enumerate(path) if sign == "/"} | {"/"}

    def covers(self, path: str) -> bool:
        """Whether the node of that path is selected, or lies in one that is."""
        while path and path not in self._paths:
            path = path.rpartition("/")[0]
        return bool(path) or "/" in self._paths

    def touches(self, path: str) -> bool:
        """Whether any of the node is selected."""
        return path in self._above or self.covers(path)


def _selected(old_root: Node, new_root: Node, selector: str) -> tuple[list[Node], list[Node]]:
    """What only one of the files has can be selected too. With `ONE=OTHER`, each file has a selector of its own."""
    first, has_two, second = selector.partition("=")
    found, failure = [], None
    for root, own in ((old_root, first), (new_root, second if has_two else first)):
        try:
            found.append(select(root, own))
        except SelectorError as error:
            if failure or has_two:
                raise
            failure = error
            found.append([])
    return found[0], found[1]


def selections(old_root: Node, new_root: Node, selector: str) -> tuple[Selection, Selection]:
    old, new = _selected(old_root, new_root, selector)
    return Selection(old), Selection(new)


def _place(node: Node) -> Hashable:
    holder = node.nearest(CodeObject)
    return gpu_of(node), node.path.removeprefix(holder.path if holder else "").lstrip("/")


def selected_pairs(old_root: Node, new_root: Node, selector: str) -> list[Match]:
    """A sole match in each file is a pair, wherever the two lie."""
    old, new = _selected(old_root, new_root, selector)
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    waiting: defaultdict[Hashable, deque[Node]] = defaultdict(deque)
    for node in old:
        waiting[_place(node)].append(node)
    pairs: list[Match] = [(rivals.popleft() if (rivals := waiting[_place(node)]) else None, node) for node in new]
    return [*((node, None) for rivals in waiting.values() for node in rivals), *pairs]
