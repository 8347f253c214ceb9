"""What all the trees of one document share."""

import gc
from collections import OrderedDict
from functools import cached_property
from typing import TYPE_CHECKING

from calview.core.content import Content

if TYPE_CHECKING:
    from calview.core.spool import Spool

_UNPACKED_BYTES_KEPT = 64 << 20
_WORTH_COLLECTING = 8 << 20


class UnpackedCache:
    """Unpacked data by the digest of its packed form, so that decoding afresh after an edit costs little."""

    _bytes_since_collection = 0
    """Counted over all files, since a command that reads many drops each one's cache whole."""

    def __init__(self) -> None:
        self._contents: OrderedDict[bytes, Content] = OrderedDict()

    def get(self, digest: bytes) -> Content | None:
        if digest in self._contents:
            self._contents.move_to_end(digest)
        return self._contents.get(digest)

    def put(self, digest: bytes, content: Content) -> None:
        self._contents[digest] = content
        # The last two always stay: they are the saved and the edited state of what the user is working on.
        while len(self._contents) > 2 and self._weight() > _UNPACKED_BYTES_KEPT:
            self._contents.popitem(last=False)
        UnpackedCache._bytes_since_collection += content.size
        if UnpackedCache._bytes_since_collection > _UNPACKED_BYTES_KEPT // 2:
            self._collect()

    def forget(self) -> None:
        """For a command that is done with a part of the file, and will not come back to it."""
        self._contents.clear()
        if UnpackedCache._bytes_since_collection > _WORTH_COLLECTING:
            # That part's nodes are young. Tracing the results so far as well would take a fifth of the time.
            self._collect(generation=1)

    @staticmethod
    def _collect(generation: int = 2) -> None:
        """Dropped nodes hold their bytes in cycles, and the collector goes by the count of objects, not their size."""
        UnpackedCache._bytes_since_collection = 0
        gc.collect(generation)

    def _weight(self) -> int:
        return sum({id(content.base): content.size for content in self._contents.values()}.values())


class Context:
    """The formats extend it with the user's choices."""

    def __init__(self) -> None:
        self.unpacked = UnpackedCache()

    @cached_property
    def spool(self) -> "Spool":
        from calview.core.spool import Spool

        return Spool()
