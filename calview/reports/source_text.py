"""The functions of a file as one source text, and back."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from calview.core.document import Document
from calview.core.errors import EditError, SourceError
from calview.core.history import Edit
from calview.core.storage import read_input
from calview.core.text import decode_user_text, did_you_mean, printable, quoted
from calview.core.walking import counterpart
from calview.formats.model.image import kernel_name_of
from calview.formats.model.listing import Code, joined
from calview.isa.gcn.statements import label_on, spelt, statements_in

_LARGEST_SOURCE = 256 << 20
_PATH = "; listing "
_FUNCTION = re.compile(r"\s*\.type\s+(\S+?)\s*,\s*@function")


class _Part(NamedTuple):
    code: Code
    first_line: int
    lines: list[str]


def _name_of(code: Code) -> str:
    return kernel_name_of(code) or ("kernel" if code.name.startswith(".") else code.name)


def read_source(path: Path) -> str:
    return decode_user_text(read_input(path, _LARGEST_SOURCE, "source text"), "replace")


def source_of(code: Code) -> str:
    """The comment tells apart the functions of one name, such as those for several GPUs."""
    return f"{_PATH}{printable(code.path)}\n{spelt(_name_of(code))}:\n{joined(code.source_lines())}"


def assemble_into(document: Document, text: str, listings: Iterable[Code], *, needs_names: bool = True) -> list[Edit]:
    """Replace the code of each of `listings` that the text names, as one step.

    Without `needs_names`, a text that names none is the code of the first.
    """
    edits: list[Edit] = []
    with document.transaction():
        for code, first_line, lines in list(_parts(text, listings, needs_names=needs_names)):
            before = document.content
            try:
                made = document.set(counterpart(document.root, code), "\n".join([*lines, ";"]))
            except SourceError as error:
                raise SourceError(error.reason, first_line - 1 + max(error.line, 1), error.column) from None
            edits += made if document.content is not before else ()
    return edits


def _parts(text: str, listings: Iterable[Code], *, needs_names: bool) -> Iterator[_Part]:
    named: dict[str, list[Code]] = {}
    for code in listings:
        named.setdefault(spelt(_name_of(code)).strip('"'), []).append(code)
    lines, path, starts = re.split(r"\r\n?|\n", text), "", dict[str, tuple[int, Code]]()
    for index, line in enumerate(lines):
        if line.startswith(_PATH):
            path = line.removeprefix(_PATH).strip()
        elif ":" in line and (name := label_on(line)) in named:
            code, path = _sole(named[name], path, index + 1), ""
            if starts.setdefault(code.path, (index, code))[0] != index:
                raise SourceError(f"The text gives {quoted(name)} twice.", index + 1)
    if not starts and not needs_names and sum(bool(_FUNCTION.match(one)) or one.startswith(_PATH) for one in lines) < 2:
        yield _Part(next(iter(named.values()))[0], 1, lines)
        return
    if not starts:
        labels = (label for line in lines if (label := label_on(line)))
        raise EditError(
            "The text names no function of the file. Start each with a line such as "
            f"'{next(iter(named), 'NAME')}:'.{did_you_mean(next(labels, ''), named)}"
        )
    firsts = [index for index, _ in starts.values()]
    _refuse_strays(lines, firsts[0], named)
    for (first, code), stop in zip(starts.values(), [*firsts[1:], len(lines)], strict=True):
        head = lines[first].partition(":")[2] if code.isa != "gcn" else lines[first]
        yield _Part(code, first + 1, [head, *lines[first + 1 : stop]])


def _sole(candidates: list[Code], path: str, line: int) -> Code:
    chosen = [code for code in candidates if printable(code.path) == path] or candidates
    chosen = [code for code in chosen if code.isa != "il"] or chosen
    if len(chosen) > 1:
        reason = f"The file has {len(chosen)} functions of this name. Choose one with --target or a selector."
        raise SourceError(reason, line)
    return chosen[0]


def _refuse_strays(lines: list[str], first: int, named: Iterable[str]) -> None:
    """Code of a function that the file lacks must neither be dropped, nor be taken for a part of the one before it."""
    for index, line in enumerate(lines):
        declared = _FUNCTION.match(line)
        name = label_on(line) if index and lines[index - 1].startswith(_PATH) else declared and declared[1].strip('"')
        if name and name not in named:
            raise SourceError(f"The file has no function {quoted(name)}.{did_you_mean(name, named)}", index + 1)
    for statement in statements_in("\n".join(lines[:first])):
        if statement.kind not in ("label", "align"):
            raise SourceError("This stands before the name of any function of the file.", statement.line)
