"""Natural loops. A backward branch alone makes none: its target must dominate it."""

from calview.analysis.graph import Block, Graph


class Loop:
    def __init__(self, header: Block) -> None:
        self.header = header
        self.own_blocks = [header]
        """Those that are in no inner loop."""
        self.parent: Loop | None = None
        self.inner: list[Loop] = []
        self.depth = 1

    @property
    def blocks(self) -> list[Block]:
        """With those of inner loops, in the order of the code."""
        loops = [self]
        for loop in loops:
            loops += loop.inner
        return sorted((block for loop in loops for block in loop.own_blocks), key=lambda block: block.number)


class Loops:
    def __init__(self, graph: Graph) -> None:
        self.innermost: dict[Block, Loop] = {}
        self.inner_first: list[Loop] = []
        self._outermost: dict[Block, Block] = {}
        dominators = _Dominators(graph)
        for header in reversed(graph.order):
            if latches := [block for block in header.predecessors if dominators.dominates(header, block)]:
                self._gather(Loop(header), latches)
        for loop in reversed(self.inner_first):
            loop.depth = loop.parent.depth + 1 if loop.parent else 1

    @property
    def in_order(self) -> list[Loop]:
        return sorted(self.inner_first, key=lambda loop: loop.header.number)

    def depth_of(self, block: Block) -> int:
        return self.innermost[block].depth if block in self.innermost else 0

    def _gather(self, loop: Loop, waiting: list[Block]) -> None:
        """Walk back from the latches. An inner loop is taken in one step, by its header."""
        self.inner_first.append(loop)
        self.innermost[loop.header] = loop
        while waiting:
            block = self._header_around(waiting.pop())
            if block is loop.header:
                continue
            self._outermost[block] = loop.header
            if inner := self.innermost.get(block):
                inner.parent = loop
                loop.inner.append(inner)
            else:
                self.innermost[block] = loop
                loop.own_blocks.append(block)
            waiting += block.predecessors

    def _header_around(self, block: Block) -> Block:
        passed = []
        while block in self._outermost:
            passed.append(block)
            block = self._outermost[block]
        self._outermost.update(dict.fromkeys(passed, block))
        return block


class _Dominators:
    """After Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". Number 0 stands above all entries."""

    def __init__(self, graph: Graph) -> None:
        self._numbers = {block: number for number, block in enumerate(graph.order, 1)}
        parents = self._immediate_dominators(graph)
        self._sizes = [1] * len(parents)
        for number in range(len(parents) - 1, 0, -1):
            self._sizes[parents[number]] += self._sizes[number]
        # Each block gets a range of places that holds those of all it dominates.
        self._places, free = [0] * len(parents), [1] * len(parents)
        for number, parent in enumerate(parents[1:], 1):
            self._places[number], free[number] = free[parent], free[parent] + 1
            free[parent] += self._sizes[number]

    def _immediate_dominators(self, graph: Graph) -> list[int]:
        roots = set(graph.roots)
        # The latest first: each step then climbs on from where the last one ended.
        sources = [
            [0] if block in roots else sorted(map(self._numbers.__getitem__, block.predecessors), reverse=True)
            for block in graph.order
        ]
        parents, has_changed = [0] + [-1] * len(sources), True
        while has_changed:
            has_changed = False
            for number, numbers in enumerate(sources, 1):
                common, *others = (source for source in numbers if parents[source] >= 0)
                for other in others:
                    while other != common:
                        common, other = (parents[common], other) if common > other else (common, parents[other])
                has_changed |= parents[number] != common
                parents[number] = common
        return parents

    def dominates(self, first: Block, second: Block) -> bool:
        number = self._numbers[first]
        return 0 <= self._places[self._numbers[second]] - self._places[number] < self._sizes[number]
