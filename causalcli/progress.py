"""Notes and progress. They go to the `causalcli` logger, which the command line points at stderr."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

LOGGER = logging.getLogger("causalcli")
_FIRST_AFTER, _THEN_EVERY = 2.0, 5.0  # seconds


def note(message: str) -> None:
    LOGGER.info("note: %s", message)


def tracked(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Pass `items` through, and report how far they have come once that takes a while."""
    start = time.monotonic()
    due = start + _FIRST_AFTER
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now >= due and done != total:
            due = now + _THEN_EVERY
            if total and done < total:
                left = max((now - start) * (total / done - 1), 1)
                LOGGER.info("%s: %d%%, about %.0f s left", label, 100 * done / total, left)
            else:
                LOGGER.info("%s: %.0f s so far", label, now - start)
