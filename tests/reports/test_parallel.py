import os

import pytest

from calview.core.errors import CalviewError
from calview.reports import parallel
from calview.reports.kernels import Query, rows_under
from tests.reports.planting import opened


@pytest.fixture
def shares(monkeypatch):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    monkeypatch.setattr(parallel, "_SMALLEST_SPREAD", 0)
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    return parallel.shares_of(opened("libhip.so").root)


def test_workers_give_the_same_rows_in_the_same_order(shares):
    results = list(parallel.in_parallel(lambda share: (os.getpid(), rows_under(share, Query())[0]), shares))
    assert os.getpid() not in {pid for pid, _ in results}
    assert [row for _, rows in results for row in rows] == rows_under(opened("libhip.so").root, Query())[0]


def test_a_worker_that_dies_is_an_error_and_no_hang(shares):
    with pytest.raises(CalviewError, match="killed"):
        list(parallel.in_parallel(lambda share: os._exit(1), shares))
