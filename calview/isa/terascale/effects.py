"""What a TeraScale instruction reads and writes, and where it leads."""

from collections.abc import Iterable, Iterator, Sequence

from calview.isa.model import Access, Decoded, Flow, Operand, Registers, Unit, accessed
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.instructions import SLOT_SIZE, TeraScaleInstruction
from calview.isa.terascale.operands import (
    INLINE_CONSTANTS,
    LITERAL,
    PV,
    REGISTERS,
    cached_constant,
    register_name,
    source_codec,
)

_MASKED = 7
_EVERY_CHANNEL = range(4)
_LINEAR_STORES = (2, 3, 20, 21, 22)
"""The RAT operations STORE_RAW, STORE_RAW_FDENORM, STORE_DWORD, STORE_SHORT and STORE_BYTE."""
_FIRST_OF_A_FILE = 256
"""From here on, a source is an entry of the constant file or an interpolated input."""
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


def gpr_numbers(run: Registers) -> range:
    """As the fields hold them. It is empty for what is no general-purpose register."""
    if run.file == "T":
        return range(REGISTERS - 1 - run.first, REGISTERS - run.first)
    return range(run.first, run.last + 1) if run.file == "R" else range(0)


def _alu_register(number: int, channel: int) -> Registers:
    name = register_name(number)
    return Registers(name[0], int(name[1:]), channels=CHANNELS[channel])


def _alu_operands(instruction: TeraScaleInstruction, literals: Sequence[int]) -> Iterator[Operand]:
    codes = instruction.codes
    if "DST_GPR" in codes and "MOVA_DST" not in codes and codes.get("WRITE_MASK", 1):
        written = _alu_register(codes["DST_GPR"], codes["DST_CHAN"])
        yield Operand("DST_GPR", str(written), written, "write")
    for number in range(instruction.source_count):
        if (select := codes.get(field := f"SRC{number}_SEL")) is not None:
            yield Operand(field, *_source(instruction.family, select, codes[f"SRC{number}_CHAN"], literals))


def _source(
    family: str, select: int, channel: int, literals: Sequence[int]
) -> tuple[str, Registers | int | float | None]:
    """Its text and its value."""
    if select < REGISTERS:
        register = _alu_register(select, channel)
        return str(register), register
    if place := cached_constant(family, select):
        constant = Registers(f"KC{place[0]}", place[1], channels=CHANNELS[channel])
        return str(constant), constant
    if select == LITERAL and channel < len(literals):
        return f"0x{literals[channel]:08X}", literals[channel]
    name = source_codec(family).show(select, 9)
    has_channel = select == PV or select >= _FIRST_OF_A_FILE
    return f"{name}.{CHANNELS[channel]}" if has_channel else name, INLINE_CONSTANTS.get(select)


def _selects(instruction: TeraScaleInstruction, prefix: str) -> list[int]:
    return [instruction.codes[name] for channel in "XYZW" if (name := prefix + channel) in instruction.codes]


def _gpr(
    instruction: TeraScaleInstruction, field: str, access: Access, selects: Iterable[int], count: int = 1
) -> Iterator[Operand]:
    """A select above 3 is a constant or a mask, and takes nothing from the register."""
    number, chosen = instruction.codes[field], set(selects)
    if channels := "".join(channel for select, channel in enumerate(CHANNELS) if select in chosen):
        yield Operand(field, f"R{number}", Registers("R", number, count, channels=channels), access)


def _fetch_operands(instruction: TeraScaleInstruction) -> Iterator[Operand]:
    codes = instruction.codes
    if "DST_GPR" in codes:
        written = (channel for channel, select in enumerate(_selects(instruction, "DST_SEL_")) if select != _MASKED)
        yield from _gpr(instruction, "DST_GPR", "write", written)
    if "SRC_GPR" in codes:
        selects = _selects(instruction, "SRC_SEL_")
        # An address is one channel. Where there is a second select, it only matters to structured reads.
        is_address = "SRC_SEL_Z" not in codes and not codes.get("STRUCTURED_READ")
        yield from _gpr(instruction, "SRC_GPR", "read", selects[:1] if is_address else selects)
    if "SRC_GPR2" in codes:
        yield from _gpr(instruction, "SRC_GPR2", "read", _EVERY_CHANNEL)


def _export_operands(instruction: TeraScaleInstruction) -> Iterator[Operand]:
    codes, is_export = instruction.codes, instruction.kind == "CF_EXPORT"
    # On R600 the upper two types read from memory. Later they are writes that are acknowledged.
    is_load = instruction.family == "r600" and not is_export and codes["TYPE"] >= 2
    stored = [channel for channel in _EVERY_CHANNEL if codes.get("COMP_MASK", 0) >> channel & 1]
    selects = _selects(instruction, "SEL_") if is_export else stored
    yield from _gpr(instruction, "RW_GPR", "write" if is_load else "read", selects, codes.get("BURST_COUNT", 0) + 1)
    if not is_export and codes["TYPE"] & 1:
        # Only the resource's descriptor says how many coordinates a typed access takes.
        is_linear = instruction.kind == "CF_MEM" or codes["RAT_INST"] in _LINEAR_STORES
        yield from _gpr(instruction, "INDEX_GPR", "read", [0] if is_linear else [0, 1, 2])
