"""The one kind of node that the tree, the hex pane, search and every command read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple, TypeVar

from calview.core.bitfields import Origin
from calview.core.codecs import Choice, Value
from calview.core.content import Content, Splice
from calview.core.context import Context
from calview.core.errors import NO_MEMORY, CalviewError, DecodeError, EditError, LimitError
from calview.core.history import Action, Effect
from calview.core.paths import quote
from calview.core.text import counted, decode_text, printable

SomeNode = TypeVar("SomeNode", bound="Node")
INTERNAL_ERROR = "calview failed here, which is a bug"
_NO_VALUE = "It has no value of its own to set; choose a field in it."


def explain_failure(error: Exception) -> str:
    """For an exception that is no CalviewError."""
    return NO_MEMORY if isinstance(error, MemoryError) else f"{INTERNAL_ERROR} ({type(error).__name__}: {error})."


class Fact(NamedTuple):
    """One line for the inspector. With a path, it leads somewhere."""

    label: str
    text: str
    path: str | None = None


class Write(NamedTuple):
    """Splices within one node, which is consistent again once they are made."""

    node: "Node"
    splices: Sequence[Splice]
    causes: Sequence["Write"] = ()
    """The writes in its children that these splices follow from."""
    remark: str = ""
    """What the user should know of how it was done."""
    is_sole: bool = False
    """It lays something out anew, so no other write that was worked out for the same bytes may go with it."""
    sequel: "Callable[[Node], Iterable[tuple[str, str]]] | None" = None
    """Given the new root, the (path, value) edits that must follow."""

    @property
    def growth(self) -> int:
        return sum(splice.growth for splice in self.splices)


def splices_of(writes: Iterable[Write]) -> list[Splice]:
    return [splice for write in writes for splice in write.splices]


class Source:
    """Where a node's bytes come from: the file, or data unpacked from it. `ownership.source_of` makes the first."""

    def __init__(
        self,
        content: Content,
        context: Context,
        arrange: Callable[["Node", list["Node"]], list["Node"]],
        packed_in: "Node | None" = None,
    ) -> None:
        self.content = content
        self.context = context
        self.arrange = arrange
        self.packed_in = packed_in
        """The node whose bytes unpack to this content. None for the file itself."""
        self._unpacked_sizes: dict[int, int] = {}
        self._unpacked_total = 0

    def unpacked(self, content: Content, packed_in: "Node") -> "Source":
        return Source(content, self.context, self.arrange, packed_in)

    def claim_unpacked(self, offset: int, size: int, allowance: int) -> bool:
        """Whether the data at `offset` may unpack to `size` bytes, with all that has been unpacked from here so far."""
        total = self._unpacked_total + size - self._unpacked_sizes.get(offset, 0)
        if total <= allowance:
            self._unpacked_sizes[offset], self._unpacked_total = size, total
        return total <= allowance


