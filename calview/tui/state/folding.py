"""Which nodes are unfolded, and which row each then has. Only unfolded nodes cost anything."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from calview.core.groups import Table
from calview.core.node import Node
from calview.core.walking import Waypoint, retrace
from calview.formats.model.pairs import PairGroup
from calview.tui.state import sieve

Place = tuple[int, ...]
"""The index of the child at each level. A link shows its owner's children, so a node can have several places."""


class Row(NamedTuple):
    place: Place
    siblings: Sequence[Node]
    is_open: bool

    @property
    def node(self) -> Node:
        """Made only if it is asked for."""
        return self.siblings[self.place[-1]]


class _Branch:
    def __init__(self, node: Node, *, passing: bool = False) -> None:
        self.node = node
        self.open: dict[int, _Branch] = {}
        self.passing = passing
        """Unfolded only to show a node, and folded again when the next one is shown."""
        self.pattern = ""
        self.sifted: list[int] | None = None
        """The indices of the children that have a row, unless all do."""

    @property
    def shown(self) -> Sequence[int]:
        return range(len(self.node.children)) if self.sifted is None else self.sifted

    def position(self, index: int) -> int:
        """How many of the children before this one have a row."""
        return index if self.sifted is None else bisect_left(self.sifted, index)

    def shows(self, index: int) -> bool:
        return self.sifted is None or self.sifted[(at := self.position(index)) : at + 1] == [index]

    @property
    def open_shown(self) -> "dict[int, _Branch]":
        return self.open if self.sifted is None else {at: one for at, one in self.open.items() if self.shows(at)}

    @property
    def rows(self) -> int:
        return len(self.shown) + sum(branch.rows for branch in self.open_shown.values())

    def sift(self, outer_pattern: str, hides_zeros: bool) -> None:
        """A pattern reaches into a group of pairs. The rows of a table are made on demand, so its zeros stay."""
        pattern = self.pattern
        if isinstance(self.node, PairGroup) and any(sieve.matches(pair, outer_pattern) for pair in self.node.children):
            pattern = pattern or outer_pattern
        skips_zeros = hides_zeros and not isinstance(self.node.owner, Table)
        self.sifted = None
        if pattern or skips_zeros:
            kept = (child for child in self.node.children if not (skips_zeros and sieve.is_zero(child)))
            self.sifted = [child.index for child in kept if not pattern or sieve.matches(child, pattern)]
        for branch in self.open.values():
            branch.sift(pattern, hides_zeros)


