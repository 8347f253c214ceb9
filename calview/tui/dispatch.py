"""Which action each command runs. An action's module is imported when it is first needed, after the first frame.

The commands that only move about a screen are not here: each screen has its own.
"""

from calview.core.lazy import load
from calview.tui.keymap import SECTIONS
from calview.tui.workspace import Tool, Workspace

# A function takes the workspace and its shell. `Class.method` is of a tool. What follows is passed to either.
ACTIONS: dict[str, tuple[str, *tuple[object, ...]]] = {
    "search": ("find:Finder.ask_search",),
    "find_instructions": ("instructions:InstructionFinder.ask",),
    "next": ("find:Finder.step", 1),
    "previous": ("find:Finder.step", -1),
    "go_to": ("find:Finder.ask_place",),
    "next_unnamed": ("find:Finder.step_unnamed", 1),
    "previous_unnamed": ("find:Finder.step_unnamed", -1),
    "filter": ("sifting:RowFilter.ask",),
    "zeros": ("sifting:toggle_zeros",),
    "follow": ("find:follow",),
    "edit": ("edit:edit",),
    "undo": ("edit:undo",),
    "redo": ("edit:redo",),
    "replace": ("edit:replace_from_file",),
    "insert": ("edit_entries:insert",),
    "duplicate": ("edit_entries:duplicate",),
    "remove": ("edit_entries:remove",),
    "delete": ("edit_entries:delete",),
    "edit_source": ("edit_source:SourceEditor.edit",),
    "move_up": ("edit_entries:move", -1),
    "move_down": ("edit_entries:move", 1),
    "retarget": ("retarget:ask",),
    "mend": ("findings:mend",),
    "name": ("names:name_key",),
    "gpu": ("names:choose_gpu",),
    "view": ("help:view_text",),
    "help": ("help:show_help",),
    "kernels": ("lists:KernelLists.show",),
    "targets": ("lists:show_targets",),
    "problems": ("lists:show_problems",),
    "compare": ("compare:Comparison.ask",),
    "compare_part": ("compare:Comparison.narrow",),
    "next_difference": ("compare:Comparison.step", 1),
    "previous_difference": ("compare:Comparison.step", -1),
    "differences": ("compare:Comparison.show_list",),
    "side_by_side": ("compare:Comparison.show_code",),
    "save": ("save:review",),
    "save_as": ("save:review", True),
    "export": ("copy_out:export_edits",),
    "apply_patch": ("patches:ask",),
    "extract": ("copy_out:extract",),
    "spec": ("copy_out:export_spec",),
    "known_names": ("copy_out:show_names",),
    "copy": ("copy_out:copy",),
    # These have no key. Screens, dialogs and other actions ask for them.
    "search_for": ("find:Finder.search",),
    "take_matches": ("find:Finder.take_matches",),
    "go_to_place": ("find:Finder.go_to",),
    "choose": ("edit:choose",),
    "edit_bytes": ("edit_bytes:ask_bytes",),
    "paste_bytes": ("edit_bytes:paste_bytes",),
    "type_digit": ("edit_bytes:DigitTyping.take",),
    "compare_with": ("compare:Comparison.start",),
    "export_patch": ("copy_out:export_patch",),
    "leave": ("save:leave",),
    "offer_extraction": ("copy_out:offer_extraction",),
    "offer_recovery": ("recover:Recovery.offer",),
    "look_for_damage": ("damage:DamageWatch.scan",),
    "scan_folder": ("folder:FolderScan.start",),
    "show_files_found": ("folder:FolderScan.catch_up",),
    "open_alone": ("folder:FolderScan.open_alone",),
}
_FOR_ONE_FILE = {command.id for command in SECTIONS["Edit"]} - {"undo", "redo"}
_FOR_ONE_FILE |= {"paste_bytes", "choose", "save_as", "apply_patch", "spec", "compare", "compare_part", "side_by_side"}
"""In a folder, these first open the file at the cursor on its own."""
WATCHERS = ("recover:Recovery", "findings:FindingsWatch", "damage:DamageWatch")
"""The tools that must hear of every edit."""


def run(workspace: Workspace, command: str, *details: object) -> object:
    if workspace.is_folder and command in _FOR_ONE_FILE:
        return run(workspace, "open_alone", command, *details)
    reference, *fixed = ACTIONS[command]
    holder, _, method = reference.partition(".")
    if method:
        return getattr(_tool(workspace, holder), method)(*fixed, *details)
    return load(f"tui.actions.{holder}")(workspace, workspace.shell, *fixed, *details)


def start_watchers(workspace: Workspace) -> None:
    for reference in WATCHERS:
        _tool(workspace, reference)


def _tool(workspace: Workspace, reference: str) -> Tool:
    kind = load(f"tui.actions.{reference}")
    assert isinstance(kind, type) and issubclass(kind, Tool)
    return workspace.tool(kind)
