"""What the registers of a hardware stage say that its shader uses. PAL, Mesa and amd_kernel_code_t all store them."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from calview.core.errors import EditError
from calview.core.node import Node
from calview.formats.hsa.descriptor import allocation
from calview.formats.model.kernel import Copy
from calview.formats.model.usage import Resource, Usage
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.gpu.registers import hardware_register

_NUM_THREAD = (0x2E07, 0x2E08, 0x2E09)
_COMPUTE_TMPRING_SIZE, _SPI_TMPRING_SIZE = 0x2E18, 0xA1BA


class Stage(NamedTuple):
    """Keys are dword addresses."""

    name: str
    rsrc1: int
    tmpring: int = _SPI_TMPRING_SIZE
    lds_field: str = "LDS_SIZE"

    @property
    def rsrc2(self) -> int:
        return self.rsrc1 + 1


COMPUTE = Stage("cs", 0x2E12, _COMPUTE_TMPRING_SIZE)
PIXEL = Stage("ps", 0x2C0A, lds_field="EXTRA_LDS_SIZE")
STAGES = (
    Stage("ls", 0x2D4A),
    Stage("hs", 0x2D0A),
    Stage("es", 0x2CCA),
    Stage("gs", 0x2C8A),
    Stage("vs", 0x2C4A),
    PIXEL,
    COMPUTE,
)
"""In the order of the pipeline, which is also that of PAL's pseudo-keys."""


def field_of(register: Node | None, name: str) -> Node | None:
    """A register that is there but lacks the field must stop an edit, or its copy would go stale."""
    if register is None:
        return None
    if (field := register.child(name)) is None:
        raise EditError(f"{register.label} holds a copy of this, but its fields are not known for this GPU.")
    return field


def sgpr_field(gpu: Gpu, rsrc1: int, count: int) -> int:
    """Iceland and Tonga have a bug that compilers avoid with one fixed, large allocation, so there it never shrinks."""
    field = granules.sgpr_field(gpu, count)
    return max(field, rsrc1 >> 6 & 15) if gpu.name in ("gfx802", "gfx805") else field


class StageRegisters(NamedTuple):
    """The register values of one shader for GCN or later. `wave_size` is None where the file does not say."""

    gpu: Gpu
    stage: Stage
    values: Mapping[int, int]
    wave_size: int | None

    def field(self, key: int, name: str) -> int | None:
        register = hardware_register(self.gpu, key) if key in self.values else None
        fields = register.fields if register else ()
        return next((field.extract(self.values[key]) for field in fields if field.name == name), None)

    @property
    def _lds_granule(self) -> int:
        return granules.lds_granule(self.gpu) * (2 if self.stage is PIXEL and self.gpu.generation >= 11 else 1)

    @property
    def _scratch_granule(self) -> int | None:
        """Bytes for each work-item in one unit of WAVESIZE."""
        return self.wave_size and (256 if self.gpu.generation >= 11 else 1024) // self.wave_size

    def usage(self, name: str) -> Usage:
        """Registers hold only granules, so what is used is given as what is allocated."""
        stage, rsrc1 = self.stage, self.values.get(self.stage.rsrc1)
        vgprs, sgprs = (None, None) if rsrc1 is None else allocation(self.gpu, rsrc1, self.wave_size == 32)
        vgprs = vgprs if self.wave_size else None
        lds, scratch = self.field(stage.rsrc2, stage.lds_field), self.field(stage.tmpring, "WAVESIZE")
        x, y, z = (self.values.get(key, 0) & 0xFFFF for key in _NUM_THREAD)
        return Usage(
            name,
            vgprs=vgprs,
            sgprs=sgprs,
            vgprs_allocated=vgprs,
            sgprs_allocated=sgprs,
            lds=lds and lds * self._lds_granule,
            scratch=scratch and self._scratch_granule and scratch * self._scratch_granule,
            wave_size=self.wave_size,
            workgroup_size=(x * max(y, 1) * max(z, 1) or None) if stage is COMPUTE else None,
            size_is_required=stage is COMPUTE and x > 0,
            wgp_mode=self.gpu.generation >= 10 and bool(self.field(stage.rsrc1, "WGP_MODE")),
        )

    def copies(self, node_of: Callable[[int], Node | None], resource: Resource, amount: int) -> Iterator[Copy]:
        """`node_of` finds a register's node by its key."""
        gpu, stage = self.gpu, self.stage
        if resource == "vgprs" and stage.rsrc1 in self.values:
            field = granules.vgpr_field(gpu, self._known(self.wave_size) == 32, amount)
            yield Copy(field_of(node_of(stage.rsrc1), "VGPRS"), field)
        if resource == "sgprs" and stage.rsrc1 in self.values and granules.has_sgpr_field(gpu):
            yield Copy(field_of(node_of(stage.rsrc1), "SGPRS"), sgpr_field(gpu, self.values[stage.rsrc1], amount))
        if resource == "lds" and self.field(stage.rsrc2, stage.lds_field) is not None:
            yield Copy(field_of(node_of(stage.rsrc2), stage.lds_field), granules.divide_up(amount, self._lds_granule))
        if resource == "scratch":
            if stage.tmpring in self.values:
                units = granules.divide_up(amount, self._known(self._scratch_granule))
                yield Copy(field_of(node_of(stage.tmpring), "WAVESIZE"), units)
            yield Copy(field_of(node_of(stage.rsrc2), "SCRATCH_EN"), int(amount > 0))

    @staticmethod
    def _known(by_wave_size: int | None) -> int:
        if by_wave_size is None:
            raise EditError("The units of this depend on the wave size, which the file does not state.")
        return by_wave_size
