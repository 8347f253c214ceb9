"""Where each jump leads: to a label, to a numbered instruction, or to where the nesting says."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from calview.core.text import did_you_mean, quoted
from calview.isa.terascale.resources import LOOP_STARTS, PUSHES, pop_count
from calview.isa.terascale.syntax.statement import Statement


class _Level(NamedTuple):
    """An open loop or an open condition."""

    start: int
    is_loop: bool
    waiting: list[int]
    """The jumps that lead to its next ELSE, or to its end."""


def label_places(heads: Sequence[Statement], end_labels: Sequence[str]) -> dict[str, int]:
    labels = {label: index for index, head in enumerate(heads) for label in head.labels}
    return labels | dict.fromkeys(end_labels, len(heads))


def place_of(statement: Statement, label: str, labels: dict[str, int]) -> int:
    if label not in labels:
        raise statement.error(f"There is no label {quoted(label)}.{did_you_mean(label, labels)}")
    return labels[label]


def resolve_jumps(heads: Sequence[Statement], labels: dict[str, int], is_whole: bool) -> None:
    for head in heads:
        if head.name == "POP" and head.address is None:
            head.codes.setdefault("POP_COUNT", 1)
    nested = targets_by_nesting(heads)
    numbered = {head.number: index for index, head in enumerate(heads) if head.number is not None}
    uses = Counter(head.number for head in heads)
    if numbered:
        numbered.setdefault(max(numbered) + 1, len(heads))
    for index, head in enumerate(heads):
        if head.role != "jump":
            continue
        address = head.address
        if isinstance(address, str):
            target = place_of(head, address, labels)
        elif address is None:
            if index not in nested and head.name in LOOP_STARTS:
                raise head.error(f"This {head.name} has no ENDLOOP, or a push inside the loop has no pop.")
            if index not in nested:
                raise head.error(f"The nesting does not tell where this {head.name} leads: give it a label to go to.")
            target = nested[index]
        elif not is_whole:
            target = address
        elif uses[address] > 1:
            raise head.error(f"Several instructions have the number {address:02}, so ADDR({address}) is ambiguous.")
        elif address not in (numbered or range(len(heads) + 1)):
            raise head.error(f"There is no control-flow instruction {address:02} to go to.")
        else:
            target = numbered.get(address, address)
        head.codes["ADDR"] = target


def shapes_nesting(head: Statement) -> bool:
    return head.role == "jump" or head.name in (*PUSHES, "ALU_POP_AFTER", "ALU_POP2_AFTER", "ALU_ELSE_AFTER")


def targets_by_nesting(heads: Sequence[Statement]) -> dict[int, int]:
    """As compilers lay out conditions and loops."""
    targets: dict[int, int] = {}
    levels: list[_Level] = []
    loops: list[_Level] = []
    for index, head in enumerate(heads):
        name = head.name
        if name in ("PUSH", "POP"):
            targets[index] = index + 1
        if name in PUSHES or name in LOOP_STARTS:
            levels.append(_Level(index, name in LOOP_STARTS, []))
            loops += levels[-1:] if name in LOOP_STARTS else []
        elif name in ("LOOP_BREAK", "CONTINUE") and loops:
            loops[-1].waiting.append(index)
        elif name == "ENDLOOP" and levels and levels[-1].is_loop:
            levels.pop()
            start, _, waiting = loops.pop()
            targets |= dict.fromkeys(waiting, index) | {start: index + 1, index: start + 1}
        if name in ("ELSE", "ALU_ELSE_AFTER") and levels and not levels[-1].is_loop:
            targets |= {jump: index for jump in levels[-1].waiting if not heads[jump].codes.get("POP_COUNT")}
            levels[-1].waiting.clear()
        depth = max(head.codes.get("POP_COUNT", 0), 1)
        if name in ("JUMP", "ELSE") and len(levels) >= depth and not levels[-depth].is_loop:
            levels[-depth].waiting.append(index)
        for _ in range(pop_count(name, head.codes)):
            if levels and not levels[-1].is_loop:
                # A jump that pops by itself goes past the instruction that would.
                targets |= {jump: index + bool(heads[jump].codes.get("POP_COUNT")) for jump in levels.pop().waiting}
    return targets
