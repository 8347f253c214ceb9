"""Reading `data/gcn/effects.tsv`: the rows that apply to an opcode, and what they come to."""

import fnmatch
import re
from functools import cache
from typing import NamedTuple

from calview.isa.gcn.dialects import Dialect, read_table
from calview.isa.gcn.layouts import Layout


class Condition(NamedTuple):
    mask: int
    value: int
    is_equal: bool

    def holds(self, word: int) -> bool:
        return (word & self.mask == self.value) == self.is_equal


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    effects: tuple[tuple[str, str], ...]
    """A role or a heading such as `flow`, and what it is said of."""


@cache
def _pattern(patterns: str, *, excluding: bool = False) -> re.Pattern[str]:
    chosen = (word.removeprefix("!") for word in patterns.split() if word.startswith("!") == excluding)
    return re.compile("|".join(map(fnmatch.translate, chosen)) or "(?!)")


def _is_for(generations: str, dialect: Dialect) -> bool:
    first, is_range, last = generations.partition("-")
    if not is_range:
        return dialect.is_among(generations)
    return int(first or 0) <= dialect.generation <= int(last or dialect.generation)


@cache
def _rows_for(dialect: Dialect, encoding: str) -> list[list[str]]:
    return [
        columns
        for encodings, *columns in read_table("effects")
        if any(map(_pattern(encodings).match, encoding.split("+"))) and _is_for(columns[1], dialect)
    ]


def _condition(layout: Layout, text: str) -> Condition:
    reference, _, code = text.replace("!", "").partition("=")
    if reference.partition(".")[0] not in layout.fields:
        return Condition(0, int(code), "!" not in text)
    field = layout.select(reference)
    return Condition(field.mask, field.insert(0, int(code)), "!" not in text)


def rules_for(dialect: Dialect, layout: Layout, name: str) -> list[Rule]:
    return [
        Rule(
            tuple(_condition(layout, text) for text in conditions.split() if text != "-"),
            tuple((role, what) for role, _, what in (effect.partition(":") for effect in effects.split())),
        )
        for opcodes, _, conditions, effects in _rows_for(dialect, layout.name)
        if _pattern(opcodes).match(name) and not _pattern(opcodes, excluding=True).match(name)
    ]
