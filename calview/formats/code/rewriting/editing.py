"""The edits of a listing of GCN code and of its instructions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from calview.analysis.liveness import Pressure
from calview.analysis.routine import Routine
from calview.core.errors import SourceError
from calview.core.node import Node, Write
from calview.core.walking import counterpart
from calview.formats.code.function import Function
from calview.formats.code.rewriting import merging, spelling
from calview.formats.code.rewriting.counts import Steps, is_plainly_within, sequel_of
from calview.formats.code.rewriting.directives import Directives
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.merging import with_replaced, with_whole_text
from calview.formats.code.rewriting.rewrite import rewrite
from calview.formats.model.code_object import kernel_of
from calview.formats.model.listing import Code, SourceLine
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.effects import effects_reader
from calview.isa.gcn.register_sets import SCALARS, RegisterSet, words_for
from calview.isa.gcn.source import as_typed

Sequel = Callable[[Node], Steps]


def source_lines(function: Function) -> Iterator[SourceLine]:
    return spelling.source_lines(Dissection(function))


def statement_at(function: Function, index: int) -> str:
    dissection = Dissection(function)
    return spelling.text_of(dissection, dissection.instructions[index])


def assemble(function: Function, text: str) -> Sequence[Write]:
    dissection = Dissection(function)
    write = rewrite(dissection, with_whole_text(dissection, text))
    directives, content = Directives(function.kernel, text), function.code.source.content
    if content.spliced(write.splices) is content and not directives.steps:
        return []
    remark = "; ".join(filter(None, (write.remark, *directives.remarks())))
    return [write._replace(remark=remark, sequel=lambda root: chain(directives.steps, _sequel(function, root)))]


def with_symbols(function: Function, text: str) -> str:
    """The same lines, in a form that stays right while other functions are rewritten."""
    dissection = Dissection(function)
    return merging.with_symbols(dissection, text) if dissection.outside else text


def replace(function: Function, index: int, text: str, *, is_after: bool) -> Sequence[Write]:
    dissection = Dissection(function)
    try:
        write = rewrite(dissection, pieces := with_replaced(dissection, index, text, is_after=is_after))
    except SourceError as error:
        raise as_typed(error, text) from None
    added = b"".join(piece.data for piece in pieces if piece.origin is None)
    lost = _overwritten(function.routine, index, added, is_after=is_after)
    remark = f"it overwrites {words_for(lost)}, which later code reads" if lost else ""
    return [write._replace(remark="; ".join(filter(None, (remark, write.remark))), sequel=partial(_sequel, function))]


def _overwritten(routine: Routine, index: int, added: bytes, *, is_after: bool) -> RegisterSet:
    """Live registers that new code writes without having read them. Updating or saving one is surely meant."""
    read, lost = 0 if is_after else routine.effects[index].writes, 0
    for effects in effects_reader(routine.isa).read(added)[1]:
        read |= effects.reads
        lost |= effects.ends & ~read
    if routine.effects[index].instruction.banks:
        lost &= SCALARS
    if not lost & routine.named or index + 1 >= len(routine):
        return 0
    return lost & Pressure(routine).live[index + 1]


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
