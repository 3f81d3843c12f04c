"""A real Dask cluster of worker processes on loopback. Import the `cluster` fixture; a session starts one."""

import atexit
import logging
from functools import cache

import pytest


def local_cluster(workers):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@cache
def _started():
    started = local_cluster(workers=2)
    atexit.register(started.close)
    return started


@pytest.fixture(scope="session")
def cluster():
    """The cluster, whose `scheduler_address` is what --scheduler takes."""
    return _started()
