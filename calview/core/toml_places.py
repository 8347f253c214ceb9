"""Where a key stands in a TOML text, which no TOML library keeps. The text must be valid, and is read once."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

from calview.core.schema import KeyPath

_STRING = r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|\'\'\'.*?'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*\''''
_TOKEN = re.compile(rf"""{_STRING}|#[^\n]*|[\]\[{{}},=\n]|[^\]\[{{}},=\s"'#]+""", re.DOTALL)
_KEY = re.compile(rf"""(?:{_STRING}|[^\]="'])++""", re.DOTALL)
_OPENING = re.compile(r"""(?:\"\"\"|''')(?:\r?\n)?|["']""")
_CHARACTER = re.compile(r"(?P<skipped>\\[ \t]*\r?\n\s*)|(?P<newline>\\n|\r?\n)|\\u.{4}|\\U.{8}|\\.|.")
_LITERAL_CHARACTER = re.compile(r"(?P<newline>\r?\n)|.")


def offset_of(text: str, path: KeyPath) -> int:
    """Of the value at `path`, or of the heading or first key of the table there."""
    return next((offset for found, offset in _places(text) if found[: len(path)] == path), 0) if path else 0


def offset_in_string(text: str, start: int, line: int, column: int) -> int:
    """Of a place in the string that starts at `start`, however its line breaks and escapes are written."""
    if not (opening := _OPENING.match(text, start)):
        return start
    place = (1, 1)
    for character in (_CHARACTER if text[start] == '"' else _LITERAL_CHARACTER).finditer(text, opening.end()):
        if character.lastgroup == "skipped":
            continue
        is_newline = character.lastgroup == "newline"
        if place >= (line, column) or (is_newline and place[0] == line):
            return character.start()
        place = (place[0] + 1, 1) if is_newline else (place[0], place[1] + 1)
    return start


def _parts(key: str) -> KeyPath:
    """`a."b.c"` is two parts, and only a TOML reader should say so."""
    parts, table = [], tomllib.loads(f"{key} = 0")
    while isinstance(table, dict):
        ((part, table),) = table.items()
        parts.append(part)
    return tuple(parts)


def _places(text: str) -> Iterator[tuple[KeyPath, int]]:
    table: KeyPath = ()
    repeats: Counter[KeyPath] = Counter()
    # The lists and inline tables that are open. A list has the index of its present item.
    holders: list[tuple[KeyPath, int | None]] = []
    awaited: KeyPath | None = None
    position, wants_key = 0, True
    while token := _TOKEN.search(text, position):
        word, position = token[0], token.end()
        if word == "\n" or word.startswith("#"):
            wants_key = wants_key or not holders
        elif word in ("]", "}"):
            holders, awaited, wants_key = holders[:-1], None, False
        elif word == ",":
            path, index = holders[-1]
            wants_key = index is None
            if index is not None:
                holders[-1], awaited = (path, index + 1), (*path, index + 1)
        elif wants_key and word == "[":
            is_repeated = text.startswith("[", position)
            key = next(_KEY.finditer(text, position + is_repeated))
            table, position = _heading(_parts(key[0]), repeats, is_repeated), key.end()
            yield table, token.start()
        elif wants_key:
            key = next(_KEY.finditer(text, token.start()))
            awaited, position, wants_key = (
                (*(holders[-1][0] if holders else table), *_parts(key[0])),
                key.end() + 1,
                False,
            )
        elif awaited is not None:
            yield awaited, token.start()
            if word in ("[", "{"):
                holders.append((awaited, 0 if word == "[" else None))
            awaited, wants_key = (*awaited, 0) if word == "[" else None, word == "{"


def _heading(parts: KeyPath, repeats: Counter[KeyPath], is_repeated: bool) -> KeyPath:
    """`[[uavs]]` starts the next item of a list, and a heading below that list means its last item."""
    path: KeyPath = ()
    for number, part in enumerate(parts, 1):
        path = (*path, part)
        if is_repeated and number == len(parts):
            repeats[path] += 1
        if repeats[path]:
            path = (*path, repeats[path] - 1)
    return path
