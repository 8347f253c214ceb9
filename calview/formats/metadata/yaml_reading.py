"""YAML as an outline with byte offsets.

It is built from PyYAML's events rather than by its composer, which recurses without a limit, forgets where an alias
stood, and gives nothing at all for a document that is damaged near its end.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from calview.core.text import decode_text
from calview.formats.metadata.packing import DEEPEST_METADATA

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# PyYAML counts characters. Each byte beyond ASCII becomes one private character, so that it counts bytes.
_PRIVATE = 0xE000
_DISGUISES = {byte: _PRIVATE + byte for byte in range(256) if not 32 <= byte < 127 and chr(byte) not in "\t\n\r"}
_DISGUISED = re.compile("[\ue000-\ue0ff]+")
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,19})|0x[0-9a-fA-F]{1,16}")
_TOO_DEEP = f"it is nested more than {DEEPEST_METADATA} deep"
_WORDS = {"true": True, "false": False, "": None, "~": None, "null": None}
_PROPERTIES = re.compile(r"(?:[&!]\S*\s*)*")
_DASH = re.compile(r"#.*|[&!]\S*|(-)")
_FLOW_DOCUMENT = re.compile(r"(?:---)?\s*\{")
_FLOW_TOKEN = re.compile(r"""(?<=[\s\[{,])(?:'[^']*(?:''[^']*)*'|"(?:[^"\\]|\\.)*")|\n *-(?= )|[\[\]{},]""")


@dataclass
class YamlOutline:
    """One item. Offsets count from the start of the document."""

    key: str | None
    """None in a list and at the root."""
    start: int
    """Of its key or its dash."""
    value_start: int
    value_end: int
    value: Any
    """As Python values. Those of an alias are shared with its anchor, and never copied."""
    items: list["YamlOutline"] | None = None
    is_flow: bool = False
    is_alias: bool = False


class Reading(NamedTuple):
    root: YamlOutline | None
    """As much as could be read."""
    problem: str = ""
    problem_offset: int = 0


class _MalformedError(Exception):
    """With a complaint and an offset."""


def _bracket_dashes(text: str) -> str:
    """LLVM 4 wrote lists with dashes inside braces, which YAML forbids. Give them brackets, and move no offset."""
    characters = list(text)
    opened: list[str] = []
    for token in _FLOW_TOKEN.finditer(text):
        at = token.end() - 1
        mark = text[at]
        if opened[-1:] == ["-"] and mark in ",}":
            opened.pop()
            if text[at : at + 2] == ", ":
                characters[at : at + 2] = "],"
            elif text[at - 1] == " ":
                characters[at - 1] = "]"
        if mark == "-" and opened:
            characters[at] = "," if opened[-1] == "-" else "["
            opened += [] if opened[-1] == "-" else ["-"]
        elif mark in "[{":
            opened.append(mark)
        elif mark in "]}" and opened:
            opened.pop()
    return "".join(characters)


def _undisguised(text: str) -> str:
    if text.isascii():
        return text
    return _DISGUISED.sub(lambda run: decode_text(bytes(ord(character) - _PRIVATE for character in run[0])), text)


def plain_value(text: str) -> Any:
    """What a scalar without quotes stands for. LLVM's schema has no floats."""
    return int(text, 0) if _INTEGER.fullmatch(text) else _WORDS.get(text, text)


@dataclass
class _Builder:
    text: str
    root: YamlOutline | None = None
    opened: list[YamlOutline] = field(default_factory=list)
    anchors: dict[str, Any] = field(default_factory=dict)
    key: Any = None
    """The event of a key that waits for its value."""

    def take(self, event: Any) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            self.close(end)
        elif not isinstance(event, yaml.NodeEvent):
            return
        elif self.key is None and self.opened and isinstance(self.opened[-1].value, dict):
            if not isinstance(event, yaml.ScalarEvent):
                raise _MalformedError("a key is not plain text", start)
            self.key = event
        else:
            self._attach(self._outline(event))

    def close(self, end: int | None = None) -> None:
        item = self.opened.pop()
        if item.is_flow and end is not None:
            item.value_end = end
        elif item.items:
            item.value_end = item.items[-1].value_end

    def _outline(self, event: Any) -> YamlOutline:
        start, end = event.start_mark.index, event.end_mark.index
        item = YamlOutline(None, start, start, end, None)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _MalformedError("an alias has no anchor before it", start)
            item.value, item.is_alias = self.anchors[event.anchor or ""], True
            return item
        if (event.anchor or event.tag) and (properties := _PROPERTIES.match(self.text, start, end)):
            item.value_start = properties.end()
        if isinstance(event, yaml.ScalarEvent):
            text = _undisguised(event.value)
            item.value = text if event.style or event.tag else plain_value(text)
            if event.style in ("|", ">"):
                item.value_end = start + len(self.text[start:end].rstrip())
        else:
            item.value, item.items = {} if isinstance(event, yaml.MappingStartEvent) else [], []
            item.is_flow = bool(event.flow_style) and self.text[item.value_start : item.value_start + 1] != "-"
        if event.anchor:
            self.anchors[event.anchor] = item.value
        return item

    def _attach(self, item: YamlOutline) -> None:
        parent = self.opened[-1] if self.opened else None
        if parent is None or parent.items is None:
            self.root = item
        else:
            if self.key is not None:
                item.key, item.start, self.key = _undisguised(self.key.value), self.key.start_mark.index, None
                parent.value.setdefault(item.key, item.value)
            else:
                if not parent.is_flow:
                    item.start = self._dash(parent.items[-1].value_end if parent.items else parent.start, item.start)
                parent.value.append(item.value)
            parent.items.append(item)
        if item.items is not None:
            if len(self.opened) >= DEEPEST_METADATA:
                raise _MalformedError(_TOO_DEEP, item.start)
            self.opened.append(item)

    def _dash(self, start: int, end: int) -> int:
        """The last one that is no part of a comment."""
        return max((found.start() for found in _DASH.finditer(self.text, start, end) if found[1]), default=end)


@lru_cache(maxsize=4)
def read(data: bytes) -> Reading:
    """The first document in `data`."""
    text = data.rstrip(b"\0").decode("latin-1").translate(_DISGUISES)
    builder = _Builder(text)
    try:
        for event in yaml.parse(_bracket_dashes(text) if _FLOW_DOCUMENT.match(text) else text, _LOADER):
            if isinstance(event, yaml.DocumentEndEvent):
                break
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        problem, offset = str(error.problem), error.problem_mark.index if error.problem_mark else 0
        # libyaml reads ahead, so it may reach its own limit first.
        problem = _TOO_DEEP if "nesting depth" in problem else problem
    except _MalformedError as error:
        problem, offset = error.args
    else:
        return Reading(builder.root)
    while builder.opened:
        builder.close()
    return Reading(builder.root, problem, offset)


def load(data: bytes) -> Any:
    """As much as can be read, as Python values."""
    root = read(data).root
    return root and root.value
