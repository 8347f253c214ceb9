"""Seeded mutations of each kind of text that calview reads. `python -m tests.fuzzing --text` runs a long campaign."""

import json
import random
import re
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import pytest

import calview
from calview.core.node import INTERNAL_ERROR
from calview.core.toml_files import TomlFile
from calview.core.walking import find_all, walk
from calview.formats.model.listing import Code
from calview.gpu.names import Names
from calview.gpu.processors import find_gpu
from calview.reports import kernels
from calview.reports.check import check_document
from calview.reports.encoding import encode_text
from calview.reports.pasted import parse_code
from calview.reports.patch import apply_patch, make_patch
from calview.reports.registers import register_row, register_values
from calview.reports.source_text import assemble_into, source_of
from calview.reports.specs import build_image, spec_text
from tests.isa.il.test_assembler import BY_HAND
from tests.packages import zipped
from tests.recipes import assembled
from tests.trees import bytes_of, open_data

EXAMPLES = Path(__file__).parent.parent / "examples"
_SPEC_WITH_IL = Path(__file__).parent / "formats" / "cal" / "spec" / "samples" / "gcn-v2.toml"
_TOKEN = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_NUMBERS = ("0", "-1", "00", "09", "256", "65536", "0x", "0xFFFFFFFF", "4294967296", "1e999", "nan", "-0.0", "1_0")
_WORDS = (
    *"[](){}:;,.=-+*/|@#%\\\"'<>\n\r\t\0",
    *("", "²", "٣", "é", "İ", "\x1b[2J", "\u2028", "\ufeff", "//", "/*", "null", "true", "[]", "{}"),
    *("9" * 5000, "x" * 5000, "(" * 2000, "[" * 2000, "-" * 2000, " " * 5000, "1<<9999999", "1/0"),
)
_GPUS = ("tahiti", "fiji", "gfx906", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250")
# What the demos' code lacks.
_GCN = """
top: s_waitcnt vmcnt(0) lgkmcnt(0)
  s_sendmsg sendmsg(MSG_INTERRUPT)
  s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 4)
  v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf
  v_add_f32_sdwa v0, v1, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:DWORD
  v_fma_f32 v0, -|v1|, 0.5, abs(v2) clamp mul:2
  v_pk_add_f16 v0, v1, v2 op_sel:[1,0] neg_lo:[0,1]
  v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v2, v4
  v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, a[0:15] cbsz:1
  ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,0,1,2,3)
  buffer_load_dword v1, v2, s[4:7], 0 offen offset:16 glc
  tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_FMT_32_FLOAT]
  image_sample v[0:3], v[0:1], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
  exp mrt0 v0, v1, off, off done vm
  s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
  s_add_u32 s4, s4, top@rel32@lo+4
  s_mov_b32 s0, (3 + 4) << 2 // 000000001000: BE800080
.p2align 4
.fill 3, 4, 0xBF800000
.long 0xBF810000
.LBB0_1: s_cbranch_scc0 .LBB0_1
"""
_LISTING = """; pairs
0x80001000 0x00000002
{0x00002E13, 0x00000098},
80001041 = 3
COMPUTE_PGM_RSRC1: 0x00AC0041  # a comment
.long 0x2e12, 17
0x80001042,\t12
"""
_TRITON = {"name": "k", "shared": 1024, "num_warps": 4, "warp_size": 64, "target": {"arch": "gfx90a", "warp_size": 64}}


def mutate(text, chance):
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        is_by_line = chance.random() < 0.25
        parts = (text.splitlines(keepends=True) if is_by_line else _TOKEN.findall(text)) or [""]
        at = chance.choice([index for index, part in enumerate(parts) if part.strip()] or [0])
        part, other = parts[at], chance.choice(parts)
        changes = ["", other, part + other, other + part, part * 2, part[: len(part) // 2], part.swapcase()]
        if not is_by_line:
            changes += [chance.choice(_WORDS), part + chance.choice(_WORDS), chance.choice(_NUMBERS)]
            changes += [re.sub(r"\d+", chance.choice(_NUMBERS), part)] * 3
        parts[at] = chance.choice(changes)
        text = "".join(parts[: at + 1] if chance.random() < 0.05 else parts)
    return text


def _require_no_bug(root):
    for node in walk(root, lambda node: not node.is_view):
        assert INTERNAL_ERROR not in (node.error or ""), f"{node.path}: {node.error}"
    for finding in filter(None, check_document(root)):
        assert INTERNAL_ERROR not in finding.message, finding


def _edit(data, change):
    """A refusal changes nothing. Whatever is taken leaves a file that still decodes, and is one step to undo."""
    document = open_data(data)
    with suppress(calview.CalviewError):
        change(document)
        damage = [node.error for node in walk(document.root, lambda node: not node.is_bulk) if node.error]
        assert not any(INTERNAL_ERROR in error for error in damage), damage
        document.undo()
    assert bytes_of(document) == data


def _encode(gpu, text, chance, *, is_il=False):
    data, rows = encode_text(text, find_gpu(gpu or chance.choice(_GPUS)), is_il=is_il)
    assert all(data[offset : offset + len(code)] == code for offset, code, _ in rows)


def _assemble(data, path, text, chance):
    _edit(data, lambda document: assemble_into(document, text, [document.node(path)]))


def _retype(data, path, text, chance):
    def change(document):
        row = chance.choice(document.node(path).children)
        chance.choice((document.set, document.insert))(row, text)

    _edit(data, change)


def _apply(data, text, chance):
    _edit(data, lambda document: apply_patch(document, text, rename_registers=chance.random() < 0.3))


def _build(text, chance):
    image = build_image(TomlFile("spec.toml", text.encode()), EXAMPLES, Names(), None).image
    _require_no_bug(open_data(image).root)


def _paste(text, chance):
    data = text.encode(chance.choice(("utf-8", "utf-8", "utf-16")))
    root = open_data(data, gpu=find_gpu(chance.choice(("tahiti", "rv770", "gfx1100")))).root
    assert root.summary and root.notice is not None
    _require_no_bug(root)
    if pairs := [register_row(node) and node.path for node in register_values(root)]:
        document = open_data(data, gpu=root.gpu)
        document.set(chance.choice(pairs), 7)
        document.undo()
        assert bytes_of(document) == data


def _launch(code_object, text, chance):
    """Nothing in the JSON may cost the kernel its row."""
    root = open_data(zipped({"k.hsaco": code_object, "k.json": text})).root
    rows, problems = kernels.rows_under(root, kernels.Query())
    assert len(rows) == 1 and not problems


def _patches(data, listings):
    """Each kind of part: a value, entries, code, and raw bytes."""
    document = open_data(data)
    for code in listings:
        rows = document.node(code.path).children
        with suppress(calview.CalviewError):
            document.insert(rows[2], rows[2].text)
    edits = (("set", "saxpy/vgprs", "64"), ("insert", "saxpy/.name", ".new=[1, 2]"), ("set", ".comment/@1:2", "4142"))
    edits += (("insert", "proginfo", "0x80001234=7"), ("set", "NUM_GPRS", "9"))
    for action, selector, value in edits:
        with suppress(calview.CalviewError):
            getattr(document, action)(selector, value)
    return make_patch(document)


@cache
def samples():
    """By the parser's name, a list of a sound text and the function that takes it."""
    found = {name: [] for name in ("gcn", "terascale", "il", "patch", "spec")}
    files = [bytes_of(calview.open(name)) for name in ("demo:hsa", "demo:cal", "demo:unknown")]
    for spec in [*sorted(EXAMPLES.glob("*.toml")), _SPEC_WITH_IL]:
        found["spec"].append((spec.read_text(), _build))
        files.append(build_image(TomlFile.read(spec), EXAMPLES, Names(), None).image)
    for data in files:
        root = open_data(data).root
        listings = [code for code in find_all(root, Code) if len(code.children) > 2 and not code.is_minor]
        for code in listings:
            text, is_il = source_of(code), code.isa == "il"
            found[code.isa] += [(text, partial(_assemble, data, code.path))]
            found[code.isa] += [(text, partial(_encode, root.gpu.name, is_il=is_il))]
            found[code.isa] += [(row.text, partial(_retype, data, code.path)) for row in code.children[:12:3]]
        with suppress(calview.CalviewError):
            found["patch"].append((_patches(data, listings), partial(_apply, data)))
        with suppress(calview.CalviewError):
            found["spec"].append((spec_text([root], as_source=True)[0], _build))
    found["gcn"] += [(line, partial(_encode, None)) for line in _GCN.strip().splitlines()]
    found["il"] += [(text, partial(_encode, "tahiti", is_il=True)) for text in (BY_HAND, *BY_HAND.splitlines())]
    found["listing"] = [(_LISTING, _paste)]
    found["words"] = [("BF8C0070 0x7E000280, bf810000\n[0x00,0x00,0x81,0xbf]", lambda text, _: parse_code(text))]
    with suppress(pytest.skip.Exception), tempfile.TemporaryDirectory() as folder:
        code_object = assembled(Path(folder), "gfx90a").read_bytes()
        found["triton"] = [(json.dumps(_TRITON, indent=1), partial(_launch, code_object))]
    return found


def exercise(seed):
    chance = random.Random(seed)
    # The short texts of a kind outnumber its whole programs, which are what is most often drawn.
    choices = chance.choice(list(samples().values()))
    ((text, take),) = chance.choices(choices, [len(text) ** 0.5 for text, _ in choices])
    try:
        take(mutate(text, chance), chance)
    except calview.CalviewError as error:
        assert str(error) and INTERNAL_ERROR not in str(error), error
