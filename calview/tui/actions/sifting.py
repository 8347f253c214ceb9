"""Showing only some rows of the tree."""

from calview.core.errors import CalviewError
from calview.core.numbers import Number
from calview.formats.model.pairs import PairGroup
from calview.tui.state.folding import Place
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Tool, Workspace

_MOST_ROWS_FILTERED = 20_000


def _require_tree(workspace: Workspace, shell: Shell) -> None:
    if shell.scope is not None:
        raise CalviewError(f"This is for the tree, to which {workspace.key_of('cancel')} returns.")


def _show_anew(workspace: Workspace) -> None:
    workspace.put_cursor(workspace.folding.nearest_shown(workspace.place) or workspace.place)
    workspace.overlays_changed()


def toggle_zeros(workspace: Workspace, shell: Shell) -> None:
    _require_tree(workspace, shell)
    folding = workspace.folding
    folding.hides_zeros = not folding.hides_zeros
    folding.sift()
    _show_anew(workspace)
    key = workspace.key_of("zeros")
    shell.say(f"Values of 0 are hidden. {key} shows them again." if folding.hides_zeros else "Values of 0 are shown.")


class RowFilter(Tool):
    """Each list has a pattern of its own, which lasts until the list is folded or Esc is pressed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        workspace.cancelled.subscribe(self.clear)

    def _list_at_cursor(self) -> Place:
        """On a register or one of its fields, the list is that of the registers."""
        place, folding = self.workspace.place, self.workspace.folding
        nodes = folding.nodes_along(place)
        while place and (nodes[len(place)].is_leaf or isinstance(nodes[len(place)].owner, Number | PairGroup)):
            place = place[:-1]
        is_row_of_list = place == self.workspace.place and not folding.is_open(place) and not self._holds_values(place)
        return place[:-1] if is_row_of_list else place

    def _holds_values(self, place: Place) -> bool:
        node = self.workspace.folding.nodes_along(place)[-1]
        return not node.is_bulk and any(child.key is not None for child in node.children)

    def ask(self) -> None:
        _require_tree(self.workspace, self.shell)
        workspace, folding, place = self.workspace, self.workspace.folding, self._list_at_cursor()
        holder, earlier, start = folding.nodes_along(place)[-1], folding.pattern_of(place), workspace.place
        if len(holder.children) > _MOST_ROWS_FILTERED:
            raise CalviewError(
                f"{holder.label} has {len(holder.children):,} rows, and a filter takes at most "
                f"{_MOST_ROWS_FILTERED:,}. {workspace.key_of('search')} searches any number."
            )
        accepted = False

        def show(pattern: str) -> None:
            shown = folding.filter(place, pattern)
            workspace.put_cursor(start if not pattern.strip() else (*place, *shown[:1]) or start)
            _show_anew(workspace)
            tally = f"{len(shown):,} of {len(holder.children):,} rows" if pattern.strip() else "text, or a key as 8000*"
            self.shell.prompt.tell((tally, "dim" if shown else "error"))

        def accept(pattern: str) -> None:
            nonlocal accepted
            accepted = True

        def closed() -> None:
            if not accepted:
                show(earlier)

        self.shell.ask(Question(f"Filter {holder.label}", accept, earlier, changed=show, closed=closed))

    def clear(self) -> None:
        folding = self.workspace.folding
        for place in [place for place, _ in folding.branches() if folding.pattern_of(place)]:
            folding.filter(place, "")
            _show_anew(self.workspace)
