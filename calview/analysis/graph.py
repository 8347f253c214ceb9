"""Basic blocks and the edges between them, for any instruction set."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from calview.isa.model import Flow

_GOES_ON = ("next", "branch", "call")


class Exit(NamedTuple):
    """Where an instruction leads, if not simply to the next."""

    flow: Flow
    target: int | None = None
    """The index of an instruction. None if it is not known, or lies outside this code."""


class Block:
    """Instructions that always run together. A call does not end one."""

    __slots__ = ("first", "is_reachable", "leaves", "number", "predecessors", "runs_off", "stop", "successors")

    def __init__(self, number: int, first: int, stop: int) -> None:
        self.number, self.first, self.stop = number, first, stop
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []
        """Of a reachable block, only the reachable ones."""
        self.is_reachable = False
        self.leaves = False
        """Whether the wave may go on in other code, or at a place that is not known."""
        self.runs_off = False
        """Whether the wave goes on after the last instruction of the code."""

    @property
    def indices(self) -> range:
        return range(self.first, self.stop)


class Graph:
    def __init__(self, count: int, exits: Mapping[int, Exit], entries: Iterable[int] = (0,)) -> None:
        """`entries` are the instructions at which a wave may start."""
        self.exits = exits
        self._firsts = _first_instructions(count, exits, entries := [entry for entry in entries if entry < count])
        self.blocks = [Block(number, *span) for number, span in enumerate(pairwise([*self._firsts, count]))]
        self._link()
        self.entries = [self.block_of(entry) for entry in entries]
        self.subroutines: list[Block] = []
        """The blocks that reachable calls lead to."""
        self.order = self._reverse_postorder()
        """The reachable blocks, each after all that lead to it other than round a loop."""
        for block in self.blocks:
            for successor in block.successors:
                if block.is_reachable or not successor.is_reachable:
                    successor.predecessors.append(block)

    def block_of(self, index: int) -> Block:
        return self.blocks[bisect_right(self._firsts, index) - 1]

    def _link(self) -> None:
        starting = dict(zip(self._firsts, self.blocks, strict=True))
        for block in self.blocks:
            flow, target = self.exits.get(block.stop - 1) or ("next", None)
            if flow in _GOES_ON:
                block.runs_off = block.stop not in starting
                block.successors += [] if block.runs_off else [starting[block.stop]]
            if flow not in ("next", "call", "end"):
                block.leaves = target is None
                if target is not None and starting[target] not in block.successors:
                    block.successors.append(starting[target])

    def _reverse_postorder(self) -> list[Block]:
        called: dict[Block, list[Block]] = {}
        for index, (flow, target) in self.exits.items():
            if flow == "call" and target is not None:
                called.setdefault(self.block_of(index), []).append(self.block_of(target))
        roots, finished = list(self.entries), []
        for root in roots:
            path = [] if root.is_reachable else [(root, reversed(root.successors))]
            root.is_reachable = True
            while path:
                block, successors = path[-1]
                if (successor := next(successors, None)) is None:
                    finished.append(path.pop()[0])
                    roots += called.get(block, ())
                elif not successor.is_reachable:
                    successor.is_reachable = True
                    path.append((successor, reversed(successor.successors)))
        self.subroutines += dict.fromkeys(roots[len(self.entries) :])
        return finished[::-1]

    @cached_property
    def roots(self) -> list[Block]:
        return list(dict.fromkeys([*self.entries, *self.subroutines]))

    @cached_property
    def unreachable(self) -> list[Block]:
        return [block for block in self.blocks if not block.is_reachable]


def _first_instructions(count: int, exits: Mapping[int, Exit], entries: Sequence[int]) -> list[int]:
    firsts = {0, *entries, *(exit.target for exit in exits.values() if exit.target is not None)}
    for index, exit in exits.items():
        # The padding after a function is hundreds of instructions that each end the wave.
        is_padding = exit.flow == "end" and exits.get(index - 1) == exit == exits.get(index + 1) and index not in firsts
        if exit.flow != "call" and not is_padding:
            firsts.add(index + 1)
    return sorted(first for first in firsts if first < count)


def until_settled(order: Sequence[Block], waiting: Iterable[Block], visit: Callable[[Block], Iterable[Block]]) -> None:
    """Visit each waiting block, and then those that a visit returns, until none is left.

    It goes in sweeps over `order`, so that a loop with a thousand ways back is not gone round a thousand times.
    """
    positions = {block: position for position, block in enumerate(order)}
    queued = {positions[block] for block in waiting if block in positions}
    while queued:
        heapify(sweep := list(queued))
        while sweep:
            queued.remove(current := heappop(sweep))
            for block in visit(order[current]):
                if (position := positions.get(block)) is not None and position not in queued:
                    queued.add(position)
                    if position > current:
                        heappush(sweep, position)
