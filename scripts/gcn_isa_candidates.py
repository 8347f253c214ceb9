"""What the probe tries: starting values for fields, and the table entries that might describe them."""

import re

from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.layouts import Layout

OPERAND_FIELDS = [
    "VDST",
    "VDSTY",
    "VDSTX",
    "SDST",
    "SDATA",
    "VDATA",
    "SRC0",
    "SRC1",
    "SRC2",
    "SSRC0",
    "SSRC1",
    "VSRC",
    "VSRC0",
    "VSRC1",
    "VSRC2",
    "VSRC3",
    "SRCX0",
    "VSRCX1",
    "SRCY0",
    "VSRCY1",
    "VSRCX2",
    "VSRCY2",
    "DPP_SRC0",
    "SDWA_SRC0",
    "SCALE_SRC0",
    "SCALE_SRC1",
    "SIMM16",
    "ADDR",
    "VADDR",
    "VADDR0",
    "SADDR",
    "DATA",
    "DATA0",
    "DATA1",
    "SBASE",
    "SRSRC",
    "SSAMP",
    "RSRC",
    "SAMP",
    "SOFFSET",
    "ATTR",
    "TGT",
    "LITERAL",
]

# Fields whose single bits may qualify an operand, or be an item of a list such as op_sel.
QUALIFIER_FIELDS = [
    "NEG",
    "ABS",
    "NEG_HI",
    "NEGX",
    "NEGY",
    "OPSEL",
    "OPSEL_HI",
    "OPSEL_HI2",
    "SCALE_OPSEL",
    "SCALE_OPSEL_HI",
    "ACC",
    "ACC_CD",
    "BLGP",
    "SRC0_NEG",
    "SRC0_ABS",
    "SRC0_SEXT",
    "SRC1_NEG",
    "SRC1_ABS",
    "SRC1_SEXT",
    "S0",
    "S1",
    "TFE",
    "GLC",
    "SC0",
    "TH",
    "LDS",
]

# Where these are not shown, LLVM's assembler still writes their first starting value.
CONVENTIONAL_FIELDS = ("SADDR", "OPSEL_HI", "OPSEL_HI2", "FORMAT", "SCALE_SRC2")

