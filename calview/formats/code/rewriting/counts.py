"""What a kernel states of its code, and that must follow a rewrite: register counts above all."""

from collections.abc import Iterable, Iterator

from calview.core.errors import EditError
from calview.core.node import Node
from calview.formats.code.function import Function
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.kernel import Amount, Kernel
from calview.formats.model.listing import Code
from calview.formats.model.usage import RESOURCES
from calview.gpu import granules
from calview.gpu.wave_start import has_architected_flat_scratch
from calview.isa.gcn.register_sets import VCC, RegisterSet, highest_in, whole_file

_MOST_SPECIAL_SGPRS = 6
Steps = Iterator[tuple[str, str]]
"""(path, value) edits."""


def special_sgprs(kernel: Kernel, named: RegisterSet, *, with_xnack: bool = True) -> tuple[int, str]:
    """Up to gfx9, some registers with names take the last of a wave's SGPRs: how many, and what they are."""
    gpu, code_object = kernel.gpu, kernel.code_object
    if gpu is None or not granules.has_sgpr_field(gpu) or not kernel.counts_special_sgprs:
        return 0, ""
    target = code_object.target if isinstance(code_object, CodeObject) else None
    if has_architected_flat_scratch(gpu) or named & whole_file("flat_scratch"):
        return 4 if gpu.generation < 8 else 6, "VCC and flat scratch"
    if with_xnack and target and target.xnack in ("on", "any") and "xnack" in gpu.features:
        return 4, "VCC and the xnack mask"
    return (2, "VCC") if named & VCC else (0, "")


def is_plainly_within(kernel: Kernel, named: RegisterSet) -> bool:
    usage = kernel.usage
    vgprs = (usage.vgprs or 0) - (usage.agprs or 0) - 3 if usage.agprs_allocated else usage.vgprs or 0
    has_room = highest_in(named, "v") < vgprs and highest_in(named, "s") + _MOST_SPECIAL_SGPRS < (usage.sgprs or 0)
    return has_room and not named & (whole_file("a") | VCC | whole_file("flat_scratch"))


def sequel_of(before: Function, after: Function) -> Steps:
    old, new = before.routine.named, after.routine.named
    has_more = any(highest_in(new, file) > highest_in(old, file) for file in "vas")
    if has_more or new & ~old & (VCC | whole_file("flat_scratch")):
        for kernel, named in _kernels_reaching(after):
            yield from _raised_counts(kernel, named, new & ~old)
    yield from _mended_copies(before, after)


def _kernels_reaching(function: Function) -> Iterator[tuple[Kernel, RegisterSet]]:
    """Each with the registers of all its code. A call through a pointer may reach any function.

    So may a kernel whose entry is not known, as LLVM's older PAL files have them.
    """
    holder, isa = function.code.nearest(CodeObject), function.routine.isa
    read: dict[int, tuple[RegisterSet, list[Code | None]]] = {}
    for kernel in [function.kernel] if function.kernel or holder is None else kernels_in(holder):
        if kernel is None:
            continue
        if not isinstance(code := kernel.code, Code):
            yield kernel, function.routine.named
            continue
        reached, named, is_open = {code.offset}, 0, False
        for listing in (waiting := [code]):
            if listing.offset not in read:
                one = function if listing.offset == function.code.offset else Function(listing, isa, None)
                read[listing.offset] = one.routine.named, [callee for _, callee in one.callees()]
            registers, callees = read[listing.offset]
            named, is_open = named | registers, is_open or None in callees
            waiting += {one.offset: one for one in callees if one and one.offset not in reached}.values()
            reached |= {one.offset for one in callees if one}
        if is_open or function.code.offset in reached:
            yield kernel, named | function.routine.named


def _raised_counts(kernel: Kernel, named: RegisterSet, added: RegisterSet) -> Steps:
    """Only for the kinds of register that the edit has added to. A count is never lowered."""
    if kernel.gpu is None:
        return
    vgprs, agprs, sgprs = (highest_in(named, file) + 1 for file in "vas")
    if added & (whole_file("s") | VCC | whole_file("flat_scratch")):
        extra = special_sgprs(kernel, named)[0] or (2 if named & VCC and kernel.counts_special_sgprs else 0)
        yield from _raised([(kernel.child("sgprs"), min(sgprs + extra, max(sgprs, kernel.limit("sgprs"))))])
    if added & (whole_file("v") | whole_file("a")):
        yield from _raised(kernel.vector_counts(vgprs, agprs))


def _raised(counts: Iterable[tuple[Node | None, int]]) -> Steps:
    has_changed = False
    for node, least in counts:
        if node is None or not isinstance(node.value, int) or (node.is_view and not node.stored_in()):
            continue
        if isinstance(node, Amount) and least > max(node.value, limit := node.kernel.limit(node.resource)):
            kind = RESOURCES[node.resource].unit
            raise EditError(f"{node.kernel.label} would need {least} {kind}, and can have at most {limit}.")
        # Setting a count writes its other copies, which a later one of these may have to put right.
        if has_changed := has_changed or least > node.value:
            yield node.path, str(max(least, node.value))


def _mended_copies(before: Function, after: Function) -> Steps:
    """A field that did not agree with the code before is left alone."""
    pairs: list[tuple[Node | None, Node | None]] = [(before.kernel, after.kernel)]
    if (old := _container_of(before.code)) and (new := _container_of(after.code)):
        pairs = list(zip(kernels_in(old), kernels_in(new), strict=False))
    for was, now in pairs:
        if isinstance(was, Kernel) and isinstance(now, Kernel):
            for (field, value), (same, new_value) in zip(was.code_copies(), now.code_copies(), strict=False):
                if field and same and field.value == value != new_value:
                    yield same.owner.path, str(new_value)


def _container_of(code: Code) -> CodeObject | None:
    """An OpenCL binary, which says things of its own about the kernels of the code object in it."""
    inner = code.nearest(CodeObject)
    return inner.parent.nearest(CodeObject) if inner and inner.parent else None
