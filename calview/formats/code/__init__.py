"""Machine code and IL as nodes: a listing whose rows are instructions, whose children are bit fields."""

from collections.abc import Mapping

from calview.core.lazy import load
from calview.core.node import Node
from calview.formats.model.image import gpu_of
from calview.formats.model.listing import Code, Isa

IL_CAUTION = "changing IL does not change the machine code beside it"

_LISTINGS: dict[Isa, str] = {
    "gcn": "formats.code.gcn:GcnCode",
    "terascale": "formats.code.terascale:TeraScaleCode",
    "il": "formats.code.il:IlCode",
}


def code_node(
    parent: Node,
    name: str,
    offset: int,
    size: int,
    *,
    isa: Isa | None = None,
    kernel: str | None = None,
    address: int = 0,
    wave32: bool | None = None,
    labels: Mapping[int, str] | None = None,
) -> Code:
    """The listing for `isa`, or else for the instruction set of the GPU. Nothing is decoded yet."""
    gpu = gpu_of(parent)
    if gpu and not isa:
        isa = "terascale" if gpu.is_terascale else "gcn"
    code: Code = (load(_LISTINGS[isa]) if isa else Code)(parent, name, offset, size)
    code.kernel_name, code.address, code.wave32, code.labels = kernel, address, wave32, labels or {}
    return code
