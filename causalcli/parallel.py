"""Running independent pieces of work on threads. Results never depend on how many there are."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

from causalcli.errors import InputError

Item = TypeVar("Item")
Returned = TypeVar("Returned")

_WORKER = "causal-worker"  # work that is already on a thread starts no more


def thread_count() -> int:
    """`CAUSAL_THREADS`, or else the cores that this process may use, up to 8."""
    asked = os.environ.get("CAUSAL_THREADS")
    if not asked:
        return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"CAUSAL_THREADS is {asked!r}", "set it to a whole number from 1, or unset it")
    return int(asked)


def ordered_map(function: Callable[[Item], Returned], items: Iterable[Item]) -> Iterator[Returned]:
    """`map` on threads. It reads only a little ahead, so memory stays flat however many items there are."""
    threads = thread_count()
    if threads == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    pending: deque[Future[Returned]] = deque()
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
def importing_meanwhile(module: str) -> Iterator[None]:
    """For a block that mostly waits on compiled code, and imports nothing from the module's package."""
    if module in sys.modules or thread_count() == 1:
        yield
        return
    with ThreadPoolExecutor(1) as importer:
        importer.submit(import_module, module)  # if it fails, so will the import that needs it
        yield
