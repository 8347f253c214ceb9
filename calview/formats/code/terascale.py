"""TeraScale code as a listing. The decoder is imported only when one is unfolded."""

import re
from collections.abc import Iterable, Iterator, Sequence

from calview.core.history import Effect
from calview.core.node import Node, Write
from calview.formats.code.rows import PlannedCode, PlannedRow
from calview.formats.model.listing import Code, Line, SourceLine
from calview.isa.model import Decoded

_WORKED_OUT = re.compile(r"^\s*\d*\s+| ADDR\(\d+\) CNT\(\d+\)")
_JUMP_ADDRESS = re.compile(r"( \w*ADDR\(\d+\))(.*)")


class TeraScaleCode(PlannedCode):
    about = "TeraScale machine code: control-flow instructions, each followed by the clause that it starts."
    isa = "terascale"
    reading: str | None = None
    """One of `terascale.READINGS`, to settle what loose words are."""

    @property
    def family(self) -> str:
        assert self.gpu is not None
        return self.gpu.family

    def plan(self) -> Iterator[PlannedRow]:
        from calview.formats.code.terascale_rows import plan_rows

        return plan_rows(self, self.family, self.reading)

    def instructions(self) -> Iterator[Decoded]:
        from calview.isa.terascale import decode_program

        return (one for step in decode_program(self.family, self.data).steps for one in step.instructions())

    def source_lines(self) -> Iterator[SourceLine]:
        from calview.isa.terascale import source_lines

        return (SourceLine(*line) for line in source_lines(self.family, self.data))

    def assemble(self, text: str) -> Sequence[Write]:
        from calview.formats.code.terascale_writing import replace_program
        from calview.isa.terascale import assemble

        return replace_program(self, assemble(self.family, text, is_whole=not self.is_loose))

    def effects_since(self, before: Node) -> Iterable[Effect]:
        from calview.formats.model.code_changes import changed_lines

        assert isinstance(before, Code)
        return [*changed_lines(before.path, _compared(before), _compared(self)), *self.growth_since(before)]


def _compared(code: Code) -> list[Line]:
    """Without the numbers, the addresses and the literal rows that merely follow an edit. A jump ends in its target."""
    lines = (line for line in code.lines() if not line.text.lstrip().startswith("; literals"))
    return [line._replace(text=_JUMP_ADDRESS.sub(r"\2\1", _WORKED_OUT.sub("", line.text))) for line in lines]
