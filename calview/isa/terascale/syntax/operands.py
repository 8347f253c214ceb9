"""The operands of control-flow, export, memory and fetch instructions."""

from collections.abc import Callable

from calview.isa.terascale.fields import CHANNELS
from calview.isa.terascale.syntax.alu import read_alu
from calview.isa.terascale.syntax.scanner import Draft
from calview.isa.terascale.text import DEPTH_TARGET, FIRST_POSITION, SWIZZLES

_NUMBER = r"(\d{1,9})"
_REGISTER = r"[RT]\d+"
_INDEXED = 1
_FOUR_DWORDS = 3


def _read_register(draft: Draft, prefix: str) -> None:
    draft.put_text(f"{prefix}_GPR", draft.scanner.expect(_REGISTER, "a register such as R1")[0], "register")
    if draft.scanner.take(r"\[AL\]"):
        draft.put(f"{prefix}_REL", 1, "[AL]")


def _read_swizzle(draft: Draft, prefix: str, filler: str) -> None:
    """With none written, each channel is itself. Those after a short one are `filler`."""
    fields = [name for channel in "XYZW" if (name := prefix + channel) in draft.fields]
    written = draft.scanner.take(r"\.([\w?]*)")
    letters = written[1].lower() if written else CHANNELS[: len(fields)]
    if not 0 < len(letters) <= len(fields) or not set(letters) <= set(SWIZZLES):
        raise draft.scanner.error(f"A swizzle here is up to {len(fields)} of x, y, z, w, 0, 1 and _.")
    for name, letter in zip(fields, letters.ljust(len(fields), filler), strict=True):
        draft.put(name, SWIZZLES.index(letter))


def _read_mask(draft: Draft) -> None:
    written = draft.scanner.take(r"\.(\w*)")
    letters = written[1].lower().replace("_", "") if written else CHANNELS
    if letters != "".join(channel for channel in CHANNELS if channel in letters):
        raise draft.scanner.error("A write mask names channels in their order, as .x___ or .xy does.")
    draft.put("COMP_MASK", sum(1 << CHANNELS.index(letter) for letter in letters))


def _read_control_flow(draft: Draft) -> None:
    if draft.statement.role == "jump" and (constant := draft.scanner.take(rf"i{_NUMBER}(?![\w.$])")):
        draft.put("CF_CONST", int(constant[1]), "loop constant")


def _read_export(draft: Draft) -> None:
    scanner = draft.scanner
    if scanner.take(r"PIX_Z\b"):
        kind, base = "PIX", DEPTH_TARGET
    elif spelt := scanner.take(rf"TYPE\((\w+)\)\s*ARRAY_BASE\({_NUMBER}\)"):
        kind, base = spelt[1], int(spelt[2])
    else:
        target = scanner.expect(rf"(PIX|POS|PARAM){_NUMBER}", "a target such as PIX0, PIX_Z, POS0 or PARAM0")
        kind, base = target[1], int(target[2]) + (FIRST_POSITION if target[1].upper() == "POS" else 0)
    draft.put_text("TYPE", kind)
    draft.put("ARRAY_BASE", base)
    draft.put("ELEM_SIZE", _FOUR_DWORDS)
    scanner.expect(",", "a comma and a register")
    _read_register(draft, "RW")
    _read_swizzle(draft, "SEL_", "_")


def _read_memory_export(draft: Draft) -> None:
    scanner, is_indexed = draft.scanner, draft.statement.codes["TYPE"] & _INDEXED
    scanner.take("DWORD_PTR")
    if is_indexed:
        place = scanner.expect(rf"\[(?:{_NUMBER}\s*\+\s*)?({_REGISTER})(?:\.x)?\]", "an address such as [0+R1.x]")
        draft.put_text("INDEX_GPR", place[2], "register")
    else:
        place = scanner.expect(rf"\[{_NUMBER}\]", "a fixed address such as [0] (a register needs _IND in the name)")
    draft.put("ARRAY_BASE", int(place[1] or 0))
    _read_mask(draft)
    scanner.expect(",", "a comma and a register")
    _read_register(draft, "RW")


def _read_random_access(draft: Draft) -> None:
    scanner = draft.scanner
    target = scanner.expect(rf"RAT\({_NUMBER}(?:\+(\w+))?\)", "a target such as RAT(11)[R1]")
    draft.put("RAT_ID", int(target[1]))
    draft.put_text("RAT_INDEX_MODE", target[2] or "NONE")
    if index := scanner.take(rf"\[({_REGISTER})\]"):
        draft.put_text("INDEX_GPR", index[1], "register")
        draft.put("TYPE", draft.statement.codes["TYPE"] | _INDEXED)
    _read_mask(draft)
    scanner.expect(",", "a comma and a register")
    _read_register(draft, "RW")


def _read_fetch(draft: Draft) -> None:
    scanner = draft.scanner
    if "SRC_GPR" not in draft.fields:
        return
    if "SEMANTIC_ID" in draft.fields:
        draft.put("SEMANTIC_ID", int(scanner.expect(rf"SEM{_NUMBER}", "a semantic such as SEM0")[1]))
    else:
        _read_register(draft, "DST")
    _read_swizzle(draft, "DST_SEL_", "_")
    scanner.expect(",", "a comma and a register")
    _read_register(draft, "SRC")
    if "SRC_SEL_Z" in draft.fields:
        _read_swizzle(draft, "SRC_SEL_", "0")
    else:
        draft.put_text("SRC_SEL_X", scanner.expect(r"\.([xyzw])\b", "one channel: .x, .y, .z or .w")[1])


def _read_texture(draft: Draft) -> None:
    _read_fetch(draft)
    draft.put("RESOURCE_ID", int(draft.scanner.expect(rf",\s*t{_NUMBER}", "a comma and a resource such as t0")[1]))
    draft.put("SAMPLER_ID", int(draft.scanner.expect(rf",\s*s{_NUMBER}", "a comma and a sampler such as s0")[1]))
    for channel in "XYZW":
        draft.put(f"COORD_TYPE_{channel}", 1)


def _read_vertex(draft: Draft) -> None:
    _read_fetch(draft)
    draft.put("BUFFER_ID", int(draft.scanner.expect(rf",\s*(?:fc|b){_NUMBER}", "a comma and a buffer such as fc0")[1]))


def _read_global_data_share(draft: Draft) -> None:
    _read_fetch(draft)
    draft.put_text("SRC_GPR2", draft.scanner.expect(rf",\s*({_REGISTER})", "a comma and a register")[1], "register")


READERS: dict[str, Callable[[Draft], None]] = {
    "CF": _read_control_flow,
    "CF_ALU": _read_control_flow,
    "CF_EXPORT": _read_export,
    "CF_MEM": _read_memory_export,
    "CF_RAT": _read_random_access,
    "ALU_OP2": read_alu,
    "ALU_OP3": read_alu,
    "LDS": read_alu,
    "TEX": _read_texture,
    "VTX": _read_vertex,
    "MEM": _read_fetch,
    "GDS": _read_global_data_share,
}
