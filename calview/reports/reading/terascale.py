"""A reading of TeraScale code, which follows single channels, PV and PS, and names what the kernel is given."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from calview.core.leaves import Gap
from calview.core.text import counted
from calview.formats.code.terascale import TeraScaleCode
from calview.isa.model import Decoded, Operand, Registers, accessed
from calview.isa.terascale import Bundle, Clause, Program, decode_program
from calview.isa.terascale.effects import decoded
from calview.isa.terascale.fields import CHANNELS, first_constant
from calview.isa.terascale.rules import forwarded_slot, steps_with_locks
from calview.reports.reading.base import Mention, Reading
from calview.reports.reading.inputs import buffer_parts

_UNWRITTEN = "____"
_CONSTANT_SIZE, _CHANNEL_SIZE = 16, 4
_INDEXED_BY_THE_LOOP = 3
_AXES = "xyz"


def _result(bundle_number: int, slot: str) -> Registers:
    """As AMD's listings name it: PV4.x, or PS4."""
    return Registers("PS", bundle_number) if slot == "t" else Registers("PV", bundle_number, channels=slot)


def _with_forwarding(clause: Clause) -> Iterator[Decoded]:
    """An instruction counts as writing PV or PS only if the next bundle reads it there."""
    for bundle, following in zip(clause.bundles, [*clause.bundles[1:], None], strict=True):
        readers = following.instructions if following else ()
        wanted = {forwarded_slot(*source) for reader in readers for source in reader.sources}
        for instruction in bundle.instructions:
            plain = decoded(instruction, bundle.literals)
            slots = {f"SRC{number}_SEL": forwarded_slot(*source) for number, source in enumerate(instruction.sources)}
            operands = tuple(
                operand._replace(value=_result(bundle.number - 1, slots[operand.field]))
                if slots.get(operand.field) and bundle is not clause.bundles[0]
                else operand
                for operand in plain.operands
            )
            results = (_result(bundle.number, instruction.slot),) if instruction.slot in wanted else ()
            if results and not plain.writes:
                operands = (Operand("DST_GPR", _UNWRITTEN, results[0], "write"), *operands)
            yield plain._replace(operands=operands, reads=accessed(operands, "write"), writes=plain.writes + results)


class TeraScaleReading(Reading):
    def __init__(self, code: TeraScaleCode) -> None:
        super().__init__(code)
        self._program: Program = decode_program(code.family, code.data)

    def _row(self, offset: int) -> int:
        return self.code.row_at(self.code.offset + offset)

    @cached_property
    def _decoded(self) -> dict[int, Decoded]:
        instructions: list[Decoded] = []
        for step in self._program.steps:
            if step.clause and step.clause.kind == "alu":
                instructions += [decoded(step.instruction), *_with_forwarding(step.clause)]
            else:
                instructions += step.instructions()
        return {self._row(instruction.offset): instruction for instruction in instructions}

    @cached_property
    def _bundles(self) -> dict[int, Bundle]:
        """By the row of each of their instructions."""
        bundles = (bundle for step in self._program.steps if step.clause for bundle in step.clause.bundles)
        return {self._row(instruction.offset): bundle for bundle in bundles for instruction in bundle.instructions}

    def _last_row_of(self, index: int) -> int:
        """The clause of the last control-flow instruction still runs."""
        while index + 1 < len(self) and not self.text(index + 1)[:1].isdigit():
            index += 1
        return index

    def text(self, index: int) -> str:
        row = self.code.children[index]
        return f"; {counted(row.size, 'byte')} of padding" if isinstance(row, Gap) else row.text

    def about(self, index: int) -> str:
        return self.code.children[index].about

    def mentions(self, index: int) -> list[Mention]:
        instruction, text, found = self.decoded(index), self.text(index), list[Mention]()
        for operand in instruction.operands if instruction else ():
            name = re.escape(operand.text.partition(".")[0])
            spans = (match.span() for match in re.finditer(rf"(?<!\w){name}(?!\w)(\[[^]]*\])?(\.[\w?]+)?", text))
            # A store names its index before its data, and all else names the operands in their order.
            free = [span for span in spans if all(span[0] != other.start for other in found)]
            if free and isinstance(operand.value, Registers):
                found.append(Mention(*free[-1 if operand.field == "RW_GPR" else 0], operand.value))
        return sorted(found)

    def definitions(self, index: int, registers: Registers) -> list[int]:
        """All instructions of a bundle read before any of them writes."""
        bundle = self._bundles.get(index)
        return super().definitions(self._row(bundle.offset) if bundle else index, registers)

    def next_uses(self, index: int, registers: Registers) -> list[int]:
        if (bundle := self._bundles.get(index)) and self.touches(index, registers)[1]:
            index = self._row(bundle.instructions[-1].offset)
        return super().next_uses(index, registers)

    def study(self) -> Iterator[None]:
        yield from super().study()
        presets = (self.kernel.presets() if self.kernel else None) or ()
        named = {Registers(preset.file, preset.first, channels=_AXES): preset.name for preset in presets}
        if named:
            self.preface.append(f"A wave starts with {'; '.join(f'{run} = {name}' for run, name in named.items())}.")
        for notes in (self._first_uses(named), self._constants()):
            for index, note in notes:
                self.notes.setdefault(index, []).append(note)
            yield None

    def _first_uses(self, named: Mapping[Registers, str]) -> Iterator[tuple[int, str]]:
        """The first row of a clause that reads each ID, if nothing can have overwritten it."""
        for run, name in named.items():
            for axis in run.channels:
                channel = run._replace(channels=axis)
                first = next((row for row in self._bundles if self.touches(row, channel)[0]), None)
                if first is not None and not self.definitions(first, channel):
                    yield first, f"{channel} = {name}_{axis}"

    def _constants(self) -> Iterator[tuple[int, str]]:
        parts = buffer_parts(self.kernel)
        for step, locks in steps_with_locks(self._program):
            for instruction in step.members():
                row = self._row(instruction.offset)
                for constant in _fixed_constants(self._decoded[row], instruction.codes, locks):
                    window = constant.file.removeprefix("KC")
                    buffer = locks[f"KCACHE_BANK{window}"]
                    number = first_constant(locks[f"KCACHE_ADDR{window}"]) + constant.first
                    offset = _CONSTANT_SIZE * number + _CHANNEL_SIZE * CHANNELS.index(constant.channels)
                    names = [
                        name if offset == start else f"{name}+{offset - start}"
                        for start, size, name in parts.get(f"cb{buffer}", ())
                        if start <= offset < start + size
                    ]
                    if names:
                        yield row, f"{constant} = {names[0]}"
                    elif (buffer, number) != (int(window), constant.first):
                        yield row, f"{constant} = CB{buffer}[{number}].{constant.channels}"


def _fixed_constants(instruction: Decoded, codes: Mapping[str, int], locks: Mapping[str, int]) -> list[Registers]:
    """Those whose place in a buffer depends on no index."""
    constants = []
    for field, _, run, _ in instruction.operands:
        if isinstance(run, Registers) and run.file.startswith("KC") and not codes.get(field.replace("_SEL", "_REL")):
            window = run.file.removeprefix("KC")
            is_locked = 0 < locks.get(f"KCACHE_MODE{window}", 0) < _INDEXED_BY_THE_LOOP
            if is_locked and not locks.get(f"KCACHE_BANK_INDEX_MODE{window}") and run not in constants:
                constants.append(run)
    return constants
