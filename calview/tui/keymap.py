"""Every command of the explorer. The keys, the footer, the help and the palette all come from this table."""

from collections.abc import Mapping
from typing import NamedTuple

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


SECTIONS: dict[str, tuple[Command, ...]] = {
    "Move": (
        Command("up", "up k", "Up"),
        Command("down", "down j", "Down"),
        Command("left", "left h", "Fold, or go to the parent"),
        Command("right", "right l", "Unfold, or go to the first child"),
        Command("page_up", "pageup ctrl+u", "A page up"),
        Command("page_down", "pagedown ctrl+d", "A page down"),
        Command("top", "g home", "To the top"),
        Command("bottom", "G end", "To the bottom"),
        Command("fold", "space", "Fold or unfold"),
        Command("activate", "enter", "Edit a leaf, or fold or unfold"),
        Command("next_pane", "tab", "Next pane"),
        Command("previous_pane", "shift+tab", "Previous pane"),
    ),
    "Find": (
        Command("search", "/ ctrl+f", "Search names, keys, values and code"),
        Command("find_instructions", "\\", "List the instructions that match a regular expression"),
        Command("next", "n", "Next match"),
        Command("previous", "N", "Previous match"),
        Command("go_to", ": ctrl+g", "Go to an offset, an address or a selector"),
        Command("next_unnamed", "]", "Next entry with no name"),
        Command("previous_unnamed", "[", "Previous entry with no name"),
        Command("filter", "F", "Filter the rows of this list"),
        Command("zeros", "z", "Hide or show the values that are 0"),
        Command("follow", "f", "Follow a branch, a link or a symbol"),
        Command("back", "b backspace", "Go back"),
        Command("cancel", "escape", "Stop a search, end a filter, or return to the tree"),
    ),
    "Edit": (
        Command("edit", "e", "Edit the value, or the bytes at the cursor"),
        Command("undo", "u ctrl+z", "Undo"),
        Command("redo", "U ctrl+r ctrl+y", "Redo"),
        Command("insert", "i insert", "Insert an instruction, a pair or a metadata entry"),
        Command("duplicate", "+", "Duplicate the instruction or the pair"),
        Command("remove", "x delete", "Remove the entry, or make the instruction a no-op"),
        Command("delete", "D", "Delete the instruction or the entry"),
        Command("move_up", "<", "Move the instruction or the pair up"),
        Command("move_down", ">", "Move the instruction or the pair down"),
        Command("edit_source", "E", "Edit the kernel's source in your editor"),
        Command("replace", "R", "Replace a code object, code or bytes from a file"),
        Command("retarget", "M", "Label the code for another GPU (retarget)"),
        Command("mend", "m", "Mend copies that disagree, or add a missing wait"),
    ),
    "Code": (
        Command("code", "c", "Open the code screen, or leave it"),
        Command("loops", "O", "List the loops and blocks"),
        Command("branches_here", "B", "List what branches here"),
        Command("definition", "d", "Go to where the register was written"),
        Command("next_use", "*", "Go to where the register is next read"),
        Command("peak", "P", "Go to where the most registers are live"),
        Command("live_file", "V", "Count live VGPRs, SGPRs or AGPRs"),
        Command("arguments", "A", "List the kernel's arguments and first registers"),
    ),
    "Understand": (
        Command("name", "r", "Name this key or register"),
        Command("known_names", "H", "List the known names, or export them as a header"),
        Command("gpu", "p", "Choose the GPU (processor)"),
        Command("view", "v", "Read text in the viewer, or show source among the code"),
        Command("kernels", "K", "List the kernels, with occupancy"),
        Command("targets", "T", "List the targets, and what a GPU can load"),
        Command("problems", "!", "List problems"),
        Command("compare", "=", "Compare with a second file"),
        Command("compare_part", "|", "Compare only this part, or all again"),
        Command("next_difference", "}", "Next difference"),
        Command("previous_difference", "{", "Previous difference"),
        Command("differences", "L", "List the differences"),
        Command("side_by_side", "W", "Compare this kernel's code side by side"),
    ),
    "File": (
        Command("save", "s ctrl+s", "Review the changes and save"),
        Command("save_as", "S", "Save under another name"),
        Command("export", "X", "Export the edits, as a command or as a patch"),
        Command("apply_patch", "I", "Apply a patch"),
        Command("spec", "C", "Show or export the spec of this CAL program"),
        Command("extract", "w", "Write this node's bytes to a file"),
        Command("copy", "y", "Copy the path, the value or the bytes"),
        Command("open", "o", "Open another file"),
        Command("theme", "t", "Switch between the dark and the light theme"),
        Command("palette", "; ctrl+p", "Command palette"),
        Command("help", "? f1", "Help"),
        Command("quit", "q ctrl+q ctrl+c", "Quit"),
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
