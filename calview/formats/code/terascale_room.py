"""Making room for a TeraScale program of another length in one of LLVM's objects, where several share a section."""

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import Write
from calview.formats.code.rows import differences
from calview.formats.code.sections import CodeSection, Padding
from calview.formats.elf import constants
from calview.formats.elf.resizing import require_sound, shift_parts
from calview.formats.model.listing import Code
from calview.gpu.granules import round_up

_ALIGNMENT = 256
"""A program's address is given to the GPU in these units."""
_LLVM_PADDING = bytes.fromhex("000080bf")


def write_in_section(code: Code, holder: CodeSection, data: bytes) -> Write:
    """A program's addresses count from its own start, so those after it can shift with only their symbols mended."""
    try:
        _require_relocations_to_hold(code, holder, data)
        if len(data) == code.size:
            return Write(code, differences(code.offset, code.data, data))
        return _resized(code, holder, data)
    except DecodeError as error:
        raise EditError(f"Code cannot be rewritten in a damaged file: {error}") from None


def _require_relocations_to_hold(code: Code, holder: CodeSection, data: bytes) -> None:
    start = code.offset - holder.offset
    for relocation in holder.elf.references.relocations_in(holder.section, start, start + code.size):
        assert relocation.patched is not None
        at = relocation.patched.within - start
        # The literal, and the instructions before it that may read it.
        around = slice(max(at - 48, 0), at + 4)
        if data[around] != code.data[around]:
            raise EditError(
                f"A relocation fills in the literal at {at:#x}, and this edit would move it or change its use."
            )


def _resized(code: Code, holder: CodeSection, data: bytes) -> Write:
    elf, after = holder.elf, holder.child_at(code.end) if code.end < holder.end else None
    require_sound(elf, [*elf.children, *holder.children])
    is_padding = after is not None and (isinstance(after, Padding) or after.is_filler)
    limit = after.end if after and is_padding else code.end
    start, room = code.offset - holder.offset, limit - code.offset
    obstacle = _why_nothing_can_shift(code, holder, limit)
    wanted = len(data) if limit == holder.end else room + round_up(len(data) - room, _ALIGNMENT)
    if obstacle and (len(data) > room or code.labels):
        raise EditError(f"The code would take {len(data):,} bytes in place of {code.size:,}, but {obstacle}.")
    size = room if obstacle else wanted
    filler = after.data[:4] if after and is_padding else _LLVM_PADDING
    filled = data + (filler * size)[: size - len(data)]
    write = Write(holder, differences(code.offset, code.source.content.read(code.offset, room), filled))
    splices = [*write.splices, *_mended_symbols(holder, start, code.size, len(data), size - room)]
    return Write(elf, splices + (shift_parts(elf, [write]) if write.growth else []))


def _why_nothing_can_shift(code: Code, holder: CodeSection, limit: int) -> str:
    tables = holder.elf.tables
    if code.labels:
        return "symbols point into it"
    if tables.segments or not tables.symbols_are_offsets:
        return "the file is linked, so nothing in it can move"
    if limit == holder.end:
        return ""
    if any(table.size for table in tables.sections_of_type(constants.SHT_REL, constants.SHT_RELA)):
        return "what follows it cannot move, since the file has relocations"
    return "what follows it cannot move, since the file round this one may list its place" if holder.elf.parent else ""


def _mended_symbols(holder: CodeSection, start: int, old_size: int, size: int, shift: int) -> list[Splice]:
    layout, splices = holder.elf.tables.layout.symbol, []
    for placed in holder.elf.tables.symbols_in(holder.section):
        entry, at = placed.symbol.entry, placed.symbol.entry_offset
        if entry.st_value == start and entry.st_size:
            splices += layout.patch(at, st_size=size)
        elif entry.st_value >= start + old_size and shift:
            splices += layout.patch(at, st_value=entry.st_value + shift)
    return splices
