"""The symbols, relocations and strings of a host file.

A library has hundreds of thousands, and none is about a GPU. Making a node of each would take minutes, to list more
changes than anyone reads.
"""

from collections.abc import Iterator
from itertools import islice

from calview.core.groups import Table
from calview.core.node import Node
from calview.formats.elf.sections import SymbolTable
from calview.formats.model.image import Image
from calview.formats.offload.host import HostFile
from calview.reports.diff.changes import Change

MOST_ROWS = 2000
_ROWS_IN_A_CHUNK = 256


def are_long_host_tables(old: Node, new: Node) -> bool:
    if not (isinstance(old, Table) and isinstance(new, Table) and isinstance(new.nearest(Image), HostFile)):
        return False
    return max(len(old.children), len(new.children)) > MOST_ROWS


def few_differing_rows(old: Node, new: Node) -> tuple[list[Node], list[Node]] | None:
    """Those that were overwritten or, failing that, the symbols that came or went. None if there are many."""
    assert isinstance(old, Table) and isinstance(new, Table)
    if (old.size, len(old.children)) == (new.size, len(new.children)):
        indices = list(islice(_overwritten(old, new), MOST_ROWS + 1))
        if len(indices) <= MOST_ROWS:
            return [old.children[index] for index in indices], [new.children[index] for index in indices]
    if isinstance(old, SymbolTable) and isinstance(new, SymbolTable):
        lone = set(old.row_parts) ^ set(new.row_parts)
        if 0 < len(lone) <= MOST_ROWS:
            was, now = (
                [table.children[index] for index, part in enumerate(table.row_parts) if part in lone]
                for table in (old, new)
            )
            return was, now
    return None


def _overwritten(old: Table, new: Table) -> Iterator[int]:
    was, now, count = old.data, new.data, len(old.children)

    def differ(first: int, stop: int) -> bool:
        start, end = (new.row_offset(index) - new.offset if index < count else new.size for index in (first, stop))
        return was[start:end] != now[start:end]

    for first in range(0, count, _ROWS_IN_A_CHUNK):
        if differ(first, stop := min(first + _ROWS_IN_A_CHUNK, count)):
            yield from (index for index in range(first, stop) if differ(index, index + 1))


def table_change(old: Node, new: Node) -> Change:
    """For the whole of two tables that differ too much to be listed."""
    now = new.summary if new.summary != old.summary else f"as many, of which over {MOST_ROWS:,} differ"
    return Change(new.path, old.summary, now)
