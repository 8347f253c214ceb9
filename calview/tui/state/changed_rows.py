"""Which rows are marked as changed."""

from functools import lru_cache

from calview.core.content import Content
from calview.core.document import Document
from calview.core.node import Node
from calview.formats.model.listing import Code, InstructionNode


def is_changed(document: Document, node: Node) -> bool:
    """An instruction that an insertion has only shifted is not."""
    if not document.modified or not document.is_changed(node):
        return False
    row = node.nearest(InstructionNode)
    if row is None or (written := _written_in(document, document.saved, row.listing)) is None:
        return True
    start = row.offset - row.listing.offset
    return not written.isdisjoint(range(start, start + row.size, 4))


@lru_cache(maxsize=4)
def _written_in(document: Document, saved: Content, code: Code) -> set[int] | None:
    """None where nothing has shifted. `saved` only tells the cache when to forget."""
    from calview.formats.model.code_changes import new_words

    was = document.as_saved(code)
    return new_words(was.data, code.data) if was and was.size != code.size else None
