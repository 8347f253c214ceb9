"""Which keys the footer offers: those that make sense for the node under the cursor come first."""

from functools import partial
from typing import TYPE_CHECKING

from calview.formats.code.listing import Instruction
from calview.formats.image import CodeObject, GpuScope
from calview.tui.bars import Hint
from calview.tui.commands import COMMANDS

if TYPE_CHECKING:
    from calview.tui.screen import Explorer


def hints_for(explorer: "Explorer") -> list[Hint]:
    node, document = explorer.node, explorer.document
    scope, writable = node.nearest(GpuScope), not document.read_only
    is_instruction = isinstance(node, Instruction)
    offers = (
        ("mend", "mend", explorer.marks.can_mend),
        ("gpu", "choose GPU", scope is not None and scope.gpu is None),
        ("edit", "edit", writable),
        ("name", "name", node.is_unnamed),
        ("view", "read", node.is_text),
        ("follow", "follow", node.owner is not node or (is_instruction and node.leads_to is not None)),
        ("next_difference", "difference", bool(explorer.marks.differences)),
        ("search", "search", True),
        ("go_to", "go to", True),
        ("undo", "undo", writable),
        ("save", "save", writable),
        ("kernels", "kernels", scope is not None or not isinstance(document.root, CodeObject)),
        ("name", "name", not node.is_unnamed and node.key is not None),
        ("next_pane", "pane", True),
        ("problems", "problems", True),
        ("next_unnamed", "unnamed", True),
        ("copy", "copy", True),
        ("palette", "palette", True),
        ("help", "help", True),
        ("quit", "quit", True),
    )
    key_of = explorer.explorer_app.keymap.key_of
    return [
        Hint(key_of(name), words, partial(explorer.perform, COMMANDS[name])) for name, words, shown in offers if shown
    ]
