"""Running independent pieces of work on threads. Results never depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from causalcli.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_WORKER = "causal-worker"  # work that is already on a thread starts no more


def thread_count() -> int:
    """`CAUSAL_THREADS`, or else the cores that this process may use, up to 8."""
    asked = os.environ.get("CAUSAL_THREADS")
    if not asked:
        return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"CAUSAL_THREADS is {asked!r}", "set it to a whole number from 1, or unset it")
    return int(asked)


def ordered_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map` on threads. It reads only a little ahead, so memory stays flat however many items there are."""
    threads = thread_count()
    if threads == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    pending: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(threads, _WORKER)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """Keep BLAS on one thread. On tall, narrow matrices its own threads only get in the way of `ordered_map`'s."""
    already = os.environ.get("OPENBLAS_NUM_THREADS") == "1"
    with nullcontext() if already else _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    import numpy  # noqa: F401  (loads the BLAS that is to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
