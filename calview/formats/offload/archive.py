"""Static archives, in the GNU, BSD, Windows and thin forms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Literal, NamedTuple

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.groups import Group
from calview.core.leaves import Blob, Prose, Text
from calview.core.node import Node, Write, attempt
from calview.core.text import counted, decode_text, printable
from calview.formats.model.image import Image
from calview.formats.neighbours import Location, location_of
from calview.formats.offload.members import NO_GPU_MEMBER, ThinMember
from calview.formats.offload.room import Rearrangement
from calview.formats.probes import THIN_ARCHIVE_MAGIC
from calview.formats.registry import open_image

_MAGIC_SIZE, _HEADER_SIZE, _SIZE_AT, _SIZE_WIDTH = 8, 60, 48, 10
_LONGEST_NAME = 4096
_FIELDS = (
    ("name", 16, "The member's name, /N for the one at N in the table of names, or #1/N if N bytes of name follow."),
    ("date", 12, "When the member was last changed, in seconds since 1970."),
    ("uid", 6, "The number of the user who owned it."),
    ("gid", 6, "The number of the group that owned it."),
    ("mode", 8, "Its permissions, in octal."),
    ("size", _SIZE_WIDTH, "Its size in bytes, in decimal."),
    ("terminator", 2, "Ends the header: a backquote and a line feed."),
)
_NAMES = "//"
# Windows on ARM lists symbols by the numbers of their members, which no edit changes.
_NUMBERED_SYMBOLS = "/<ECSYMBOLS>/"


class _Index(NamedTuple):
    """How a symbol index stores the offsets of members."""

    word_size: int
    byte_order: Literal["big", "little"]
    is_bsd: bool


# On Windows a second member called / follows the first.
_SECOND_INDEX = _Index(4, "little", False)
_INDEXES = {
    "/": _Index(4, "big", False),
    "/SYM64/": _Index(8, "big", False),
    **dict.fromkeys(("__.SYMDEF", "__.SYMDEF SORTED"), _Index(4, "little", True)),
    **dict.fromkeys(("__.SYMDEF_64", "__.SYMDEF_64 SORTED"), _Index(8, "little", True)),
}


class Member(NamedTuple):
    name: str
    header_offset: int
    offset: int
    size: int
    """Bytes in the archive: none for the members of a thin one."""

    @property
    def is_file(self) -> bool:
        return self.name not in (_NAMES, _NUMBERED_SYMBOLS) and self.name not in _INDEXES

    @property
    def node_name(self) -> str:
        if self.is_file:
            return self.name
        return "names" if self.name == _NAMES else "symbol_index"


class Archive(Image):
    about = "A static archive: object files, one after the other."

    @property
    def is_thin(self) -> bool:
        return self.source.content.read(self.offset, _MAGIC_SIZE) == THIN_ARCHIVE_MAGIC

    @property
    def leads_outside(self) -> bool:
        return self.is_thin

    @property
    def format(self) -> str:
        return "thin archive" if self.is_thin else "static archive"

    def traits(self) -> Iterable[str]:
        yield counted(sum(member.is_file for member in self._members()), "member")

    @cached_property
    def _first_gpu_member(self) -> Image | None:
        return next((child for child in self.children if isinstance(child, Image) and child.is_gpu_file), None)

    @property
    def is_gpu_file(self) -> bool:
        return self._first_gpu_member is not None

    @property
    def notice(self) -> str:
        if self.is_gpu_file:
            return ""
        return self.hidden_code or NO_GPU_MEMBER

    @cached_property
    def hidden_code(self) -> str:
        if self.is_thin and self._location is None:
            return "A thin archive only names its members. Open those files, or their folder."
        if self.is_thin and not self.is_gpu_file:
            troubles = (child.trouble if isinstance(child, ThinMember) else child.error for child in self.children)
            return next(filter(None, troubles), "")
        for child in self.children:
            if isinstance(child, Image) and child.hidden_code:
                return f"{child.label}: {child.hidden_code}"
        return "" if self.is_gpu_file else next((child.error for child in self.children if child.error), "")

    @cached_property
    def _location(self) -> Location | None:
        """What a thin archive's names count from. One that another names is not followed, or they could go round."""
        return None if isinstance(self.parent, ThinMember) else location_of(self)

    def landmark(self) -> Node:
        return self._first_gpu_member or super().landmark()

    def _members(self) -> Iterator[Member]:
        at, names, is_thin = self.offset + _MAGIC_SIZE, b"", self.is_thin
        while at < self.end:
            header = self.read(at, _HEADER_SIZE, "A member's header")
            stated = header[_SIZE_AT : _SIZE_AT + _SIZE_WIDTH].strip()
            if not (header.endswith(b"`\n") and stated.isdigit()):
                raise DecodeError(f"The member's header at offset 0x{at:x} has no size or no terminator.")
            name, offset, size = header[:16].rstrip(), at + _HEADER_SIZE, int(stated)
            if (match := re.fullmatch(rb"#1/(\d+)", name)) and (length := int(match[1])) <= size:
                name, offset, size = self.read(offset, length, "A name").rstrip(b"\0"), offset + length, size - length
            elif match := re.fullmatch(rb"/(\d+)", name):
                name = re.split(rb"/?\n|\0", names[int(match[1]) : int(match[1]) + _LONGEST_NAME + 2])[0] or name
            elif not name.startswith(b"/"):
                name = name.removesuffix(b"/")
            if len(name) > _LONGEST_NAME:
                raise DecodeError(
                    f"The member at offset 0x{at:x} has a name beyond the limit of {_LONGEST_NAME:,} bytes."
                )
            member = Member(decode_text(name), at, offset, size)
            if is_thin and member.is_file:
                member = member._replace(size=0)
            yield member
            if member.name == _NAMES:
                names = self.read(offset, size, "The table of names")
            at = offset + member.size + (offset + member.size - self.offset) % 2

    def decode(self) -> Iterable[Node]:
        yield Text(self, "magic", self.offset, _MAGIC_SIZE, "Marks an archive: !<arch> or !<thin>, and a line feed.")
        for member in self._members():
            size, about = member.offset - member.header_offset, "The name, size and permissions of one member."
            header = Group(
                self, f"{member.node_name}.header", member.header_offset, size, _fields, about, printable(member.name)
            )
            location = self._location if member.is_file and self.is_thin else None
            header.is_minor = member.size > 0 or location is not None
            yield header
            if member.size:
                yield from attempt(self, partial(self._contents, member))
            elif location:
                yield ThinMember(self, member.name, member.offset, location.beside(member.name))

    def _contents(self, member: Member) -> Iterable[Node]:
        place = (self, member.node_name, member.offset, member.size)
        if member.is_file:
            yield open_image(*place)
        elif member.name == _NAMES:
            yield Prose(*place, "The members' names that are too long for their headers.")
        else:
            yield Blob(*place, "Tells the linker which member defines each symbol.")

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        moves = Rearrangement(self, writes, (), 1)
        members = list(self._members())
        indexes = [member for member in members if member.name in _INDEXES]
        forms = [_INDEXES[index.name] for index in indexes]
        if [index.name for index in indexes] == ["/", "/"]:
            forms[1] = _SECOND_INDEX
        splices, shift, moved = moves.splices, 0, {}
        for member in members:
            moved[member.header_offset - self.offset] = member.header_offset - self.offset + shift
            if member.size and (growth := moves.growth_at(member.offset)):
                end = member.offset + member.size
                size = end + growth - member.header_offset - _HEADER_SIZE
                padding = Splice(end, min((end - self.offset) % 2, self.end - end), b"\n" * (size % 2))
                splices += [Splice(member.header_offset + _SIZE_AT, _SIZE_WIDTH, b"%-10d" % size), padding]
                shift += growth + padding.growth
        return splices + [self._mended_index(index, form, moved) for index, form in zip(indexes, forms, strict=True)]

    def _mended_index(self, member: Member, form: _Index, moved: dict[int, int]) -> Splice:
        """Most are a count and then offsets. BSD's is a size in bytes and then pairs of a name and an offset."""
        width, order, is_bsd = form
        data = bytearray(self.read(member.offset, member.size, "The symbol index"))
        first = int.from_bytes(data[:width], order)
        places = range(2 * width, width + first, 2 * width) if is_bsd else range(width, width * (first + 1), width)
        for at in places:
            offset = moved.get(int.from_bytes(data[at : at + width], order))
            if offset is None or offset >> 8 * width or at + width > len(data):
                raise EditError(f"The symbol index cannot be mended: see its entry at offset 0x{member.offset + at:x}.")
            data[at : at + width] = offset.to_bytes(width, order)
        return Splice(member.offset, member.size, bytes(data))


def _fields(header: Node) -> Iterable[Node]:
    offset = header.offset
    for name, size, about in _FIELDS:
        yield Text(header, name, offset, size, about)
        offset += size
    if offset < header.end:
        yield Text(header, "long_name", offset, header.end - offset, "The member's name.", ends_in_nul=True)
