"""A kernel's arguments, as each format's metadata lists them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from calview.core.node import Node
from calview.gpu.wave_start import KERNARG_POINTER

_SCALAR_SIZES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}


class Argument(NamedTuple):
    """None stands for what the file does not say."""

    index: int  # type: ignore[assignment]
    name: str | None
    type: str | None
    kind: str
    """In the words of HSA's `.value_kind`, such as global_buffer, by_value or hidden_global_offset_x."""
    offset: int | None
    size: int | None
    buffer: str = KERNARG_POINTER
    """What the offset counts in. CAL passes arguments in a constant buffer, such as cb1."""

    @property
    def hidden(self) -> bool:
        """The runtime fills it in, and the source does not have it."""
        return self.kind.startswith("hidden_")

    @property
    def label(self) -> str:
        if self.name or self.hidden:
            return self.name or self.kind
        return f"arg{self.index}" + (f" ({self.type})" if self.type else "")


class ArgumentList(Node):
    """A kernel's metadata, in a format that has a node for it alone."""

    def arguments(self) -> Sequence[Argument]:
        raise NotImplementedError


def size_of_opencl_type(name: str) -> int | None:
    """Of a scalar or a vector, such as uint or float4. A vector of 3 takes the room of 4."""
    match = re.fullmatch(r"(?:u|unsigned )?([a-z]+)(2|3|4|8|16)?", name)
    if match is None or match[1] not in _SCALAR_SIZES:
        return None
    return _SCALAR_SIZES[match[1]] * (4 if match[2] == "3" else int(match[2] or 1))
