"""One instruction as text, in the style of AMD's listings."""

import math
import struct
from collections.abc import Callable, Sequence

from calview.core.bitfields import BitField
from calview.isa.terascale.fields import CHANNELS, channel_mask, description, first_constant
from calview.isa.terascale.instructions import SLOT_SIZE, TeraScaleInstruction
from calview.isa.terascale.operands import LITERAL, PV, register_name, source_codec
from calview.isa.terascale.program import clause_span
from calview.isa.terascale.tables import find_opcode

# Fields that the opcode's name or the shape of the listing already shows.
_IMPLIED = {"CF_INST", "ALU_INST", "LDS_OP", "TEX_INST", "VC_INST", "MEM_INST", "MEM_OP", "GDS_OP", "LAST"}
_IMPLIED |= {"END_OF_PROGRAM", "BARRIER", "INDEX_MODE", "DST_CHAN", "USE_CONST_FIELDS"}
SWIZZLES = "xyzw01?_"
_SPECIAL_SOURCES = range(192, 256)
FIRST_POSITION = 60
DEPTH_TARGET = 61
_LOOP_TARGETS = dict.fromkeys(("LOOP_START", "LOOP_DX10", "LOOP_NO_AL"), "FAIL_JUMP_ADDR")
_LOOP_TARGETS["ENDLOOP"] = "PASS_JUMP_ADDR"


def modifier_form(kind: str, field: BitField) -> str:
    """How a field follows the operands, with {} for its value."""
    return description(kind, field.name)["text"] or (field.name if field.width == 1 else field.name + "({})")


def value_name(field: BitField, code: int) -> str:
    names = (choice.name for choice in field.codec.choices(field.width) if choice.code == code)
    return next(names, field.codec.show(code, field.width))


class _Reader:
    """Gives out an instruction's fields, and spells those that nobody asked for, so that the text hides none."""

    def __init__(self, instruction: TeraScaleInstruction, literals: Sequence[int]) -> None:
        self.instruction = instruction
        self.literals = literals
        self._fields = {field.name: field for field in instruction.fields}
        self._unread = {name: code for name, code in instruction.codes.items() if name not in _IMPLIED}

    def has(self, field: str) -> bool:
        return field in self._fields

    def take(self, field: str) -> int:
        self._unread.pop(field, None)
        return self.instruction.codes.get(field, 0)

    def take_name(self, field: str) -> str:
        return value_name(self._fields[field], self.take(field))

    def rest(self) -> list[str]:
        return [self._modifier(field) for field, code in list(self._unread.items()) if code]

    def _modifier(self, field: str) -> str:
        return modifier_form(self.instruction.kind, self._fields[field]).format(self.take_name(field))

    def swizzle(self, prefix: str) -> str:
        fields = [prefix + channel for channel in CHANNELS.upper() if self.has(prefix + channel)]
        text = "".join(SWIZZLES[self.take(field)] for field in fields)
        return "" if text in (CHANNELS, "") else f".{text}"

    def register(self, prefix: str) -> str:
        """A register outside an ALU clause, where only the loop index can be added."""
        name = f"R{self.take(prefix + '_GPR')}"
        return f"{name}[AL]" if self.take(prefix + "_REL") else name


def instruction_text(instruction: TeraScaleInstruction, literals: Sequence[int] = ()) -> str:
    """Without the number and the slot that a listing puts before it."""
    reader = _Reader(instruction, literals)
    head = _WRITERS[instruction.kind](reader).rstrip()
    modifiers = reader.rest()
    if instruction.codes.get("BARRIER") == 0:
        modifiers.append("NO_BARRIER")
    if instruction.codes.get("END_OF_PROGRAM"):
        modifiers.append("END_OF_PROGRAM")
    return f"{head}  {' '.join(modifiers)}".rstrip()


def _literal(bits: int) -> str:
    number = struct.unpack("<f", bits.to_bytes(4, "little"))[0]
    return f"(0x{bits:08X}, {number:.9e}{'f' if math.isfinite(number) else ''})"


