"""Notes: records with an owner, a type and a payload."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.groups import Group
from calview.core.leaves import Blob, Text
from calview.core.node import Fact, Node, Write, splices_of
from calview.core.text import counted, decode_text, printable
from calview.formats.elf.base import ElfImage
from calview.formats.elf.tables import ElfTables

_LONGEST_OWNER = 1024


class NoteArea(NamedTuple):
    """A run of notes, and the multiple that their names and payloads are padded to."""

    offset: int
    size: int
    padding: int


class NoteInfo(NamedTuple):
    owner: str
    type: int
    offset: int
    payload_offset: int
    payload_size: int
    end: int
    padding: int


def read_notes(tables: ElfTables, area: NoteArea) -> Iterator[NoteInfo]:
    """Padding counts from the start of a note, since the area itself may start at any byte."""
    record = tables.layout.note
    offset, end = area.offset, area.offset + area.size
    while offset < end:
        head = tables.read(offset, min(record.size, end - offset))
        if not any(head):
            return
        if len(head) < record.size:
            raise DecodeError(f"The note header at offset 0x{offset:x} is cut off after {counted(len(head), 'byte')}.")
        name_size, payload_size, note_type = record.unpack(head)
        payload = offset + _padded(record.size + name_size, area.padding)
        if name_size > _LONGEST_OWNER:
            raise DecodeError(f"namesz at offset 0x{offset:x} is {name_size}; the limit is {_LONGEST_OWNER:,}.")
        if offset + record.size + name_size > end:
            raise DecodeError(f"namesz at offset 0x{offset:x} is {name_size}, too long for the name of a note's owner.")
        owner = decode_text(tables.read(offset + record.size, name_size).partition(b"\0")[0])
        # The last note's padding may be missing.
        stop = max(min(payload + _padded(payload_size, area.padding), end), payload + payload_size)
        yield NoteInfo(owner, note_type, offset, payload, payload_size, stop, area.padding)
        offset = stop


def _padded(size: int, multiple: int) -> int:
    return size + -size % multiple


class Note(Node):
    """A note whose payload is plain bytes. Subclasses, or a kind's `payload` function, decode it."""

    def __init__(self, parent: Node, elf: ElfImage, info: NoteInfo, kind: "NoteKind") -> None:
        super().__init__(parent, kind.name, info.offset, info.end - info.offset, kind.about)
        self.elf = elf
        self.info = info
        self.origin = kind.origin
        self._kind = kind

    @property
    def payload_offset(self) -> int:
        return self.info.payload_offset

    @property
    def payload_size(self) -> int:
        """As much of the payload as is there."""
        return max(min(self.info.payload_size, self.end - self.payload_offset), 0)

    @property
    def payload_end(self) -> int:
        return self.payload_offset + self.payload_size

    @property
    def payload(self) -> bytes:
        return self.source.content.read(self.payload_offset, self.payload_size)

    @property
    def summary(self) -> str:
        return self._kind.summary(self) if self.payload_size else "empty"

    def facts(self) -> Iterable[Fact]:
        yield Fact("Note", f"type {self.info.type} of owner {printable(self.info.owner)}")

    def decode(self) -> Iterable[Node]:
        size = min(self.payload_offset, self.end) - self.offset
        summary = f"{self.info.owner}, type {self.info.type}"
        header = Group(
            self, "note_header", self.offset, size, self._header, "The note's sizes, type and owner.", summary
        )
        header.is_minor = True
        yield header
        if self.payload_size:
            yield from self.decode_payload()

    def _header(self, header: Node) -> Iterable[Node]:
        record = self.elf.layout.note
        yield from record.nodes(header, self.offset)
        if size := header.size - record.size:
            yield Text(header, "owner", self.offset + record.size, size, "Who defined the type.", ends_in_nul=True)

    def decode_payload(self) -> Iterable[Node]:
        return self._kind.payload(self)

    def append(self, data: bytes) -> Sequence[Write]:
        """What to write to lengthen the payload, even an empty one."""
        return [Write(self.children[0], [Splice(self.payload_end, 0, data)])]

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        if self.error:
            return super().resize(writes)
        size = self.payload_size + sum(write.growth for write in writes)
        splices = splices_of(writes) + self.elf.layout.note.patch(self.offset, descsz=size)
        padding, old_padding = -size % self.info.padding, self.end - self.payload_end
        if padding != old_padding:
            splices.append(Splice(self.payload_end, old_padding, bytes(padding)))
        return splices


def _as_bytes(note: Note) -> Iterable[Node]:
    yield Blob(note, "payload", note.payload_offset, note.payload_size, note.about)


class NoteKind(NamedTuple):
    name: str
    about: str
    payload: Callable[[Note], Iterable[Node]] = _as_bytes
    summary: Callable[[Note], str] = lambda note: counted(note.payload_size, "byte")
    node: type[Note] = Note
    origin: Origin | None = None


GNU_NOTES = {
    ("GNU", 1): NoteKind("NT_GNU_ABI_TAG", "The oldest kernel that the program runs on."),
    ("GNU", 3): NoteKind("NT_GNU_BUILD_ID", "A hash that names this build. Nothing checks it against the contents."),
    ("GNU", 4): NoteKind("NT_GNU_GOLD_VERSION", "The version of the gold linker."),
    ("GNU", 5): NoteKind("NT_GNU_PROPERTY_TYPE_0", "Processor features that the program uses or needs."),
}


class Notes(Node):
    about = "Notes: records with an owner, a type and a payload."
    is_elastic = True

    def __init__(
        self, parent: Node, elf: ElfImage, name: str, area: NoteArea, kind_of: Callable[[str, int], NoteKind | None]
    ) -> None:
        super().__init__(parent, name, area.offset, area.size)
        self._elf = elf
        self._area = area
        self._kind_of = kind_of

    @property
    def summary(self) -> str:
        return counted(sum(isinstance(child, Note) for child in self.children), "note")

    def decode(self) -> Iterable[Node]:
        for info in read_notes(self._elf.tables, self._area._replace(size=self.size)):
            unknown = NoteKind(f"note{info.type}", "A note of a type that calview does not know.")
            kind = self._kind_of(info.owner, info.type) or unknown
            note = kind.node(self, self._elf, info, kind)
            if info.end > self.end:
                at = info.offset + self._elf.layout.note.offsets["descsz"]
                note.size = self.end - info.offset
                note.error = f"descsz at offset 0x{at:x} is {info.payload_size}, but the notes end at 0x{self.end:x}."
            yield note
