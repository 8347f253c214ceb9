"""The functions of a file as one source text, and back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from calview.core.document import Document
from calview.core.errors import EditError, SourceError
from calview.core.history import Edit
from calview.core.storage import read_input
from calview.core.text import decode_user_text, did_you_mean, printable, quoted
from calview.core.walking import counterpart
from calview.formats.code.gcn import GcnCode
from calview.formats.code.rewriting.editing import with_symbols
from calview.formats.model.image import kernel_name_of
from calview.formats.model.listing import Code, joined
from calview.isa.gcn.statements import descriptors_in, is_padding, label_on, spelt, statements_in

_LARGEST_SOURCE = 256 << 20
_PATH = "; listing "
_HEADING = re.compile(r"; (\S.*?)  \(\w[\w ()-]*\)\s*")
"""Of a listing from `calview disasm`."""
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
        parts = list(_parts(text, listings, needs_names=needs_names))
        texts = [_text_of(part, is_first=part is parts[0]) for part in parts]
        for part, own_text in zip(parts, texts, strict=True):
            before = document.content
            with _in_whole_text(part):
                made = document.set(counterpart(document.root, part.code), own_text)
            edits += made if document.content is not before else ()
    return edits


@contextmanager
def _in_whole_text(part: _Part) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise SourceError(error.reason, part.first_line - 1 + max(error.line, 1), error.column) from None


def _text_of(part: _Part, *, is_first: bool) -> str:
    """The numbers in a listing are those of the file as it is now, before any function has moved."""
    text = "\n".join([*part.lines, ";"])
    if is_first or not isinstance(part.code, GcnCode) or (function := part.code.function()) is None:
        return text
    with _in_whole_text(part):
        return with_symbols(function, text)


def _parts(text: str, listings: Iterable[Code], *, needs_names: bool) -> Iterator[_Part]:
    named: dict[str, list[Code]] = {}
    for code in listings:
        named.setdefault(spelt(_name_of(code)).strip('"'), []).append(code)
    lines, path, starts = re.split(r"\r\n?|\n", text), "", dict[str, tuple[int, Code]]()
    _name_listings(lines, named)
    for index, line in enumerate(lines):
        if line.startswith(_PATH):
            path = line.removeprefix(_PATH).strip()
        elif ":" in line and (name := label_on(line)) in named:
            code, path = _sole(named[name], path or line.partition(_PATH)[2].strip(), index + 1), ""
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
    descriptors = descriptors_in(lines)
    for (first, code), stop in zip(starts.values(), [*firsts[1:], len(lines)], strict=True):
        head = lines[first].partition(":")[2] if code.isa != "gcn" else lines[first]
        descriptor = descriptors.get(spelt(_name_of(code)).strip('"'), ())
        yield _Part(code, first + 1, [head, *lines[first + 1 : stop], *descriptor])


def _name_listings(lines: list[str], named: Mapping[str, list[Code]]) -> None:
    """Turn each heading of `calview disasm` into a label, and blank the padding that it lists between functions."""
    names = {printable(code.path): name for name, codes in named.items() for code in codes if code.isa == "gcn"}
    headings = [(index, found[1]) for index, line in enumerate(lines) if (found := _HEADING.fullmatch(line))]
    headings = [(index, path) for index, path in headings if names and (path in names or ".text/" in path)]
    for (first, path), (stop, _) in pairwise([*headings, (len(lines), "")]):
        name = names.get(path) or path.rpartition("/")[2]
        if name in named:
            lines[first] = f"{spelt(name)}: {_PATH}{path}"
        elif all(map(is_padding, statements_in("\n".join(lines[first:stop])))):
            lines[first:stop] = [""] * (stop - first)
        else:
            raise SourceError(f"The file has no function {quoted(name)}.{did_you_mean(name, named)}", first + 1)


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
