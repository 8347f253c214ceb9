"""Finding nodes by path and by selector."""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, count, islice, zip_longest

from calview.core.codecs import parse_integer
from calview.core.errors import SelectorError
from calview.core.leaves import Blob
from calview.core.node import Listing, Node
from calview.core.paths import quote, split_ordinal, unquote
from calview.core.text import did_you_mean, shorten

_KEY = re.compile(r"0x[0-9a-f]{1,16}|[0-9a-f]{4,8}")
_LISTED_ADDRESS = re.compile(r"([0-9a-f]{6,16}):?", re.IGNORECASE)
MADE_UP_LABEL = "label_"
"""How the name of a branch target starts, where the file has no symbol for it."""
_BYTE_RANGE = re.compile(r"@(\w+)(?::(\w+))?")
_MOST_LISTED = 12
_LONG_LIST = 64
_LARGE_PART = 16 << 10
_MOST_SUGGESTED_FROM = 20_000


class Part:
    """One `/`-separated part of a selector."""

    def __init__(self, text: str) -> None:
        self.text = text
        spelling, self.ordinal = split_ordinal(text)
        pieces = [unquote(piece) for piece in spelling.split("*")]
        self.name = pieces[0] if len(pieces) == 1 else None
        self._folded = spelling.lower() if self.name is None else self.name.lower()
        glob = "*".join(re.sub(r"([\[?*])", r"[\1]", piece.lower()) for piece in pieces)
        self._pattern = re.compile(fnmatch.translate(glob)) if self.name is None else None
        self._key = int(self._folded, 16) if _KEY.fullmatch(self._folded) else None
        self.clue = "" if self._key is not None or self._folded.isdigit() else max(pieces, key=len).lower()
        """Text that the name of every match contains."""
        self._ruled_out: dict[str, bool] = {}

    def is_ruled_out_by(self, node: Node) -> bool:
        """Whether nothing that `node` leads to can match. A search comes by several times, with new nodes each time."""
        word = self.clue if self.name is None else self._folded
        if not word or type(node).may_lead_to is Node.may_lead_to or node.is_decoded:
            return False
        if (path := node.path) not in self._ruled_out:
            self._ruled_out[path] = not node.may_lead_to(word, is_whole=self.name is not None)
        return self._ruled_out[path]

    def may_lie_under(self, start: Node) -> bool:
        """Byte ranges, addresses and most labels are no node's names."""
        is_place = self.text.lower().startswith(("@", "0x", MADE_UP_LABEL)) or self.text.endswith(":")
        return is_place or listed_address(self.text) is not None or not any(map(self.is_ruled_out_by, start.lineage()))

    def matches(self, node: Node, last_resort: bool) -> bool:
        if self.ordinal is not None and node.ordinal != self.ordinal:
            return False
        if self._key is not None and node.key == self._key:
            return True
        names = (node.name, *node.aliases, *(node.long_names() if last_resort else ()))
        if self._pattern is not None:
            # `*` alone stands for the entries of a list, and not for their framing.
            is_wanted = not node.is_minor or self._folded != "*"
            return is_wanted and any(self._pattern.match(name.lower()) for name in names)
        return any(name.lower() == self._folded for name in names)

    def among(self, nodes: Iterable[Node], last_resort: bool = False) -> list[Node]:
        """The nodes that match. Letter case counts only where it tells siblings apart."""
        found = [node for node in nodes if self.matches(node, last_resort)]
        return [node for node in found if node.name == self.name] or found

    def candidates_in(self, parent: Node) -> Sequence[Node]:
        """The children that may match by a name, an alias or a key. A long list has an index for that."""
        children = parent.children
        if self.name is None or not isinstance(children, list) or len(children) < _LONG_LIST:
            return children
        positions = {at for name in (self._folded, self._key) for at in parent.positions_by_name.get(name, ())}
        return [children[at] for at in sorted(positions)]


class ByteRange(Blob):
    """`@OFFSET:SIZE` under any node: raw bytes, counted from that node's start."""

    about = "A range of raw bytes."
    is_view = True

    def __init__(self, parent: Node, start: int, size: int) -> None:
        super().__init__(parent, f"@0x{start:x}:{size}", parent.offset + start, size)

    @property
    def part(self) -> str:
        return self.name


