"""The code objects in a file, and which of them a given GPU can load."""

from collections.abc import Iterator, Sequence

from calview import api
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.gpu.targets import Target, parse_target
from calview.reports.folder import pieces_of
from calview.reports.targets import Inventory, TargetRow, surroundings
from calview.tui.dialogs.streaming_list import OnChoose, StreamingList
from calview.tui.drawing.text_layout import Piece, cut_start
from calview.tui.jobs import Job

_TARGET_WIDTH, _FORMAT_WIDTH = 24, 14


class TargetList(StreamingList[TargetRow]):
    noun = "code object"
    filters_as_typed = True

    def __init__(self, document: Document, on_choose: OnChoose) -> None:
        super().__init__("Targets", document, on_choose, field="For GPU")
        self.filter.placeholder = "type yours, such as gfx1031 or gfx90a:xnack-"
        self._inventory = Inventory("", "")
        self._summary = self._verdict = ""
        self._device: Target | None = None
        self._judging: Job[Inventory] | None = None
        self._faulty: set[str] = set()

    def survey(self, root: Node) -> Iterator[TargetRow | None]:
        inventory = self._inventory
        for node in surroundings(root):
            self.passing(node)
            listed = len(inventory.rows)
            inventory.add(node)
            yield inventory.rows[-1] if len(inventory.rows) > listed else None

    def kept(self, items: Sequence[TargetRow]) -> Sequence[TargetRow]:
        """Nothing is hidden: typing a GPU marks what it can load."""
        try:
            self._judge(parse_target(self.filter.value) if self.filter.value.strip() else None)
        except CalviewError as error:
            self._judge(None)
            self._verdict = str(error)
        return items

    def _judge(self, device: Target | None) -> None:
        if device is not None and device == self._device:
            return
        if self._judging:
            self._judging.stop()
        self._device, self._faulty = device, set()
        self._verdict = f"Checking the code for {device}…" if device else ""
        if device:
            self._judging = Job(self._judged(device), self.update)
            self._judging.start(self)

    def _judged(self, device: Target) -> Iterator[None]:
        inventory = Inventory("", "", devices=[device])
        for root, share_done in pieces_of(self.document):
            if share_done:
                self._verdict = f"Checking the code for {device}… {share_done:.0%}"
            for node in surroundings(root) if root else ():
                inventory.add(node)
                yield None
            yield None
        self._faulty = {row.path for row in inventory.rows if row.fault}
        nouns = ("file or bundle", "files and bundles") if api.image_of(self.document).is_folder else ("bundle",)
        self._verdict = " ".join([_verdict_on(inventory, device, nouns), *inventory.remarks])

    def line(self, item: TargetRow, width: int) -> Sequence[Piece]:
        sign = ("  ", "")
        if self._device:
            sign = ("✓ ", "good") if item.runs_on(self._device) and item.path not in self._faulty else ("✗ ", "dim")
        target = f"{', '.join(item.target_ids) or 'unknown'} ".ljust(_TARGET_WIDTH)
        kind = f"{item.format} ".ljust(_FORMAT_WIDTH)
        return [sign, (target, "bold"), (kind, ""), (cut_start(item.path, width - len(target) - len(kind) - 2), "dim")]

    def footnote(self, item: TargetRow) -> str:
        if not (self._summary or self.job.is_running):
            self._summary = self._inventory.summary
        return self._verdict or self._summary

    def when_empty(self) -> str:
        return ("" if self.job.is_running else api.image_of(self.document).notice) or super().when_empty()

    def choose(self, item: TargetRow) -> None:
        self.go_to(item.path)


def _verdict_on(inventory: Inventory, device: Target, nouns: Sequence[str]) -> str:
    gaps, bundles = inventory.gaps(device), len(inventory.bundles)
    if not gaps:
        return f"✓ {device} finds code that it can load{f' in every {nouns[0]}' if bundles > 1 else ''}."
    gap = max(gaps, key=lambda gap: gap.is_certain)
    answer = f"✗ {device} finds nothing to load" if gap.is_certain else f"? calview can't tell what {device} finds"
    where = f" in {len(gaps)} of {counted(bundles, *nouns)}. {gap.path}" if bundles > 1 else ". The file"
    return f"{answer}{where} {gap.reason}."
