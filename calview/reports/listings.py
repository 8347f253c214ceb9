"""Finding the code that a user asks for."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from calview.core.errors import SelectorError
from calview.core.node import Node
from calview.core.text import did_you_mean, shorten
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject, kernel_of, kernels_in
from calview.formats.model.demangling import plain_name
from calview.formats.model.image import GpuScope, kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code
from calview.gpu.targets import can_load, parse_target
from calview.reports.kernels import name_matches, with_source_name


def find_listings(tops: list[Node], kernel: str | None = None, target: str | None = None) -> Iterator[Code]:
    """A kernel's whole name is tried first, and only then a part of it."""
    tops = _for_target(tops, target)
    return _listings(tops) if kernel is None else _by_name(tops, kernel)


def find_kernels(tops: list[Node], name: str | None = None, target: str | None = None) -> list[Kernel]:
    """As `find_listings`, and with the kernels that have no code."""
    kernels: list[Kernel] = []
    for top in _for_target(tops, target):
        if kernel := top.nearest(Kernel) or ((code := top.nearest(Code)) and kernel_of(code)):
            kernels.append(kernel)
        else:
            kernels += (
                one for holder in find_all(top.nearest(CodeObject) or top, CodeObject) for one in kernels_in(holder)
            )
    if name is None:
        return kernels
    whole = [kernel for kernel in kernels if name in (kernel.name, *kernel.aliases)]
    if found := whole or [kernel for kernel in kernels if name_matches(kernel.name, name)]:
        return found
    if found := [kernel for kernel in kernels if name_matches(_source_name(kernel), name)]:
        return found
    raise _no_such_kernel(name, (kernel.name for kernel in kernels))


def _source_name(kernel: Kernel) -> str:
    return kernel.code_object.source_names.get(kernel.name, "")


def _for_target(tops: list[Node], target: str | None) -> list[Node]:
    if target is None:
        return tops
    device = parse_target(target)
    objects = (code_object for top in tops for code_object in find_all(top.nearest(CodeObject) or top, CodeObject))
    tops = [one for one in objects if one.target and can_load(one.target, device)]
    if not tops:
        raise SelectorError(f"The file holds no code for {device}.")
    return tops


def _no_such_kernel(wanted: str, names: Iterable[str]) -> SelectorError:
    hint = did_you_mean(wanted, set(map(plain_name, names)))
    return SelectorError(f"No kernel's name contains '{shorten(wanted, 80)}'.{hint}")


def functions_among(listings: Iterable[Code], tops: list[Node]) -> Iterator[Code]:
    """Machine code, without the padding between functions. IL counts only where it was asked for by itself."""
    chosen = {code.path for top in tops if (code := top.owner.nearest(Code))}
    return (code for code in listings if code.path in chosen or not (code.is_minor or code.isa == "il"))


def code_near(node: Node) -> Code:
    """The listing that a node lies in or, failing that, the one of its kernel, or else the first in reach."""
    if code := node.owner.nearest(Code):
        return code
    holder, name = node.nearest(CodeObject), kernel_name_of(node)
    kernel = (
        node.nearest(Kernel) or next((one for one in kernels_in(holder) if one.name == name), None) if holder else None
    )
    if kernel and isinstance(kernel.code, Code):
        return kernel.code
    for scope in filter(None, (node.owner, node.nearest(GpuScope), holder)):
        listings = (code for code in _listings([scope]) if not code.is_minor and code.size)
        if code := min(islice(listings, 2), key=lambda code: code.isa == "il", default=None):
            return code
    raise SelectorError("There is no code here. Move to a kernel first.")


def _listings(tops: Iterable[Node], enter: Callable[[CodeObject], bool] = lambda _: True) -> Iterator[Code]:
    for top in tops:
        if code := top.owner.nearest(Code):
            yield code
        elif top.owner is top and top.is_view:
            yield from {code.path: code for link in top.children for code in _listings([link])}.values()
        elif top.nearest(CodeObject):
            yield from find_all(top.owner, Code)
        else:
            for code_object in filter(enter, find_all(top, CodeObject)):
                yield from find_all(code_object, Code)


def _by_name(tops: list[Node], wanted: str) -> Iterator[Code]:
    tests: tuple[tuple[Callable[[str], bool], Callable[[CodeObject], bool]], ...] = (
        (lambda name: wanted in (name, plain_name(name)), lambda code_object: code_object.mentions(wanted)),
        (lambda name: name_matches(name, wanted), lambda _: True),
    )
    names = set()
    for matches, enter in tests:
        found = False
        for code in _listings(tops, enter):
            names.add(name := kernel_name_of(code) or ("kernel" if not code.is_minor else ""))
            if name and matches(name):
                found = True
                yield code
        if found:
            return
    for code in _listings(tops, lambda code_object: bool(with_source_name(code_object, wanted))):
        if (kernel := kernel_of(code)) and name_matches(_source_name(kernel), wanted):
            found = True
            yield code
    if not found:
        raise _no_such_kernel(wanted, names)
