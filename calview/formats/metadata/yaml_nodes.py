"""YAML as nodes. An entry spans its key, its value and whatever separates it from the next."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from calview.core.codecs import SIGNED, UNSIGNED, Choice, Codec, Value
from calview.core.content import Content, Splice
from calview.core.errors import DecodeError, EditError
from calview.core.leaves import Prose, Text
from calview.core.node import Node, Write, splices_of
from calview.core.text import encode_text, printable
from calview.formats.metadata.keys import describe_key
from calview.formats.metadata.packing import KERNEL_LISTS, kernel_name, parse_value, split_entry, summarise
from calview.formats.metadata.scalars import TRUTH
from calview.formats.metadata.yaml_reading import YamlOutline, read
from calview.formats.metadata.yaml_writing import spell


class YamlItem(Node):
    def __init__(self, parent: Node, name: str, outline: YamlOutline, base: int, end: int) -> None:
        """`base` is where the document starts, and `end` counts from there."""
        super().__init__(parent, name, base + outline.start, end - outline.start)
        self.outline = outline
        self.base = base
        self.about, self.origin = describe_key(outline.key or "", parent)

    @property
    def value_end(self) -> int:
        return self.base + self.outline.value_end

    def insert(self, text: str) -> Sequence[Write]:
        return self.parent.insert_after(self, text) if isinstance(self.parent, YamlCollection) else super().insert(text)

    def remove(self) -> Sequence[Write]:
        if not isinstance(self.parent, YamlCollection):
            return super().remove()
        self.parent.require_sound()
        return [Write(self, [Splice(self.offset, self.size, b"")])]


class YamlScalar(YamlItem):
    """A number stays a number, and a truth value a truth value. An alias is replaced, and its anchor left alone."""

    editable = True

    @property
    def value(self) -> Value:
        value = self.outline.value
        return self._spelling if isinstance(value, dict | list) else value

    @property
    def _spelling(self) -> str:
        start = self.base + self.outline.value_start
        return self.source.content.read(start, self.value_end - start).decode("latin-1")

    @property
    def _codec(self) -> Codec | None:
        value = self.value
        if isinstance(value, bool):
            return TRUTH
        if not isinstance(value, int):
            return None
        return SIGNED if value < 0 else UNSIGNED

    @property
    def text(self) -> str:
        return printable(self.value) if isinstance(self.value, str) else spell(self.value)

    @property
    def summary(self) -> str:
        return f"alias {printable(self._spelling)}" if self.outline.is_alias else ""

    @property
    def allowed(self) -> str:
        if self._codec:
            return self._codec.allowed(64)
        return "any text" if isinstance(self.outline.value, str) else "a number, text or JSON"

    @property
    def choices(self) -> Sequence[Choice]:
        return self._codec.choices(64) if self._codec else ()

    def encode(self, text: str) -> Sequence[Write]:
        value: Any = text if isinstance(self.outline.value, str) else parse_value(text)
        if codec := self._codec:
            value = codec.value(codec.parse(text, 64), 64)
        if text == self.text or value == self.value:
            return []
        size = len(self._spelling)
        return [
            Write(self, [Splice(self.value_end - size, size, encode_text((" " if not size else "") + spell(value)))])
        ]


class YamlCollection(YamlItem):
    """A map or a list. What frames its entries is a `marker`."""

    is_elastic = True
    is_sound = True
    """False for the root of a document that is malformed."""

    @property
    def is_map(self) -> bool:
        return isinstance(self.outline.value, dict)

    @property
    def summary(self) -> str:
        return summarise(self.outline.value)

    def may_hold(self, word: str) -> bool:
        if word in "marker alias true false null" or not word.isascii() or set(word) & set("\\' ") or word.isdigit():
            return True
        return encode_text(word) in self.data.lower()

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(kind, YamlItem)

    def decode(self) -> Iterable[Node]:
        items = self.outline.items or []
        if not items:
            yield self._marker(self.offset, self.end)
            return
        # A list's closing bracket is a marker. Without one, the last entry takes the line break.
        last = items[-1].value_end if self.outline.is_flow or self._is_root else self.end - self.base
        ends = [*(item.start for item in items[1:]), last]
        if self.offset < self.base + items[0].start:
            yield self._marker(self.offset, self.base + items[0].start)
        for index, (item, end) in enumerate(zip(items, ends, strict=True)):
            name = kernel_name(item.value) if self.outline.key in KERNEL_LISTS and not self.is_map else item.key
            yield _item_node(self, str(index) if not name and item.key is None else name or "", item, self.base, end)
        if self.base + last < self.end:
            yield self._marker(self.base + last, self.end)

    @property
    def _is_root(self) -> bool:
        return not isinstance(self.parent, YamlCollection)

    @property
    def _root(self) -> "YamlCollection":
        return self.parent._root if isinstance(self.parent, YamlCollection) else self

    def _marker(self, start: int, end: int) -> Node:
        marker = Text(self, "marker", start, end - start, "YAML's framing: a key, brackets, dashes and white space.")
        marker.is_minor = True
        return marker

    @property
    def entries(self) -> list[YamlItem]:
        return [child for child in self.children if isinstance(child, YamlItem)]

    def require_sound(self) -> None:
        if not self._root.is_sound:
            raise EditError("The YAML is malformed, so entries cannot be added or removed.")

    def insert(self, text: str) -> Sequence[Write]:
        """Into a map or a list; after it only if it is itself an item of a list and `text` is a map or a list."""
        if self.outline.key is None and not self._is_root and text.lstrip().startswith(("{", "[")):
            return super().insert(text)
        if self.entries:
            return self.insert_after(self.entries[-1], text)
        return [Write(self.children[0], [Splice(self.value_end - 1, 0, encode_text(f" {self._spell_entry(text)} "))])]

    def insert_after(self, item: YamlItem, text: str) -> Sequence[Write]:
        separator = ", "
        if not self.outline.is_flow:
            before = self.source.content.read(self.base, item.offset - self.base)
            column = len(before) - before.rfind(b"\n") - 1
            separator = "\n" + " " * column + ("" if self.is_map else "- ")
        return [Write(item, [Splice(item.value_end, 0, encode_text(separator + self._spell_entry(text)))])]

    def _spell_entry(self, text: str) -> str:
        self.require_sound()
        if not self.is_map:
            return spell(parse_value(text))
        key, value = split_entry(text)
        if key in self.outline.value:
            raise EditError(f"{self.label} already has the key {printable(key)}.")
        return f"{spell(key)}: {spell(value)}"

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        splices = self._separators_mended(splices_of(writes))
        if self._is_root and self.is_sound:
            local = (splice._replace(offset=splice.offset - self.offset) for splice in splices)
            edited = Content(self.data).spliced(local)
            if problem := read(edited.read(0, edited.size)).problem:
                raise EditError(f"The YAML would no longer be valid: {problem}.")
        return splices

    def _separators_mended(self, splices: list[Splice]) -> list[Splice]:
        """An entry goes with the separator after it, but those that end the collection go with the one before."""
        entries, planned = self.entries, set(splices)
        removals = (Splice(entry.offset, entry.size, b"") for entry in reversed(entries))
        trailing = set(takewhile(planned.__contains__, removals))
        if not trailing:
            return splices
        if len(trailing) < len(entries):
            start, left = entries[-len(trailing) - 1].value_end, b""
        else:
            empty = b" {}" if self.is_map else b" []"
            start, left = entries[0].offset, b"" if self.outline.is_flow else empty
        return [
            *(splice for splice in splices if splice not in trailing),
            Splice(start, entries[-1].value_end - start, left),
        ]


def _item_node(parent: Node, name: str, outline: YamlOutline, base: int, end: int) -> YamlItem:
    return (YamlScalar if outline.items is None else YamlCollection)(parent, name, outline, base, end)


def document_nodes(parent: Node, offset: int, size: int) -> Iterator[Node]:
    """The root item of a payload, named `metadata`. What cannot be read stays text, which can be retyped."""
    outline, problem, problem_offset = read(parent.source.content.read(offset, size))
    end = 0
    if outline is not None and outline.items is not None:
        end = outline.value_end if problem else size
        root = YamlCollection(parent, "metadata", outline, offset, end)
        root.offset, root.size, root.is_sound = offset, end, not problem
        yield root
    if end < size:
        rest = Prose(parent, "text", offset + end, size - end, "Text that is not a YAML map or list.")
        rest.resizable = True
        yield rest
    if problem:
        raise DecodeError(f"The YAML is malformed at offset 0x{offset + problem_offset:x}: {problem}.")
