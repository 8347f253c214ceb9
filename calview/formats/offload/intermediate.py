"""Device code that is not yet machine code. It is labelled, and left as bytes."""

from collections.abc import Iterable

from calview.core.leaves import Blob
from calview.core.node import Node
from calview.formats.model.image import Image
from calview.formats.offload.entries import entry_name_of

# LLVM ends a module with its string table, in which the triple follows the symbols' names.
_TAIL_SEARCHED = 1 << 20


class Intermediate(Image):
    is_elastic = True
    outcome: str
    """When it becomes machine code."""

    @property
    def is_gpu_file(self) -> bool:
        if entry := entry_name_of(self):
            return not entry.is_host
        size = min(self.size, _TAIL_SEARCHED)
        return b"amdgcn-" in self.source.content.read(self.end - size, size)

    def traits(self) -> Iterable[str]:
        entry = entry_name_of(self)
        return [entry.target_id] if entry else []

    @property
    def notice(self) -> str:
        return f"This is {self.format}, which has not been compiled to machine code, so it is shown as bytes."

    def decode(self) -> Iterable[Node]:
        blob = Blob(self, "bytes", self.offset, self.size, self.about)
        blob.resizable = True
        yield blob


class Bitcode(Intermediate):
    outcome = "Bitcode becomes machine code when the program is linked, as with -fgpu-rdc."
    about = f"LLVM bitcode. {outcome}"

    @property
    def caveat(self) -> str:
        return "bitcode, which must be linked into machine code before it loads" if self.is_gpu_file else ""

    @property
    def format(self) -> str:
        return "LLVM bitcode"


class SpirV(Intermediate):
    outcome = "A runtime that supports SPIR-V compiles it for whichever GPU it finds."
    about = f"SPIR-V. {outcome}"

    @property
    def format(self) -> str:
        return "SPIR-V"
