"""Settings of the whole process, BLAS's threads and the warning filters, changed safely from several threads."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any


@cache
def _thread_pools() -> Any:
    import numpy  # noqa: F401  (loads the BLAS that is to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class ProcessWide:
    """A context that changes the whole process. The first call to need it enters it, and the last one leaves it."""

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self._context, self._lock, self._entered, self._users = context, threading.Lock(), ExitStack(), 0
        self.threads: set[int] = set()  # that have used it since it was entered

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self.threads.clear()
                self._entered.enter_context(self._context())
            self._users += 1
            self.threads.add(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._entered.close()


@contextmanager
def _mending_filters() -> Iterator[None]:
    before = list(warnings.filters)
    yield
    if len(_WARNING_FILTERS.threads) > 1 and warnings.filters != before:
        warnings.resetwarnings()
        warnings.filters.extend(before)  # type: ignore[attr-defined]


@contextmanager
def _blas_limited() -> Iterator[None]:
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def _blas_limited_by_keeper() -> Iterator[None]:
    """threadpoolctl lets only the thread that set OpenBLAS's limit lift it, and that caller may be the first to go."""
    with ThreadPoolExecutor(1) as keeper:
        limit = ExitStack()
        try:
            keeper.submit(limit.enter_context, _blas_limited()).result()
            yield
        finally:
            keeper.submit(limit.close).result()


_ONE_BLAS_THREAD = ProcessWide(_blas_limited_by_keeper)
_WARNING_FILTERS = ProcessWide(_mending_filters)
_TURNS = threading.RLock()


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """Keep BLAS on one thread. On tall, narrow matrices its own threads only get in the way of `ordered_map`'s."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        yield
        return
    with _ONE_BLAS_THREAD, _blas_limited():  # OpenBLAS has one limit for the process; MKL has one for each thread
        yield


@contextmanager
def keeping_warning_filters() -> Iterator[None]:
    """Decorates a public function. pandas saves and restores the filters, and two threads restore each other's."""
    with _WARNING_FILTERS:
        yield


@contextmanager
def ignoring_warnings(message: str = "") -> Iterator[None]:
    """Those that start with this pattern. Threads take turns, so other settings of the process may change inside."""
    with _WARNING_FILTERS, _TURNS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message)
        yield
