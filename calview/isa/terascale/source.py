"""A program as source text, which assembles to the very same bytes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from calview.core.errors import SourceError
from calview.core.selectors import MADE_UP_LABEL
from calview.isa.terascale.assembly.assembler import assemble, fetch_padding
from calview.isa.terascale.assembly.layout import Part, lay_out
from calview.isa.terascale.clauses import Bundle
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.instructions import DIRECT_READS, SLOT_SIZE, TeraScaleInstruction
from calview.isa.terascale.listing import bundle_line
from calview.isa.terascale.operands import LITERAL
from calview.isa.terascale.program import Program, Span, Step, decode_program
from calview.isa.terascale.rules import first_breach, surrounded_bundles
from calview.isa.terascale.syntax.reader import LAYOUTS, statement_from
from calview.isa.terascale.syntax.statement import UNCHECKED
from calview.isa.terascale.text import instruction_text, value_name

_PLACE_OF_CLAUSE = re.compile(r" ADDR\(\d+\) CNT\(\d+\)")
_ADDRESS = re.compile(r"(?<=ADDR\()\d+")
_WORDS_IN_A_LINE = 4


class Line(NamedTuple):
    text: str
    start: int | None = None
    """Of the instruction on this line."""


def source_text(family: str, data: bytes) -> str:
    return "".join(f"{line.text}\n" for line in source_lines(family, data))


def source_lines(family: str, data: bytes) -> list[Line]:
    """A program that is damaged, or too odd for the syntax, is given as raw words."""
    program = decode_program(family, data)
    reason = next(program.problems(), "")
    if not reason:
        try:
            lines = program_lines(program, data)
            if assemble(family, "\n".join(line.text for line in lines)) == data:
                return lines
            reason = "Its parts do not lie where an assembler can put them."
        except SourceError as error:
            reason = error.reason
    return [Line(f"\t; This code is given as raw words. {reason}"), *_raw_lines(data)]


def program_lines(program: Program, data: bytes, only: Step | None = None) -> list[Line]:
    """With `only`, the clauses of all other steps are left out."""
    layout = next((layout for layout in LAYOUTS if _follows(layout, program, data)), None)
    padding = fetch_padding(layout or "")
    lines = [Line(f"\t.layout {layout}")] if layout == "amd" else []
    targets = {step.target for step in program.steps if step.instruction.role == "jump"}
    targets |= {step.shares_with * SLOT_SIZE for step in program.steps if step.shares_with is not None}
    surroundings = {bundle.offset: around for bundle, around in surrounded_bundles(program)}
    for step in program.steps:
        if step.instruction.offset in targets:
            lines.append(Line(f"{_label(step.instruction.offset)}:"))
        lines.append(Line(f"\t{_step_text(step, layout is None)}", step.instruction.offset))
        for bundle in step.clause.bundles if step.clause and (only is None or step is only) else ():
            around = surroundings.get(bundle.offset)
            lines += _bundle_lines(bundle, padding, bool(around and first_breach(bundle.instructions, around)))
    if (end := len(program.steps) * SLOT_SIZE) in targets:
        lines.append(Line(f"{_label(end)}:"))
    return [*lines, *_unclaimed_lines(program, data, layout)]


def _label(offset: int) -> str:
    return f"{MADE_UP_LABEL}{offset:04x}"


def _places(layout: str, program: Program) -> tuple[list[int], int]:
    parts = [Part(step.clause.kind, step.clause.size) for step in program.steps if step.clause]
    return lay_out(layout, len(program.steps) * SLOT_SIZE, parts)


def _follows(layout: str, program: Program, data: bytes) -> bool:
    offsets, end = _places(layout, program)
    is_padded = not any(any(data[span.offset : min(span.end, end)]) for span in program.unclaimed)
    return offsets == [step.clause.offset for step in program.steps if step.clause] and is_padded and end <= len(data)


def _step_text(step: Step, keeps_address: bool) -> str:
    instruction = step.instruction
    text = _spelt_out(instruction_text(instruction), instruction, 0)
    if step.shares_with is not None:
        return _PLACE_OF_CLAUSE.sub(f" ADDR({_label(step.shares_with * SLOT_SIZE)})", text)
    if step.clause:
        return _PLACE_OF_CLAUSE.sub(f" ADDR({step.clause.offset // SLOT_SIZE})" if keeps_address else "", text)
    return text if step.target is None else _ADDRESS.sub(_label(step.target), text)


def _bundle_lines(bundle: Bundle, padding: int, is_illegal: bool) -> Iterator[Line]:
    for position, instruction in enumerate(bundle.instructions):
        text = _spelt_out(bundle_line(bundle, position), instruction, 0 if instruction.slot else padding)
        if position == 0:
            text += "".join(_unshown_literals(bundle))
        if is_illegal and (position == 0 or instruction.is_misplaced):
            text += f" {UNCHECKED}"
        yield Line(f"\t{text}", instruction.offset)


def _unshown_literals(bundle: Bundle) -> Iterator[str]:
    sources = [source for one in bundle.instructions for source in one.sources] if bundle.literals else []
    shown = {channel for select, channel in sources if select == LITERAL}
    is_direct = any(select in DIRECT_READS for select, _ in sources)
    for channel, literal in enumerate(bundle.literals):
        if channel not in shown and (literal or is_direct):
            yield f" LITERAL_{CHANNELS[channel].upper()}(0x{literal:08X})"


def _spelt_out(text: str, instruction: TeraScaleInstruction, usual_reserved: int) -> str:
    """A line of the listing, with the bits that it hides: those that reading it back would not give."""
    assumed = statement_from(instruction.family, text).codes
    if instruction.slot:
        assumed = {"DST_CHAN": max(CHANNELS.find(instruction.slot), 0), "LAST": instruction.codes["LAST"]} | assumed
    placed = {"jump": ("ADDR",), "alu": ("ADDR", "COUNT"), "fetch": ("ADDR", "COUNT", "COUNT_3")}
    hidden = [
        f"{field.name}({value_name(field, code)})"
        for field in instruction.fields
        if (code := instruction.codes[field.name]) != assumed.get(field.name, 0)
        and field.name not in placed.get(instruction.role, ())
    ]
    if instruction.reserved_bits != usual_reserved:
        hidden.append(f"RESERVED(0x{instruction.reserved_bits:X})")
    return f"{text}  {' '.join(hidden)}".rstrip()


def _unclaimed_lines(program: Program, data: bytes, layout: str | None) -> Iterator[Line]:
    spans: Sequence[Span] = program.unclaimed
    if layout:
        end = _places(layout, program)[1]
        spans = [Span(end, len(data) - end)] if end < len(data) else []
    elif not any(step.clause for step in program.steps) and not spans:
        yield Line(f"\t.org {len(data) // SLOT_SIZE}")
    for span in spans:
        content = data[span.offset : span.end]
        if any(content) or span.end == len(data):
            if not layout:
                yield Line(f"\t.org {span.offset // SLOT_SIZE}")
            yield from _raw_lines(content) if any(content) else [Line(f"\t.zero {span.size}")]


def _raw_lines(data: bytes) -> Iterator[Line]:
    words = [f"0x{int.from_bytes(data[at : at + 4], 'little'):08X}" for at in range(0, len(data) - 3, 4)]
    for at in range(0, len(words), _WORDS_IN_A_LINE):
        yield Line(f"\t.long {', '.join(words[at : at + _WORDS_IN_A_LINE])}")
    if rest := data[4 * len(words) :]:
        yield Line(f"\t.byte {', '.join(map(hex, rest))}")
