"""A program that is open for an edit: its control flow, and the statements of the one clause that may change."""

from itertools import pairwise

from calview.core.errors import EditError
from calview.isa.terascale.assembly.assembler import assemble_blocks
from calview.isa.terascale.assembly.blocks import Block, blocks_of
from calview.isa.terascale.assembly.jumps import label_places, shapes_nesting, targets_by_nesting
from calview.isa.terascale.clauses import decode_clause
from calview.isa.terascale.instructions import SLOT_SIZE
from calview.isa.terascale.program import Program, Step
from calview.isa.terascale.source import program_lines
from calview.isa.terascale.syntax.reader import end_after, read_source
from calview.isa.terascale.syntax.statement import Statement

_SHARED = "the clause of "
"""Starts the label by which one step names another's clause. With its spaces, no user's label is the same."""


class Outline:
    def __init__(self, family: str, program: Program, data: bytes, step: Step) -> None:
        lines = program_lines(program, data, step)
        self.source = read_source(family, "\n".join(line.text for line in lines))
        self.by_start = {lines[statement.line - 1].start: statement for statement in self.source.statements}
        self.texts = {statement: lines[statement.line - 1].text for statement in self.source.statements}
        self.blocks = blocks_of(self.source.statements)
        self.block = self.blocks[step.number]
        """The one whose clause is open."""
        self.remarks: list[str] = []
        for block, old in zip(self.blocks, program.steps, strict=True):
            self._adopt(block, old, data)
        heads = self._heads()
        labels, nested = label_places(heads, self.source.end_labels), targets_by_nesting(heads)
        self._nested = [
            heads[index] for index, target in nested.items() if labels.get(str(heads[index].address)) == target
        ]
        self._shape = self._nesting()
        self._extended = {second for first, second in pairwise(self.blocks) if first.head.name == "ALU_EXT"}

    def _adopt(self, block: Block, step: Step, data: bytes) -> None:
        for group in block.groups:
            for statement in group:
                statement.whereabouts = f"{'Bundle' if statement.place == 'alu' else 'Fetch'} {group[0].number}"
        block.head.number, block.head.whereabouts = step.number, f"Instruction {step.number:02}"
        for statement in block.statements():
            statement.line, statement.column, statement.is_adaptable = 0, 0, True
        if step.clause and not block.groups:
            block.code = data[step.clause.offset : step.clause.offset + step.clause.size]
        if step.shares_with is not None:
            block.head.address = f"{_SHARED}{step.shares_with:02}"
            self.blocks[step.shares_with].head.labels.append(block.head.address)

    def _heads(self) -> list[Statement]:
        return [block.head for block in self.blocks]

    def _nesting(self) -> list[tuple[Block, str]]:
        return [(block, block.head.name) for block in self.blocks if shapes_nesting(block.head)]

    def add(self, blocks: list[Block], end_labels: list[str]) -> None:
        """After the open block. `end_labels` stand after the last of them."""
        at = self.blocks.index(self.block) + 1
        self._labels_at(at).extend(end_labels)
        self.blocks[at:at] = blocks
        if blocks and self.block.head.codes.pop("END_OF_PROGRAM", 0):
            self.end_after(blocks[-1])

    def _labels_at(self, index: int) -> list[str]:
        return self.blocks[index].head.labels if index < len(self.blocks) else self.source.end_labels

    def end_after(self, block: Block) -> None:
        if block.head.ends_routine:
            return
        if closing := end_after(self.source.family, block.head):
            self.blocks.insert(self.blocks.index(block) + 1, Block(closing))
        self.remarks.append(f"END_OF_PROGRAM is now on {'a new NOP' if closing else f'the {block.head.name}'}")

    def drop(self) -> None:
        """The open block, with the ALU_EXT that belongs to it."""
        at, head = self.blocks.index(self.block), self.block.head
        if any(label.startswith(_SHARED) for label in head.labels):
            raise EditError("Another instruction runs the same clause, so remove that one first.")
        first = at - (self.block in self._extended)
        labels = [label for block in self.blocks[first : at + 1] for label in block.head.labels]
        del self.blocks[first : at + 1]
        is_last = first == len(self.blocks) or not self.blocks[first].head.ends_routine
        if head.ends_routine and is_last and not (first and self.blocks[first - 1].head.ends_routine):
            if head.name == "NOP" or head.role == "end":
                raise EditError("The program ends here, and it needs an end.")
            if labels or not first:
                self.blocks.insert(first, Block(end_after(self.source.family, None) or head))
                self.remarks.append("a NOP with END_OF_PROGRAM takes its place")
            else:
                self.end_after(self.blocks[first - 1])
        self._labels_at(first).extend(labels)

    def move(self, direction: int) -> None:
        """The open block changes places with its neighbour. The end mark and the targets of jumps stay."""
        at = self.blocks.index(self.block)
        if not 0 <= at + direction < len(self.blocks):
            raise EditError(f"This is already the {'last' if direction > 0 else 'first'} instruction.")
        at = min(at, at + direction)
        first, second = self.blocks[at : at + 2]
        if (
            first.head.ends_routine
            or second.head.role == "end"
            or (second.head.ends_routine and second.head.name == "NOP")
        ):
            raise EditError("Nothing can move past the end of the program.")
        self.blocks[at : at + 2] = second, first
        own = [[label for label in block.head.labels if label.startswith(_SHARED)] for block in (first, second)]
        placed = [[label for label in block.head.labels if not label.startswith(_SHARED)] for block in (first, second)]
        first.head.labels, second.head.labels = own[0] + placed[1], own[1] + placed[0]
        if second.head.codes.pop("END_OF_PROGRAM", 0):
            self.end_after(first)

    def assembled(self) -> bytes:
        extended = {second for first, second in pairwise(self.blocks) if first.head.name == "ALU_EXT"}
        if any((block in self._extended) != (block in extended) for block in self._extended & {*self.blocks}):
            raise EditError("An ALU_EXT locks constants for the clause right after it, so the two must stay together.")
        if self._nesting() == self._shape:
            # So that an instruction added at the top of a loop is in it, and one after a POP is not skipped.
            for jump in self._nested:
                jump.address = None
                jump.codes.setdefault("POP_COUNT", 0)
        return assemble_blocks(self.source, self.blocks)

    def start_of(self, statement: Statement) -> int | None:
        """Once it is assembled."""
        for number, block in enumerate(self.blocks):
            head, *members = block.statements()
            if statement is head:
                return number * SLOT_SIZE
            if statement in members:
                clause = decode_clause(head.family, block.code, head.role, 0, len(block.code))
                offsets = [one.offset for bundle in clause.bundles for one in bundle.instructions]
                return head.codes["ADDR"] * SLOT_SIZE + offsets[members.index(statement)]
        return None
