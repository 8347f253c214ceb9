"""Which rules run on which nodes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.node import Node, explain_failure
from calview.core.selectors import resolve
from calview.core.walking import walk
from calview.formats.cal.proginfo import ProgramInfo
from calview.formats.code.gcn import GcnCode
from calview.formats.code.rows import PlannedCode
from calview.formats.elf.file import ElfFile
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.descriptor import KernelRecord
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.image import kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.offload.compressed import CompressedBundle
from calview.formats.offload.entries import Container, EntryId
from calview.formats.offload.fat_binary import FatBinary
from calview.formats.offload.split import SplitCode
from calview.reports.check import (
    cal,
    copies,
    descriptors,
    headers,
    launching,
    metadata,
    metadata_keys,
    segments,
    structure,
    symbols,
    targets,
)
from calview.reports.check.code import CodeCheck
from calview.reports.check.coverage import CodeBudget
from calview.reports.check.findings import Finding
from calview.reports.parallel import in_parallel, shares_of

_CODE_AFTER_AN_EDIT, _CODE_AFTER_A_SWAP = 256 << 10, 16 << 10
_MOST_EDITS_CHECKED = 200
MOST_EDITS_WARNED_OF = 32
# Each is given the node, and the nodes that were just edited.
_RULES: tuple[tuple[type[Node], Callable[[Any, Sequence[Node]], Iterable[Finding]]], ...] = (
    (KernelRecord, lambda record, _: descriptors.check_record(record)),
    (ProgramInfo, cal.check_proginfo),
    (PlannedCode, lambda code, _: structure.check_listing(code)),
    (ElfFile, lambda elf, _: segments.check_segments(elf)),
    (AmdGpuElf, lambda elf, _: headers.check_header(elf)),
    (AmdGpuElf, lambda elf, _: segments.check_loads(elf)),
    (AmdGpuElf, lambda elf, _: metadata_keys.check_keys(elf)),
    (HsaCodeObject, lambda elf, _: symbols.check_descriptor_symbols(elf)),
    (AmdGpuElf, lambda elf, _: symbols.check_relocations(elf)),
    (CompressedBundle, lambda bundle, _: structure.check_hash(bundle)),
    (FatBinary, structure.check_moved),
    (SplitCode, lambda code, _: structure.check_archives(code)),
    (CodeObject, targets.check_target),
    (HsaCodeObject, lambda code_object, _: symbols.check_kernel_list(code_object)),
)


def check_document(
    root: Node, budget: CodeBudget | None = None, passing: Callable[[Node], object] = id
) -> Iterator[Finding | None]:
    """Every finding. None comes now and then, so that a caller can stop, and `passing` is told how far it is."""
    budget = budget or CodeBudget(math.inf)
    for node in walk(root, structure.is_worth_entering):
        if isinstance(node, CodeObject):
            passing(node)
        yield from _check_tree([node], budget)


def check_in_shares(
    root: Node, budget: CodeBudget, tracking: Callable[[list[Node]], Iterable[Node]] = iter
) -> Iterator[Finding]:
    """The same rules on all the cores, for a command. `tracking` is given each share as it is done."""
    shares = shares_of(root)
    paths = {share.path for share in shares}
    outside = walk(root, lambda node: structure.is_worth_entering(node) and node.path not in paths)
    yield from filter(None, _check_tree((node for node in outside if node.path not in paths), budget))

    def work(share: Node) -> tuple[list[Finding], CodeBudget]:
        own = CodeBudget(budget.left)
        return list(filter(None, _check_tree(walk(share, structure.is_worth_entering), own))), own

    for (findings, spent), _ in zip(in_parallel(work, shares, reads_code=True), tracking(shares), strict=True):
        budget.absorb(spent)
        yield from findings


def _check_tree(nodes: Iterable[Node], budget: CodeBudget) -> Iterator[Finding | None]:
    for node in nodes:
        budget.pass_by(node)
        yield from _check_node(node, ())
        if isinstance(node, CodeObject):
            code_check = CodeCheck(budget)
            for kernel in kernels_in(node):
                yield from _check_kernel(kernel, (), code_check)
                yield None
            yield from _guarded(node, code_check.of_called_code(node))
            yield None


def findings_near(nodes: Iterable[Node]) -> list[Finding]:
    """Only what concerns the kernels, code objects and bundles of these nodes, which have just been edited.

    Where copies disagree, the mend makes the others follow the edited one.
    """
    edited = [node.owner for node in nodes]
    holders = {holder.path: holder for node in edited for holder in node.lineage()}
    found: list[Finding] = []
    for holder in holders.values():
        if isinstance(holder, CodeObject):
            found += _near(holder, [node for node in edited if holder in node.lineage()])
        else:
            found += _check_node(holder, edited)
        if isinstance(holder, EntryId) and (container := holder.nearest(Container)):
            labelled = (part for part in container.children if container.entry_id(part) is holder)
            found += (one for part in labelled for one in _check_node(part, edited))
    return list(dict.fromkeys(found))


def edited_nodes(root: Node, edits: Sequence[Edit]) -> list[Node]:
    """Of the latest edits.

    What is not there stands for the code that it has moved with, or for the nearest node above.
    """
    nodes = []
    for edit in edits[-_MOST_EDITS_CHECKED:]:
        paths = (edit.path, *(effect.path for effect in edit.effects))
        path = next((path for path in paths if resolve(root, path)), edit.path)
        while (node := resolve(root, path)) is None:
            path = path.rpartition("/")[0]
        nodes.append(node)
    return nodes


def findings_caused(before: Node, after: Node, edits: Sequence[Edit]) -> list[Finding]:
    """The errors and warnings that the last edits have brought into a file, given its root before and after them."""
    edits = edits[-MOST_EDITS_WARNED_OF:]
    found = [finding for finding in findings_near(edited_nodes(after, edits)) if finding.severity != "note"]
    earlier = edited_nodes(before, edits) if found else []
    if all(finding.rule == "moved-bundle" for finding in found):
        # That spares checking the code object a second time.
        earlier = [section for node in earlier if (section := node.nearest(FatBinary))]
    known, counts = (Counter(one.essence for one in some) for some in (findings_near(earlier), found))
    return [finding for finding in found if counts[finding.essence] > known[finding.essence]]


def findings_in(code_object: Node, budget: CodeBudget) -> list[Finding]:
    """The errors and warnings of one code object. This is the verdict on whether it will load and launch."""
    found = _check_tree(walk(code_object, structure.is_worth_entering), budget)
    return [finding for finding in found if finding and finding.severity != "note"]


def findings_caused_in(pairs: Iterable[tuple[Node, Node]]) -> list[Finding]:
    """What is new in each code object, given it before and after a change that may concern all its kernels."""
    budget, caused = CodeBudget(), []
    for before, after in pairs:
        left = budget.left
        found = findings_in(after, budget)
        # A path holds the bundle entry's name, which may be what has changed.
        known = {_place_in(before, one) for one in findings_in(before, CodeBudget(left))} if found else ()
        caused += [finding for finding in found if _place_in(after, finding) not in known]
    return caused


def _place_in(code_object: Node, finding: Finding) -> tuple[str, ...]:
    return finding.path.removeprefix(code_object.path), finding.rule, finding.severity


def _near(code_object: CodeObject, edited: Sequence[Node]) -> Iterator[Finding]:
    """An edit that belongs to no one kernel, such as of the processor, concerns them all."""
    kernels = kernels_in(code_object)
    every = {kernel.name for kernel in kernels}
    claims = [every & _names_around(node) for node in edited]
    names = set().union(*claims) if all(claims) else every
    for node in walk(code_object, structure.is_worth_entering):
        if not isinstance(node, KernelRecord | ProgramInfo) or names is every or kernel_name_of(node) in names:
            yield from _check_node(node, edited)
    code_check = CodeCheck(CodeBudget(_CODE_AFTER_A_SWAP if list(edited) == [code_object] else _CODE_AFTER_AN_EDIT))
    for code in (node.nearest(GcnCode) for node in edited):
        yield from _guarded(code, code_check.of_function(code)) if code else ()
    for kernel in kernels:
        if kernel.name in names:
            yield from _check_kernel(kernel, edited, code_check, is_edited=names is not every)


def _names_around(node: Node) -> set[str]:
    """A kernel's parts are named after it, some with a suffix."""
    names = {holder.name for holder in node.lineage()[1:]}
    return names | {name.rpartition(".")[0] for name in names} | {kernel_name_of(node) or ""}


def _check_node(node: Node, edited: Sequence[Node]) -> Iterator[Finding]:
    yield from structure.check_damage(node)
    for kind, rule in _RULES:
        if isinstance(node, kind):
            yield from _guarded(node, rule(node, edited))


def _check_kernel(
    kernel: Kernel, edited: Sequence[Node], code_check: CodeCheck, *, is_edited: bool = False
) -> Iterator[Finding]:
    if is_edited or not metadata.is_plainly_sound(kernel):
        yield from _guarded(kernel, copies.check_resources(kernel, edited))
    yield from _guarded(kernel, metadata.check_metadata(kernel, edited))
    yield from _guarded(kernel, cal.check_group_size(kernel, edited))
    yield from _guarded(kernel, launching.check_launch(kernel, is_edited=is_edited))
    yield from _guarded(kernel, code_check.of_kernel(kernel, is_edited=is_edited))


def _guarded(node: Node, findings: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except CalviewError:
        pass  # What stops a rule is damage, which the node that holds it reports.
    except Exception as error:  # One rule's bug must not cost the user the other findings, or their edits.
        yield Finding(node.path, "warning", explain_failure(error), rule="internal")
