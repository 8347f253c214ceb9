"""Lines of assembly as patterns. Made-up labels are offsets, and a rebuild may choose other registers."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from calview.formats.model.listing import Code, Isa
from calview.isa.gcn.statements import UNLISTED_BITS
from calview.reports.patch.hunks import Finder
from calview.reports.patch.text import is_label

PATCH_LABEL = re.compile(r"\.L[0-9]+")
_COMMENT = re.compile(r";.*|//.*")
_HIDDEN_BITS = re.compile(rf"; {UNLISTED_BITS} \w+")
# The assembler takes a star for any number.
_BUNDLE_NUMBER = re.compile(r"^\s+\d+ ")
_WORD = re.compile(r"(?<![\w.$])(?:(?P<file>[vsa])(?:(?P<first>\d+)(?![\w$])|\[(?P<low>\d+):(?P<high>\d+)\])|[\w.$]+)")
_MOST_REGISTERS_IN_A_RUN = 64


class Statement(NamedTuple):
    text: str
    """Without its comment, and with single spaces."""
    line: str
    start: int | None = None


def tidied(line: str, isa: Isa) -> str:
    """In IL, a comment is stored among the instructions."""
    return line.strip() if isa == "il" else " ".join(_COMMENT.sub("", line).split())


def hidden_bits(line: str) -> str:
    """The one comment that the assembler reads, to follow an instruction."""
    comment = _HIDDEN_BITS.search(line)
    return f" {comment[0]}" if comment else ""


def statements_of(code: Code) -> list[Statement]:
    """Its made-up labels are spelt as in a patch: .L1, .L2 and so on."""
    lines = [line for line in code.source_lines() if tidied(line.text, code.isa)]
    defined = (
        text[:-1] for line in lines if is_label(text := tidied(line.text, code.isa)) and not line.text[0].isspace()
    )
    own = {code.name, code.kernel_name, *code.labels.values()}
    names = {label: f".L{number}" for number, label in enumerate(label for label in defined if label not in own)}
    renamed = (relabelled(line.text, names) for line in lines)
    if code.isa == "terascale":
        renamed = (_BUNDLE_NUMBER.sub("\t* ", text) for text in renamed)
    return [Statement(tidied(text, code.isa), text, line.start) for text, line in zip(renamed, lines, strict=True)]


def relabelled(text: str, names: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: names.get(word[0], word[0]), text) if names else text


def labels_in(text: str) -> list[str]:
    return [word[0] for word in _WORD.finditer(text) if PATCH_LABEL.fullmatch(word[0])] if ".L" in text else []


def _registers(word: re.Match[str]) -> list[str]:
    if not word["file"] or len(word[0]) > len("v[1000:1000]"):
        return []
    low, high = int(word["first"] or word["low"]), int(word["first"] or word["high"])
    return [f"{word['file']}{number}" for number in range(low, min(high + 1, low + _MOST_REGISTERS_IN_A_RUN))]


def registers_in(text: str) -> list[str]:
    return [register for word in _WORD.finditer(text) for register in _registers(word)]


def shape_of(text: str, *, any_registers: bool = False) -> Hashable:
    """A line without the names that may differ from build to build."""

    def blank(word: re.Match[str]) -> str:
        if any_registers and (registers := _registers(word)):
            return f"{word['file']}*{len(registers)}"
        return ".L*" if PATCH_LABEL.fullmatch(word[0]) else word[0]

    text = _HIDDEN_BITS.sub("", text) if ";" in text else text
    return (_WORD.sub(blank, text) if any_registers or ".L" in text else text).replace(" ", "").lower()


def with_registers(text: str, names: Mapping[str, str]) -> str | None:
    """None if a run of registers would be torn apart."""
    torn = False

    def renamed(word: re.Match[str]) -> str:
        nonlocal torn
        numbers = [int(names.get(register, register)[1:]) for register in _registers(word)]
        if not numbers:
            return word[0]
        torn |= numbers != list(range(numbers[0], numbers[0] + len(numbers)))
        return f"{word['file']}{numbers[0]}" if word["first"] else f"{word['file']}[{numbers[0]}:{numbers[-1]}]"

    result = _WORD.sub(renamed, text)
    return None if torn else result


class CodeFinder(Finder):
    """Each label of the patch stands for one label of the code throughout. So does each register, if any will do."""

    def __init__(self, texts: Sequence[str], *, any_registers: bool = False) -> None:
        super().__init__(texts, partial(shape_of, any_registers=any_registers))
        self._any_registers = any_registers
        self.begin()

    def begin(self) -> None:
        self.names: dict[str, str] = {}
        """From the patch's to the code's."""
        self._taken: dict[str, str] = {}

    def _names_in(self, texts: Collection[str]) -> list[str]:
        labels = [label for text in texts for label in labels_in(text)]
        return labels + [name for text in texts if self._any_registers for name in registers_in(text)]

    def _pairs(self, wanted: Sequence[str], start: int) -> set[tuple[str, str]]:
        return set(zip(self._names_in(wanted), self._names_in(self.texts[start : start + len(wanted)]), strict=False))

    def agrees(self, wanted: Sequence[str], start: int) -> bool:
        pairs = self._pairs(wanted, start)
        is_one_to_one = len(pairs) == len({name for name, _ in pairs}) == len({own for _, own in pairs})
        return is_one_to_one and all(
            self.names.get(name, own) == own and self._taken.get(own, name) == name for name, own in pairs
        )

    def settle(self, wanted: Sequence[str], start: int) -> None:
        for name, own in self._pairs(wanted, start):
            self.names[name], self._taken[own] = own, name
