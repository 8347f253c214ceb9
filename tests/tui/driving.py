"""Using the explorer as a person does: by keys, and by reading the screen."""

import re
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

import calview
from calview.tui.app import ExplorerApp
from calview.tui.drawing.canvas import Canvas

_NAMED = {"enter": "\r", "tab": "\t", "space": " "}


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def explorer(self):
        return self.app.explorer

    @property
    def document(self):
        return self.explorer.document

    @property
    def path(self):
        return self.explorer.workspace.node.owner.path

    @property
    def screen(self):
        """The text of whatever is on top."""
        shown = (canvas for canvas in self.app.screen.query(Canvas) if canvas.region.area)
        return "\n".join(canvas.text for canvas in shown)

    async def type(self, keys):
        """Characters, and names such as <enter>. They arrive all at once, as they do over a slow link."""
        for name, character in re.findall(r"<([a-z][\w+]+)>|(.)", keys):
            key = name or _character_to_key(character)
            self.app.post_message(events.Key(key, character or _NAMED.get(name)))
        await self.wait()

    async def wait(self):
        for _ in range(2000):
            await self.pilot.pause(0.002)
            is_busy = not self.app.is_settled or any(worker.group == "jobs" for worker in self.app.workers)
            if not is_busy or not self.app.is_running or self.app.return_code is not None:
                break
        await self.pilot.pause()


@asynccontextmanager
async def exploring(file, size=(80, 24), **options):
    document = file and calview.open(file, **options)
    async with ExplorerApp(document, calview.open).run_test(size=size) as pilot:
        user = User(pilot)
        await user.wait()
        yield user
