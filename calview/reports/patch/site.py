"""The copy of a file that a patch is tried on."""

from typing import NamedTuple

from calview.core.content import Content
from calview.core.document import Document
from calview.core.node import Node
from calview.core.walking import Waypoint, follow, trail_to
from calview.formats.model.code_object import CodeObject
from calview.formats.model.settings import Settings, settings_of
from calview.formats.registry import open_root
from calview.reports.patch.model import MisfitError, Part, Scope
from calview.reports.patch.places import Catalogue, node_at, place_in


def plain_copy(document: Document, content: Content | None = None) -> Document:
    """With the built-in names alone, so that a patch means the same to everyone."""
    name, theirs = document.root.name, settings_of(document.root)
    settings = Settings(theirs.gpu)
    settings.unpacked = theirs.unpacked
    return Document(document.name, content or document.content, lambda source: open_root(source, name), settings)


class Workbench:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._survey()

    def _survey(self) -> None:
        self._catalogue, self._size = Catalogue(self.document.root), self.document.content.size
        self._trails: dict[Scope, tuple[Waypoint, ...]] = {}

    def code_object(self, scope: Scope) -> CodeObject:
        # A library is searched again only once it has grown, which may have moved a bundle to another section.
        if self.document.content.size != self._size:
            self._survey()
        if scope not in self._trails:
            self._trails[scope] = trail_to(self._catalogue.find(scope))
        found = follow(self.document.root, self._trails[scope])
        if not isinstance(found, CodeObject):
            raise MisfitError("The code object is gone, after an earlier part of the patch.")
        return found

    def node(self, part: Part) -> Node:
        if not part.scope.target:
            return node_at(self.document.root, part.selector)
        return place_in(self.code_object(part.scope), part.scope, part.selector)


class Site(NamedTuple):
    """One part of a patch, and where it is to be made."""

    workbench: Workbench
    part: Part
    may_rename_registers: bool = False

    @property
    def document(self) -> Document:
        return self.workbench.document

    def node(self) -> Node:
        """In the tree as it is now."""
        return self.workbench.node(self.part)
