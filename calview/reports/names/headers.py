"""The names as constants, for a C or a Python program. Both have the same ones, spelt as in Linux's AMD headers."""

import json
import keyword
import re
import textwrap
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from calview.core.codecs import Choice
from calview.core.text import printable
from calview.gpu.processors import Gpu
from calview.reports.names.catalogue import LOADER_KEY, NOTE_PREFIX, NOTE_TYPE, PAL_KEY, REGISTER, Named, named_row

Language = Literal["c", "python", "json"]
SUFFIXES: dict[Language, str] = {"c": ".h", "python": ".py", "json": ".json"}
_HEADINGS = {
    NOTE_TYPE: "The types of note in a CAL image",
    LOADER_KEY: "The keys in programinfo that are messages to the loader",
    PAL_KEY: "The keys in PAL's metadata that are no registers",
    REGISTER: "Registers, by the key that a pair has. The byte address is four times the key",
}
_C_WORDS = (
    "auto bool case char const default defined do double enum extern float goto inline int long main register "
    "short signed sizeof static struct switch typedef union unsigned void volatile NULL EOF"
)
_WIDTH = 116


class _Constant(NamedTuple):
    name: str
    number: str
    remark: str = ""


class _Spelling:
    """A user's name may hold any letters, and may be one that is taken."""

    def __init__(self) -> None:
        self._taken = {*_C_WORDS.split(), *keyword.kwlist}

    def of(self, name: str) -> str:
        first = spelt = re.sub(r"[^A-Za-z0-9_]", "_", name)
        if first.startswith("_"):
            first = spelt = f"KEY{first}"
        number = 1
        while spelt in self._taken:
            spelt = f"{first}_{(number := number + 1)}"
        self._taken.add(spelt)
        return spelt


def _constants(named: Named, spelling: _Spelling) -> Iterator[_Constant]:
    def values(holder: str, choices: Sequence[Choice], doubt: str) -> Iterator[_Constant]:
        for code, name, _ in choices:
            yield _Constant(spelling.of(f"{holder}__{name}"), str(code) if code < 256 else f"0x{code:X}", doubt)

    own = spelling.of(NOTE_PREFIX + named.name if named.kind == NOTE_TYPE else named.name)
    yield _Constant(own, str(named.number) if named.kind == NOTE_TYPE else f"0x{named.number:04X}")
    yield from values(own, named.values, named.values_origin.confidence if named.values_origin else "")
    for field, origin, choices in named.fields:
        doubt = "" if origin.confidence == named.origin.confidence else origin.confidence
        if len(field.ranges) == 1:
            yield _Constant(spelling.of(f"{own}__{field.name}__SHIFT"), str(field.ranges[0].low))
        yield _Constant(spelling.of(f"{own}__{field.name}_MASK"), f"0x{field.mask:08X}", doubt)
        yield from values(f"{own}__{field.name}", choices, doubt)


def _comment(text: str, language: Language) -> Iterator[str]:
    lines = textwrap.wrap(printable(text).encode("ascii", "backslashreplace").decode(), _WIDTH)
    if language == "python":
        return (f"# {line}" for line in lines)
    # Nothing in a user's comment may end this one, open another, or make a trigraph.
    return (f"/* {re.sub(r'(?<=[*])(?=/)|(?<=/)(?=[*])|(?<=[?])(?=[?])', ' ', line)} */" for line in lines)


def _definition(constant: _Constant, language: Language) -> str:
    name, number, remark = constant
    suffix = "u" if number.startswith("0x") else ""
    line = f"{name} = {number}" if language == "python" else f"#define {name} {number}{suffix}"
    return "  ".join([line, *_comment(remark, language)])


def _lines(catalogue: Iterable[Named], language: Language) -> Iterator[str]:
    spelling = _Spelling()
    for kind, group in groupby(catalogue, lambda named: named.kind):
        yield from ("", *_comment(f"---- {_HEADINGS[kind]}. ----", language))
        for named in group:
            source = f" [{named.origin.confidence}: {named.origin.source}]" if named.origin.source else " [user]"
            yield from ("", *_comment(named.about + source, language))
            yield from (_definition(constant, language) for constant in _constants(named, spelling))


def header_text(catalogue: Sequence[Named], gpu: Gpu | None, language: Language) -> str:
    if language == "json":
        return "[\n" + ",\n".join(json.dumps(named_row(named)) for named in catalogue) + "\n]\n"
    title = (
        f"Names for {gpu.label if gpu else 'any AMD GPU'}, written by 'calview names'. "
        "Brackets say how sure each is (vendor, community, inferred or user) and where it comes from."
    )
    body = list(_lines(catalogue, language))
    if language == "c":
        # Two headers for different patterns can both be included.
        guard = f"CALVIEW_NAMES_{zlib.crc32(''.join(body).encode()):08X}_H"
        body = [f"#ifndef {guard}", f"#define {guard}", *body, "", "#endif"]
    return "\n".join([*_comment(title, language), *body, ""])
