"""The main screens, with the role of each piece of text, which gives its colour."""

import re
from itertools import groupby
from operator import itemgetter

import pytest

from calview.tui.drawing.canvas import Canvas
from tests.tui.driving import exploring

SCREENS = {
    "start": ("demo:cal", ""),
    "typing a value": ("demo:cal", "/num_gprs<enter>e5"),
    "choosing a value": ("demo:cal", "/z_order<enter>e<down>"),
    "bytes": ("demo:cal", ":A214<enter><tab>0f"),
    "unknown entry": ("demo:unknown", "]"),
    "finding": ("demo:hsa", ":saxpy/.vgpr_count<enter>e27<enter>"),
    "machine code": ("demo:hsa", ":block_sum/code<enter>l<down><down>l"),
    "code screen": ("demo:hsa", ":block_sum/code<enter>cP"),
    "terascale": ("demo:cal", ":kernel/code<enter>l<down>"),
    "kernels": ("demo:hsa", "Ko"),
    "targets": ("demo:hsa", "Tgfx942"),
    "review": ("demo:hsa", ":saxpy/vgprs<enter>e72<enter>s"),
    "side by side": ("demo:hsa", ":kernels/block_sum<enter>W<enter>}}"),
    "differences": ("demo:cal", "=demo:unknown<enter>L"),
}


def picture(app):
    lines = []
    for canvas in app.screen.query(Canvas):
        if canvas.region.area:
            lines.append(f"[{canvas.id or 'bar'} at {tuple(canvas.region)}]")
            for line in canvas.lines:
                pieces = ((text, " ".join(role.split())) for text, role in line if text)
                runs = ((role, "".join(text for text, _ in run)) for role, run in groupby(pieces, itemgetter(1)))
                lines.append("".join(f"‹{role}|{text}›" if role else text for role, text in runs).rstrip())
    return "\n".join(lines)


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
@pytest.mark.parametrize("name", SCREENS)
async def test_screen(snapshot, name, size):
    file, keys = SCREENS[name]
    async with exploring(file, size) as user:
        # Tab resizes the panes. How far one then scrolls depends on whether later keys come before its new size.
        for burst in re.split("(?<=<tab>)|(?=<tab>)", keys):
            await user.type(burst)
        assert picture(user.app) == snapshot
