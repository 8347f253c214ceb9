"""Which file keeps the original of one that is saved in place.

The first is FILE.orig. A backup is given the same modification time as the file that was saved from it. If no backup
has the file's time at the next save, the file has been rebuilt since, and that build is kept as FILE.orig.2, and so on.
"""

import os
import time
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path


def original_of(path: Path) -> Path:
    """The backup of the build that is at `path`. If there is none yet, the name that it would get."""
    target = Path(os.path.realpath(path))
    names = (_backup_name(target, number) for number in count(1))
    backups = list(takewhile(os.path.lexists, names))
    for is_original in (_has_time_of, _has_bytes_of):
        for backup in reversed(backups):
            with suppress(OSError):
                if backup.is_file() and not backup.is_symlink() and is_original(backup, target):
                    return backup
    return _backup_name(target, len(backups) + 1)


def is_first_original(backup: Path) -> bool:
    return backup.suffix == ".orig"


def _backup_name(target: Path, number: int) -> Path:
    return target.with_name(f"{target.name}.orig" if number == 1 else f"{target.name}.orig.{number}")


def _has_time_of(backup: Path, target: Path) -> bool:
    return backup.stat().st_mtime_ns == target.stat().st_mtime_ns


def _has_bytes_of(backup: Path, target: Path) -> bool:
    import filecmp

    return filecmp.cmp(backup, target, shallow=False)


def give_exact_time(saved: Path) -> None:
    """The kernel's own clock for files is coarse, so a rebuild at once could get the same time."""
    with suppress(OSError):
        os.utime(saved, ns=(time.time_ns(),) * 2)


def pair_with(backup: Path, modified_ns: int) -> None:
    """If this fails, the next save only keeps one backup more than it needs."""
    with suppress(OSError):
        os.utime(backup, ns=(modified_ns, modified_ns))
