"""Nodes for plain bytes and text."""

import re
from collections.abc import Sequence

from calview.core.codecs import Value
from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.node import Node, Source, Write
from calview.core.text import counted, decode_text, encode_text, printable, shorten

_LONGEST_SHOWN = 20
_LONGEST_LINE = 1000
_LONGEST_SCANNED = 1 << 20


def parse_hex_bytes(text: str) -> bytes:
    try:
        return bytes.fromhex(re.sub(r"0[xX]|[\s,:_]", "", text))
    except ValueError:
        raise EditError(f"'{shorten(text, 40)}' is not bytes: give two hexadecimal digits for each.") from None


class Blob(Node):
    """Bytes with no known structure. They are typed as hexadecimal, in the order of the file."""

    editable = True
    resizable = False

    def __init__(self, parent: Node | Source, name: str, offset: int, size: int, about: str = "", what: str = ""):
        super().__init__(parent, name, offset, size, about)
        self._what = what

    @property
    def value(self) -> Value:
        return self.data

    @property
    def text(self) -> str:
        return self.data.hex(" ") if self.size <= _LONGEST_SHOWN else ""

    @property
    def summary(self) -> str:
        return ", ".join(filter(None, (self._what, "" if self.text else counted(self.size, "byte"))))

    @property
    def allowed(self) -> str:
        return f"{'any number of bytes' if self.resizable else counted(self.size, 'byte')} in hexadecimal"

    def encode(self, text: str) -> Sequence[Write]:
        data = parse_hex_bytes(text)
        if len(data) != self.size and not self.resizable:
            raise EditError(f"It takes exactly {counted(self.size, 'byte')}, not {len(data)}.")
        return [Write(self, [Splice(self.offset, self.size, data)])]


class Gap(Blob):
    about = "Bytes that no part of the format claims."
    is_filler = True

    def __init__(self, parent: Node, offset: int, size: int) -> None:
        super().__init__(parent, "gap", offset, size)

    @property
    def text(self) -> str:
        return super().text if self.size <= _LONGEST_SHOWN and any(self.data) else ""

    @property
    def summary(self) -> str:
        if self.size > _LONGEST_SCANNED or self.data.strip(b"\0"):
            return counted(self.size, "unclaimed byte")
        return counted(self.size, "zero byte")


class Text(Node):
    """Text in a field. Where NUL ends it, a shorter text is padded."""

    editable = True
    resizable = False
    before = after = 0
    """How many bytes at each end frame the text, as a tag or a line break does."""

    def __init__(
        self, parent: Node | Source, name: str, offset: int, size: int, about: str = "", *, ends_in_nul: bool = False
    ) -> None:
        super().__init__(parent, name, offset, size, about)
        self._ends_in_nul = ends_in_nul

    @property
    def _stored(self) -> bytes:
        return self.source.content.read(self.offset + self.before, self.size - self.before - self.after)

    @property
    def value(self) -> str:
        return decode_text(self._stored.partition(b"\0")[0] if self._ends_in_nul else self._stored)

    @property
    def text(self) -> str:
        return printable(self.value)

    @property
    def _room(self) -> int:
        return len(self._stored) - (self._ends_in_nul and b"\0" in self._stored)

    @property
    def allowed(self) -> str:
        if self.resizable:
            return "any text"
        return f"text of {'at most' if self._ends_in_nul else 'exactly'} {counted(self._room, 'byte')}"

    def encode(self, text: str) -> Sequence[Write]:
        if text == self.value or (text and text == self.text):
            return []
        data, size = encode_text(text), len(self._stored)
        fits = len(data) <= self._room if self._ends_in_nul else len(data) == size
        if not fits and not self.resizable:
            raise EditError(f"It takes {self.allowed}, and this is {len(data)}.")
        return [Write(self, [Splice(self.offset + self.before, size, data.ljust(size * self._ends_in_nul, b"\0"))])]


class Prose(Text):
    """Text of many lines, such as source code."""

    is_text = True

    @property
    def text(self) -> str:
        return super().text if self.size <= _LONGEST_LINE and not re.search("[\n\0]", self.value) else ""

    @property
    def summary(self) -> str:
        if self.text or self.size > _LONGEST_SCANNED:
            return "" if self.text else "text"
        if self.size <= _LONGEST_LINE and "\n" not in self.value:
            return " · ".join(filter(None, self.value.split("\0")))
        return counted(len(self.data.splitlines()), "line")
