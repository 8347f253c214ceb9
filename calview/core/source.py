"""Where a node's bytes come from: the file, or data unpacked from it."""

import gc
from collections import OrderedDict
from typing import TYPE_CHECKING

from calview.core.content import Content

if TYPE_CHECKING:
    from calview.core.node import Node

_UNPACKED_BYTES_KEPT = 64 << 20


class UnpackedCache:
    """Unpacked data by the digest of its packed form, so that decoding afresh after an edit costs little."""

    def __init__(self) -> None:
        self._contents: OrderedDict[bytes, Content] = OrderedDict()
        self._bytes_dropped = 0

    def get(self, digest: bytes) -> Content | None:
        if digest in self._contents:
            self._contents.move_to_end(digest)
        return self._contents.get(digest)

    def put(self, digest: bytes, content: Content) -> None:
        self._contents[digest] = content
        # The last two always stay: they are the saved and the edited state of what the user is working on.
        while len(self._contents) > 2 and self._weight() > _UNPACKED_BYTES_KEPT:
            self._bytes_dropped += self._contents.popitem(last=False)[1].size
        # Dropped nodes hold their bytes in cycles, and the collector goes by the count of objects, not their size.
        if self._bytes_dropped > _UNPACKED_BYTES_KEPT // 2:
            self._bytes_dropped = 0
            gc.collect()

    def _weight(self) -> int:
        return sum({id(content.base): content.size for content in self._contents.values()}.values())


class Context:
    """What all the trees of one document share. The formats extend it with the user's choices."""

    def __init__(self) -> None:
        self.unpacked = UnpackedCache()


class Source:
    def __init__(self, content: Content, context: Context, packed_in: "Node | None" = None) -> None:
        self.content = content
        self.context = context
        self.packed_in = packed_in
        """The node whose bytes unpack to this content. None for the file itself."""
        self._unpacked_sizes: dict[int, int] = {}
        self._unpacked_total = 0

    def claim_unpacked(self, offset: int, size: int, allowance: int) -> bool:
        """Whether the data at `offset` may unpack to `size` bytes, with all that has been unpacked from here so far."""
        total = self._unpacked_total + size - self._unpacked_sizes.get(offset, 0)
        if total <= allowance:
            self._unpacked_sizes[offset], self._unpacked_total = size, total
        return total <= allowance
