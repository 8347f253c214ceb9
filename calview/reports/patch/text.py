"""A patch as text, which people read and may edit. docs/patches.md describes the format."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast, get_args

from calview.core.errors import CalviewError
from calview.core.storage import read_input
from calview.core.text import decode_user_text, did_you_mean, quoted
from calview.reports.patch.model import Hunk, Part, Row, Scope, Sign, Verb, usual_code

VERSION = 1
LARGEST_PATCH = 64 << 20
_HEADER = re.compile(r"calview\s+patch\s+([0-9]{1,9})", re.IGNORECASE)
_START, _END, _GAP = "(start)", "(end)", "..."
_VERBS: tuple[Verb, ...] = get_args(Verb)
_QUOTING_VERBS = ("set", "text")
# TeraScale writes these instructions like labels.
_CLAUSE_HEAD = re.compile(
    r"(ALU(_PUSH_BEFORE|_(POP2?|ELSE)_AFTER|_CONTINUE|_BREAK|_VALID_PIXEL_MODE)?|(TEX|VTX|VTX_TC)(_ACK)?|GDS):"
)
_LATER_SLOT = re.compile(r"[xyzwt]: ")
_WORDS = (*_VERBS, "target", "file", "free", "spare", "end")


def is_label(statement: str) -> bool:
    is_one_word = " " not in statement and not statement.startswith(";")
    return statement.endswith(":") and is_one_word and not _CLAUSE_HEAD.fullmatch(statement)


def format_patch(parts: Iterable[Part]) -> str:
    lines, scope = [f"calview patch {VERSION}"], None
    for part in parts:
        lines.append("")
        if scope != (scope := part.scope):
            lines.append(str(scope))
        lines.append(part.heading)
        for number, hunk in enumerate(part.hunks):
            lines += [_GAP] if number else []
            lines += _hunk_lines(hunk, part.verb)
    return "\n".join([*lines, "", "end", ""])


def _hunk_lines(hunk: Hunk, verb: Verb) -> Iterator[str]:
    if hunk.at_start:
        yield _START
    for sign, text in hunk.rows:
        if verb == "code" and not is_label(text):
            text = f"      {text}" if _LATER_SLOT.match(text) else f"    {text}"
        elif verb in _QUOTING_VERBS and not (text.isprintable() and text == text.strip() and text[:1] not in '"'):
            # Editors and mail would not leave such a line alone.
            text = json.dumps(text)
        yield f"{sign} {text}"
    if hunk.at_end:
        yield _END
    for word, registers in (("free", hunk.free), ("spare", hunk.spare)):
        if registers:
            yield " ".join((word, *registers))


def read_patch_file(path: Path) -> str:
    return decode_user_text(read_input(path, LARGEST_PATCH, "a patch"), "replace")


def parse_patch(text: str) -> list[Part]:
    numbered = enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1)
    lines = [(number, line.rstrip()) for number, line in numbered if line.strip() and not line.startswith("#")]
    header = _HEADER.fullmatch(lines[0][1].strip()) if lines else None
    if header is None:
        raise CalviewError(
            f"This is not a patch: it must start with 'calview patch {VERSION}', as 'calview diff --patch' writes it."
        )
    if int(header[1]) != VERSION:
        raise CalviewError(f"The patch has version {header[1]}, and this calview reads only version {VERSION}.")
    if lines[-1][1].lower() != "end":
        raise CalviewError("The patch's last line is not 'end', so it may have been cut short.")
    reader = _Reader()
    for number, line in lines[1:-1]:
        try:
            reader.take(line, number)
        except CalviewError as error:
            raise CalviewError(f"Line {number} of the patch: {error}") from None
    return [draft.finished() for draft in reader.drafts]


class _Draft:
    """A part that is still being read."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.hunks, self.rows = [Hunk(())], [list[Row]()]

    def add_row(self, sign: Sign, text: str) -> None:
        if self.hunks[-1].at_end:
            raise CalviewError(f"Nothing can follow {_END}.")
        if self.part.verb in _QUOTING_VERBS and text.startswith('"'):
            try:
                text = json.loads(text)
                text.encode("utf-8", "surrogateescape")
            except ValueError:
                raise CalviewError("A value that starts with a quotation mark must be a JSON string.") from None
        self.rows[-1].append(Row(sign, text))

    def take(self, word: str, rest: list[str]) -> None:
        hunk = self.hunks[-1]
        if word == _GAP:
            self.hunks.append(Hunk(()))
            self.rows.append([])
        elif word in (_START, _END):
            self.hunks[-1] = hunk._replace(at_start=True) if word == _START else hunk._replace(at_end=True)
        else:
            names = tuple(map(str.lower, rest))
            self.hunks[-1] = hunk._replace(free=names) if word == "free" else hunk._replace(spare=names)

    def finished(self) -> Part:
        hunks = tuple(hunk._replace(rows=tuple(rows)) for hunk, rows in zip(self.hunks, self.rows, strict=True))
        if complaint := _complaint(self.part.verb, hunks):
            raise CalviewError(f"Line {self.part.line} of the patch: '{self.part.verb}' {complaint}.")
        return self.part._replace(hunks=hunks)


