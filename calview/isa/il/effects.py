"""What an IL instruction reads and writes, and where it leads."""

from collections.abc import Iterator, Sequence

from calview.isa.il.text import operand_text
from calview.isa.il.tokens import IlInstruction, IlOperand
from calview.isa.model import Access, Decoded, Flow, Operand, Registers, accessed

_LOOPS = ("LOOP", "WHILE")
_DEEPEST_SEARCH = 64
_FLOWS: dict[str, Flow] = {"END": "end", "ENDMAIN": "end", "ENDFUNC": "return", "RET": "return", "RET_DYN": "return"}


def _operands(name: str, operand: IlOperand, access: Access) -> Iterator[Operand]:
    """The operand, and then any register that indexes it."""
    kind = operand.register_type
    registers = Registers(kind.name, operand.register.codes["NUMBER"]) if kind else None
    yield Operand(name, operand_text(operand), registers, access)
    for index in (operand.indexed_by, operand.second_index):
        if isinstance(index, IlOperand):
            yield from _operands(index.register.name, index, "read")


def decoded_stream(instructions: Sequence[IlInstruction]) -> list[Decoded]:
    """IL has blocks rather than addresses, so a branch's target takes the whole stream to find."""
    jumps = _jumps(instructions)
    found = []
    for index, instruction in enumerate(instructions):
        accesses: list[tuple[IlOperand, Access]] = [(one, "write") for one in instruction.destinations]
        accesses += ((one, "read") for one in instruction.sources)
        operands = tuple(part for one, access in accesses for part in _operands(one.register.name, one, access))
        name = instruction.opcode.name if instruction.opcode else ""
        flow, target = jumps.get(index) or ("call" if name.startswith("CALL") else _FLOWS.get(name, "next"), None)
        reads, writes = accessed(operands, "write"), accessed(operands, "read")
        found.append(
            Decoded(instruction.offset, instruction.size, instruction.name, operands, reads, writes, flow, target)
        )
    return found


def _jumps(instructions: Sequence[IlInstruction]) -> dict[int, tuple[Flow, int]]:
    """By index, each instruction that opens, divides, leaves or closes a block of `if` or a loop."""
    jumps: dict[int, tuple[Flow, int]] = {}
    # For each open block: the instruction that opened it, and those that jump to just after its end.
    blocks: list[tuple[IlInstruction, list[tuple[int, Flow]]]] = []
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
        elif role == "close" and blocks:
            opener, leaving = blocks.pop()
            jumps |= {waiting: (flow, after) for waiting, flow in leaving}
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
