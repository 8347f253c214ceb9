"""Retyping, inserting, removing and moving one instruction."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from calview.core.errors import EditError, SourceError
from calview.isa.terascale.assembly.blocks import Block, Group, add_to_groups, blocks_of, forwarded_reads
from calview.isa.terascale.assembly.slots import place
from calview.isa.terascale.editing.forwarding import Link, Mender, links_in
from calview.isa.terascale.editing.outline import Outline
from calview.isa.terascale.program import Program, Step
from calview.isa.terascale.rules import slots_taken
from calview.isa.terascale.syntax.reader import read_source, statement_from
from calview.isa.terascale.syntax.statement import Source, Statement
from calview.isa.terascale.text import instruction_text

_CLAUSES = {"alu": "ALU", "fetch": "TEX"}
_PLAIN_CLAUSES = ("ALU", "TEX", "VTX", "VTX_TC", "GDS")
_MARGIN = re.compile(r"^\s*(\d+\s+)?([xyzwt]: )?")
_FETCHED = re.compile(r"^(\w+ [\w\[\]]+)(\.\S+)?,")
_SWIZZLE = re.compile(r" +(VEC|SCL)_\d+")


class Edited(NamedTuple):
    data: bytes
    remarks: Sequence[str]
    start: int | None
    """Of the instruction that was typed or moved, in the new code."""


def read_typed(family: str, text: str) -> Source:
    """What is typed for one row."""
    source = read_source(family, text)
    if source.raw or not source.statements:
        raise EditError("An instruction is needed.")
    return source


class Editor:
    """Makes one edit at the instruction that starts at `start`."""

    def __init__(self, family: str, program: Program, data: bytes, start: int, declared_gprs: int = 0) -> None:
        if problem := next(program.problems(), ""):
            raise EditError(f"Damaged code can be changed only field by field, or assembled as a whole. {problem}")
        step = next((step for step in program.steps if _holds(step, start)), None)
        if step is None or start not in (outline := Outline(family, program, data, step)).by_start:
            raise EditError("This is worked out from the instructions around it, so change one of those.")
        self._family, self._program, self._step = family, program, step
        self._outline, self._declared, self._block = outline, declared_gprs, outline.block
        self._target = outline.by_start[start]
        self._group = next((group for group in self._block.groups if self._target in group), [])
        self._before = [list(group) for group in self._block.groups]
        self._links = list(links_in(self._block.groups)) if self._block.head.role == "alu" else []
        self._copies: dict[Statement, Statement] = {}

    def statement(self) -> str:
        """What to insert for a copy: a step with its clause, or an operation with all the slots that it takes."""
        if not self._group:
            return "\n".join(self._outline.texts[statement].strip() for statement in self._block.statements())
        texts = [_SWIZZLE.sub("", _MARGIN.sub("", self._outline.texts[statement])) for statement in self._operation()]
        if len(texts) == 1:
            return texts[0]
        return "* " + "\n".join(f"{one.slot}: {text}" for one, text in zip(self._operation(), texts, strict=True))

    def as_no_op(self) -> str:
        """What to retype it as, so that it does nothing."""
        target = self._target
        if target.place == "alu":
            return f"{target.slot}: NOP"
        if target.place == "cf":
            if target.role == "end":
                raise EditError("The program ends here, and it needs an end.")
            return "NOP END_OF_PROGRAM" if target.ends_routine else "NOP"
        if target.kind == "GDS" or target.name.startswith(("SET_", "KEEP_", "DS_", "TF_")):
            raise EditError(f"A fetch clause has no no-op, and {target.name} acts without a result. Delete it instead.")
        return _FETCHED.sub(r"\1.____,", self.statement())

    def _operation(self) -> list[Statement]:
        target = self._target
        slots = slots_taken(target.encoded()) if target.place == "alu" else ""
        if len(slots) == 3:
            slots += "w"
        return [one for one in self._group if one is target or (one.slot in slots and one.name == target.name)]

    def retype(self, text: str) -> Edited:
        typed = self._typed(text)
        new, *rest = typed.statements
        if new.place != self._target.place:
            raise new.error(f"{new.name} cannot take the place of {self._target.name}: it is of another kind.")
        if new.name == self._target.name and new.slot in ("", self._target.slot):
            _keep_unshown_bits(self._target, new)
        if self._group:
            self._replace_member(new)
        else:
            self._replace_head(new, has_clause=bool(rest) and rest[0].place != "cf")
        self._add(rest, typed.end_labels)
        return self._finish(new)

    def insert(self, text: str) -> Edited:
        typed = self._typed(text)
        if self._target.place == "alu" and text.split() == self.statement().split():
            self._copies = dict(zip(typed.statements, self._operation(), strict=True))
            for copy, original in self._copies.items():
                self._links += [link._replace(reader=copy) for link in self._links if link.reader is original]
        self._add(typed.statements, typed.end_labels)
        return self._finish(typed.statements[0])

    def remove(self) -> Edited:
        block = self._block
        for statement in self._operation():
            self._group.remove(statement)
        block.groups = [group for group in block.groups if group]
        if self._target is not block.head and not block.groups and block.head.name not in _PLAIN_CLAUSES:
            raise EditError(f"{block.head.name} needs an instruction in its clause. Make this one a no-op instead.")
        if self._target is block.head or not block.groups:
            block.groups = []
            self._outline.drop()
        return self._finish(None)

    def move(self, direction: int) -> Edited:
        """An instruction of an ALU clause takes its whole bundle along."""
        groups = self._block.groups
        if not self._group:
            self._outline.move(direction)
        elif not 0 <= (at := groups.index(self._group)) + direction < len(groups):
            raise EditError(f"This is already at the {'end' if direction > 0 else 'start'} of its clause.")
        else:
            groups.insert(at + direction, groups.pop(at))
        return self._finish(self._target)

    def _typed(self, text: str) -> Source:
        opens_alu = self._target.place == "alu" and text.strip().upper() == "NOP"
        typed = read_typed(self._family, "ALU_NOP" if opens_alu else text)
        known = {label for block in self._outline.blocks for label in block.head.labels}
        for statement in typed.statements:
            if taken := known & {*statement.labels, *typed.end_labels}:
                raise statement.error(f"The label {min(taken)} is in use already.")
            # The numbers that a typed jump may name are those of the listing.
            statement.number = None
        return typed

    def _replace_member(self, new: Statement) -> None:
        old, group = self._target, self._group
        new.is_unchecked |= old.is_unchecked and len(group) > 1
        new.is_adaptable = new.slot in ("", old.slot) and new.codes.get("BANK_SWIZZLE") in (
            None,
            old.codes.get("BANK_SWIZZLE"),
        )
        if not new.slot and "DST_CHAN" not in new.codes:
            new.slot = old.slot
        if new.name == "NOP":
            for other in self._operation():
                group[group.index(other)] = new if other is old else statement_from(self._family, f"{other.slot}: NOP")
        else:
            group[group.index(old)] = new
            self._links = [link._replace(producer=new) if link.producer is old else link for link in self._links]

    def _replace_head(self, new: Statement, has_clause: bool) -> None:
        old, block, clause = self._target, self._block, self._step.clause
        keeps_clause = old.starts_clause and new.role == old.role and not has_clause
        if block.groups and not (keeps_clause or has_clause or new.name == "NOP"):
            raise new.error(
                f"{new.name} does not run the clause below. Remove this line with its clause, and insert it."
            )
        if keeps_clause:
            count = clause.size // (8 if old.role == "alu" else 16) if clause else new.count
            if new.address not in (None, old.address, self._step.instruction.codes["ADDR"]) or new.count not in (
                None,
                count,
            ):
                raise new.error("ADDR and CNT follow from the clause. To force one, set the field ADDR or COUNT.")
            new.address = old.address
            # Without its locks, the clause would read other constants.
            new.codes = {name: code for name, code in old.codes.items() if name.startswith("KCACHE_")} | new.codes
        else:
            block.groups, self._links = [], []
        block.head, new.labels, new.number = new, old.labels + new.labels, old.number
        if old.codes.get("END_OF_PROGRAM") and self._outline.blocks[-1] is block:
            self._outline.end_after(block)

    def _add(self, statements: Sequence[Statement], end_labels: list[str]) -> None:
        """After the instruction, as the listing shows it: in its clause what fits there, and the rest after that."""
        block = self._block
        inner = list(takewhile(lambda statement: statement.place == block.head.role, statements))
        outer = list(statements[len(inner) :])
        if inner and self._step.shares_with is not None:
            raise EditError(f"This runs the clause of instruction {self._step.shares_with:02}, so insert there.")
        at = block.groups.index(self._group) + 1 if self._group else 0
        if outer and self._group and at < len(block.groups):
            raise outer[0].error(
                f"{outer[0].name} cannot stand in this clause. Insert it after the clause's last line."
            )
        groups: list[Group] = []
        for statement in inner:
            add_to_groups(groups, statement)
        if groups and self._group and groups[0][0].slot and not groups[0][0].starts_bundle:
            self._group += groups.pop(0)
        block.groups[at:at] = groups
        if outer and outer[0].place != "cf":
            is_vertex = outer[0].kind == "VTX" and self._family in ("r600", "r700")
            name = {"GDS": "GDS"}.get(outer[0].kind, "VTX" if is_vertex else _CLAUSES[outer[0].place])
            outer.insert(0, statement_from(self._family, name))
            self._outline.remarks.append(f"it has a new {name} clause")
        added: list[Block] = blocks_of(outer)
        for head in (block.head for block in added if block.groups):
            head.address = None
        self._outline.add(added, end_labels)

    def _finish(self, subject: Statement | None) -> Edited:
        groups, remarks = self._block.groups, self._outline.remarks
        if groups and self._block.head.role == "alu":
            linked = {link.reader for link in self._links}
            for group, following in zip(groups, [*groups[1:], []], strict=True):
                _seat(group, {slot for reader, _, slot in forwarded_reads(following) if reader not in linked})
            mender = Mender(groups, self._program, self._declared, self._copies)
            mender.mend(link for link in self._links if link.producer or self._is_disturbed(link))
            remarks += mender.remarks
        data = self._outline.assembled()
        return Edited(data, list(dict.fromkeys(remarks)), self._outline.start_of(subject) if subject else None)

    def _is_disturbed(self, link: Link) -> bool:
        """Whether another bundle, or a changed one, now comes before the reader."""

        def bundle_before(groups: Sequence[Group]) -> Group | None:
            return next(
                (before for before, group in zip([[], *groups], groups, strict=False) if link.reader in group), None
            )

        was, now = bundle_before(self._before), bundle_before(self._block.groups)
        return was is None or now is None or [one.slot for one in was] != [one.slot for one in now]


def _holds(step: Step, start: int) -> bool:
    return step.instruction.offset == start or bool(step.clause and 0 <= start - step.clause.offset < step.clause.size)


def _keep_unshown_bits(old: Statement, new: Statement) -> None:
    """A listing leaves out the bits that have no effect, and retyping its line should not change them."""
    shown = statement_from(old.family, instruction_text(old.encoded())).codes
    new.codes = {name: code for name, code in old.codes.items() if name not in shown} | new.codes
    new.reserved = old.reserved if new.reserved is None else new.reserved


def _seat(group: Group, wanted: set[str]) -> None:
    """With the slots as they are if that can be. Else the instructions that were there before may change theirs."""
    try:
        place(group, wanted)
    except SourceError as refusal:
        for statement in filter(lambda statement: statement.is_adaptable, group):
            if not statement.codes.get("WRITE_MASK", statement.kind == "ALU_OP3") and statement.slot == "t":
                statement.codes.pop("DST_CHAN", None)
            statement.slot = ""
        try:
            place(group, wanted)
        except SourceError:
            raise refusal from None
