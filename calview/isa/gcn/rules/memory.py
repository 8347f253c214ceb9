"""The rules of memory and image instructions."""

from collections.abc import Iterator

from calview.isa.gcn.rules.base import Breach, Rule, Subject
from calview.isa.gcn.syntax.base import Memo, Syntax
from calview.isa.gcn.syntax.memory import null_code
from calview.isa.gcn.syntax.modifiers import DIMENSIONS

_IMAGES = ("MIMG", "VIMAGE", "VSAMPLE")
_BUFFERS = ("MUBUF", "MTBUF", "VBUFFER")
_M0_AND_EXEC = ("m0", "exec_lo", "exec_hi")


def _offsets(subject: Subject) -> Iterator[Rule]:
    """Where the top bit of OFFSET is a sign that this kind of access does not have."""
    base, offset = subject.layout.base, subject.layout.fields.get("OFFSET")
    is_flat = base == "FLAT" and 9 <= subject.generation < 12
    is_buffer = base == "VBUFFER" or (subject.name.startswith("s_buffer_") and subject.generation >= 9)
    if offset and (is_flat or is_buffer):
        limit = 1 << offset.width - 1
        yield from subject.limit("OFFSET", limit.__gt__, f"The offset of {subject.name} is from 0 to {limit - 1}.")


def _scaled_offsets(subject: Subject) -> Iterator[Rule]:
    """What is scaled is an offset in a register."""
    if subject.piece("SCALE_OFFSET") is None:
        return
    reason = "scale_offset needs an offset in a register, beside the base."
    null = null_code(subject.form.pieces[0].spec)
    if subject.layout.name == "SCRATCH":
        yield from subject.limit("SCALE_OFFSET|SVE", lambda code: code != 1, reason)
    elif subject.layout.name != "SMEM":
        yield from subject.limit("SCALE_OFFSET|SADDR", lambda code: code != null << 1 | 1, reason)
    elif not subject.name.startswith("s_load_"):
        yield from subject.forbid("SCALE_OFFSET", f"{subject.name} takes no scale_offset.")


def _scalar_data(subject: Subject) -> Iterator[Rule]:
    if subject.layout.name in ("SMRD", "SMEM") and "_load_" in subject.name:
        barred = {code for code, name in subject.dialect.names["operand"].items() if name in _M0_AND_EXEC}
        field = "SDST" if subject.layout.name == "SMRD" else "SDATA"
        yield from subject.limit(field, lambda code: code not in barred, "A scalar load cannot write m0 or exec.")


def _buffers(subject: Subject) -> Iterator[Rule]:
    if subject.layout.base not in _BUFFERS:
        return
    if "_store_" in subject.name:
        yield from subject.forbid("TFE", "tfe has no meaning for a store.")
    if subject.name == "buffer_store_lds_dword":
        yield from subject.limit("LDS", bool, f"{subject.name} needs lds.")
    if subject.piece("TFE"):
        yield from subject.limit("TFE|LDS", lambda code: code != 3, "tfe excludes lds.")
    yield from subject.limit("OFFEN|IDXEN|ADDR64", lambda code: code <= 4, "addr64 excludes offen and idxen.")


def _resources(subject: Subject) -> Iterator[Rule]:
    for field in ("SRSRC", "SSAMP", "RSRC", "SAMP") if subject.generation >= 10 else ():
        if piece := subject.piece(field):
            yield _has_registers(piece)


def _has_registers(piece: Syntax) -> Rule:
    breach, is_null = Breach(piece, f"{piece.label} cannot be null."), Memo(lambda word: piece.show(word) == "null")
    return lambda word: breach if is_null[word & piece.mask] else None


def _accumulators(subject: Subject) -> Iterator[Rule]:
    """LLVM's disassembler reads a spare bit of the earlier flat instructions as ACC, and the tables follow it."""
    piece = next((piece for piece in subject.form.operands if "acc" in piece.spec.options), None)
    if piece and not subject.dialect.is_cdna2_or_later and subject.layout.base in ("FLAT", "GLOBAL", "SCRATCH"):
        mask, breach = piece.spec.mask_of("acc"), Breach(piece, "Memory instructions reach AGPRs only from gfx90a on.")
        yield lambda word: breach if word & mask else None


def _global_data_share(subject: Subject) -> Iterator[Rule]:
    if subject.name.startswith(("ds_gws_", "ds_ordered_count")) or subject.name.endswith("_gs_reg_rtn"):
        yield from subject.limit("GDS", bool, f"{subject.name} needs gds.")
    if subject.name.startswith("ds_gws_") and subject.dialect.is_cdna2_or_later:
        for field in ("ADDR", "DATA0"):
            yield from subject.forbid(f"{field}.0", f"The register of {subject.name} must be an even one.")


def _images(subject: Subject) -> Iterator[Rule]:
    name = subject.name
    if subject.layout.base not in _IMAGES:
        return
    if "_atomic_" in name:
        masks = (3, 15) if "cmpswap" in name else (1, 3)
        yield from subject.limit("DMASK", masks.__contains__, f"The dmask of {name} is {masks[0]:#x} or {masks[1]:#x}.")
    if "gather4" in name or (name == "image_msaa_load" and subject.generation > 10):
        yield from subject.limit("DMASK", lambda code: code.bit_count() == 1, f"{name} needs a dmask of one bit.")
    if name.startswith("tensor_"):
        yield from subject.forbid("R128", f"{name} takes no r128.")
    if name == "image_msaa_load":
        yield from subject.limit("DIM", lambda code: "MSAA" in DIMENSIONS[code], f"{name} needs an MSAA dim.")


MAKERS = (_offsets, _scaled_offsets, _scalar_data, _buffers, _resources, _accumulators, _global_data_share, _images)
