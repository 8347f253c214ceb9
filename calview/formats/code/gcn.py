"""GCN, CDNA and RDNA code as a listing.

Every kernel that is looked at has one, and most are never unfolded. So the decoder is imported only where it is used.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from calview.core.node import Fact, Listing, Node, Write
from calview.core.walking import follow, trail_to
from calview.formats.code.places import section_of
from calview.formats.model.code_object import kernel_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code, Line, SourceLine, made_up_label
from calview.isa.gcn.statements import raw_words
from calview.isa.model import Decoded

if TYPE_CHECKING:
    from calview.formats.code.addresses import Addressed
    from calview.formats.code.function import Function
    from calview.isa.gcn.decoder import Boundaries, InstructionSet


class GcnCode(Code):
    """For a processor without a table it is raw words, as its base class is."""

    about = "Machine code, in LLVM's syntax."
    isa = "gcn"

    @cached_property
    def instruction_set(self) -> "InstructionSet | None":
        from calview.isa.gcn import has_table, instruction_set

        if self.gpu is None or not has_table(self.gpu.name):
            return None
        return instruction_set(self.gpu.name, 64 if self.wave32 is False else None)

    @property
    def notice(self) -> str:
        from calview.isa.gcn import has_table

        if self.gpu is None or has_table(self.gpu.name):
            return super().notice
        return f"calview has no instruction table for {self.gpu.name}, so the code is shown as raw words."

    def facts(self) -> Iterable[Fact]:
        if self.notice:
            yield Fact("Note", self.notice)

    @property
    def summary(self) -> str:
        return super().summary + (f", raw: no table for {self.gpu.name}" if self.gpu and self.notice else "")

    @cached_property
    def _words(self) -> bytes:
        """The code, without any bytes after its last whole dword."""
        return self.data[: self.size - self.size % 4]

    @cached_property
    def _boundaries(self) -> "Boundaries":
        from calview.isa.gcn.decoder import Boundaries

        if self.instruction_set is None:
            return Boundaries(range(0, len(self._words), 4), {})
        return self.instruction_set.boundaries(self._words)

    @cached_property
    def marks(self) -> dict[int, str]:
        """A label for each symbol and each branch target, by offset in the code."""
        return self._marks_for(self._boundaries.branches.values())

    def _marks_for(self, targets: Iterable[int]) -> dict[int, str]:
        far = (addressed.target for addressed in self._addressed.values() if addressed.target is not None)
        made_up = {target: made_up_label(target) for target in (*targets, *far) if 0 <= target < self.size}
        return made_up | {start: name for start, name in self.labels.items() if name}

    @cached_property
    def _addressed(self) -> "dict[int, Addressed]":
        from calview.formats.code.addresses import addressed_in

        return addressed_in(self, self.instruction_set, self._words) if self.instruction_set else {}

    def _addressed_by(self, start: int, size: int) -> "Addressed | None":
        return next(filter(None, map(self._addressed.get, range(start, start + size, 4))), None)

    @property
    def row_count(self) -> int:
        return len(self._boundaries.starts)

    def row_offset(self, index: int) -> int:
        return self.offset + (self._boundaries.starts[index] if index < self.row_count else len(self._words))

    def row_at(self, offset: int) -> int:
        start = offset - self.offset
        return bisect_right(self._boundaries.starts, start) - 1 if start < len(self._words) else self.row_count

    def make_row(self, index: int) -> Node:
        from calview.formats.code.gcn_instructions import GcnInstructionNode

        if self.instruction_set is None:
            return super().make_row(index)
        start = self._boundaries.starts[index]
        instruction = self.instruction_set.decode(self._words, start, self._boundaries.banks.get(start, 0))
        return GcnInstructionNode(self, start, instruction, self._addressed_by(start, instruction.size))

    def lines(self) -> Iterator[Line]:
        if self.instruction_set is None:
            yield from super().lines()
            return
        rows, base = list(self.instruction_set.disassemble(self._words)), self.offset
        marks = self._marks_for(start + row.branch_distance for start, row in rows if row.branch_distance is not None)
        for start, (data, text, known, distance) in rows:
            target, note = None if distance is None else start + distance, ""
            if distance is not None:
                text = self.with_label(text, target)
            if self._addressed and (addressed := self._addressed_by(start, len(data))):
                target = addressed.target
                note = marks.get(-1 if target is None else target) or str(addressed.place and addressed.place.referent)
            label = marks.get(target, "") if target is not None and not note else ""
            yield Line(base + start, data, text, known, f"0x{start:04x}", marks.get(start, ""), 0, target, label, note)
        if len(self._words) < self.size:
            rest = self.children[-1]
            yield Line(rest.offset, rest.data, f"; {rest.error}", False, rest.part)

    def may_spell(self, word: str) -> bool:
        from calview.formats.code.gcn_instructions import may_name_a_field
        from calview.isa.gcn.spelling import may_occur

        return not self.instruction_set or may_name_a_field(word) or may_occur(self.instruction_set.dialect.table, word)

    def may_hold(self, word: str) -> bool:
        from calview.formats.code.gcn_instructions import may_name_a_field

        if may_name_a_field(word) or self.size % 4 or any(word in name.lower() for name in self.labels.values()):
            return True
        rows = (f"{line.path} {line.text} {line.mark}" for line in self.lines())
        return self.may_spell(word) and any(word in row.lower() for row in rows)

    def function(self, kernel: Kernel | None = None) -> "Function | None":
        """For the analyses, if the instructions are known. A library's would fill the memory, so none is kept."""
        from calview.formats.code.function import Function

        return Function(self, self.instruction_set, kernel or kernel_of(self)) if self.instruction_set else None

    def source_lines(self) -> Iterator[SourceLine]:
        from calview.formats.code.rewriting import editing

        function = self.function()
        return editing.source_lines(function) if function else super().source_lines()

    def assemble(self, text: str) -> Sequence[Write]:
        from calview.formats.code.rewriting import editing

        function = self.function()
        return editing.assemble(function, text) if function else super().assemble(text)

    def encode(self, text: str) -> Sequence[Write]:
        """In a section, bytes of another length need room as source text does."""
        writes = super().encode(text)
        if self.instruction_set and section_of(self) and writes and writes[0].node is self and not writes[0].is_sole:
            data = writes[0].splices[0].data
            if len(data) != self.size:
                listed = (self.instruction_set.decode(data, at) for at in self.instruction_set.boundaries(data).starts)
                return self.assemble("\n".join(raw_words(instruction.data) for instruction in listed))
        return writes

    def found_again(self, root: Node) -> Node | None:
        """A function that outgrew its place may be in another section."""
        section = section_of(self)
        if section is None or section is not self.parent or self.is_minor:
            return None
        elf = follow(root, trail_to(section.elf))
        own = elf.child(section.name, section.ordinal)
        if own and own.child(self.name, self.ordinal):
            return None
        listings = (part.child(self.name) for part in reversed(elf.children) if isinstance(part, Listing))
        return next(filter(None, listings), None)

    def instructions(self) -> Iterator[Decoded]:
        from calview.isa.gcn.effects import effects_reader

        if (isa := self.instruction_set) is None:
            return super().instructions()
        starts, _, banks = self._boundaries
        return (effects_reader(isa).decoded(isa.decode(self._words, at, banks.get(at, 0)), at) for at in starts)
