"""Every name that calview has for the GPU at the cursor."""

from collections.abc import Callable, Sequence
from functools import partial

from calview.core.text import counted
from calview.reports.names.catalogue import Named
from calview.reports.names.headers import Language
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.lists import ListDialog
from calview.tui.drawing.text_layout import Piece, spread


class NameList(ListDialog[Named]):
    verb = "details"
    has_footnote = True

    def __init__(
        self,
        heading: str,
        catalogue: Sequence[Named],
        read: Callable[[Named], object],
        export: Callable[[Sequence[Named], Language], object],
    ) -> None:
        super().__init__(heading, full=True)
        self._catalogue, self._read, self._export = catalogue, read, export

    def all_items(self) -> Sequence[Named]:
        return self._catalogue

    def kept(self, items: Sequence[Named]) -> Sequence[Named]:
        words = self.filter.value.split()
        return [named for named in items if all(map(named.matches, words))]

    def update(self) -> None:
        shown = f"{len(self.list.items):,} of " if self.filter.value else ""
        self.body.detail = shown + counted(len(self._catalogue), "name")
        super().update()

    def line(self, item: Named, width: int) -> Sequence[Piece]:
        sureness = (f" {item.origin.confidence:<10}", "dim" if item.origin.confidence == "vendor" else "accent")
        return spread(
            [(f"{item.spelt_number:>8}  ", "value"), (item.name, "")], [(f" {item.kind:<10}", "dim"), sureness], width
        )

    def footnote(self, item: Named) -> str:
        inside = [one.field.name for one in item.fields] or [value.name for value in item.values]
        return f"{item.about}\n{'Fields' if item.fields else 'Values'}: {', '.join(inside)}" if inside else item.about

    def choose(self, item: Named) -> None:
        self._read(item)

    def extra_actions(self) -> Sequence[Action]:
        def export(language: Language) -> Callable[[], object]:
            return partial(self.close, partial(self._export, self.list.items, language))

        return [
            Action("c", "C header", export("c")),
            Action("p", "Python", export("python")),
            Action("J", "JSON", export("json")),
        ]
