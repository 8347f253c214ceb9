"""Test files made with LLVM when first asked for, and kept until the tests end.

`recipe("v5.hsaco")` gives the path. Copy a file before changing it in place.

The OpenCL files have the kernels `bump`, which uses LDS and a constant table, and `fill`. `z.o` has `zero`.
The graphics files have the shaders `vert`, `frag` and `comp`, and the Mesa kernels are called `put`.
"""

import atexit
import hashlib
import json
import os
import shutil
import struct
import tempfile
import zlib
from functools import cache
from pathlib import Path

from tests.packages import kpack, offload_binary
from tests.support import run

_SHADERS = """
define amdgpu_vs float @vert(float %position) {
  %scaled = fmul float %position, 3.0
  ret float %scaled
}
define amdgpu_ps float @frag(float %colour) {
  %brighter = fadd float %colour, 1.0
  ret float %brighter
}
define amdgpu_cs void @comp(ptr addrspace(1) inreg %target, i32 %value) {
  store i32 %value, ptr addrspace(1) %target
  ret void
}
"""
SOURCES = {
    "k.cl": """
__constant int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__kernel void bump(__global int *values, int amount) {
  __local int shared[64];
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  shared[lane % 64] = primes[values[lane] & 7];
  __builtin_amdgcn_s_barrier();
  values[lane] = amount + ((volatile __local int *)shared)[(lane + 1) % 64];
}

__kernel void fill(__global float *values, float value) { values[__builtin_amdgcn_workitem_id_x()] = value; }
""",
    "z.cl": "__kernel void zero(__global int *target) { *target = 0; }\n",
    "s.ll": _SHADERS,
    # One more register, 0x2e07, and its value.
    "legacy.ll": _SHADERS + "!amdgpu.pal.metadata = !{!0}\n!0 = !{i32 11783, i32 64}\n",
    # MessagePack for {"amdpal.version": [3, 0]}.
    "pal3.ll": _SHADERS + '!amdgpu.pal.metadata.msgpack = !{!0}\n!0 = !{!"\\81\\AEamdpal.version\\92\\03\\00"}\n',
    # Addresses that mean different registers on different generations.
    "regs.s": """
.text
_amdgpu_cs_main:
  s_endpgm
.amdgpu_pal_metadata
---
amdpal.version: [2, 6]
amdpal.pipelines:
  - .registers: {0x2c45: 1, 0x2e25: 2, 0x2e2a: 3, 0xa210: 4, 0xc258: 5}
...
.end_amdgpu_pal_metadata
""",
    "r.ll": """
define amdgpu_kernel void @put(ptr addrspace(1) %target, i32 %value) {
  store i32 %value, ptr addrspace(1) %target
  ret void
}
""",
    "p.ll": "define amdgpu_ps void @frag() {\n  ret void\n}\n",
    "a.hip": """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((global)) void NAME(int *counts) { counts[__builtin_amdgcn_workitem_id_x()] += 1; }
""",
    "host.c": "int answer(void) { return 42; }\n",
}

