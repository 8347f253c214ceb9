"""The standard streams. A reader that leaves early, as `head` does, must not change a command's exit status."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from calview.core.text import decode_user_text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    """Once its reader has gone, what is written is thrown away."""

    has_reader = True

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            self.has_reader = False
            return memoryview(data).nbytes


_pipes: dict[int, _Pipe] = {}


def outlive_readers() -> None:
    """For the program, once, before anything is printed."""
    sys.stdout, sys.stderr = _outliving(sys.stdout), _outliving(sys.stderr)


def _outliving(stream: TextIO | None) -> TextIO:
    if stream is None:
        return open(os.devnull, "w")
    if stream.isatty():
        return stream
    pipe = _pipes[stream.fileno()] = _Pipe(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(pipe, 1 << 16), stream.encoding, line_buffering=stream is sys.stderr)


def has_reader() -> bool:
    """A long listing may stop when this turns false, unless the rest could change the exit status."""
    return 1 not in _pipes or _pipes[1].has_reader


def read_piped_text() -> str:
    return "" if sys.stdin is None else decode_user_text(sys.stdin.buffer.read(), "replace")
