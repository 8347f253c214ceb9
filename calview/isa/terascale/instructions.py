"""One instruction: which class its bits belong to, and so which fields and opcode it has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from calview.core.bitfields import BitField
from calview.isa.terascale.fields import layout
from calview.isa.terascale.operands import LITERAL
from calview.isa.terascale.tables import Opcode, find_opcode

SLOT_SIZE = 8
"""Control-flow and ALU instructions take one slot each, and addresses count slots."""
FETCH_SIZE = 16

_WORDS = {
    "CF": ("CF_WORD0", "CF_WORD1"),
    "CF_ALU": ("CF_ALU_WORD0", "CF_ALU_WORD1"),
    "CF_EXPORT": ("CF_ALLOC_EXPORT_WORD0", "CF_ALLOC_EXPORT_WORD1_SWIZ"),
    "CF_MEM": ("CF_ALLOC_EXPORT_WORD0", "CF_ALLOC_EXPORT_WORD1_BUF"),
    "CF_RAT": ("CF_ALLOC_EXPORT_WORD0_RAT", "CF_ALLOC_EXPORT_WORD1_BUF"),
    "ALU_OP2": ("ALU_WORD0", "ALU_WORD1_OP2"),
    "ALU_OP3": ("ALU_WORD0", "ALU_WORD1_OP3"),
    "LDS": ("ALU_WORD0_LDS_IDX_OP", "ALU_WORD1_LDS_IDX_OP"),
    "TEX": ("TEX_WORD0", "TEX_WORD1", "TEX_WORD2"),
    "VTX": ("VTX_WORD0", "VTX_WORD1_GPR", "VTX_WORD2"),
    "MEM": ("MEM_RD_WORD0", "MEM_RD_WORD1", "MEM_RD_WORD2"),
    "GDS": ("MEM_GDS_WORD0", "MEM_GDS_WORD1", "MEM_GDS_WORD2"),
}
_WORDS_OF_OPCODE = {
    "ALU_EXT": ("CF_ALU_WORD0_EXT", "CF_ALU_WORD1_EXT"),
    "WAVE_SYNC": ("CF_GWS_WORD0", "CF_WORD1"),
    "SEMFETCH": ("VTX_WORD0", "VTX_WORD1_SEM", "VTX_WORD2"),
    "TF_WRITE": _WORDS["GDS"],
    # No source gives the layout of R700's data share instructions beyond their opcode.
    **dict.fromkeys(("DS_LOCAL_WRITE", "DS_LOCAL_READ", "DS_GLOBAL_WRITE", "DS_GLOBAL_READ"), ("MEM_WORD0",)),
}
_OPCODE_FIELDS = {
    **dict.fromkeys(("CF", "CF_ALU", "CF_EXPORT", "CF_MEM", "CF_RAT"), "CF_INST"),
    **dict.fromkeys(("ALU_OP2", "ALU_OP3"), "ALU_INST"),
    "LDS": "LDS_OP",
    "TEX": "TEX_INST",
    "VTX": "VC_INST",
    "MEM": "MEM_OP",
    "GDS": "GDS_OP",
}
ALU_KINDS = ("ALU_OP2", "ALU_OP3", "LDS")
FETCH_KINDS = ("TEX", "VTX", "MEM", "GDS")
_STARTS_ALU_CLAUSE = 1 << 61
_HAS_THREE_SOURCES = 0b111 << 47
_MEM_INST = 2
_MEM_OP_GDS = 4
_LDS_IDX_OP = 17
# LDS_DIRECT_A and LDS_DIRECT_B take their addresses from the first pair of literals.
DIRECT_READS = (223, 224)


@dataclass(frozen=True)
class TeraScaleInstruction:
    family: str
    offset: int
    size: int
    word: int
    """All of its bytes as one little-endian integer."""
    kind: str
    slot: str = ""
    """In an ALU bundle: x, y, z, w or t."""

    @property
    def opcode_field(self) -> str:
        return _OPCODE_FIELDS[self.kind]

    @cached_property
    def code(self) -> int:
        """The opcode's number."""
        return self._peek(self.opcode_field)

    @cached_property
    def opcode(self) -> Opcode | None:
        variant = self._peek("INST_MOD") if self.kind == "TEX" else 0
        return find_opcode(self.family, self.kind, self.code, variant)

    @property
    def name(self) -> str:
        return self.opcode.name if self.opcode else f"{self.kind}_{self.code}"

    @property
    def role(self) -> str:
        return self.opcode.role if self.opcode else ""

    @cached_property
    def fields(self) -> tuple[BitField, ...]:
        return layout(self.family, self.kind, self._words(), self.slot == "t")

    @cached_property
    def codes(self) -> dict[str, int]:
        # No field is split, which makes this several times faster than `field_codes`.
        word = self.word
        return {field.name: word >> field.ranges[0].low & (1 << field.ranges[0].width) - 1 for field in self.fields}

    @property
    def source_count(self) -> int:
        """Of an ALU instruction."""
        if self.opcode:
            return self.opcode.sources
        return 2 if self.kind == "ALU_OP2" else 3

    @cached_property
    def sources(self) -> tuple[tuple[int, int], ...]:
        """The select and the channel of each source that an ALU instruction reads."""
        codes = self.codes
        return tuple((codes[f"SRC{number}_SEL"], codes[f"SRC{number}_CHAN"]) for number in range(self.source_count))

    @property
    def destination(self) -> tuple[int, int] | None:
        """The register and the channel that an ALU instruction writes."""
        codes = self.codes
        return (codes["DST_GPR"], codes["DST_CHAN"]) if "DST_GPR" in codes and codes.get("WRITE_MASK", 1) else None

    @property
    def reserved_bits(self) -> int:
        """Those that are set and belong to no field."""
        return self.word & ~sum(field.mask for field in self.fields)

    @property
    def data(self) -> bytes:
        return self.word.to_bytes(self.size, "little")

    @property
    def is_misplaced(self) -> bool:
        """Whether it has the t slot, which cannot run it. LLVM puts FLT_TO_INT there on purpose."""
        is_for_vector = self.opcode is not None and self.opcode.slots not in ("any", "trans")
        return self.slot == "t" and is_for_vector and self.name != "FLT_TO_INT"

    @property
    def literal_count(self) -> int:
        """How many literals its bundle needs for its sake. They come in pairs."""
        needed = 0
        for select, channel in self.sources:
            if select == LITERAL:
                needed = max(needed, 2 if channel < 2 else 4)
            elif select in DIRECT_READS and self.family in ("evergreen", "cayman"):
                needed = max(needed, 2)
        return needed

    def _words(self) -> tuple[str, ...]:
        if self.family == "cayman" and self.kind == "ALU_OP2":
            if self.name == "MOVA_INT":
                return ("ALU_WORD0", "ALU_WORD1_OP2_MOVA")
            if self._peek("UPDATE_EXEC_MASK"):
                return ("ALU_WORD0", "ALU_WORD1_OP2_EXEC_MASK")
        return _WORDS_OF_OPCODE.get(self.name, _WORDS[self.kind])

    def _peek(self, name: str) -> int:
        """A field that chooses the layout, read by the class's usual one. It is 0 where the family lacks it."""
        usual = layout(self.family, self.kind, _WORDS[self.kind])
        return next((field.extract(self.word) for field in usual if field.name == name), 0)


