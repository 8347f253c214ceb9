"""What an IL instruction reads and writes, and where it leads."""

from collections.abc import Iterator, Sequence

from calview.isa.il.text import operand_text
from calview.isa.il.tokens import IlInstruction, IlOperand
from calview.isa.model import Access, Decoded, Flow, Operand, Registers, Unit, accessed

_LOOPS = ("LOOP", "WHILE")
_DEEPEST_SEARCH = 64
_FLOWS: dict[str, Flow] = {"END": "end", "ENDMAIN": "end", "ENDFUNC": "return", "RET": "return", "RET_DYN": "return"}
_UNITS: dict[Unit, tuple[str, ...]] = {
    "vmem": ("UAV_", "SRV_", "SAMPLE", "FETCH4", "LOAD", "TEXLD", "APPEND_BUF_"),
    "lds": ("LDS_", "GDS_"),
    "wait": ("FENCE",),
}


def _operands(name: str, operand: IlOperand, access: Access) -> Iterator[Operand]:
    """The operand, and then any register that indexes it."""
    kind = operand.register_type
    registers = Registers(kind.name, operand.register.codes["NUMBER"]) if kind else None
    yield Operand(name, operand_text(operand), registers, access)
    for index in (operand.indexed_by, operand.second_index):
        if isinstance(index, IlOperand):
            yield from _operands(index.register.name, index, "read")


def _unit(name: str, flow: Flow, instruction: IlInstruction) -> Unit:
    """IL runs on no hardware, so this is the unit that such an instruction is usually compiled for."""
    if flow != "next":
        return "branch"
    named = (unit for unit, prefixes in _UNITS.items() if name.startswith(prefixes))
    return next(named, "valu" if instruction.destinations else "other")


def _calls(instructions: Sequence[IlInstruction]) -> dict[int, tuple[Flow, int]]:
    """By index, each call of a function that the stream defines."""
    numbered = [(index, one, token.word) for index, one in enumerate(instructions) if (token := one.token("FUNCTION"))]
    starts = {number: one.offset for _, one, number in numbered if one.name == "func"}
    calls = ((index, number) for index, one, number in numbered if one.name.startswith("call"))
    return {index: ("call", starts[number]) for index, number in calls if number in starts}


def decoded_stream(instructions: Sequence[IlInstruction]) -> list[Decoded]:
    """IL has blocks rather than addresses, so a branch's target takes the whole stream to find."""
    jumps = _jumps(instructions) | _calls(instructions)
    found = []
    for index, instruction in enumerate(instructions):
        accesses: list[tuple[IlOperand, Access]] = [(one, "write") for one in instruction.destinations]
        accesses += ((one, "read") for one in instruction.sources)
        operands = tuple(part for one, access in accesses for part in _operands(one.register.name, one, access))
        name = instruction.opcode.name if instruction.opcode else ""
        flow, target = jumps.get(index) or ("call" if name.startswith("CALL") else _FLOWS.get(name, "next"), None)
        reads, writes = accessed(operands, "write"), accessed(operands, "read")
        decoded = Decoded(instruction.offset, instruction.size, instruction.name, operands, reads, writes, flow, target)
        found.append(decoded._replace(unit=_unit(name, flow, instruction)))
    return found


def _jumps(instructions: Sequence[IlInstruction]) -> dict[int, tuple[Flow, int]]:
    """By index, each instruction that opens, divides, leaves or closes a block of `if` or a loop."""
    jumps: dict[int, tuple[Flow, int]] = {}
    # For each open block: the instruction that opened it, and those that jump to just after its end.
    blocks: list[tuple[IlInstruction, list[tuple[int, Flow]]]] = []
    # By the offset of a switch, its latest case.
    cases: dict[int, int] = {}
    for index, instruction in enumerate(instructions):
        name, role = (instruction.opcode.name, instruction.opcode.block) if instruction.opcode else ("", "")
        after = instruction.offset + instruction.size
        if role in ("start", "finish"):
            blocks.clear()
        elif role == "open":
            blocks.append((instruction, [(index, "branch")] if name.startswith("IF") else []))
        elif name == "ELSE" and blocks:
            jumps |= {waiting: (flow, after) for waiting, flow in blocks[-1][1]}
            blocks[-1][1][:] = [(index, "jump")]
        elif name in ("CASE", "DEFAULT") and blocks:
            # Each case is a test that may lead on to the next, or past the end.
            opener = blocks[-1][0]
            if (earlier := cases.get(opener.offset)) is not None:
                jumps[earlier] = "branch", instruction.offset
            cases[opener.offset] = index
        elif role == "close" and blocks:
            opener, leaving = blocks.pop()
            jumps |= {waiting: (flow, after) for waiting, flow in leaving}
            if (last := cases.get(opener.offset)) is not None and instructions[last].name == "case":
                jumps[last] = "branch", after
            if name == "ENDLOOP":
                jumps[index] = ("jump" if opener.name == "whileloop" else "branch", opener.offset)
        elif name.startswith(("BREAK", "CONTINUE")):
            _leave_or_repeat(index, name, blocks, jumps)
    return jumps


def _leave_or_repeat(
    index: int,
    name: str,
    blocks: list[tuple[IlInstruction, list[tuple[int, Flow]]]],
    jumps: dict[int, tuple[Flow, int]],
) -> None:
    flow: Flow = "jump" if name in ("BREAK", "CONTINUE") else "branch"
    holders = (*_LOOPS, "SWITCH") if name.startswith("BREAK") else _LOOPS
    for opener, leaving in reversed(blocks[-_DEEPEST_SEARCH:]):
        if opener.opcode and opener.opcode.name in holders:
            if name.startswith("BREAK"):
                leaving.append((index, flow))
            else:
                jumps[index] = flow, opener.offset
            return
