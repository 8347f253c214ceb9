"""Naming a place so that it can be found in another build, and finding it there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from calview.core import selectors
from calview.core.errors import SelectorError
from calview.core.node import Node
from calview.core.paths import quote, split_ordinal, unquote
from calview.core.text import did_you_mean, shorten
from calview.core.walking import find_all
from calview.formats.cal.image import UNNAMED_KERNEL, CalImage
from calview.formats.code.sections import CodeSection
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.image import CHOOSE_A_GPU
from calview.formats.model.listing import Code
from calview.formats.model.pairs import PairGroup, ungrouped
from calview.formats.opencl.container import OpenClContainer
from calview.reports.patch.model import MisfitError, Scope

_UNKNOWN = "unknown"
_IN_AN_IMAGE = re.compile(r"encoding[0-9]+|dictionary")


def target_of(code_object: CodeObject) -> str:
    return quote(str(code_object.target or _UNKNOWN))


def _functions_in(code_object: Node) -> Iterator[Code]:
    """They are known by name alone, since one that grows may move to another section."""
    listings = find_all(code_object, Code)
    return (code for code in listings if isinstance(code.parent, CodeSection) and not code.is_minor)


def _name_in(part: str) -> str:
    return unquote(split_ordinal(part)[0])


def _kernel(code_object: CodeObject, part: str) -> Node | None:
    kernels = code_object.child("kernels") if code_object.mentions(_name_in(part).lower()) else None
    return kernels and selectors.step(kernels, part)


def _unnamed_kernel(code_object: CodeObject, part: str) -> Node | None:
    """A bare CAL image does not know its kernel's name. It stands for any kernel, and a container's only one for it."""
    is_bare = isinstance(code_object, CalImage) and code_object.parent is None
    if not is_bare and not (isinstance(code_object, OpenClContainer) and part == UNNAMED_KERNEL):
        return None
    kernels = kernels_in(code_object)
    if len(kernels) > 1 and not is_bare:
        raise MisfitError(_which_kernel(kernels))
    return kernels[0] if len(kernels) == 1 else None


def _which_kernel(kernels: Sequence[Node]) -> str:
    return (
        f"The patch was made on a bare CAL image, and this file has {len(kernels):,} of them. "
        f"Name the kernel in the patch's target line, as in 'kernel {kernels[0].part}'."
    )


def place_in(code_object: CodeObject, scope: Scope, selector: str) -> Node:
    """What a part selects. A path within a CAL image holds whether or not a container is around the image."""
    holder = holder_in(code_object, scope)
    if holder is None:
        raise MisfitError("It is gone, after an earlier part of the patch.")
    first, _, rest = selector.partition("/")
    if isinstance(code_object, CalImage) and (first == "image" or _IN_AN_IMAGE.fullmatch(first)):
        return node_at(code_object, rest if first == "image" else selector)
    if isinstance(code_object, OpenClContainer) and _IN_AN_IMAGE.fullmatch(first):
        kernel = holder if scope.kernel else _unnamed_kernel(code_object, UNNAMED_KERNEL)
        return node_at(kernel or holder, f"image/{selector}")
    return node_at(holder, selector)


def holder_in(code_object: CodeObject, scope: Scope) -> Node | None:
    """The kernel or the function of a scope, or else the code object."""
    if scope.kernel:
        return _kernel(code_object, scope.kernel) or _unnamed_kernel(code_object, scope.kernel)
    if scope.function:
        return next((code for code in _functions_in(code_object) if code.part == scope.function), None)
    return code_object


class Catalogue:
    """The code objects of one file."""

    def __init__(self, root: Node) -> None:
        self._root = root

    @cached_property
    def _by_target(self) -> dict[str, list[CodeObject]]:
        found = defaultdict(list)
        for code_object in find_all(self._root, CodeObject):
            found[target_of(code_object).lower()].append(code_object)
        return dict(found)

    def _for_target(self, scope: Scope) -> list[CodeObject]:
        """A target that names no features stands for the processor with any, unless the file has that very one."""
        wanted = {scope.target.lower(), scope.becomes.lower()}
        names = [name for name in self._by_target if name in wanted]
        names = names or [name for name in self._by_target if name.partition(":")[0] in wanted]
        return [code_object for name in names for code_object in self._by_target[name]]

    def _candidates(self, scope: Scope) -> list[CodeObject]:
        found = (one for one in self._for_target(scope) if holder_in(one, scope))
        return [one for one in found if not scope.beside or _kernel(one, scope.beside)]

    def find(self, scope: Scope) -> CodeObject:
        found = self._candidates(scope)
        for number, code_object in enumerate(found, 1):
            if scope.copy == f"{number}/{len(found)}" or (len(found) == 1 and not scope.copy):
                return code_object
        if found:
            paths = shorten(", ".join(one.path for one in found), 200)
            fit = "One code object fits" if len(found) == 1 else f"{len(found):,} code objects fit"
            raise MisfitError(f"{fit}, so the anchor is ambiguous: {paths}.")
        raise MisfitError(self._why_none(scope))

    def _why_none(self, scope: Scope) -> str:
        if not (for_target := self._for_target(scope)):
            present = f", only for {', '.join(self._by_target)}" if self._by_target else ""
            advice = f" Where the file does not name its GPU, {CHOOSE_A_GPU}." if _UNKNOWN in self._by_target else ""
            return f"The file has no code for {scope.target}{present}.{advice}"
        if any(holder_in(one, scope) for one in for_target):
            return f"No code object for {scope.target} has this beside the kernel {scope.beside}."
        if scope.function:
            return f"There is no such function for {scope.target}."
        names = (kernel.part for code_object in for_target[:20] for kernel in kernels_in(code_object))
        return f"There is no such kernel for {scope.target}.{did_you_mean(scope.kernel, names)}"

    def narrowed(self, scope: Scope, code_object: CodeObject) -> Scope:
        """With what it takes to tell this code object from the others that fit."""
        found = self._candidates(scope)
        others = [one for one in found if one.path != code_object.path]
        if not others:
            return scope
        for kernel in kernels_in(code_object):
            if not any(_kernel(other, kernel.part) for other in others):
                return scope._replace(beside=kernel.part)
        number = [one.path for one in found].index(code_object.path) + 1
        return scope._replace(copy=f"{number}/{len(found)}")


Anchor = tuple[Scope, str]
"""A kernel or a function, if any, and a selector from there. The scope has no target yet."""


class Anchors:
    """The nodes of a code object that are known through a kernel or a function, wherever the file keeps them."""

    def __init__(self, top: Node) -> None:
        self._top = top
        self.nodes: dict[Anchor, Node] = {}
        self._by_path: dict[str, Anchor] = {}
        self.is_code_object = isinstance(top, CodeObject)
        if self.is_code_object:
            for kernel in kernels_in(top):
                for name, node in kernel.parts().items():
                    self._add((Scope(kernel=kernel.part), name), node)
            for code in _functions_in(top):
                self._add((Scope(function=code.part), "/"), code)

    def _add(self, anchor: Anchor, node: Node | None) -> None:
        if node is not None and node.path not in self._by_path and anchor not in self.nodes:
            self.nodes[anchor], self._by_path[node.path] = node, anchor

    def has(self, node: Node) -> bool:
        return node.path in self._by_path

    def of(self, node: Node) -> Anchor:
        parts: list[str] = []
        while not self.has(node) and node.parent and node.path != self._top.path:
            # Pairs are grouped only while all four of a group are there.
            if not isinstance(node, PairGroup):
                parts.insert(0, node.part)
            node = node.parent
        scope, start = self._by_path.get(node.path, (Scope(), "/"))
        return scope, "/".join([start, *parts]).lstrip("/") or "/"


def node_at(holder: Node, selector: str) -> Node:
    """Each part names a child. A search further down might find another node than the one that was meant."""
    node = holder
    for text in filter(None, selector.split("/")):
        try:
            exact = selectors.step(node, text)
        except SelectorError as error:
            raise MisfitError(str(error)) from None
        found = [exact] if exact else selectors.Part(text).among(ungrouped(node))
        if len(found) > 1:
            raise MisfitError(f"{len(found):,} parts of {node.label} match {text}, so the anchor is ambiguous.")
        if not found:
            raise MisfitError(f"{node.label} has no {text}.")
        node = found[0].owner
    return node
