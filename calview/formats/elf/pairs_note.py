"""A note that holds (key, value) words."""

from collections.abc import Iterable, Sequence

from calview.core.node import Node, Write
from calview.core.text import counted
from calview.formats.elf.notes import Note
from calview.formats.model.pairs import PAIR, entry_bytes, pair_nodes, require_whole_pairs


class PairsNote(Note):
    @property
    def summary(self) -> str:
        return counted(self.payload_size // PAIR.size, "pair") if self.payload_size else "empty"

    def decode_payload(self) -> Iterable[Node]:
        return pair_nodes(self, self.payload_offset, self.payload_size)

    def insert(self, text: str) -> Sequence[Write]:
        require_whole_pairs(self.payload_offset, self.payload_size)
        return self.append(entry_bytes(self, text))
