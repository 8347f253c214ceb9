"""The ways in which `calview grep` prints what it finds."""

import json
import sys
from argparse import Namespace

from calview.cli.output import paint
from calview.core.text import printable
from calview.formats.model.demangling import demangle
from calview.reports.grep import Hits, Row
from calview.reports.patterns import Pattern


class Form:
    """How the answer is printed. Each piece of text starts with `between`, which the first one loses."""

    context = 0
    opening = between = ""
    _has_begun = False

    def of_hits(self, file: str, hits: Hits) -> str:
        return ""

    def of_file(self, file: str, count: int) -> str:
        return ""

    def joined(self, text: str) -> str:
        if self._has_begun or not text:
            return text
        self._has_begun = True
        return self.opening + text.removeprefix(self.between)

    @property
    def ending(self) -> str:
        return ""


class _Lines(Form):
    """For other programs: each line stands by itself."""

    def __init__(self, context: int) -> None:
        self.context, self.between = context, "--\n" if context else ""

    def of_hits(self, file: str, hits: Hits) -> str:
        file, path, lines, last = printable(file), printable(hits.path), [], -2
        for index, address, part, text, is_hit in hits.rows:
            gap, mark, last = "" if index == last + 1 else self.between, ":" if is_hit else "-", index
            lines.append(f"{gap}{file}{mark}{path}/{part}{mark}{address:06x}{mark} {printable(text)}\n")
        return "".join(lines)


class _Groups(Form):
    """For a person: a heading for each function."""

    between = "\n"

    def __init__(self, context: int, pattern: Pattern) -> None:
        self.context, self._pattern = context, pattern

    def of_hits(self, file: str, hits: Hits) -> str:
        lines = ["", f"{paint(file, 'cyan')}  {paint(hits.path, 'bold')}  ({hits.gpu or 'GPU unknown'})"]
        if hits.kernel and demangle(hits.kernel) != hits.kernel:
            lines.append(paint(demangle(hits.kernel), "dim"))
        for before, row in zip([hits.rows[0], *hits.rows], hits.rows, strict=False):
            if self.context and row.index > before.index + 1:
                lines.append(paint("  …", "dim"))
            lines.append(self._line(row))
        return "\n".join(lines) + "\n"

    def _line(self, row: Row) -> str:
        if not row.is_hit:
            return paint(f"  {row.address:06x}  {row.text}", "dim")
        start, end = self._pattern.span_in(row.text) or (0, 0)
        text = paint(row.text[:start]) + paint(row.text[start:end], "red") + paint(row.text[end:])
        return f"{'>' if self.context else ' '} {row.address:06x}  {text}"


class _Totals(Form):
    def __init__(self, *, has_counts: bool, has_names: bool) -> None:
        self._has_counts, self._has_names = has_counts, has_names

    def of_file(self, file: str, count: int) -> str:
        if not self._has_counts:
            return f"{printable(file)}\n" if count else ""
        return f"{printable(file)}:{count}\n" if self._has_names else f"{count}\n"


class _Json(Form):
    opening, between = "[\n", ",\n"

    @property
    def ending(self) -> str:
        return "\n]\n" if self._has_begun else "[]\n"


class _JsonHits(_Json):
    def __init__(self, context: int) -> None:
        self.context = context

    def of_hits(self, file: str, hits: Hits) -> str:
        """json.dumps on a dictionary for each would take three times as long."""
        start = json.dumps({"file": file, "path": f"{hits.path}/"})[:-2]
        middle = json.dumps({"kernel": hits.kernel, "gpu": hits.gpu})[1:-1]
        return "".join(
            f'{self.between}{start}{json.dumps(row.path)[1:]}, {middle}, "address": {row.address}, '
            f'"text": {json.dumps(row.text)}{self._around(hits.rows, position)}}}'
            for position, row in enumerate(hits.rows)
            if row.is_hit
        )

    def _around(self, rows: list[Row], position: int) -> str:
        if not self.context:
            return ""
        sides = {
            "before": rows[max(position - self.context, 0) : position],
            "after": rows[position + 1 : position + 1 + self.context],
        }
        listed = {key: [{"address": row.address, "text": row.text} for row in side] for key, side in sides.items()}
        return f", {json.dumps(listed)[1:-1]}"


class _JsonTotals(_Json):
    def __init__(self, *, has_counts: bool) -> None:
        self._has_counts = has_counts

    def of_file(self, file: str, count: int) -> str:
        if self._has_counts:
            return self.between + json.dumps({"file": file, "count": count})
        return self.between + json.dumps({"file": file}) if count else ""


def form_for(arguments: Namespace, pattern: Pattern, *, is_sole: bool) -> Form:
    """As in grep, -l counts before -c."""
    if arguments.files_with_matches or arguments.count:
        has_counts = not arguments.files_with_matches
        return (
            _JsonTotals(has_counts=has_counts)
            if arguments.json
            else _Totals(has_counts=has_counts, has_names=not is_sole)
        )
    if arguments.json:
        return _JsonHits(arguments.context)
    return _Groups(arguments.context, pattern) if sys.stdout.isatty() else _Lines(arguments.context)