_CL = "-x cl -cl-std=CL2.0 -w -O2 -nogpulib --target=amdgcn-amd-amdhsa -c"
_HIP = "clang-22 -x hip -O2 -fPIC -nogpulib -nogpuinc --offload-arch=gfx906 --offload-arch=gfx1100 -c a.hip"
_WINDOWS_HIP = _HIP.replace("-fPIC", "--target=x86_64-pc-windows-msvc")
_BUNDLE = (
    "clang-offload-bundler-22 --type=o --bundle-align=4096 --input=/dev/null --input=v4.hsaco --input=v5.hsaco "
    "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-,hipv4-amdgcn-amd-amdhsa--gfx1100"
)
_HSA = {
    "v2": (15, "-mcpu=gfx803 -mcode-object-version=2"),
    "v2-bonaire": (15, "-mcpu=bonaire -mcode-object-version=2"),
    "v3": (15, "-mcpu=gfx906 -mcode-object-version=3"),
    "v4": (22, "-mcpu=gfx90a:xnack- -mcode-object-version=4"),
    "v5": (22, "-mcpu=gfx1100 -mcode-object-version=5"),
    "v6": (22, "-mcpu=gfx1201 -mcode-object-version=6"),
    "v6-generic": (22, "-mcpu=gfx11-generic -mcode-object-version=6"),
    "v6-wave64": (22, "-mcpu=gfx1030 -mwavefrontsize64"),
    "v6-preload": (22, "-mcpu=gfx942 -mllvm -amdgpu-kernarg-preload-count=4"),
}
_LLC, _MC = "llc-22 -mtriple=", "llvm-mc-22 -triple="
_COMPILED = {
    "pal-registers.elf": (_LLC, "amdgcn-amd-amdpal", "gfx1030", "s.ll"),
    "pal-legacy.elf": (_LLC, "amdgcn-amd-amdpal", "gfx900", "legacy.ll"),
    "pal-3.elf": (_LLC, "amdgcn-amd-amdpal", "gfx1100", "pal3.ll"),
    "pal-clash-gfx900.elf": (_MC, "amdgcn-amd-amdpal", "gfx900", "regs.s"),
    "pal-clash-gfx1010.elf": (_MC, "amdgcn-amd-amdpal", "gfx1010", "regs.s"),
    "mesa-gfx900.elf": (_LLC, "amdgcn-mesa-mesa3d", "gfx900", "s.ll"),
    "mesa-kernel.elf": (_LLC, "amdgcn-mesa-mesa3d", "tahiti", "r.ll"),
    "noos-kernel.elf": (_LLC, "amdgcn--", "tahiti", "r.ll"),
    "mesa-cypress.elf": (_LLC, "r600-mesa-mesa3d", "cypress", "r.ll"),
    "noos-rv770.elf": (_LLC, "r600--", "rv770", "p.ll"),
}
# A word that names another recipe or a source is made first. OUT is the file itself.
COMMANDS = {
    **{f"{name}.o": f"clang-{llvm} {_CL} k.cl {flags} -o OUT" for name, (llvm, flags) in _HSA.items()},
    **{f"{name}.hsaco": f"ld.lld-{llvm} -shared {name}.o -o OUT" for name, (llvm, _) in _HSA.items()},
    **{
        name: f"{tool}{triple} -mcpu={gpu} -filetype=obj {source} -o OUT"
        for name, (tool, triple, gpu, source) in _COMPILED.items()
    },
    "z.o": f"clang-22 {_CL} z.cl -mcpu=gfx1201 -o OUT",
    "two-notes.hsaco": "ld.lld-22 -shared v6.o z.o -o OUT",
    "build-id.hsaco": "ld.lld-22 -shared --build-id=sha1 v6.o -o OUT",
    "stripped.hsaco": "ld.lld-22 -shared --strip-all v6.o -o OUT",
    "plain.hipfb": f"{_BUNDLE} --output=OUT",
    "ccob3.hipfb": f"{_BUNDLE} --compress --output=OUT",
    "ccob2.hipfb": f"{_BUNDLE} --compress --output=OUT",
    "two.offload": (
        "llvm-offload-binary-22 -o OUT --image=file=v5.o,triple=amdgcn-amd-amdhsa,arch=gfx1100,kind=hip "
        "--image=file=v6.o,triple=amdgcn-amd-amdhsa,arch=gfx1201,kind=openmp"
    ),
    "hip-a.o": f"{_HIP} -DNAME=first -o OUT",
    "hip-b.o": f"{_HIP} -DNAME=second -o OUT",
    "hip-c.o": f"{_HIP} -DNAME=third --offload-compress -o OUT",
    "hip-device.hipfb": f"{_HIP} -DNAME=first --cuda-device-only -o OUT",
    "hip-rdc-old.o": f"{_HIP} -DNAME=first --no-offload-new-driver -fgpu-rdc -o OUT",
    "hip-rdc-new.o": f"{_HIP} -DNAME=first --offload-new-driver -fgpu-rdc -o OUT",
    "hip-host-only.o": f"{_HIP} -DNAME=first --cuda-host-only -o OUT",
    "libhip.so": "ld.lld-22 -shared hip-a.o hip-c.o hip-b.o -o OUT",
    "hip-a.obj": f"{_WINDOWS_HIP} -DNAME=first -o OUT",
    "hip-c.obj": f"{_WINDOWS_HIP} -DNAME=third --offload-compress -o OUT",
    "hip-rdc-old.obj": f"{_WINDOWS_HIP} -DNAME=first --no-offload-new-driver -fgpu-rdc -o OUT",
    "hip-rdc-new.obj": f"{_WINDOWS_HIP} -DNAME=first --offload-new-driver -fgpu-rdc -o OUT",
    "hip.lib": "llvm-lib-22 /out:OUT hip-a.obj hip-c.obj",
    # Its import library would overwrite hip.lib.
    "hip.dll": (
        "lld-link-22 /dll /noimplib /noentry /nodefaultlib /force:unresolved /brepro /out:OUT hip-a.obj hip-c.obj"
    ),
    "host.o": "clang-22 -c host.c -o OUT",
    "libhip.a": "llvm-ar-22 rc --format=gnu OUT host.o hip-a.o v5.o hip-c.o",
    "libhip-bsd.a": "llvm-ar-22 rc --format=bsd OUT host.o hip-a.o v5.o hip-c.o",
    "libhip-thin.a": "llvm-ar-22 rc --thin OUT host.o hip-a.o v5.o hip-c.o",
}
_ENVIRONMENTS = {"ccob2.hipfb": {"COMPRESSED_BUNDLE_FORMAT_VERSION": "2"}}
_UNIFIED = ("gfx90a", "gfx942", "gfx950")


