"""Labelling the code under the cursor for another GPU."""

from functools import partial

from calview.core.errors import EditError
from calview.formats.model.code_object import CodeObject
from calview.gpu.targets import Target, parse_target
from calview.reports.retarget import NOT_TRANSLATED, SGPRS_RAISED, retarget
from calview.reports.targets import damage_in
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Workspace

_FORCE = "--force"


def ask(workspace: Workspace, shell: Shell) -> None:
    workspace.require_writable()
    holder = workspace.node.owner.nearest(CodeObject)
    if holder is None or holder.target is None:
        raise EditError(f"Move into a code object first. {workspace.key_of('targets')} lists them.")
    source = holder.target if len(holder.targets) == 1 else None
    label = f"Retarget all the code for {source} to:" if source else "Retarget to:"
    shell.ask(Question(label, partial(_retarget, workspace, shell, source), hint="gfx1031, or gfx90a:xnack-"))


def _retarget(workspace: Workspace, shell: Shell, source: Target | None, text: str) -> None:
    target, force = parse_target(text.replace(_FORCE, "").strip()), _FORCE in text
    if not force and damage_in(workspace.document.root):
        raise EditError(f"What is damaged cannot be retargeted. Add {_FORCE} to retarget the rest.")
    edits, findings, has_raised_sgprs = retarget(workspace.document, target, source=source, force=force)
    if not edits:
        shell.say(f"The target is {target} already.")
        return
    workspace.announce(edits)
    words = [f"Retargeted to {target}.", NOT_TRANSLATED, *([SGPRS_RAISED] if has_raised_sgprs else [])]
    words += [f"! {finding.message}" for finding in findings[:1]]
    shell.say(" ".join(words), "changed" if findings else "good")
