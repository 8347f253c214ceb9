"""Text that belongs to no file, made into code."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.walking import walk
from calview.formats.model.listing import InstructionNode
from calview.gpu.processors import Gpu
from calview.reports.loose_code import loose_code


class Encoded(NamedTuple):
    data: bytes
    rows: Iterator[tuple[int, bytes, str]]
    """The offset, the bytes and the text of each instruction, as calview reads the result."""


def encode_text(text: str, gpu: Gpu | None, *, is_il: bool = False, wave_size: int | None = None) -> Encoded:
    """Raises SourceError for a mistake in the text."""
    if is_il:
        from calview.isa import il

        data = il.assemble(text)
        return Encoded(data, _rows(data, gpu, None, is_il=True))
    if gpu is None:
        raise CalviewError("Say which GPU the text is for, as in --gpu tahiti, or give --il.")
    if gpu.is_terascale:
        from calview.isa import terascale

        data = terascale.assemble(gpu.family, text, is_whole=False)
        return Encoded(data, _rows(data, gpu, terascale.reading_of(gpu.family, text)))
    from calview.isa.gcn import instruction_set, source

    isa = instruction_set(gpu.name, wave_size)
    data = source.assemble(isa, text)

    def rows() -> Iterator[tuple[int, bytes, str]]:
        """Only on request, since raw bytes need no listing."""
        for offset, listed in isa.disassemble(data):
            yield offset, listed.data, listed.text

    return Encoded(data, rows())


def _rows(
    data: bytes, gpu: Gpu | None, reading: str | None, *, is_il: bool = False
) -> Iterator[tuple[int, bytes, str]]:
    for node in walk(loose_code(data, gpu, is_il=is_il, wave_size=None, reading=reading)):
        if isinstance(node, InstructionNode) or node.error:
            yield node.offset, node.data, node.text.strip() or f"; {node.error}"
