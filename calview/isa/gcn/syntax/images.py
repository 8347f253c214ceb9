"""The data and address operands of image instructions, whose sizes follow from other fields."""

import re
from collections.abc import Sequence

from calview.core.errors import EditError
from calview.core.text import quoted
from calview.isa.gcn.syntax.base import Syntax, TableEntry
from calview.isa.gcn.syntax.memory import mask_of_fields
from calview.isa.gcn.syntax.operands import RegisterOperand, register_text
from calview.isa.model import Registers

# By DIM: the number of coordinates, and of derivatives.
_DIMENSIONS = ((1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4))
_LONGEST_EXACT_RUN = 12


class ImageData(RegisterOperand):
    """A register for each channel in DMASK, or four for a gather; half as many with D16; one more with TFE."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind="av32" if "acc" in spec.options else "v32"))
        self._channels, self._status = mask_of_fields(spec, "DMASK"), mask_of_fields(spec, "TFE")
        # gfx8.0 gives each 16-bit channel a whole register.
        self._packed = mask_of_fields(spec, "D16") if spec.dialect.model != "gfx803" else 0
        self.mask |= self._channels | self._status | self._packed

    def count(self, word: int) -> int:
        channels = 4 if "gather" in self.spec.options else (word & self._channels).bit_count() or 1
        return ((channels + 1) // 2 if word & self._packed else channels) + bool(word & self._status)


class OpenAddress(RegisterOperand):
    """Up to gfx9, the resource decides how many address registers are read. LLVM shows the fewest possible."""

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec._replace(kind=f"v{32 * int(spec.argument)}", argument=""))

    def _parse_bare(self, text: str, word: int) -> int:
        run = re.fullmatch(r"v\[?(\d{1,4})(:\d+\])?", text)
        return super()._parse_bare(register_text("v", int(run[1]), self.count(word)) if run else text, word)


class ImageAddress(Syntax):
    """From gfx10 on: one run of registers, or a list where the encoding has a field for each address (NSA).

    Options: `extra=N` values before the rest (offset, bias, compare), `gradients`, `g16`, `lod`, and `bare` for no
    coordinates. A ray instruction lists the sizes of its groups instead, as `groups` and `groups16`.
    """

    def __init__(self, spec: TableEntry) -> None:
        super().__init__(spec)
        self._slots = [name for name in spec.layout.fields if name.startswith("VADDR")]
        self._slots.sort(key=lambda name: int(name.removeprefix("VADDR") or 0))
        self._a16, self._dimension = mask_of_fields(spec, "A16"), spec.layout.fields["DIM"]
        self.mask = mask_of_fields(spec, "A16", "DIM", *self._slots)

    def _groups(self, word: int) -> list[int]:
        """The sizes of the runs of registers that make up the address."""
        options = self.spec.options
        if "groups" in options:
            sizes = options.get("groups16", options["groups"]) if word & self._a16 else options["groups"]
            groups = [int(size) for size in sizes.split(",")]
            return groups if self.spec.dialect.generation > 10 else [1] * sum(groups)
        coordinates, derivatives = _DIMENSIONS[self._dimension.extract(word)]
        values = coordinates * ("bare" not in options) + ("lod" in options)
        if "g16" in options:
            derivatives = (derivatives // 2 + 1) & ~1
        total = (values + 1) // 2 if word & self._a16 else values
        return [1] * (total + int(options.get("extra", 0)) + derivatives * ("gradients" in options))

    def _operands(self, word: int) -> list[RegisterOperand]:
        groups, last = self._groups(word), len(self._slots) - 1
        if len(groups) > len(self._slots):
            # The last field starts a run that holds whatever is left.
            rest = sum(groups[last:]) if not last or self.spec.dialect.generation > 10 else 1
            groups = [*groups[:last], rest if rest <= _LONGEST_EXACT_RUN else 16]
        return [
            RegisterOperand(self.spec._replace(reference=slot, kind=f"v{32 * size}", argument="", options={}))
            for slot, size in zip(self._slots, groups, strict=False)
        ]

    def show(self, word: int) -> str:
        texts = [operand.show(word) for operand in self._operands(word)]
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"

    def parse(self, text: str, word: int) -> int:
        operands = self._operands(word)
        texts = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else [text]
        if len(texts) != len(operands) or (
            self.spec.dialect.generation == 10 and 1 < len(texts) < len(self._groups(word))
        ):
            raise EditError(f"The address here has the shape {self.show(word)}, not {quoted(text)}.")
        for operand, item in zip(operands, texts, strict=True):
            word = operand.parse(item, word)
        return word

    def by_field(self, word: int) -> dict[str, Syntax]:
        return {operand.field.name: operand for operand in self._operands(word)}

    def registers(self, word: int) -> Sequence[Registers]:
        operands = self._operands(word)
        if len(operands) == 1:
            # A long run is shown rounded up, but its spare registers are not read.
            return (Registers("v", operands[0].field.extract(word), sum(self._groups(word))),)
        return [run for operand in operands for run in operand.registers(word)]
