"""A spec as TOML text. tomlkit would take seconds over the words of a large kernel, and write them in decimal."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_WIDTH = 100
_WORDS_PER_LINE = 8


def format_spec(table: Mapping[str, Any]) -> str:
    """The text of a spec that `calview.spec_of` made."""
    sections = {name: value for name, value in table.items() if isinstance(value, Mapping)}
    lines = list(_assignments({name: value for name, value in table.items() if name not in sections}))
    for name in sorted(sections, reverse=True):
        lines += ["", f"[{name}]", *_assignments(sections[name])]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        key = f"0x{name:04X}" if isinstance(name, int) else name
        if isinstance(value, str) and "\n" in value:
            yield f"{key} = {_many_lines(value)}"
            continue
        if name == "code" and isinstance(value, list):
            words = [f"0x{word:08X}" for word in value]
            rows = [", ".join(words[at : at + _WORDS_PER_LINE]) for at in range(0, len(words), _WORDS_PER_LINE)]
        else:
            rows = [_inline(item) for item in value] if isinstance(value, list) else []
        line = f"{key} = " + (f"[{', '.join(rows)}]" if rows else _inline(value))
        if len(line) <= _WIDTH or not rows:
            yield line
        else:
            yield from (f"{key} = [", *(f"    {row}," for row in rows), "]")


def _many_lines(text: str) -> str:
    """Between ''' nothing is escaped, so the text is as an assembler reads it."""
    if "'''" not in text and text.endswith("\n") and re.sub("[\t\n]", "", text).isprintable():
        return f"'''\n{text}'''"
    escaped = (json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n"))
    return '"""\n{}"""'.format("\n".join(escaped))


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{name} = {_inline(item)}' for name, item in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    return str(value)
