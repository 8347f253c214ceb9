"""A listing of GCN code as the analyses see it: how it is entered, and what its addresses lead to in the file."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from calview.analysis.routine import Routine, Start
from calview.core.errors import DecodeError
from calview.formats.code.places import Linked, Place
from calview.formats.elf.references import Relocation
from calview.formats.model.code_object import CodeObject
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code
from calview.gpu.wave_start import PRELOADED, Preset
from calview.isa.gcn.decoder import GcnInstruction, InstructionSet
from calview.isa.gcn.register_sets import SCALARS, SGPRS, set_of
from calview.isa.model import Registers

# Firmware that preloads arguments starts a wave here, past the code that would load them. gfx1250 has no such code.
PRELOAD_ENTRY = 256


def registers_of(preset: Preset) -> Registers:
    return Registers(preset.file, preset.first, preset.count)


def _start_with(presets: Sequence[Preset] | None, isa: InstructionSet) -> Start:
    if presets is None:
        return Start()
    registers = SCALARS & ~SGPRS
    for preset in presets:
        registers |= set_of(registers_of(preset))
    pointers = {one.name: registers_of(one) for one in presets if one.count > 1 and one.name != PRELOADED}
    has_prologue = any(preset.name == PRELOADED for preset in presets) and not isa.dialect.is_gfx125
    entries = (0, PRELOAD_ENTRY) if has_prologue else (0,)
    return Start(True, entries, registers, pointers)


class Function:
    def __init__(self, code: Code, isa: InstructionSet, kernel: Kernel | None) -> None:
        """Without a kernel it is a function that others call, or code of which nothing is known."""
        self.code, self.kernel = code, kernel
        self.linked = Linked(code)
        start, holder = _start_with(kernel.presets(), isa) if kernel else Start(False), code.nearest(CodeObject)
        self.routine = Routine(
            isa, self.linked.data, start._replace(is_from_llvm=bool(holder and holder.is_from_clang))
        )

    def stored(self, index: int) -> GcnInstruction:
        """As the file has it, with no relocation applied."""
        instruction = self.routine.effects[index].instruction
        if self.linked.relocations and self.relocation_of(index):
            start = self.code.offset + self.routine.starts[index]
            return self.routine.isa.decode(self.code.source.content.read(start, instruction.size), 0, instruction.banks)
        return instruction

    def relocation_of(self, index: int) -> Relocation | None:
        start, relocations = self.routine.starts[index], self.linked.relocations
        found = (relocations.get(at) for at in range(start, start + self.routine.effects[index].size, 4))
        return next(filter(None, found), None)

    @cached_property
    def referred_to(self) -> dict[int, Place]:
        """By the addition that works out an address from the code's own."""
        if not any(effects.behaviour.name.startswith(("s_getpc", "s_get_pc")) for effects in self.routine.effects):
            return {}
        places = (
            (index, self.linked.place_at(reference.target, self.relocation_of(reference.literal)))
            for index, reference in self.routine.values.found.references.items()
        )
        return {index: place for index, place in places if place}

    @cached_property
    def _by_target(self) -> dict[int, Place]:
        references = self.routine.values.found.references if self.referred_to else {}
        return {references[index].target: place for index, place in self.referred_to.items()}

    def leads_out_to(self, index: int) -> Place | None:
        """Where a branch, a jump or a call leads, if that is known and lies outside this code."""
        destination = self.routine.destinations.get(index)
        if destination is None or (0 <= destination.offset < self.routine.size and not destination.is_loaded):
            return None
        try:
            place = self._by_target.get(destination.offset)
            if relocation := self.relocation_of(index):
                return self.linked.target_of(relocation)
            place = place or self.linked.place_at(destination.offset)
        except DecodeError:
            return None
        return place.held if place and destination.is_loaded else place

    def callees(self) -> Iterator[tuple[int, Code | None]]:
        """The reachable instructions that lead to other code, and that code if it is known and in this file."""
        routine = self.routine
        for index, (flow, target) in routine.graph.exits.items():
            if target is None and flow not in ("end", "return") and routine.is_reachable(index):
                place = self.leads_out_to(index)
                yield index, code_at(place) if place else None


def code_at(place: Place) -> Code | None:
    section = place.elf.node_of(place.spot.section) if place.spot else None
    found = section.child_at(place.offset) if section and place.offset is not None else None
    return found if isinstance(found, Code) else None
