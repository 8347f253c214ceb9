"""`.AMDGPU.config`: pairs of a register's byte address and its value, in one run for each function."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from calview.core.codecs import UNSIGNED
from calview.core.content import Splice
from calview.core.node import Node, Write
from calview.core.text import counted
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section
from calview.formats.elf.sections import SectionNode
from calview.formats.hsa.kernel_code import early_gcn
from calview.formats.hsa.stages import STAGES, Stage
from calview.formats.model.image import KernelPart
from calview.formats.model.pairs import PAIR, Pair, entry_bytes, require_whole_pairs
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.registers import Register

KEY_UNIT = 4
_STAGES = {stage.rsrc1 * KEY_UNIT: stage for stage in STAGES}
# SQ_PGM_RESOURCES of each stage that LLVM compiles for: PS and VS of R600, then PS, VS, GS and LS of Evergreen.
_TERASCALE_RESOURCES = (0x28850, 0x28868, 0x28844, 0x28860, 0x28878, 0x288D4)


class Run(NamedTuple):
    """The pairs of one function."""

    kernel: str | None
    offset: int
    pairs: Sequence[tuple[int, int]]

    @property
    def stage(self) -> Stage | None:
        """For GCN and later."""
        return next((_STAGES[key] for key, _ in self.pairs if key in _STAGES), None)

    @property
    def resources_key(self) -> int | None:
        """For TeraScale."""
        return next((key for key, _ in self.pairs if key in _TERASCALE_RESOURCES), None)


def split_runs(offset: int, pairs: Sequence[tuple[int, int]], kernels: Sequence[str]) -> list[Run]:
    """Nothing separates the runs, but LLVM starts each with the stage's first resource register.

    Where that does not give each function one, they have equal shares, as Mesa assumes. Failing that, no run is named.
    """
    starts = [index for index, (key, _) in enumerate(pairs) if key in _STAGES or key in _TERASCALE_RESOURCES]
    starts = [0, *starts[1:]] if pairs else []
    if pairs and kernels and len(starts) != len(kernels) and not len(pairs) % len(kernels):
        starts = list(range(0, len(pairs), len(pairs) // len(kernels)))
    is_named = len(starts) == len(kernels)
    return [
        Run(kernels[number] if is_named else None, offset + start * PAIR.size, pairs[start:end])
        for number, (start, end) in enumerate(pairwise([*starts, len(pairs)]))
    ]


class ConfigPair(Pair):
    def look_up(self, gpu: Gpu | None) -> Register | None:
        """A GCN file that names no GPU is for gfx6 to gfx9. It is given the names on which those two agree."""
        run = self.parent
        if gpu is not None or not isinstance(run, ConfigRun) or run.run.stage is None:
            return super().look_up(gpu)
        first, last = super().look_up(early_gcn()), super().look_up(find_gpu("gfx9"))
        if first is None or last is None or first.name != last.name:
            return None
        if first.byte_address is None:
            return first
        meanings = {(field.name, field.ranges): field.codec.meaning(1) for field in last.fields}
        fields = tuple(
            field if meanings[field.name, field.ranges] == field.codec.meaning(1) else field._replace(codec=UNSIGNED)
            for field in first.fields
            if (field.name, field.ranges) in meanings
        )
        return first._replace(fields=fields, remark="The file names no GPU. This is what gfx6 and gfx9 have in common.")


def _appended(holder: Node, text: str) -> Splice:
    return Splice(holder.end, 0, entry_bytes(holder, text, KEY_UNIT))


class ConfigRun(KernelPart):
    about = "The register values of one function."
    is_elastic = True

    def __init__(self, parent: Node, run: Run) -> None:
        super().__init__(
            parent, f"{run.kernel}.config" if run.kernel else "run", run.offset, len(run.pairs) * PAIR.size
        )
        self.run = run
        self.kernel_name = run.kernel

    @property
    def summary(self) -> str:
        return counted(len(self.run.pairs), "pair")

    def decode(self) -> Iterable[Node]:
        for index, (key, _) in enumerate(self.run.pairs):
            yield ConfigPair(self, self.offset + index * PAIR.size, key, KEY_UNIT)

    def pair(self, key: int) -> Node | None:
        """Of two with one key the last counts, as it does for Mesa."""
        return next((child for child in reversed(self.children) if child.key == key), None)

    def insert(self, text: str) -> Sequence[Write]:
        return [Write(self, [_appended(self, text)])]


class ConfigSection(SectionNode):
    about = "The values that the driver writes to registers, keyed by byte address, for each function in turn."
    is_elastic = True

    def __init__(self, parent: Node, elf: ElfImage, section: Section, runs: Callable[[], Iterable[Run]]) -> None:
        super().__init__(parent, elf, section)
        self._runs = runs

    @property
    def summary(self) -> str:
        return counted(self.size // PAIR.size, "pair")

    def decode(self) -> Iterable[Node]:
        yield from (ConfigRun(self, run) for run in self._runs())
        require_whole_pairs(self.offset, self.size)

    def insert(self, text: str) -> Sequence[Write]:
        require_whole_pairs(self.offset, self.size)
        return [Write(self, [_appended(self, text)])]
