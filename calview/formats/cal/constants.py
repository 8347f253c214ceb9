"""An encoding's `.data`: the values of the literal constant registers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from calview.core.codecs import FLOAT, SIGNED, UNSIGNED, Codec
from calview.core.groups import Group, Table
from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.cal.layout import BROOK, NoteType


class Bank(NamedTuple):
    name: str
    note: NoteType
    """Lists the registers that are in use."""
    offset: int
    prefix: str
    registers: int
    components: int
    codec: Codec
    about: str

    @property
    def row_size(self) -> int:
        return 4 * self.components


BANKS = (
    Bank("float_constants", NoteType.FLOAT32CONSTS, 0, "c", 256, 4, FLOAT, "Float constant registers."),
    Bank("int_constants", NoteType.INT32CONSTS, 4096, "i", 32, 4, SIGNED, "Integer (loop) constants."),
    Bank("bool_constants", NoteType.BOOL32CONSTS, 4608, "b", 32, 1, UNSIGNED, "Boolean constants."),
)
DATA_SIZE = sum(bank.registers * bank.row_size for bank in BANKS)


class Constants(Node):
    about = "The values of the constant registers that the program brings with it."
    origin = BROOK

    @property
    def summary(self) -> str:
        return "constants" if any(self.data) else "constants, all zero"

    def decode(self) -> Iterable[Node]:
        return (_Registers(self, self.offset + bank.offset, bank) for bank in BANKS)

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class _Registers(Table):
    is_bulk = True
    origin = BROOK
    row_noun, rows_noun = "register", "registers"

    def __init__(self, parent: Node, offset: int, bank: Bank) -> None:
        self.row_size = bank.row_size
        about = f"{bank.about} {bank.note.name} says which are in use."
        super().__init__(parent, bank.name, offset, bank.registers * self.row_size, about)
        self._bank = bank

    @property
    def summary(self) -> str:
        data = self.data
        rows = range(self.row_count)
        used = [f"{self._bank.prefix}{n}" for n in rows if any(data[n * self.row_size : (n + 1) * self.row_size])]
        if not used:
            return f"{super().summary}, all zero"
        return f"{super().summary}, {' '.join(used[:8])}{' …' if len(used) > 8 else ''} not zero"

    def may_hold(self, word: str) -> bool:
        """Only registers, their components and numbers lie below, and those are spelt with few letters."""
        return not re.search("[ghj-mo-v_]", word)

    def row_named(self, name: str, ordinal: int) -> int | None:
        return super().row_named(name.removeprefix(self._bank.prefix), ordinal)

    def make_row(self, index: int) -> Node:
        bank, offset = self._bank, self.row_offset(index)
        name = f"{bank.prefix}{index}"
        if bank.components == 1:
            return Number(self, name, offset, 4, bank.codec, "A boolean constant: true unless it is 0.")

        def components(register: Node) -> Iterable[Node]:
            for number, axis in enumerate("xyzw"):
                yield Number(register, axis, offset + 4 * number, 4, bank.codec, f"Component {axis} of {name}.")

        values = ", ".join(component.text for component in components(self))
        return Group(self, name, offset, self.row_size, components, "A constant of four components.", values)
