"""Names for what a kernel is given: the registers that a wave starts with, and what its scalar loads fetch."""

from collections.abc import Iterator, Sequence

from calview.analysis.graph import Block, until_settled
from calview.analysis.values import PC
from calview.formats.code.function import Function, registers_of
from calview.formats.model.arguments import Argument
from calview.formats.model.kernel import Kernel
from calview.gpu.wave_start import KERNARG_POINTER, PRELOADED, Preset
from calview.isa.gcn.register_sets import runs_in, set_of
from calview.isa.model import Registers
from calview.reports.arguments import arguments_of

# A stretch of a buffer: its offset, its size and its name.
_Part = tuple[int, int, str]


def _by_axis(name: str, offset: int, size: int) -> list[_Part]:
    return [(offset + size * number, size, f"{name}_{axis}") for number, axis in enumerate("xyz")]


_FIXED_PARTS: dict[str, list[_Part]] = {
    # HSA's kernel dispatch packet.
    "dispatch_ptr": [
        *_by_axis("workgroup_size", 4, 2),
        *_by_axis("grid_size", 12, 4),
        (24, 4, "private_segment_size"),
        (28, 4, "group_segment_size"),
    ],
    # What AMD's OpenCL runtime puts in constant buffer 0, after Multi2Sim.
    "cb0": [
        *_by_axis("global_size", 0, 4),
        (12, 4, "work_dim"),
        *_by_axis("local_size", 16, 4),
        *_by_axis("num_groups", 32, 4),
        *_by_axis("global_offset", 96, 4),
        *_by_axis("group_offset", 112, 4),
    ],
}
# CAL's tables of descriptors: what an entry is called, and its size.
_TABLES = {
    "PTR_UAV_TABLE": ("uav", 32),
    "PTR_RESOURCE_TABLE": ("resource", 32),
    "PTR_CONST_BUFFER_TABLE": ("cb", 16),
    "PTR_SAMPLER_TABLE": ("sampler", 16),
}
_CAL_SLOT = 16


def _buffer_named(base: str) -> str:
    """An entry of a table goes by its own name, such as cb1."""
    table, _, offset = base.partition("+")
    return f"{_TABLES[table][0]}{int(offset) // _TABLES[table][1]}" if table in _TABLES and offset else base


def buffer_parts(kernel: Kernel | None) -> dict[str, list[_Part]]:
    """By buffer, what the kernel finds there."""
    arguments = arguments_of(kernel) if kernel else None
    found: dict[str, list[_Part]] = {}
    for argument in arguments or ():
        if argument.offset is not None:
            found.setdefault(argument.buffer, []).append((argument.offset, _size_of(argument), argument.label))
    # Only OpenCL, whose metadata lists the arguments, fills cb0 like that.
    return found | {name: parts for name, parts in _FIXED_PARTS.items() if name != "cb0" or arguments is not None}


class Inputs:
    def __init__(self, function: Function) -> None:
        self._routine, kernel = function.routine, function.kernel
        self._presets: Sequence[Preset] = (kernel.presets() if kernel else None) or ()
        self._parts = buffer_parts(kernel)

    def _named(self, preset: Preset) -> list[tuple[Registers, str]]:
        if preset.name == PRELOADED:
            return self._contents(registers_of(preset), KERNARG_POINTER, preset.offset)
        return [(registers_of(preset), preset.name)]

    def at_the_start(self) -> list[str]:
        named = [f"{run} = {name}" for preset in self._presets for run, name in self._named(preset)]
        return [f"A wave starts with {'; '.join(named)}."] if named else []

    def notes(self) -> Iterator[tuple[int, str]]:
        if not self._presets:
            return
        routine = self._routine
        for index, pointer in routine.values.found.loads.items():
            if pointer.base == PC:
                continue
            for run in runs_in(routine.effects[index].writes):
                named = self._contents(run, _buffer_named(pointer.base), pointer.offset)
                yield index, ", ".join(f"{registers} = {name}" for registers, name in named)
        yield from self._first_uses()

    def _contents(self, run: Registers, buffer: str, offset: int) -> list[tuple[Registers, str]]:
        """What each of the registers holds, if they were filled from there."""
        if buffer in _TABLES:
            return [(run, f"the descriptor of {_buffer_named(f'{buffer}+{offset}')}")]
        end, named = offset + 4 * run.count, dict[Registers, list[str]]()
        for start, size, name in self._parts.get(buffer, ()):
            if start < end and offset < start + size:
                first, last = (max(start, offset) - offset) // 4, (min(start + size, end) - 1 - offset) // 4
                within = f"+{offset - start}" if start < offset else ""
                named.setdefault(Registers(run.file, run.first + first, last - first + 1), []).append(name + within)
        unnamed = f"{PRELOADED if buffer == KERNARG_POINTER else buffer}{offset:+#x}"
        return [(registers, " and ".join(names)) for registers, names in named.items()] or [(run, unnamed)]

    def _first_uses(self) -> Iterator[tuple[int, str]]:
        """The first instruction that reads each register while it still holds what the wave started with."""
        routine, graph = self._routine, self._routine.graph
        changed: dict[Block, int] = dict.fromkeys(graph.order, 0)

        def visit(block: Block) -> Iterator[Block]:
            written = changed[block]
            for effects in routine.effects[block.first : block.stop]:
                written |= -1 if effects.behaviour.flow == "call" else effects.writes
            for successor in block.successors:
                if written & ~changed[successor]:
                    changed[successor] |= written
                    yield successor

        until_settled(graph.order, graph.order, visit)
        waiting = {set_of(run): f"{run} = {name}" for preset in self._presets for run, name in self._named(preset)}
        for block in graph.order:
            written = changed[block]
            for index in block.indices if any(~written & registers for registers in waiting) else ():
                effects = routine.effects[index]
                for registers in [one for one in waiting if one & effects.reads and not one & written]:
                    note = waiting.pop(registers)
                    if index not in routine.values.found.loads:
                        yield index, note
                written |= -1 if effects.behaviour.flow == "call" else effects.writes


def _size_of(argument: Argument) -> int:
    """CAL gives each argument a slot, and does not say how much of it a pointer takes."""
    return argument.size or (4 if argument.buffer == KERNARG_POINTER else _CAL_SLOT)
