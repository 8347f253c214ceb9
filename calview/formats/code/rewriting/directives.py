"""What the .amdhsa_kernel block of a source text says of a kernel's descriptor. The new code relies on it."""

from collections.abc import Iterator

from calview.core.codecs import parse_integer
from calview.core.errors import SourceError
from calview.core.node import Node
from calview.core.walking import walk
from calview.formats.model.kernel import Kernel
from calview.isa.gcn.statements import descriptors_in, spelt

_AMOUNTS = {"group_segment_fixed_size": "lds", "private_segment_fixed_size": "scratch"}
_USER_SGPRS = (
    *("private_segment_buffer", "dispatch_ptr", "queue_ptr", "kernarg_segment_ptr", "dispatch_id"),
    *("flat_scratch_init", "private_segment_size"),
)
# Register counts and the size of the prefetch are worked out from the code itself.
_FIELDS = {
    **{f"user_sgpr_{name}": f"ENABLE_SGPR_{name.upper()}" for name in _USER_SGPRS},
    **{f"system_sgpr_workgroup_id_{axis}": f"TGID_{axis.upper()}_EN" for axis in "xyz"},
    "user_sgpr_count": "USER_SGPR",
    "user_sgpr_kernarg_preload_length": "LENGTH",
    "user_sgpr_kernarg_preload_offset": "OFFSET",
    "enable_private_segment": "SCRATCH_EN",
    "system_sgpr_private_segment_wavefront_offset": "SCRATCH_EN",
    "system_sgpr_workgroup_info": "TG_SIZE_EN",
    "system_vgpr_workitem_id": "TIDIG_COMP_CNT",
    "float_round_mode_32": "ROUND_32",
    "float_round_mode_16_64": "ROUND_64",
    "float_denorm_mode_32": "DENORM_32",
    "float_denorm_mode_16_64": "DENORM_64",
    "dx10_clamp": "DX10_CLAMP",
    "ieee_mode": "IEEE_MODE",
    "fp16_overflow": "FP16_OVFL",
    "tg_split": "TG_SPLIT",
    "memory_ordered": "MEM_ORDERED",
    "forward_progress": "FWD_PROGRESS",
}
# The metadata or the host's code has these too, so the descriptor cannot follow by itself.
_FIXED = {
    "wavefront_size32": "ENABLE_WAVEFRONT_SIZE32",
    "workgroup_processor_mode": "WGP_MODE",
    "uses_dynamic_stack": "USES_DYNAMIC_STACK",
    "kernarg_size": "kernarg_size",
}


class Directives:
    def __init__(self, kernel: Kernel | None, text: str) -> None:
        self.steps: list[tuple[str, str]] = []
        """The (path, value) edits that make the descriptor agree."""
        self._unread: list[str] = []
        self._is_passed_over = ".amd_kernel_code_t" in text
        if kernel is None or ".amdhsa_kernel" not in text:
            return
        lines, descriptor = text.split("\n"), kernel.parts().get("descriptor")
        block = descriptors_in(lines).get(spelt(kernel.name).strip('"'))
        if not block or descriptor is None or not descriptor.name.endswith(".kd"):
            self._is_passed_over = True
            return
        fields = {node.name: node for node in walk(descriptor)}
        for line in block[1:-1]:
            directive, *value = line.partition(";")[0].partition("//")[0].split() or [""]
            name = directive.removeprefix(".amdhsa_")
            node = kernel.child(_AMOUNTS[name]) if name in _AMOUNTS else fields.get((_FIELDS | _FIXED).get(name, ""))
            if node is not None and isinstance(node.value, int):
                self._follow(name, node, node.value, parse_integer("".join(value)))

    def _follow(self, name: str, node: Node, old: int, new: int | None) -> None:
        if new is None:
            self._unread.append(node.name)
        elif name not in _FIXED:
            self.steps += [(node.path, str(new))] if new != old else []
        elif new > old > 0 if name == "kernarg_size" else new != old:
            raise SourceError(
                f"The text has .amdhsa_{name} {new}, and this kernel has {old}, so it is launched in another way. If "
                "the code suits it all the same, delete that line."
            )

    def remarks(self) -> Iterator[str]:
        if self._is_passed_over:
            yield "the descriptor's directives were not read, so set lds and scratch if they differ"
        if self._unread:
            yield f"the text gives {', '.join(self._unread)} by an expression, which was not read"
