import itertools
import os
import sys
import time

import pytest

from calview.core.errors import CalviewError
from calview.reports import parallel, workers
from calview.reports.kernels import Query, rows_under
from tests.reports.planting import opened


@pytest.fixture
def shares(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(parallel, "_SMALLEST_SPREAD", 0)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    return parallel.shares_of(opened("libhip.so").root)


def test_workers_give_the_same_rows_in_the_same_order(shares):
    results = list(parallel.in_parallel(lambda share: (os.getpid(), rows_under(share, Query())[0]), shares))
    assert os.getpid() not in {pid for pid, _ in results}
    assert [row for _, rows in results for row in rows] == rows_under(opened("libhip.so").root, Query())[0]


def test_a_worker_that_dies_is_an_error_and_no_hang(shares):
    with pytest.raises(CalviewError, match="killed"):
        list(parallel.in_parallel(lambda share: os._exit(1), shares))


def spread(work, items):
    return workers.spread(work, items, lambda _: 1, alone=2)


def test_a_failure_comes_after_the_results_before_it(shares):
    def items():
        yield from range(30)
        raise CalviewError("No more.")

    results, here = [], os.getpid()
    with pytest.raises(CalviewError, match="No more"):
        results.extend(spread(lambda item: (item, os.getpid() == here), items()))
    assert results == [(item, item < 2) for item in range(30)]


def test_leaving_early_ends_the_workers_in_the_middle_of_their_work(shares):
    results = spread(lambda item: time.sleep(600) if item > 2 else os.getpid(), itertools.count())
    worker = list(itertools.islice(results, 3))[-1]
    results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_results_larger_than_a_pipe_arrive_whole(shares):
    expected = [bytes([item]) * (3 << 20) for item in range(6)]
    assert list(spread(expected.__getitem__, range(6))) == expected


def test_the_work_is_done_alone_where_no_process_may_start(shares, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert list(spread(str, range(9))) == list("012345678")
