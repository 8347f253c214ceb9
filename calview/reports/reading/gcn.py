"""A reading of GCN code, which also has live registers, waits, names and source lines."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

from calview.analysis.graph import Block, Graph
from calview.analysis.liveness import FILES, Needed, Pressure
from calview.analysis.loops import Loops
from calview.analysis.waits import Waits
from calview.core.errors import DecodeError
from calview.core.text import counted, printable
from calview.formats.code.function import Function
from calview.formats.model.demangling import short_name
from calview.formats.model.kernel import Kernel
from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.effects import effects_reader
from calview.isa.gcn.register_sets import EXEC, M0, SCC, VCC, RegisterSet, names_in, set_of, words_for
from calview.isa.gcn.statements import PADDINGS
from calview.isa.model import Decoded, Registers, Unit
from calview.reports.check.flow import faults_in
from calview.reports.reading.base import Mention, Reading
from calview.reports.reading.inputs import Inputs
from calview.reports.sources import frames_of

_MOST_NAMED = 3
_LONGEST_SYMBOL = 80
_EVENTS = {
    "load": "load",
    "sample": "sample",
    "ray": "ray test",
    "store": "store",
    "lds": "LDS access",
    "gds": "GDS access",
    "scalar": "scalar load",
    "message": "message",
    "export": "export",
    "parameter": "parameter load",
    "async": "asynchronous transfer",
    "tensor": "tensor transfer",
}


@lru_cache(maxsize=1 << 14)
def _decoded(instruction: GcnInstruction) -> Decoded:
    return effects_reader(instruction.isa).decoded(instruction)


class GcnReading(Reading):
    def __init__(self, function: Function) -> None:
        super().__init__(function.code)
        self.function, self.routine = function, function.routine

    @cached_property
    def kernel(self) -> Kernel | None:
        return self.function.kernel

    def __len__(self) -> int:
        return len(self.routine)

    def decoded(self, index: int) -> Decoded | None:
        if index >= len(self):
            return None
        start, leads_to = self.routine.starts[index], self.routine.destinations.get(index)
        target = leads_to.offset if leads_to and not leads_to.is_loaded else None
        return _decoded(self.function.stored(index))._replace(offset=start, target=target)

    def offset(self, index: int) -> int:
        return self.routine.starts[index] if index < len(self) else self.routine.size

    def text(self, index: int) -> str:
        if index >= len(self):
            return f"; {self.code.children[index].error}"
        text, target = self.function.stored(index).text, self.target(index)
        if target is None or self.routine.effects[index].distance is None:
            return text
        return f"{text.rpartition(' ')[0]} {printable(self.label(target))}"

    def unit(self, index: int) -> Unit | None:
        return self.routine.effects[index].behaviour.unit if index < len(self) else None

    def mentions(self, index: int) -> list[Mention]:
        decoded, text, found = self.decoded(index), self.text(index), []
        at = text.find(" ")
        for operand in decoded.operands if decoded else ():
            if (start := text.find(operand.text, at)) >= 0:
                at = start + len(operand.text)
                found += [Mention(start, at, operand.value)] if isinstance(operand.value, Registers) else []
        return found

    def touches(self, index: int, registers: Registers) -> tuple[bool, bool]:
        if index >= len(self):
            return False, False
        effects, wanted = self.routine.effects[index], set_of(registers)
        return bool(effects.reads & wanted), bool(effects.writes & wanted)

    @cached_property
    def graph(self) -> Graph:
        return self.routine.graph

    @cached_property
    def loops(self) -> Loops:
        return self.routine.loops

    def is_padding(self, block: Block) -> bool:
        names = (self.routine.effects[index].behaviour.name for index in block.indices)
        return not block.is_reachable and all(name in ("s_nop", "s_code_end") for name in names)

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.routine)

    @cached_property
    def pressure(self) -> Pressure:
        return Pressure(self.routine)

    @cached_property
    def needed(self) -> Needed:
        return Needed(self.routine, self.waits, self._everything())

    def _everything(self) -> RegisterSet:
        """All the registers that a wave has."""
        usage, gpu = self.kernel.usage if self.kernel else None, self.code.gpu
        vgprs = 1024 if self.routine.isa.dialect.is_gfx125 else 256
        counts = {"s": 106, "v": vgprs, "a": 256 if gpu and {"agpr", "unified-vgpr"} & set(gpu.features) else 0}
        if usage and usage.vgprs_allocated:
            counts = {"s": usage.sgprs_allocated or 106, "v": usage.vgprs_allocated, "a": usage.agprs_allocated or 0}
        return sum(set_of(Registers(file, 0, count)) for file, count in counts.items()) | VCC | EXEC | M0 | SCC

    def needed_at(self, index: int) -> list[str]:
        return names_in(self.needed.before(index))

    def study(self) -> Iterator[None]:
        files = [file for file in FILES if file != "a" or self.routine.highest("a") >= 0]
        self.live = {file: self.pressure.counts(FILES[file]) for file in files}
        yield None
        inputs = Inputs(self.function)
        self.preface += inputs.at_the_start()
        for notes in (self._doubts, self._destinations, inputs.notes, self._waited_for):
            for index, note in notes():
                self.notes.setdefault(index, []).append(note)
            yield None
        is_padding = self.code.is_minor and self.code.data[:4] in PADDINGS
        for fault in () if is_padding else faults_in(self.function, self.waits):
            self.faults.setdefault(fault.instruction, []).append(fault)
        yield None
        try:
            self.frames = frames_of(self.code, self.routine.starts)
        except DecodeError as error:
            self.preface.append(str(error))

    def _doubts(self) -> Iterator[tuple[int, str]]:
        routine = self.routine
        for index in routine.unknown_words:
            yield index, "? no known instruction, so what follows is in doubt"
        for index in routine.unresolved:
            verb = "calls" if routine.graph.exits[index].flow == "call" else "jumps to"
            yield index, f"? {verb} a place that calview cannot work out"
        for block in routine.graph.unreachable:
            if self.is_padding(block):
                yield block.first, "padding"
            elif not block.predecessors:
                yield block.first, "no known path leads here"

    def _destinations(self) -> Iterator[tuple[int, str]]:
        function, exits = self.function, self.graph.exits
        named = {index: str(place.referent) for index, place in function.referred_to.items()}
        for at, relocation in function.linked.relocations.items():
            if (index := self.routine.index_over(at)) is not None and index - 1 not in named:
                named.setdefault(index, str(function.linked.target_of(relocation).referent))
        yield from ((index, f"→ {_brief(name)}") for index, name in named.items() if index not in exits)
        for index, (offset, _) in self.routine.destinations.items():
            verb, target = "calls" if exits[index].flow == "call" else "→", exits[index].target
            if target is not None and self.routine.effects[index].distance is None:
                yield index, f"{verb} {self.label(target)}"
            elif target is None:
                place = function.leads_out_to(index)
                yield index, f"{verb} {_brief(str(place.referent)) if place else f'{self.code.address + offset:06x}'}"
        yield from ((index, "returns") for index, exit in exits.items() if exit.flow == "return")

    def _waited_for(self) -> Iterator[tuple[int, str]]:
        effects = self.routine.effects
        for index, operations in self.waits.finished.items():
            operations = sorted(set(operations))
            registers = 0
            for operation in operations:
                registers |= effects[operation].writes
            kinds = Counter(_EVENTS[effects[operation].behaviour.event] for operation in operations)
            what = ", ".join(
                counted(count, kind, kind + ("es" if kind.endswith("ss") else "s")) for kind, count in kinds.items()
            )
            places = ", ".join(f"{self.address(operation):06x}" for operation in operations[:_MOST_NAMED])
            places += ", …" if len(operations) > _MOST_NAMED else ""
            if operations and effects[index].behaviour.name == "s_wait_xcnt":
                yield index, f"until {what} at {places} can no longer be replayed"
            elif operations:
                yield index, f"for {f'{words_for(registers)}: ' if registers else ''}{what} at {places}"
            elif effects[index].behaviour.unit == "wait":
                is_first = not self.kernel and self.graph.block_of(index).first == 0
                yield index, "for what the caller has started" if is_first else "nothing is in flight"


def _brief(symbol: str) -> str:
    return short_name(symbol, _LONGEST_SYMBOL) if symbol.startswith("_Z") and "+" not in symbol else symbol