def _complaint(verb: Verb, hunks: tuple[Hunk, ...]) -> str:
    shapes = ["".join(row.sign for row in hunk.rows) for hunk in hunks]
    if verb == "set" and shapes not in (["-+"], ["+"]):
        return "takes the old value after '-', and then the new one after '+'"
    if verb == "insert" and not all(re.fullmatch(r" ?\++", shape) for shape in shapes):
        return "takes the key to follow, and then the new entries after '+'"
    if verb == "remove" and not all(re.fullmatch("-+", shape) for shape in shapes):
        return "takes only entries after '-'"
    if not all(shapes) or not "".join(shapes).strip():
        return "needs lines that start with '-' or '+'"
    return ""


class _Reader:
    def __init__(self) -> None:
        self.drafts: list[_Draft] = []
        self._scope: Scope | None = None
        self._draft: _Draft | None = None

    def take(self, line: str, number: int) -> None:
        first, *rest = line.split()
        word = first.lower()
        if line[0] in "+-" or line[0].isspace():
            self._open_draft().add_row(cast(Sign, line[0] if line[0] in "+-" else " "), line[1:].strip())
        elif word in (_GAP, _START, _END, "free", "spare"):
            self._open_draft().take(word, rest)
        elif word == "target" or (word == "file" and not rest):
            self._scope, self._draft = _scope_of([word, *rest] if word == "target" else []), None
        elif word in _VERBS:
            if self._scope is None:
                raise CalviewError("A line such as 'target gfx90a kernel saxpy' must come first.")
            if len(rest) != 1 and (rest or word != "code"):
                raise CalviewError(f"'{word}' takes one selector.")
            self._draft = _Draft(Part(self._scope, word, rest[0] if rest else usual_code(self._scope), (), number))
            self.drafts.append(self._draft)
        elif word == "end":
            raise CalviewError("The patch ends here, but more text follows. Apply patches one at a time.")
        else:
            hint = did_you_mean(word, _WORDS) or " Values and instructions follow a space, '-' or '+'."
            raise CalviewError(f"No line of a patch starts with {quoted(first)}.{hint}")

    def _open_draft(self) -> _Draft:
        if self._draft is None:
            raise CalviewError(f"This line belongs under one of {', '.join(_VERBS)}.")
        return self._draft


def _scope_of(words: list[str]) -> Scope:
    given = dict(zip(map(str.lower, words[::2]), words[1::2], strict=False))
    if 2 * len(given) != len(words) or not given.keys() <= set(Scope._fields) or {"kernel", "function"} <= given.keys():
        raise CalviewError("It should read like 'target gfx90a', with 'kernel NAME' or 'function NAME' after it.")
    return Scope(**given)
