"""A refusal with more reasons than the status line has room for."""

from collections.abc import Iterator, Sequence

from calview.tui.dialogs.dialog import Action, Message
from calview.tui.drawing.text_layout import Line, paragraph

_MOST_LISTED = 200


def refusal(heading: str, summary: str, reasons: Sequence[str], choices: Sequence[Action] = ()) -> Message:
    def lines(width: int) -> Iterator[Line]:
        yield from paragraph(summary, width)
        for reason in reasons[:_MOST_LISTED]:
            yield ()
            for number, line in enumerate(paragraph(reason, width - 2)):
                yield (("  " if number else "✗ ", "error"), *line)
        if len(reasons) > _MOST_LISTED:
            yield ((f"and {len(reasons) - _MOST_LISTED:,} more", "dim"),)

    return Message(heading, lines, choices)
