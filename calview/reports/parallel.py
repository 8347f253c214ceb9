"""Spreading a report on a large library over the cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Protocol, TypeVar

from calview.core.node import Node, Problem
from calview.core.walking import walk
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.reports.workers import MOST_WORKERS, cores, spread

Result = TypeVar("Result")


class Sized(Protocol):
    @property
    def size(self) -> int: ...


Part = TypeVar("Part", bound=Sized)

_SMALLEST_SPREAD = 8 << 20
# Tables are read so quickly that more workers would cost more memory than they save time.
_MOST_WORKERS = 4
_LONGEST_RUN = 8
CODE_DONE_ALONE = 128 << 10
"""So many bytes of instructions are decoded in about the time that it takes to get workers going."""
_CODE_IN_A_RUN = 48 << 10


def shares_of(root: Node, *, with_intermediate: bool = False) -> list[Node]:
    """The parts of a file that can be read on their own: code objects and what unpacks to them, or errors instead."""
    if isinstance(root, CodeObject):
        return [root]
    from calview.formats.offload.compressed import CompressedBundle
    from calview.formats.offload.intermediate import Intermediate
    from calview.formats.offload.kpack import CompressedEntry
    from calview.formats.offload.split import SplitBundle

    kinds: tuple[type[Node], ...] = (CodeObject, CompressedBundle, CompressedEntry, SplitBundle, Problem)
    kinds += (Intermediate,) if with_intermediate else ()
    nodes = walk(root, lambda node: not isinstance(node, kinds) and may_hold_code_objects(node))
    return [node for node in nodes if isinstance(node, kinds)]


def may_hold_code_objects(node: Node) -> bool:
    is_passed_over = isinstance(node, CodeObject) or node.is_bulk or (node.is_view and not node.error)
    return not is_passed_over and node.may_contain(CodeObject)


def in_parallel(
    work: Callable[[Node], Result], shares: Sequence[Node], *, reads_code: bool = False
) -> Iterator[Result]:
    """`map`, in forked processes where that is worth it. Only for commands: a program with threads must not fork."""

    def do(run: Sequence[Node]) -> list[Result]:
        results = []
        for share in run:
            with forgotten_after(share) as double:
                results.append(work(double))
        return results

    alone, most_workers = (CODE_DONE_ALONE, MOST_WORKERS) if reads_code else (_SMALLEST_SPREAD, _MOST_WORKERS)
    workers = min(cores(), most_workers, len(shares))
    # Neighbours are the same kernels for other targets, so one worker's cache of names serves them all.
    length = 1 if reads_code else min(max(len(shares) // (8 * max(workers, 1)), 1), _LONGEST_RUN)
    runs = (shares[start : start + length] for start in range(0, len(shares), length))
    return chain.from_iterable(spread(do, runs, size_of, alone, workers))


def size_of(parts: Iterable[Sized]) -> int:
    return sum(part.size for part in parts)


def in_runs(listings: Iterable[Part]) -> Iterator[list[Part]]:
    """Neighbours together, so that each run is worth handing to a worker."""
    run, size = [], 0
    for listing in listings:
        run.append(listing)
        if (size := size + listing.size) >= _CODE_IN_A_RUN:
            yield run
            run, size = [], 0
    if run:
        yield run


@contextmanager
def forgotten_after(share: Node) -> Iterator[Node]:
    """A node keeps what it has decoded, so the work is done on a double that is then emptied."""
    if share.parent is None or not isinstance(share, Image):
        yield share
        return
    holder = share.parent if share.source is share.parent.source else share.source
    double = type(share)(holder, share.name, share.offset, share.size)
    double.index, double.ordinal, double.error = share.index, share.ordinal, share.error
    yield double
    vars(double).clear()
    share.source.context.unpacked.forget()
