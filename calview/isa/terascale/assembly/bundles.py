"""The bytes of an ALU clause: each bundle with its slots, its bank swizzles and its literals."""

import struct
from collections.abc import Mapping, Sequence

from calview.isa.terascale.assembly.blocks import Group, forwarded_reads
from calview.isa.terascale.assembly.slots import place
from calview.isa.terascale.instructions import DIRECT_READS, TeraScaleInstruction
from calview.isa.terascale.operands import LITERAL
from calview.isa.terascale.ports import all_swizzles, choose_swizzles
from calview.isa.terascale.rules import Members, Surroundings, first_breach, slots_with_results
from calview.isa.terascale.syntax.statement import Statement

_LITERALS = 4


def encode_bundles(groups: Sequence[Group], locks: Mapping[str, int] | None) -> list[bytes]:
    """Without `locks` they stand in no clause, so nothing is known of what comes before."""
    encoded = []
    surroundings = Surroundings(None if locks is None else "", locks)
    for group, following in zip(groups, [*groups[1:], []], strict=True):
        place(group, {slot for _, _, slot in forwarded_reads(following)})
        data, bundle = _encode_bundle(group, surroundings)
        encoded.append(data)
        surroundings = Surroundings(slots_with_results(bundle), locks)
    return encoded


def _encode_bundle(group: Group, surroundings: Surroundings) -> tuple[bytes, Members]:
    literals = _place_literals(group)
    for statement in group:
        statement.codes["LAST"] = int(statement is group[-1])
    bundle = [statement.encoded() for statement in group]
    if not any(statement.is_unchecked for statement in group):
        swizzles = choose_swizzles(bundle, list(map(_swizzle_options, group, bundle)))
        for position, swizzle in enumerate(swizzles or ()):
            if swizzle != bundle[position].codes["BANK_SWIZZLE"]:
                group[position].codes["BANK_SWIZZLE"] = swizzle
                bundle[position] = group[position].encoded()
        if breach := first_breach(bundle, surroundings):
            raise blame(group, breach.position).error(breach.reason)
    for statement, instruction in zip(group, bundle, strict=True):
        _check_literals_are_given(statement, instruction, literals)
    count = max(instruction.literal_count for instruction in bundle)
    words = struct.pack(f"<{count}I", *(literals.get(channel, 0) for channel in range(count)))
    return b"".join(instruction.data for instruction in bundle) + words, bundle


def blame(group: Group, position: int) -> Statement:
    """After an edit, the line that was typed is at fault rather than the code beside it."""
    return next((statement for statement in (group[position], *group) if statement.line), group[position])


def _swizzle_options(statement: Statement, instruction: TeraScaleInstruction) -> Sequence[int]:
    stated, others = statement.codes.get("BANK_SWIZZLE"), all_swizzles(instruction)
    if stated is None:
        return others
    if statement.is_adaptable:
        return [stated, *others]
    if statement.swizzle_is_scalar not in (None, statement.slot == "t"):
        raise statement.error("The t slot takes the bank swizzles SCL_…, and the other slots take VEC_….")
    return [stated]


def _place_literals(group: Group) -> dict[int, int]:
    """By channel. A literal has the channel that the text gives it, unless another value is there already."""
    literals = {channel: value for statement in group for channel, value in statement.stored_literals.items()}
    uses = [
        (statement, f"SRC{number}_CHAN", value) for statement in group for number, value in statement.literals.items()
    ]
    left = [
        (statement, field, value)
        for statement, field, value in uses
        if field not in statement.codes or literals.setdefault(statement.codes[field], value) != value
    ]
    for statement, field, value in left:
        same = [channel for channel, held in literals.items() if held == value]
        free = [channel for channel in range(_LITERALS) if channel not in literals]
        if not same and not free:
            reason = "A bundle has room for four literals, and this is a fifth."
            raise blame(group, group.index(statement)).error(reason)
        statement.codes[field] = (same + free)[0]
        literals[statement.codes[field]] = value
    return literals


def _check_literals_are_given(statement: Statement, instruction: TeraScaleInstruction, given: dict[int, int]) -> None:
    for select, channel in instruction.sources:
        if select == LITERAL and channel not in given:
            raise statement.error("Write the literal's value in place of LITERAL, such as 0x10 or 2.5.")
        if select in DIRECT_READS and instruction.family in ("evergreen", "cayman") and 0 not in given:
            raise statement.error("A direct read takes its address from the literals: add LITERAL_X(…) LITERAL_Y(…).")
