"""A list of pairs in which any one is set, placed or taken out in constant time."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class _Entry:
    key: int
    value: int | None
    """None once it is taken out. It stays, as the place of those that follow it."""
    followers: list["_Entry"] = field(default_factory=list)
    """Those that were placed right after it, the nearest last."""


class Overridden:
    def __init__(self, pairs: Iterable[tuple[int, int]]) -> None:
        self._entries: list[_Entry] = []
        self._by_key: dict[int, list[_Entry]] = {}
        for key, value in pairs:
            self.add(key, value)

    def __contains__(self, key: int) -> bool:
        return key in self._by_key

    def add(self, key: int, value: int, after: int | None = None) -> None:
        """Last, or after the first pair with the key `after`."""
        entry = _Entry(key, value)
        (self._entries if after is None else self._by_key[after][0].followers).append(entry)
        self._by_key.setdefault(key, []).append(entry)

    def set(self, key: int, value: int) -> None:
        if key not in self:
            self.add(key, value)
        for entry in self._by_key[key]:
            entry.value = value

    def remove(self, key: int) -> None:
        for entry in self._by_key.pop(key, ()):
            entry.value = None

    def pairs(self) -> list[tuple[int, int]]:
        pairs, waiting = [], self._entries[::-1]
        while waiting:
            entry = waiting.pop()
            waiting += entry.followers
            if entry.value is not None:
                pairs.append((entry.key, entry.value))
        return pairs
