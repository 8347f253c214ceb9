"""The record that a kernel starts from: its descriptor or, in V1 and V2, its `amd_kernel_code_t`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import BitField, runs_of
from calview.core.numbers import Number
from calview.core.records import Record
from calview.formats.elf import constants
from calview.formats.elf.references import Referent, Spot
from calview.formats.elf.sections import SectionNode
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.descriptor import Descriptor, KernelRecord
from calview.formats.model.image import gpu_of
from calview.gpu.descriptor_fields import CP_FILLED, USER_SGPRS
from calview.reports.check.findings import Finding

_ENTRY = "kernel_code_entry_byte_offset"
_ENTRY_ALIGNMENT, _DESCRIPTOR_ALIGNMENT = 256, 64


class _Layout(NamedTuple):
    """What the rules need of a record, worked out once for each processor."""

    fields: dict[str, tuple[str, BitField]]
    """By a bit field's name, the word that holds it and the field."""
    must_be_zero: dict[str, int]
    """By word, the bits that are reserved."""
    reserved: tuple[str, ...]


@lru_cache(maxsize=128)
def _layout(record: Record[object], is_descriptor: bool) -> _Layout:
    masks = {}
    for word in record.fields:
        if word.bits or word.name in ("COMPUTE_PGM_RSRC3", "kernarg_preload"):
            usable = (field.mask for field in word.bits if not (is_descriptor and field.name in CP_FILLED))
            masks[word.name] = ((1 << 8 * word.type.size) - 1) & ~sum(usable)
    return _Layout(
        {field.name: (word.name, field) for word in record.fields for field in word.bits},
        masks,
        tuple(word.name for word in record.fields if word.name.startswith("reserved") and is_descriptor),
    )


def _field_of(record: KernelRecord[object], name: str) -> int | None:
    """The value of a bit field, without making its node."""
    word, field = _layout(record.record, isinstance(record, Descriptor)).fields.get(name, ("", None))
    return field.extract(getattr(record.row, word)) if field else None


def check_record(record: KernelRecord[object]) -> Iterator[Finding]:
    if record.error:
        return
    yield from _check_entry(record)
    yield from _check_user_sgprs(record)
    # Which bits are reserved depends on the processor.
    if gpu_of(record) is not None:
        yield from _check_reserved(record)


def _check_user_sgprs(record: KernelRecord[object]) -> Iterator[Finding]:
    given = _field_of(record, "USER_SGPR")
    preloaded = _field_of(record, "LENGTH") or 0
    needed = preloaded + sum(count for name, count in USER_SGPRS.items() if _field_of(record, name))
    if given is not None and given < needed:
        path = f"{record.path}/COMPUTE_PGM_RSRC2/USER_SGPR"
        message = (
            f"USER_SGPR is {given}, but the enabled inputs{' and preloaded arguments' if preloaded else ''} take "
            f"{needed} SGPRs. The last of them will not be set, and the work-group IDs will be in other registers."
        )
        fits = needed < 1 << _layout(record.record, isinstance(record, Descriptor)).fields["USER_SGPR"][1].width
        yield Finding(path, "error", message, ((path, str(needed)),) if fits else (), "user-sgprs")


def _check_reserved(record: KernelRecord[object]) -> Iterator[Finding]:
    layout, row = _layout(record.record, isinstance(record, Descriptor)), record.row
    for name in layout.reserved:
        if any(data := getattr(row, name)):
            path = f"{record.path}/{name}"
            message = f"{name} is not zero. Newer firmware may give it a meaning, and llvm-objdump will not decode it."
            yield Finding(path, "warning", message, ((path, "00" * len(data)),), "reserved")
    for name, mask in layout.must_be_zero.items():
        if (stray := getattr(row, name) & mask) and isinstance(word := record.child(name), Number):
            yield from _stray_bits(word, stray)


def _stray_bits(word: Number, stray: int) -> Iterator[Finding]:
    fields = [field for field in word.children if isinstance(field, Number) and field.layout.mask & stray]
    for field in fields or [word]:
        if field.name in CP_FILLED:
            message = (
                f"{field.name} of {word.name} is {field.text}, but must be 0 in a descriptor. The command processor "
                "fills it in, so the value is lost or mixed with another."
            )
        else:
            bits = stray & field.layout.mask
            listed = ", ".join(map(str, runs_of(bits)))
            subject = (
                f"Bit {listed} of {word.name} is" if bits.bit_count() == 1 else f"Bits {listed} of {word.name} are"
            )
            message = f"{subject} set, but reserved on this processor. What the hardware does then is not defined."
        yield Finding(field.path, "warning", message, ((field.path, "0"),), "reserved")


