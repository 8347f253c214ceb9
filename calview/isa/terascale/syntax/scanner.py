"""One line of text, taken piece by piece, and the statement that it fills in."""

import re
from functools import cache

from calview.core.bitfields import BitField
from calview.core.codecs import Codec
from calview.core.errors import EditError, SourceError
from calview.core.text import quoted
from calview.isa.terascale.instructions import encode
from calview.isa.terascale.syntax.statement import Statement
from calview.isa.terascale.tables import FAMILIES

_SPACE = re.compile(r"\s*")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


class Scanner:
    def __init__(self, text: str, line: int) -> None:
        self.text, self.line = text, line
        self.position = 0
        self.start = 0
        """Of the piece that was last asked for."""

    def take(self, pattern: str) -> re.Match[str] | None:
        space = _SPACE.match(self.text, self.position)
        assert space is not None
        found = _compiled(pattern).match(self.text, space.end())
        if found:
            self.start, self.position = found.span()
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.unexpected(what)

    def unexpected(self, what: str) -> SourceError:
        rest = self.text[self.position :].lstrip()
        self.start = len(self.text) - len(rest)
        return self.error(f"Expected {what}, " + (f"not {quoted(rest.split()[0])}." if rest else "but the line ends."))

    @property
    def is_done(self) -> bool:
        return not self.text[self.position :].strip()

    def error(self, reason: str) -> SourceError:
        return SourceError(reason, self.line, self.start + 1)

    def parse(self, codec: Codec, text: str, width: int, subject: str = "") -> int:
        try:
            return codec.parse(text, width)
        except EditError as error:
            raise self.error(f"{subject}: {error}" if subject else str(error)) from None


@cache
def _fields(family: str, kind: str, choosing: tuple[tuple[str, int], ...]) -> dict[str, BitField]:
    return {field.name: field for field in encode(family, kind, dict(choosing)).fields}


class Draft:
    """A statement whose operands are being read."""

    def __init__(self, scanner: Scanner, statement: Statement) -> None:
        self.scanner, self.statement = scanner, statement
        self.opcode_codes = tuple(statement.codes.items())
        self.fields = _fields(statement.family, statement.kind, self.opcode_codes)

    def field(self, name: str, what: str = "") -> BitField:
        if name not in self.fields:
            statement = self.statement
            raise self.scanner.error(f"{statement.name} on {FAMILIES[statement.family]} takes no {what or name}.")
        return self.fields[name]

    def put(self, name: str, code: int, what: str = "") -> None:
        """`what` names the field in the writer's terms."""
        if not 0 <= code < 1 << self.field(name, what).width:
            raise self.scanner.error(f"{what or name} goes from 0 to {(1 << self.fields[name].width) - 1}, not {code}.")
        self.statement.codes[name] = code
        if name == "UPDATE_EXEC_MASK":
            # On Cayman it gives the bits of OMOD another meaning.
            self.fields = _fields(self.statement.family, self.statement.kind, (*self.opcode_codes, (name, code)))

    def put_text(self, name: str, text: str, what: str = "") -> None:
        field = self.field(name, what)
        self.statement.codes[name] = self.scanner.parse(field.codec, text, field.width, what or name)
        self.put(name, self.statement.codes[name])
