"""The contents of a clause: ALU bundles with their slots and literals, or fetches."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from calview.core.text import counted
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE, TeraScaleInstruction, decode_alu, decode_fetch


class Bundle(NamedTuple):
    """Instructions that issue together: up to five in an ALU clause, and a single one in a fetch clause."""

    number: int
    """Counts through all clauses of the program, as listings do."""
    offset: int
    instructions: tuple[TeraScaleInstruction, ...]
    literals: tuple[int, ...] = ()
    problem: str = ""

    @property
    def literal_offset(self) -> int:
        return self.offset + sum(instruction.size for instruction in self.instructions)

    @property
    def size(self) -> int:
        return self.literal_offset + 4 * len(self.literals) - self.offset


class Clause(NamedTuple):
    kind: str
    """alu or fetch."""
    offset: int
    size: int
    bundles: tuple[Bundle, ...]


def decode_clause(family: str, data: bytes, kind: str, offset: int, size: int, first_number: int = 0) -> Clause:
    """`size` must be a whole number of instructions, and lie within `data`."""
    read = _alu_bundles if kind == "alu" else _fetches
    return Clause(kind, offset, size, tuple(read(family, data, offset, offset + size, first_number)))


def _fetches(family: str, data: bytes, start: int, end: int, first_number: int) -> Iterator[Bundle]:
    for number, offset in enumerate(range(start, end, FETCH_SIZE), first_number):
        yield Bundle(number, offset, (decode_fetch(family, data, offset),))


def _alu_bundles(family: str, data: bytes, offset: int, end: int, number: int) -> Iterator[Bundle]:
    while offset < end:
        bundle = _alu_bundle(family, data, offset, end, number)
        yield bundle
        offset += bundle.size
        number += 1


def _alu_bundle(family: str, data: bytes, start: int, end: int, number: int) -> Bundle:
    members: dict[str, TeraScaleInstruction] = {}
    problem = ""
    for offset in range(start, end, SLOT_SIZE):
        instruction = decode_alu(family, data, offset)
        slot = _free_slot(instruction, members)
        if slot is None:
            problem = f"Bundle {number} has no LAST, and no free slot for the {instruction.name} that follows it."
            break
        members[slot] = replace(instruction, slot=slot)
        if instruction.codes["LAST"]:
            break
    else:
        problem = f"Bundle {number} reaches the end of its clause without LAST."
    bundle = Bundle(number, start, tuple(members.values()), (), problem)
    if problem:
        return bundle
    needed = max(member.literal_count for member in bundle.instructions)
    present = min(needed, (end - bundle.literal_offset) // 4)
    if present < needed:
        problem = f"Bundle {number} needs {counted(needed, 'literal')}, but its clause ends after {present}."
    return bundle._replace(literals=struct.unpack_from(f"<{present}I", data, bundle.literal_offset), problem=problem)


def _free_slot(instruction: TeraScaleInstruction, taken: dict[str, TeraScaleInstruction]) -> str | None:
    """The vector slot of its channel if it can have it, as with ALU_INST_PREFER_VECTOR. Cayman has no t slot."""
    vector = CHANNELS[instruction.codes["DST_CHAN"]]
    needs_trans = instruction.opcode is not None and instruction.opcode.slots == "trans"
    wanted = "t" if needs_trans else vector + "t"
    if instruction.family == "cayman":
        wanted = vector
    return next((slot for slot in wanted if slot not in taken), None)
