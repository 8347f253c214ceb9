"""What all formats have in common."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from calview.core.codecs import Value
from calview.core.content import Splice
from calview.core.errors import CalviewError
from calview.core.lazy import load
from calview.core.leaves import Blob
from calview.core.node import Fact, Node, Write
from calview.formats.model.launch import Launch
from calview.formats.model.settings import settings_of
from calview.gpu.processors import Gpu

CHOOSE_A_GPU = "choose one with --gpu, or with p in the explorer"


class GpuScope(Node):
    """A part of a file that is meant for one GPU."""

    def stated_gpu(self) -> Gpu | None:
        """The GPU that the file itself names here."""
        return None

    @cached_property
    def gpu(self) -> Gpu | None:
        try:
            return settings_of(self).gpu or self.stated_gpu()
        except CalviewError:
            return None

    @property
    def launch(self) -> Launch | None:
        """How the kernel here is launched, if another file says so."""
        return None

    @property
    def source_names(self) -> Mapping[str, str]:
        """By the name of a kernel's symbol, the one that its metadata gives it, where the two differ."""
        return {}


def gpu_of(node: Node) -> Gpu | None:
    scope = node.nearest(GpuScope)
    return scope.gpu if scope else settings_of(node).gpu


class KernelPart(Node):
    """Belongs to one kernel."""

    kernel_name: str | None = None


def kernel_name_of(node: Node) -> str | None:
    names = (part.kernel_name for part in reversed(node.lineage()) if isinstance(part, KernelPart))
    return next(filter(None, names), None)


class Image(Node):
    """A whole file of some format, on disk or inside another."""

    is_folder = False
    """It has no bytes itself, and stands for the files beneath a folder."""
    is_member = False
    """It stands for one file of a folder or an archive, which is its first child."""

    @property
    def format(self) -> str:
        """Such as "CAL image" or "HSA V5"."""
        raise NotImplementedError

    def traits(self) -> Iterable[str]:
        """What follows the format in the one-line description."""
        return ()

    @property
    def summary(self) -> str:
        words = [self.format]
        try:
            words += self.traits()
        except CalviewError:
            words.append("damaged")
        return " · ".join(filter(None, words))

    @property
    def notice(self) -> str:
        """What the user should know at once, such as that the GPU is unknown."""
        return ""

    @property
    def doubt(self) -> str:
        """Why its GPU may be another than the one that calview names."""
        return ""

    @property
    def is_gpu_file(self) -> bool:
        """Whether it is, or holds, anything for a GPU, sound or damaged. If not, `notice` says why."""
        return True

    @property
    def hidden_code(self) -> str:
        """Why it has, or may have, device code that calview cannot reach. Such a file is never said to have none."""
        return ""

    @property
    def leads_outside(self) -> bool:
        """Whether some of what it shows lies in other files, so that its own bytes do not settle what it holds."""
        return False

    @property
    def caveat(self) -> str:
        """Why a sound code object may not load as it is, in words that follow "it is"."""
        return ""

    def landmark(self) -> Node:
        """Where the explorer opens."""
        return self.children[0] if self.children else self

    def facts(self) -> Iterable[Fact]:
        if self.notice:
            yield Fact("Note", self.notice)

    # Swapping the whole image. What may take its place depends on every format, so that is loaded late.

    def spell(self, value: Value) -> str:
        return value.hex() if isinstance(value, bytes) else super().spell(value)

    def encode(self, text: str) -> Sequence[Write]:
        try:
            data = bytes.fromhex(text)
        except ValueError:
            return super().encode(text)
        load("formats.swapping:require_fit")(self, data)
        return [Write(self, [Splice(self.offset, self.size, data)])]

    def consequence(self, before: Node) -> str:
        return str(load("formats.swapping:differences")(before, self)) if isinstance(before, Image) else ""


class RawBytes(Image):
    """Any file that no decoder claims."""

    about = "Bytes in no format that calview knows."

    @property
    def format(self) -> str:
        return "bytes" if self.size else "empty file"

    @property
    def is_gpu_file(self) -> bool:
        return False

    @property
    def notice(self) -> str:
        if not self.size:
            return "The file is empty."
        return self.hidden_code or "This is no format that calview knows, so it is shown as bytes."

    @property
    def hidden_code(self) -> str:
        return self.error or ""

    def decode(self) -> Iterable[Node]:
        if self.size:
            yield Blob(self, "bytes", self.offset, self.size, self.about)
