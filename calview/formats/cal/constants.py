"""An encoding's `.data`: the values of the literal constant registers."""

from collections.abc import Iterable
from typing import NamedTuple

from calview.core.codecs import FLOAT, SIGNED, UNSIGNED, Codec
from calview.core.groups import Group, Table
from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.cal.layout import BROOK


class _Bank(NamedTuple):
    name: str
    prefix: str
    registers: int
    components: int
    codec: Codec
    about: str


_BANKS = (
    _Bank("float_constants", "c", 256, 4, FLOAT, "Float constant registers. FLOAT32CONSTS says which are in use."),
    _Bank("int_constants", "i", 32, 4, SIGNED, "Integer (loop) constants. INT32CONSTS says which are in use."),
    _Bank("bool_constants", "b", 32, 1, UNSIGNED, "Boolean constants. BOOL32CONSTS says which are in use."),
)
DATA_SIZE = sum(bank.registers * bank.components * 4 for bank in _BANKS)


class Constants(Node):
    about = "The values of the constant registers that the program brings with it."
    origin = BROOK

    @property
    def summary(self) -> str:
        return "constants" if any(self.data) else "constants, all zero"

    def decode(self) -> Iterable[Node]:
        offset = self.offset
        for bank in _BANKS:
            yield (table := _Registers(self, offset, bank))
            offset = table.end

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class _Registers(Table):
    is_bulk = True
    origin = BROOK
    row_noun, rows_noun = "register", "registers"

    def __init__(self, parent: Node, offset: int, bank: _Bank) -> None:
        self.row_size = 4 * bank.components
        super().__init__(parent, bank.name, offset, bank.registers * self.row_size, bank.about)
        self._bank = bank

    @property
    def summary(self) -> str:
        data = self.data
        rows = range(self.row_count)
        used = [f"{self._bank.prefix}{n}" for n in rows if any(data[n * self.row_size : (n + 1) * self.row_size])]
        return f"{super().summary}, " + (
            f"{' '.join(used[:8])}{' …' * (len(used) > 8)} not zero" if used else "all zero"
        )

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
