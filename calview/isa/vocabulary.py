"""The words of an instruction set: what `explain` tells of one, and how an edit recognises one."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from calview.core.codecs import FLOAT, SIGNED, Choice, Enum, Hex, parse_integer
from calview.core.errors import EditError


class Term(NamedTuple):
    """One entry of the reference."""

    name: str
    kind: str
    """Such as "AMD IL instruction"."""
    about: str
    details: tuple[tuple[str, str], ...] = ()
    """Labelled lines."""
    values: tuple[tuple[str, tuple[Choice, ...]], ...] = ()
    """For each field that has named values, its name and all of them."""


class Spellings(Enum):
    """An `Enum` whose values answer to other names too, and that can say why a real name does not fit here."""

    def __init__(
        self,
        choices: Iterable[Choice],
        other_names: Mapping[str, int],
        objection: Callable[[str], str] = lambda name: "",
    ) -> None:
        super().__init__(choices)
        self._codes = {name.lower(): code for name, code in other_names.items()}
        self._objection = objection

    def parse(self, text: str, width: int) -> int:
        word = text.strip().lower()
        if word in self._codes and not word.isdigit() and not self._codes[word] >> width:
            return self._codes[word]
        if objection := self._objection(word):
            raise EditError(objection)
        return super().parse(word.removeprefix("raw:"), width)


class Constant(Hex):
    """A constant in code. Nothing stores its type, so it takes an integer of either sign, or a float."""

    def meaning(self, code: int) -> str:
        return f"{SIGNED.show(code, 32)}, or {FLOAT.show(code, 32)} as a float"

    def allowed(self, width: int) -> str:
        return f"a {width}-bit integer, or a float such as 1.5"

    def limits(self, width: int) -> tuple[int, int]:
        return SIGNED.limits(width)[0], super().limits(width)[1]

    def parse(self, text: str, width: int) -> int:
        is_float = parse_integer(text) is None and re.search(r"\.|\de|inf|nan", text.lower())
        return FLOAT.parse(re.sub(r"(?<=[\d.])f$", "", text.strip()), width) if is_float else super().parse(text, width)


CONSTANT = Constant()
