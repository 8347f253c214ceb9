"""What makes an ALU bundle illegal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from calview.isa.terascale.clauses import Bundle
from calview.isa.terascale.fields import CHANNELS, CONSTANTS_PER_LINE
from calview.isa.terascale.instructions import TeraScaleInstruction
from calview.isa.terascale.operands import PS, PV, REGISTERS, cached_constant, register_name, source_codec
from calview.isa.terascale.ports import all_swizzles, choose_swizzles, constant_count, is_stored_constant
from calview.isa.terascale.program import Program, Step
from calview.isa.terascale.tables import FAMILIES

SLOTS = "xyzwt"
_CYCLES = 3
_ADDRESS_REGISTER_MODES = (0, 1, 2, 3, 6)
Members = Sequence[TeraScaleInstruction]


class Breach(NamedTuple):
    position: int
    """Of the instruction at fault, in its bundle."""
    reason: str


class Surroundings(NamedTuple):
    """None stands for what is not known, as with words that are not part of a program."""

    previous_slots: str | None = None
    """Those that the bundle before fills. The first of a clause has none before it."""
    locks: Mapping[str, int] | None = None
    """The fields of the instruction that starts the clause, and of the ALU_EXT before that."""


def forwarded_slot(select: int, channel: int) -> str:
    """The slot of the previous bundle that a source reads, if any."""
    return {PV: CHANNELS[channel], PS: "t"}.get(select, "")


def forwarded_name(slot: str) -> str:
    return "PS" if slot == "t" else f"PV.{slot}"


def slots_taken(instruction: TeraScaleInstruction) -> str:
    """Those that one operation fills, this instruction being a part of it."""
    kind, slot = instruction.opcode.slots if instruction.opcode else "any", instruction.slot
    if kind == "four":
        return CHANNELS
    if kind == "trans" and instruction.family == "cayman":
        return CHANNELS if slot == "w" else "xyz"
    if kind == "two":
        return "xy" if slot in "xy" else "zw"
    return slot


def slots_with_results(bundle: Members) -> str:
    """With a dash for each NOP, so that it is never empty."""
    return "".join("-" if instruction.name == "NOP" else instruction.slot for instruction in bundle)


def steps_with_locks(program: Program) -> Iterator[tuple[Step, Mapping[str, int]]]:
    """Each with its own fields, and those of the ALU_EXT before it."""
    extension: Mapping[str, int] = {}
    for step in program.steps:
        yield step, {**extension, **step.instruction.codes}
        extension = step.instruction.codes if step.instruction.name == "ALU_EXT" else {}


def surrounded_bundles(program: Program) -> Iterator[tuple[Bundle, Surroundings]]:
    """Every ALU bundle."""
    for step, locks in steps_with_locks(program):
        previous = ""
        for bundle in step.clause.bundles if step.clause and step.clause.kind == "alu" else ():
            yield bundle, Surroundings(previous, locks)
            previous = slots_with_results(bundle.instructions)


def first_breach(bundle: Members, surroundings: Surroundings) -> Breach | None:
    breaches = (
        _slots(bundle),
        _writes(bundle),
        _state(bundle),
        _forwarding(bundle, surroundings.previous_slots),
        _locks(bundle, surroundings.locks),
        _constant_ports(bundle),
        _register_ports(bundle),
    )
    return next((breach for found in breaches for breach in found), None)


def _slots(bundle: Members) -> Iterator[Breach]:
    names = {instruction.slot: instruction.name for instruction in bundle}
    for position, instruction in enumerate(bundle):
        name, taken = instruction.name, slots_taken(instruction)
        if instruction.is_misplaced:
            yield Breach(position, f"{name} runs only in the slots x, y, z and w, not in t.")
        if position and SLOTS.index(instruction.slot) < SLOTS.index(bundle[position - 1].slot):
            yield Breach(position, "The instructions of a bundle are stored in the order x, y, z, w, t.")
        if any(names.get(slot) != name for slot in taken):
            slots, family = f"{', '.join(taken[:-1])} and {taken[-1]}", FAMILIES[instruction.family]
            yield Breach(position, f"On {family}, {name} takes the slots {slots} together: write it in each of them.")


def _writes(bundle: Members) -> Iterator[Breach]:
    written = set()
    for position, instruction in enumerate(bundle):
        # An instruction with three sources must write somewhere, so compilers have a register for unwanted results.
        if (place := instruction.destination) and not instruction.codes["DST_REL"] and instruction.kind == "ALU_OP2":
            if place in written:
                yield Breach(position, f"A bundle cannot write {register_name(place[0])}.{CHANNELS[place[1]]} twice.")
            written.add(place)


def _state(bundle: Members) -> Iterator[Breach]:
    loads_address = any(instruction.name.startswith("MOVA") for instruction in bundle)
    updaters = 0
    for position, instruction in enumerate(bundle):
        codes = instruction.codes
        is_relative = any(code for name, code in codes.items() if name.endswith("_REL"))
        if loads_address and is_relative and codes["INDEX_MODE"] in _ADDRESS_REGISTER_MODES:
            yield Breach(position, "A bundle cannot both load the address register with MOVA and index with it.")
        if (codes.get("UPDATE_PRED") or codes.get("UPDATE_EXEC_MASK")) and not instruction.name.endswith("_64"):
            updaters += 1
            if updaters > 1:
                yield Breach(position, "Only one instruction of a bundle may update the predicate or the execute mask.")


def _forwarding(bundle: Members, previous_slots: str | None) -> Iterator[Breach]:
    if previous_slots is None:
        return
    for position, instruction in enumerate(bundle):
        for source in instruction.sources:
            slot = forwarded_slot(*source)
            if slot and not previous_slots:
                reason = "but this is the first of its clause, and results do not outlive a clause"
            elif slot not in previous_slots:
                reason = f"which has no result in slot {slot}"
            else:
                continue
            yield Breach(position, f"{forwarded_name(slot)} is a result of the bundle before, {reason}.")


def _locks(bundle: Members, locks: Mapping[str, int] | None) -> Iterator[Breach]:
    if locks is None:
        return
    for position, instruction in enumerate(bundle):
        for window, index in filter(None, (cached_constant(instruction.family, one) for one, _ in instruction.sources)):
            locked = min(locks.get(f"KCACHE_MODE{window}", 0), 2) * CONSTANTS_PER_LINE
            if index >= locked:
                reason = (
                    f"KC{window}[{index}] lies outside the {locked} constants that the clause locks in that window."
                )
                yield Breach(position, f"{reason} Widen the lock, or name the constant by its buffer, as in CB0[20].x.")


def _constant_ports(bundle: Members) -> Iterator[Breach]:
    family = bundle[0].family
    ports = set()
    for position, instruction in enumerate(bundle):
        if instruction.slot == "t" and constant_count(instruction) > 2:
            yield Breach(position, "The t slot can read at most two constants, literals included.")
        stored = [(select, channel) for select, channel in instruction.sources if is_stored_constant(family, select)]
        ports |= {(select, channel if family == "r600" else channel // 2) for select, channel in stored}
        if len(ports) > (4 if family == "r600" else 2):
            limit = "four channels of constants" if family == "r600" else "two halves of constants (.xy or .zw)"
            names = ", ".join(dict.fromkeys(source_codec(family).show(select, 9) for select, _ in sorted(ports)))
            yield Breach(position, f"A bundle has read ports for {limit}, and this needs {len(ports)}, of {names}.")


def _register_ports(bundle: Members) -> Iterator[Breach]:
    if choose_swizzles(bundle, [[instruction.codes["BANK_SWIZZLE"]] for instruction in bundle]) is not None:
        return
    read: list[set[int]] = [set() for _ in CHANNELS]
    for position, instruction in enumerate(bundle):
        for select, channel in instruction.sources:
            read[channel] |= {select} if select < REGISTERS else set()
            if len(read[channel]) > _CYCLES:
                names = ", ".join(f"{register_name(number)}.{CHANNELS[channel]}" for number in sorted(read[channel]))
                yield Breach(position, f"A bundle has read ports for three registers in a channel, not for {names}.")
    rule = "in each of its three cycles, a bundle reads one register from each channel"
    if bundle[-1].slot == "t" and constant_count(bundle[-1]):
        rule += ", and the t slot spends its first cycles on its constants"
    if choose_swizzles(bundle, [all_swizzles(instruction) for instruction in bundle]) is None:
        yield Breach(len(bundle) - 1, f"No bank swizzle finds read ports for these registers: {rule}.")
    else:
        stated = next((position for position, one in enumerate(bundle) if one.codes["BANK_SWIZZLE"]), 0)
        reason = f"These bank swizzles clash at the read ports: {rule}. Leave them out to have them worked out."
        yield Breach(stated, reason)
