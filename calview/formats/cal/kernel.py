"""What a CAL program uses, and every place that says so."""

from collections.abc import Iterable, Mapping

from calview.core.node import Node
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.layout import NoteType
from calview.formats.image import CodeObject
from calview.formats.kernel import Copy, Kernel, Resource, Usage
from calview.formats.pairs import read_pairs
from calview.gpu import granules
from calview.gpu.processors import Gpu

_COMPUTE_PGM_RSRC2 = 0x2E13
_NUM_THREAD_PER_GROUP = 0x80000006
_GROUP_SIZE = (0x8000001C, 0x8000001D, 0x8000001E)
_WAVEFRONT_SIZE, _NUM_GPR_USED, _LDS_SIZE_USED = 0x80000078, 0x80000080, 0x80000082
_NUM_VGPRS, _NUM_SGPRS, _SCRATCH_SIZE = 0x80001041, 0x80001042, 0x80001045
_CS_MAX_SCRATCH_REGS = 0x80000002
_SCRATCH_REGISTER_SIZE = 16
_TERASCALE_GPRS, _TERASCALE_LDS = 128, 32 * 1024


def usage_of(name: str, encoding: Encoding | None) -> Usage:
    note = encoding.proginfo if encoding else None
    if encoding is None or note is None:
        return Usage(name)
    values = dict(read_pairs(note.payload))
    gpu, code = encoding.gpu, encoding.code
    x, y, z = (values.get(key, 0) for key in _GROUP_SIZE)
    usage = Usage(
        name,
        wave_size=values.get(_WAVEFRONT_SIZE),
        workgroup_size=x * max(y, 1) * max(z, 1) or values.get(_NUM_THREAD_PER_GROUP),
        code_size=code.size if code else None,
    )
    lds = values.get(_LDS_SIZE_USED)
    if _NUM_VGPRS not in values:
        field = _gpr_field(encoding)
        gprs = int(field.text) if field else values.get(_NUM_GPR_USED)
        scratch = values.get(_CS_MAX_SCRATCH_REGS)
        return usage._replace(
            vgprs=gprs, vgprs_allocated=gprs, lds=lds and 4 * lds, scratch=scratch and _SCRATCH_REGISTER_SIZE * scratch
        )
    vgprs, sgprs, scratch = values[_NUM_VGPRS], values.get(_NUM_SGPRS), values.get(_SCRATCH_SIZE)
    usage = usage._replace(vgprs=vgprs, sgprs=sgprs, lds=lds, scratch=scratch and 4 * scratch)
    if gpu is None or gpu.is_terascale:
        return usage
    return usage._replace(
        wave_size=usage.wave_size or 64,
        vgprs_allocated=granules.vgprs_allocated(gpu, False, granules.vgpr_field(gpu, False, vgprs)),
        sgprs_allocated=None if sgprs is None else granules.sgprs_allocated(gpu, granules.sgpr_field(gpu, sgprs)),
    )


def _gpr_field(encoding: Encoding) -> Node | None:
    """NUM_GPRS of whichever SQ_PGM_RESOURCES register the stage has."""
    pairs = encoding.proginfo.children if encoding.proginfo else ()
    fields = (pair.child("NUM_GPRS") for pair in pairs if pair.name.startswith("SQ_PGM_RESOURCES"))
    return next(filter(None, fields), None)


class CalKernel(Kernel):
    def __init__(self, parent: Node, code_object: CodeObject, name: str, encoding: Encoding | None) -> None:
        place = encoding or code_object
        super().__init__(parent, code_object, name, place.offset, place.size if encoding else 0)
        self.encoding = encoding

    @property
    def gpu(self) -> Gpu | None:
        return self.encoding.gpu if self.encoding else super().gpu

    def read_usage(self) -> Usage:
        return usage_of(self.name, self.encoding)

    def parts(self) -> Mapping[str, Node | None]:
        return {"proginfo": self.encoding.proginfo, "code": self.encoding.code} if self.encoding else {}

    def _stored(self, key: int, field: str = "") -> Node | None:
        pair = self.encoding.proginfo.pair(key) if self.encoding and self.encoding.proginfo else None
        return pair.child(field) if pair and field else pair

    def _named(self, register: str, field: str) -> Node | None:
        pair = self.encoding.proginfo.child(register) if self.encoding and self.encoding.proginfo else None
        return pair and pair.child(field)

    @property
    def _is_gcn(self) -> bool:
        return self._stored(_NUM_VGPRS) is not None

    def limit(self, resource: Resource) -> int:
        if self._is_gcn:
            return super().limit(resource)
        return {"vgprs": _TERASCALE_GPRS, "lds": _TERASCALE_LDS}.get(resource, 0xFFFFFFFF)

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        assert self.encoding is not None
        dwords = granules.divide_up(amount, 4)
        note = self.encoding.note(NoteType.SCRATCH_BUFFERS)
        scratch_note = note and note.child("0")
        if not self._is_gcn:
            registers = granules.divide_up(amount, _SCRATCH_REGISTER_SIZE)
            return {
                "vgprs": [Copy(_gpr_field(self.encoding), amount), Copy(self._stored(_NUM_GPR_USED), amount)],
                "lds": [Copy(self._stored(_LDS_SIZE_USED), dwords), Copy(self._named("SQ_LDS_ALLOC", "SIZE"), dwords)],
                "scratch": [Copy(self._stored(_CS_MAX_SCRATCH_REGS), registers), Copy(scratch_note, registers)],
            }.get(resource, [])
        if resource == "lds":
            blocks = granules.lds_field(gpu := self.require_gpu(), amount)
            size = granules.lds_allocated(gpu, blocks)
            return [
                Copy(self._stored(_LDS_SIZE_USED), size),
                Copy(self._stored(_COMPUTE_PGM_RSRC2, "LDS_SIZE"), blocks),
            ]
        if resource == "scratch":
            enable = self._stored(_COMPUTE_PGM_RSRC2, "SCRATCH_EN")
            return [
                Copy(self._stored(_SCRATCH_SIZE), dwords),
                Copy(scratch_note, dwords),
                Copy(enable, int(amount > 0)),
            ]
        return [Copy(self._stored(_NUM_VGPRS if resource == "vgprs" else _NUM_SGPRS), amount)]
