"""A kernel as a view: what it uses, and links to its parts, wherever the format keeps them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from calview.core.codecs import UNSIGNED, parse_integer
from calview.core.errors import CalviewError, EditError
from calview.core.groups import Link
from calview.core.node import Fact, Node, Write
from calview.core.text import counted, printable, shorten
from calview.formats.demangling import demangle, plain_name, spellings_of
from calview.formats.image import CodeObject, KernelPart
from calview.gpu import granules
from calview.gpu.occupancy import Occupancy, Padded, occupancy
from calview.gpu.processors import Gpu

Resource = Literal["vgprs", "sgprs", "lds", "scratch"]


class Wording(NamedTuple):
    one: str
    unit: str
    about: str


RESOURCES: dict[Resource, Wording] = {
    "vgprs": Wording("VGPR", "VGPRs", "Vector registers that each work-item uses."),
    "sgprs": Wording("SGPR", "SGPRs", "Scalar registers that each wave uses."),
    "lds": Wording("byte of LDS", "bytes of LDS", "Bytes of local data share that each work-group has from the start."),
    "scratch": Wording(
        "byte of scratch", "bytes of scratch", "Bytes of private memory that each work-item has from the start."
    ),
}
_VOCABULARY = "vgprs sgprs lds scratch bytes allocated descriptor metadata header image proginfo registers code amdil"


class Usage(NamedTuple):
    """What a kernel needs. None stands for what the file does not say."""

    name: str
    vgprs: int | None = None
    agprs: int | None = None
    sgprs: int | None = None
    vgprs_allocated: int | None = None
    agprs_allocated: int | None = None
    sgprs_allocated: int | None = None
    vgpr_spills: int | None = None
    sgpr_spills: int | None = None
    lds: int | None = None
    scratch: int | None = None
    wave_size: int | None = None
    workgroup_size: int | None = None
    """The required size, or else the largest allowed."""
    wgp_mode: bool = False
    dynamic_stack: bool = False
    """The kernel recurses or calls through pointers, so the runtime adds a stack to `scratch`."""
    code_size: int | None = None
    size_is_required: bool = False
    """Whether every launch must have work-groups of `workgroup_size`."""


def amounts_in_words(usage: object) -> str:
    """Of anything that has the resources as attributes."""
    amounts = ((getattr(usage, resource), wording) for resource, wording in RESOURCES.items())
    return ", ".join(f"{amount} {words.one if amount == 1 else words.unit}" for amount, words in amounts if amount)


class Copy(NamedTuple):
    """One stored copy of a fact, and the number that it should hold."""

    node: Node | None
    value: int


class Kernel(KernelPart):
    about = "A kernel: what it uses, and where its parts are."
    is_view = True

    def __init__(self, parent: Node, code_object: CodeObject, name: str, offset: int, size: int) -> None:
        super().__init__(parent, name, offset, size)
        self.code_object = code_object
        self.kernel_name = name
        if (plain := plain_name(name)) != name:
            self.aliases = (plain,)

    def read_usage(self) -> Usage:
        return self.code_object.usages()[self.index]

    def parts(self) -> Mapping[str, Node | None]:
        """The nodes to link to, by the link's name."""
        raise NotImplementedError

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        """Every place that stores `resource`, and what it must hold for `amount`."""
        raise NotImplementedError

    def add_entry(self, resource: Resource, amount: int) -> Sequence[Write]:
        """Where a format leaves an amount of 0 out, what to write to state another."""
        return ()

    @property
    def compute_rsrc2(self) -> int | None:
        """COMPUTE_PGM_RSRC2, which says what a wave starts with. None where the driver or the pipeline decides that."""
        return None

    def limit(self, resource: Resource) -> int:
        gpu = self.gpu
        if gpu is None or (resource == "scratch" and gpu.is_terascale):
            return 0xFFFFFFFF
        if resource == "scratch":
            return granules.max_scratch(gpu, self.usage.wave_size != 64 and gpu.generation >= 10)
        return {"vgprs": granules.max_vgprs, "sgprs": granules.max_sgprs, "lds": granules.max_lds}[resource](gpu)

    @property
    def gpu(self) -> Gpu | None:
        return self.code_object.gpu

    def require_gpu(self) -> Gpu:
        if self.gpu is None:
            raise EditError(
                "The units of this depend on the GPU, which the file does not settle. "
                "Give it with --gpu, or choose it in the explorer."
            )
        return self.gpu

    @cached_property
    def usage(self) -> Usage:
        try:
            return self.read_usage()
        except CalviewError:
            return Usage(self.name)

    @property
    def occupancy(self) -> Occupancy | None:
        return occupancy_of(self.gpu, self.usage)

    @property
    def label(self) -> str:
        return printable(demangle(self.name)) + (f"@{self.ordinal}" if self.ordinal > 1 else "")

    @property
    def summary(self) -> str:
        words = amounts_in_words(self.usage)
        return words.replace("VGPR", "GPR") if self.gpu and self.gpu.is_terascale else words

    def long_names(self) -> Iterable[str]:
        return spellings_of(self.name)

    def searched_texts(self) -> Iterable[str]:
        return (demangle(self.name),)

    def may_hold(self, word: str) -> bool:
        return word in _VOCABULARY

    def facts(self) -> Iterable[Fact]:
        if demangle(self.name) != self.name:
            yield Fact("Symbol", self.name)

    def decode(self) -> Iterable[Node]:
        for resource in RESOURCES:
            if getattr(self.usage, resource) is not None:
                yield Amount(self, resource)
        for name, part in self.parts().items():
            if part is not None:
                yield Link(self, name, part)


