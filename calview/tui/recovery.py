"""Keeping unsaved edits on disk, so that they survive a crash or a dropped connection."""

import base64
import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from calview.core.content import Splice
from calview.core.document import Document
from calview.core.errors import SaveError
from calview.core.history import Edit, Effect
from calview.core.saving import write_chunks
from calview.core.storage import LARGE_FILE, reason

VERSION = 1


class Recovered(NamedTuple):
    file: Path
    edits: list[Edit]
    splices: list[Splice]
    fits: bool
    """Whether the file is still the one that the edits were made to."""


class Journal:
    """Each running explorer has a file of its own, so two on one file do not overwrite each other's."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._token = os.urandom(4).hex()
        self._written: Path | None = None

    def _place(self) -> tuple[Path, str] | None:
        if self._document.path is None:
            return None
        stem = hashlib.sha256(os.fsencode(os.path.realpath(self._document.path))).hexdigest()[:24]
        return user_state_path("calview", appauthor=False) / "unsaved", stem

    def _fingerprint(self) -> str:
        on_disk = self._document.on_disk
        assert on_disk is not None
        if on_disk.stamp.size > LARGE_FILE:
            return f"{on_disk.stamp.size} bytes, modified at {on_disk.stamp.modified_ns}"
        return hashlib.sha256(on_disk.content.read(0, on_disk.content.size)).hexdigest()

    def update(self) -> None:
        document, place = self._document, self._place()
        if place is None or not document.modified:
            self.clear()
            return
        splices = document.differences().as_splices()
        record = {
            "version": VERSION,
            "file": str(document.path),
            "fingerprint": self._fingerprint(),
            "edits": [edit._asdict() for edit in document.unsaved_edits()],
            "splices": [[offset, size, base64.b64encode(data).decode()] for offset, size, data, _ in splices],
        }
        try:
            place[0].mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise SaveError(f"Cannot make {place[0]}: {reason(error)}.") from None
        self._written = place[0] / f"{place[1]}-{self._token}.json"
        write_chunks(self._written, [json.dumps(record).encode()])

    def clear(self) -> None:
        if self._written:
            discard(self._written)
            self._written = None

    def left_behind(self) -> Recovered | None:
        """The newest edits that another run left. Records that cannot be read are passed over, and kept."""
        place = self._place()
        with suppress(OSError):
            files = place[0].glob(f"{place[1]}-*.json") if place else ()
            for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
                with suppress(OSError, ValueError, KeyError, TypeError):
                    if file != self._written:
                        return self._load(file)
        return None

    def _load(self, file: Path) -> Recovered:
        record = json.loads(file.read_bytes())
        if record["version"] != VERSION:
            raise ValueError(record["version"])
        edits = [Edit(**edit | {"effects": tuple(Effect(*one) for one in edit["effects"])}) for edit in record["edits"]]
        splices = [Splice(int(offset), int(size), base64.b64decode(data)) for offset, size, data in record["splices"]]
        return Recovered(file, edits, splices, record["fingerprint"] == self._fingerprint())


def discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
