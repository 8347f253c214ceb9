"""Compressed data: a node whose one child lives in bytes of its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from calview.core.content import Content, Splice
from calview.core.node import Node, Source, Write, splices_of


class Packed(Node):
    """An edit below it is packed again at once, so the file's bytes stay the only truth."""

    def unpack(self, data: bytes) -> bytes:
        raise NotImplementedError

    def pack(self, plain: bytes) -> bytes:
        raise NotImplementedError

    def open(self, source: Source) -> Node:
        """The node that covers all of the unpacked bytes."""
        raise NotImplementedError

    @cached_property
    def inner(self) -> Source:
        data, cache = self.data, self.source.context.unpacked
        content = cache.get(digest := _digest(data))
        if content is None:
            cache.put(digest, content := Content(self.unpack(data)))
        return self.source.unpacked(content, self)

    def decode(self) -> Iterable[Node]:
        yield self.open(self.inner)

    @contextmanager
    def visit(self) -> Iterator[Sequence[Node]]:
        with super().visit() as children:
            yield children
        if self._children is None:
            vars(self).pop("inner", None)

    def arrange(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def child_at(self, offset: int) -> Node | None:
        return None

    def edited(self, writes: Sequence[Write]) -> Content:
        return self.inner.content.spliced(splices_of(writes))

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        if all(write.node.source is self.source for write in writes):
            return splices_of(writes)
        content = self.edited(writes)
        plain = content.read(0, content.size)
        if plain == self.inner.content.read(0, self.inner.content.size):
            return []
        data = self.pack(plain)
        self.source.context.unpacked.put(_digest(data), content)
        return [Splice(self.offset, self.size, data)]


def _digest(data: bytes) -> bytes:
    import hashlib  # Loading OpenSSL would slow the start for files that hold nothing packed.

    return hashlib.sha256(data).digest()