class Node:
    """A named range of bytes, decoded when first asked.

    A tree is a function of one `Content`. It is never updated: an edit gives a new tree, and paths carry over.
    """

    about = ""
    origin: Origin | None = None
    error: str | None = None
    aliases: tuple[str, ...] = ()
    key: int | None = None
    """A number that selects this node as well as its name does."""
    is_view = False
    """Spans or repeats other nodes, and owns no bits."""
    is_bulk = False
    """Code, symbols or relocations: a search enters only if it is asked to, or last."""
    is_filler = False
    """Padding, or bits that no field claims."""
    is_minor = False
    """Frames or repeats what its parent already shows, so it is dimmed and found only by its name."""
    is_unnamed = False
    """An entry whose key no table knows."""
    is_elastic = False
    """Holds no sizes or offsets, so its children may grow freely."""
    is_transparent = False
    """In a selector, its children count as its parent's."""
    is_text = False
    """Its value is a document, to be read in a viewer."""
    editable = False
    index = 0
    ordinal = 1
    """Counts the siblings of one name, from 1."""
    _children: Sequence["Node"] | None = None

    def __init__(self, parent: "Node | Source", name: str, offset: int, size: int, about: str = "") -> None:
        self.parent: Node | None = parent if isinstance(parent, Node) else parent.packed_in
        self.source: Source = parent.source if isinstance(parent, Node) else parent
        self.name = name
        self.offset = offset
        self.size = size
        if about:
            self.about = about

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path} {self.text}".rstrip() + ">"

    # Place

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def spans(self) -> Sequence[tuple[int, int]]:
        """The (offset, size) of each run of bytes to light."""
        return ((self.offset, self.size),)

    @property
    def file_offset(self) -> int | None:
        return self.offset if self.source.packed_in is None else None

    @property
    def part(self) -> str:
        return quote(self.name) + (f"@{self.ordinal}" if self.ordinal > 1 else "")

    @property
    def path(self) -> str:
        return "/".join(node.part for node in self.lineage()[1:]) or "/"

    @property
    def owner(self) -> "Node":
        """The node that this one leads to, if it is only a link."""
        return self

    @property
    def leads_to(self) -> "Node | None":
        """What this node points at: a link's owner, a branch's target, a symbol's bytes."""
        return None

    def lineage(self) -> list["Node"]:
        """From the root down to this node."""
        nodes = [self]
        while (parent := nodes[-1].parent) is not None:
            nodes.append(parent)
        return nodes[::-1]

    def nearest(self, kind: type[SomeNode]) -> SomeNode | None:
        """This node or its closest ancestor of that kind."""
        node: Node | None = self
        while node is not None and not isinstance(node, kind):
            node = node.parent
        return node

    # Bytes and meaning

    @property
    def data(self) -> bytes:
        return self.source.content.read(self.offset, self.size)

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Bytes within this node, or an error that names `what` was wanted there."""
        if size < 0 or offset < self.offset or offset + size > self.end:
            raise DecodeError(self.overrun(what, offset, size))
        return self.source.content.read(offset, size)

    def overrun(self, what: str, offset: int, size: int) -> str:
        holder = "the file" if self.parent is None else self.name
        return f"{what} needs {counted(size, 'byte')} at offset 0x{offset:x}, but {holder} ends at 0x{self.end:x}."

    @property
    def label(self) -> str:
        return printable(self.name) + (f"@{self.ordinal}" if self.ordinal > 1 else "")

    @property
    def brief_path(self) -> str:
        """Enough to tell one copy of a fact from another: the name, after its register's if it is a field."""
        is_field = self.parent is not None and self.parent.editable and not self.parent.is_text
        return f"{self.parent.name}/{self.name}" if self.parent and is_field else self.name

    @property
    def value(self) -> Value:
        return None

    @property
    def text(self) -> str:
        """The value as one would type it."""
        return ""

    @property
    def summary(self) -> str:
        """What the node comes to, in a few words."""
        return ""

    def facts(self) -> Iterable[Fact]:
        return ()

    def long_names(self) -> Iterable[str]:
        """Aliases that are costly to work out, so a selector tries them last."""
        return ()

    def searched_texts(self) -> Iterable[str]:
        """What a search looks at, besides the names."""
        return (str(self.value) if self.is_text else self.text, self.summary, self.error or "")

    def may_hold(self, word: str) -> bool:
        """False only if no name or text below this node contains the lower-case `word`. Links do not count."""
        return True

    def may_lead_to(self, name: str, *, is_whole: bool) -> bool:
        """False only if no node below, or linked from there, has the lower-case `name` as its key or in a name.

        It spares the decoding of a large part of a file, and is asked only once for each selector.
        """
        return True

    def may_contain(self, kind: type["Node"]) -> bool:
        """False only if no node of that kind lies below this one."""
        return True

    # Children

    def decode(self) -> Iterable["Node"]:
        """Yield the children. Where two claim the same bytes, the earlier one owns them."""
        return ()

    @property
    def is_leaf(self) -> bool:
        """Known without decoding."""
        return type(self).decode is Node.decode

    @property
    def children(self) -> Sequence["Node"]:
        if self._children is None:
            self._children = self.load_children()
        return self._children

    @property
    def is_decoded(self) -> bool:
        return self._children is not None

    def load_children(self) -> Sequence["Node"]:
        nodes = self.arrange(list(attempt(self, self.decode)))
        seen: dict[str, int] = {}
        for index, node in enumerate(nodes):
            node.index = index
            node.ordinal = seen[node.name] = seen.get(node.name, 0) + 1
        return nodes

    def arrange(self, nodes: list["Node"]) -> list["Node"]:
        """Put the decoded children in order, and give each byte one owner."""
        return nodes if self.is_view and not self.error else self.source.arrange(self, nodes)

    @property
    def survives_truncation(self) -> bool:
        return True

    def child(self, name: str, ordinal: int = 1) -> "Node | None":
        index = self._child_indices.get((name, ordinal))
        return None if index is None else self.children[index]

    @cached_property
    def _child_indices(self) -> dict[tuple[str, int], int]:
        return {(child.name, child.ordinal): child.index for child in self.children}

    @cached_property
    def positions_by_name(self) -> dict[str | int | None, list[int]]:
        """Of the children, by each name and alias in lower case, and by key."""
        positions: dict[str | int | None, list[int]] = {}
        for position, child in enumerate(self.children):
            for name in (*map(str.lower, (child.name, *child.aliases)), child.key):
                if name is not None:
                    positions.setdefault(name, []).append(position)
        return positions

    def child_at(self, offset: int) -> "Node | None":
        """The child that owns a byte."""
        for node in self.children:
            if 0 <= offset - node.offset < node.size and not node.is_view:
                return node
        return None

    @contextmanager
    def visit(self) -> Iterator[Sequence["Node"]]:
        """The children, which are not kept afterwards: a walk over a gigabyte must not hold it all."""
        was_loaded = self.is_decoded
        yield self.children
        if not was_loaded:
            self._children = None

    # Editing

    @property
    def allowed(self) -> str:
        """What an edit accepts, in a few words."""
        return ""

    @property
    def choices(self) -> Sequence[Choice]:
        return ()

    def encode(self, text: str) -> Sequence[Write]:
        """What to write so that this node's value becomes `text`."""
        raise EditError(_NO_VALUE)

    def draft(self, text: str, action: Action = "set") -> Sequence[Write]:
        """For a preview while `text` is typed. It may leave out what is slow to work out."""
        return self.insert(text) if action == "insert" else self.encode(text)

    def spell(self, value: Value) -> str:
        """The text that `encode` takes for a value that comes from Python, or from a file."""
        if isinstance(value, str):
            return value
        is_raw = isinstance(self.value, bytes)
        if isinstance(value, bytes) and is_raw:
            return value.hex()
        if isinstance(value, bytes) and isinstance(self.value, str):
            return decode_text(value)
        if isinstance(value, int | float) and not is_raw:
            return str(value).lower()
        raise self.wrong_kind(value)

    def wrong_kind(self, value: Value) -> EditError:
        if not self.editable:
            return EditError(_NO_VALUE)
        kind = "a number" if isinstance(value, int | float) else type(value).__name__
        return EditError(f"It takes {self.allowed}, and not {kind}.")

    @property
    def exact_text(self) -> str:
        """As `text`, but whole however long it is, and with its control characters as they are."""
        value, text = self.value, self.text
        if isinstance(value, bytes):
            return text or value.hex()
        return value if isinstance(value, str) and text in ("", printable(value)) else text

    def holds(self, text: str) -> bool:
        """Whether `text` is one way to write the present value."""
        if self.value is not None and text == self.text:
            return True
        read = self.source.content.read
        return all(read(splice.offset, splice.size) == splice.data for splice in splices_of(self.encode(text)))

    def stored_in(self) -> Sequence["Node"]:
        """For a view of a fact that the file has more than once: the copies."""
        return ()

    @property
    def caution(self) -> str:
        """What to say of every edit to this node or to anything within it."""
        return self.parent.caution if self.parent else ""

    def consequence(self, before: "Node") -> str:
        """What an edit has led to beyond the value itself, given this node as it was."""
        return ""

    def effects_since(self, before: "Node") -> Iterable[Effect]:
        """The changes within this node that an edit's own text does not tell."""
        return ()

    def found_again(self, root: "Node") -> "Node | None":
        """In the tree after an edit, this node if it has moved to where its path does not lead."""
        return None

    def insert(self, text: str) -> Sequence[Write]:
        """What to write to add the entry `KEY=VALUE`: after this node if it is an entry, or last in it if a list."""
        raise EditError("Nothing can be inserted here; choose a pair, a metadata entry or an instruction.")

    def remove(self) -> Sequence[Write]:
        raise EditError("It cannot be removed; only pairs, metadata entries and instructions can.")

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """Given what is written in children, all that must be written for this node to stay consistent."""
        return self.resize(writes) if any(write.growth for write in writes) else splices_of(writes)

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """`mend`, where a child changes size. Every offset counts in the bytes as they are before the edit."""
        if not self.is_elastic:
            raise EditError(f"This edit changes a size, and {self.label} cannot make room for that.")
        return splices_of(writes)


