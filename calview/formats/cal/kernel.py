"""What a CAL program uses, and every place that says so."""

from collections.abc import Iterable, Mapping, Sequence

from calview.core.bitfields import BitField
from calview.core.node import Node
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.layout import (
    GCN_LDS_KEY_UNIT,
    GCN_SCRATCH_UNIT,
    TERASCALE_GPRS,
    TERASCALE_SCRATCH_UNIT,
    NoteType,
)
from calview.formats.cal.proginfo import USER_ELEMENT_COUNT, USER_ELEMENT_KEYS
from calview.formats.model.code_object import CodeObject
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.pairs import Pair, read_pairs
from calview.formats.model.usage import Resource, Usage
from calview.gpu import granules
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.registers import hardware_register
from calview.gpu.wave_start import Preset, system_presets

_COMPUTE_PGM_RSRC2, _SQ_LDS_ALLOC = 0x2E13, 0xA23A
_PROGRAM_REGISTERS = range(0xA210, 0xA240)
_NUM_THREAD_PER_GROUP = 0x80000006
_GROUP_SIZE = (0x8000001C, 0x8000001D, 0x8000001E)
_WAVEFRONT_SIZE, _NUM_GPR_USED, _LDS_SIZE_USED = 0x80000078, 0x80000080, 0x80000082
_NUM_VGPRS, _NUM_SGPRS, _SCRATCH_SIZE = 0x80001041, 0x80001042, 0x80001045
_CS_MAX_SCRATCH_REGS = 0x80000002
_SLOT_PREFIXES = {"IMM_CONST_BUFFER": "cb", "IMM_UAV": "uav", "IMM_SAMPLER": "sampler", "IMM_RESOURCE": "resource"}
_TERASCALE_LDS = 32 * 1024
_SPI_COMPUTE_INPUT_CNTL, _BOTH_IDS = 0xA1BA, 0b111
"""TID_IN_GROUP_ENA and TGID_ENA, with DISABLE_INDEX_PACK so that each axis has a channel of its own."""
_TERASCALE_IDS = (Preset("R", 0, 1, "workitem_id"), Preset("R", 1, 1, "workgroup_id"))


def usage_of(name: str, encoding: Encoding | None) -> Usage:
    if encoding is None or encoding.proginfo is None:
        return Usage(name)
    values = _values_of(encoding)
    gpu, code = encoding.gpu, encoding.code
    x, y, z = (values.get(key, 0) for key in _GROUP_SIZE)
    usage = Usage(
        name,
        wave_size=values.get(_WAVEFRONT_SIZE),
        workgroup_size=x * max(y, 1) * max(z, 1) or values.get(_NUM_THREAD_PER_GROUP),
        code_size=code.size if code else None,
        # A kernel that takes any size has 256 in X, and 0 in Y and Z.
        size_is_required=x * y * z > 0,
    )
    lds = values.get(_LDS_SIZE_USED)
    if _NUM_VGPRS not in values:
        gprs = _terascale_gprs(gpu, values)
        scratch = values.get(_CS_MAX_SCRATCH_REGS)
        return usage._replace(
            vgprs=gprs, vgprs_allocated=gprs, lds=lds and 4 * lds, scratch=scratch and TERASCALE_SCRATCH_UNIT * scratch
        )
    vgprs, sgprs, scratch = values[_NUM_VGPRS], values.get(_NUM_SGPRS), values.get(_SCRATCH_SIZE)
    usage = usage._replace(vgprs=vgprs, sgprs=sgprs, lds=lds, scratch=scratch and GCN_SCRATCH_UNIT * scratch)
    if gpu is None or gpu.is_terascale:
        return usage
    return usage._replace(
        lds=lds and lds * granules.lds_granule(gpu) // GCN_LDS_KEY_UNIT,
        wave_size=usage.wave_size or 64,
        vgprs_allocated=granules.vgprs_allocated(gpu, False, granules.vgpr_field(gpu, False, vgprs)),
        sgprs_allocated=None if sgprs is None else granules.sgprs_allocated(gpu, granules.sgpr_field(gpu, sgprs)),
    )


def _values_of(encoding: Encoding | None) -> dict[int, int]:
    return dict(read_pairs(encoding.proginfo.payload)) if encoding and encoding.proginfo else {}


def _builtin_field(gpu: Gpu, key: int, name: str) -> BitField | None:
    """Never through `Names`: what a kernel uses does not depend on what the user calls things."""
    register = hardware_register(gpu, key)
    return next((field for field in register.fields if field.name == name), None) if register else None


def _resources_key(gpu: Gpu, values: Mapping[int, int]) -> int | None:
    """Whichever SQ_PGM_RESOURCES register the stage has."""
    return next((key for key in values if key in _PROGRAM_REGISTERS and _builtin_field(gpu, key, "NUM_GPRS")), None)


def _terascale_gprs(gpu: Gpu | None, values: Mapping[int, int]) -> int | None:
    if gpu and (key := _resources_key(gpu, values)) and (field := _builtin_field(gpu, key, "NUM_GPRS")):
        return field.extract(values[key])
    return values.get(_NUM_GPR_USED)


