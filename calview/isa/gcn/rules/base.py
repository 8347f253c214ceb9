"""The shape of a rule, and the commonest kind: a limit on one field."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.forms import Form
from calview.isa.gcn.syntax.base import Syntax


class Breach(NamedTuple):
    piece: Syntax | None
    """The operand or modifier to point at."""
    reason: str


Rule = Callable[[int], Breach | None]
"""Judges a word of one form."""


class Subject:
    """The form that rules are being made for."""

    def __init__(self, isa: InstructionSet, form: Form) -> None:
        self.isa, self.form = isa, form
        self.dialect, self.generation = isa.dialect, isa.dialect.generation
        self.layout, self.name = form.layout, form.operations[0].row.name

    def piece(self, field: str) -> Syntax | None:
        return next((piece for piece in self.form.pieces if piece.field.name == field), None)

    def limit(self, reference: str, allows: Callable[[int], object], reason: str) -> Iterator[Rule]:
        """A rule on the code of a field. There is none if the text of this form does not show the field."""
        if any(part.partition(".")[0] not in self.layout.fields for part in reference.split("|")):
            return
        field = self.layout.select(reference)
        readers = [piece for piece in self.form.pieces if piece.field.mask & field.mask]
        if readers:
            breach, extract = Breach(readers[-1], reason), field.extract
            yield lambda word: None if allows(extract(word)) else breach

    def forbid(self, reference: str, reason: str) -> Iterator[Rule]:
        return self.limit(reference, lambda code: not code, reason)
