"""The 64-byte kernel descriptor of code objects V3 and later."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import BitField
from calview.core.codecs import HEX, SIGNED
from calview.core.field_types import I64, U16, U32, raw_bytes
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.records import Field, Record, RecordNode, Row
from calview.formats.hsa.flags import LLVM
from calview.formats.model.image import KernelPart, gpu_of
from calview.formats.model.registers import RegisterValue
from calview.gpu import descriptor_fields as fields
from calview.gpu import granules
from calview.gpu.processors import Gpu

_RESERVED = "Reserved, and meant to be zero."
_WAVE32_BIT = 10
WGP_MODE_BIT = 29
DYNAMIC_STACK_BIT = 11


class DescriptorRow(NamedTuple):
    group_segment_fixed_size: int
    private_segment_fixed_size: int
    kernarg_size: int
    reserved0: bytes
    kernel_code_entry_byte_offset: int
    reserved1: bytes
    COMPUTE_PGM_RSRC3: int
    COMPUTE_PGM_RSRC1: int
    COMPUTE_PGM_RSRC2: int
    kernel_code_properties: int
    kernarg_preload: int
    reserved3: bytes


DESCRIPTOR = Record(
    Field("group_segment_fixed_size", U32, "Bytes of LDS that each work-group has, before any that a launch adds."),
    Field("private_segment_fixed_size", U32, "Bytes of scratch that each work-item has, before any dynamic stack."),
    Field("kernarg_size", U32, "Bytes of arguments. 0 means that the size is not stated here."),
    Field("reserved0", raw_bytes(4), _RESERVED),
    Field(
        "kernel_code_entry_byte_offset",
        I64,
        "The first instruction's address, less this descriptor's. In an unlinked file a relocation gives it.",
        SIGNED,
    ),
    Field("reserved1", raw_bytes(20), _RESERVED),
    Field("COMPUTE_PGM_RSRC3", U32, "Settings that only newer processors have.", HEX),
    Field("COMPUTE_PGM_RSRC1", U32, "The registers that a wave is given, and its floating-point modes.", HEX),
    Field("COMPUTE_PGM_RSRC2", U32, "What a wave's registers hold at its start, and which exceptions are on.", HEX),
    Field("kernel_code_properties", U16, "What the user SGPRs are filled with, and the size of a wave.", HEX),
    Field("kernarg_preload", U16, "Which of the arguments are put in SGPRs before the kernel starts.", HEX),
    Field("reserved3", raw_bytes(4), _RESERVED),
    row=DescriptorRow,
    origin=LLVM,
)


def is_wave32(gpu: Gpu | None, properties: int) -> bool:
    if gpu is not None and "wave32-only" in gpu.features:
        return True
    return bool(properties >> _WAVE32_BIT & 1) and (gpu is None or gpu.generation >= 10)


def allocation(gpu: Gpu | None, rsrc1: int, wave32: bool) -> tuple[int | None, int | None]:
    """The VGPRs and SGPRs that COMPUTE_PGM_RSRC1 asks for."""
    if gpu is None or gpu.is_terascale:
        return None, None
    return granules.vgprs_allocated(gpu, wave32, rsrc1 & 63), granules.sgprs_allocated(gpu, rsrc1 >> 6 & 15)


@lru_cache(maxsize=64)
def record_for(gpu: Gpu | None, wave32: bool) -> Record[DescriptorRow]:
    return DESCRIPTOR.replacing(
        COMPUTE_PGM_RSRC1={"bits": fields.rsrc1_fields(gpu, wave32)},
        COMPUTE_PGM_RSRC2={"bits": fields.rsrc2_fields(gpu)},
        COMPUTE_PGM_RSRC3={"bits": fields.rsrc3_fields(gpu)},
        kernel_code_properties={"bits": fields.code_property_fields(gpu)},
        kernarg_preload={"bits": fields.kernarg_preload_fields(gpu)},
    )


class ResourceWord(RegisterValue):
    """A COMPUTE_PGM_RSRC word in a descriptor. It has no key: its place says what it is."""

    @property
    def summary(self) -> str:
        meanings = (field.codec.meaning(field.extract(self.word)) for field in self._counts)
        return ", ".join(meaning for meaning in meanings if meaning.endswith("GPRs"))

    @property
    def _counts(self) -> list[BitField]:
        return [field for field in self.fields if field.name in ("VGPRS", "SGPRS")]


class KernelRecord(KernelPart, RecordNode[Row]):
    """A record that a kernel starts with. Its COMPUTE_PGM_RSRC words are rows of `calview regs`."""

    def decode(self) -> Iterable[Node]:
        for node in super().decode():
            if isinstance(node, Number) and node.name.startswith("COMPUTE_PGM_RSRC"):
                node = ResourceWord(self, node.name, node.offset, node.size, node.codec, node.about, node.fields)
                node.origin = self.origin
            yield node

    def may_hold(self, word: str) -> bool:
        return word in self.record.vocabulary or word in "bits_ error gap" or any(map(str.isdigit, word[:1]))

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(kind, Number)


class Descriptor(KernelRecord[DescriptorRow]):
    about = "The kernel descriptor: all that the hardware reads to start the kernel."

    def __init__(self, parent: Node, name: str, offset: int) -> None:
        gpu = gpu_of(parent)
        properties = parent.source.content.read(offset + DESCRIPTOR.offsets["kernel_code_properties"], 2)
        self._wave32 = is_wave32(gpu, int.from_bytes(properties, "little"))
        super().__init__(parent, name, offset, record_for(gpu, self._wave32))
        self.kernel_name = name.removesuffix(".kd")

    @property
    def summary(self) -> str:
        if self.error:
            return ""
        vgprs, sgprs = allocation(gpu_of(self), self.row.COMPUTE_PGM_RSRC1, self._wave32)
        wave_size = 32 if self._wave32 else 64
        return f"{vgprs} VGPRs, {sgprs} SGPRs, wave{wave_size}" if vgprs else ""
