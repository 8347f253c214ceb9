"""Reading a file: whole if it is small, and by offset through a bounded cache if it is large.

A large file is never mapped, because a rebuild that truncates a mapped file kills the reader with SIGBUS.
"""

import os
import stat
import weakref
from collections import OrderedDict
from pathlib import Path
from typing import BinaryIO, NamedTuple

from calview.core.errors import CalviewError, DecodeError

LARGE_FILE = 16 << 20
_BLOCK = 4 << 10
_BLOCKS_KEPT = 2048


class BytesGoneError(DecodeError):
    """A large file was rewritten in place, so the parts not yet read can no longer be had."""


class Stamp(NamedTuple):
    """What tells one state of a file from another without reading it."""

    device: int
    inode: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


class LargeFile:
    """Slices like `bytes`. It holds the file open, so it outlives a rename or a replacement."""

    def __init__(self, stream: BinaryIO, stamp: Stamp) -> None:
        self.stream = stream
        self._stamp = stamp
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        weakref.finalize(self, stream.close)

    def __len__(self) -> int:
        return self._stamp.size

    def __getitem__(self, span: slice) -> bytes:
        start, stop = span.start, min(span.stop, self._stamp.size)
        number, within = divmod(start, _BLOCK)
        if within + stop - start > _BLOCK:
            return self._read(start, stop - start)
        block = self._blocks.get(number)
        if block is None:
            block = self._blocks[number] = self._read(number * _BLOCK, _BLOCK)
            if len(self._blocks) > _BLOCKS_KEPT:
                self._blocks.popitem(last=False)
        return block[within : within + stop - start]

    @property
    def is_intact(self) -> bool:
        return Stamp.of(os.fstat(self.stream.fileno())) == self._stamp

    def require_intact(self) -> None:
        if not self.is_intact:
            raise BytesGoneError("The file was rewritten on disk while open, so its old bytes are gone.")

    def _read(self, offset: int, size: int) -> bytes:
        try:
            # Forked workers share the stream's position, so where there is fork it must not be used.
            if hasattr(os, "pread"):
                data = os.pread(self.stream.fileno(), size, offset)
            else:
                self.stream.seek(offset)
                data = self.stream.read(size)
            self.require_intact()
        except OSError as error:
            raise BytesGoneError(f"The file can no longer be read: {reason(error)}.") from None
        return data


def open_bytes(path: Path) -> tuple[bytes | LargeFile, Stamp]:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise CalviewError(f"{path} is {'a folder, not a file' if stat.S_ISDIR(mode) else 'not a regular file'}.")
        stream = path.open("rb", buffering=0)
        stamp = Stamp.of(os.fstat(stream.fileno()))
        if stamp.size > LARGE_FILE:
            return LargeFile(stream, stamp), stamp
        with stream:
            return stream.read(), stamp
    except (OSError, ValueError) as error:
        raise CalviewError(f"Cannot read {path}: {reason(error)}.") from None


def reason(error: Exception) -> str:
    """The system's own words for a failure, fit to end a sentence."""
    words = getattr(error, "strerror", None) or str(error)
    return words[:1].lower() + words[1:]