_HINTS = [f"TH:hint:th+of={access}" for access in ("load", "store", "atomic")]
_CACHE = [
    *("GLC:flag:glc", "SC0:flag:sc0", "SLC:flag:slc", "NT:flag:nt", "DLC:flag:dlc", "SCC:flag:scc", "SC1:flag:sc1"),
    *("SCALE_OFFSET:flag:scale_offset", *_HINTS, "SCOPE:scope:scope", "NV:flag:nv"),
]
_FORMATS = ["DFMT|NFMT:format:format", "FORMAT:format:format"]
_OFFSETS = ["OFFSET:setting:offset", "OFFSET:setting:offset+signed"]
_BUFFER = [
    *(*_FORMATS, "IDXEN:flag:idxen", "OFFEN:flag:offen", *_OFFSETS, "LDS:flag:lds"),
    *(*_CACHE, "TFE:flag:tfe"),
]
_IMAGE = [
    *("DMASK:setting:dmask+hex", "DIM:dim:dim", "UNORM:flag:unorm", *_CACHE, "R128:flag:r128", "A16:flag:a16"),
    *("TFE:flag:tfe", "LWE:flag:lwe", "DA:flag:da", "D16:flag:d16"),
]
_ALU = [
    "SRC0.8:flag:high",
    "NEG|ABS|OMOD:setting:bitop3+imm",
    *("OPSEL.1|OPSEL.0:setting:byte_sel", "OPSEL.2|OPSEL.3:setting:byte_sel"),
    *("OPSEL.0|OPSEL.1:setting:index_key", "OPSEL.0:setting:index_key"),
    *("OPSEL:setting:scale_sel", "VSRCY2:setting:bitop3+imm"),
    *("OPSEL:matrix_format:matrix_a_fmt", "OPSEL_HI|OPSEL_HI2:matrix_format:matrix_b_fmt"),
    *(f"{bits}:matrix_scale:matrix_a_scale" for bits in ("A_SCALE", "OPSEL.0")),
    *(f"{bits}:matrix_scale:matrix_b_scale" for bits in ("B_SCALE", "OPSEL_HI.0")),
    *(f"{bits}:scale_format:matrix_a_scale_fmt" for bits in ("A_SCALE_FMT", "NEG.0|NEG.1")),
    *(f"{bits}:scale_format:matrix_b_scale_fmt" for bits in ("B_SCALE_FMT", "NEG_HI.0|NEG_HI.1")),
    *(f"{bits}:flag:matrix_a_reuse" for bits in ("A_REUSE", "OPSEL.2")),
    *(f"{bits}:flag:matrix_b_reuse" for bits in ("B_REUSE", "OPSEL_HI2")),
    *("CBSZ:setting:cbsz", "ABID:setting:abid", "BLGP:setting:blgp", "CLAMP:flag:clamp", "OMOD:omod:omod"),
    *("DST_SEL:select:dst_sel", "DST_UNUSED:unused:dst_unused", "SRC0_SEL:select:src0_sel", "SRC1_SEL:select:src1_sel"),
    *("DPP_CTRL:dpp:dpp_ctrl", "ROW_MASK:setting:row_mask+hex+always+default=15"),
    *("BANK_MASK:setting:bank_mask+hex+always+default=15", "BOUND_CTRL:setting:bound_ctrl", "FI:setting:fi"),
    "WAIT_EXP:setting:wait_exp+always",
]
_MODIFIERS = {
    "DS": [
        *("OFFSET0|OFFSET1:setting:offset", "OFFSET0|OFFSET1:swizzle:offset", "OFFSET0:setting:offset0"),
        *("OFFSET1:setting:offset1", "GDS:flag:gds"),
    ],
    "SMEM": _CACHE,
    "EXP": ["DONE:flag:done", "COMPR:flag:compr", "VM:flag:vm", "ROW:flag:row_en"],
    "LDSDIR": [
        *("WAIT_VDST:setting:wait_vdst+always", "WAIT_VDST:setting:wait_va_vdst+always"),
        "WAIT_VSRC:setting:wait_vm_vsrc+always",
    ],
    **dict.fromkeys(("MUBUF", "MTBUF", "VBUFFER", "FLAT", "GLOBAL", "SCRATCH"), _BUFFER),
    **dict.fromkeys(("MIMG", "VIMAGE", "VSAMPLE"), _IMAGE),
}
LISTS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi", "neg")


def _fit(layout: Layout, entries: list[str]) -> list[str]:
    """The entries whose fields the layout has."""
    return [
        entry
        for entry in entries
        if all(part.partition(".")[0] in layout.fields for part in entry.partition(":")[0].split("|"))
    ]


def modifier_candidates(layout: Layout) -> list[str]:
    return _fit(layout, _MODIFIERS.get(layout.base, _ALU))


