"""GCN, CDNA and RDNA code as a listing.

Every kernel that is looked at has one, and most are never unfolded. So the decoder is imported only where it is used.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from calview.core.node import Fact, Listing, Node, Write
from calview.core.selectors import MADE_UP_LABEL
from calview.core.walking import follow, trail_to
from calview.formats.code.places import section_of
from calview.formats.model.code_object import kernel_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code, Line, Row, Shape, Shaped, SourceLine, made_up_label
from calview.isa.model import Decoded

if TYPE_CHECKING:
    from calview.formats.code.addresses import Addressed
    from calview.formats.code.function import Function
    from calview.isa.gcn.decoder import Boundaries, GcnInstruction, InstructionSet

_NUMBER = re.compile("0x[0-9a-f]+|[0-9][0-9a-f]*")
_MADE_UP = re.compile(f"{MADE_UP_LABEL}[0-9a-fA-F_]+")


def _as_given(data: bytes, text: str, known: bool, depth: int) -> tuple[bytes, str, bool]:
    return data, text, known


@lru_cache(maxsize=16)
def _learner_for(shape: Shape[Row]) -> "Callable[[GcnInstruction], Row]":
    """The decoder remembers rows by their learner, so one shape must always have the same."""

    def learn(instruction: "GcnInstruction") -> Row:
        _, form, word, size, banks = instruction
        text = form.text(word) if form and not banks else instruction.text
        return shape(word.to_bytes(size, "little"), text, form is not None, 0)

    return learn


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
        starts, rows, path_of, marks, targets = self.shaped(_as_given)
        for index, (data, text, known) in enumerate(rows):
            mark, target = marks.get(index, ""), targets.get(index, ())
            yield Line(self.offset + starts[index], data, text, known, path_of(index), mark, 0, *target)

    def shaped(self, shape: Shape[Row]) -> Shaped[Row]:
        if (isa := self.instruction_set) is None:
            return super().shaped(shape)
        starts, rows, branches = isa.rows(self._words, _learner_for(shape), row_bytes=100)
        marks = self._marks_for(branches.values())
        targets: dict[int, tuple[int | None, str, str]] = {}
        for start, target in branches.items():
            targets[index := bisect_left(starts, start)] = target, marks.get(target, ""), ""
            if target in self.labels:
                branch = isa.decode(self._words, start)
                rows[index] = shape(branch.data, self.with_label(branch.text, target), True, 0)
        # Of several within one instruction, the first counts.
        for start in sorted(
            (start for start in self._addressed if not start % 4 and start < len(self._words)), reverse=True
        ):
            place, far, _ = self._addressed[start]
            note = marks.get(-1 if far is None else far) or str(place and place.referent)
            targets[bisect_right(starts, start) - 1] = far, "", note
        indices = ((bisect_right(starts, start) - 1, start) for start in marks if starts)
        by_index = {index: marks[start] for index, start in indices if starts[index] == start}
        count = len(starts)
        if len(self._words) < self.size:
            starts.append(len(self._words))
            rows.append(shape(self.children[-1].data, f"; {self.children[-1].error}", False, 0))

        def path_of(index: int) -> str:
            return f"0x{starts[index]:04x}" if index < count else self.children[-1].part

        return Shaped(starts, rows, path_of, by_index, targets)

    def may_spell(self, word: str) -> bool:
        from calview.formats.code.gcn_instructions import may_name_a_field
        from calview.isa.gcn.spelling import may_occur

        return not self.instruction_set or may_name_a_field(word) or may_occur(self.instruction_set.dialect.table, word)

    def may_lead_to(self, name: str, *, is_whole: bool) -> bool:
        """Of all numbers, only an offset within the code names a row."""
        if not is_whole or not _NUMBER.fullmatch(name) or self.size % 4:
            return True
        return name.startswith("0x") and int(name, 16) < self.size

    def rows_marked(self, mark: int | str, *, is_sole: bool = True) -> Iterable[Node]:
        """Nothing is decoded for a label that cannot be here."""
        if isinstance(mark, str) and mark not in self.labels.values() and not _MADE_UP.fullmatch(mark):
            return ()
        return super().rows_marked(mark, is_sole=is_sole)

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
                from calview.isa.gcn.statements import raw_words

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
