"""The large HIP library that the benchmark works on, and the parts of it that it picks."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from measuring import run

import calview
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject


class Library:
    """The kernel is the last one of the code object that lies three quarters of the way through."""

    def __init__(self, path):
        self.path = path
        objects = list(find_all(calview.open(path).root, CodeObject))
        holder = next(one for one in objects[len(objects) * 3 // 4 :] if one.usages())
        kernel = holder.child("kernels").children[-1]
        self.kernel, self.kernel_path, self.target = kernel.name, kernel.path, str(holder.target)
        self.holder, self.largest = Path("holder.co"), Path("largest.co")
        self.holder.write_bytes(holder.data)
        self.largest.write_bytes(max(objects, key=lambda one: one.size).data)

    @contextmanager
    def extracted(self):
        """What LLVM's extraction costs, and the code objects that it wrote beside its input."""
        folder = Path("extracted")
        folder.mkdir()
        (folder / "library").symlink_to(self.path)
        cost = run("llvm-objdump-22", "--offloading", "library", cwd=folder)
        yield cost, sorted(folder.glob("*amdgcn*"))
        shutil.rmtree(folder)


def code_objects_of(path):
    """Each as a file, for LLVM."""
    objects = find_all(calview.open(path).root, CodeObject)
    files = {Path(f"{path.name}.{number}.co"): one.data for number, one in enumerate(objects)}
    for file, data in files.items():
        file.write_bytes(data)
    return list(files)
