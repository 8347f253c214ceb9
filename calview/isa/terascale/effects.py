"""What a TeraScale instruction reads and writes, and where it leads."""

from collections.abc import Iterator, Sequence

from calview.isa.model import Access, Decoded, Flow, Operand, Registers, Unit, accessed
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.instructions import SLOT_SIZE, TeraScaleInstruction
from calview.isa.terascale.operands import (
    INLINE_CONSTANTS,
    LITERAL,
    REGISTERS,
    cached_constant,
    register_name,
    source_codec,
)

_MASKED = 7
_UNITS: dict[str, Unit] = {"ALU_OP2": "valu", "ALU_OP3": "valu", "LDS": "lds", "CF_EXPORT": "export"}
_UNITS |= dict.fromkeys(("TEX", "VTX", "MEM", "GDS", "CF_MEM", "CF_RAT"), "vmem")


def decoded(instruction: TeraScaleInstruction, literals: Sequence[int] = ()) -> Decoded:
    """`literals` are those of its bundle."""
    if instruction.opcode is None:
        return Decoded(instruction.offset, instruction.size, "")
    if instruction.kind in ("ALU_OP2", "ALU_OP3", "LDS"):
        operands = tuple(_alu_operands(instruction, literals))
    else:
        operands = tuple(
            _export_operands(instruction) if "RW_GPR" in instruction.codes else _fetch_operands(instruction)
        )
    flow, target = _flow_of(instruction)
    reads, writes = accessed(operands, "write"), accessed(operands, "read")
    unit = _UNITS.get(instruction.kind, "branch")
    return Decoded(
        instruction.offset, instruction.size, instruction.name, operands, reads, writes, flow, target, (), unit
    )


def _flow_of(instruction: TeraScaleInstruction) -> tuple[Flow, int | None]:
    """Control flow is taken only when no work-item is left active, so every jump may also fall through."""
    name, codes = instruction.name, instruction.codes
    if name == "RETURN":
        return "return", None
    if instruction.role == "end" or codes.get("END_OF_PROGRAM"):
        return "end", None
    if instruction.role != "jump":
        return "next", None
    target = codes["ADDR"] * SLOT_SIZE
    if name == "JUMPTABLE":
        return "indirect", None
    # Compilers leave the address at 0 in a push or a pop that is not meant to jump.
    if name.startswith(("PUSH", "POP")) and target <= instruction.offset + SLOT_SIZE:
        return "next", None
    return "call" if name == "CALL" else "branch", target


def _alu_operands(instruction: TeraScaleInstruction, literals: Sequence[int]) -> Iterator[Operand]:
    codes = instruction.codes
    if "DST_GPR" in codes and "MOVA_DST" not in codes and codes.get("WRITE_MASK", 1):
        text = f"{register_name(codes['DST_GPR'])}.{CHANNELS[codes['DST_CHAN']]}"
        yield Operand("DST_GPR", text, Registers("r", codes["DST_GPR"]), "write")
    for number in range(instruction.source_count):
        if (select := codes.get(f"SRC{number}_SEL")) is not None:
            channel = codes[f"SRC{number}_CHAN"]
            value = literals[channel] if select == LITERAL and channel < len(literals) else _source(instruction, select)
            text = source_codec(instruction.family).show(select, 9)
            yield Operand(
                f"SRC{number}_SEL", f"{text}.{CHANNELS[channel]}" if isinstance(value, Registers) else text, value
            )


def _source(instruction: TeraScaleInstruction, select: int) -> Registers | int | float | None:
    if select < REGISTERS:
        return Registers("r", select)
    if place := cached_constant(instruction.family, select):
        return Registers(f"kc{place[0]}", place[1])
    return INLINE_CONSTANTS.get(select)


def _selects(instruction: TeraScaleInstruction, prefix: str) -> list[int]:
    return [instruction.codes[name] for channel in "XYZW" if (name := prefix + channel) in instruction.codes]


def _gpr(instruction: TeraScaleInstruction, field: str, access: Access, count: int = 1) -> Operand:
    number = instruction.codes[field]
    return Operand(field, f"R{number}", Registers("r", number, count), access)


def _fetch_operands(instruction: TeraScaleInstruction) -> Iterator[Operand]:
    """A select above 3 is a constant or a mask, and takes nothing from the register."""
    codes = instruction.codes
    if "DST_GPR" in codes and set(_selects(instruction, "DST_SEL_")) != {_MASKED}:
        yield _gpr(instruction, "DST_GPR", "write")
    if "SRC_GPR" in codes and min(_selects(instruction, "SRC_SEL_"), default=0) < len(CHANNELS):
        yield _gpr(instruction, "SRC_GPR", "read")
    if "SRC_GPR2" in codes:
        yield _gpr(instruction, "SRC_GPR2", "read")


def _export_operands(instruction: TeraScaleInstruction) -> Iterator[Operand]:
    codes, is_export = instruction.codes, instruction.kind == "CF_EXPORT"
    # On R600 the upper two types read from memory. Later they are writes that are acknowledged.
    is_load = instruction.family == "r600" and not is_export and codes["TYPE"] >= 2
    if min(_selects(instruction, "SEL_"), default=0) < len(CHANNELS):
        yield _gpr(instruction, "RW_GPR", "write" if is_load else "read", codes.get("BURST_COUNT", 0) + 1)
    if not is_export and codes["TYPE"] & 1:
        yield _gpr(instruction, "INDEX_GPR", "read")
