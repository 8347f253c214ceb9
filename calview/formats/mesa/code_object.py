"""What LLVM writes for Mesa, or for no operating system: an unlinked file with `.AMDGPU.config`."""

from collections.abc import Mapping
from functools import cached_property

from calview.core.errors import DecodeError
from calview.core.node import Node
from calview.formats.code.sections import is_global
from calview.formats.elf.rows import Placed, Section
from calview.formats.hsa.early_code_object import EarlyCodeObject
from calview.formats.hsa.early_kernel import Entry
from calview.formats.mesa.config import ConfigSection, Run, split_runs
from calview.formats.mesa.kernel import MesaKernel, is_helper, run_usage, unscaled_fields
from calview.formats.model.image import CHOOSE_A_GPU
from calview.formats.model.pairs import read_pairs
from calview.formats.model.usage import Usage
from calview.formats.probes import CONFIG_SECTION


class MesaCodeObject(EarlyCodeObject):
    about = "Shaders or kernels as LLVM compiles them for Mesa: code, and register values for each function."
    kernel_class = MesaKernel

    @property
    def format(self) -> str:
        return "Mesa3D"

    @property
    def is_for_hsa(self) -> bool:
        return False

    @property
    def notice(self) -> str:
        try:
            is_gcn = any(run.stage for run in self.runs)
        except DecodeError:
            is_gcn = False
        if is_gcn and self.gpu is None:
            return f"The file is for GCN but does not say which GPU, so its code is raw words: {CHOOSE_A_GPU}."
        return super().notice

    def is_function(self, placed: Placed) -> bool:
        """Before 2016 a function's symbol had no type, and Mesa takes every global one for a function."""
        return is_global(placed) or super().is_function(placed)

    def is_kernel(self, placed: Placed) -> bool:
        return True

    @cached_property
    def config(self) -> Section | None:
        return self.tables.section_named(CONFIG_SECTION)

    @cached_property
    def runs(self) -> list[Run]:
        if self.config is None:
            return []
        pairs = read_pairs(self.tables.read(self.config.offset, self.config.size))
        return split_runs(self.config.offset, pairs, [entry.name for entry in self.entries])

    @cached_property
    def _runs_by_kernel(self) -> dict[str | None, Run]:
        return {run.kernel: run for run in reversed(self.runs)}

    @cached_property
    def kernel_entries(self) -> list[Entry]:
        helpers = {name for name, run in self._runs_by_kernel.items() if is_helper(run)}
        return [entry for entry in self.entries if entry.header or entry.name not in helpers]

    def unscaled_amounts(self) -> Mapping[str, Mapping[str, int]]:
        runs = ((entry.name, self._runs_by_kernel.get(entry.name)) for entry in self.kernel_entries if not entry.header)
        return {name: unscaled_fields(self.gpu, run) for name, run in runs if run}

    def usage_of(self, entry: Entry) -> Usage:
        usage, run = super().usage_of(entry), self._runs_by_kernel.get(entry.name)
        return run_usage(usage, self.gpu, run) if run else usage

    def section_node(self, parent: Node, section: Section) -> Node:
        if section is self.config:
            return ConfigSection(parent, self, section, lambda: self.runs)
        return super().section_node(parent, section)
