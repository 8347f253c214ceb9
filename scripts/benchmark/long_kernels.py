"""Kernels of any length for gfx942, with nested loops, masked arms, loads and waits."""

import random
from pathlib import Path

from measuring import run

_HEAD = ".text\n.globl long\n.p2align 8\n.type long,@function\nlong:\n"
_TAIL = """s_endpgm
.size long, .-long
.rodata
.p2align 6
.amdhsa_kernel long
.amdhsa_next_free_vgpr 128
.amdhsa_next_free_sgpr 96
.amdhsa_accum_offset 128
.end_amdhsa_kernel
"""


def _arithmetic(chance):
    def register():
        return f"v{chance.randrange(2, 128)}"

    loaded = register()
    yield f"global_load_dword {loaded}, v[0:1], off offset:{4 * chance.randrange(1000)}"
    yield "s_waitcnt vmcnt(0)"
    for _ in range(chance.randrange(4, 20)):
        yield f"v_fma_f32 {register()}, {loaded}, {register()}, {register()}"


def _loop(chance, name, depth):
    yield f"{name}:"
    yield from _arithmetic(chance)
    saved = f"s[{10 + 2 * depth}:{11 + 2 * depth}]"
    yield from ("v_cmp_lt_f32 vcc, 0, v2", f"s_and_saveexec_b64 {saved}, vcc", f"s_cbranch_execz {name}_end")
    yield from _loop(chance, f"{name}_", depth + 1) if depth < 2 else _arithmetic(chance)
    yield from (f"{name}_end:", f"s_or_b64 exec, exec, {saved}", f"s_sub_u32 s{depth}, s{depth}, 1")
    yield f"s_cbranch_scc0 {name}"


def long_kernel(instructions):
    chance, lines, count = random.Random(instructions), [], 0
    while count < instructions:
        loop = list(_loop(chance, f".L{count}", 0))
        lines += loop
        count += sum(not line.endswith(":") for line in loop)
    path = Path(f"long-{instructions}.hsaco")
    Path("long.s").write_text(_HEAD + "\n".join(lines) + "\n" + _TAIL)
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "long.s", "-o", "long.o")
    run("ld.lld-22", "-shared", "long.o", "-o", path)
    return path