class Amount(Node):
    """A fact that the file stores more than once. Setting it writes every copy."""

    is_view = True
    editable = True

    def __init__(self, kernel: Kernel, resource: Resource) -> None:
        about = f"{RESOURCES[resource].about} Setting it here updates every copy in the file."
        super().__init__(kernel, resource, kernel.offset, 0, about)
        self.kernel = kernel
        self.resource = resource
        if copies := self.stored_in():
            self.offset, self.size = copies[0].offset, copies[0].size

    def stored_in(self) -> list[Node]:
        try:
            return [copy.node for copy in self.kernel.copies(self.resource, self.value) if copy.node is not None]
        except EditError:
            return []

    @property
    def value(self) -> int:
        return int(getattr(self.kernel.usage, self.resource))

    @property
    def text(self) -> str:
        return str(self.value)

    @property
    def spans(self) -> Sequence[tuple[int, int]]:
        return [span for copy in self.stored_in() for span in copy.spans]

    @property
    def leads_to(self) -> Node | None:
        return next(iter(self.stored_in()), None)

    @property
    def summary(self) -> str:
        if self.resource in ("lds", "scratch"):
            return "bytes" + ", and a dynamic stack" * (self.resource == "scratch" and self.kernel.usage.dynamic_stack)
        allocated = getattr(self.kernel.usage, f"{self.resource}_allocated")
        return f"{allocated} allocated" if allocated not in (None, self.value) else ""

    @property
    def allowed(self) -> str:
        return f"0 to {self.kernel.limit(self.resource)}"

    def facts(self) -> Iterable[Fact]:
        for copy in self.stored_in():
            yield Fact("Stored in", f"{copy.brief_path} = {copy.text}", copy.path)

    def encode(self, text: str) -> Sequence[Write]:
        amount = parse_integer(text)
        if amount is None or not 0 <= amount <= self.kernel.limit(self.resource):
            complaint = "is not a whole number" if amount is None else "does not fit"
            raise EditError(f"'{shorten(text.strip(), 40)}' {complaint}: the range is {self.allowed}.")
        if amount == self.value:
            return []
        copies = [(node, value) for node, value in self.kernel.copies(self.resource, amount) if node is not None]
        added = self.kernel.add_entry(self.resource, amount) if amount else ()
        if not copies and not added:
            raise EditError("The file has no field that stores this.")
        return [*(write for node, value in copies for write in node.encode(str(value))), *added]

    def holds(self, text: str) -> bool:
        return UNSIGNED.parse(text, 64) == self.value

    def consequence(self, before: Node) -> str:
        old = before.kernel.occupancy if isinstance(before, Amount) else None
        new = self.kernel.occupancy
        if old is None or new is None:
            return ""
        change = f"stays {new.waves}" if old.waves == new.waves else f"{old.waves} → {new.waves}"
        return f"occupancy {change} {'wave' if new.waves == 1 else 'waves'} per SIMD"


def occupancy_of(
    gpu: Gpu | None, usage: Usage, workgroup_size: int | None = None, dynamic_lds: int = 0
) -> Occupancy | None:
    """An upper bound, by what is allocated. None for TeraScale, and where the file says too little."""
    if gpu is None or usage.vgprs_allocated is None or usage.wave_size is None:
        return None
    wave_size, sgprs = usage.wave_size, usage.sgprs_allocated or usage.sgprs or 0
    return occupancy(
        gpu,
        vgprs=_need(usage.vgprs, usage.vgprs_allocated, granules.vgpr_granule(gpu, wave_size == 32)),
        sgprs=_need(usage.sgprs, sgprs, granules.sgpr_granule(gpu)) if granules.has_sgpr_field(gpu) else sgprs,
        lds=(usage.lds or 0) + dynamic_lds,
        workgroup_size=workgroup_size or usage.workgroup_size or wave_size,
        wave_size=wave_size,
        wgp_mode=usage.wgp_mode,
        size_is_required=workgroup_size is not None or usage.size_is_required,
    )


def _need(count: int | None, allocated: int, granule: int) -> int | Padded:
    """It matters where in its last granule a count is: for the next step, and for one limit on SGPRs."""
    least = allocated - granule + 1
    if count is None or count >= allocated:
        return allocated
    return count if count >= least else Padded(least, allocated)


class Kernels(Node):
    about = "Every kernel, with what it uses and links to its parts."
    is_view = True
    is_transparent = True

    def __init__(self, code_object: CodeObject) -> None:
        super().__init__(code_object, "kernels", code_object.offset, 0)
        self._code_object = code_object

    @property
    def summary(self) -> str:
        return counted(sum(isinstance(child, Kernel) for child in self.children), "kernel")

    def decode(self) -> Iterable[Node]:
        return self._code_object.kernels(self)
