"""Turning a spec whose code is words into one whose code is source text, and that builds the same bytes."""

from collections.abc import Mapping
from contextlib import suppress

from calview.core.errors import EditError
from calview.core.schema import Values
from calview.core.text import decode_text
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.spec.code import assemble
from calview.formats.cal.spec.keys import VERSION
from calview.formats.model.listing import joined

_INDENT = "    "


def with_source(table: Values, needs: Mapping[str, int | None], encoding: Encoding, il: Encoding | None) -> Values:
    """A count that the code needs is left out, so that it follows the user's edits."""
    if "gprs" in table:
        # Only in version 1 does a stack that is left out have no entries. It belongs after the registers.
        before = list(table)[: list(table).index("gprs") + 1]
        table = {name: table[name] for name in before} | {"stack": 0} | table
    table = {name: value for name, value in table.items() if name not in needs or needs[name] != value}
    table |= {"version": VERSION, "code": _source_of(encoding) or table["code"]}
    if il and "il" in table:
        table["il"] = table["il"] | {"code": _source_of(il) or table["il"]["code"]}
    return table


def _source_of(encoding: Encoding) -> str:
    """Empty for code that no text gives back."""
    with suppress(EditError):
        if code := encoding.code:
            text = joined(line._replace(text=_indented(line.text)) for line in code.source_lines())
            return text if assemble(text, encoding.gpu, "il" if encoding.is_il else "code") == code.data else ""
    section = encoding.child(".text")
    text = decode_text(section.data) if section and encoding.is_il else ""
    return text if "\n" in text and "".join(text.split()).isprintable() else ""


def _indented(line: str) -> str:
    return _INDENT + line[1:] if line.startswith("\t") else line
