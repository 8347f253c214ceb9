"""The source that some code was compiled from, where the file has debug information and the source is at hand."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.storage import read_input
from calview.core.text import decode_user_text
from calview.formats.code.places import section_of

if TYPE_CHECKING:
    from calview.formats.elf.dwarf import DebugInfo, Frame

# The binary names the path, so it may lead only to what is plainly source code.
_SUFFIXES = frozenset(
    [
        ".c",
        ".cc",
        ".cl",
        ".cpp",
        ".cu",
        ".cuh",
        ".cxx",
        ".f",
        ".f90",
        ".h",
        ".hh",
        ".hip",
        ".hpp",
        ".hxx",
        ".inc",
        ".inl",
        ".py",
        ".s",
        ".rs",
        ".jl",
    ]
)
_LARGEST_SOURCE = 16 << 20


def _located(code: Node) -> "tuple[DebugInfo, int] | None":
    """The debug information, and the address that it has for the start of the code."""
    section = section_of(code)
    if section is None or section.elf.tables.section_named(".debug_info") is None:
        return None
    from calview.formats.elf.dwarf import address_in, debug_info_of

    info = debug_info_of(section.elf)
    return (info, address_in(section.elf, section.section, code.offset - section.offset)) if info else None


def frames_of(code: Node, starts: Sequence[int]) -> "Sequence[tuple[Frame, ...]]":
    """For each offset in the code. Empty where the file has no lines for it."""
    located = _located(code)
    frames = located[0].frames([located[1] + start for start in starts]) if located else ()
    return frames if any(frames) else ()


def parameter_names_of(code: Node) -> Sequence[str]:
    located = _located(code)
    return located[0].parameter_names(located[1], code.name) if located else ()


def place_in_words(frames: "Sequence[Frame]") -> str:
    """Such as "math.h:12 in damped, from k.cl:40". LLVM wraps an OpenCL kernel's body in a call that is left out."""
    shown = [frames[0], *(outer for inner, outer in pairwise(frames) if inner.function != outer.function)]
    places = [f"{PurePosixPath(frame.file).name}:{frame.line}" for frame in shown]
    return f"{places[0]} in {frames[0].function}, from {', '.join(places[1:])}" if places[1:] else places[0]


def source_line(frame: "Frame", beside: Path | None) -> str:
    """Nothing, unless the file is at its own path or `beside` the binary, and is the one that was compiled."""
    lines = _lines_of(frame.file, frame.checksum, beside)
    return lines[frame.line - 1].expandtabs(4).strip() if 0 < frame.line <= len(lines) else ""


@lru_cache(maxsize=32)
def _lines_of(file: str, checksum: bytes | None, beside: Path | None) -> list[str]:
    for path in (Path(file), *([beside.parent / PurePosixPath(file).name] if beside else [])):
        try:
            if not path.is_file() or path.resolve().suffix.lower() not in _SUFFIXES:
                continue
            data = read_input(path, _LARGEST_SOURCE, "shown as source")
        except (CalviewError, OSError, ValueError):
            continue
        if checksum in (None, hashlib.md5(data, usedforsecurity=False).digest()):
            return decode_user_text(data, "replace").split("\n")
    return []
