"""Finding the code that a user asks for."""

from collections.abc import Callable, Iterable, Iterator

from calview.core.errors import SelectorError
from calview.core.node import Node
from calview.core.text import did_you_mean, shorten
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.model.demangling import plain_name
from calview.formats.model.image import kernel_name_of
from calview.formats.model.listing import Code
from calview.gpu.targets import can_load, parse_target
from calview.reports.kernels import name_matches


def find_listings(tops: list[Node], kernel: str | None = None, target: str | None = None) -> Iterator[Code]:
    """A kernel's whole name is tried first, and only then a part of it."""
    if target is not None:
        device = parse_target(target)
        objects = (code_object for top in tops for code_object in find_all(top.nearest(CodeObject) or top, CodeObject))
        tops = [one for one in objects if one.target and can_load(one.target, device)]
        if not tops:
            raise SelectorError(f"The file holds no code for {device}.")
    if kernel is None:
        return _listings(tops)
    return _by_name(tops, kernel)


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
    raise SelectorError(
        f"No kernel's name contains '{shorten(wanted, 80)}'.{did_you_mean(wanted, map(plain_name, names))}"
    )
