"""One kernel or function of GCN code, with each analysis made when it is first asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import compress, count
from operator import itemgetter, or_
from types import MappingProxyType
from typing import NamedTuple

from calview.analysis.graph import Exit, Graph
from calview.analysis.loops import Loops
from calview.analysis.values import PC, RETURN, Value, Values, pointers_in
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.effects import Behaviour, Effects, effects_reader
from calview.isa.gcn.register_sets import RegisterSet, highest_in, whole_file
from calview.isa.model import Registers

_READS, _WRITES, _BEHAVIOUR = (itemgetter(Effects._fields.index(name)) for name in ("reads", "writes", "behaviour"))
_RETURN_ADDRESS = Registers("s", 30, 2)
# Each round may find jumps whose registers were set before a jump that the last round found.
_MOST_ROUNDS = 4


class Start(NamedTuple):
    """How the code is entered."""

    is_kernel: bool = True
    entries: Sequence[int] = (0,)
    """Offsets. A kernel with preloaded arguments has two."""
    registers: RegisterSet | None = None
    """Those that hold something then, if that is known."""
    pointers: Mapping[str, Registers] = MappingProxyType({})
    """The SGPRs that lead to something with a name, such as the kernel's arguments."""
    is_from_llvm: bool = False
    """Whether it is known to keep to LLVM's conventions."""


class Destination(NamedTuple):
    """Of a branch, a jump or a call."""

    offset: int
    """From the start of the code, which it may lie outside."""
    is_loaded: bool = False
    """The address is read from memory at that offset."""


class Routine:
    def __init__(self, isa: InstructionSet, code: bytes, start: Start | None = None) -> None:
        self.isa, self.size, self.start = isa, len(code), start or Start()
        self.reader = effects_reader(isa)
        self.starts, self.effects = self.reader.read(code)

    def __len__(self) -> int:
        return len(self.starts)

    def index_at(self, offset: int) -> int | None:
        """Of the instruction that starts there."""
        index = self.index_over(offset)
        return index if index is not None and self.starts[index] == offset else None

    def index_over(self, offset: int) -> int | None:
        return bisect_right(self.starts, offset) - 1 if 0 <= offset < self.size else None

    def indices_where(self, holds: Callable[[Behaviour], object]) -> list[int]:
        """Of the instructions with such a behaviour. It is asked once for each, and there are only a few dozen."""
        identities, behaviours = self._behaviours
        wanted = {identity for identity, behaviour in behaviours.items() if holds(behaviour)}
        return list(compress(count(), map(wanted.__contains__, identities))) if wanted else []

    @cached_property
    def _behaviours(self) -> tuple[list[int], dict[int, Behaviour]]:
        """By identity, which is far quicker to hash."""
        behaviours = list(map(_BEHAVIOUR, self.effects))
        identities = list(map(id, behaviours))
        return identities, dict(zip(identities, behaviours, strict=True))

    # Control flow

    @property
    def graph(self) -> Graph:
        return self._flow[0]

    @property
    def destinations(self) -> Mapping[int, Destination]:
        """Of each instruction that leads elsewhere, where that is known."""
        return self._flow[1]

    @cached_property
    def values(self) -> Values:
        return self._flow[2] or self._values_along(self.graph)

    @cached_property
    def loops(self) -> Loops:
        return Loops(self.graph)

    @cached_property
    def _flow(self) -> tuple[Graph, dict[int, Destination], Values | None]:
        leading = self.indices_where(lambda behaviour: behaviour.flow != "next")
        distances = ((index, self.effects[index].distance) for index in leading)
        direct = {index: Destination(self.starts[index] + far) for index, far in distances if far is not None}
        graph, values = self._graph_with(leading, direct, {}, set()), None
        if all(index in direct or self.effects[index].behaviour.flow == "end" for index in leading):
            return graph, direct, None
        jumps: dict[int, Value] = {}
        destinations = direct
        for _ in range(_MOST_ROUNDS):
            values = self._values_along(graph)
            if values.found.jumps == jumps:
                break
            jumps, never_run = values.found.jumps, {block.stop - 1 for block in values.never_run}
            found = {index: Destination(to.offset, to.is_loaded) for index, to in jumps.items() if to.base == PC}
            destinations = direct | found
            graph = self._graph_with(leading, destinations, jumps, never_run)
        else:
            values = None
        return graph, destinations, values

    def _graph_with(
        self, leading: list[int], destinations: dict[int, Destination], jumps: dict[int, Value], never_run: set[int]
    ) -> Graph:
        calls = (self.effects[index] for index in leading if self.effects[index].behaviour.flow == "call")
        return_addresses = {call.writes for call in calls}
        exits = {}
        for index in leading:
            effects, destination = self.effects[index], destinations.get(index)
            flow = effects.behaviour.flow
            if flow in ("indirect", "return"):
                is_return = index in jumps and jumps[index].base == RETURN
                is_return |= effects.reads in return_addresses or (flow == "return" and not self.start.is_kernel)
                flow = "return" if is_return else "indirect"
                if destination:
                    flow = "jump"
                flow = "end" if index in never_run and flow == "indirect" else flow
            is_here = destination is not None and not destination.is_loaded
            exits[index] = Exit(flow, self.index_at(destination.offset) if destination and is_here else None)
        entries = (self.index_at(offset) for offset in self.start.entries)
        return Graph(len(self), exits, [entry for entry in entries if entry is not None])

    def _values_along(self, graph: Graph) -> Values:
        pointers = self.start.pointers if self.start.is_kernel else {RETURN: _RETURN_ADDRESS}
        return Values(self.reader, self.starts, self.effects, graph, pointers_in(pointers))

    def reachable(self) -> Iterator[int]:
        """In the order of the code."""
        return (index for block in self.graph.blocks if block.is_reachable for index in block.indices)

    def is_reachable(self, index: int) -> bool:
        return self.graph.block_of(index).is_reachable

    @cached_property
    def unknown_words(self) -> list[int]:
        """Those that a wave may reach. Their length is not known either, so what follows them is in doubt."""
        return list(filter(self.is_reachable, self.indices_where(lambda behaviour: not behaviour.name)))

    @cached_property
    def unresolved(self) -> list[int]:
        """The reachable jumps and calls that lead to a place that is not known."""
        exits = self.graph.exits.items()
        doubtful = (index for index, exit in exits if exit.flow in ("indirect", "call"))
        return [index for index in doubtful if index not in self.destinations and self.is_reachable(index)]

    # Registers

    @cached_property
    def named(self) -> RegisterSet:
        """All that reachable instructions read or write. Flat scratch counts only if the code sets it."""
        reads = writes = 0
        for block in self.graph.order:
            effects = self.effects[block.first : block.stop]
            reads, writes = reduce(or_, map(_READS, effects), reads), reduce(or_, map(_WRITES, effects), writes)
        return reads & ~whole_file("flat_scratch") | writes

    @cached_property
    def named_for_sure(self) -> RegisterSet:
        """Without what follows a word that is no instruction, which may be data that was read as code."""
        if not self.unknown_words:
            return self.named
        before = (self.effects[index] for index in self.reachable() if index < self.unknown_words[0])
        return reduce(or_, (effects.reads | effects.writes for effects in before), 0)

    def first_naming(self, registers: RegisterSet) -> int:
        """The first reachable instruction that names any of them. There must be one."""
        effects = self.effects
        return next(index for index in self.reachable() if (effects[index].reads | effects[index].writes) & registers)

    def highest(self, file: str) -> int:
        """The number of the highest register of `v`, `a` or `s` that reachable code names, or -1."""
        return highest_in(self.named, file)
