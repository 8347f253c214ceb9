"""Which class reads each kind of operand and modifier in the opcode tables."""

from functools import cache

from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.layouts import Layout
from calview.isa.gcn.syntax import images, immediates, memory, modifiers, operands, packed
from calview.isa.gcn.syntax.base import Syntax, TableEntry

# Any other kind is a register class, such as v32.
_KINDS: dict[str, type[Syntax]] = {
    "vcc": operands.Vcc,
    "sdwa_mask": operands.SdwaMask,
    "dual_destination": operands.DualDestination,
    "matrix": operands.MatrixOperand,
    **dict.fromkeys(("dec", "hex", "imm", "optional"), immediates.Immediate),
    "branch": immediates.Branch,
    "constant": immediates.Constant,
    "long_constant": immediates.LongConstant,
    "attribute": immediates.Attribute,
    "slot": immediates.InterpolationSlot,
    "index_mode": immediates.IndexMode,
    "target": immediates.ExportTarget,
    "waitcnt": packed.WaitCounts,
    "depctr": packed.Dependencies,
    "delay": packed.Delay,
    "hwreg": packed.HardwareRegister,
    "sendmsg": packed.Message,
    "version": packed.Version,
    "swizzle": packed.Swizzle,
    "flag": modifiers.Flag,
    "setting": modifiers.Setting,
    "list": modifiers.BitList,
    **dict.fromkeys(modifiers.ENUMS, modifiers.Keyed),
    "omod": modifiers.OutputModifier,
    "dpp": modifiers.DppControl,
    "dpp8": modifiers.Dpp8,
    "dpp8_fi": modifiers.Dpp8FetchInactive,
    "buffer_address": memory.BufferAddress,
    "scalar_address": memory.ScalarAddress,
    "vector_address": memory.VectorAddress,
    "tensor_groups": memory.TensorGroups,
    "scalar_offset": memory.ScalarOffset,
    "added_offset": memory.AddedScalarOffset,
    "format": memory.BufferFormat,
    "hint": memory.TemporalHint,
    "export": memory.ExportSource,
    "image_data": images.ImageData,
    "image_address": images.ImageAddress,
    "open_address": images.OpenAddress,
}


@cache
def make_syntax(dialect: Dialect, layout: Layout, text: str) -> Syntax:
    """Opcodes share their pieces, and so share what those have already worked out."""
    spec = TableEntry.read(dialect, layout, text)
    return _KINDS.get(spec.kind, operands.RegisterOperand)(spec)
