"""The parts of a patch that add and remove pairs and metadata entries."""

import json
from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import Any

from calview.core.aligning import align
from calview.core.errors import EditError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.paths import quote, unquote
from calview.core.propagation import settle
from calview.core.text import quoted
from calview.formats.elf.pairs_note import PairsNote
from calview.formats.mesa.config import KEY_UNIT, ConfigRun
from calview.formats.metadata.messagepack import Collection
from calview.formats.metadata.packing import load, parse_value, split_entry
from calview.formats.metadata.scalars import Item
from calview.formats.metadata.yaml_nodes import YamlCollection, YamlItem
from calview.formats.model.pairs import KeyCodec, parse_entry, ungrouped
from calview.formats.model.registers import KeyedValue
from calview.formats.pal.registers import Registers
from calview.formats.pasted.listing import ListedPairs
from calview.reports.patch.hunks import Cutter, Finder, patched, rows_of
from calview.reports.patch.model import Hunk, MisfitError, Row, Verb
from calview.reports.patch.site import Site

_METADATA = (Collection, YamlCollection)


def is_list(node: Node) -> bool:
    return isinstance(node, (PairsNote, ListedPairs, ConfigRun, *_METADATA))


def is_entry(node: Node) -> bool:
    return isinstance(node, KeyedValue | Item | YamlItem)


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value)
    except (TypeError, ValueError, RecursionError):
        raise MisfitError("It has an entry with binary data, which cannot be written as text.") from None


def _shape(entry: Node) -> str:
    """Setting a value cannot change this."""
    if isinstance(entry, KeyedValue):
        return "pair"
    if isinstance(entry, _METADATA):
        return "map" if entry.is_map else "list"
    value = entry.value
    return "negative" if isinstance(value, int) and value < 0 else type(value).__name__


class Entries:
    """A list of pairs, a map or an array. Each entry is a line of text, as `Document.insert` takes it."""

    def __init__(self, node: Node) -> None:
        if not is_list(node):
            raise MisfitError("It holds neither pairs nor metadata entries.")
        self.node = node
        self.nodes = list(filter(is_entry, ungrouped(node)))
        self.is_keyed = node.is_map if isinstance(node, _METADATA) else True
        self._has_pairs = isinstance(node, Registers) or not isinstance(node, _METADATA)
        self._unit = KEY_UNIT if isinstance(node, ConfigRun) else 1
        self.keys = [entry.key if isinstance(entry, KeyedValue) else entry.name for entry in self.nodes]

    def key_text(self, entry: Node) -> str:
        if not isinstance(entry, KeyedValue):
            return quote(entry.name)
        try:
            is_known = self.key_in(entry.name) == entry.key
        except EditError:
            is_known = False
        return entry.name if is_known else f"0x{entry.key:04X}"

    def line(self, entry: Node) -> str:
        if isinstance(entry, KeyedValue):
            value = entry.text
        elif isinstance(entry, YamlItem):
            value = _as_json(entry.outline.value)
        else:
            assert isinstance(entry, Item)
            value = _as_json(load(entry.data[entry.slot.value_offset - entry.offset :]))
        return f"{self.key_text(entry)}={value}" if self.is_keyed else value

    def lines(self) -> list[str]:
        return list(map(self.line, self.nodes))

    def key_in(self, line: str) -> int | str:
        key = line.partition("=")[0].strip()
        return KeyCodec(self.node, self._unit).parse(key, 32) if self._has_pairs else unquote(key)

    def meaning(self, line: str) -> Hashable:
        """The same for all the ways to write one entry."""
        if self._has_pairs:
            return parse_entry(self.node, line, self._unit)
        return (self.key_in(line), _as_json(split_entry(line)[1])) if self.is_keyed else _as_json(parse_value(line))

    def index_of(self, line: str) -> int | None:
        """Of the entry with this line's key."""
        if not self.is_keyed:
            raise MisfitError("It is a list, whose entries have no keys.")
        if self.keys.count(key := self.key_in(line)) > 1:
            raise MisfitError(f"It has {line.partition('=')[0]} more than once, so the anchor is ambiguous.")
        return self.keys.index(key) if key in self.keys else None

    def require_same(self, index: int, line: str) -> None:
        if self.meaning(own := self.line(self.nodes[index])) != self.meaning(line):
            raise MisfitError(f"It has {quoted(own)}, where the patch has {quoted(line)}.")

    def typed(self, line: str) -> str:
        return f"{self.key_in(line)}={line.partition('=')[2]}" if self.is_keyed and not self._has_pairs else line

    def _contents(self) -> list[bytes]:
        return [entry.data.strip(b" \n,-") if isinstance(entry, YamlItem) else entry.data for entry in self.nodes]

    def partners(self, new: "Entries") -> list[tuple[Node, Node]] | None:
        """The entries that both lists have. None unless their keys alone tell what has become of each."""
        own, theirs = dict(zip(self.keys, self.nodes, strict=True)), dict(zip(new.keys, new.nodes, strict=True))
        pairs = [(own[key], entry) for key, entry in theirs.items() if key in own]
        is_numbered = not self.is_keyed and self.keys[:1] == ["0"]
        if is_numbered and any(None in pair for pair in align(self._contents(), new._contents())):
            return None
        if self.keys == new.keys:
            pairs = list(zip(self.nodes, new.nodes, strict=True))
        elif (
            len(own) < len(self.keys)
            or len(theirs) < len(new.keys)
            or (not self.is_keyed and own.keys() != theirs.keys())
            or (not isinstance(self.node, _METADATA) and pairs != sorted(pairs, key=lambda pair: pair[0].offset))
        ):
            return None
        return pairs if all(_shape(old) == _shape(entry) for old, entry in pairs) else None


