"""The edits of a listing of GCN code and of its instructions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from calview.core.errors import SourceError
from calview.core.node import Node, Write
from calview.core.walking import counterpart
from calview.formats.code.function import Function
from calview.formats.code.rewriting import spelling
from calview.formats.code.rewriting.counts import Steps, is_plainly_within, sequel_of
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.merging import with_replaced, with_whole_text
from calview.formats.code.rewriting.rewrite import rewrite
from calview.formats.model.code_object import kernel_of
from calview.formats.model.listing import Code, SourceLine
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.effects import effects_reader
from calview.isa.gcn.source import as_typed

Sequel = Callable[[Node], Steps]
_IGNORED = ".amdhsa_kernel", ".amd_kernel_code_t"


def source_lines(function: Function) -> Iterator[SourceLine]:
    return spelling.source_lines(Dissection(function))


def statement_at(function: Function, index: int) -> str:
    dissection = Dissection(function)
    return spelling.text_of(dissection, dissection.instructions[index])


def assemble(function: Function, text: str) -> Sequence[Write]:
    dissection = Dissection(function)
    write = rewrite(dissection, with_whole_text(dissection, text))
    if function.code.source.content.spliced(write.splices) is function.code.source.content:
        return []
    if any(directive in text for directive in _IGNORED):
        remarks = write.remark, "the descriptor's directives were not read, so set lds and scratch if they differ"
        write = write._replace(remark="; ".join(filter(None, remarks)))
    return [write._replace(sequel=partial(_sequel, function))]


def replace(function: Function, index: int, text: str, *, is_after: bool) -> Sequence[Write]:
    dissection = Dissection(function)
    try:
        write = rewrite(dissection, with_replaced(dissection, index, text, is_after=is_after))
    except SourceError as error:
        raise as_typed(error, text) from None
    return [write._replace(sequel=partial(_sequel, function))]


def sequel_in_place(code: Code, isa: InstructionSet, data: bytes) -> Sequel | None:
    """For new instructions that move nothing. Most name no register near a kernel's counts, and need no analysis."""
    named = 0
    for effects in effects_reader(isa).read(data)[1]:
        named |= effects.reads | effects.writes
    kernel = kernel_of(code)
    # On gfx1250 the registers of an instruction depend on those before it, and may change those of all after it.
    if not isa.dialect.is_gfx125 and (not named or (kernel and is_plainly_within(kernel, named))):
        return None
    return lambda root: _sequel(Function(code, isa, kernel), root)


def _sequel(before: Function, root: Node) -> Steps:
    if isinstance(code := counterpart(root, before.code), Code):
        yield from sequel_of(before, Function(code, before.routine.isa, kernel_of(code)))