class Listing(Node):
    """Code, or a section of it, whose rows can be selected by what a disassembly prints beside them."""

    def rows_marked(self, mark: int | str) -> Iterable[Node]:
        """The instructions that start at an address, or that have a label."""
        raise NotImplementedError


class Problem(Node):
    """Stands where decoding failed. The bytes that it leaves unread become a gap."""

    about = "This part could not be decoded. Everything else is still shown."

    def __init__(self, parent: Node, message: str, offset: int | None = None, name: str = "error") -> None:
        super().__init__(parent, name, parent.end if offset is None else min(max(offset, parent.offset), parent.end), 0)
        self.error = message


class LimitReached(Problem):
    """Stands where calview stopped of its own accord. The file may well be sound."""

    about = "The file goes beyond one of calview's limits here. Everything else is still shown."

    def __init__(self, parent: Node, message: str, offset: int | None = None) -> None:
        super().__init__(parent, message, offset, "limit")


def attempt(parent: Node, decode: Callable[[], Iterable[Node]]) -> Iterator[Node]:
    """The nodes that `decode` yields, ended by an error node if it fails."""
    offset = parent.offset
    try:
        for node in decode():
            offset = node.end
            yield node
    except LimitError as error:
        yield LimitReached(parent, str(error), offset)
    except MemoryError:
        yield LimitReached(parent, NO_MEMORY, offset)
    except CalviewError as error:
        yield Problem(parent, str(error), offset)
    except Exception as error:  # One decoder's bug must not cost the user the rest of the file, or their edits.
        yield Problem(parent, explain_failure(error), offset)
