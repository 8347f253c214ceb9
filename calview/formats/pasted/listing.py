"""A text file with a listing of pairs, read as if it were the programinfo note of an image."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from calview.core.content import Content, Splice
from calview.core.errors import EditError
from calview.core.node import Node, Problem, Source, Write
from calview.core.packed import Packed
from calview.core.text import counted, decode_user_text
from calview.formats.cal.layout import STAGES
from calview.formats.cal.proginfo import proginfo_nodes
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import CHOOSE_A_GPU, Image, RawBytes
from calview.formats.model.pairs import PAIR, entry_bytes, read_pairs
from calview.formats.model.settings import Settings, settings_of
from calview.formats.pasted.reading import PastedPairs, parse_listing
from calview.formats.pasted.writing import rewritten
from calview.gpu.registers import FIRST_LOADER_KEY, FIRST_PAL_KEY

LARGEST_LISTING = 1 << 20
_LIKELY_KEYS = (range(0x2000, 0x10000), *(range(first, first + 0x10000) for first in (FIRST_PAL_KEY, FIRST_LOADER_KEY)))
# The register that only a shader of one stage sets up.
_STAGE_MARKS = {
    "pixel": ("SQ_PGM_RESOURCES_PS", "SPI_SHADER_PGM_RSRC2_PS"),
    "geometry": ("SQ_PGM_RESOURCES_GS", "SPI_SHADER_PGM_RSRC2_GS"),
    "vertex": ("SQ_PGM_RESOURCES_VS", "SPI_SHADER_PGM_RSRC2_VS"),
}


def _read(data: bytes, settings: Settings) -> PastedPairs:
    return parse_listing(decode_user_text(data, "replace"), settings.gpu, settings.names)


def _is_listing(listing: PastedPairs) -> bool:
    """Any text has some numbers side by side. A listing has more pairs than mistakes, and most have a likely key."""
    likely = sum(any(key in keys for keys in _LIKELY_KEYS) for key, _ in listing.pairs)
    return 2 * likely > len(listing.pairs) and likely >= len(listing.complaints)


def _listing_in(node: Node) -> PastedPairs | None:
    if node.size > LARGEST_LISTING or "\0" in decode_user_text(node.data, "replace"):
        return None
    listing = _read(node.data, settings_of(node))
    return listing if _is_listing(listing) else None


def open_unclaimed(source: Source, name: str) -> Image:
    """For a whole file of no known format. It is a listing only to a user who has said which GPU it is for."""
    unclaimed = _Unclaimed(source, name, 0, source.content.size)
    listing = _listing_in(unclaimed) if settings_of(unclaimed).gpu else None
    return PastedListing(source, name, listing) if listing else unclaimed


class _Unclaimed(RawBytes):
    @cached_property
    def notice(self) -> str:
        if _listing_in(self):
            return f"This looks like a listing of pairs. To be read as one it needs a GPU: {CHOOSE_A_GPU}."
        return super().notice


class PastedListing(Packed, CodeObject):
    about = "A text file with a key and a value on each line. An edit changes only the lines that it concerns."

    def __init__(self, source: Source, name: str, listing: PastedPairs) -> None:
        super().__init__(source, name, 0, source.content.size)
        self.listing = listing

    @property
    def format(self) -> str:
        return "listing of pairs"

    @property
    def notice(self) -> str:
        return self.listing.mistake or self.listing.notice

    @property
    def stage(self) -> int:
        """As `d_type` has it, judged by the registers that are set."""
        names, keys = settings_of(self).names, {key for key, _ in self.listing.pairs}
        marked = (
            stage
            for stage, marks in _STAGE_MARKS.items()
            if any(register.key in keys for mark in marks if (register := names.find(self.gpu, mark)))
        )
        word = next(marked, "compute")
        return next(number for number, stage in STAGES.items() if stage == word)

    def landmark(self) -> Node:
        return self.children[0]

    def unpack(self, data: bytes) -> bytes:
        return b"".join(PAIR.build(key=key, value=value) for key, value in self.listing.pairs)

    @cached_property
    def inner(self) -> Source:
        """Never from the cache: which keys the names in the text stand for depends on the GPU."""
        return self.source.unpacked(Content(self.unpack(self.data)), self)

    def open(self, source: Source) -> Node:
        return ListedPairs(source, "PROGINFO", 0, source.content.size)

    def decode(self) -> Iterable[Node]:
        yield from super().decode()
        if self.listing.mistake:
            yield Problem(self, self.listing.mistake)

    def pack(self, plain: bytes) -> bytes:
        if not self.listing.lines:
            raise EditError("A listing in JSON cannot be edited. One that 'calview regs' prints without --json can.")
        # The mark of the byte order is kept as a character, so that it is written back as it was.
        encoding = json.detect_encoding(self.data).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if self.data.startswith(b"\xff") else "-be"
        errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        pairs = read_pairs(plain)
        for keeps_style in (True, False):
            with suppress(UnicodeError):
                text = rewritten(self.data.decode(encoding, errors), self.listing, pairs, keeps_style=keeps_style)
                result = _read(data := text.encode(encoding, errors), settings_of(self))
                if result.pairs == pairs and _is_listing(result):
                    return data
        raise EditError("The text would no longer read as a listing of these pairs.")


class ListedPairs(Node):
    about = "The pairs of the listing, with the bytes that a programinfo note would have."
    aliases = ("programinfo",)
    is_elastic = True

    @property
    def summary(self) -> str:
        return counted(self.size // PAIR.size, "pair")

    def decode(self) -> Iterable[Node]:
        return proginfo_nodes(self, self.offset, self.size)

    def insert(self, text: str) -> Sequence[Write]:
        return [Write(self, [Splice(self.end, 0, entry_bytes(self, text))])]
