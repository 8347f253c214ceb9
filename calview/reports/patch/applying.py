"""Making a patch's changes in a file: all of them, or none."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from calview.core.differences import Differences
from calview.core.document import Document
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.text import counted
from calview.reports.patch.code import OtherRegistersError, change_code
from calview.reports.patch.entries import change_entries, insert_entries, remove_entries
from calview.reports.patch.model import Part, Verb
from calview.reports.patch.site import Site, Workbench, plain_copy
from calview.reports.patch.text import parse_patch
from calview.reports.patch.values import change_bytes, change_text, set_value

_MOST_LISTED = 12
# Each leaves the file alone if its change is there already.
_ACTIONS: dict[Verb, Callable[[Site], str | None]] = {
    "set": set_value,
    "insert": insert_entries,
    "remove": remove_entries,
    "entries": change_entries,
    "code": change_code,
    "text": change_text,
    "bytes": change_bytes,
}


class PatchError(EditError):
    """A patch cannot be made or does not fit. `reasons` has a sentence for each part that is at fault."""

    def __init__(self, summary: str, reasons: Sequence[str], *, needs_other_registers: bool = False) -> None:
        more = [f"and {len(reasons) - _MOST_LISTED:,} more"] if len(reasons) > _MOST_LISTED else []
        super().__init__("\n  ".join([summary, *reasons[:_MOST_LISTED], *more]))
        self.summary, self.reasons = summary, list(reasons)
        self.needs_other_registers = needs_other_registers
        """Every part would fit if registers were renamed."""


class Outcome(NamedTuple):
    """What became of one part."""

    part: Part
    edits: list[Edit]
    """None were needed if the part was in already."""
    remark: str = ""


def apply_part(site: Site) -> Outcome:
    with site.document.transaction() as edits:
        remark = _ACTIONS[site.part.verb](site)
    return Outcome(site.part, edits, remark or "")


def apply_patch(document: Document, patch: str, *, rename_registers: bool = False) -> list[Outcome]:
    """Make the changes of a patch's text, as one undo step. Parts that are in already are passed over.

    If any part does not fit, it raises PatchError and nothing is changed. With `rename_registers`, code also fits where
    the build has other registers in the same roles.
    """
    parts, workbench = parse_patch(patch), Workbench(plain_copy(document))
    outcomes, failures = [], list[tuple[Part, CalviewError]]()
    for part in parts:
        try:
            outcomes.append(apply_part(Site(workbench, part, rename_registers)))
        except CalviewError as error:
            failures.append((part, error))
    if failures:
        which = "The patch does" if len(parts) == 1 else f"Of the patch's {len(parts):,} parts, {len(failures):,} do"
        ending = "es" if len(parts) > 1 and len(failures) == 1 else ""
        raise PatchError(
            f"{which}{ending} not fit {document.name}, so nothing was changed.",
            [f"line {part.line} ({part}): {error}" for part, error in failures],
            needs_other_registers=all(isinstance(error, OtherRegistersError) for _, error in failures),
        )
    if edits := [edit for outcome in outcomes for edit in outcome.edits]:
        document.apply(Differences(document.content, workbench.document.content).as_splices(), edits)
    return outcomes


def verdict(outcomes: Sequence[Outcome]) -> str:
    """In a sentence."""
    made = sum(bool(outcome.edits) for outcome in outcomes)
    if not made:
        return "The patch is already in." if outcomes else "The patch changes nothing."
    known = len(outcomes) - made
    ending = f"; {known:,} {'was' if known == 1 else 'were'} already in" if known else ""
    return f"Applied {counted(made, 'part')}{ending}."
