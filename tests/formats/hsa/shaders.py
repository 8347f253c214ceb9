"""Two shaders called `comp`. Given the amounts of the hungry one, the modest one must get its registers too."""

import calview
from tests.support import run

MODEST = "define amdgpu_cs void @comp() {\n  ret void\n}\n"
HUNGRY = """
@tile = addrspace(3) global [1000 x i32] poison
define amdgpu_cs void @comp(i32 %index) {
  %stack = alloca [25 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %index
  store volatile i32 1, ptr addrspace(5) %slot
  store volatile i32 1, ptr addrspace(3) @tile
  call void asm sideeffect "", "~{v36}"()
  ret void
}
"""


def compiled(source, triple, options, path):
    run("llc-22", f"-mtriple={triple}", *options.split(), "-filetype=obj", "-o", path, input=source)
    return calview.open(path)