def _check_entry(record: KernelRecord[object]) -> Iterator[Finding]:
    distance = getattr(record.row, _ENTRY, None)
    section = record.nearest(SectionNode)
    if distance is None or section is None:
        return
    from_header = f"is {distance} bytes from the header"
    if isinstance(record, Descriptor) and isinstance(section.elf, HsaCodeObject):
        yield from _check_linked_entry(record, section, section.elf, distance)
    elif not record.size <= distance < section.end - record.offset:
        yield _bad_entry(_entry_path(record), f"{from_header}, which is outside the code", record.size)
    elif distance % _ENTRY_ALIGNMENT:
        yield _bad_entry(_entry_path(record), f"{from_header}, which is no multiple of 256", record.size)


def _check_linked_entry(record: Descriptor, at: SectionNode, elf: HsaCodeObject, distance: int) -> Iterator[Finding]:
    own = at.section.header.sh_addr + record.offset - at.offset
    if own % _DESCRIPTOR_ALIGNMENT:
        message = f"The descriptor is at 0x{own:x}, which is no multiple of 64, so the hardware may misread it."
        yield Finding(record.path, "warning", message, rule="entry-point")
    if elf.tables.header.e_type == constants.ET_REL:
        yield from _check_unlinked_entry(record, at, elf, distance)
        return
    entry, function = own + distance, elf.functions.get(record.kernel_name or "")
    symbol = function.symbol.entry.st_value if function else None
    section = function.section if function and symbol == entry else elf.tables.section_at(entry)
    spot = section and Spot(section, entry - section.header.sh_addr)
    yield from _judge_entry(_entry_path(record), f"{entry:#x}", spot, entry, symbol, distance)


def _check_unlinked_entry(record: Descriptor, at: SectionNode, elf: HsaCodeObject, distance: int) -> Iterator[Finding]:
    """A relocation gives the entry point, unless it is in the descriptor's own section."""
    own, field_offset = record.offset - at.offset, record.record.offsets[_ENTRY]
    relocation = elf.references.relocation_at(Spot(at.section, own + field_offset))
    entry: Spot | None = Spot(at.section, own + distance)
    path = _entry_path(record)
    if relocation and relocation.symbol:
        # The linker counts from the field, and the hardware from the descriptor.
        entry = elf.references.spot_of(relocation.symbol, relocation.addend - field_offset)
        table = elf.node_of(relocation.table)
        path = f"{table.path}/{relocation.number}/r_addend" if table else path
    if entry is None:
        return  # Another file defines it.
    function, place = elf.functions.get(record.kernel_name or ""), Referent(entry.section.name, entry.within)
    symbol = function.symbol.entry.st_value if function and function.section is entry.section else None
    yield from _judge_entry(
        path, str(place), entry, entry.within, symbol, relocation.addend if relocation else distance
    )


def _judge_entry(
    path: str, shown: str, spot: Spot | None, entry: int, symbol: int | None, stored: int
) -> Iterator[Finding]:
    """`entry` and the kernel's `symbol` count from the same place. The field at `path` holds `stored`."""
    right = None if symbol is None or symbol % _ENTRY_ALIGNMENT or symbol == entry else stored + symbol - entry
    is_code = spot is not None and spot.section.header.sh_flags & constants.SHF_EXECINSTR
    if not (spot and is_code and 0 <= spot.within < spot.section.size):
        yield _bad_entry(path, f"{shown} is outside the code", right)
    elif entry % _ENTRY_ALIGNMENT:
        yield _bad_entry(path, f"{shown} is no multiple of 256", right)
    elif symbol is not None and symbol != entry:
        finding = _bad_entry(path, f"{shown} is not the kernel's symbol, which is at {symbol:#x}", right)
        yield finding._replace(severity="warning")


def _entry_path(record: KernelRecord[object]) -> str:
    return f"{record.path}/{_ENTRY}"


def _bad_entry(path: str, complaint: str, right: int | None) -> Finding:
    message = f"The entry point {complaint}. Waves will start somewhere other than at the kernel's first instruction."
    return Finding(path, "error", message, () if right is None else ((path, str(right)),), "entry-point")
