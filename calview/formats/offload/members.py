"""A whole file that an archive holds in compressed form, or only names. It can be read there, but not edited."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from calview.core.content import Content, Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import Node, Source, Write
from calview.core.packed import Packed
from calview.formats.model.image import Image, RawBytes
from calview.formats.neighbours import Located, Location, Missing
from calview.formats.registry import open_image

NO_GPU_MEMBER = "No member of this archive holds AMD GPU code."


class MemberFile(Packed, Image, Located):
    """Listing it costs nothing: the file is opened only when its child is asked for."""

    is_member = True

    def content(self) -> Content:
        return self.location.content()

    @cached_property
    def inner(self) -> Source:
        return self.source.unpacked(self.content(), self)

    def open(self, source: Source) -> Node:
        return open_image(source, "file", 0, source.content.size)

    def decode(self) -> Iterable[Node]:
        yield (image := self.open(self.inner))
        if isinstance(image, Image) and image.hidden_code:
            yield Missing(self, f"calview can't tell what device code it has. {image.hidden_code}")

    @cached_property
    def _verdict(self) -> tuple[bool, str]:
        with self.visit() as children:
            is_gpu_file = any(isinstance(child, Image) and child.is_gpu_file for child in children)
            return is_gpu_file, next((child.error for child in children if child.error), "")

    @property
    def is_gpu_file(self) -> bool:
        return self._verdict[0]

    @property
    def trouble(self) -> str:
        """Why it may have device code that cannot be seen."""
        return self._verdict[1] and f"{self.label}: {self._verdict[1]}"

    def may_contain(self, kind: type[Node]) -> bool:
        """Searching a large file for device code once is enough."""
        return not (issubclass(kind, Image) and vars(self).get("_verdict") == (False, ""))


class ThinMember(MemberFile):
    about = "A file that the archive names, and that lies outside it."
    leads_outside = True

    def __init__(self, archive: Node, name: str, offset: int, location: Location) -> None:
        super().__init__(archive, name, offset, 0)
        self.location = location
        self.aliases = (location.name,)

    @property
    def format(self) -> str:
        return "separate file"

    def decode(self) -> Iterable[Node]:
        if self.location.exists:
            return super().decode()
        return [Missing(self, f"The member was looked for at {self.location}, and is not there.")]

    def open(self, source: Source) -> Node:
        """An archive may name any path, and what is no object file is nothing to show."""
        if isinstance(image := super().open(source), RawBytes):
            raise DecodeError(f"{self.location} is in no format that calview knows.")
        return image

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        raise EditError(f"A thin archive only names its members. Open {self.location} and edit that.")


def is_within_compressed_code(node: Node) -> bool:
    """A zip's member may hold compressed code, but compressed code may hold no more of it."""
    return any(isinstance(holder, Packed) and not isinstance(holder, MemberFile) for holder in node.lineage()[:-1])
