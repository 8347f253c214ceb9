"""Changing a code object's target in every place that names it. The code itself is never translated."""

from collections.abc import Sequence
from typing import NamedTuple

from calview.core.document import Document
from calview.core.errors import EditError
from calview.core.history import Edit
from calview.core.numbers import Number
from calview.core.propagation import settle
from calview.core.text import counted
from calview.core.walking import find_all, follow, trail_to
from calview.formats.cal.image import CalImage
from calview.formats.mesa.gallium import GalliumContainer
from calview.formats.model.code_object import CodeObject
from calview.formats.opencl.parts import IlText
from calview.gpu.cal_machines import doubt_about
from calview.gpu.targets import Target, can_load, runs_code_of
from calview.reports.check import Finding, findings_caused_in
from calview.reports.device_lines import device_assignments, device_lines_in
from calview.reports.target_names import Mention, as_stored, mentions_of

NOT_TRANSLATED = "Only the names of the target change: the code itself is not translated."
SGPRS_RAISED = "The kernels now get 96 SGPRs, since this processor has a bug that makes any other number unsafe."


class _Candidate(NamedTuple):
    code_object: CodeObject
    holder: str | None
    """The path of the bundle that it is an entry of."""
    target: Target
    mentions: Sequence[Mention]


class Retargeted(NamedTuple):
    edits: list[Edit]
    findings: list[Finding]
    """What is wrong on the new target, and was not on the old."""
    has_raised_sgprs: bool


def retarget(document: Document, target: Target, *, source: Target | None = None, force: bool = False) -> Retargeted:
    """One undo step. Of a file with several targets it changes `source`, or else the one that is like `target`."""
    candidates = [one for found in find_all(document.root, CodeObject) for one in _candidates(found)]
    if not candidates:
        raise EditError(f"{document.name} names no target that calview can change.")
    chosen = _choose(candidates, target, source)
    old = chosen[0].target
    if not (force or runs_code_of(target.gpu, old.gpu)):
        raise EditError(
            f"{old.gpu.name} and {target.gpu.name} have different instruction sets, and the code itself is not "
            "translated, so it would most likely crash or compute wrong results. --force does it all the same."
        )
    holders = {one.holder for one in chosen} - {None}
    if old != target and any(one.holder in holders and one.target == target for one in candidates):
        raise EditError(f"There is code for {target} already, and a runtime would take only one of the two.")
    wanted = (
        assignment
        for one in chosen
        for mention in one.mentions
        for assignment in mention.rewrite(as_stored(one.code_object, target))
    )
    assignments = [(node, text) for node, text in wanted if not node.holds(text)]
    in_il = (pair for one in chosen for pair in device_assignments(one.code_object, old.gpu, target.gpu))
    assignments += {node.path: (node, text) for node, text in in_il}.values()
    splices = settle(write for node, text in assignments for write in node.encode(text))
    with document.transaction() as edits:
        document.apply(splices, ())
        for node, _ in assignments:
            now = follow(document.root, trail_to(node))
            meaning = f"{node.summary} → {now.summary}" if node.summary and now.summary else ""
            if isinstance(now, Number) and now.name == "d_machine" and doubt_about(now.code):
                meaning += ", an inferred number"
            if isinstance(node, IlText):
                edits.append(Edit("set", now.path, device_lines_in(node), device_lines_in(now)))
            else:
                edits.append(Edit("set", now.path, node.text, now.text, remark=meaning))

        def caused() -> list[Finding]:
            return findings_caused_in(
                (one.code_object, follow(document.root, trail_to(one.code_object))) for one in chosen
            )

        findings = caused() if assignments else []
        # A larger allocation is all that one processor's bug asks for, and it changes no instruction.
        if workarounds := [mend for finding in findings if finding.rule == "erratum" for mend in finding.mend]:
            for path, value in workarounds:
                document.set(path, value)
            findings = caused()
        if not force:
            _require_safe(findings, target)
    return Retargeted(edits, findings, bool(workarounds))


def _require_safe(findings: list[Finding], target: Target) -> None:
    grave = [finding for finding in findings if finding.severity == "error" or finding.rule == "erratum"]
    if grave:
        more = f" ({counted(len(grave) - 1, 'more such finding')}.)" if len(grave) > 1 else ""
        raise EditError(
            f"The code is not safe on {target}. {grave[0].path}: {grave[0].message}{more} --force does it all the same."
        )


def _candidates(code_object: CodeObject) -> list[_Candidate]:
    # amdcl2 is the other envelope. It also names the GPU by a number, which differs from driver to driver.
    inner = code_object.inner if isinstance(code_object, GalliumContainer) else None
    mentions = mentions_of(inner or code_object)
    if isinstance(code_object, CalImage):
        # Each encoding is a program of its own.
        return [_Candidate(code_object, code_object.path, mention.target, [mention]) for mention in mentions]
    holder = code_object.parent.path if code_object.parent else None
    return [_Candidate(inner or code_object, holder, mentions[0].target, mentions)] if mentions else []


def _choose(candidates: list[_Candidate], target: Target, source: Target | None) -> list[_Candidate]:
    present = list(dict.fromkeys(one.target for one in candidates))
    if source is not None:
        fitting = [one for one in present if one == source] or [one for one in present if can_load(one, source)]
    else:
        fitting = present if len(present) == 1 else [one for one in present if runs_code_of(target.gpu, one.gpu)]
    if len(fitting) != 1:
        listed = ", ".join(map(str, present))
        if source and not fitting:
            raise EditError(f"The file has no code for {source}, only for {listed}.")
        unlike = f" None has the instruction set of {target.gpu.name}." if not fitting else ""
        raise EditError(f"The file has code for {listed}.{unlike} Say which to change with --from.")
    return [one for one in candidates if one.target == fitting[0]]
