"""Damage to the file itself, whatever it holds."""

from collections.abc import Iterator, Sequence

from calview.core.node import LimitReached, Node
from calview.core.numbers import Number
from calview.core.records import RecordNode
from calview.core.selectors import resolve
from calview.formats.code.rows import PlannedCode
from calview.formats.code.sections import CodeSection
from calview.formats.metadata.messagepack import Collection
from calview.formats.metadata.packing import FAILURES, unpacker_for
from calview.formats.model.image import gpu_of
from calview.formats.neighbours import Missing
from calview.formats.offload.compressed import CompressedBundle, hash_of
from calview.formats.offload.fat_binary import STRIP_WARNING, FatBinary
from calview.formats.offload.split import SplitCode
from calview.reports.check.findings import Finding, Severity


def is_worth_entering(node: Node) -> bool:
    """Whether there may be damage below. Fixed records and long tables hold none that they do not show themselves."""
    if isinstance(node, CodeSection) and (gpu := gpu_of(node)) and gpu.is_terascale:
        return True
    if node.is_view or node.is_bulk or isinstance(node, Number | RecordNode):
        return False
    return not (isinstance(node, Collection) and _is_well_formed(node))


def _is_well_formed(collection: Collection) -> bool:
    try:
        unpacker_for(collection.data[collection.slot.value_offset - collection.offset :]).skip()
    except FAILURES:
        return False
    return True


def check_damage(node: Node) -> Iterator[Finding]:
    if isinstance(node, LimitReached) and node.error:
        yield Finding(node.path, "warning", node.error, rule="missing-file" if isinstance(node, Missing) else "limit")
    elif node.error:
        yield Finding(node.path, "error", f"{node.error} A loader may refuse the file, or misread it.", rule="damage")


def check_listing(code: PlannedCode) -> Iterator[Finding]:
    """TeraScale's clauses and IL's tokens have a structure that can break. calview may not know all of IL's."""
    severity: Severity = "warning" if code.isa == "il" else "error"
    for row in code.children:
        if row.error:
            yield Finding(row.path, severity, f"{row.error} The program will not run as meant.", rule="damage")


def check_hash(bundle: CompressedBundle) -> Iterator[Finding]:
    if bundle.hash_is_right is False and bundle.payload and (field := resolve(bundle, "header/hash")):
        message = (
            "The hash is not that of the unpacked bundle, so one of the two is damaged. "
            "A tool that verifies it will refuse the bundle."
        )
        mend = ((field.path, hash_of(bundle.payload.inner.content).hex()),)
        yield Finding(field.path, "error", message, mend, "bundle-hash")


def check_moved(section: FatBinary, edited: Sequence[Node]) -> Iterator[Finding]:
    """The file is sound, so this is a warning only for whoever is editing it."""
    if section.moved:
        message = f"A bundle outgrew its place and moved to a new segment. {STRIP_WARNING}"
        yield Finding(section.path, "warning" if edited else "note", message, rule="moved-bundle")


def check_archives(code: SplitCode) -> Iterator[Finding]:
    """A marker may name an archive for each family of GPUs, of which most users install one."""
    for location in code.survey.missing if code.survey.bundles else ():
        message = (
            f"The marker names a kpack archive that is not there: {location}. GPUs that need it will find no code."
        )
        yield Finding(code.path, "note", message, rule="missing-archive")
