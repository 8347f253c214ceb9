"""Several bundles, offload binaries or code objects in one range: a file, or a section of a host file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from calview.core.content import Splice
from calview.core.node import LimitReached, Node, Problem, Source, Write, attempt
from calview.core.text import counted
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.offload.finding import CONTAINERS, Place, Search, places_in_a_row
from calview.formats.offload.room import Rearrangement, Slots, alignment_of, skip_zeros

_NOUNS = {
    "bundle": ("bundle", "bundles"),
    "binary": ("offload binary", "offload binaries"),
    "image": ("code object", "code objects"),
}


def count_places(places: Iterable[Place]) -> str:
    counts = Counter(place.kind.noun for place in places if place.kind)
    return ", ".join(counted(count, *_NOUNS[noun]) for noun, count in counts.items())


class Series(Slots):
    about = "Offload containers, one after the other, with zeros between them."
    is_pinned = False
    """Host code holds the address of each part."""

    @cached_property
    def _search(self) -> Search:
        """For the next container after a damaged one. It may read some bytes twice."""
        return Search(CONTAINERS, 2 * self.size)

    @cached_property
    def places(self) -> list[Place]:
        return list(places_in_a_row(self, self._search))

    @property
    def format(self) -> str:
        return "fat binary"

    def traits(self) -> Iterable[str]:
        yield count_places(self.places) or "no bundles"

    def landmark(self) -> Node:
        images = [child for child in self.children if isinstance(child, Image)]
        return images[0].landmark() if len(images) == 1 else self

    def decode(self) -> Iterable[Node]:
        for number, place in enumerate(self.places):
            yield from attempt(self, partial(self.part_nodes, number, place))
        if self._search.shortfall:
            yield LimitReached(self, self._search.shortfall)

    def part_nodes(self, number: int, place: Place) -> Iterable[Node]:
        kind, offset, size = place
        if kind is None:
            yield Problem(self, f"No bundle or offload binary starts at offset 0x{offset:x}.", offset)
            return
        image = kind.open(self, f"{kind.noun}{number}", offset, size)
        if isinstance(image, CodeObject) and image.gpu:
            image.aliases = (str(image.target), image.gpu.name)
        yield image

    def spare_after(self, part: Node) -> int | None:
        return skip_zeros(self, part.end, self.end) - part.end if self.is_pinned else None

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        if self.is_pinned:
            return self.fit_in_place(writes)
        starts = [place.offset for place in self.places]
        # Offload binaries pad themselves, and LLVM expects each to start where the last one ends.
        is_tight = all(place.kind and place.kind.noun == "binary" for place in self.places)
        alignment = 1 if is_tight else alignment_of(start - self.offset for start in starts)
        return Rearrangement(self, writes, starts, alignment).splices


class Embedded(Series):
    """Any data in which a search found device code."""

    about = "Data of the host program, with device code among it."
    is_pinned = True

    def __init__(self, parent: Node | Source, name: str, offset: int, size: int, places: list[Place]) -> None:
        super().__init__(parent, name, offset, size)
        self.places = places

    @property
    def format(self) -> str:
        return "host data"

    def spare_after(self, part: Node) -> int:
        """Zeros here may well be some other variable."""
        return 0


def open_containers(parent: Node | Source, name: str, offset: int, size: int) -> Image:
    """For bytes that start with a container's magic: that container, unless others follow it."""
    series = Series(parent, name, offset, size)
    kinds = [place.kind for place in series.places if place.kind]
    return kinds[0].open(parent, name, offset, size) if len(kinds) == 1 else series
