"""Giving each instruction of a bundle its slot.

No slot is stored. An instruction takes the vector slot of its channel, or t if that is taken or its opcode needs t.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from calview.isa.terascale.assembly.blocks import Group
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.rules import SLOTS, forwarded_name
from calview.isa.terascale.syntax.statement import Statement
from calview.isa.terascale.tables import opcodes

_OF_THE_RESULT = ("DST_GPR", "DST_CHAN", "DST_REL", "WRITE_MASK")


def place(group: Group, wanted: set[str]) -> None:
    """`wanted` are the slots whose results the next bundle reads. They tell where a `____` was meant to go."""
    if group[0].family == "cayman":
        group += [copy for statement in group for copy in _repeats(statement, group)]
    most = len(CHANNELS if group[0].family == "cayman" else SLOTS)
    if len(group) > most:
        raise group[most].error(
            f"A bundle has {most} slots, and this is one more instruction. A number starts the next."
        )
    options = [_options(statement) for statement in group]
    ranked = sorted(_placements(group, options), key=lambda slots: _rank(group, slots, wanted))
    if not ranked:
        raise _refusal(group, options)
    best = ranked[0]
    for other in ranked[1:]:
        if _rank(group, other, wanted) == _rank(group, best, wanted):
            for slot in sorted(wanted & {*best} & {*other}):
                if best.index(slot) != other.index(slot):
                    reason = (
                        f"It is not clear which result the next bundle's {forwarded_name(slot)} is: give the slots."
                    )
                    raise group[best.index(slot)].error(reason)
    for statement, slot in zip(group, best, strict=True):
        statement.slot = slot
        if "DST_CHAN" not in statement.codes:
            statement.codes["DST_CHAN"] = _spare_channel(statement, best)
    if not any(statement.is_unchecked for statement in group):
        group.sort(key=lambda statement: SLOTS.index(statement.slot))


def _repeats(statement: Statement, group: Group) -> list[Statement]:
    """What Evergreen runs in t, Cayman runs in several slots with the same sources. One line may stand for them all."""
    is_alone = sum(other.name == statement.name for other in group) == 1
    if statement.slot or statement.is_unchecked or not is_alone or statement.name not in _transcendentals():
        return []
    channel = statement.codes.get("DST_CHAN", 0)
    statement.slot = CHANNELS[channel]
    codes = {name: code for name, code in statement.codes.items() if name not in _OF_THE_RESULT}
    slots = CHANNELS if statement.slots == "four" or statement.slot == "w" else "xyz"
    return [replace(statement, slot=slot, codes=dict(codes)) for slot in slots if slot != statement.slot]


@cache
def _transcendentals() -> frozenset[str]:
    in_t = {opcode.name for opcode in opcodes("evergreen").values() if opcode.slots == "trans"}
    on_cayman = (opcode for opcode in opcodes("cayman").values() if opcode.slots in ("trans", "four"))
    return frozenset(opcode.name for opcode in on_cayman if opcode.name in in_t and not opcode.name.endswith("_64"))


def _spare_channel(statement: Statement, slots: Sequence[str]) -> int:
    """For a result that is not written."""
    if statement.slot != "t":
        return CHANNELS.index(statement.slot)
    return 0 if _needs_t(statement) else min(map(SLOTS.index, slots))


def _needs_t(statement: Statement) -> bool:
    return statement.slots == "trans" and statement.family != "cayman"


def _options(statement: Statement) -> str:
    name, slot, channel = statement.name, statement.slot, statement.codes.get("DST_CHAN")
    if _needs_t(statement):
        if slot not in ("", "t"):
            raise statement.error(f"{name} runs only in the t slot.")
        return "t"
    # LLVM puts FLT_TO_INT in t on purpose.
    fits_t = statement.family != "cayman" and (
        statement.slots == "any" or name == "FLT_TO_INT" or statement.is_unchecked
    )
    if slot == "t" and not fits_t:
        is_cayman = statement.family == "cayman"
        raise statement.error("Cayman has no t slot." if is_cayman else f"{name} runs only in x, y, z or w, not in t.")
    if slot not in ("", "t") and channel not in (None, SLOTS.index(slot)):
        raise statement.error(f"Slot {slot} can write only channel {slot}. Change the slot, or leave it out.")
    return slot or (CHANNELS if channel is None else CHANNELS[channel]) + ("t" if fits_t else "")


def _placements(group: Group, options: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for slots in product(*options):
        if len(set(slots)) == len(slots) and ("t" not in slots or _stays_in_t(group[slots.index("t")], slots)):
            yield slots


def _stays_in_t(statement: Statement, slots: Sequence[str]) -> bool:
    channel = statement.codes.get("DST_CHAN")
    return _needs_t(statement) or (len(slots) > 1 if channel is None else CHANNELS[channel] in slots)


def _rank(group: Group, slots: Sequence[str], wanted: set[str]) -> tuple[int, bool, bool, int]:
    """Best is to serve the next bundle, then to keep the written order, then to waste no result."""
    is_forced = "t" in slots and group[slots.index("t")].slots not in ("any", "trans")
    wasted = sum(slot not in wanted for one, slot in zip(group, slots, strict=True) if _is_only_forwarded(one))
    return len(wanted - set(slots)), list(slots) != sorted(slots, key=SLOTS.index), is_forced, wasted


def _is_only_forwarded(statement: Statement) -> bool:
    has_effect = statement.name.startswith(("PRED_", "KILL", "MOVA", "GROUP_", "NOP"))
    return statement.kind == "ALU_OP2" and not statement.codes.get("WRITE_MASK") and not has_effect


def _refusal(group: Group, options: Sequence[str]) -> Exception:
    for count, statement in enumerate(group, 1):
        if not any(len(set(slots)) == count for slots in product(*options[:count])):
            wish = " or ".join(options[count - 1])
            return statement.error(f"{statement.name} needs slot {wish}, which this bundle has already given away.")
    stray = next(statement for statement in group if statement.slot == "t")
    reason = f"{stray.name} goes to t only if the vector slot of its channel is taken, and here that slot is free."
    return stray.error(reason)
