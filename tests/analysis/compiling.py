"""kernels.cl as LLVM compiles it, with what LLVM itself knows of the result."""

import json
import re
import tempfile
from functools import cache
from pathlib import Path

import calview
from calview.core.walking import find_all
from calview.formats.code.gcn import GcnCode
from tests.support import run

SOURCE = Path(__file__).with_name("kernels.cl")
GPUS = ["gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]
GPUS += ["gfx1250"]
SHORT_REACH = "-amdgpu-s-branch-bits=5"
"""Makes nearly every branch a long one."""
_FOLDER = tempfile.TemporaryDirectory()


@cache
def llvm_ir(gpu, *flags):
    options = ("-x", "cl", "-cl-std=CL2.0", "-O2", "-nogpulib", "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", *flags)
    return run("clang-22", *options, "-S", "-emit-llvm", SOURCE, "-o", "-")


@cache
def for_gfx1250(gpu="gfx1250"):
    """The assembly of gfx1250.cl."""
    options = ("-cl-std=CL2.0", "-O2", "-nogpulib", "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}")
    return run("clang-22", *options, "-S", SOURCE.with_name("gfx1250.cl"), "-o", "-")


@cache
def llc(gpu, *flags):
    return run("llc-22", f"-mcpu={gpu}", "-relocation-model=pic", *flags, "-o", "-", input=llvm_ir(gpu))


def new_file(suffix):
    return Path(tempfile.mkdtemp(dir=_FOLDER.name), f"kernels{suffix}")


def linked(unlinked):
    run("ld.lld-22", "-shared", unlinked, "-o", unlinked.with_suffix(".hsaco"))
    return unlinked.with_suffix(".hsaco")


@cache
def compiled(gpu, *flags, clang=(), link=True):
    path = new_file(".o")
    run(
        "llc-22",
        f"-mcpu={gpu}",
        "-relocation-model=pic",
        "-filetype=obj",
        *flags,
        "-o",
        path,
        input=llvm_ir(gpu, *clang),
    )
    return linked(path) if link else path


def from_assembly(gpu, text, *, link=True):
    path = new_file(".o")
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-filetype=obj", "-o", path, input=text)
    return linked(path) if link else path


def functions_in(path):
    listings = find_all(calview.open(path).root, GcnCode)
    return {code.name: code.function() for code in listings if not code.is_minor}


def address_map(gpu, *flags):
    """The file, and by function each block's address, size and successors, in the order of the code."""
    path = compiled(gpu, "-basic-block-address-map", "-pgo-analysis-map=br-prob", *flags)
    listed = json.loads(run("llvm-readobj-22", "--bb-addr-map", "--elf-output-style=JSON", path))[0]["BBAddrMap"]
    functions = {}
    for function in (entry["Function"] for entry in listed):
        entries = function["BB Ranges"][0]["BB Entries"]
        analyses = function["PGO analyses"]["PGO BB entries"]
        starts = {entry["ID"]: entry["Offset"] for entry in entries}
        functions[function["Name"]] = [
            (entry["Offset"], entry["Size"], [starts[successor["ID"]] for successor in analysis["Successors"]])
            for entry, analysis in zip(entries, analyses, strict=True)
        ]
    return path, functions


def machine_blocks(gpu, *flags):
    """By function, the text of each block of the machine IR, in the order of the code."""
    documents = re.findall(
        r"^name: +(\S+)$.*?^body: +\|\n(.*?)^\.\.\.", llc(gpu, "-stop-after=branch-relaxation", *flags), re.M | re.S
    )
    return {name: re.split(r"^  (?=bb\.\d+)", body, flags=re.M)[1:] for name, body in documents}
