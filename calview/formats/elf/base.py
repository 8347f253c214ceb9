"""What the parts of an ELF file may ask of it. `file.ElfFile` is the whole."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from calview.core.node import Node
from calview.core.walking import locate
from calview.formats.elf.layout import Layout
from calview.formats.elf.rows import Section
from calview.formats.elf.tables import ElfTables
from calview.formats.model.image import Image

if TYPE_CHECKING:
    from calview.formats.elf.references import References


class ElfImage(Image):
    @cached_property
    def tables(self) -> ElfTables:
        return ElfTables(self)

    @cached_property
    def references(self) -> "References":
        from calview.formats.elf.references import References

        return References(self.tables)

    @property
    def layout(self) -> Layout:
        return self.tables.layout

    def parts(self) -> Iterable[Node]:
        """The nodes that segments are made of."""
        return (child for child in self.children if child.error or not child.is_view)

    def node_starting(self, offset: int) -> Node | None:
        """The largest part of a section that starts there, or else the smallest that covers it."""
        lineage = locate(self, offset).lineage()[len(self.lineage()) :]
        whole = (node for node in lineage[1:] if node.offset == offset)
        return next(whole, lineage[-1] if lineage else None)

    def node_of(self, section: Section) -> Node | None:
        node: Node = self
        for index in self._part_indices.get((section.name, section.offset), ()):
            node = node.children[index]
        return None if node is self else node

    @cached_property
    def _part_indices(self) -> dict[tuple[str, int], list[int]]:
        """The way down to each part. Keeping the nodes themselves would stop a walk from dropping them."""
        depth, parts = len(self.lineage()), reversed(list(self.parts()))
        return {(part.name, part.offset): [node.index for node in part.lineage()[depth:]] for part in parts}
