"""TeraScale code that uses a resource which the notes of its CAL image do not declare, so that none is bound."""

import struct
from collections.abc import Iterator

from calview.formats.cal.encoding import Encoding
from calview.formats.cal.kernel import CalKernel
from calview.formats.cal.layout import NoteType
from calview.isa.terascale import Program, TeraScaleInstruction
from calview.isa.terascale.effects import decoded
from calview.reports.check.terascale_values import Mistake

_WORDS_IN_AN_ENTRY = {NoteType.CONSTANT_BUFFERS: 2, NoteType.SUB_CONSTANT_BUFFERS: 3, NoteType.UAV: 4}
# Higher numbers are left alone, since the driver may bind its own resources there.
_CONSTANT_BUFFERS, _INPUTS, _COLOUR_OUTPUTS = 14, 128, 8
_ARENA_VIEWS = (9, 10)
"""The arena is declared as UAV 8, and reached by shorts and bytes through these."""
_ARENA = 8
_PIXEL = 0


def _declared(encoding: Encoding, note_type: NoteType) -> set[int]:
    """The first word of each entry."""
    note, entry = encoding.note(note_type), struct.Struct(f"<{_WORDS_IN_AN_ENTRY.get(note_type, 1)}I")
    payload = note.payload if note else b""
    return {words[0] for words in entry.iter_unpack(payload[: len(payload) - len(payload) % entry.size])}


def _is_pixel_export(instruction: TeraScaleInstruction) -> bool:
    return instruction.kind == "CF_EXPORT" and instruction.codes["TYPE"] == _PIXEL


def undeclared_resources(kernel: CalKernel, program: Program) -> Iterator[Mistake]:
    """Each at its first use."""
    if (encoding := kernel.encoding) is None:
        return
    told = set()
    for offset, resource, note_type, key in _undeclared_uses(encoding, program):
        if resource not in told:
            told.add(resource)
            words = f"uses {resource}, which the {note_type.name} note does not declare, so nothing will be bound."
            yield Mistake(offset, f"{words} In a spec, add it to {key}.")
    sharing = (one for step in program.steps for one in step.members() if one.kind == "LDS")
    if kernel.usage.lds == 0 and (first := next(sharing, None)):
        yield Mistake(first.offset, "uses the local data share, but the kernel is given none. Set its lds.")
    heads = [step.instruction for step in program.steps]
    is_done = any(_is_pixel_export(head) and head.name.startswith("EXP_DONE") for head in heads)
    if encoding.stage == "pixel shader" and not is_done:
        yield Mistake(None, "A pixel shader's last export must be an EXP_DONE to a PIX target, and this one has none.")


def _undeclared_uses(encoding: Encoding, program: Program) -> Iterator[tuple[int, str, NoteType, str]]:
    """The instruction's offset, the resource, its note, and its key in a spec."""
    uavs, inputs, outputs = (_declared(encoding, kind) for kind in (NoteType.UAV, NoteType.INPUTS, NoteType.OUTPUTS))
    uavs.update(_ARENA_VIEWS if _ARENA in uavs else ())
    buffers = _declared(encoding, NoteType.CONSTANT_BUFFERS) | _declared(encoding, NoteType.SUB_CONSTANT_BUFFERS)
    # A global buffer takes a RAT that no note gives, and a shader that writes only there still ends with an export.
    has_global_buffer = bool(_declared(encoding, NoteType.GLOBAL_BUFFERS))
    for step in program.steps:
        head, codes = step.instruction, step.instruction.codes
        for window in range(4):
            number = codes.get(f"KCACHE_BANK{window}", 0)
            if codes.get(f"KCACHE_MODE{window}") and number < _CONSTANT_BUFFERS and number not in buffers:
                yield head.offset, f"constant buffer {number}", NoteType.CONSTANT_BUFFERS, "constant_buffers"
        if head.kind == "CF_RAT" and not (codes["RAT_ID"] in uavs or codes["RAT_INDEX_MODE"] or has_global_buffer):
            # In a pixel shader, the RATs are numbered after the outputs.
            if not outputs or not uavs:
                yield head.offset, f"UAV {codes['RAT_ID']}", NoteType.UAV, "uavs"
        elif _is_pixel_export(head) and decoded(head).reads and not (has_global_buffer or uavs):
            last = codes["ARRAY_BASE"] + codes["BURST_COUNT"]
            if len(outputs) <= last < _COLOUR_OUTPUTS and last not in outputs:
                yield head.offset, f"output {last}", NoteType.OUTPUTS, "outputs"
        for fetch in (one for one in step.members() if one.name.startswith("SAMPLE")):
            if (number := fetch.codes["RESOURCE_ID"]) < _INPUTS and number not in inputs:
                yield fetch.offset, f"input {number}", NoteType.INPUTS, "inputs"
