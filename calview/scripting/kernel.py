"""A kernel that follows its document through every edit."""

from typing import Generic, TypeVar

from calview.core.document import Document
from calview.core.errors import CalviewError, SelectorError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.core.walking import counterpart
from calview.formats.model import kernel as model
from calview.formats.model.arguments import Argument
from calview.formats.model.code_object import CodeObject
from calview.formats.model.demangling import plain_name
from calview.formats.model.listing import Code
from calview.gpu.targets import parse_target
from calview.reports.arguments import arguments_of
from calview.reports.kernels import KernelRow, Live, Query, live_in, rows_under
from calview.reports.source_text import assemble_into, source_of
from calview.scripting.instructions import Block, Instruction, Loop, Snapshot

_Value = TypeVar("_Value")


class _Figure(Generic[_Value]):
    """A column of `calview kernels`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, kernel: "Kernel", owner: type) -> _Value:
        return self if kernel is None else self._of(kernel)

    def _of(self, kernel: "Kernel") -> _Value:
        figure: _Value = getattr(kernel._row, self._name)
        return figure

    def __set__(self, kernel: "Kernel", value: int) -> None:
        """Writes every copy, as `calview set` does."""
        if not isinstance(amount := kernel.node.child(self._name), model.Amount):
            raise AttributeError(f"The {self._name} of {kernel.name} cannot be set.")
        kernel.document.set(amount, value)


class _LiveFigure(_Figure[int | None]):
    """A column of `calview kernels --live`."""

    def _of(self, kernel: "Kernel") -> int | None:
        figure: int | None = getattr(kernel._live, self._name)
        return figure


class Kernel:
    """Its figures are None where the file does not say."""

    __slots__ = ("_listed", "_node", "_root", "_snapshot", "document")

    name = _Figure[str]()
    demangled = _Figure[str]()
    path = _Figure[str]()
    gpu = _Figure[str | None]()
    target = _Figure[str | None]()
    vgprs = _Figure[int | None]()
    agprs = _Figure[int | None]()
    sgprs = _Figure[int | None]()
    vgprs_allocated = _Figure[int | None]()
    agprs_allocated = _Figure[int | None]()
    sgprs_allocated = _Figure[int | None]()
    vgpr_spills = _Figure[int | None]()
    sgpr_spills = _Figure[int | None]()
    spills = _Figure[int | None]()
    lds = _Figure[int | None]()
    scratch = _Figure[int | None]()
    wave_size = _Figure[int | None]()
    workgroup_size = _Figure[int | None]()
    wgp_mode = _Figure[bool]()
    dynamic_stack = _Figure[bool]()
    code_size = _Figure[int | None]()
    occupancy = _Figure[int | None]()
    limited_by = _Figure[str | None]()
    next_step = _Figure[str | None]()
    peak_vgprs = _LiveFigure()
    peak_agprs = _LiveFigure()
    peak_sgprs = _LiveFigure()
    highest_vgpr = _LiveFigure()
    highest_agpr = _LiveFigure()
    highest_sgpr = _LiveFigure()

    def __init__(self, document: Document, row: KernelRow) -> None:
        self.document = document
        self._listed: KernelRow = row
        self._root: Node = document.root
        self._node: Node | None = None
        self._snapshot: Snapshot | None = None

    def __repr__(self) -> str:
        return f"<Kernel {self._listed.name} for {self._listed.target}>"

    @property
    def node(self) -> model.Kernel:
        """In the document as it is now."""
        first = self._node = self._node or resolve(self._root, self._listed.path)
        node = first if first is None or self._root is self.document.root else counterpart(self.document.root, first)
        if not isinstance(node, model.Kernel) or node.name != self._listed.name:
            raise SelectorError(f"{self._listed.path} is no longer there.")
        return node

    @property
    def _row(self) -> KernelRow:
        if self._root is not self.document.root:
            node = self.node
            rows, _ = rows_under(node.nearest(CodeObject) or node, Query())
            self._listed = next(row for row in rows if row.path == node.path)
            self._root, self._node = self.document.root, node
        return self._listed

    @property
    def _live(self) -> Live:
        row = self._row
        self._listed = row._replace(live=(live := row.live or live_in(self.node)))
        return live

    @property
    def args(self) -> list[Argument] | None:
        """None where the file does not list them."""
        return arguments_of(self.node)

    @property
    def _code(self) -> Code:
        if not isinstance(code := self.node.code, Code):
            raise CalviewError(f"The file does not say where the code of {self.name} is.")
        return code

    @property
    def _present(self) -> Snapshot:
        if self._snapshot is None or not self._snapshot.is_current:
            self._snapshot = Snapshot(self.document, self._code)
        return self._snapshot

    @property
    def instructions(self) -> list[Instruction]:
        return self._present.instructions

    @property
    def blocks(self) -> list[Block]:
        return self._present.blocks

    @property
    def loops(self) -> list[Loop]:
        """The inner ones come before those around them."""
        return self._present.loops

    def source(self) -> str:
        """As `calview disasm --asm` prints it."""
        return source_of(self._code)

    def assemble(self, text: str) -> list[Edit]:
        """Replace the code, at any length. The text need not start with the kernel's name."""
        return assemble_into(self.document, text, [self._code], needs_names=False)


def kernels_of(document: Document, name: str | None, target: str | None) -> list[Kernel]:
    rows, problems = rows_under(document.root, Query(name, None if target is None else parse_target(target)))
    if problems:
        raise CalviewError(f"Not all the kernels of {document.name} can be read. {problems[0]}")
    whole = [row for row in rows if name in (row.name, plain_name(row.name))] if name else []
    return [Kernel(document, row) for row in whole or rows]