def keyed_hunks(old: Entries, new: Entries) -> Iterator[tuple[Verb, tuple[Hunk, ...]]]:
    """What goes, and what comes after which key."""
    had, has = set(old.keys), set(new.keys)
    if gone := [entry for key, entry in zip(old.keys, old.nodes, strict=True) if key not in has]:
        yield "remove", (Hunk(tuple(Row("-", old.line(entry)) for entry in gone)),)
    hunks = []
    for is_new, group in groupby(range(len(new.keys)), lambda index: new.keys[index] not in had):
        if is_new and (run := list(group)):
            previous = [Row(" ", new.key_text(new.nodes[run[0] - 1]))] if run[0] else []
            hunks.append(Hunk((*previous, *(Row("+", new.line(new.nodes[index])) for index in run)), not previous))
    if hunks:
        yield "insert", tuple(hunks)


def ordered_hunks(old: Entries, new: Entries) -> tuple[Hunk, ...]:
    return Cutter(rows_of(old.lines(), new.lines())).hunks(1)


def _insert_at(site: Site, index: int, line: str) -> None:
    entries = Entries(site.node())
    holder, text = entries.node, entries.typed(line)
    if not entries.nodes:
        site.document.insert(holder, text)
    elif index == 0:
        # An entry can only be put after another, so the first one steps aside.
        first = entries.line(entries.nodes[0])
        _insert_at(site, 1, line)
        site.document.remove(Entries(site.node()).nodes[0])
        _insert_at(site, 1, first)
    elif isinstance(previous := entries.nodes[index - 1], _METADATA):
        # Asked to insert, a map would take the entry into itself.
        neighbours: Any = holder
        edit = Edit("insert", holder.path if entries.is_keyed else previous.path, "", text)
        site.document.apply(settle(neighbours.insert_after(previous, text)), [edit])
    else:
        site.document.insert(previous, text)


def insert_entries(site: Site) -> None:
    for hunk in site.part.hunks:
        previous = next(iter(hunk.before), None)
        for line in hunk.signed("+"):
            entries = Entries(site.node())
            if (present := entries.index_of(line)) is not None:
                entries.require_same(present, line)
            elif previous is None:
                _insert_at(site, 0 if hunk.at_start else len(entries.nodes), line)
            elif (index := entries.index_of(previous)) is not None:
                _insert_at(site, index + 1, line)
            else:
                raise MisfitError(f"It has no {quoted(previous)}, which the new entry is to follow.")
            previous = line


def remove_entries(site: Site) -> None:
    for line in (line for hunk in site.part.hunks for line in hunk.before):
        entries = Entries(site.node())
        if (index := entries.index_of(line)) is not None:
            entries.require_same(index, line)
            site.document.remove(entries.nodes[index])


def change_entries(site: Site) -> None:
    entries, hunks = Entries(site.node()), site.part.hunks
    if not (starts := Finder(entries.lines(), entries.meaning).pending_places(hunks)):
        return
    indices: list[int | str] = list(range(len(entries.nodes)))
    wanted = patched(indices, hunks, starts, str)
    for index in sorted(set(range(len(indices))).difference(wanted), reverse=True):
        site.document.remove(Entries(site.node()).nodes[index])
    for index, line in enumerate(wanted):
        if isinstance(line, str):
            _insert_at(site, index, line)
