"""Free-text search over names, keys and values, in steps small enough to keep a screen alive."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from calview.core.codecs import parse_integer
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.core.walking import walk

_BARE_HEX = re.compile(r"[0-9a-f]{4,16}")


class Query:
    """Words must all occur, in any letter case. A number finds that key or value in any notation."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._words = self.text.lower().split()
        numbers = [parse_integer(self.text), int(self.text, 16) if _BARE_HEX.fullmatch(self.text.lower()) else None]
        self._numbers = {number for number in numbers if number is not None}
        # "3" should find the value 3, not every offset with a 3 in it.
        self._is_only_a_number = parse_integer(self.text) is not None and len(self.text) < 4

    def matches(self, node: Node) -> bool:
        if node.owner is not node:
            return False
        if node.is_minor:
            return self._words == [node.name]
        try:
            if self._numbers and (node.key in self._numbers or _number_in(node) in self._numbers):
                return True
            if self._is_only_a_number:
                return False
            haystack = " ".join((node.name, *node.aliases, *node.searched_texts())).lower()
        except CalviewError:
            return False
        return all(word in haystack for word in self._words)

    def may_be_in(self, node: Node) -> bool:
        try:
            return bool(self._numbers) or all(node.may_hold(word) for word in self._words if not word.isdigit())
        except CalviewError:
            return True


def _number_in(node: Node) -> int | None:
    value = node.value if node.editable and node.size <= 16 else None
    return value if type(value) is int and (value or not node.is_filler) else None


def walk_from(start: Node, enter: Callable[[Node], bool], *, into_bulk: bool = True) -> Iterator[Node]:
    """Every node once: what follows `start`, then round from the top, and last the bulk tables that were passed."""
    passed: list[str] = []

    def enter_now(node: Node) -> bool:
        if node.is_bulk and into_bulk and enter(node):
            passed.append(node.path)
        return not node.is_bulk and enter(node)

    def among_children(parent: Node, first: int = 0, stop: int | None = None) -> Iterator[Node]:
        for index in range(len(parent.children))[first:stop]:
            yield from walk(parent.children[index], enter_now)

    start = start.owner
    lineage = start.lineage()
    descent = list(pairwise(lineage))
    yield from among_children(start)
    for parent, node in reversed(descent):
        yield from among_children(parent, node.index + 1)
    for parent, node in descent:
        yield from among_children(parent, 0, node.index)
        yield node
    for path in passed:
        if (table := resolve(lineage[0], path)) is not None:
            with table.visit() as rows:
                for row in rows:
                    yield from walk(row, enter)
