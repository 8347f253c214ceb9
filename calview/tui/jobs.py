"""Long work in slices between frames, so that keys are answered meanwhile and nothing needs a lock."""

import asyncio
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar, cast

from textual.dom import DOMNode

from calview.core.errors import CalviewError
from calview.tui.key_order import OrderedKeysApp

Item = TypeVar("Item")

JOBS = "jobs"
"""The group of their workers."""
_SLICE = 0.025
_FIRST_SLICE = 0.12
_SLICES_FOR_KEYS_TYPED_AHEAD = 15


def _has_keys_waiting(owner: DOMNode) -> bool:
    app = owner.app
    return isinstance(app, OrderedKeysApp) and app.has_input_waiting


class Job(Generic[Item]):
    """Collects what an iterator yields. It yields None whenever it has worked a little and found nothing."""

    def __init__(self, items: Iterator[Item | None], progressed: Callable[[], object]) -> None:
        self.found: list[Item] = []
        self.is_running = True
        self.was_stopped = False
        self.failure = ""
        self._items, self._progressed = items, progressed

    def start(self, owner: DOMNode, *, waited_for: bool = True) -> None:
        """On an ordinary file the job is over when this returns, so keys typed ahead see its result.

        A job that was stopped goes on where it was.
        """
        self.is_running, self.was_stopped = True, False
        if waited_for:
            self._work(_FIRST_SLICE)
            # The keys are meant for the first result, and would otherwise act on wherever the cursor is now.
            for _ in range(_SLICES_FOR_KEYS_TYPED_AHEAD):
                if self.is_running and not self.found and _has_keys_waiting(owner):
                    self._work(_FIRST_SLICE)
        if self.is_running:
            # Not called here: a job may be cancelled before it starts, and Python warns of a coroutine that never ran.
            owner.run_worker(cast(Any, self._continue), group=JOBS)

    def stop(self) -> None:
        if self.is_running:
            self.is_running, self.was_stopped = False, True

    async def _continue(self) -> None:
        while self.is_running:
            await asyncio.sleep(0.002)
            if self.is_running:
                self._work(_SLICE)

    def _work(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            for item in self._items:
                if item is not None:
                    self.found.append(item)
                if time.monotonic() > deadline:
                    break
            else:
                self.is_running = False
        except CalviewError as error:
            self.is_running, self.failure = False, str(error)
        self._progressed()