class Folding:
    def __init__(self, root: Node) -> None:
        self._root = _Branch(root)
        self.hides_zeros = False

    def __len__(self) -> int:
        return self._root.rows

    def nodes_along(self, place: Place) -> list[Node]:
        """From the root down to the node at `place`."""
        nodes = [self._root.node]
        for index in place:
            nodes.append(nodes[-1].children[index])
        return nodes

    def _branch(self, place: Place) -> _Branch | None:
        branch: _Branch | None = self._root
        for index in place:
            branch = branch and branch.open.get(index)
        return branch

    def is_open(self, place: Place) -> bool:
        return self._branch(place) is not None

    def rows_below(self, place: Place) -> int:
        branch = self._branch(place)
        return branch.rows if branch else 0

    def unfold(self, place: Place, *, passing: bool = False) -> None:
        branch = self._root
        for index in place:
            if index not in branch.open:
                branch.open[index] = _Branch(branch.node.children[index], passing=passing)
                branch.open[index].sift(branch.pattern, self.hides_zeros)
            branch = branch.open[index]
            branch.passing &= passing

    def fold(self, place: Place) -> None:
        if place and (parent := self._branch(place[:-1])):
            parent.open.pop(place[-1], None)

    def reveal(self, place: Place) -> None:
        branch = self._root
        self.unfold(place[:-1], passing=True)
        self._fold_passing(branch, place[:-1])

    def _fold_passing(self, branch: _Branch, keep: Place) -> None:
        for index, child in list(branch.open.items()):
            if keep[:1] == (index,):
                self._fold_passing(child, keep[1:])
            elif child.passing:
                del branch.open[index]
            else:
                self._fold_passing(child, ())

    def branches(self, place: Place = ()) -> Iterator[tuple[Place, Node]]:
        """The nodes that are unfolded, from this one down."""
        if branch := self._branch(place):
            yield place, branch.node
            for index in branch.open_shown:
                yield from self.branches((*place, index))

    # Hiding rows

    def pattern_of(self, place: Place) -> str:
        branch = self._branch(place)
        return branch.pattern if branch else ""

    def filter(self, place: Place, pattern: str) -> Sequence[int]:
        """Of the children of one node, show only those that match. Returns their indices."""
        self.unfold(place)
        branch = self._branch(place)
        assert branch is not None
        branch.pattern = pattern.strip()
        self.sift()
        return branch.shown

    def sift(self) -> None:
        self._root.sift("", self.hides_zeros)

    def tally(self, place: Place) -> tuple[int, int]:
        """How many of a node's children have a row, and how many there are."""
        branch = self._branch(place)
        return (len(branch.shown), len(branch.node.children)) if branch else (0, 0)

    def nearest_shown(self, place: Place) -> Place:
        """The place itself if it has a row, or else a neighbour, or the node above."""
        branch = self._root
        for depth, index in enumerate(place):
            if not branch.shows(index):
                shown = branch.shown
                return (*place[:depth], shown[min(branch.position(index), len(shown) - 1)]) if shown else place[:depth]
            branch = branch.open.get(index, branch)
        return place

    def keep_shown(self, place: Place) -> None:
        """The cursor has a row wherever a search or an edit takes it, until the filter is changed."""
        branch: _Branch | None = self._root
        for index in place:
            if branch and branch.sifted is not None and not branch.shows(index):
                branch.sifted.insert(branch.position(index), index)
            branch = branch and branch.open.get(index)

    # Rows

    def row_of(self, place: Place) -> int:
        row, branch = -1, self._root
        for index in place:
            above = (child.rows for other, child in branch.open_shown.items() if other < index)
            row += 1 + branch.position(index) + sum(above)
            branch = branch.open.get(index, branch)
        return row

    def rows_from(self, row: int) -> Iterator[Row]:
        return self._rows(self._root, (), row)

    def _rows(self, branch: _Branch, place: Place, skip: int) -> Iterator[Row]:
        children, shown, first = branch.node.children, branch.shown, 0
        opened = {branch.position(index): child for index, child in branch.open_shown.items()}
        for stop in [*sorted(opened), len(shown)]:
            for position in range(first + skip, min(stop + 1, len(shown))):
                yield Row((*place, shown[position]), children, position == stop)
            skip = max(skip - (stop + 1 - first), 0)
            if child := opened.get(stop):
                rows = child.rows if skip else 1
                if skip < rows:
                    yield from self._rows(child, (*place, shown[stop]), skip)
                skip = max(skip - rows, 0)
            first = stop + 1

    def place_of(self, node: Node, near: Place = ()) -> Place:
        """Where to show a node: through a link at or beside `near` if one leads to it, and else where it is owned."""
        lineage = node.lineage()
        own = tuple(ancestor.index for ancestor in lineage[1:])
        nodes = self.nodes_along(near)
        for length in range(len(near), 0, -1):
            here = nodes[length]
            if not here.is_view or here.is_transparent:
                continue
            depths = {ancestor.path: depth for depth, ancestor in enumerate(lineage)}
            links = [(near[:length], here)]
            if here.owner is here:
                links = [((*near[:length], link.index), link) for link in here.children]
            for place, link in links:
                if link.owner is not link and (depth := depths.get(link.owner.path)) is not None:
                    return place + own[depth:]
        return own

    def waypoints(self, place: Place) -> tuple[Waypoint, ...]:
        return tuple(Waypoint(node.part, index) for node, index in zip(self.nodes_along(place)[1:], place, strict=True))

    def retrace(self, waypoints: Sequence[Waypoint]) -> Place:
        node, place = self._root.node, []
        for waypoint in waypoints:
            if (child := retrace(node, waypoint)) is None:
                break
            node = child
            place.append(child.index)
        return tuple(place)

    def move_to(self, root: Node) -> None:
        """Unfold the same nodes in the tree that an edit has made."""
        self._root = self._carried_over(self._root, root)
        self.sift()

    def copy_from(self, other: "Folding", place: Place, root: Node) -> None:
        """Unfold below `root` what the other has unfolded below `place`."""
        self._root, self.hides_zeros = other._branch(place) or _Branch(root), other.hides_zeros
        self.move_to(root)

    def _carried_over(self, old: _Branch, node: Node) -> _Branch:
        branch = _Branch(node, passing=old.passing)
        branch.pattern = old.pattern
        for index, old_child in old.open.items():
            child = retrace(node, Waypoint(old_child.node.part, index))
            # A node that was renamed stays unfolded, but not the neighbour that took a removed one's place.
            was_removed = len(node.children) < len(old.node.children)
            if child and not child.is_leaf and (child.part == old_child.node.part or not was_removed):
                branch.open[child.index] = self._carried_over(old_child, child)
        return branch
