"""Writing files so that what is on disk is always wholly old or wholly new."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from calview.core import backups
from calview.core.content import Content
from calview.core.errors import ChangedOnDiskError, SaveError
from calview.core.storage import LARGE_FILE, BytesGoneError, LargeFile, Stamp, reason

Writer = Callable[[BinaryIO], object]
_COPY_STEP = 64 << 20


class OnDisk(NamedTuple):
    """A file as it was when last read or written."""

    path: Path
    stamp: Stamp
    content: Content

    def confirmed(self, target: Path) -> "OnDisk":
        """With the file's present stamp. Bytes decide, so a touch does not count and a quick rewrite does."""
        try:
            stamp = Stamp.of(target.stat())
            is_unread = stamp == self.stamp and stamp.size > LARGE_FILE
            if is_unread or (stamp.size == self.content.size and self._has_same_bytes(target)):
                return self._replace(stamp=stamp)
        except FileNotFoundError:
            raise ChangedOnDiskError(f"{self.path} was removed after it was opened. Save under a name.") from None
        raise ChangedOnDiskError(f"{self.path} changed on disk after it was opened. Save under another name.")

    def _has_same_bytes(self, target: Path) -> bool:
        with target.open("rb") as stream, suppress(BytesGoneError):
            return all(stream.read(len(chunk)) == chunk for chunk in self.content.chunks())
        return False


def save_in_place(content: Content, known: OnDisk) -> OnDisk:
    """Replace the file, unless someone else has. The original of each build is kept: see `backups`."""
    target, base = Path(os.path.realpath(known.path)), content.base
    with _explained(known.path):
        known = known.confirmed(target)
        with _staged(target, lambda stream: _write_content(stream, content), target) as staged, _locked(target):
            known.confirmed(target)
            backups.give_exact_time(staged)
            stamp, original = Stamp.of(staged.stat()), backups.original_of(target)
            with _original_kept(target, original, known.content):
                _replace(staged, target, content)
            # A large file's backup is the very file that is being read.
            with base.retimed() if isinstance(base, LargeFile) else nullcontext():
                backups.pair_with(original, stamp.modified_ns)
        _sync_folder(target.parent)
    return OnDisk(known.path, stamp, content)


def save_as(content: Content, path: Path, mode_from: Path | None = None) -> OnDisk:
    _write_file(path, lambda stream: _write_content(stream, content), mode_from, content)
    with _explained(path):
        return OnDisk(path, Stamp.of(path.stat()), content)


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    _write_file(path, lambda stream: stream.writelines(chunks))


def file_named(name: str | os.PathLike[str]) -> Path:
    """`Path` would drop the slash that says a folder is meant."""
    if os.fspath(name).endswith(("/", os.sep)):
        raise SaveError(f"{os.fspath(name)} names a folder. Give the name of a file.")
    return Path(name)


def _write_file(path: Path, write: Writer, mode_from: Path | None = None, content: Content | None = None) -> None:
    """Create or replace any file atomically. An existing one keeps its mode, and a symlink stays a symlink."""
    with _explained(path):
        if path.exists() and not path.is_file():
            # A device or a pipe must be written to, never renamed over.
            with path.open("wb") as stream:
                write(stream)
            return
        target = Path(os.path.realpath(path))
        with _staged(target, write, target if target.exists() else mode_from) as staged:
            _replace(staged, target, content)
        _sync_folder(target.parent)


def _replace(staged: Path, target: Path, content: Content | None) -> None:
    """Windows replaces no file that is open. A large one is, and undo still needs its bytes afterwards."""
    base, second_name = content and content.base, _temporary_name(target)
    if not (isinstance(base, LargeFile) and base.is_at(target) and _link(target, second_name)):
        os.replace(staged, target)
        return
    try:
        with base.closed(second_name):
            os.replace(staged, target)
    finally:
        with suppress(OSError):
            second_name.unlink()


def _temporary_name(target: Path) -> Path:
    return target.with_name(f".calview-{os.urandom(6).hex()}.tmp")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SaveError(f"Cannot write {path}: {reason(error)}.") from None
    except BytesGoneError as error:
        raise SaveError(f"Cannot write {path}. {error}") from None


@contextmanager
def _staged(target: Path, write: Writer, like: Path | None) -> Iterator[Path]:
    """A complete, synced file beside `target`, which is removed again unless it was renamed."""
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(0, "it is read-only")
    status = like.stat() if like is not None and like.is_file() else None
    staged = _temporary_name(target)
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if status else 0o666)) as stream:
            write(stream)
            stream.flush()
            if status:
                if like == target and sys.platform != "win32":
                    with suppress(OSError):
                        os.fchown(stream.fileno(), status.st_uid, status.st_gid)
                # As with cp, a copy does not inherit set-user-ID and its like.
                staged.chmod(stat.S_IMODE(status.st_mode) & (0o7777 if like == target else 0o777))
            os.fsync(stream.fileno())
        yield staged
    finally:
        with suppress(OSError):
            staged.unlink()


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """Makes the last check and the rename one step, as far as another calview can see."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with target.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ChangedOnDiskError(f"Another program is writing {target}. Save under another name.") from None
        except OSError:
            pass  # Some network file systems have no locks.
        yield


@contextmanager
def _original_kept(target: Path, original: Path, content: Content) -> Iterator[None]:
    if os.path.lexists(original):
        yield
        return
    # A large file is not copied: its old inode takes the new name, unless a third name could still rewrite it.
    status = target.stat()
    if not (status.st_size > LARGE_FILE and status.st_nlink == 1 and _link(target, original)):
        _write_file(original, lambda stream: _write_content(stream, content), target)
    try:
        yield
    except OSError:
        original.unlink()
        raise


def _link(target: Path, name: Path) -> bool:
    """Some file systems have no hard links."""
    try:
        os.link(target, name)
    except OSError:
        return False
    return True


def _write_content(stream: BinaryIO, content: Content) -> None:
    for store, start, size in content.pieces:
        end = start + size
        if isinstance(store, LargeFile):
            stream.flush()
            start = _copy_in_kernel(store, stream, start, end)
        for at in range(start, end, 1 << 20):
            stream.write(store[at : min(at + (1 << 20), end)])
    if isinstance(content.base, LargeFile):
        content.base.require_intact()


def _copy_in_kernel(store: LargeFile, stream: BinaryIO, start: int, end: int) -> int:
    """How far it got. Plain writes do the rest, and report whatever went wrong here."""
    with suppress(OSError, AttributeError):
        while start < end and (
            copied := os.copy_file_range(store.stream.fileno(), stream.fileno(), min(end - start, _COPY_STEP), start)
        ):
            start += copied
            # On Linux this starts the disk on what is copied so far, so the final sync has little left to wait for.
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return start


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
