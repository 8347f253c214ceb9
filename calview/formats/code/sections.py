"""An executable section, divided into a listing for each function."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from calview.core.content import Splice
from calview.core.leaves import Blob
from calview.core.node import Listing, Node
from calview.core.text import counted, may_be_spelt
from calview.formats.code import code_node
from calview.formats.elf import constants
from calview.formats.elf.rows import Placed
from calview.formats.elf.sections import SectionNode
from calview.formats.model.image import gpu_of
from calview.formats.model.listing import Code

_OWN_WORDS = "between bytes of code gap zero unclaimed"
# GCN's s_nop, which LLVM also puts between TeraScale programs.
_LLVM_PADDING = bytes.fromhex("000080bf")


class Padding(Blob):
    is_minor = True


class FunctionExtent(NamedTuple):
    placed: Placed
    end: int
    """By its symbol's size."""
    limit: int
    """Where the next thing starts."""


def is_global(placed: Placed) -> bool:
    """Or weak."""
    return bool(placed.symbol.entry.st_info >> 4)


def function_extents(
    functions: Iterable[Placed], start: int, end: int, others: Iterable[int] = ()
) -> Iterator[FunctionExtent]:
    """The functions from `start` to `end`, once each however many names they have. Data lies at `others`."""
    by_offset: dict[int, Placed] = {}
    # A global name comes before a local one, such as the `name$local` that LLVM adds.
    for placed in sorted(functions, key=lambda placed: not is_global(placed)):
        if start <= placed.offset < end:
            by_offset.setdefault(placed.offset, placed)
    for offset, limit in pairwise([*sorted({*by_offset, *others}), end]):
        if offset in by_offset:
            # Assembly written by hand often leaves the size out.
            size = by_offset[offset].symbol.entry.st_size or end - start
            yield FunctionExtent(by_offset[offset], min(offset + size, limit), limit)


class CodeSection(SectionNode, Listing):
    about = "Machine code, with a listing for each function."
    is_bulk = True

    @property
    def summary(self) -> str:
        return f"{counted(self.size, 'byte')} of code"

    def may_hold(self, word: str) -> bool:
        """Spares a search the listings of a library, which has a hundred thousand."""
        if not self.is_bulk or code_node(self, "", self.offset, 0).may_spell(word):
            return True
        return may_be_spelt(word, _OWN_WORDS) or self.elf.tables.may_name(word)

    def rows_marked(self, mark: int | str) -> Iterable[Node]:
        if isinstance(mark, int) and not 0 <= mark - self.section.header.sh_addr < self.size:
            return ()
        return [
            row for code in self.children if isinstance(code, Code) for row in code.rows_marked(mark, is_sole=False)
        ]

    def is_function(self, placed: Placed) -> bool:
        return placed.symbol.type in (constants.STT_FUNC, constants.STT_AMDGPU_HSA_KERNEL)

    def function_nodes(self, placed: Placed, end: int) -> Iterable[Node]:
        """The nodes for the bytes from a function's symbol to `end`."""
        yield self.listing(placed.symbol.name, placed.offset, end, kernel=placed.symbol.name)

    def data_nodes(self) -> Iterable[Node]:
        """What lies among the code without being code."""
        return ()

    def mended_entries(self, moved: Callable[[int], int]) -> Iterable[Splice]:
        """For what tells the loader where a kernel starts, given where each address of this section has moved to."""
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
        symbols = filter(self.is_function, self._symbols)
        functions = list(function_extents(symbols, self.offset, self.end, [node.offset for node in nodes]))
        for function in functions:
            nodes += self.function_nodes(function.placed, function.end)
        yield from nodes
        nodes.sort(key=lambda node: node.offset)
        is_terascale = bool(functions) and (gpu := gpu_of(self)) is not None and gpu.is_terascale
        starts, ends = [self.offset, *(node.end for node in nodes)], [*(node.offset for node in nodes), self.end]
        for start, end in zip(starts, ends, strict=True):
            # Between functions lie s_nop and s_code_end, or code that no symbol covers. Zeros are left as gaps.
            data = self.source.content.read(start, end - start)
            if data and is_terascale and data == _LLVM_PADDING * (len(data) // len(_LLVM_PADDING)):
                yield Padding(self, "between", start, end - start, "Padding that aligns the next function.")
            elif data.strip(b"\0"):
                rest = self.listing("between" if functions else "code", start, end)
                rest.is_minor = bool(functions)
                yield rest