def _clause_head(reader: _Reader) -> str:
    span = clause_span(reader.instruction)
    if span is None:
        return reader.instruction.name
    count = (reader.take("COUNT") | reader.take("COUNT_3") << 3) + 1
    reader.take("ADDR")
    return f"{reader.instruction.name}: ADDR({span.offset // SLOT_SIZE}) CNT({count})"


def _control_flow(reader: _Reader) -> str:
    name = reader.instruction.name
    if name in _LOOP_TARGETS:
        return f"{name} i{reader.take('CF_CONST')} {_LOOP_TARGETS[name]}({reader.take('ADDR')})"
    if reader.instruction.role == "jump":
        pops = reader.take("POP_COUNT")
        return f"{name} {f'POP_CNT({pops}) ' if pops else ''}ADDR({reader.take('ADDR')})"
    return _clause_head(reader)


def _alu_clause(reader: _Reader) -> str:
    parts = [_clause_head(reader)]
    for window in range(4):
        if mode := reader.take(f"KCACHE_MODE{window}"):
            line = reader.take(f"KCACHE_ADDR{window}")
            last = first_constant(line + min(mode, 2)) - 1
            constants = f"{'AL+' if mode == 3 else ''}{first_constant(line)}-{last}"
            parts.append(f"KCACHE{window}(CB{reader.take(f'KCACHE_BANK{window}')}:{constants})")
    return " ".join(parts)


def _export(reader: _Reader) -> str:
    kind, base = reader.take_name("TYPE"), reader.take("ARRAY_BASE")
    if kind == "POS" and base >= FIRST_POSITION:
        target = f"POS{base - FIRST_POSITION}"
    elif (kind, base) == ("PIX", DEPTH_TARGET):
        target = "PIX_Z"
    else:
        target = f"{kind}{base}" if kind in ("PIX", "PARAM") else f"TYPE({kind}) ARRAY_BASE({base})"
    # Compilers fill in ELEM_SIZE, but an export always moves four channels.
    reader.take("ELEM_SIZE")
    return f"{reader.instruction.name}: {target}, {reader.register('RW')}{reader.swizzle('SEL_')}"


def _written_channels(reader: _Reader) -> str:
    mask = channel_mask(reader.take("COMP_MASK"))
    return "" if mask == CHANNELS else f".{mask}"


def _memory_export(reader: _Reader) -> str:
    index = f"+R{reader.take('INDEX_GPR')}.x" if reader.take("TYPE") & 1 else ""
    place = f"[{reader.take('ARRAY_BASE')}{index}]{_written_channels(reader)}"
    return f"{reader.instruction.name}_{reader.take_name('TYPE')}: {place}, {reader.register('RW')}"


def _random_access(reader: _Reader) -> str:
    code, access = reader.take("RAT_INST"), reader.take("TYPE")
    operation = find_opcode(reader.instruction.family, "RAT", code)
    name = f"{reader.instruction.name}_{operation.name if operation else code}{'_ACK' if access >> 1 else ''}"
    target = f"{reader.take('RAT_ID')}"
    if reader.take("RAT_INDEX_MODE"):
        target += f"+{reader.take_name('RAT_INDEX_MODE')}"
    index = f"[R{reader.take('INDEX_GPR')}]" if access & 1 else ""
    size = reader.take("ARRAY_SIZE")
    text = f"{name}: RAT({target}){index}{_written_channels(reader)}, {reader.register('RW')}"
    text += f", ARRAY_SIZE({size})" if size else ""
    return f"{text}  MARK" if reader.take("MARK") else text


def _relative(reader: _Reader, field: str) -> str:
    return f"[{reader.take_name('INDEX_MODE')}]" if reader.take(field) else ""


