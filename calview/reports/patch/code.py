"""The part of a patch that changes instructions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

from calview.core.aligning import align
from calview.core.errors import SourceError
from calview.core.text import quoted
from calview.formats.model.listing import Code, Isa
from calview.reports.patch.borrowing import RegisterUse, with_borrowed
from calview.reports.patch.hunks import AmbiguousError, Cutter, patched, rows_of
from calview.reports.patch.model import Hunk, MisfitError, Row
from calview.reports.patch.site import Site
from calview.reports.patch.statements import (
    CodeFinder,
    Statement,
    hidden_bits,
    labels_in,
    registers_in,
    relabelled,
    shape_of,
    statements_of,
    tidied,
    with_registers,
)
from calview.reports.patch.text import is_label

_INSTRUCTIONS_OF_CONTEXT = 2


class OtherRegistersError(MisfitError):
    """The part would fit if its registers were renamed."""


def _rows(old: Sequence[Statement], new: Sequence[Statement]) -> list[Row]:
    """A label that stands at the same place in both has one name, so a branch differs only if it leads elsewhere."""
    was, now = [one.text for one in old], [one.text for one in new]
    pairs = align(list(map(shape_of, was)), list(map(shape_of, now)))
    defined = (label for text in now if is_label(text) for label in labels_in(text))
    names = {label: f".L{number}" for number, label in enumerate(defined, len(was))}
    for i, j in pairs:
        if i is not None and j is not None and is_label(now[j]) and shape_of(was[i]) == shape_of(now[j]):
            names[now[j][:-1]] = was[i][:-1]
    rows = rows_of(was, [relabelled(text, names) if ".L" in text else text for text in now], pairs)
    kept = (index for index, row in enumerate(rows) if row.sign != "-")
    for index, statement in zip(kept, new, strict=True):
        if rows[index].sign == "+":
            rows[index] = Row("+", rows[index].text + hidden_bits(statement.line))
    return rows


def _relabelled(hunk: Hunk, names: dict[str, str]) -> Hunk:
    return hunk._replace(rows=tuple(Row(sign, relabelled(text, names)) for sign, text in hunk.rows))


def code_hunks(old: Code, new: Code) -> tuple[Hunk, ...]:
    was, now = statements_of(old), statements_of(new)
    rows = _rows(was, now)
    # A branch that comes or goes is anchored at its target too.
    targets = {f"{label}:" for row in rows if row.sign != " " for label in labels_in(row.text)}
    cutter = Cutter(rows, shape_of)
    windows = cutter.windows(_INSTRUCTIONS_OF_CONTEXT, {index for index, row in enumerate(rows) if row.text in targets})
    if not windows:
        return ()
    old_use, new_use = RegisterUse(old, was), RegisterUse(new, now)
    hunks = [
        with_borrowed(cutter.hunk(at), old_use, cutter.old_index[at.start], new_use, cutter.new_index[at.start])
        for at in windows
    ]
    shown = dict.fromkeys(label for hunk in hunks for row in hunk.rows for label in labels_in(row.text))
    names = {label: f".L{number}" for number, label in enumerate(shown, 1)}
    return tuple(_relabelled(hunk, names) for hunk in hunks)


def _renamed(hunks: Sequence[Hunk], names: dict[str, str]) -> list[Hunk]:
    """With the registers of this build. One that the neighbours do not show can stay only if it was borrowed."""
    borrowed = {name for hunk in hunks for name in (*hunk.free, *hunk.spare)} - set(names.values())

    def row_for(row: Row) -> Row:
        unknown = [name for name in registers_in(row.text) if name not in names and name not in borrowed]
        if unknown or (text := with_registers(row.text, names)) is None:
            what = f"what has become of {unknown[0]} in" if unknown else "which run of them to use in"
            raise MisfitError(f"This build uses other registers there, and nothing shows {what} {quoted(row.text)}.")
        return Row(row.sign, text)

    def renamed(registers: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names.get(name, name) for name in registers)

    return [
        hunk._replace(rows=tuple(map(row_for, hunk.rows)), free=renamed(hunk.free), spare=renamed(hunk.spare))
        for hunk in hunks
    ]


def _renaming(names: dict[str, str]) -> str:
    renamed = sorted((name for name, own in names.items() if name != own and not labels_in(name)), key=_in_order)
    return ", ".join(f"{name} → {names[name]}" for name in renamed)


def _in_order(register: str) -> tuple[str, int]:
    return register[0], int(register[1:])


def _locate(texts: Sequence[str], hunks: Sequence[Hunk], code: Code) -> tuple[CodeFinder, list[int] | None]:
    finder = CodeFinder(texts)
    try:
        return finder, finder.pending_places(hunks)
    except AmbiguousError:
        raise
    except MisfitError:
        if code.isa == "gcn":
            with suppress(MisfitError):
                finder = CodeFinder(texts, any_registers=True)
                if (starts := finder.pending_places(hunks)) is None:
                    finder.places(hunks, after=True)
                return finder, starts
        raise


def _tidied(hunk: Hunk, isa: Isa) -> Iterator[Row]:
    """Someone may have edited the patch."""
    for sign, line in hunk.rows:
        if text := tidied(line, isa):
            yield Row(sign, text + hidden_bits(line) if sign == "+" and isa == "gcn" else text)


def change_code(site: Site) -> str:
    """Returns what the user should be told, if anything."""
    code = site.node()
    if not isinstance(code, Code):
        raise MisfitError("It is not code.")
    statements = statements_of(code)
    hunks = [hunk._replace(rows=tuple(_tidied(hunk, code.isa))) for hunk in site.part.hunks]
    finder, starts = _locate([statement.text for statement in statements], hunks, code)
    if renaming := _renaming(finder.names):
        hunks = hunks if starts is None else _renamed(hunks, finder.names)
        if not site.may_rename_registers:
            state = "is already in" if starts is None else "fits"
            raise OtherRegistersError(f"This build uses other registers there. The part {state} with {renaming}.")
    if starts is not None:
        _rewrite(site, code, statements, hunks, starts, finder.names)
    return f"with {renaming}" if renaming else ""


def _rewrite(
    site: Site, code: Code, old: list[Statement], hunks: list[Hunk], starts: list[int], names: dict[str, str]
) -> None:
    if any(hunk.free or hunk.spare for hunk in hunks):
        use = RegisterUse(code, old)
        for hunk, start in zip(hunks, starts, strict=True):
            use.require_unused(hunk, start)
    numbers, labels = count(len(old)), {}
    for label in (label for hunk in hunks for row in hunk.rows for label in labels_in(row.text)):
        if label not in labels:
            labels[label] = names.get(label) or f".L{next(numbers)}"

    def line_for(text: str) -> str:
        return ("" if is_label(text) else "\t") + relabelled(text, labels)

    lines = patched([statement.line for statement in old], hunks, starts, line_for)
    try:
        site.document.set(code, "".join(f"{line}\n" for line in lines))
    except SourceError as error:
        # Its line number is of a text that the user has not seen.
        place = f"{quoted(lines[error.line - 1].strip())}: " if 0 < error.line <= len(lines) else ""
        raise MisfitError(place + error.reason) from None
