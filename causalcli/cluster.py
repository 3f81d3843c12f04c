"""Running independent pieces of work on this machine's threads or on a Dask cluster, with the same results."""

import logging
import pkgutil
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from causalcli.errors import InputError
from causalcli.memory import reusing_freed_memory
from causalcli.parallel import Item, Returned, ordered_map
from causalcli.process_wide import ProcessWide
from causalcli.progress import note

_CONNECT_WITHIN, _LOOK_EVERY, _WAIT_FOR_WORKERS = 3.0, 2.0, 120.0  # seconds
_AHEAD = 3  # tasks in flight for each thread of the cluster
_KEPT_SHARE, _ASSUMED_BYTES = 0.4, 2e9  # of a worker's memory; by default Dask moves data to disk from 0.6
_REUSING_MEMORY = ProcessWide(reusing_freed_memory)
_VERSION = "causalcli:__version__"
_ADDRESS_HELP = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"


class Mapper(Protocol):
    """`map`, in order. For a cluster, the function, the items and the outcomes must pickle, and a call may repeat."""

    def __call__(self, function: Callable[[Item], Returned], items: Iterable[Item], /) -> Iterator[Returned]: ...


@contextmanager
def mapper(scheduler: str | None) -> Iterator[Mapper]:
    """A `map` that runs on the Dask cluster at this address, or on local threads when there is none."""
    if scheduler is None:
        yield ordered_map
        return
    with connected(scheduler) as cluster:
        yield cluster


@contextmanager
def connected(scheduler: str) -> Iterator["Cluster"]:
    client = _connect(scheduler)
    try:
        _require_same_version(client, scheduler)
        yield Cluster(client, scheduler)
    finally:
        _close(client)


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask", "install it with: pip install 'causalcli[dask]'") from None
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"--scheduler {scheduler!r} is not an address", _ADDRESS_HELP)
    connect: Callable[..., Any] = distributed.Client
    try:
        return connect(scheduler.strip(), timeout=_CONNECT_WITHIN, set_as_default=False)
    except OSError:
        raise InputError(f"no Dask scheduler answers at {scheduler}", f"start one, and {_ADDRESS_HELP}") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot use --scheduler {scheduler!r}: {error}", _ADDRESS_HELP) from None


def _close(client: Any) -> None:
    """A client that is closed while it looks for a lost scheduler would log a traceback."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = was_disabled


def _require_same_version(client: Any, scheduler: str) -> None:
    """Asked through the standard library, since the question must arrive where this package is absent."""
    question = (pkgutil.resolve_name, _VERSION)
    own = pkgutil.resolve_name(_VERSION)
    answers = {f"worker {name}": one for name, one in client.run(*question, on_error="return").items()}
    try:
        answers[f"scheduler {scheduler}"] = client.run_on_scheduler(*question)
    except (ImportError, AttributeError) as error:
        answers[f"scheduler {scheduler}"] = error
    for process, answer in answers.items():
        # A worker that has just been lost answers with a connection error, and is no obstacle.
        if answer != own and not isinstance(answer, OSError):
            has = f"has causalcli {answer}" if isinstance(answer, str) else "cannot import causalcli"
            raise InputError(f"the Dask {process} {has}", f"install causalcli {own} on the whole cluster")


@dataclass(eq=False)
class Kept:
    """An item that a worker makes when it is first mapped over, and keeps. If that worker is lost, another makes it."""

    make: Callable[[], Any]
    future: Any = None


class Cluster:
    """A `Mapper`, whose items may also be `Kept`."""

    def __init__(self, client: Any, scheduler: str) -> None:
        self.client, self.scheduler = client, scheduler

    def spare_bytes(self) -> float:
        """How much the workers can keep between them. One that states no limit is trusted with little."""
        try:
            workers = self.client.scheduler_info(n_workers=-1).get("workers", {})
        except (OSError, RuntimeError):
            raise self._lost() from None
        return float(sum(_KEPT_SHARE * (one["memory_limit"] or _ASSUMED_BYTES) for one in workers.values()))

    def __call__(self, function: Callable[[Item], Returned], items: Iterable[Item], /) -> Iterator[Returned]:
        pending: deque[Any] = deque()
        threads, counted_at = 0, -_LOOK_EVERY
        try:
            for item in items:
                if time.monotonic() - counted_at > _LOOK_EVERY:  # workers come and go
                    threads, counted_at = self._threads(), time.monotonic()
                if self.client.status != "running":
                    raise self._lost()
                pending.append(self._submitted(function, item))
                while len(pending) > _AHEAD * max(threads, 1):
                    yield self._outcome(pending.popleft())
            while pending:
                yield self._outcome(pending.popleft())
        finally:
            pending.clear()  # Dask drops the work of futures that are released

    def _submitted(self, function: Callable[[Any], Any], item: Any) -> Any:
        if not isinstance(item, Kept):
            return self.client.submit(_bound(function, item), pure=False)
        if item.future is None:
            item.future = self.client.submit(_bound(item.make), pure=False)
        return self.client.submit(_bound(function), item.future, pure=False)

    def _threads(self) -> int:
        try:
            return int(sum(self.client.nthreads().values()))
        except (OSError, RuntimeError):
            raise self._lost() from None

    def _outcome(self, future: Any) -> Any:
        """Dask itself repeats the work of a lost worker, and raises a task's own exception here."""
        from distributed import KilledWorker

        staffed_at, told = time.monotonic(), False
        while True:
            try:
                return future.result(timeout=_LOOK_EVERY)
            except KilledWorker:
                cause = "one piece of the work ended every Dask worker that tried it"
                raise InputError(cause, "see the workers' logs; they may need more memory") from None
            except CancelledError:
                raise self._lost() from None
            except OSError as error:
                if future.status == "error":  # the task's own
                    raise
                if not isinstance(error, TimeoutError):
                    raise self._lost() from None
            if self._threads():
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > _WAIT_FOR_WORKERS:
                cause = f"the Dask scheduler at {self.scheduler} has no workers"
                raise InputError(cause, f"start some with: dask worker {self.scheduler}")
            elif not told:
                told = True
                note(f"waiting up to {_WAIT_FOR_WORKERS:.0f} s for a worker to join {self.scheduler}")

    def _lost(self) -> InputError:
        return InputError(f"lost the Dask scheduler at {self.scheduler}", "check that it is running, and try again")


def _on_worker(function: Callable[..., Returned], *items: object) -> Returned:
    with _REUSING_MEMORY:
        return function(*items)


def _bound(function: Callable[..., Returned], *items: object) -> Callable[..., Returned]:
    """In a closure, Dask cannot take an item's tuples and text for tasks and their keys."""

    def causal(*kept: object) -> Returned:
        return _on_worker(function, *items, *kept)

    return causal
