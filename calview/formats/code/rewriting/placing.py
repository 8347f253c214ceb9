"""Finding room for a function of another size in an ELF file, so that as little as possible moves.

It takes the padding after it, or else lengthens its section if it is the last there. Failing that, in a linked file
it alone moves, to the end of a section or into a new one. In an unlinked file what follows it shifts.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.node import Node, Write
from calview.formats.code.rewriting.moves import Move
from calview.formats.code.sections import CodeSection, is_global
from calview.formats.elf.new_segment import added_segment, address_for_segment, free_addresses_after
from calview.formats.elf.rows import Placed, Section
from calview.formats.model.listing import Code
from calview.gpu.granules import round_up
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.statements import CODE_END, NOP_BYTES, PADDINGS

MOVED_SECTION = ".text.moved"
_ENTRY_ALIGNMENT = 256


class Tail(NamedTuple):
    """The padding after the last function, which instruction prefetch may read (LLVM's EmitCodeEnd)."""

    word: bytes
    line: int
    size: int

    @classmethod
    def of(cls, isa: InstructionSet) -> "Tail":
        generation = isa.dialect.generation
        if generation >= 10:
            line = 128 if generation >= 11 else 64
            return cls(CODE_END, line, 3 * line)
        return cls(NOP_BYTES, 64, 16 * 64) if isa.dialect.is_cdna2_or_later else cls(NOP_BYTES, 4, 0)

    def after(self, end: int) -> int:
        return round_up(end, self.line) + self.size if self.size else end


def _padding_in(data: bytes) -> int:
    """At its start."""
    return next((at for at in range(0, len(data), 4) if data[at : at + 4] not in PADDINGS), len(data))


class Placement:
    def __init__(self, code: Code, holder: CodeSection, isa: InstructionSet) -> None:
        self._code, self._holder, self._elf, self._tail = code, holder, holder.elf, Tail.of(isa)
        self.section: Section | None = holder.section
        """Where the function will lie. None for a new section."""
        self._shift_to_offset = code.offset - code.address
        self._placed = self._elf.tables.symbols_in(holder.section)
        heads = (one.offset for one in self._placed if one.offset <= code.offset and holder.is_function(one))
        earlier = holder.child_at(code.offset - 1)
        has_head = earlier is not None and earlier.name == f"{code.name}.kd"
        self._head = max(heads, default=code.offset) if has_head else code.offset
        self._limit = code.end + self._room_after(holder.section, code.end)
        self._is_last = self._limit == holder.end
        if self._is_last and not code.is_minor:
            # A file that has less padding than LLVM gives is left with what it has.
            self._tail = self._tail._replace(size=min(self._tail.size, (holder.end - code.end) // 64 * 64))

    def _room_after(self, section: Section, end: int) -> int:
        """A mere label at the very end goes with it."""
        symbols = self._elf.tables.symbols_in(section)
        later = (one for one in symbols if one.offset > end or (one.offset == end and not self.is_end_label(one)))
        limit = min(section.end, next((one.offset for one in later), section.end))
        return _padding_in(self._elf.tables.read(end, limit - end))

    def is_end_label(self, placed: Placed) -> bool:
        return not (placed.symbol.entry.st_size or self._holder.is_function(placed) or is_global(placed))

    def move_for(self, size: int) -> Move:
        code, holder = self._code, self._holder
        start, head = code.address, self._head - self._shift_to_offset
        move = Move(head, start, start + code.size, start, start + size)
        self.section = holder.section
        needed = self._tail.after(move.new_end) if self._is_last else move.new_end
        lacking = needed - (self._limit - self._shift_to_offset)
        if size <= code.size or lacking <= 0:
            return move
        is_linked = not self._elf.tables.symbols_are_offsets
        room = free_addresses_after(self._elf, holder.section)
        if not is_linked:
            alignment = 4 if self._is_last else min(max(holder.section.header.sh_addralign, 4), _ENTRY_ALIGNMENT)
            if (shift := round_up(lacking, alignment)) > room:
                raise EditError(f"{holder.label} cannot grow, because other data is loaded right after it.")
            return replace(move, shift=shift)
        if self._is_last and lacking <= room:
            return move
        for section in self._sections_to_try():
            new_head = round_up(self._used_end(section), _ENTRY_ALIGNMENT) + head % _ENTRY_ALIGNMENT
            end = self._tail.after(new_head + start - head + size)
            if end <= section.header.sh_addr + section.size + free_addresses_after(self._elf, section):
                self.section = section
                break
        else:
            self.section, new_head = None, address_for_segment(self._elf) + head % _ENTRY_ALIGNMENT
        new_start = new_head + start - head
        return replace(move, new_start=new_start, new_end=new_start + size)

    def _sections_to_try(self) -> Iterator[Section]:
        if not self._is_last:
            yield self._holder.section
        added = self._elf.tables.section_named(MOVED_SECTION)
        if added and added is not self._holder.section:
            yield added

    def _used_end(self, section: Section) -> int:
        """The address at which a section's last padding starts."""
        node = self._elf.node_of(section)
        used = (child for child in reversed(node.children if node else ()) if not is_padding(child))
        return section.header.sh_addr + next((child.end for child in used), section.offset) - section.offset

    def writes(self, move: Move, data: bytes) -> tuple[list[Splice], list[Write]]:
        """What moves no other part of the file, and the sections that grow."""
        code, holder, fill = self._code, self._holder, self._tail.word
        if move.new_start == move.start:
            if len(data) <= code.size:
                fill = self._elf.tables.read(code.end, 4) if self._limit >= code.end + 4 else fill
                return [trimmed(code, code.size, data + fill * ((code.size - len(data)) // 4))], []
            room = self._limit - code.offset
            size = room + move.shift
            if self._is_last:
                size = max(size, self._tail.after(move.new_end) - move.start)
            if size == room:
                return [trimmed(code, len(data), data)], []
            return [], [Write(holder, [trimmed(code, room, data + fill * ((size - len(data)) // 4))])]
        head = self._elf.tables.read(self._head, code.offset - self._head)
        new_head, old_size = move.new_start - len(head), len(head) + code.size
        blanked = Splice(self._head, old_size, fill * (old_size // 4))
        data = head + data + fill * ((self._tail.after(move.new_end) - move.new_end) // 4)
        if self.section is None:
            start = address_for_segment(self._elf)
            data = fill * ((new_head - start) // 4) + data
            return [blanked, *added_segment(self._elf, holder.section, MOVED_SECTION, data)], []
        section, node = self.section, self._elf.node_of(self.section)
        assert node is not None
        at = section.offset + new_head - section.header.sh_addr
        if at + len(data) <= section.end:
            return [blanked, Splice(at, len(data), data)], []
        first = min(at, section.end)
        return [blanked], [Write(node, [Splice(first, section.end - first, fill * ((at - first) // 4) + data)])]

    @property
    def section_number(self) -> int:
        return self.section.number if self.section else len(self._elf.tables.listed_sections)


def is_padding(node: Node) -> bool:
    return (node.is_minor or node.is_filler) and _padding_in(node.data) == node.size


def trimmed(code: Code, size: int, data: bytes) -> Splice:
    """From the first dword that differs."""
    old = code.source.content.read(code.offset, size)
    shared = range(0, min(size, len(data)), 4)
    same = next((at for at in shared if old[at : at + 4] != data[at : at + 4]), 4 * len(shared))
    return Splice(code.offset + same, size - same, data[same:])
