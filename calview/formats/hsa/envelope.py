"""A container around one code object, such as Gallium's or amdcl2."""

from collections.abc import Iterable, Mapping, Sequence

from calview.core.node import Node
from calview.formats.model.code_object import CodeObject, Kernels, kernels_landmark
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Usage
from calview.gpu.processors import Gpu
from calview.gpu.targets import Target


class Envelope(CodeObject):
    """It speaks for the code object inside, so that reports count the two as one."""

    @property
    def inner(self) -> CodeObject | None:
        raise NotImplementedError

    def refine_gpu(self, stated: Gpu | None) -> Gpu | None:
        """The GPU, given what the inner code object says of it."""
        return stated

    def kernel_parts(self, name: str) -> Mapping[str, Node | None]:
        """What the container itself keeps about a kernel."""
        return {}

    def required_group_size(self, name: str) -> int | None:
        return None

    def stated_gpu(self) -> Gpu | None:
        return self.inner.gpu if self.inner else self.refine_gpu(None)

    @property
    def target(self) -> Target | None:
        return self.inner.target if self.inner else super().target

    @property
    def notice(self) -> str:
        return self.inner.notice if self.inner else super().notice

    def views(self) -> Iterable[Node]:
        yield Kernels(self)

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return self.inner.kernels(parent) if self.inner else ()

    def usages(self) -> Sequence[Usage]:
        return self.inner.usages() if self.inner else ()

    def landmark(self) -> Node:
        return kernels_landmark(self) or super().landmark()
