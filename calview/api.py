"""Opening a file as a document."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from calview.core import document as core
from calview.core.codecs import Value
from calview.core.content import Content
from calview.core.errors import EditError, SelectorError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.saving import OnDisk
from calview.core.storage import LargeFile, open_bytes
from calview.formats.model.image import Image
from calview.formats.model.settings import Settings
from calview.formats.registry import open_root
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.user_config import load_names

if TYPE_CHECKING:
    from calview.reports.check import Finding
    from calview.scripting.kernel import Kernel

DEMO_PREFIX = "demo:"
FilePath = str | os.PathLike[str]


class Placed(Protocol):
    """A kernel or an instruction."""

    @property
    def node(self) -> Node: ...


class Document(core.Document):
    """A file and its edits."""

    def kernels(self, name: str | None = None, *, target: str | None = None) -> "list[Kernel]":
        """Those whose name is `name`, or else contains it, and that `target` can load. Without either, all."""
        from calview.scripting.kernel import kernels_of

        return kernels_of(self, name, target)

    def check(self) -> "list[Finding]":
        """What `calview check` would find in the document as it is now."""
        from calview.reports.check import CodeBudget, check_document

        budget = CodeBudget(math.inf)
        return [*filter(None, check_document(self.decode_afresh(), budget)), *budget.omissions()]

    def node(self, target: core.Target | Placed) -> Node:
        return super().node(_plain(target))

    def set(self, target: core.Target | Placed, value: Value | bytearray, *, all: bool = False) -> list[Edit]:
        return super().set(_plain(target), value, all=all)

    def insert(self, target: core.Target | Placed, entry: str, *, all: bool = False) -> list[Edit]:
        if not isinstance(entry, str):
            raise EditError(f"What is inserted is one text, with a line for each instruction, not {entry!r:.60}.")
        return super().insert(_plain(target), entry, all=all)

    def remove(self, target: core.Target | Placed, *, all: bool = False) -> list[Edit]:
        return super().remove(_plain(target), all=all)


def _plain(target: core.Target | Placed) -> core.Target:
    if isinstance(target, str | int | Node):
        return target
    if not isinstance(node := getattr(target, "node", None), Node):
        raise SelectorError(f"A target is a selector, a key, a Node, a Kernel or an Instruction, not {target!r:.60}.")
    return node


def open(
    path: FilePath | bytes | bytearray | memoryview,
    *,
    gpu: str | Gpu | None = None,
    names: Names | FilePath | Iterable[FilePath] = (),
    read_only: bool = False,
) -> Document:
    """Open a file, the bytes of one, or one of `demo:cal`, `demo:hsa` and `demo:unknown`.

    `gpu` overrides the GPU that the file names. `names` adds files of your own names to the one in the config folder.
    Only headers are read until more is asked for.
    """

    if not isinstance(names, Names):
        names = load_names([names] if isinstance(names, str | os.PathLike) else names)
    settings = Settings(gpu=find_gpu(gpu) if isinstance(gpu, str) else gpu, names=names)
    if isinstance(path, bytes | bytearray | memoryview):
        return open_content("<bytes>", Content(bytes(path)), settings, read_only=read_only)
    name, on_disk = os.fspath(path), None
    if name.startswith(DEMO_PREFIX) and not os.path.lexists(name):
        from calview.demo import demo_bytes

        content = Content(demo_bytes(name))
    else:
        store, stamp = open_bytes(Path(name))
        if isinstance(store, LargeFile) and not read_only:
            store.remember()
        content, settings.path = Content(store), Path(name).absolute()
        on_disk = OnDisk(settings.path, stamp, content)
    return open_content(name, content, settings, on_disk, read_only=read_only)


def open_content(
    name: str, content: Content, settings: Settings, on_disk: OnDisk | None = None, *, read_only: bool = False
) -> Document:
    root_name = os.path.basename(name)
    return Document(name, content, lambda source: open_root(source, root_name), settings, on_disk, read_only=read_only)


def image_of(document: core.Document) -> Image:
    assert isinstance(document.root, Image)
    return document.root


def notice_of(document: core.Document) -> str:
    """What to tell the user about the file before anything else."""
    if document.on_disk is None and document.name.startswith(DEMO_PREFIX):
        from calview.demo import DEMOS

        return DEMOS[document.name].notice
    return image_of(document).notice
