"""C++ names of kernels."""

import re
import zlib
from base64 import b32encode
from functools import lru_cache

from calview.core.text import encode_text, printable

_START = re.compile(r"_Z(N?)[LK]*", re.ASCII)
_LENGTH = re.compile(r"L?([1-9][0-9]{0,3})", re.ASCII)
# Namespaces, the casts before enum values, and the suffixes of integers.
_NOISE = re.compile(r"\(anonymous namespace\)::|\b\w+::|\([\w:]+\)(?=-?\d)|(?<=[ <]\d)u?l*\b|(?<=\d\d)ul*\b")
_MARKS = re.compile(r"[<>() ]")
_TAG_LENGTH = 5
# The demangler recurses, and its output can grow exponentially with the input.
_LONGEST_DEMANGLED = 8192


@lru_cache(maxsize=2048)
def demangle(name: str) -> str:
    if not name.startswith("_Z") or not name.isascii() or "\0" in name or len(name) > _LONGEST_DEMANGLED:
        return name
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def plain_name(name: str) -> str:
    """The function's own name, without namespaces, template arguments or parameters. Needs no demangler."""
    start = _START.match(name)
    plain, at = name, start.end() if start else len(name)
    while start and (length := _LENGTH.match(name, at)):
        at = length.end() + int(length[1])
        plain = name[length.end() : at]
        if not start[1]:
            break
    return plain


def spellings_of(name: str) -> set[str]:
    """The demangled name, whole and without its return type, its parameters or its template arguments."""
    whole = demangle(name)
    signatures = {whole, whole.removeprefix("void ")}
    return (
        signatures
        | {text.rpartition("(")[0] or text for text in signatures}
        | {text.partition("<")[0] for text in signatures}
    )


def name_tag(name: str) -> str:
    """Stands for a whole name where only a part of it is shown."""
    return "#" + b32encode(zlib.crc32(encode_text(name)).to_bytes(4))[:_TAG_LENGTH].decode().lower()


@lru_cache(maxsize=2048)
def short_name(name: str, width: int) -> str:
    """The demangled name in at most `width` characters, safe to print.

    What says least goes first: parameters, namespaces, and then the middle of the template arguments. A name that
    has lost anything ends in its tag, so two kernels do not look the same.
    """
    full = printable(demangle(name))
    if len(full) <= width:
        return full
    tag = name_tag(name)
    brief, room = _brief(full) if demangle(name) != name else full, width - len(tag) - 1
    if len(brief) > room:
        function = len(brief.partition("<")[0]) + 1
        head = max(room // 2, function if function <= room * 3 // 4 else room * 3 // 4 * ("<" in brief), 1)
        brief = f"{brief[:head]}…{brief[len(brief) - max(room - head - 1, 0) :]}"
    return f"{brief} {tag}"[-width:]


def _brief(signature: str) -> str:
    """The function and its template arguments."""
    text = _NOISE.sub("", signature)
    depth = start = 0
    for mark in _MARKS.finditer(text):
        if depth == 0 and mark[0] == "(" and mark.start() > start:
            text = text[: mark.start()]
            break
        if depth == 0 and mark[0] == " ":
            start = mark.end()
        depth += (mark[0] in "<(") - (mark[0] in ">)")
    return text[start:].replace("unsigned ", "u").replace(", ", ",").replace(" >", ">")
