"""A real Dask cluster of worker processes on loopback. Import the `cluster` fixture; a session starts one."""

import atexit
import logging
import os
from functools import cache
from unittest import mock

import pytest


@mock.patch.dict(os.environ)
def local_cluster(workers):
    """Dask sets its workers' variables in this process too, and MALLOC_TRIM_THRESHOLD_ would slow later commands."""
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


@pytest.fixture
def cluster():
    """The cluster, whose `scheduler_address` is what --scheduler takes."""
    with mock.patch.dict(os.environ):  # a worker that is lost sets the variables again when it restarts
        yield _started()
        _started().wait_for_workers(2, timeout=60)
