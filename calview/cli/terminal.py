"""The terminal's width, without the cost of importing shutil."""

import os
from contextlib import suppress

_USUAL_WIDTH = 80


def terminal_width() -> int:
    with suppress(ValueError):
        if (stated := int(os.environ.get("COLUMNS", ""))) > 0:
            return stated
    with suppress(OSError):
        return os.get_terminal_size().columns or _USUAL_WIDTH
    return _USUAL_WIDTH