def _first_compressed_version():
    """LLVM 22 reads this version and zlib, but writes neither."""
    plain = recipe("plain.hipfb").read_bytes()
    return b"CCOB" + struct.pack("<HHI", 1, 0, len(plain)) + hashlib.md5(plain).digest()[:8] + zlib.compress(plain)


def _kpack(scheme):
    code_objects = {"gfx90a:xnack-": recipe("v4.hsaco").read_bytes(), "gfx1100": recipe("v5.hsaco").read_bytes()}
    return kpack({"lib/libhip.so#0": code_objects, "lib/libhip.so#1": {"gfx1100": code_objects["gfx1100"]}}, scheme)


def _second_offload_version():
    return offload_binary({"gfx1100": recipe("v5.o").read_bytes(), "gfx1201": recipe("v6.o").read_bytes()})


_MADE_HERE = {
    "ccob1-zlib.hipfb": _first_compressed_version,
    "plain.kpack": lambda: _kpack("none"),
    "zstd.kpack": lambda: _kpack("zstd-per-kernel"),
    "version2.offload": _second_offload_version,
}
NAMES = (*COMMANDS, *_MADE_HERE)


@cache
def _folder():
    folder = Path(tempfile.mkdtemp(prefix="calview-recipes-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def recipe(name):
    path = _folder() / name
    if name in SOURCES:
        path.write_text(SOURCES[name])
    elif name in _MADE_HERE:
        path.write_bytes(_MADE_HERE[name]())
    else:
        for word in COMMANDS[name].replace("=", " ").replace(",", " ").split():
            if word in SOURCES or word in COMMANDS:
                recipe(word)
        environment = os.environ | _ENVIRONMENTS.get(name, {})
        run(*COMMANDS[name].replace("OUT", name).split(), cwd=path.parent, env=environment)
    return path


def assembled(folder, gpu, code="s_nop 0\ns_endpgm", descriptor=(), metadata=(), *, link=True, flags=()):
    """A code object with one kernel, `k`. `descriptor` has .amdhsa_ directives without that prefix."""
    directives = {"next_free_vgpr": 8, "next_free_sgpr": 2} | ({"accum_offset": 8} if gpu[:6] in _UNIFIED else {})
    directives |= dict(descriptor)
    stated = {
        ".name": "k",
        ".symbol": "k.kd",
        ".kernarg_segment_size": 8,
        ".kernarg_segment_align": 8,
        ".group_segment_fixed_size": 0,
        ".private_segment_fixed_size": 0,
        ".max_flat_workgroup_size": 256,
        ".wavefront_size": 32 if gpu.startswith("gfx1") else 64,
        ".sgpr_count": max(directives["next_free_sgpr"], 8),
        ".vgpr_count": directives["next_free_vgpr"],
    }
    source = "\n".join(
        [
            ".text\n.globl k\n.p2align 8\n.type k,@function\nk:",
            code,
            ".Lend: .size k,.Lend-k\n.rodata\n.p2align 6\n.amdhsa_kernel k",
            *(f".amdhsa_{name} {value}" for name, value in directives.items()),
            ".end_amdhsa_kernel\n.amdgpu_metadata\n---",
            json.dumps({"amdhsa.version": [1, 2], "amdhsa.kernels": [stated | dict(metadata)]}),
            "...\n.end_amdgpu_metadata\n",
        ]
    )
    options = ("-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-filetype=obj", *flags)
    run("llvm-mc-22", *options, "-o", folder / "k.o", input=source)
    if link:
        run("ld.lld-22", "-shared", folder / "k.o", "-o", folder / "k.hsaco")
    return folder / ("k.hsaco" if link else "k.o")
