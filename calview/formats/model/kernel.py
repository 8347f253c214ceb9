"""A kernel as a view: what it uses, and links to its parts, wherever the format keeps them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from calview.core.codecs import UNSIGNED, parse_integer
from calview.core.errors import CalviewError, EditError
from calview.core.groups import Link
from calview.core.node import Fact, Node, Write
from calview.core.text import printable, shorten
from calview.formats.model.arguments import Argument, ArgumentList
from calview.formats.model.demangling import demangle, plain_name, spellings_of
from calview.formats.model.image import GpuScope, KernelPart
from calview.formats.model.usage import RESOURCES, Resource, Usage, amounts_in_words, occupancy_of
from calview.gpu import granules
from calview.gpu.occupancy import Occupancy
from calview.gpu.processors import Gpu
from calview.gpu.wave_start import Preset

_VOCABULARY = "vgprs sgprs lds scratch bytes allocated descriptor metadata header image proginfo registers code amdil"


class Copy(NamedTuple):
    """One stored copy of a fact, and the number that it should hold."""

    node: Node | None
    value: int


class Kernel(KernelPart):
    about = "A kernel: what it uses, and where its parts are."
    counts_special_sgprs = True
    """Whether its count of SGPRs must cover VCC, flat scratch and the xnack mask, or the driver adds those."""
    is_view = True

    def __init__(self, parent: Node, code_object: GpuScope, name: str, offset: int, size: int) -> None:
        super().__init__(parent, name, offset, size)
        self.code_object = code_object
        self.kernel_name = name
        if (plain := plain_name(name)) != name:
            self.aliases = (plain,)

    def read_usage(self) -> Usage:
        raise NotImplementedError

    def parts(self) -> Mapping[str, Node | None]:
        """The nodes to link to, by the link's name."""
        raise NotImplementedError

    @property
    def code(self) -> Node | None:
        """As among its `parts`, without making the others."""
        return self.parts().get("code")

    def arguments(self) -> Sequence[Argument] | None:
        """None where the file does not list them."""
        metadata = self.parts().get("metadata")
        return metadata.arguments() if isinstance(metadata, ArgumentList) else None

    def presets(self) -> Sequence[Preset] | None:
        """What a wave's registers hold as it starts. None where the file does not say."""
        return None

    @property
    def must_end(self) -> bool:
        """False for a shader that the driver may join to an epilogue."""
        return True

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        """Every place that stores `resource`, and what it must hold for `amount`."""
        raise NotImplementedError

    def vector_counts(self, vgprs: int, agprs: int) -> Iterator[tuple[Node | None, int]]:
        """What must be at least so much, and be raised in this order, for code that names so many registers."""
        metadata = self.parts().get("metadata")
        yield metadata and metadata.child(".agpr_count"), agprs
        yield self.child("vgprs"), max(vgprs, agprs)

    def code_copies(self) -> Iterable[Copy]:
        """The fields that tell where its code lies or how long it is, and what each should hold."""
        return ()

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
        launch = self.code_object.launch
        return occupancy_of(self.gpu, launch.applied(self.usage) if launch else self.usage)

    @property
    def label(self) -> str:
        return printable(demangle(self.name)) + (f"@{self.ordinal}" if self.ordinal > 1 else "")

    @property
    def summary(self) -> str:
        words = amounts_in_words(self.usage)
        if (launch := self.code_object.launch) and launch.lds:
            words += f", {launch.lds} bytes of LDS at launch"
        return words.replace("VGPR", "GPR") if self.gpu and self.gpu.is_terascale else words

    def long_names(self) -> Iterable[str]:
        source_name = self.code_object.source_names.get(self.name)
        return [*spellings_of(self.name), *filter(None, [source_name])]

    def searched_texts(self) -> Iterable[str]:
        return (demangle(self.name),)

    def may_hold(self, word: str) -> bool:
        return word in _VOCABULARY

    def facts(self) -> Iterable[Fact]:
        if demangle(self.name) != self.name:
            yield Fact("Symbol", self.name)
        if launch := self.code_object.launch:
            yield Fact("Launch", str(launch))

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
        if resource == "vgprs" and kernel.gpu and kernel.gpu.is_terascale:
            self.aliases = ("gprs",)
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
            return "bytes" + (
                ", and a dynamic stack" if self.resource == "scratch" and self.kernel.usage.dynamic_stack else ""
            )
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