def _byte_range(node: Node, text: str) -> Node | None:
    match = _BYTE_RANGE.fullmatch(text)
    start, size = (parse_integer(match[1]), parse_integer(match[2] or "1")) if match else (None, None)
    if start is None or size is None:
        return None
    if start + size > node.size:
        raise SelectorError(f"{text} reaches past the end of {node.label}, which has {node.size} bytes.")
    return ByteRange(node.owner, start, size)


def listed_address(text: str) -> int | None:
    """An address as listings print it: six hexadecimal digits or more, with no 0x."""
    match = _LISTED_ADDRESS.fullmatch(text.strip())
    return int(match[1], 16) if match else None


def step(node: Node, part: str) -> Node | None:
    """The child that one part of a full path names."""
    if part.startswith("@"):
        return _byte_range(node, part)
    name, ordinal = split_ordinal(part)
    return None if "*" in name else node.child(unquote(name), ordinal or 1)


def resolve(root: Node, path: str) -> Node | None:
    """The node with exactly this path, found without a search."""
    node: Node | None = root
    for part in filter(None, path.split("/")):
        node = node and step(node, part)
    return node


def select(root: Node, selector: str) -> list[Node]:
    """Every match, each once and in the order of the tree. No match is an error."""
    return [found for found in select_in_steps(root, selector) if isinstance(found, Node)]


def select_in_steps(root: Node, selector: str) -> Iterator[Node | int]:
    """The matches come last. Until then it yields the offsets that it passes, so that a caller can stay alive."""
    selector = selector.strip()
    if not selector:
        raise SelectorError("The selector is empty.")
    exact = resolve(root, selector)
    nodes = [exact or root]
    parts = [Part(text) for text in selector.split("/") if text] if exact is None else []
    for part, following in zip_longest(parts, parts[1:]):
        if part.text == "*" and following and not any(map(following.may_lie_under, nodes)):
            # The selector will fail. A few of these are enough to suggest what was meant.
            nodes = list(islice((node for node in nodes if node.children), 2)) or nodes
        found = yield from _narrow(nodes, part)
        if not found:
            raise SelectorError(_nothing_matches(selector, part.text, nodes))
        nodes = found
    yield from nodes


def select_one(root: Node, selector: str, advice: str = "") -> Node:
    nodes = select(root, selector)
    if len(nodes) > 1:
        listed = [f"\n  {node.path}" for node in nodes[:_MOST_LISTED]]
        more = f"\n  and {len(nodes) - _MOST_LISTED:,} more" if len(nodes) > _MOST_LISTED else ""
        raise SelectorError(f"'{selector}' matches {len(nodes):,} nodes; choose one{advice}:{''.join(listed)}{more}")
    return nodes[0]


def _narrow(starts: list[Node], part: Part) -> Generator[int, None, list[Node]]:
    if (text := part.text).startswith("@"):
        return [node for start in starts if (node := _byte_range(start, text))]
    starts, address = list(filter(part.may_lie_under, starts)), listed_address(text)
    searches: list[Callable[[Node], Iterable[Node | int]]] = [
        lambda start: chain(
            _search(start, part, start.is_view, last_resort=False),
            () if address is None else instructions_marked(start, address),
        ),
        lambda start: _search(start, part, start.is_view, last_resort=True),
        lambda start: _by_label_or_address(start, text),
    ]
    found: dict[str, Node] = {}
    for search in searches:
        for result in chain.from_iterable(map(search, starts)):
            if isinstance(result, Node):
                found[result.owner.path] = result
            else:
                yield result
        if found:
            break
    # `vgprs` is a kernel's count. The raw field VGPRS is one copy of it, in another unit, and must not match as well.
    views = [node for node in found.values() if node.is_view and node.owner is node and not node.error]
    return views if views and part.name is not None else list(found.values())


