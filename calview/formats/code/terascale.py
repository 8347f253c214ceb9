"""TeraScale code as a listing. The decoder is imported only when one is unfolded."""

from collections.abc import Iterator, Sequence

from calview.core.content import Splice
from calview.core.node import Write
from calview.formats.code.rows import PlannedCode, PlannedRow
from calview.formats.model.listing import SourceLine
from calview.isa.model import Decoded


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
        from calview.isa.terascale import assemble

        return [Write(self, [Splice(self.offset, self.size, assemble(self.family, text))])]
