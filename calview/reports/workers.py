"""`map` on all the cores, in order. Only for commands: a program with threads must not fork.

Each worker is a fork with its own copy of the items, which may be a lazy iterator over nodes, so only results are ever
pickled. The standard library's pools need a list, cannot be stopped in the middle of an item, and take as long to
import as a short job does.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, count, islice
from typing import Any, BinaryIO, NamedTuple, NoReturn, TypeVar

from calview.core.errors import CalviewError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a decoded code object and what it has learnt of the instructions.
MOST_WORKERS = 16
_NUMBER_SIZE = 8
# Results must not pile up ahead of a slow reader.
_AHEAD_FOR_EACH = 4
_PIPE_SIZE = 1 << 20
_is_a_worker = False


class _Answer(NamedTuple):
    number: int
    results: list[Any]
    """Empty after the last item."""
    failure: Exception | None = None


def cores() -> int:
    """Forking is safe only on Linux, and a worker starts no more of them."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" and not _is_a_worker else 1


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    size_of: Callable[[Item], int],
    alone: int,
    most_workers: int = MOST_WORKERS,
) -> Generator[Result, None, None]:
    """The first items are done here, up to a size of `alone` in all. So a small job starts no process."""
    items, workers = iter(items), min(cores(), most_workers)
    for item in items:
        if (alone := alone - size_of(item)) < 0 and workers > 1:
            yield from _forked(work, chain([item], items), workers)
            return
        yield work(item)


def _forked(work: Callable[[Item], Result], items: Iterator[Item], workers: int) -> Iterator[Result]:
    """Whichever worker is free takes the next item's number from one pipe, and answers through its own."""
    import pickle
    import select

    sys.stdout.flush()
    with ExitStack() as stack:
        numbers, orders = _pipe(stack)
        readers = []
        for _ in range(workers):
            # The user may have a limit on processes.
            with suppress(OSError):
                readers.append(_start_worker(stack, work, items, numbers, orders))
        if not readers:
            yield from map(work, items)
            return
        waiting = (number.to_bytes(_NUMBER_SIZE) for number in count())
        os.write(orders.fileno(), b"".join(islice(waiting, _AHEAD_FOR_EACH * workers)))
        answers: dict[int, _Answer] = {}
        for number in count():
            while number not in answers:
                for reader in select.select(readers, [], [])[0]:
                    answer = pickle.loads(_read(reader, int.from_bytes(_read(reader, _NUMBER_SIZE))))
                    answers[answer.number] = answer
            _, results, failure = answers.pop(number)
            if failure:
                raise failure
            if not results:
                return
            os.write(orders.fileno(), next(waiting))
            yield results[0]


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    import fcntl

    read_end, write_end = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    return stack.enter_context(open(read_end, "rb")), stack.enter_context(open(write_end, "wb"))


def _read(reader: BinaryIO, size: int) -> bytes:
    """Past the buffer, which would hide the next answer from `select`."""
    parts = []
    while size:
        parts.append(os.read(reader.fileno(), min(size, _PIPE_SIZE)))
        if not parts[-1]:
            raise CalviewError("A worker process was killed, perhaps for lack of memory.")
        size -= len(parts[-1])
    return b"".join(parts)


def _start_worker(
    stack: ExitStack, work: Callable[[Item], Result], items: Iterator[Item], numbers: BinaryIO, orders: BinaryIO
) -> BinaryIO:
    reader, writer = _pipe(stack)
    if not (worker := os.fork()):
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            # With these closed, a worker sees it when the command has been killed.
            orders.close()
            reader.close()
            _serve(work, items, numbers, writer)
        finally:
            os._exit(1)
    writer.close()
    stack.callback(_stop, worker)
    return reader


def _stop(worker: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)


def _serve(work: Callable[[Item], Result], items: Iterator[Item], numbers: BinaryIO, writer: BinaryIO) -> NoReturn:
    import pickle

    global _is_a_worker
    _is_a_worker = True
    gc.freeze()
    position = 0
    while order := os.read(numbers.fileno(), _NUMBER_SIZE):
        number = int.from_bytes(order)
        try:
            answer = _Answer(number, [work(item) for item in islice(items, number - position, number - position + 1)])
        except Exception as failure:  # It is raised again in the command, in its turn.
            import traceback

            failure.add_note("".join(traceback.format_tb(failure.__traceback__)))
            answer = _Answer(number, [], failure)
        position, data = number + 1, pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
        writer.write(len(data).to_bytes(_NUMBER_SIZE))
        writer.write(data)
        writer.flush()
    os._exit(0)