def _by_label_or_address(start: Node, text: str) -> Iterable[Node | int]:
    """Outside a kernel or code, only for what cannot be a mistyped name: all the code would be read for nothing."""
    is_in_code = start.is_view or isinstance(start, Listing)
    if text.lower().startswith("0x") and (address := parse_integer(text)) is not None:
        return instructions_marked(start, address)
    if is_in_code or text.endswith(":") or text.startswith(MADE_UP_LABEL):
        return instructions_marked(start, unquote(text.removesuffix(":")))
    return ()


def instructions_marked(top: Node, mark: int | str) -> Iterator[Node | int]:
    """Those at an address or a label, at or below `top`, and between them the offsets that it passes."""
    if isinstance(top.owner, Listing):
        yield from top.owner.rows_marked(mark)
    elif not top.is_leaf and top.owner.may_contain(Listing):
        if top.size > _LARGE_PART and top.file_offset is not None:
            yield top.offset
        follows_links = top.is_view and top.owner is top
        with top.owner.visit() as children:
            for child in () if top.is_bulk else children:
                if follows_links or not child.is_view:
                    yield from instructions_marked(child, mark)


def _search(node: Node, part: Part, through_links: bool, last_resort: bool) -> Iterator[Node | int]:
    """Only as a last resort does it try long names, the names of links, and the rows of bulk tables."""
    if part.clue and not (through_links and node.is_view) and not node.may_hold(part.clue):
        return
    if node.size > _LARGE_PART and node.file_offset is not None:
        yield node.offset
    if part.is_ruled_out_by(node):
        return
    with node.owner.visit() as children:
        candidates = children if last_resort else part.candidates_in(node.owner)
        named = (child for child in candidates if through_links or last_resort or child.owner is child)
        direct = part.among(named, last_resort)
        if all(child.is_filler for child in direct):
            lifted = (child for view in _transparent_children(node) for child in part.candidates_in(view))
            direct = part.among(lifted) or direct
        yield from direct
        for child in () if direct else children:
            if child.is_leaf or (child.owner is not child and not through_links):
                continue
            if not child.is_bulk:
                # Only one link is followed: views that lead to views multiply with each file that is nested.
                yield from _search(child, part, through_links and child.owner is child, last_resort)
            elif last_resort:
                yield from _rows_matching(child.owner, part)


def _rows_matching(table: Node, part: Part) -> Iterator[Node]:
    """A code section's rows are listings, which are tables themselves."""
    if part.is_ruled_out_by(table) or (part.clue and not table.may_hold(part.clue)):
        return
    with table.visit() as rows:
        direct = part.among(rows)
        yield from direct
        for row in rows if not direct and isinstance(rows, list) else ():
            if row.is_bulk:
                yield from _rows_matching(row, part)


def _transparent_children(node: Node) -> Iterator[Node]:
    """They are views, and views come first."""
    for child in node.children:
        if not child.is_view:
            return
        if child.is_transparent:
            yield child


def _nothing_matches(selector: str, text: str, starts: list[Node]) -> str:
    seen = list(islice(_firsts_first(starts), _MOST_SUGGESTED_FROM))
    names = {quote(name) for node in seen for name in (node.name, *node.aliases)} - {text}
    place = "" if starts[0].parent is None or len(starts) > 1 else f" in {starts[0].path}"
    what = f"'{shorten(selector, 200)}'" + (f": there is no '{shorten(text, 80)}'{place}" if "/" in selector else "")
    damage = next((f" A part is damaged: {node.error}" for node in seen if node.error), "")
    return f"Nothing matches {what}.{did_you_mean(text.replace('*', ''), names)}{damage}"


def _firsts_first(starts: list[Node]) -> Iterator[Node]:
    """All below `starts` but bulk tables. Of a library it gives the first code objects in depth, not all in outline."""
    turns = count()
    waiting = sorted((0 if start.is_transparent else rank, next(turns), start) for rank, start in enumerate(starts))
    while waiting:
        rank, _, parent = heappop(waiting)
        alike: Counter[type[Node]] = Counter()
        for child in parent.children:
            yield child
            if not (child.is_bulk or child.is_leaf):
                heappush(waiting, (rank + 1 + alike[type(child)], next(turns), child))
                alike[type(child)] += 1
