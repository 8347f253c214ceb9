"""Keys take effect strictly in the order typed, however fast they come.

Textual hands each key to the widget that has the focus at that moment, and acts on it later. Over a slow link,
`e5⏎` arrives at once, and the 5 would reach the tree before the `e` had opened the prompt.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, runtime_checkable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

# A key goes up to the app, its action posts a message that goes up too, and that may open a screen.
_ROUNDS = 3


@runtime_checkable
class TakesKeys(Protocol):
    def take_key(self, event: events.Key) -> bool:
        """Act on the key at once. False leaves it to the widget that has the focus."""


def _without_alt(event: events.Key | events.Paste) -> list[events.Key | events.Paste]:
    """A terminal sends Alt-Q as Escape and q. Nothing here uses Alt, so that is what the user pressed."""
    if isinstance(event, events.Key) and event.key.startswith("alt+") and event.character and event.is_printable:
        return [events.Key("escape", None), events.Key(event.character, event.character)]
    return [event]


class OrderedKeysApp(App[None]):
    def __init__(self) -> None:
        super().__init__()
        self._typed: deque[events.Key | events.Paste] = deque()
        self._holds = 0

    @property
    def is_settled(self) -> bool:
        return not self._holds and not self._typed

    @property
    def has_input_waiting(self) -> bool:
        return bool(self._typed or self.message_queue_size)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._typed += _without_alt(event)
            await self._deliver()
        else:
            await super().on_event(event)

    async def _deliver(self) -> None:
        while self._typed and not self._holds:
            event, screen, focused = self._typed.popleft(), self.screen, self.focused
            self.app_focus = True
            if isinstance(event, events.Key) and isinstance(screen, TakesKeys) and screen.take_key(event):
                if self.screen is screen and self.focused is focused:
                    continue
            else:
                await super().on_event(event)
            self.settle()

    def hold_keys(self) -> Callable[[], None]:
        """Keys wait until the function that this returns is called."""
        self._holds += 1
        return self._release

    def _release(self) -> None:
        self._holds -= 1
        if self._typed:
            self.call_later(self._deliver)

    def settle(self) -> None:
        """Keys wait until every message now on its way has been handled."""
        self._round(_ROUNDS, self.hold_keys())

    def _round(self, left: int, done: Callable[[], None]) -> None:
        if not left or not self.screen_stack:
            done()
            return
        chain = list((self.focused or self.screen).ancestors_with_self)
        self._pass_through(chain, partial(self._round, left - 1, done))

    def _pass_through(self, chain: Sequence[MessagePump], then: Callable[[], None]) -> None:
        if not chain:
            then()
        elif not chain[0].call_later(self._pass_through, chain[1:], then):
            self._pass_through(chain[1:], then)