def _alu_source(reader: _Reader, prefix: str) -> str:
    select, channel = reader.take(f"{prefix}_SEL"), reader.take(f"{prefix}_CHAN")
    codec = source_codec(reader.instruction.family)
    is_present = select == LITERAL and channel < len(reader.literals)
    text = _literal(reader.literals[channel]) if is_present else codec.show(select, 9)
    text += _relative(reader, f"{prefix}_REL")
    if select not in _SPECIAL_SOURCES or select in (LITERAL, PV):
        text += f".{CHANNELS[channel]}"
    if reader.take(f"{prefix}_ABS"):
        text = f"|{text}|"
    if reader.take(f"{prefix}_NEG"):
        # The source -1 is all ones, which is not what the sign bit makes of 1.
        text = f"-({text})" if text.startswith("-") or text == "1" else f"-{text}"
    return text


def _alu_sources(reader: _Reader) -> list[str]:
    """Those that the opcode reads. Whatever the others hold has no effect."""
    sources = [_alu_source(reader, f"SRC{number}") for number in range(3) if reader.has(f"SRC{number}_SEL")]
    return sources[: reader.instruction.source_count]


def _alu_destination(reader: _Reader) -> str:
    number, index = reader.take("DST_GPR"), _relative(reader, "DST_REL")
    is_written = reader.take("WRITE_MASK") or reader.instruction.kind == "ALU_OP3"
    if reader.has("MOVA_DST"):
        return reader.take_name("MOVA_DST")
    return f"{register_name(number)}{index}.{reader.take_name('DST_CHAN')}" if is_written else "____"


def _alu(reader: _Reader) -> str:
    name = reader.instruction.name + (reader.take_name("OMOD") if reader.take("OMOD") else "")
    return f"{name:11} {',  '.join([_alu_destination(reader), *_alu_sources(reader)])}"


def _local_data_share(reader: _Reader) -> str:
    name = reader.instruction.name
    offset = sum(reader.take(f"IDX_OFFSET_{bit}") << bit for bit in range(6))
    queue = "QAB" if "2_" in name or "_REL_" in name else "QA"
    queues = [queue] if name.endswith("_RET") else []
    return f"{name:11} {',  '.join(queues + _alu_sources(reader))}" + (f"  IDX_OFFSET({offset})" if offset else "")


def _fetch_operands(reader: _Reader) -> str:
    if not reader.has("SRC_GPR"):
        return reader.instruction.name
    destination = f"SEM{reader.take('SEMANTIC_ID')}" if reader.has("SEMANTIC_ID") else reader.register("DST")
    # An address is one channel. Where there is a second select, it only matters to structured reads.
    channels = reader.swizzle("SRC_SEL_") if reader.has("SRC_SEL_Z") else f".{reader.take_name('SRC_SEL_X')}"
    source = reader.register("SRC") + channels
    return f"{reader.instruction.name} {destination}{reader.swizzle('DST_SEL_')}, {source}"


def _texture(reader: _Reader) -> str:
    if reader.instruction.opcode and reader.instruction.opcode.variant:
        reader.take("INST_MOD")
    text = f"{_fetch_operands(reader)}, t{reader.take('RESOURCE_ID')}, s{reader.take('SAMPLER_ID')}"
    in_texels = "".join(channel for channel in CHANNELS.upper() if not reader.take(f"COORD_TYPE_{channel}"))
    return f"{text}  UNNORM({in_texels})" if in_texels else text


def _vertex(reader: _Reader) -> str:
    text = f"{_fetch_operands(reader)}, fc{reader.take('BUFFER_ID')}"
    if not reader.has("MEGA_FETCH_COUNT"):
        return text
    return f"{text}  {'MEGA' if reader.take('MEGA_FETCH') else 'MINI'}({reader.take('MEGA_FETCH_COUNT') + 1})"


def _global_data_share(reader: _Reader) -> str:
    return f"{_fetch_operands(reader)}, R{reader.take('SRC_GPR2')}"


_WRITERS: dict[str, Callable[[_Reader], str]] = {
    "CF": _control_flow,
    "CF_ALU": _alu_clause,
    "CF_EXPORT": _export,
    "CF_MEM": _memory_export,
    "CF_RAT": _random_access,
    "ALU_OP2": _alu,
    "ALU_OP3": _alu,
    "LDS": _local_data_share,
    "TEX": _texture,
    "VTX": _vertex,
    "MEM": _fetch_operands,
    "GDS": _global_data_share,
}
