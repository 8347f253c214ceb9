"""An executable section, divided into a listing for each function."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from calview.core.node import Node
from calview.core.text import counted
from calview.formats.code import code_node
from calview.formats.code.listing import Code
from calview.formats.elf import constants
from calview.formats.elf.sections import SectionNode
from calview.formats.elf.tables import Placed


class CodeSection(SectionNode):
    """Its size is fixed: branches and references to data count bytes."""

    about = "Machine code, with a listing for each function."
    is_bulk = True

    @property
    def summary(self) -> str:
        return f"{counted(self.size, 'byte')} of code"

    def is_function(self, placed: Placed) -> bool:
        return placed.symbol.type in (constants.STT_FUNC, constants.STT_AMDGPU_HSA_KERNEL)

    def function_nodes(self, placed: Placed, end: int) -> Iterable[Node]:
        """The nodes for the bytes from a function's symbol to `end`."""
        yield self.listing(placed.symbol.name, placed.offset, end, kernel=placed.symbol.name)

    def data_nodes(self) -> Iterable[Node]:
        """What lies among the code without being code."""
        return ()

    def listing(self, name: str, start: int, end: int, kernel: str | None = None, wave32: bool | None = None) -> Code:
        first, last = (bisect_left(self._symbol_offsets, offset) for offset in (start + 1, end))
        labels = {placed.offset - start: placed.symbol.name for placed in self._symbols[first:last]}
        address = self.section.header.sh_addr + start - self.offset
        return code_node(self, name, start, end - start, kernel=kernel, address=address, wave32=wave32, labels=labels)

    @cached_property
    def _symbols(self) -> list[Placed]:
        return [
            placed for placed in self.elf.tables.symbols_in(self.section) if self.offset <= placed.offset < self.end
        ]

    @cached_property
    def _symbol_offsets(self) -> list[int]:
        return [placed.offset for placed in self._symbols]

    def decode(self) -> Iterator[Node]:
        nodes = list(self.data_nodes())
        functions = {placed.offset: placed for placed in reversed(self._symbols) if self.is_function(placed)}
        for start, limit in pairwise([*sorted(functions.keys() | {node.offset for node in nodes}), self.end]):
            if placed := functions.get(start):
                # Assembly written by hand often leaves the size out.
                size = placed.symbol.entry.st_size or self.size
                nodes += self.function_nodes(placed, min(start + size, limit))
        yield from nodes
        nodes.sort(key=lambda node: node.offset)
        starts, ends = [self.offset, *(node.end for node in nodes)], [*(node.offset for node in nodes), self.end]
        for start, end in zip(starts, ends, strict=True):
            # Between functions lie s_nop and s_code_end, or code that no symbol covers. Zeros are left as gaps.
            if self.source.content.read(start, end - start).strip(b"\0"):
                rest = self.listing("between" if functions else "code", start, end)
                rest.is_minor = bool(functions)
                yield rest
