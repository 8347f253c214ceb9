"""Reading a file: whole if it is small, and by offset through a bounded cache if it is large.

A large file is never mapped, because a rebuild that truncates a mapped file kills the reader with SIGBUS.
"""

import os
import stat
import threading
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from calview.core.errors import CalviewError, DecodeError

LARGE_FILE = 16 << 20
_BLOCK = 4 << 10
_BLOCKS_KEPT = 2048
# The checksum of a larger file is taken in the background, once the start is over.
_SUMMED_AT_ONCE, _SECONDS_BEFORE_SUMMING = 64 << 20, 3.0
_STEP = 1 << 20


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
        self._stamp = stamp
        self._rewritten_as: Stamp | None = None
        self._checksum: int | None = None
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.RLock()
        self._hold(stream)

    def _hold(self, stream: BinaryIO) -> None:
        self.stream = stream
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

    def remember(self) -> None:
        """Take a checksum, by which a `touch` can later be told from a rewrite."""
        if len(self) <= _SUMMED_AT_ONCE:
            self._take_checksum()
        else:
            timer = threading.Timer(_SECONDS_BEFORE_SUMMING, self._take_checksum)
            timer.daemon = True
            timer.start()

    def _take_checksum(self) -> None:
        with suppress(OSError):
            self._checksum = self._checksum_at(self._stamp)

    def _checksum_at(self, stamp: Stamp) -> int | None:
        """None unless the file has that stamp to the end."""
        checksum = 0
        for offset in range(0, len(self), _STEP):
            with self._lock:
                data = self._read_unchecked(offset, _STEP)
            checksum = zlib.crc32(data, checksum)
        with self._lock:
            return checksum if self._stamp_now() == stamp else None

    def _stamp_now(self) -> Stamp:
        return Stamp.of(os.fstat(self.stream.fileno()))

    @property
    def is_intact(self) -> bool:
        now = self._stamp_now()
        if now != self._stamp and now != self._rewritten_as:
            if now.size == len(self) and self._checksum is not None and self._checksum_at(now) == self._checksum:
                self._stamp = now
            else:
                self._rewritten_as = now
        return now == self._stamp

    def is_at(self, path: Path) -> bool:
        return path.exists() and os.path.samestat(path.stat(), os.fstat(self.stream.fileno()))

    @contextmanager
    def closed(self, second_name: Path) -> Iterator[None]:
        """Lets go of the file for a moment, and goes on by a hard link, which Windows removes when it is closed."""
        flags = getattr(os, "O_TEMPORARY", 0)
        with self._lock:
            self.stream.close()
            try:
                yield
            finally:
                self._hold(open(second_name, "rb", 0, opener=lambda name, own: os.open(name, own | flags)))  # noqa: SIM115

    @contextmanager
    def retimed(self) -> Iterator[None]:
        """For when calview itself may change the file's time."""
        was_intact = self.is_intact
        yield
        if was_intact:
            self._stamp = self._stamp_now()

    def require_intact(self) -> None:
        if not self.is_intact:
            raise BytesGoneError("The file was rewritten on disk while open, so its old bytes are gone.")

    def _read(self, offset: int, size: int) -> bytes:
        try:
            data = self._read_unchecked(offset, size)
            self.require_intact()
        except OSError as error:
            raise BytesGoneError(f"The file can no longer be read: {reason(error)}.") from None
        return data

    def _read_unchecked(self, offset: int, size: int) -> bytes:
        # Forked workers share the stream's position, so where there is fork it must not be used.
        if hasattr(os, "pread"):
            return os.pread(self.stream.fileno(), size, offset)
        with self._lock:
            self.stream.seek(offset)
            return self.stream.read(size)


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


def read_input(path: Path, most: int, what: str) -> bytes:
    """All of a file that a user names. Pipes are welcome, so the size is limited by reading."""
    try:
        with path.open("rb") as stream:
            is_too_large = os.fstat(stream.fileno()).st_size > most
            # One read would set aside the most that it may return, however small the file is.
            data = bytearray()
            while not is_too_large and len(data) <= most and (chunk := stream.read(_STEP)):
                data += chunk
    except (OSError, ValueError) as error:
        raise CalviewError(f"Cannot read {path}: {reason(error)}.") from None
    if is_too_large or len(data) > most:
        raise CalviewError(f"{path} is too large to be {what}: the limit is {most >> 20:,} MiB.")
    return bytes(data)


def reason(error: Exception) -> str:
    """The system's own words for a failure, fit to end a sentence."""
    words = getattr(error, "strerror", None) or str(error)
    return words[:1].lower() + words[1:]
