"""Unpacked files that are too large or too many to hold in memory, kept in one temporary file."""

import os
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterable

from calview.core.content import Content
from calview.core.errors import LimitError
from calview.core.storage import LargeFile, Stamp, reason

_ALIGNMENT = 4 << 10
_ENDLESS = 1 << 62


class _GrowingFile(LargeFile):
    """Nobody else knows of it, and what has been written never changes."""

    @property
    def is_intact(self) -> bool:
        return True

    def write(self, offset: int, data: bytes) -> None:
        with self._lock:
            self.stream.seek(offset)
            rest = memoryview(data)
            while rest:
                rest = rest[self.stream.write(rest) :]


class Spool:
    def __init__(self) -> None:
        self._contents: dict[Hashable, Content] = {}
        self._lock = threading.RLock()
        self._files: dict[int, _GrowingFile] = {}
        self._end = 0

    def content(self, key: Hashable, unpack: Callable[[], Iterable[bytes]]) -> Content:
        """What `unpack` yields. It is called once for each key."""
        with self._lock:
            if key not in self._contents:
                try:
                    self._contents[key] = self._written(unpack())
                except OSError as error:
                    raise LimitError(f"It cannot be unpacked into a temporary file: {reason(error)}.") from None
            return self._contents[key]

    def _written(self, chunks: Iterable[bytes]) -> Content:
        # A forked worker must not write where its parent and the other workers do.
        if (process := os.getpid()) not in self._files:
            stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._files[process], self._end = _GrowingFile(stream, Stamp(0, 0, _ENDLESS, 0)), 0
        file, size = self._files[process], 0
        # No block that a reader has cached may reach into a later file.
        start = self._end + -self._end % _ALIGNMENT
        for chunk in chunks:
            file.write(start + size, chunk)
            size += len(chunk)
        self._end = start + size
        return Content(file).window(start, size)
