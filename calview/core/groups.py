"""Nodes that hold or lead to other nodes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import overload

from calview.core.codecs import Choice, Value
from calview.core.errors import CalviewError
from calview.core.node import Fact, Node, Problem, Source, Write, attempt
from calview.core.text import counted

_ROWS_KEPT = 512


class Group(Node):
    """A range whose children come from a function."""

    def __init__(
        self,
        parent: Node | Source,
        name: str,
        offset: int,
        size: int,
        decode: Callable[[Node], Iterable[Node]],
        about: str = "",
        summary: str = "",
    ) -> None:
        super().__init__(parent, name, offset, size, about)
        self._decode = decode
        self._summary = summary

    @property
    def summary(self) -> str:
        return self._summary

    def decode(self) -> Iterable[Node]:
        return self._decode(self)


class Link(Node):
    """Shows another node in a second place. Its children are that node's own, so nothing exists twice."""

    is_view = True

    def __init__(self, parent: Node, name: str, target: Node) -> None:
        super().__init__(parent, name, target.offset, target.size, target.about)
        self._target = target
        self.source = target.source
        self.origin = target.origin
        self.editable = target.editable
        self.is_bulk = target.is_bulk
        self.is_text = target.is_text

    @property
    def owner(self) -> Node:
        return self._target

    @property
    def leads_to(self) -> Node:
        return self._target

    @property
    def is_leaf(self) -> bool:
        return self._target.is_leaf

    @property
    def children(self) -> Sequence[Node]:
        return self._target.children

    def child(self, name: str, ordinal: int = 1) -> Node | None:
        return self._target.child(name, ordinal)

    @property
    def value(self) -> Value:
        return self._target.value

    @property
    def text(self) -> str:
        return self._target.text

    @property
    def summary(self) -> str:
        return self._target.summary

    @property
    def allowed(self) -> str:
        return self._target.allowed

    @property
    def choices(self) -> Sequence[Choice]:
        return self._target.choices

    def facts(self) -> Iterable[Fact]:
        return self._target.facts()

    def encode(self, text: str) -> Sequence[Write]:
        return self._target.encode(text)

    def consequence(self, before: Node) -> str:
        return self._target.consequence(before.owner)


class Table(Node):
    """Children made one at a time, by number, so that cost follows what is on screen.

    By default the rows are `row_size` bytes each and are named by their number. Bytes left over after the last whole
    row are an error node.
    """

    row_size = 1
    row_noun = "entry"
    rows_noun = "entries"

    @property
    def row_count(self) -> int:
        return self.size // self.row_size

    def make_row(self, index: int) -> Node:
        """The row, with its `ordinal` set if names can repeat."""
        raise NotImplementedError

    def row_offset(self, index: int) -> int:
        """Also for the index after the last row."""
        return self.offset + index * self.row_size

    def row_at(self, offset: int) -> int:
        return (offset - self.offset) // self.row_size

    def row_named(self, name: str, ordinal: int) -> int | None:
        return int(name) if name.isascii() and name.isdigit() and len(name) < 20 and ordinal == 1 else None

    @property
    def summary(self) -> str:
        return counted(self.row_count, self.row_noun, self.rows_noun)

    @property
    def is_leaf(self) -> bool:
        return not self.size

    def load_children(self) -> Sequence[Node]:
        try:
            return _Rows(self)
        except CalviewError as error:
            return [_Remainder(self, self.offset, str(error))]

    def child(self, name: str, ordinal: int = 1) -> Node | None:
        rows = self.children
        index = self.row_named(name, ordinal) if isinstance(rows, _Rows) else None
        if index is None or index >= len(rows):
            index = len(rows) - 1
        return rows[index] if rows and (rows[index].name, rows[index].ordinal) == (name, ordinal) else None

    def child_at(self, offset: int) -> Node | None:
        rows = self.children
        if not rows or not self.offset <= offset < self.end:
            return None
        return rows[min(self.row_at(offset), len(rows) - 1) if isinstance(rows, _Rows) else 0]


class NamedTable(Table):
    """A table whose rows have names from the file, which may repeat."""

    def row_names(self) -> Iterable[str]:
        raise NotImplementedError

    @cached_property
    def row_parts(self) -> list[tuple[str, int]]:
        """Each row's name and ordinal."""
        seen: dict[str, int] = {}
        parts = []
        for name in self.row_names():
            seen[name] = seen.get(name, 0) + 1
            parts.append((name, seen[name]))
        return parts

    def row_named(self, name: str, ordinal: int) -> int | None:
        return self._row_indices.get((name, ordinal))

    @cached_property
    def _row_indices(self) -> dict[tuple[str, int], int]:
        return {part: index for index, part in enumerate(self.row_parts)}


class _Remainder(Problem):
    def __init__(self, table: Table, offset: int, message: str) -> None:
        super().__init__(table, message, offset)
        self.size = table.end - offset


class _Rows(Sequence[Node]):
    def __init__(self, table: Table) -> None:
        self._table = table
        self._whole = table.row_count
        self._length = self._whole + (table.row_offset(self._whole) < table.end)
        self._made: dict[int, Node] = {}

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Node]:
        return (self._made.get(index) or self._make(index) for index in range(self._length))

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Node]: ...
    def __getitem__(self, index: int | slice) -> Node | Sequence[Node]:
        if isinstance(index, slice):
            return [self[number] for number in range(self._length)[index]]
        index = range(self._length)[index]
        row = self._made[index] = self._made.pop(index) if index in self._made else self._make(index)
        if len(self._made) > _ROWS_KEPT:
            del self._made[next(iter(self._made))]
        return row

    def _make(self, index: int) -> Node:
        table = self._table
        if index < self._whole:
            row = next(attempt(table, lambda: [table.make_row(index)]))
            if isinstance(row, Problem) and row.name == "error":
                row.name, row.offset = str(index), table.row_offset(index)
                row.size = table.row_offset(index + 1) - row.offset
        else:
            offset = table.row_offset(index)
            row = _Remainder(table, offset, table.overrun(f"{table.row_noun} {index}", offset, table.row_size))
        row.index = index
        return row
