"""What `calview` offers to scripts for making CAL images."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from calview.core.document import Document, Target
from calview.core.node import Node
from calview.core.toml_files import TomlFile
from calview.formats.cal.spec.building import PairList, Spec
from calview.formats.cal.spec.describing import describe
from calview.formats.cal.spec.keys import WORDS_VERSION
from calview.gpu.user_config import load_names

SpecSource = Mapping[str, Any] | str | os.PathLike[str]
Result = TypeVar("Result")


def build(spec: SpecSource) -> bytes:
    """A whole CAL image, from the path of a spec or from a dict with the same keys, whose code may be bytes too."""
    return _made(spec, {}, Spec.image)


def programinfo(spec: SpecSource) -> PairList:
    """Only the (key, value) pairs of the programinfo note, for which a spec needs no code."""
    return _made(spec, {"code": b""}, Spec.pairs)


def spec_of(document: Document, target: Target = "/", *, asm: bool = False) -> dict[str, Any]:
    """The spec of a CAL image, as a dict. `target` picks one kernel out of a container. `asm` gives code as text."""
    nodes = [document.node(target)] if isinstance(target, Node) else document.select(target)
    return describe(nodes, as_source=asm).table


def _made(spec: SpecSource, defaults: dict[str, Any], make: Callable[[Spec], Result]) -> Result:
    if isinstance(spec, Mapping):
        return make(Spec({"version": WORDS_VERSION, **defaults, **spec}, names=load_names()))
    file = TomlFile.read(Path(spec))
    with file.located():
        return make(Spec(defaults | file.table, Path(spec).parent, load_names()))
