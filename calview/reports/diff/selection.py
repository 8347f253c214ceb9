"""The part of two files that a selector picks, for a comparison of that part alone."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

from calview.core.errors import CalviewError, SelectorError
from calview.core.node import Node
from calview.core.selectors import resolve, select
from calview.core.walking import find_all
from calview.formats.elf.pairs_note import PairsNote
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.image import gpu_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.pairs import PairGroup
from calview.formats.model.registers import KeyedValue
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
        self._left_out: set[str] = set()
        self._above = {path[:at] for path in self._paths for at, sign in enumerate(path) if sign == "/"} | {"/"}

    def leave_out(self, nodes: Iterable[Node]) -> None:
        self._left_out.update(node.path for node in nodes)

    def is_left_out(self, path: str) -> bool:
        return path in self._left_out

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


def _is_empty_note(node: Node) -> bool:
    return isinstance(node, PairsNote) and not node.payload_size


def _sole_list(root: Node) -> Node:
    parents = (pair.parent for pair in find_all(root, KeyedValue))
    holders = (parent.parent if isinstance(parent, PairGroup) else parent for parent in parents)
    lists = {holder.path: holder for holder in holders if holder}
    if len(lists) == 1:
        return next(iter(lists.values()))
    if not lists:
        raise CalviewError(f"{root.name} has no pairs to compare with the listing.")
    raise CalviewError(
        f"{root.name} has {len(lists):,} lists of pairs. Say which to compare with the listing, "
        f"with a selector such as PROGINFO={next(iter(lists))} where the listing is the first file."
    )


def pairs_against_listing(old_root: Node, new_root: Node) -> Match:
    """A listing has nothing but pairs to be compared by."""
    if damage := next((child.error for root in (old_root, new_root) for child in root.children if child.error), None):
        raise CalviewError(damage)
    return _sole_list(old_root), _sole_list(new_root)


def selected_pairs(old_root: Node, new_root: Node, selector: str) -> list[Match]:
    """A sole match in each file is a pair, wherever the two lie."""
    old, new = _selected(old_root, new_root, selector)
    # The IL beside a CAL program has a programinfo note too, with nothing in it.
    filled = [[node for node in side if not _is_empty_note(node.owner)] for side in (old, new)]
    for was, now in ((old, new), filled):
        if len(was) == len(now) == 1:
            return [(was[0], now[0])]
    waiting: defaultdict[Hashable, deque[Node]] = defaultdict(deque)
    for node in old:
        waiting[_place(node)].append(node)
    pairs: list[Match] = [(rivals.popleft() if (rivals := waiting[_place(node)]) else None, node) for node in new]
    return [*((node, None) for rivals in waiting.values() for node in rivals), *pairs]


def _twins(part: Node, other_root: Node) -> Iterator[list[Node]]:
    """What may stand for a part in another file, the likeliest first."""
    if (same := resolve(other_root, part.path)) and _is_empty_note(same) == _is_empty_note(part):
        yield [same]
    kernels = [kernel for holder in find_all(other_root, CodeObject) for kernel in kernels_in(holder)]
    for kernel in (
        kernel for holder in part.lineage() if isinstance(holder, CodeObject) for kernel in kernels_in(holder)
    ):
        if (link := _link_to(kernel, part)) is not None:
            namesakes = [one for one in kernels if one.name == kernel.name]
            for found in ([one for one in namesakes if one.gpu == kernel.gpu], namesakes, kernels):
                yield [node.owner for one in found if (node := resolve(one, link))]
    with suppress(SelectorError):
        yield [node.owner for node in select(other_root, part.part) if not _is_empty_note(node.owner)]


def _link_to(kernel: Kernel, part: Node) -> str | None:
    links = {kernel.path: "/"} | {node.path: name for name, node in kernel.parts().items() if node}
    return links.get(part.path)


def selector_for(part: Node, other_root: Node) -> str:
    """`ONE=OTHER`, for the part of another file that stands for this one."""
    found = next((twins for twins in _twins(part, other_root) if len(twins) == 1), None)
    if found is None:
        raise SelectorError(f"{other_root.name} has no one part that stands for {part.label}.")
    return f"{found[0].path}={part.path}"
