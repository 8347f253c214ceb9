"""The help: every key, from the same table that binds them."""

from collections.abc import Iterator

from calview.tui.drawing.text_layout import Line, paragraph
from calview.tui.keymap import SECTIONS, Keymap
from calview.tui.preferences import settings_path

_KEYS_WIDTH = 20
_NOTES = {
    "Signs": (
        ("●", "Changed, and not yet saved. In the bytes, changed ones are underlined too."),
        ("!", "Damaged, or at odds with another copy."),
        ("≠", "Differs from the second file."),
        ("→", "A link: it shows a node that is stored elsewhere."),
        ("#k3fq2", "Stands for what was left out of a long C++ name. The kernel list filters by it too."),
        ("[ ]", "The bytes, or the bits, of the node under the cursor."),
    ),
    "Typing": (
        ("Values", "Decimal, 0x…, 0b…, a name from the list, true or false, a float, text, or an operand such as v3."),
        ("Bytes", "In the bytes pane, hexadecimal digits overwrite the byte at the cursor. Type E for a leading e."),
        ("Selectors", "Names with / between them. Levels may be left out, case is ignored and * is any text."),
        ("Mouse", "Click a row, a byte, a link or a key in the footer. A double click edits."),
    ),
}


def help_lines(keymap: Keymap, width: int) -> Iterator[Line]:
    tables = {
        section: tuple(("  ".join(keymap.keys_of(command.id)), command.title) for command in commands)
        for section, commands in SECTIONS.items()
    }
    for section, rows in (tables | _NOTES).items():
        yield ((section, "accent"),)
        for keys, words in rows:
            for number, line in enumerate(paragraph(words, width - _KEYS_WIDTH - 2)):
                yield (("  " + ("" if number else keys).ljust(_KEYS_WIDTH), "value"), *line)
        yield ()
    yield from paragraph(f"Keys can be changed under [keys] in {settings_path()}", width, "dim")
