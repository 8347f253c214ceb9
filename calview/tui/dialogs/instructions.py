"""The instructions that match a regular expression, as `calview grep` finds them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import printable, quoted
from calview.formats.model.demangling import demangle, short_name
from calview.formats.model.listing import Code
from calview.reports.grep import Filter, Hits, Row, Search, Unread, parts_under, unknown_words_in_words
from calview.reports.patterns import Pattern
from calview.reports.targets import member_name_of
from calview.tui.dialogs.streaming_list import StreamingList
from calview.tui.drawing.text_layout import Piece, cut, cut_start, short_path, width_of

MOST_HITS = 100_000
_NARROWEST_TEXT, _WIDEST_NAME, _WIDEST_FILE = 52, 60, 36


class Hit(NamedTuple):
    listing: Hits
    row: Row
    file: str
    """Within a folder or an archive."""

    @property
    def path(self) -> str:
        return f"{self.listing.path}/{self.row.path}"

    @property
    def owner(self) -> str:
        """Its kernel, or for want of one its listing."""
        return self.listing.kernel or self.listing.path.rpartition("/")[2]


class InstructionList(StreamingList[Hit | Unread]):
    """What could not be searched comes first, so that it is never missed."""

    noun = "instruction"

    def __init__(
        self, document: Document, pattern: Pattern, on_choose: Callable[[Sequence[str], int], object], path: str = ""
    ) -> None:
        """`on_choose` is given the paths of the rows, and which was chosen. The cursor starts on `path`, once found."""
        self._search, self._wanted_path = Search(pattern), path
        self._unread: dict[str, Unread] = {}
        self._gpus: set[str | None] = set()
        self._longest_name = self._hits = 0
        self._is_too_slow = False
        super().__init__(f"Instructions that match {quoted(pattern.text)}", document, lambda _: None)
        self._on_choose_among = on_choose

    def survey(self, root: Node) -> Iterator[Hit | None]:
        for part in parts_under(root, Filter()):
            if isinstance(part, Unread):
                self._unread.setdefault(part.path, part)
            elif part.notice:
                self._unread.setdefault(part.notice, Unread(part.path, part.notice))
            else:
                self.passing(part)
                yield from self._hits_in(part)
            yield None

    def _hits_in(self, code: Code) -> Iterator[Hit]:
        listing = self._search.hits_in(code)
        file = member_name_of(code)
        hits = [Hit(listing, row, file) for row in listing.rows]
        if hits:
            self._gpus.add(listing.gpu)
            self._longest_name = max(self._longest_name, width_of(short_name(hits[0].owner, _WIDEST_NAME)))
        yield from hits[: MOST_HITS - self._hits]
        self._hits += len(hits)
        if self._hits > MOST_HITS:
            raise CalviewError("there are more, which 'calview grep' lists")

    def all_items(self) -> Sequence[Hit | Unread]:
        unknown = self._search.unknown_words
        doubts = [Unread("", unknown_words_in_words(unknown))] if unknown else []
        return [*self._unread.values(), *doubts, *self.job.found]

    def refill(self, *, rewind: bool = False) -> None:
        super().refill(rewind=rewind)
        if self._wanted_path and not (self.list.cursor or rewind):
            paths = (item.path for item in self.list.items)
            self.list.move(next((index for index, path in enumerate(paths) if path == self._wanted_path), 0))
        if self.list.cursor or rewind:
            self._wanted_path = ""

    def when_empty(self) -> str:
        if not (self.job.is_running or self.job.found) and self.document.is_readable:
            return self.job.failure or f"No instruction matches. {self._search.pattern.advice}".rstrip()
        return super().when_empty()

    def line(self, item: Hit | Unread, width: int) -> Sequence[Piece]:
        if isinstance(item, Unread):
            place = "" if item.path in ("", "/") else f"{short_path(item.path, width // 3)}  "
            return [("? can't tell  ", "changed"), (place, "dim"), (item.reason, "")]
        gpu = f"{item.listing.gpu or '':<8} " if len(self._gpus) > 1 else ""
        spare = width - len(gpu) - _NARROWEST_TEXT
        file_room = min(spare // 3, _WIDEST_FILE) if item.file and spare > _WIDEST_FILE else 0
        file = f"{cut_start(item.file, file_room - 2):<{file_room}}" if file_room else ""
        room = min(self._longest_name, max(spare - file_room, width // 5))
        name, text = short_name(item.owner, room), item.row.text
        start, end = self._span_in(text)
        return [
            (file + gpu, "dim"),
            (name + " " * (room - width_of(name)), ""),
            (f"  {item.row.address:06x}  ", "dim"),
            (text[:start], ""),
            (text[start:end], "accent"),
            (text[end:], ""),
        ]

    def _span_in(self, text: str) -> tuple[int, int]:
        """A pattern that has proved too slow must not be tried again for each frame."""
        if not self._is_too_slow:
            try:
                return self._search.pattern.span_in(text) or (0, 0)
            except CalviewError:
                self._is_too_slow = True
        return 0, 0

    def words_of(self, item: Hit | Unread) -> str:
        if isinstance(item, Unread):
            return f"{item.path} {item.reason}"
        return f"{item.path} {item.listing.gpu} {demangle(item.owner)} {item.row.address:06x} {item.row.text}"

    def footnote(self, item: Hit | Unread) -> str:
        width = max(self.list.size.width - 2, 20)
        if isinstance(item, Unread):
            return f"{short_path(item.path, width)}\n{item.reason}".lstrip()
        lines = (item.row.text.strip(), short_path(item.path, width), cut(printable(demangle(item.owner)), 2 * width))
        return "\n".join(lines)

    def choose(self, item: Hit | Unread) -> None:
        hits = [one for one in self.list.items if isinstance(one, Hit)] if isinstance(item, Hit) else [item]
        index = next(index for index, one in enumerate(hits) if one is item)
        if item.path:
            self.close(partial(self._on_choose_among, [hit.path for hit in hits], index))
