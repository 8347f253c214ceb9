"""A kernel's resources: every stored copy must agree, and the hardware must have that much."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import EditError
from calview.core.node import Node
from calview.formats.hsa.early_kernel import EarlyKernel
from calview.formats.hsa.kernel import HsaKernel
from calview.formats.mesa.kernel import MesaKernel
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import RESOURCES, Resource
from calview.gpu import granules
from calview.reports.check.findings import Finding, Mend, Severity, was_edited

# These allocate in granules, and more than the count needs is only waste.
_ALLOCATIONS = ("VGPRS", "SGPRS", "LDS_SIZE", "EXTRA_LDS_SIZE", "WAVESIZE", "SCRATCH_EN")
# Setting the count moves this too, but it is no copy of the count, and has a rule of its own.
_FOLLOWERS = ("ACCUM_OFFSET",)
# The driver's back end settles the allocation after these are written, so a difference may be its own doing.
_DECLARED_LDS = ("hwLocalSize", "hwlocal")
_COUNTS = ("vgprs", "sgprs")
_LARGEST_SCRATCH = 1 << 24

_TOO_FEW = {
    "vgprs": "A wave gets only what is allocated, so code that uses the rest computes wrong results.",
    "sgprs": "A wave gets only what is allocated, so code that uses the rest may compute wrong results.",
    "lds": "A work-group gets only what is allocated, and accesses beyond that are lost.",
    "scratch": "A wave gets only what is allocated, so it will fault, or overwrite another's scratch.",
}
_DIFFERENT = {
    "vgprs": "Tools and the runtime will report a count that the hardware does not use.",
    "sgprs": "Tools and the runtime will report a count that the hardware does not use.",
    "lds": "Runtimes differ in the copy that they read, so the kernel may get too little LDS.",
    "scratch": "Runtimes differ in the copy that they read, so the kernel may get too little scratch.",
}


class _Stored(NamedTuple):
    node: Node
    held: int
    wanted: int

    @property
    def is_count(self) -> bool:
        return self.node.name not in _ALLOCATIONS + _FOLLOWERS

    def agrees(self, amount: int) -> bool:
        if self.node.name in _ALLOCATIONS:
            return self.held >= self.wanted
        # A size in bytes that `copies` would round up to a granule is as good unrounded.
        return self.held == self.wanted or self.held == amount < self.wanted

    def __str__(self) -> str:
        meaning = f" ({self.node.summary})" if self.node.name in _ALLOCATIONS and self.node.summary else ""
        return f"{self.node.brief_path} is {self.held}{meaning}"


def check_resources(kernel: Kernel, edited: Sequence[Node]) -> Iterator[Finding]:
    for resource in RESOURCES:
        amount = _stated_amount(kernel, resource)
        if amount is None:
            continue
        allocated = (kernel.usage.vgprs_allocated or 0) if resource == "vgprs" else 0
        if max(amount, allocated) > kernel.limit(resource):
            yield _beyond_hardware(kernel, resource, amount if amount > kernel.limit(resource) else allocated)
        else:
            yield from _disagreements(kernel, resource, amount, edited)


def _stated_amount(kernel: Kernel, resource: Resource) -> int | None:
    """Where one count of registers is 0, the usage gives the allocation, although another count may be there."""
    amount: int | None = getattr(kernel.usage, resource)
    if amount and resource in _COUNTS and amount == getattr(kernel.usage, f"{resource}_allocated"):
        counts = (copy.held for copy in _stored(kernel, resource, amount) if copy.wanted == amount and copy.held)
        return next(counts, amount)
    return amount


def _stored(kernel: Kernel, resource: Resource, amount: int) -> list[_Stored]:
    try:
        copies = list(kernel.copies(resource, amount))
    except EditError:
        return []
    numbers = ((node, _number_in(node), wanted) for node, wanted in copies if node is not None)
    return [_Stored(node, held, wanted) for node, held, wanted in numbers if held is not None]


def _number_in(node: Node) -> int | None:
    value = node.value
    if isinstance(value, str):
        return parse_integer(value)
    return int(value) if isinstance(value, int) else None


def _beyond_hardware(kernel: Kernel, resource: Resource, amount: int) -> Finding:
    holders = (copy.node.path for copy in _stored(kernel, resource, amount) if copy.held == copy.wanted)
    has = f"{kernel.gpu.name if kernel.gpu else 'the hardware'} has {kernel.limit(resource)}"
    message = f"The kernel asks for {amount} {RESOURCES[resource].unit}, but {has}, so it cannot be launched."
    return Finding(next(holders, f"{kernel.path}/{resource}"), "error", message, rule="hardware-limit")


def _disagreements(kernel: Kernel, resource: Resource, amount: int, edited: Sequence[Node]) -> Iterator[Finding]:
    # Under HSA the command processor fills in LDS_SIZE, whatever an old file has there.
    is_filled_in = isinstance(kernel, EarlyKernel) and not kernel.sets_lds_size
    # LLVM leaves SCRATCH_EN of a shader to Mesa.
    is_shader = isinstance(kernel, MesaKernel) and kernel.header is None
    ignored = _FOLLOWERS + (("LDS_SIZE",) if is_filled_in else ()) + (("SCRATCH_EN",) if is_shader else ())
    copies = [copy for copy in _stored(kernel, resource, amount) if copy.node.name not in ignored]
    leader = next((copy for copy in copies if was_edited(copy.node, edited)), None)
    if isinstance(kernel, EarlyKernel) and leader is None:
        # Assembly of that time, such as MIOpen's, often leaves a count at 0.
        copies = [copy for copy in copies if copy.held or not copy.is_count]
    wrong = [copy for copy in copies if not copy.agrees(amount)]
    spare = [copy for copy in copies if copy.node.name in _ALLOCATIONS and copy.held > copy.wanted]
    odd = wrong or (spare if leader else [])
    right = [copy for copy in copies if copy not in odd]
    if not odd:
        return
    first = leader if leader in odd and leader else odd[0]
    second = leader if leader in right else next((copy for copy in right if copy.held == amount), None)
    other = str(second or (right[0] if right else f"the kernel has {amount} {RESOURCES[resource].unit}"))
    severity, outcome = _verdict(kernel, resource, first, amount) if wrong else ("note", "The rest is unused.")
    mend = _mend(kernel, resource, amount, leader)
    yield Finding((leader or first).node.path, severity, f"{first}, but {other}. {outcome}", mend, "copies")


def _verdict(kernel: Kernel, resource: Resource, copy: _Stored, amount: int) -> tuple[Severity, str]:
    if copy.is_count:
        is_mild = resource in _COUNTS or copy.node.name in _DECLARED_LDS
        return "warning" if is_mild else "error", _DIFFERENT[resource]
    if copy.node.name == "SCRATCH_EN" and isinstance(kernel, HsaKernel | EarlyKernel):
        return "warning", "A wave is then not told where its scratch is, so code that uses it will go wrong."
    gpu = kernel.gpu
    if resource == "sgprs" and gpu and amount <= granules.sgprs_given(gpu, granules.sgprs_allocated(gpu, copy.held)):
        return "warning", "It fits only because the hardware rounds up to 16 SGPRs."
    return "error", _TOO_FEW[resource]


def _mend(kernel: Kernel, resource: Resource, amount: int, leader: _Stored | None) -> Mend:
    """The others follow the edited copy. With none, the amount that the kernel reports is taken to be meant."""
    if leader is not None and leader.held != leader.wanted:
        meant = _amount_meant(kernel, resource, leader)
        amount, leader = (amount, None) if meant is None else (meant, leader)
    copies = _stored(kernel, resource, amount)
    others = (copy for copy in copies if leader is None or copy.node.path != leader.node.path)
    return tuple((copy.node.path, str(copy.wanted)) for copy in others if copy.held != copy.wanted)


def _amount_meant(kernel: Kernel, resource: Resource, leader: _Stored) -> int | None:
    """The largest amount that the copy's value stands for. Formats say only how to go the other way."""
    path = leader.node.path

    def stored_as(amount: int) -> int:
        return next((copy.wanted for copy in _stored(kernel, resource, amount) if copy.node.path == path), -1)

    amounts = range(min(kernel.limit(resource), _LARGEST_SCRATCH) + 1)
    amount = bisect_right(amounts, leader.held, key=stored_as) - 1
    # A bit that only says "some scratch" stands for no amount.
    return amount if 0 <= amount < _LARGEST_SCRATCH and stored_as(amount) == leader.held else None