def operand_candidates(dialect: Dialect, layout: Layout, field: str, name: str) -> list[str]:
    """Entries to try before taking a field for a plain register."""
    if field == "SIMM16":
        kinds = [
            "waitcnt",
            "depctr",
            "delay",
            "hwreg",
            "sendmsg",
            "index_mode",
            "version",
            "optional",
            "imm",
            "hex",
            "dec",
        ]
        return [f"SIMM16:{kind}" for kind in (["branch"] if re.search("branch|s_call|subvector", name) else kinds)]
    if field == "LITERAL" and name.endswith("_f64"):
        return ["LITERAL|LITERAL_HI:long_constant:f64"]
    if field == "LITERAL":
        return [f"LITERAL:constant:{'f16' if 'f16' in name else 'b32'}{option}" for option in ("", "+short")]
    if layout.base in ("MIMG", "VIMAGE", "VSAMPLE"):
        return _image_candidates(dialect, field, name)
    if "f8f6f4" in name and field in ("SRC0", "SRC1"):
        first, second = ("OPSEL", "OPSEL_HI|OPSEL_HI2") if dialect.is_gfx125 else ("CBSZ", "BLGP")
        return [f"{field}:matrix+format={first if field == 'SRC0' else second}"]
    addressed = ("GLOBAL", "SCRATCH", "FLAT") if dialect.is_gfx125 else ("GLOBAL", "SCRATCH")
    by_place = {
        ("SOP1", "SSRC0"): ["sendmsg"],
        ("SOPC", "SSRC1"): ["index_mode"],
        ("SMEM", "SDATA"): ["imm"],
        ("SMEM", "OFFSET"): ["hex+signed"] if "prefetch" in name else ["scalar_offset", "scalar_offset+signed"],
        ("VINTRP", "VSRC"): ["slot"],
        ("VOPD", "VDSTY"): ["dual_destination"],
        ("VOPC", "SDST"): ["sdwa_mask"],
        ("EXP", "TGT"): ["target"],
        **{("EXP", f"VSRC{index}"): ["export"] for index in range(4)},
        **{(base, "VADDR"): ["buffer_address"] for base in ("MUBUF", "MTBUF", "VBUFFER")},
        **{(base, "ADDR"): ["vector_address"] for base in addressed},
        **{(base, "SADDR"): ["scalar_address"] for base in addressed},
    }
    if "interp" in name and layout.base == "VOP3":
        channel_first = "|".join(f"SRC0.{bit}" for bit in (6, 7, 0, 1, 2, 3, 4, 5))
        return {"SRC0": [f"{channel_first}:attribute"], "SRC1": ["SRC1:slot"]}.get(field, [])
    if field == "ATTR":
        return ["ATTRCHAN|ATTR:attribute"]
    return [f"{field}:{kind}" for kind in by_place.get((layout.base, field), [])]


def _image_candidates(dialect: Dialect, field: str, name: str) -> list[str]:
    if field == "VDATA":
        return [] if "bvh" in name else ["VDATA:image_data", "VDATA:image_data+gather"]
    if not field.startswith("VADDR"):
        return []
    if dialect.generation < 10:
        return [f"{field}:open_address:{count}" for count in range(1, 9)]
    rays = {
        "image_bvh_intersect_ray": "+groups=1,1,3,3,3+groups16=1,1,3,3",
        "image_bvh64_intersect_ray": "+groups=2,1,3,3,3+groups16=2,1,3,3",
        "image_bvh_dual_intersect_ray": "+groups=2,2,3,3,2",
        "image_bvh8_intersect_ray": "+groups=2,2,3,3,1",
    }
    words = set(name.split("_"))
    extra = len(words & {"o", "b", "c"})
    options = {
        f"+extra={extra}": extra,
        "+gradients": words & {"d", "cd"},
        "+g16": "g16" in words,
        "+lod": words & {"l", "cl", "mip", "resinfo"},
        "+bare": "resinfo" in words,
    }
    return [f"{field}:image_address{rays.get(name) or ''.join(option for option, on in options.items() if on)}"]


