"""The programinfo note."""

from collections.abc import Iterable, Mapping, Sequence

from calview.core.content import Splice
from calview.core.node import Node, Write
from calview.formats.elf.pairs_note import PairsNote
from calview.formats.model.pairs import PAIR, Pair, PairGroup, entry_bytes, read_pairs, require_whole_pairs
from calview.formats.model.settings import settings_of

USER_ELEMENT_COUNT = 0x80001000
USER_ELEMENT_KEYS = range(0x80001001, 0x80001041, 4)
"""The first of each element's four keys."""


def user_data_end(values: Mapping[int, int]) -> int | None:
    """The SGPR after the last element in use, or 0 if none is. None where there are no such keys."""
    if USER_ELEMENT_COUNT not in values:
        return None
    in_use = USER_ELEMENT_KEYS[: values[USER_ELEMENT_COUNT]]
    return values.get(in_use[-1] + 2, 0) + values.get(in_use[-1] + 3, 0) if in_use else 0


def proginfo_nodes(parent: Node, start: int, size: int) -> Iterable[Node]:
    """The four pairs of each element of user data are a group."""
    pairs = read_pairs(parent.source.content.read(start, size))
    keys = [key for key, _ in pairs]
    in_use = dict(pairs).get(USER_ELEMENT_COUNT, len(USER_ELEMENT_KEYS))
    grouped = settings_of(parent).names.builtin
    index = 0
    while index < len(keys):
        key, offset = keys[index], start + index * PAIR.size
        if grouped and key in USER_ELEMENT_KEYS and keys[index : index + 4] == list(range(key, key + 4)):
            yield UserElement(parent, offset, USER_ELEMENT_KEYS.index(key), in_use)
            index += 4
        else:
            yield Pair(parent, offset, key)
            index += 1
    require_whole_pairs(start, size)


class ProgramInfo(PairsNote):
    aliases = ("programinfo",)

    def decode_payload(self) -> Iterable[Node]:
        return proginfo_nodes(self, self.payload_offset, self.payload_size)

    def pair(self, key: int) -> Pair | None:
        return next(iter(self.pairs(key)), None)

    def pairs(self, key: int) -> list[Pair]:
        """AMD never repeats a key, but an edit may."""
        return [child for child in self.children if isinstance(child, Pair) and child.key == key]


class UserElement(PairGroup):
    about = "Four pairs that together tell the loader to put one thing in SGPRs before the kernel starts."
    is_elastic = True

    def __init__(self, parent: Node, offset: int, number: int, in_use: int) -> None:
        super().__init__(parent, f"user_data_{number}", offset, 4 * PAIR.size)
        self._number = number
        self.is_filler = number >= in_use

    def decode(self) -> Iterable[Node]:
        return (Pair(self, self.offset + n * PAIR.size, USER_ELEMENT_KEYS[self._number] + n) for n in range(4))

    @property
    def summary(self) -> str:
        if self.is_filler:
            return "not in use"
        kind, slot, first, count = (value for _, value in read_pairs(self.data))
        sgprs = {0: "no SGPRs", 1: f"s{first}"}.get(count, f"s[{first}:{first + count - 1}]")
        return f"{sgprs} = {self.children[0].summary or f'kind {kind}'}, slot {slot}"

    def insert(self, text: str) -> Sequence[Write]:
        return [Write(self, [Splice(self.end, 0, entry_bytes(self, text))])]

    def remove(self) -> Sequence[Write]:
        return [Write(self, [Splice(self.offset, self.size, b"")])]
