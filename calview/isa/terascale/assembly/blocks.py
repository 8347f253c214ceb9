"""The shape of a program: each control-flow statement, with the bundles of its clause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from calview.isa.terascale.rules import SLOTS, forwarded_name, forwarded_slot
from calview.isa.terascale.syntax.statement import Statement

Group = list[Statement]
"""The statements of one bundle. A fetch is alone in its own."""
_HEADS = {"alu": "an ALU clause, so a line such as ALU:", "fetch": "a fetch clause, so a line such as TEX:"}


@dataclass(eq=False)
class Block:
    head: Statement
    groups: list[Group] = field(default_factory=list)
    code: bytes = b""
    """Of its clause, once that is encoded."""

    def statements(self) -> Iterator[Statement]:
        yield self.head
        for group in self.groups:
            yield from group


def blocks_of(statements: Iterable[Statement]) -> list[Block]:
    blocks: list[Block] = []
    for statement in statements:
        if statement.place == "cf":
            blocks.append(Block(statement))
        elif not blocks or blocks[-1].head.role != statement.place:
            raise statement.error(f"{statement.name} belongs in {_HEADS[statement.place]} must come before it.")
        else:
            add_to_groups(blocks[-1].groups, statement)
    return blocks


def add_to_groups(groups: list[Group], statement: Statement) -> None:
    if statement.labels:
        raise statement.error(f"The label {statement.labels[0]} stands inside a clause, where no jump can lead.")
    if groups and _joins(groups[-1], statement):
        groups[-1].append(statement)
    else:
        groups.append([statement])


def _joins(group: Group, statement: Statement) -> bool:
    """A numbered bundle lasts until the next number. Without numbers, only rising slots hold a bundle together."""
    if statement.starts_bundle or statement.place != "alu":
        return False
    if group[0].starts_bundle:
        return True
    return bool(group[-1].slot and statement.slot) and SLOTS.index(statement.slot) > SLOTS.index(group[-1].slot)


def forwarded_reads(group: Group) -> Iterator[tuple[Statement, int, str]]:
    """Each source that is PV or PS: its statement, its number, and the slot that it reads."""
    for statement in group:
        for number in range(statement.source_count):
            codes = statement.codes
            if slot := forwarded_slot(codes.get(f"SRC{number}_SEL", 0), codes.get(f"SRC{number}_CHAN", 0)):
                yield statement, number, slot


def check_numbering(block: Block) -> None:
    """Numbers mean nothing to the GPU. But they betray a bundle that has come between a result and its reader."""
    numbers = [group[0].number for group in block.groups]
    for before, group in zip([None, *numbers], block.groups, strict=False):
        for statement in group:
            if named := statement.forwarded_from - {before}:
                raise statement.error(f"PV and PS reach only the bundle before, and that is not bundle {min(named)}.")
    places: dict[int | None, list[int]] = {}
    for position, number in enumerate(numbers):
        places.setdefault(number, []).append(position)
    is_counted = any(first is not None and second == first + 1 for first, second in pairwise(numbers))
    for position, (before, number) in enumerate(pairwise(numbers)):
        read = next(forwarded_reads(block.groups[position + 1]), None)
        if read is None or number is None:
            continue
        is_gone = is_counted and before is not None and before < number - 1
        if is_gone or places.get(number - 1, [position]) != [position]:
            raise read[0].error(
                f"{forwarded_name(read[2])} in bundle {number} meant a result of bundle {number - 1}, but another "
                "bundle now stands before it. Name a register instead, or if that other bundle is meant, "
                f"put * in place of the number {number}."
            )
