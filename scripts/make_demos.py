"""Make the files behind the demos from their specs and source in calview/demo. Needs clang-22 and lld-22."""

import subprocess
import tempfile
from pathlib import Path

import calview

DEMO = Path(__file__).parent.parent / "calview" / "demo"
FLAGS = "-x cl -cl-std=CL2.0 -cl-kernel-arg-info -w -O2 -nogpulib --target=amdgcn-amd-amdhsa -mcpu=gfx90a:xnack-"

for spec in DEMO.glob("*.toml"):
    spec.with_suffix(".elf").write_bytes(calview.build(spec))

with tempfile.TemporaryDirectory() as folder:
    unlinked = Path(folder) / "kernels.o"
    # This drops the callable copy that clang makes of each kernel.
    options = ["-mllvm", "-amdgpu-internalize-symbols", "-mcode-object-version=5"]
    subprocess.run(["clang-22", *FLAGS.split(), *options, "-c", "kernels.cl", "-o", unlinked], check=True, cwd=DEMO)
    subprocess.run(["ld.lld-22", "-shared", unlinked, "-o", DEMO / "kernels.hsaco"], check=True)
(DEMO / "kernels.hsaco").chmod(0o644)
