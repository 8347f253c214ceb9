"""The code objects in a file, and which of them a given GPU can load."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from calview import api
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.formats.image import Image
from calview.gpu.targets import Target, parse_target
from calview.reports.targets import Inventory, TargetRow, damage_at, is_device_code, surroundings, target_row
from calview.tui.dialogs.surveys import Survey
from calview.tui.lines import Piece, cut_start

if TYPE_CHECKING:
    from calview.tui.screen import Explorer

_TARGET_WIDTH, _FORMAT_WIDTH = 24, 14


class TargetList(Survey[TargetRow]):
    noun = "code object"
    filters_as_typed = True

    def __init__(self, explorer: "Explorer") -> None:
        super().__init__("Targets", explorer, field="For GPU")
        self.filter.placeholder = "type yours, such as gfx1031 or gfx90a:xnack-"
        self._inventory: Inventory | None = None
        self._device: Target | None = None
        self._verdict = ""

    def survey(self, root: Node) -> Iterator[TargetRow | None]:
        for node in surroundings(root):
            self.passing(node)
            if isinstance(node, Image) and is_device_code(node):
                yield target_row(node, is_whole=not damage_at(node))
            yield None
        self._inventory = Inventory(root.name, "", surroundings(root))

    def kept(self, items: Sequence[TargetRow]) -> Sequence[TargetRow]:
        """Nothing is hidden: typing a GPU marks what it can load."""
        self._device, self._verdict = None, self._inventory.summary if self._inventory else ""
        try:
            self._device = parse_target(self.filter.value) if self.filter.value.strip() else None
        except CalviewError as error:
            self._verdict = str(error)
        if self._device and self._inventory:
            gaps, bundles = self._inventory.gaps(self._device), len(self._inventory.bundles)
            self._verdict = f"✓ {self._device} finds code that it can load{' in every bundle' * (bundles > 1)}."
            if gaps:
                where = (
                    f" in {len(gaps)} of {counted(bundles, 'bundle')}. {gaps[0].path}" if bundles > 1 else ". The file"
                )
                self._verdict = f"✗ {self._device} finds nothing to load{where} {gaps[0].reason}."
        return items

    def line(self, item: TargetRow, width: int) -> Sequence[Piece]:
        sign = ("  ", "") if self._device is None else ("✓ ", "good") if item.runs_on(self._device) else ("✗ ", "dim")
        target, kind = (
            f"{', '.join(item.target_ids) or 'unknown'} ".ljust(_TARGET_WIDTH),
            f"{item.format} ".ljust(_FORMAT_WIDTH),
        )
        return [sign, (target, "bold"), (kind, ""), (cut_start(item.path, width - len(target) - len(kind) - 2), "dim")]

    def footnote(self, item: TargetRow) -> str:
        return self._verdict

    def when_empty(self) -> str:
        return ("" if self.job.is_running else api.image_of(self.explorer.document).notice) or super().when_empty()

    def choose(self, item: TargetRow) -> None:
        self.go_to(item.path)
