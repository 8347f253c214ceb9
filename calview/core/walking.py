"""Moving through a tree without knowing its format."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import SelectorError
from calview.core.node import Listing, Node, SomeNode
from calview.core.selectors import MADE_UP_LABEL, instructions_marked, listed_address, select_in_steps, step
from calview.core.text import shorten

_MOST_LISTED = 12


def walk(node: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """`node` and all below it, parents first. Links are yielded but not followed."""
    yield node
    if not node.is_leaf and node.owner is node and enter(node):
        with node.visit() as children:
            for child in children:
                yield from walk(child, enter)


def find_all(node: Node, kind: type[SomeNode]) -> Iterator[SomeNode]:
    """The outermost nodes of one kind, outside views and, unless the kind is one, outside bulk tables."""

    def enter(candidate: Node) -> bool:
        if isinstance(candidate, kind) or not candidate.may_contain(kind):
            return False
        is_repeat = candidate.is_view and not candidate.error
        return candidate is node or not (is_repeat or (candidate.is_bulk and not kind.is_bulk))

    return (found for found in walk(node, enter) if isinstance(found, kind))


def source_root(node: Node) -> Node:
    """The node that covers all of the bytes among which `node` lies."""
    node = node.owner
    while node.parent is not None and node.parent.source.packed_in is node.source.packed_in:
        node = node.parent
    return node


def locate(within: Node, offset: int) -> Node:
    """The deepest owner of a byte."""
    while (child := within.child_at(offset)) is not None:
        within = child
    return within


def offset_in(text: str, within: Node) -> int | None:
    """The offset that `text` gives, if `within` has such a byte."""
    offset = parse_integer(text)
    return offset if offset is not None and 0 <= offset < within.size else None


def places_in_steps(root: Node, text: str) -> Iterator[Node | int]:
    """As `select_in_steps`, for an offset or a selector. An address, as listings print it, comes before an offset."""
    offset, address = offset_in(text, root), listed_address(text)
    if offset is not None:
        if address is not None:
            yield from instructions_marked(root, address)
        yield locate(root, offset)
        return
    try:
        yield from select_in_steps(root, text)
    except SelectorError:
        if parse_integer(text) is None:
            raise
        last = max(root.size - 1, 0)
        raise SelectorError(f"{text.strip()} is no key or address here, and the last offset is 0x{last:x}.") from None


def find_place(root: Node, text: str) -> Node:
    """The first match, except that an address or a label must leave no doubt."""
    places = [found for found in places_in_steps(root, text) if isinstance(found, Node)]
    if len(places) > 1 and text.strip().startswith("0") and offset_in(text, root) is not None:
        places.pop()  # Nobody pads a decimal offset with zeros.
    last = text.strip().rpartition("/")[2]
    is_mark = listed_address(last) is not None or last.endswith(":") or last.startswith(MADE_UP_LABEL)
    if len(places) > 1 and is_mark and any(place.nearest(Listing) for place in places):
        listed = "".join(f"\n  {place.path}" for place in places[:_MOST_LISTED])
        raise SelectorError(f"'{shorten(text.strip(), 80)}' could be any of {len(places):,} places; give one:{listed}")
    return places[0]


def instruction_at_same_number(text: str, within: Node) -> Node | None:
    """Where a number that was taken for an offset is also an address in the code of `within`."""
    address = parse_integer(text) if text.strip().lower().startswith("0x") else None
    found = () if address is None else instructions_marked(within, address)
    return next((row for row in found if isinstance(row, Node) and row.file_offset != address), None)


class Waypoint(NamedTuple):
    part: str
    position: int


def trail_to(node: Node) -> tuple[Waypoint, ...]:
    return tuple(Waypoint(link.part, link.index) for link in node.lineage()[1:])


def retrace(node: Node, waypoint: Waypoint) -> Node | None:
    """In a new tree, the child of that name or, if an edit renamed or removed it, the one in its place."""
    children = node.children
    return step(node, waypoint.part) or (children[min(waypoint.position, len(children) - 1)] if children else None)


def follow(root: Node, trail: Sequence[Waypoint]) -> Node:
    node = root
    for waypoint in trail:
        if (child := retrace(node, waypoint)) is None:
            break
        node = child
    return node


def counterpart(root: Node, node: Node) -> Node:
    """What stands for a node in the tree after an edit."""
    return node.found_again(root) or follow(root, trail_to(node))