def _user_data_name(gpu: Gpu, kind: int, slot: int) -> str:
    register = Names().lookup(gpu, USER_ELEMENT_KEYS[0])
    name = (register.codec.meaning(kind) if register else "") or f"user data of kind {kind}"
    return f"{_SLOT_PREFIXES[name]}{slot}" if name in _SLOT_PREFIXES else name


class CalKernel(Kernel):
    counts_special_sgprs = False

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

    @property
    def code(self) -> Node | None:
        return self.encoding.code if self.encoding else None

    def presets(self) -> Sequence[Preset] | None:
        rsrc2, gpu = self.compute_rsrc2, self.gpu
        if gpu and gpu.is_terascale:
            has_ids = _values_of(self.encoding).get(_SPI_COMPUTE_INPUT_CNTL, 0) & _BOTH_IDS == _BOTH_IDS
            return _TERASCALE_IDS if has_ids and gpu.family in ("evergreen", "cayman") else None
        if rsrc2 is None or gpu is None:
            return None
        values, presets = _values_of(self.encoding), []
        for key in USER_ELEMENT_KEYS[: values.get(USER_ELEMENT_COUNT, 0)]:
            kind, slot, first, count = (values.get(key + part, 0) for part in range(4))
            if count and first + count <= granules.addressable_sgprs(gpu):
                presets.append(Preset("s", first, count, _user_data_name(gpu, kind, slot)))
        return [*presets, *system_presets(gpu, rsrc2)]

    @property
    def compute_rsrc2(self) -> int | None:
        return _values_of(self.encoding).get(_COMPUTE_PGM_RSRC2) if self._is_gcn else None

    @property
    def _is_gcn(self) -> bool:
        return bool(self._pairs(_NUM_VGPRS))

    def limit(self, resource: Resource) -> int:
        if self._is_gcn:
            return super().limit(resource)
        return {"vgprs": TERASCALE_GPRS, "lds": _TERASCALE_LDS}.get(resource, 0xFFFFFFFF)

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        return self._gcn_copies(resource, amount) if self._is_gcn else self._terascale_copies(resource, amount)

    def _terascale_copies(self, resource: Resource, amount: int) -> list[Copy]:
        if resource == "scratch":
            return self._scratch_copies(_CS_MAX_SCRATCH_REGS, granules.divide_up(amount, TERASCALE_SCRATCH_UNIT))
        gpu = self.require_gpu()
        if resource == "lds":
            dwords = granules.divide_up(amount, 4)
            return self._whole(_LDS_SIZE_USED, dwords) + self._in_field(gpu, _SQ_LDS_ALLOC, "SIZE", dwords)
        key = _resources_key(gpu, _values_of(self.encoding))
        fields = [] if key is None else self._in_field(gpu, key, "NUM_GPRS", amount)
        return fields + self._whole(_NUM_GPR_USED, amount) if resource == "vgprs" else []

    def _gcn_copies(self, resource: Resource, amount: int) -> list[Copy]:
        # Every GCN family has these two fields of COMPUTE_PGM_RSRC2 in the same place.
        any_gcn = find_gpu("gfx6")
        if resource == "lds":
            blocks = granules.lds_field(self.require_gpu(), amount)
            field = self._in_field(any_gcn, _COMPUTE_PGM_RSRC2, "LDS_SIZE", blocks)
            return self._whole(_LDS_SIZE_USED, GCN_LDS_KEY_UNIT * blocks) + field
        if resource == "scratch":
            enable = self._in_field(any_gcn, _COMPUTE_PGM_RSRC2, "SCRATCH_EN", int(amount > 0))
            return self._scratch_copies(_SCRATCH_SIZE, granules.divide_up(amount, GCN_SCRATCH_UNIT)) + enable
        return self._whole(_NUM_VGPRS if resource == "vgprs" else _NUM_SGPRS, amount)

    def _scratch_copies(self, key: int, units: int) -> list[Copy]:
        note = self.encoding.note(NoteType.SCRATCH_BUFFERS) if self.encoding else None
        return [*self._whole(key, units), Copy(note and note.child("0"), units)]

    def _pairs(self, key: int) -> list[Pair]:
        return self.encoding.proginfo.pairs(key) if self.encoding and self.encoding.proginfo else []

    def _whole(self, key: int, value: int) -> list[Copy]:
        return [Copy(pair, value) for pair in self._pairs(key)]

    def _in_field(self, gpu: Gpu, key: int, name: str, code: int) -> list[Copy]:
        """Where the user's names hide the field or move it, the copy is the whole pair."""
        if (field := _builtin_field(gpu, key, name)) is None:
            return []
        return [
            Copy(pair.child(name), code)
            if any((shown.name, shown.mask) == (name, field.mask) for shown in pair.fields)
            else Copy(pair, field.insert(pair.code, code))
            for pair in self._pairs(key)
        ]
