"""Which file beneath one folder stands for which beneath another."""

import os
import re
from collections import defaultdict
from typing import NamedTuple

from calview.reports.files import Found, find_files

_VERSION = re.compile(r"(?<=\.so)(?:\.\d+)+$")


class FilePair(NamedTuple):
    name: str
    """From the folder down."""
    old: Found | None
    new: Found | None


def file_pairs(old_folder: str, new_folder: str) -> list[FilePair]:
    """By path from the folder down, and then by a library's name without its version. Sorted by name."""
    old, new = (
        {os.path.relpath(file.name, top): file for file in find_files([top])} for top in (old_folder, new_folder)
    )
    # A file with several names is listed once, and each folder may list it under another.
    for own, other, folder in ((old, new, old_folder), (new, old, new_folder)):
        for name in other.keys() - own.keys():
            if os.path.isfile(path := os.path.join(folder, name)) and not _VERSION.search(name):
                own[name] = Found(path, is_named=False)
    pairs = [FilePair(name, old[name], new[name]) for name in old.keys() & new.keys()]
    lone: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in old.keys() ^ new.keys():
        lone[_VERSION.sub("", name)][name in new].append(name)
    for was, now in lone.values():
        if len(was) == len(now) == 1:
            pairs.append(FilePair(now[0], old[was[0]], new[now[0]]))
        else:
            pairs += (FilePair(name, old.get(name), new.get(name)) for name in (*was, *now))
    return sorted(pairs, key=lambda pair: pair.name)
