"""What the families have in common: a model turns variables into programinfo pairs, and pairs into variables."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from calview.core.bitfields import BitField
from calview.core.schema import Integer, Key, KeyPath, ListOf, Values
from calview.gpu import registers
from calview.gpu.processors import Gpu

COUNTS = ("vgprs", "sgprs", "gprs", "stack")
"""The variables that are worked out from the code unless they are given."""
WAVE_SIZE = 64
LDS_ON_OFFER = 32 * 1024


class _Axes(ListOf):
    """A bare number is the first axis."""

    def read(self, value: Any, path: KeyPath) -> list[Any]:
        return super().read([value] if isinstance(value, int) else value, path)


GROUP_SIZE = Key(_Axes(Integer(0, 1024), least=1, most=3), None)


class Pairs:
    """Pairs in order, read and written by their built-in names, so that no bit position is spelt out twice."""

    def __init__(self, gpu: Gpu, pairs: Iterable[tuple[int, int]] = ()) -> None:
        self._gpu = gpu
        self.values = dict(pairs)

    def add(self, name: str, value: int = 0, **fields: int) -> None:
        for field, code in fields.items():
            value = self._field(name, field).insert(value, code)
        self.values[keys_by_name(self._gpu)[name]] = int(value)

    def add_series(self, first: str, values: Iterable[int]) -> None:
        """Under the key named `first` and those that follow it."""
        self.values.update(enumerate(values, keys_by_name(self._gpu)[first]))

    def has(self, name: str) -> bool:
        return keys_by_name(self._gpu)[name] in self.values

    def get(self, name: str, field: str = "") -> int:
        """0 where there is no such pair."""
        value = self.values.get(keys_by_name(self._gpu)[name], 0)
        return self._field(name, field).extract(value) if field else value

    def series(self, first: str, count: int) -> list[int]:
        return [self.values.get(keys_by_name(self._gpu)[first] + index, 0) for index in range(count)]

    def _field(self, name: str, field: str) -> BitField:
        register = registers.hardware_register(self._gpu, keys_by_name(self._gpu)[name])
        assert register is not None
        return next(known for known in register.fields if known.name == field)


@cache
def keys_by_name(gpu: Gpu | None) -> dict[str, int]:
    """Loader keys go without their prefix."""
    names = (registers.hardware_names(gpu) if gpu else {}) | registers.software_names()
    return {name.removeprefix(registers.LOADER_PREFIX): key for key, name in names.items()}


class Model(NamedTuple):
    label: str
    keys: Callable[[Gpu], Mapping[str, Key]]
    pairs: Callable[[Gpu, Values], Pairs]
    variables: Callable[[Gpu, Pairs], Values]
    """The inverse of `pairs`, as far as it goes. Overrides make up for the rest."""
    scratch_unit: int
    """Bytes in one unit of the SCRATCH_BUFFERS note."""
    needs: Callable[[Gpu, Values], Mapping[str, int | None]]
    """The counts that follow from the code and the other variables. None for one that the code does not settle."""
    doubt: str = ""
    """A sentence for a model that is inferred."""


def three_axes(group_size: list[int]) -> list[int]:
    return [*group_size, 1, 1][:3]
