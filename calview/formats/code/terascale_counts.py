"""Raising what a file declares for a TeraScale program, when an edit makes the program need more."""

from collections.abc import Iterator

from calview.core.bitfields import BitField
from calview.core.numbers import Number
from calview.formats.model.kernel import Kernel
from calview.formats.model.pairs import Pair
from calview.gpu.registers import hardware_register
from calview.isa.terascale import Needs

_STACK_SIZE_USED = 0x80000084
_KEY_UNITS = {"proginfo": 1, "registers": 4}
"""The parts of a kernel that hold pairs. LLVM's keys are addresses in bytes, and CAL's are in dwords."""


def _stack_fields(kernel: Kernel) -> Iterator[tuple[Number, BitField]]:
    """By key, so that it does not matter what the user calls them."""
    for name, unit in _KEY_UNITS.items():
        holder = kernel.parts().get(name)
        for pair in holder.children if holder and kernel.gpu else ():
            if not isinstance(pair, Pair) or pair.key is None or kernel.gpu is None:
                continue
            register = hardware_register(kernel.gpu, pair.key // unit)
            if pair.key == _STACK_SIZE_USED:
                yield pair, pair.layout
            elif register and register.name.startswith("SQ_PGM_RESOURCES"):
                yield from ((pair, field) for field in register.fields if field.name == "STACK_SIZE")


def raised_counts(kernel: Kernel | None, before: Needs, after: Needs) -> tuple[list[tuple[str, str]], list[str]]:
    """The (path, value) edits, and what to say of a count that has no field. A count is never lowered."""
    edits, remarks = [], []
    if after.gprs > before.gprs:
        amount = kernel.child("vgprs") if kernel else None
        if kernel is None or amount is None or not amount.stored_in():
            remarks.append(f"it now needs {after.gprs} GPRs, which the file does not state")
        elif after.gprs > (kernel.usage.vgprs or 0):
            edits.append((amount.path, str(after.gprs)))
    if after.stack > before.stack:
        fields = list(_stack_fields(kernel)) if kernel else []
        if not fields:
            remarks.append(f"it now needs a stack size of {after.stack}, which the file does not state")
        for pair, field in fields:
            own = next((child for child in pair.children if isinstance(child, Number) and child.layout == field), None)
            if after.stack > field.extract(pair.code):
                edits.append(
                    (own.path, str(after.stack)) if own else (pair.path, hex(field.insert(pair.code, after.stack)))
                )
    return edits, remarks
