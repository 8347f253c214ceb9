"""Which function of one file is set against which of another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from calview.core.errors import SelectorError
from calview.core.node import Node
from calview.core.selectors import select
from calview.core.text import shorten
from calview.formats.code.addresses import GETPC
from calview.formats.code.places import Linked
from calview.formats.model.code_object import CodeObject, kernel_of
from calview.formats.model.demangling import short_name
from calview.formats.model.image import kernel_name_of
from calview.formats.model.listing import Code
from calview.reports.diff.changes import same_bytes
from calview.reports.diff.resources import sole_kernel_name
from calview.reports.listings import find_listings, functions_among

EVERY_KERNEL = "*"
_MOST_LISTED = 6


class Wish(NamedTuple):
    """What to take from one file."""

    kernel: str = EVERY_KERNEL
    target: str | None = None
    selector: str = "/"
    wants_il: bool = False


class Candidate(NamedTuple):
    file: str
    code: Code
    name: str
    target: str

    @property
    def processor(self) -> str:
        return self.target.partition(":")[0]


Pair = tuple[Candidate, Candidate]


def wishes(kernel: str, target: str | None, selector: str, *, wants_il: bool = False) -> tuple[Wish, Wish]:
    """Each may be ONE=OTHER, and is otherwise for both files."""
    kernels, selectors = _both(kernel), _both(selector)
    targets = _both(target) if target else (None, None)
    old, new = (Wish(*parts, wants_il) for parts in zip(kernels, targets, selectors, strict=True))
    return old, new


def _both(text: str) -> tuple[str, str]:
    first, has_two, second = text.partition("=")
    if not first or (has_two and not second):
        raise SelectorError(f"A name is missing in '{shorten(text, 80)}'. Give one for both files, or ONE=OTHER.")
    return first, second or first


def candidate_for(file: str, code: Code) -> Candidate:
    holder = code.nearest(CodeObject)
    target = holder.target if holder and len(holder.targets) == 1 else None
    gpu = code.gpu.name if code.gpu else ""
    return Candidate(file, code, kernel_name_of(code) or "kernel", str(target) if target else gpu)


def candidates_in(file: str, root: Node, wish: Wish) -> list[Candidate]:
    """IL counts where it is asked for, or where there is no machine code. Raises SelectorError if there is nothing."""
    tops = select(root, wish.selector)
    listings = list(find_listings(tops, None if wish.kernel == EVERY_KERNEL else wish.kernel, wish.target))
    chosen = [] if wish.wants_il else list(functions_among(listings, tops))
    if not (chosen := chosen or [code for code in listings if code.isa == "il"]):
        raise SelectorError(f"There is no {'IL' if wish.wants_il else 'code'} to compare.")
    return [candidate_for(file, code) for code in chosen]


def sole_kernel(file: str, root: Node, wish: Wish) -> list[Candidate]:
    """Whatever its name, for each target that it is built for. None, if the file has several."""
    name = sole_kernel_name(root)
    return candidates_in(file, root, wish._replace(kernel=name)) if name else []


class Pairing(NamedTuple):
    pairs: list[Pair]
    gone: list[Candidate]
    come: list[Candidate]


def paired(old: Sequence[Candidate], new: Sequence[Candidate]) -> Pairing:
    """By name and target, and then by name alone. Where each side has only one name, the names do not count."""
    has_one_name = all(len({one.name for one in side}) == 1 for side in (old, new))

    def name(one: Candidate) -> str:
        return "" if has_one_name else one.name

    pairing = _paired_by(Pairing([], list(old), list(new)), lambda one: (name(one), one.target), is_sole=False)
    pairing = _paired_by(pairing, lambda one: (name(one), one.processor), is_sole=False)
    # That two are for different GPUs is worth comparing only if there is no choice.
    if not {one.processor for one in old} & {one.processor for one in new}:
        pairing = _paired_by(pairing, name, is_sole=True)
    return pairing


def _paired_by(pairing: Pairing, key: Callable[[Candidate], Hashable], *, is_sole: bool) -> Pairing:
    groups: defaultdict[Hashable, tuple[list[Candidate], list[Candidate]]] = defaultdict(lambda: ([], []))
    for side, candidates in ((1, pairing.come), (0, pairing.gone)):
        for candidate in candidates:
            groups[key(candidate)][side].append(candidate)
    result = Pairing(list(pairing.pairs), [], [])
    for old, new in groups.values():
        count = min(len(old), len(new)) if not is_sole or len(old) == len(new) == 1 else 0
        result.pairs.extend(zip(old[:count], new[:count], strict=True))
        result.gone.extend(old[count:])
        result.come.extend(new[count:])
    return result


def with_sole_kernels(pairing: Pairing, old_root: Node, new_root: Node) -> Pairing:
    """Two files that have one kernel each may have other functions beside it."""
    if not (pairing.gone and pairing.come):
        return pairing
    was, now = sole_kernel_name(old_root), sole_kernel_name(new_root)
    sole = paired([one for one in pairing.gone if one.name == was], [one for one in pairing.come if one.name == now])
    gone, come = [one for one in pairing.gone if one.name != was], [one for one in pairing.come if one.name != now]
    return Pairing(sole.pairs + pairing.pairs, sole.gone + gone, sole.come + come)


def twin_of(own: Candidate, file: str, root: Node) -> Candidate | None:
    """What stands for a function in another file."""
    wish, found = Wish(own.name, wants_il=own.code.isa == "il"), []
    with suppress(SelectorError):
        found = [one for one in candidates_in(file, root, wish) if one.name == own.name]
    with suppress(SelectorError):
        found = found or (sole_kernel(file, root, wish) if kernel_of(own.code) or wish.wants_il else [])
    found.sort(key=lambda one: one.code.path != own.code.path)
    return next((twin for twin, _ in paired(found, [own]).pairs), None)


def no_pair(pairing: Pairing) -> SelectorError:
    def listed(words: Iterable[str]) -> str:
        distinct = list(dict.fromkeys(words))
        more = f" and {len(distinct) - _MOST_LISTED:,} more" if len(distinct) > _MOST_LISTED else ""
        return ", ".join(distinct[:_MOST_LISTED]) + more

    sides = pairing.gone, pairing.come
    was, now = ({one.name for one in side} for side in sides)
    if was & now or len(was) == len(now) == 1:
        first, second = (listed(one.target or "an unknown GPU" for one in side) for side in sides)
        advice = "Say which two to compare, with --target ONE=OTHER or a selector."
        return SelectorError(f"The first has the code for {first}, and the second for {second}. {advice}")
    first, second = (listed(short_name(one.name, 50) for one in side) for side in sides)
    advice = "Say which two to compare, with --kernel NAME=OTHER."
    return SelectorError(f"No name is in both. {advice}\n  The first has {first}.\n  The second has {second}.")


def is_plainly_same(old: Code, new: Code) -> bool:
    """Spares a comparison of whole libraries the decoding of what has not changed."""
    if old.gpu != new.gpu or old.wave32 != new.wave32 or not same_bytes(old, new):
        return False
    if old.isa == "gcn" and (GETPC.search(old.data) or Linked(old).relocations or Linked(new).relocations):
        return False
    was, now = (kernel.usage._replace(name="") if (kernel := kernel_of(code)) else None for code in (old, new))
    return was == now
