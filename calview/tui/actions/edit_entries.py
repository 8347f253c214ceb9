"""Inserting, duplicating, moving and removing pairs, metadata entries and instructions."""

from functools import partial

from calview.core.errors import EditError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.selectors import ByteRange
from calview.core.walking import counterpart, follow, locate, trail_to
from calview.formats.model.listing import InstructionNode
from calview.formats.model.pairs import Pair
from calview.reports.pasted import decimal_warning
from calview.tui.dialogs.value_prompt import ValuePrompt
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Workspace


def _entry(workspace: Workspace) -> Node:
    """A field stands for the pair or the instruction that it is part of."""
    workspace.require_writable()
    node = workspace.node.owner
    return (
        node.nearest(Pair) or node.nearest(InstructionNode) or (node.parent if node.is_minor and node.parent else node)
    )


def _pair(workspace: Workspace, done: str) -> Pair:
    pair = _entry(workspace)
    if not isinstance(pair, Pair):
        raise EditError(f"Only a pair or an instruction can be {done}.")
    return pair


def insert(workspace: Workspace, shell: Shell) -> None:
    node = _entry(workspace)
    if isinstance(node, InstructionNode):
        workspace.show(node)
        shell.ask(ValuePrompt(workspace, shell, node, partial(_insert_code, workspace, node), "insert").question)
        return
    if type(node).insert is Node.insert:
        raise EditError(
            "Nothing can be inserted here. Move to an instruction, a pair, a metadata entry, or a note or map of them."
        )

    def changed(text: str) -> None:
        try:
            node.insert(text)
            doubt = decimal_warning(text.partition("=")[2])
            shell.prompt.tell((doubt, "changed") if doubt else ("Enter adds it", "good"))
        except EditError as error:
            shell.prompt.tell((str(error), "error") if "=" in text or " " in text.strip() else ("KEY=VALUE", "dim"))

    label = f"Insert {'after' if node.value is not None else 'at'} {node.name}:"
    shell.ask(Question(label, partial(_insert, workspace, node), "", "KEY=VALUE", changed))


def _insert(workspace: Workspace, node: Node, text: str) -> None:
    workspace.apply(lambda: workspace.document.insert(node, text))
    # Everything up to the new entry is where it was, counted from the node that it went after or into.
    now = follow(workspace.document.root, trail_to(node))
    if now.size > node.size:
        added = locate(now, now.offset + node.size)
        workspace.show(added.nearest(Pair) or now.children[-1])
    elif now.parent is not None:
        added, siblings = locate(now.parent.parent or now.parent, now.end), now.parent.children
        workspace.show(added.nearest(Pair) or siblings[min(now.index + 1, len(siblings) - 1)])


def _insert_code(workspace: Workspace, node: InstructionNode, text: str) -> None:
    workspace.apply(lambda: workspace.document.insert(node, text))
    _show_result(workspace, node, 1, node.start_after_insert(text))


def _show_result(workspace: Workspace, old: InstructionNode, direction: int, start: int | None) -> None:
    """The row at `start` of the listing, or else the neighbour of the place that `old` had."""
    code = counterpart(workspace.document.root, old.listing)
    row = None if start is None else code.child_at(code.offset + start)
    workspace.show(row or code.children[max(min(old.index + direction, len(code.children) - 1), 0)])


def duplicate(workspace: Workspace, shell: Shell) -> None:
    if isinstance(node := _entry(workspace), InstructionNode):
        _insert_code(workspace, node, node.statement)
        return
    pair = _pair(workspace, "duplicated")
    _insert(workspace, pair, f"0x{pair.key:X}=0x{pair.code:X}")


def _moved(workspace: Workspace, node: InstructionNode, direction: int) -> list[Edit]:
    remarks = node.remarks_on_move(direction)
    edits = workspace.document.set(node.listing, node.source_after_move(direction))
    return [edit._replace(remark="; ".join(filter(None, (*remarks, edit.remark)))) for edit in edits]


def move(workspace: Workspace, shell: Shell, direction: int) -> None:
    """Swap an instruction or a pair with its neighbour."""
    if isinstance(node := _entry(workspace), InstructionNode):
        words = f"Moved {node.text.strip()} {'down' if direction > 0 else 'up'}"
        workspace.apply(lambda: _moved(workspace, node, direction), words=words)
        _show_result(workspace, node, direction, node.start_after_move(direction))
        return
    pair, whole = _pair(workspace, "moved"), workspace.byte_cursor.whole
    offset = pair.offset + direction * pair.size
    other = locate(whole, offset).nearest(Pair)
    if other is None or other.offset != offset:
        raise EditError(f"This is already the {'last' if direction > 0 else 'first'} pair.")
    first, second = (pair, other) if direction > 0 else (other, pair)
    both = ByteRange(whole, first.offset, 2 * pair.size)
    workspace.apply(lambda: workspace.document.set(both, second.data + first.data))
    if moved := locate(workspace.byte_cursor.whole, offset).nearest(Pair):
        workspace.show(moved)
    shell.say(f"Moved {pair.label} {'down' if direction > 0 else 'up'}.")


def remove(workspace: Workspace, shell: Shell) -> None:
    """An instruction is made to do nothing, so that no other moves."""
    if isinstance(node := _entry(workspace), InstructionNode):
        workspace.apply(lambda: workspace.document.set(node, node.nop_text()))
    else:
        delete(workspace, shell)


def delete(workspace: Workspace, shell: Shell) -> None:
    node = _entry(workspace)
    workspace.apply(lambda: workspace.document.remove(node))
