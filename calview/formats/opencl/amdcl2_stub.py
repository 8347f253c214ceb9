"""The old layout of amdcl2, in which each kernel is a stub, an amd_kernel_code_t and the code, with no ELF around."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from calview.core.codecs import HEX, OFFSET
from calview.core.errors import DecodeError
from calview.core.field_types import U32
from calview.core.leaves import Blob
from calview.core.node import Node
from calview.core.records import Field, Record
from calview.formats.code import code_node
from calview.formats.hsa.descriptor import KernelRecord
from calview.formats.hsa.envelope import Envelope
from calview.formats.hsa.kernel_code import KERNEL_CODE, KernelCode
from calview.formats.hsa.stages import field_of
from calview.formats.model.image import KernelPart, gpu_of
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.listing import Code
from calview.formats.model.usage import Resource, Usage
from calview.formats.opencl.amdcl2_metadata import CLRX, unknown
from calview.gpu import granules
from calview.gpu.descriptor_fields import rsrc2_fields
from calview.gpu.wave_start import Preset, hsa_presets


class _StubRow(NamedTuple):
    sgprsNumAll: int
    sgprsNumAll2: int
    sgprsNum: int
    scratchBufferSize: int
    COMPUTE_PGM_RSRC2: int


_VGPRS, _SGPRS = "VGPRs that a work-item uses.", "SGPRs that a wave uses, with VCC."
_STUB = Record(
    Field("hsaTextOffset", U32, "Bytes in this stub. amd_kernel_code_t follows it.", OFFSET),
    Field("instrsNum", U32, "How many instructions the code has."),
    Field("vgprsNum", U32, _VGPRS),
    unknown(1, 0x30),
    Field("sgprsNumAll", U32, _SGPRS),
    unknown(2, 0x998),
    Field("vgprsNum2", U32, _VGPRS),
    Field("sgprsNumAll2", U32, _SGPRS),
    unknown(3, 8),
    Field("vgprsNum3", U32, _VGPRS),
    Field("sgprsNum", U32, "SGPRs that a wave uses, without VCC and the like."),
    Field("floatMode", U32, "The rounding and denormal modes.", HEX),
    unknown(4, 0x14),
    Field("scratchBufferSize", U32, "Dwords of scratch that each work-item has."),
    Field("localSize", U32, "Bytes of LDS that each work-group has."),
    unknown(5, 0x38),
    Field("COMPUTE_PGM_RSRC2", U32, "What a wave's registers hold at its start, and which exceptions are on.", HEX),
    unknown(6, 0x14),
    row=_StubRow,
    origin=CLRX,
)
_STUB_ABOUT = "The compiler's statistics, and copies of what amd_kernel_code_t says."


class Stub(KernelRecord[_StubRow]):
    about = _STUB_ABOUT

    def __init__(self, parent: Node) -> None:
        record = _STUB.replacing(COMPUTE_PGM_RSRC2={"bits": rsrc2_fields(gpu_of(parent))})
        super().__init__(parent, "stub", parent.offset, record)

    def copies(self, kernel: Kernel, resource: Resource, amount: int) -> Iterator[Copy]:
        row = self.row
        # One of the three totals may have been edited alone.
        total = sorted((row.sgprsNumAll, row.sgprsNumAll2, kernel.usage.sgprs or 0))[1]
        amounts = {
            "vgprs": dict.fromkeys(("vgprsNum", "vgprsNum2", "vgprsNum3"), amount),
            "sgprs": dict.fromkeys(("sgprsNumAll", "sgprsNumAll2"), amount)
            | {"sgprsNum": max(amount - (total - row.sgprsNum), 0)},
            "lds": {"localSize": amount},
            "scratch": {"scratchBufferSize": granules.divide_up(amount, 4)},
        }
        yield from (Copy(self.child(name), value) for name, value in amounts[resource].items())
        rsrc2 = self.child("COMPUTE_PGM_RSRC2")
        if resource == "lds":
            yield Copy(field_of(rsrc2, "LDS_SIZE"), granules.lds_field(kernel.require_gpu(), amount))
        if resource == "scratch" and bool(amount) != bool(row.scratchBufferSize):
            yield Copy(field_of(rsrc2, "SCRATCH_EN"), int(amount > 0))


class KernelBinary(KernelPart):
    about = "One kernel: a stub, its amd_kernel_code_t and its code."
    is_elastic = True

    def __init__(self, parent: Node, name: str, offset: int, size: int) -> None:
        super().__init__(parent, f"{name}.binary", offset, size)
        self.kernel_name = self._name = name

    def decode(self) -> Iterable[Node]:
        stub_size = int.from_bytes(self.read(self.offset, 4, "hsaTextOffset"), "little")
        if not 4 <= stub_size <= self.size - KERNEL_CODE.size:
            complaint = f"is {stub_size}, which leaves no room for amd_kernel_code_t in {self.size} bytes"
            raise DecodeError(f"hsaTextOffset at offset 0x{self.offset:x} {complaint}.")
        yield Stub(self) if stub_size == _STUB.size else Blob(self, "stub", self.offset, stub_size, _STUB_ABOUT)
        header = KernelCode(self, self._name, self.offset + stub_size)
        yield header
        yield code_node(
            self, "code", header.end, self.end - header.end, kernel=self._name, address=header.size, wave32=False
        )


class StubbedKernel(Kernel):
    code_object: Envelope

    def __init__(self, parent: Node, container: Envelope, binary: KernelBinary) -> None:
        super().__init__(parent, container, binary.kernel_name or "", binary.offset, binary.size)
        self._stub, self._header, self._code = map(binary.child, ("stub", f"{self.name}.kd", "code"))

    def read_usage(self) -> Usage:
        usage = self._header.usage if isinstance(self._header, KernelCode) else Usage(self.name)
        code_size = self._code.size if self._code else None
        return usage._replace(workgroup_size=self.code_object.required_group_size(self.name), code_size=code_size)

    def parts(self) -> Mapping[str, Node | None]:
        return {"descriptor": self._header, **self.code_object.kernel_parts(self.name), "code": self._code}

    def presets(self) -> Sequence[Preset] | None:
        if not isinstance(self._header, KernelCode) or self.gpu is None:
            return None
        return hsa_presets(self.gpu, self._header.row.COMPUTE_PGM_RSRC2, self._header.row.kernel_code_properties)

    def code_copies(self) -> Iterable[Copy]:
        if isinstance(self._stub, Stub) and isinstance(self._code, Code):
            yield Copy(self._stub.child("instrsNum"), self._code.row_count)

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        for record in (self._header, self._stub):
            if isinstance(record, KernelCode | Stub):
                yield from record.copies(self, resource, amount)
