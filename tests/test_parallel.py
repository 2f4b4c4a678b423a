"""Work sent to the smallest of clusters."""

import os

import pytest

from lipbook import cache
from lipbook.parallel import parallel_map


def test_a_cluster_with_one_thread_does_the_work_and_joins_a_forced_run(monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}

    def where(number):
        return number, os.getpid(), cache.forced_run()

    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        monkeypatch.setenv("LIPBOOK_SCHEDULER", cluster.scheduler_address)
        with cache.forcing():
            answers = parallel_map(where, range(3), remote=True)
            numbers, processes, runs = zip(*answers, strict=True)
            assert set(runs) == {cache.forced_run()}
    assert numbers == (0, 1, 2)
    assert os.getpid() not in processes
