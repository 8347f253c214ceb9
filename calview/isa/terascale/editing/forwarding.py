"""Keeping the meaning of PV and PS, which name the results of whichever bundle comes before."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from calview.core.errors import EditError
from calview.isa.terascale.assembly.blocks import Group, forwarded_reads
from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.operands import PS, PV, REGISTERS, register_name
from calview.isa.terascale.ports import all_swizzles, choose_swizzles
from calview.isa.terascale.program import Program
from calview.isa.terascale.resources import FIRST_DISCARD, FIRST_TEMPORARY, gprs_of, registers_used
from calview.isa.terascale.rules import SLOTS, forwarded_name, forwarded_slot
from calview.isa.terascale.syntax.reader import statement_from
from calview.isa.terascale.syntax.statement import Statement

_EVER_CHANGING = range(219, 229)
"""The queues and the direct reads of the local data share, and the clock."""
Place = tuple[int, int]
"""A register and a channel."""


class Link(NamedTuple):
    """A source that is PV or PS, and the instruction whose result that was before the edit."""

    reader: Statement
    source: int
    slot: str
    producer: Statement | None

    def __str__(self) -> str:
        return f"{self.reader.whereabouts or 'The copy'} reads {forwarded_name(self.slot)}"


def links_in(groups: list[Group]) -> Iterator[Link]:
    for before, group in pairwise([[], *groups]):
        for reader, source, slot in forwarded_reads(group):
            yield Link(reader, source, slot, next((one for one in before if one.slot == slot), None))


def _name(place: Place) -> str:
    if slot := forwarded_slot(*place):
        return forwarded_name(slot)
    return f"{register_name(place[0])}.{CHANNELS[place[1]]}"


def _result_of(slot: str) -> Place:
    return (PS, 0) if slot == "t" else (PV, CHANNELS.index(slot))


def _places_read(statement: Statement) -> set[Place]:
    return {source for source in statement.encoded().sources if source[0] < REGISTERS}


class Mender:
    """Works on the bundles of one clause after an edit, once each instruction has its slot."""

    def __init__(
        self, groups: list[Group], program: Program, declared_gprs: int, copies: dict[Statement, Statement]
    ) -> None:
        """`copies` gives the original of each instruction that the edit has duplicated."""
        self._groups, self._program, self._declared, self._copies = groups, program, declared_gprs, copies
        self._positions = {statement: position for position, group in enumerate(groups) for statement in group}
        self._registers_read: set[int] | None = None
        self.remarks: list[str] = []

    def mend(self, links: Iterable[Link]) -> None:
        for link in sorted(filter(self._is_left, links), key=lambda link: self._positions[link.reader]):
            reader, producer = link.reader, link.producer
            if producer is None:
                raise EditError(f"{link}, which nothing gives it, so calview cannot keep its meaning.")
            if self._positions.get(producer, -1) >= self._positions[reader]:
                raise EditError(f"{link}, a result of {producer.whereabouts.lower()}, so it must come after that.")
            if self._positions.get(producer) == self._positions[reader] - 1:
                source = _result_of(producer.slot)
            elif self._has_a_port_for(link, producer):
                source = self._register_for(link, producer)
            else:
                source = _result_of(self._hand_on(link, producer))
            if (now := _name(source)) != (was := forwarded_name(link.slot)):
                reader.codes[f"SRC{link.source}_SEL"], reader.codes[f"SRC{link.source}_CHAN"] = source
                self.remarks.append(f"{reader.whereabouts.lower() or 'the copy'} now reads {now} in place of {was}")

    def _is_left(self, link: Link) -> bool:
        return link.reader in self._positions

    def _has_a_port_for(self, link: Link, producer: Statement) -> bool:
        """PV and PS need no read port, and a register does."""
        register, channel = producer.encoded().destination or (FIRST_DISCARD, producer.codes.get("DST_CHAN", 0))
        changed = {f"SRC{link.source}_SEL": register, f"SRC{link.source}_CHAN": channel}
        bundle = [
            (replace(one, codes=one.codes | changed) if one is link.reader else one).encoded()
            for one in self._groups[self._positions[link.reader]]
        ]
        return choose_swizzles(bundle, list(map(all_swizzles, bundle))) is not None

    def _hand_on(self, link: Link, producer: Statement) -> str:
        """With a MOV in each bundle between the two. It gives the slot of the last."""
        refusal = EditError(f"{link}, and has no read port left to take that value from a register instead.")
        if producer not in self._positions:
            raise refusal
        slot = producer.slot
        for group in self._groups[self._positions[producer] + 1 : self._positions[link.reader]]:
            free = [one for one in (slot, *CHANNELS) if one != "t" and all(one != other.slot for other in group)]
            if not free:
                raise refusal
            group.append(statement_from(producer.family, f"{free[0]}: MOV ____, {forwarded_name(slot)}"))
            group.sort(key=lambda statement: SLOTS.index(statement.slot))
            self.remarks.append(f"a new MOV hands on {forwarded_name(slot)}")
            slot = free[0]
        return slot

    def _register_for(self, link: Link, producer: Statement) -> Place:
        first, last, codes = self._positions.get(producer), self._positions[link.reader], producer.codes
        is_partial = codes.get("PRED_SEL", 0) not in (0, link.reader.codes.get("PRED_SEL", 0))
        if is_partial or codes.get("DST_REL") or "DST_GPR" not in producer.encoded().codes:
            raise EditError(f"{link}, and no register is sure to hold that result of {producer.name}.")
        place = producer.encoded().destination
        if place is None or (place[0] >= FIRST_DISCARD and place[0] not in self._read_anywhere()):
            if first is None:
                raise EditError(f"{link}, the result of this {producer.name}. Give it another source first.")
            return self._keep_in_a_spare(link, producer)
        between = self._groups[first + 1 : last] if first is not None else []
        for writer in (statement for group in between for statement in group):
            may_write = writer.encoded().destination == place or writer.codes.get("DST_REL")
            if may_write and not self._repeats(writer, producer):
                raise EditError(
                    f"{link} for {_name(place)}, which a {writer.name} between the two would overwrite. If it should "
                    f"see the new value, first retype it to read {_name(place)}."
                )
        return place

    def _repeats(self, writer: Statement, producer: Statement) -> bool:
        """Whether it writes the same value again."""
        written = {statement.encoded().destination for statement in self._groups[self._positions[producer]]}
        is_next = self._positions[writer] == self._positions[producer] + 1
        is_steady = not any(select in _EVER_CHANGING for select, _ in writer.encoded().sources)
        return is_next and is_steady and self._copies.get(writer) is producer and not written & _places_read(writer)

    def _read_anywhere(self) -> set[int]:
        if self._registers_read is None:
            self._registers_read = registers_used(self._program)[0]
        return self._registers_read

    def _keep_in_a_spare(self, link: Link, producer: Statement) -> Place:
        """A temporary that other code shows to exist and this clause leaves alone, or else a new register."""
        channel = producer.codes["DST_CHAN"]
        taken = {place for one in self._positions for place in (one.encoded().destination, *_places_read(one))}
        first_new = max(self._declared, gprs_of(self._program))
        temporaries = sorted(number for number in self._read_anywhere() if number >= FIRST_TEMPORARY >= first_new)
        spares = (
            number for number in (*temporaries, *range(first_new, FIRST_DISCARD)) if (number, channel) not in taken
        )
        if (number := next(spares, None)) is None:
            raise EditError(f"{link}, and there is no register left to keep that result in.")
        producer.codes |= {"DST_GPR": number} | ({"WRITE_MASK": 1} if producer.kind == "ALU_OP2" else {})
        self._read_anywhere().add(number)
        self.remarks.append(f"{producer.whereabouts.lower()} keeps its {producer.name} in {_name((number, channel))}")
        return number, channel
