"""Spreading a report on a large library over the cores."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from calview.core.errors import CalviewError
from calview.core.node import Node, Problem
from calview.core.walking import walk
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image

Result = TypeVar("Result")

_SMALLEST_SPREAD = 32 << 20
# Each worker holds a decoded code object, so many more would cost more memory than they save time.
_MOST_WORKERS = 4
_LONGEST_RUN = 8
_job: tuple[Callable[[Node], Any], Sequence[Node]]


def shares_of(root: Node) -> list[Node]:
    """The parts of a file that can be read on their own: code objects and what unpacks to them, or errors instead."""
    if isinstance(root, CodeObject):
        return [root]
    from calview.formats.offload.compressed import CompressedBundle
    from calview.formats.offload.kpack import CompressedEntry
    from calview.formats.offload.split import SplitBundle

    kinds = (CodeObject, CompressedBundle, CompressedEntry, SplitBundle, Problem)
    nodes = walk(root, lambda node: not isinstance(node, kinds) and may_hold_code_objects(node))
    return [node for node in nodes if isinstance(node, kinds)]


def may_hold_code_objects(node: Node) -> bool:
    is_passed_over = isinstance(node, CodeObject) or node.is_bulk or (node.is_view and not node.error)
    return not is_passed_over and node.may_contain(CodeObject)


def in_parallel(work: Callable[[Node], Result], shares: Sequence[Node]) -> Iterator[Result]:
    """`map`, in forked processes where that is worth it. Only for commands: a program with threads must not fork."""
    workers = min(_cores(), _MOST_WORKERS, len(shares))
    if workers < 2 or sum(share.size for share in shares) < _SMALLEST_SPREAD:
        return (_work_and_forget(work, share) for share in shares)
    return _forked(work, shares, workers)


def _work_and_forget(work: Callable[[Node], Result], share: Node) -> Result:
    """A node keeps what it has decoded, so the work is done on a double that is then emptied."""
    if share.parent is None or not isinstance(share, Image):
        return work(share)
    holder = share.parent if share.source is share.parent.source else share.source
    double = type(share)(holder, share.name, share.offset, share.size)
    double.index, double.ordinal, double.error = share.index, share.ordinal, share.error
    result = work(double)
    vars(double).clear()
    return result


def _cores() -> int:
    """Forking is safe only on Linux."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _forked(work: Callable[[Node], Result], shares: Sequence[Node], workers: int) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    sys.stdout.flush()
    # A forked worker inherits these arguments, so nodes are never pickled.
    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (work, shares))
    waiting: deque[Future[Any]] = deque()
    try:
        # Neighbours are the same kernels for other targets, so one worker's caches serve them all.
        run = min(max(len(shares) // (8 * workers), 1), _LONGEST_RUN)
        for start in range(0, len(shares), run):
            waiting.append(pool.submit(_do_shares, slice(start, start + run)))
            # Results must not pile up ahead of a slow reader.
            if len(waiting) > 3 * workers:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor:
        raise CalviewError("A worker process was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Node], Any], shares: Sequence[Node]) -> None:
    global _job
    _job = work, shares
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would wait for ever on a parent that was killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do_shares(run: slice) -> list[Any]:
    work, shares = _job
    return [_work_and_forget(work, share) for share in shares[run]]
