"""A real Dask cluster of worker processes on loopback. Import the `cluster` fixture; a session starts one."""

import atexit
import logging
from functools import cache

import pytest


@cache
def _started():
    from distributed import LocalCluster

    started = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    atexit.register(started.close)
    return started


@pytest.fixture(scope="session")
def cluster():
    """The cluster, whose `scheduler_address` is what --scheduler takes."""
    return _started()