def starting_values(dialect: Dialect, layout: Layout) -> dict[str, tuple[int, ...]]:
    """For each field, the codes to try until LLVM accepts the word. The first shows the most operands."""
    null = {10: 125, 11: 124, 12: 124}.get(dialect.generation, 0)
    values = {name: (256, 0) for name in OPERAND_FIELDS if name in layout.fields and layout.fields[name].width == 9}
    values |= {"RSRC": (0,), "SAMP": (0,), "IMM": (1, 0), "EN": (15,), "DMASK": (3, 1, 15), "GDS": (0, 1)}
    values |= {"OPSEL_HI": (3, 0), "OPSEL_HI2": (1, 0), "DPP_CTRL": (0, 0x150), "DST_SEL": (0, 6)}
    returning: dict[str, tuple[int, ...]] = {"GLC": (1, 0), "SC0": (1, 0), "TH": (1, 0), "LDS": (0, 1)}
    by_encoding: dict[str, dict[str, tuple[int, ...]]] = {
        "VOP3": {"VDST": (0, 126)},
        "MFMA_SCALE": {"ABID": (1,)},
        "SMEM": {"SOFFSET": (null, 0), "GLC": (0, 1)},
        "MUBUF": {"OFFEN": (1, 0), "LDS": (0, 1)},
        "MTBUF": {"OFFEN": (1,)},
        "VBUFFER": {"OFFEN": (1, 0), "FORMAT": (1,)},
        "MIMG": {"UNORM": (0, 1), "R128": (0, 1)},
        "VIMAGE": {"R128": (0, 1)},
        "FLAT": returning | {"SADDR": (null,)},
        "GLOBAL": returning | {"SADDR": (0, null or 127), "SVE": (0, 1)},
        "SCRATCH": returning | {"SADDR": (null or 127, 0), "SVE": (1, 0)},
    }
    if dialect.is_gfx125:
        by_encoding["FLAT"] = by_encoding["GLOBAL"]
        by_encoding["VIMAGE"] = {"DIM": (1,), "DMASK": (1,), "RSRC": (0,), "VADDR4": (null,)}
        values |= {"SCALE_SRC2": (256,), "OPSEL_HI": (3, 0, 2)}
    values |= by_encoding.get(layout.base, {})
    marker = layout.marker.name if layout.marker else ""
    return {name: codes for name, codes in values.items() if name in layout.fields and name != marker}


def type_candidates(name: str, field: str, is_wide: bool) -> list[str]:
    """The types that a source may have, likeliest first: where it takes no literal, LLVM's text cannot tell."""
    last = (re.findall(r"_(bf16|[fiub]\d+)(?=_|$)", name) or ["b32"])[-1]
    halves = {"f16": "f16", "bf16": "bf16"}.get(last)
    likely = f"2x{halves}" if halves and re.search("_pk_|dot2", name) else halves or ("f64" if last == "f64" else "i64")
    if field == "SOFFSET" or (field == "SRC2" and re.search("dot|mfma|wmma|mad_f32", name) and not is_wide):
        likely = "b32"
    return [likely, "b32", "i64", "f64", "f16", "i16", "bf16", "2xf16", "2xbf16", "f16-twice"]


TENSOR_OPERANDS = ["VADDR0:s128", "VADDR1:s256", "VADDR2|VADDR3:tensor_groups"]
# Which pair of the bits of s_set_vgpr_msb extends each field. The disassembler's C interface does not show it, so this
# follows getVGPRLoweringOperandTables in LLVM's AMDGPUBaseInfo.cpp, and the tests hold it against llvm-objdump.
_BANKS = {
    "SRC0_BANK": "SRC0 DPP_SRC0 SRCX0 SRCY0 ADDR VADDR",
    "SRC1_BANK": "SRC1 VSRC1 VSRCX1 VSRCY1 DATA0 DATA",
    "SRC2_BANK": "SRC2 VSRCX2 VSRCY2 DATA1",
    "DST_BANK": "VDST VDSTX VDSTY VDATA",
}


def with_bank(entry: str, name: str) -> str:
    field, kind = re.split("[:+]", entry)[:2]
    bank = next((bank for bank, fields in _BANKS.items() if field in fields.split()), "")
    if not bank or re.fullmatch(r"s\d+|mask", kind) or "ld_scale" in name:
        return entry
    # The constant of these stands where the second source would.
    return f"{entry}+bank={'SRC2_BANK' if 'fmamk' in name and bank == 'SRC1_BANK' else bank}"
