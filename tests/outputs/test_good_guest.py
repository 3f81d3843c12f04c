"""Calls from several threads leave the process's settings as they were."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import causalcli
from causalcli.process_wide import keeping_warning_filters, single_threaded_algebra
from causalcli.spec.bundled import bundled_specs


def settings():
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return list(warnings.filters), repr(matplotlib.rcParams), threads


@pytest.fixture(autouse=True)
def two_blas_threads(monkeypatch):
    """Set by a thread that ends, since a living one would keep the others from changing the limit."""
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with ThreadPoolExecutor(1) as pool:
        limits = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limits.restore_original_limits).result()


def test_the_first_call_in_may_be_the_first_out():
    turns = threading.Barrier(2, timeout=30)

    def call(is_first):
        if not is_first:
            turns.wait()
        with keeping_warning_filters(), single_threaded_algebra(), warnings.catch_warnings(action="ignore"):
            turns.wait()
            turns.wait()
            during = min(settings()[2].values())
        if is_first:
            turns.wait()
        return during

    with ThreadPoolExecutor(2) as pool:
        before = settings()
        assert list(pool.map(call, [True, False])) == [1, 1]
        assert settings() == before


def test_threads_draw_the_same_pictures_and_change_nothing(tmp_path):
    rows = causalcli.simulate(str(bundled_specs()["confounding"]), 200)

    def call(number):
        causalcli.estimate(rows, adjust="W", summary=True, plot=tmp_path / f"{number}.svg")
        return (tmp_path / f"{number}.svg").read_text()

    alone = call("alone")
    with matplotlib.rc_context({"font.size": 31}), ThreadPoolExecutor(4) as pool:
        before = settings()
        assert set(pool.map(call, range(6))) == {alone}
        assert settings() == before
