"""A code object: an image that holds kernels for one GPU."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile

from calview.core.node import Node
from calview.core.text import counted
from calview.formats.model.image import CHOOSE_A_GPU, GpuScope, Image, kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.settings import settings_of
from calview.formats.model.usage import Usage
from calview.gpu.targets import Target


class CodeObject(Image, GpuScope):
    """An image that holds code for one GPU: what a driver loads."""

    @property
    def target(self) -> Target | None:
        return Target(self.gpu) if self.gpu else None

    @property
    def targets(self) -> Sequence[Target]:
        """More than `target` only where one image holds several encodings."""
        return list(filter(None, [self.target]))

    def traits(self) -> Iterable[str]:
        chosen = " (chosen)" if settings_of(self).gpu else ""
        yield self.gpu_label + chosen if self.gpu else "GPU unknown"

    @property
    def gpu_label(self) -> str:
        return self.gpu.label if self.gpu else ""

    @property
    def notice(self) -> str:
        return "" if self.gpu else f"The file does not settle the GPU, so registers have no names: {CHOOSE_A_GPU}."

    @property
    def is_from_clang(self) -> bool:
        """Whether the file says that Clang compiled it, so that its code keeps to LLVM's conventions."""
        return False

    def mentions(self, name: str) -> bool:
        """False only if no kernel's name contains `name`, in any case. Lets a search through a library pass this by."""
        return True

    def may_have_source_name(self, text: str) -> bool:
        """False only if none of `source_names` contains `text`, in any case. It is far quicker than reading them."""
        return False

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        """A view of each kernel, as children of `parent`."""
        return ()

    def called_code(self) -> Iterable[Node]:
        """The listings of its functions that are no kernels."""
        return ()

    def unscaled_amounts(self) -> Mapping[str, Mapping[str, int]]:
        """By kernel, the fields whose unit the file does not settle. Two builds can still be compared by them."""
        return {}

    def usages(self) -> Sequence[Usage]:
        """What each of `kernels` uses, in the same order. Decodes in bulk, for reports over whole libraries."""
        return ()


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


def kernels_in(code_object: Node) -> list[Kernel]:
    kernels = code_object.child("kernels")
    return [kernel for kernel in kernels.children if isinstance(kernel, Kernel)] if kernels else []


def kernel_of(code: Node) -> Kernel | None:
    """The kernel that starts with this listing. None for a function that is only called."""
    name = kernel_name_of(code)
    for holder in reversed(code.lineage()):
        if isinstance(holder, CodeObject) and (kernels := holder.child("kernels")):
            named = takewhile(bool, (kernels.child(name or "kernel", ordinal) for ordinal in count(1)))
            for kernel in named:
                if isinstance(kernel, Kernel) and kernel.code and kernel.code.offset == code.offset:
                    return kernel
    return None


def kernels_landmark(code_object: CodeObject) -> Node | None:
    """The sole kernel, or else the list of them."""
    kernels = code_object.child("kernels")
    if kernels is None or not kernels.children:
        return None
    return kernels.children[0] if len(kernels.children) == 1 else kernels