def class_fields(family: str) -> dict[str, tuple[BitField, ...]]:
    """The fields of every class, with those that only some of its opcodes have."""
    special = {"CF_ALU": "ALU_EXT", "CF": "WAVE_SYNC", "VTX": "SEMFETCH"}
    return {
        kind: layout(family, kind, words) + layout(family, kind, _WORDS_OF_OPCODE.get(special.get(kind, ""), ()))
        for kind, words in _WORDS.items()
    }


def opcode_codes(family: str, kind: str, code: int, variant: int = 0) -> dict[str, int]:
    """The fields that make an instruction one of this class and opcode."""
    codes = {_OPCODE_FIELDS[kind]: code}
    if kind in ("MEM", "GDS"):
        codes = {"MEM_INST": _MEM_INST, "MEM_OP": _MEM_OP_GDS} | codes
    elif kind == "LDS":
        codes["ALU_INST"] = _LDS_IDX_OP
    return codes | ({"INST_MOD": variant} if variant else {})


def encode(family: str, kind: str, codes: Mapping[str, int], slot: str = "", reserved: int = 0) -> TeraScaleInstruction:
    """The instruction with these fields, and 0 in the others."""
    size = FETCH_SIZE if kind in FETCH_KINDS else SLOT_SIZE
    usual = layout(family, kind, _WORDS[kind], slot == "t")
    draft = TeraScaleInstruction(family, 0, size, _packed(usual, codes) | reserved, kind, slot)
    return draft if draft.fields is usual else replace(draft, word=_packed(draft.fields, codes) | reserved)


def _packed(fields: Iterable[BitField], codes: Mapping[str, int]) -> int:
    return sum(codes[field.name] << field.ranges[0].low for field in fields if field.name in codes)


def _read(family: str, data: bytes, offset: int, size: int, kind: str) -> TeraScaleInstruction:
    return TeraScaleInstruction(family, offset, size, int.from_bytes(data[offset : offset + size], "little"), kind)


def decode_control_flow(family: str, data: bytes, offset: int) -> TeraScaleInstruction:
    plain = _read(family, data, offset, SLOT_SIZE, "CF")
    if plain.word & _STARTS_ALU_CLAUSE:
        return replace(plain, kind="CF_ALU")
    kinds = (kind for kind in ("CF_EXPORT", "CF_MEM", "CF_RAT") if find_opcode(family, kind, plain.code))
    return replace(plain, kind=next(kinds, "CF"))


def decode_alu(family: str, data: bytes, offset: int) -> TeraScaleInstruction:
    instruction = _read(family, data, offset, SLOT_SIZE, "ALU_OP3")
    if not instruction.word & _HAS_THREE_SOURCES:
        return replace(instruction, kind="ALU_OP2")
    return replace(instruction, kind="LDS") if instruction.name == "LDS_IDX_OP" else instruction


def decode_fetch(family: str, data: bytes, offset: int) -> TeraScaleInstruction:
    vertex = _read(family, data, offset, FETCH_SIZE, "VTX")
    if vertex.opcode:
        return vertex
    if vertex.code != _MEM_INST or family == "r600":
        return replace(vertex, kind="TEX")
    memory = replace(vertex, kind="MEM")
    return replace(vertex, kind="GDS") if memory.code == _MEM_OP_GDS and not memory.opcode else memory
