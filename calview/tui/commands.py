"""Every command of the explorer. The keys, the footer, the help and the palette all come from this table."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from calview.tui.screen import Explorer

_FAR = 1 << 62
_KEY_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "escape": "Esc",
    "delete": "Del",
    "backspace": "Bksp",
}


class Command(NamedTuple):
    id: str
    """What a user writes under [keys] to give it other keys."""
    keys: str
    """Characters, or Textual's names for other keys, with spaces between."""
    title: str
    run: Callable[["Explorer"], object]


SECTIONS: dict[str, tuple[Command, ...]] = {
    "Move": (
        Command("up", "up k", "Up", lambda x: x.pane.move(-1)),
        Command("down", "down j", "Down", lambda x: x.pane.move(1)),
        Command("left", "left h", "Fold, or go to the parent", lambda x: x.pane.sideways(-1)),
        Command("right", "right l", "Unfold, or go to the first child", lambda x: x.pane.sideways(1)),
        Command("page_up", "pageup ctrl+u", "A page up", lambda x: x.pane.move(-x.pane.page)),
        Command("page_down", "pagedown ctrl+d", "A page down", lambda x: x.pane.move(x.pane.page)),
        Command("top", "g home", "To the top", lambda x: x.pane.move(-_FAR)),
        Command("bottom", "G end", "To the bottom", lambda x: x.pane.move(_FAR)),
        Command("fold", "space", "Fold or unfold", lambda x: x.tree_pane.toggle()),
        Command("activate", "enter", "Edit a leaf, or fold or unfold", lambda x: x.pane.activate()),
        Command("next_pane", "tab", "Next pane", lambda x: x.cycle_panes(1)),
        Command("previous_pane", "shift+tab", "Previous pane", lambda x: x.cycle_panes(-1)),
    ),
    "Find": (
        Command("search", "/ ctrl+f", "Search names, keys, values and code", lambda x: x.finder.ask_search()),
        Command("next", "n", "Next match", lambda x: x.finder.step(1)),
        Command("previous", "N", "Previous match", lambda x: x.finder.step(-1)),
        Command("go_to", ": ctrl+g", "Go to an offset, an address or a selector", lambda x: x.finder.ask_place()),
        Command("next_unnamed", "]", "Next entry with no name", lambda x: x.finder.step_unnamed(1)),
        Command("previous_unnamed", "[", "Previous entry with no name", lambda x: x.finder.step_unnamed(-1)),
        Command("follow", "f", "Follow a branch, a link or a symbol", lambda x: x.finder.follow()),
        Command("back", "b backspace", "Go back", lambda x: x.finder.go_back()),
        Command("cancel", "escape", "Stop a search, or return to the tree", lambda x: x.cancel()),
    ),
    "Edit": (
        Command("edit", "e", "Edit the value, or the bytes at the cursor", lambda x: x.editor.edit()),
        Command("undo", "u ctrl+z", "Undo", lambda x: x.editor.undo()),
        Command("redo", "U ctrl+r ctrl+y", "Redo", lambda x: x.editor.redo()),
        Command("insert", "i insert", "Insert a pair or a metadata entry", lambda x: x.editor.insert()),
        Command("duplicate", "+", "Duplicate the pair", lambda x: x.editor.duplicate()),
        Command("remove", "x delete", "Remove the entry, or make the instruction a no-op", lambda x: x.editor.remove()),
        Command("move_up", "<", "Move the pair up", lambda x: x.editor.move(-1)),
        Command("move_down", ">", "Move the pair down", lambda x: x.editor.move(1)),
        Command("replace", "R", "Replace code or raw bytes from a file", lambda x: x.editor.replace_from_file()),
        Command("mend", "m", "Mend the copies that disagree", lambda x: x.reports.mend()),
    ),
    "Understand": (
        Command("name", "r", "Name this key or register", lambda x: x.tools.name_key()),
        Command("gpu", "p", "Choose the GPU (processor)", lambda x: x.tools.choose_gpu()),
        Command("view", "v", "Read text in the viewer", lambda x: x.tools.view_text()),
        Command("kernels", "K", "List the kernels, with occupancy", lambda x: x.reports.show_kernels()),
        Command("targets", "T", "List the targets, and what a GPU can load", lambda x: x.reports.show_targets()),
        Command("problems", "!", "List problems", lambda x: x.reports.show_problems()),
        Command("compare", "=", "Compare with a second file", lambda x: x.comparison.ask()),
        Command("next_difference", "}", "Next difference", lambda x: x.comparison.step(1)),
        Command("previous_difference", "{", "Previous difference", lambda x: x.comparison.step(-1)),
        Command("differences", "L", "List the differences", lambda x: x.comparison.show_list()),
    ),
    "File": (
        Command("save", "s ctrl+s", "Review the changes and save", lambda x: x.saver.review()),
        Command("save_as", "S", "Save under another name", lambda x: x.saver.review(ask_name=True)),
        Command("export", "X", "Export the edits as a calview set command", lambda x: x.saver.export()),
        Command("extract", "w", "Write this node's bytes to a file", lambda x: x.tools.extract()),
        Command("copy", "y", "Copy the path, the value or the bytes", lambda x: x.tools.copy()),
        Command("open", "o", "Open another file", lambda x: x.saver.leave(x.explorer_app.pick_file, "open another")),
        Command("theme", "t", "Switch between the dark and the light theme", lambda x: x.explorer_app.switch_theme()),
        Command("palette", "; ctrl+p", "Command palette", lambda x: x.app.action_command_palette()),
        Command("help", "? f1", "Help", lambda x: x.tools.show_help()),
        Command("quit", "q ctrl+q ctrl+c", "Quit", lambda x: x.saver.leave(x.app.exit, "quit")),
    ),
}
COMMANDS = {command.id: command for commands in SECTIONS.values() for command in commands}


class Keymap:
    """The user's keys for a command replace its own, and take precedence over any other command's."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        wanted = [(command, command.keys) for command in COMMANDS.values() if command.id not in chosen]
        wanted += [(COMMANDS[name], keys) for name, keys in chosen.items()]
        self._commands = {
            key if len(key) == 1 else key.lower(): command for command, keys in wanted for key in keys.split()
        }
        self._first_keys = {name: next(iter(self.keys_of(name)), "") for name in COMMANDS}

    def command_for(self, key: str, character: str | None) -> Command | None:
        return self._commands.get(key) or self._commands.get(character or "")

    def keys_of(self, command_id: str) -> list[str]:
        """As they are shown."""
        keys = (key for key, command in self._commands.items() if command.id == command_id)
        return [_KEY_NAMES.get(key) or (key if len(key) == 1 else key.title().replace("+", "-")) for key in keys]

    def key_of(self, command_id: str) -> str:
        return self._first_keys[command_id]
