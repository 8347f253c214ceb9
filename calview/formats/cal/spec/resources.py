"""The variables that fill the other notes, the constants and the symbols. They are the same in every family."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from construct import Construct, Float32l, Int32sl, Int32ul

from calview.core.schema import FLAG, WORD, Integer, Key, KeyPath, Kind, ListOf, OneOf, TableOf, Values, refusal
from calview.formats.cal.constants import BANKS, DATA_SIZE, Bank
from calview.formats.cal.layout import NoteType
from calview.formats.cal.notes import UAV_DIMENSIONS, UAV_FORMATS, UAV_TYPES
from calview.formats.cal.writer import NoteSymbol

MASK_WORDS = 32
Notes = Mapping[NoteType, Sequence[int]]

_UAV_NUMBER = Integer(0, 32 * MASK_WORDS - 1)
_UAV = {
    "number": Key(_UAV_NUMBER),
    "type": Key(OneOf(UAV_TYPES, is_open=True), 4),
    "dimension": Key(OneOf(UAV_DIMENSIONS, is_open=True), 0),
    "format": Key(OneOf(UAV_FORMATS, is_open=True), 5),
}
_BUFFER = {"number": Key(WORD), "size": Key(WORD, 0)}


class _ListNote(NamedTuple):
    note: NoteType
    entry: TableOf | None = None
    """None where an entry is one word."""
    symbol: str = ""
    """Names an entry, given its words."""

    @property
    def width(self) -> int:
        return len(self.entry.keys) if self.entry else 1

    def words(self, item: Any) -> list[int]:
        return list(item.values()) if self.entry else [item]

    def items(self, words: Sequence[int]) -> list[Any]:
        rows = _rows(words, self.width)
        return [dict(zip(self.entry.keys, row, strict=True)) if self.entry else row[0] for row in rows]


# In the order in which AMD's compiler writes their symbols.
_LISTS = {
    "inputs": _ListNote(NoteType.INPUTS, symbol="i{0}"),
    "outputs": _ListNote(NoteType.OUTPUTS),
    "samplers": _ListNote(NoteType.INPUT_SAMPLERS, TableOf({"input": Key(WORD), "sampler": Key(WORD)}), "s{1}"),
    "uavs": _ListNote(NoteType.UAV, TableOf(_UAV, "number"), "uav{0}"),
    "constant_buffers": _ListNote(NoteType.CONSTANT_BUFFERS, TableOf(_BUFFER, "number"), "cb{0}"),
    "sub_constant_buffers": _ListNote(NoteType.SUB_CONSTANT_BUFFERS, TableOf({**_BUFFER, "offset": Key(WORD, 0)})),
    "global_buffers": _ListNote(NoteType.GLOBAL_BUFFERS),
    "persistent_buffers": _ListNote(NoteType.PERSISTENT_BUFFERS),
}
_WORDS = {
    "conditional_output": NoteType.CONDOUT,
    "early_exit": NoteType.EARLYEXIT,
    "uav_mailbox_size": NoteType.UAV_MAILBOX_SIZE,
}
_FLOAT_LIMIT = 3.4028235e38


class _Float(Kind):
    def read(self, value: Any, path: KeyPath) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or _FLOAT_LIMIT < abs(value) < float("inf"):
            raise refusal(path, value, "a number that fits a 32-bit float")
        return float(value)


_COMPONENTS: dict[NoteType, tuple[Kind, Construct]] = {
    NoteType.FLOAT32CONSTS: (_Float(), Float32l),
    NoteType.INT32CONSTS: (Integer(-(1 << 31), (1 << 31) - 1), Int32sl),
    NoteType.BOOL32CONSTS: (WORD, Int32ul),
}


def _constants_key(bank: Bank) -> Key:
    value = ListOf(_COMPONENTS[bank.note][0], bank.components, bank.components)
    return Key(ListOf(TableOf({"register": Key(Integer(0, bank.registers - 1)), "value": Key(value)})), [])


SHARED_KEYS = {
    **{name: Key(ListOf(listed.entry or WORD), []) for name, listed in _LISTS.items()},
    **dict.fromkeys(_WORDS, Key(WORD, 0)),
    "symbols": Key(FLAG, False),
}
"""What an IL encoding has in common with the machine code beside it."""
CONSTANT_KEYS = {bank.name: _constants_key(bank) for bank in BANKS}
UAV_NUMBERS = Key(ListOf(_UAV_NUMBER), None)


def declared_uavs(spec: Values) -> list[int]:
    return sorted({uav["number"] for uav in spec["uavs"]})


def used_uavs(spec: Values) -> list[int]:
    return declared_uavs(spec) if spec.get("used_uavs") is None else spec["used_uavs"]


def mask_words(numbers: Iterable[int]) -> list[int]:
    mask = sum(1 << number for number in set(numbers))
    return [mask >> 32 * index & 0xFFFFFFFF for index in range(MASK_WORDS)]


def numbers_in_mask(words: Sequence[int]) -> list[int]:
    return [32 * index + bit for index, word in enumerate(words[:MASK_WORDS]) for bit in range(32) if word >> bit & 1]


def resource_notes(spec: Values) -> dict[NoteType, Sequence[int]]:
    notes: dict[NoteType, Sequence[int]] = {note: [spec[name]] for name, note in _WORDS.items()}
    for name, listed in _LISTS.items():
        notes[listed.note] = [word for item in spec[name] for word in listed.words(item)]
    for bank in BANKS:
        notes[bank.note] = [word for constant in spec[bank.name] for word in (constant["register"], bank.row_size)]
    return notes


def constants_data(spec: Values) -> bytes:
    data = bytearray(DATA_SIZE)
    for bank in BANKS:
        for constant in spec[bank.name]:
            at = bank.offset + constant["register"] * bank.row_size
            row = _COMPONENTS[bank.note][1][bank.components].build(constant["value"])
            data[at : at + len(row)] = row
    return bytes(data)


def note_symbols(spec: Values) -> Iterator[NoteSymbol]:
    for name, listed in _LISTS.items():
        for index, item in enumerate(spec[name] if spec["symbols"] and listed.symbol else ()):
            yield NoteSymbol(listed.symbol.format(*listed.words(item)), listed.note, index)


def resource_variables(notes: Notes, data: bytes) -> Values:
    """The inverse of `resource_notes` and `constants_data`."""
    values: Values = {name: next(iter(notes.get(note, ())), 0) for name, note in _WORDS.items()}
    values |= {name: listed.items(notes.get(listed.note, ())) for name, listed in _LISTS.items()}
    data = data.ljust(DATA_SIZE, b"\0")
    for bank in BANKS:
        layout = _COMPONENTS[bank.note][1][bank.components]
        values[bank.name] = [
            {"register": register, "value": list(layout.parse(data[bank.offset + register * bank.row_size :]))}
            for register, _ in _rows(notes.get(bank.note, ()), 2)
            if register < bank.registers
        ]
    return values


def _rows(words: Sequence[int], width: int) -> list[Sequence[int]]:
    return [words[at : at + width] for at in range(0, len(words) - width + 1, width)]
