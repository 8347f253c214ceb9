"""Choosing the GPU whose names apply."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from calview.gpu.processors import Gpu, all_gpus, family_gpus, gpu_by_name
from calview.tui.dialogs.lists import ListDialog
from calview.tui.drawing.text_layout import Piece


class Option(NamedTuple):
    name: str
    detail: str
    gpu: Gpu | None


class GpuPicker(ListDialog[Option]):
    verb = "choose"
    filters_as_typed = True

    def __init__(self, chosen: Callable[[Gpu | None], object]) -> None:
        super().__init__("Which GPU should name the registers?", field="GPU")
        self.body.detail = "the file is not changed"
        self._chosen = chosen
        families = (
            Option(gpu.name, f"the {gpu.family_label} family", gpu) for gpu in family_gpus() if gpu.mach is None
        )
        chips = (Option(gpu.name, ", ".join((gpu.family_label, *gpu.aliases)), gpu) for gpu in all_gpus())
        self._options = [Option("as the file says", "", None), *families, *chips]

    def all_items(self) -> Sequence[Option]:
        return self._options

    def kept(self, items: Sequence[Option]) -> Sequence[Option]:
        """A whole name comes first, whatever else contains it."""
        exact = gpu_by_name(self.filter.value)
        first = [item._replace(gpu=exact) for item in items if exact and item.gpu == exact]
        return first + [item for item in super().kept(items) if exact is None or item.gpu != exact]

    def line(self, item: Option, width: int) -> Sequence[Piece]:
        return [(item.name.ljust(20), "bold"), (item.detail, "dim")]

    def choose(self, item: Option) -> None:
        self.close(partial(self._chosen, item.gpu))
