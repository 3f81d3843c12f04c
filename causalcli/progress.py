"""Notes and progress. They go to the `causalcli` logger, which the command line points at stderr.

On a terminal the command line also sets a `display`, which shows the steps that are running in place of their logs.
"""

import logging
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

Item = TypeVar("Item")

LOGGER = logging.getLogger("causalcli")
_FIRST_AFTER, _THEN_EVERY = 2.0, 5.0  # seconds


class Step:
    def __init__(self, label: str, total: int | None) -> None:
        self.label, self.total, self.done, self.start = label, total, 0, time.monotonic()

    def share(self) -> str | None:
        """How far it has come, if that is known."""
        done, total = self.done, self.total
        if not total or not 0 < done < total:
            return None
        left = max((time.monotonic() - self.start) * (total / done - 1), 1)
        return f"{100 * done // total}%, about {left:.0f} s left"


class Display(Protocol):
    steps: list[Step]  # that are running, the outermost first

    def is_showing(self) -> bool: ...

    def before_using(self, descriptor: int) -> None: ...


display: Display | None = None


def note(message: str) -> None:
    LOGGER.info("note: %s", message)


def before_using(descriptor: int) -> None:
    """Say that data are to pass through an open file, which may be the terminal or a pipe to another program."""
    if display is not None:
        display.before_using(descriptor)


@contextmanager
def doing(label: str, total: int | None = None) -> Iterator[Step]:
    """Name a piece of work on the display. Nothing is logged. Work on other threads is part of the main one's step."""
    step = Step(label, total)
    running = display.steps if display and threading.current_thread() is threading.main_thread() else []
    running.append(step)
    try:
        yield step
    finally:
        running.remove(step)


def tracked(items: Iterable[Item], label: str, total: int | None = None) -> Generator[Item, None, None]:
    """Pass `items` through, and report how far they have come once that takes a while."""
    with doing(label, total) as step:
        due = step.start + _FIRST_AFTER
        for item in items:
            yield item
            step.done += 1
            now = time.monotonic()
            if now >= due and step.done != total:
                due = now + _THEN_EVERY
                if display is None or not display.is_showing():
                    LOGGER.info("%s: %s", label, step.share() or f"{now - step.start:.0f} s so far")
