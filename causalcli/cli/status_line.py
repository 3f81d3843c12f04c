"""One line on a terminal that says what a long command is doing, and erases itself.

It is drawn with carriage returns and spaces alone, which every terminal knows. The cursor rests at its start, so the
`^C` that a terminal echoes is erased with it.
"""

import os
import select
import stat
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

from causalcli.progress import Step
from causalcli.words import printable

_FIRST_AFTER, _THEN_EVERY = 2.0, 0.25  # seconds
_STDIN, _STDERR = 0, 2


class StatusLine:
    """It gives way to whatever else may write to the terminal: the shell, or another program in a pipeline."""

    def __init__(self, write: Callable[[bytes], object], encoding: str) -> None:
        self.steps: list[Step] = []
        self._write, self._encoding, self._start = write, encoding, time.monotonic()
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._text, self._drawn = "", 0  # what is on the line, and its columns
        self._is_mid_line = self._reads_pipe = self._feeds_pipe = False

    def start(self) -> None:
        threading.Thread(target=self._keep_drawing, name="causal-status", daemon=True).start()

    def end(self) -> None:
        with self._lock:
            self._ended.set()
            self._draw("")

    def is_showing(self) -> bool:
        """If not, steps are logged as whole lines, which no other program's can garble."""
        return not self._feeds_pipe and not (self._reads_pipe and _has_writer(_STDIN)) and _is_in_foreground()

    def before_using(self, descriptor: int) -> None:
        if os.isatty(descriptor):  # the result has begun
            self.end()
        elif _is_pipe(descriptor):
            with self._lock:
                self._reads_pipe |= descriptor == _STDIN
                self._feeds_pipe |= descriptor != _STDIN
                self._draw("")

    @contextmanager
    def cleared_for(self, message: bytes) -> Iterator[None]:
        with self._lock:
            self._draw("")
            yield
            self._is_mid_line = not message.endswith(b"\n")

    def _keep_drawing(self) -> None:
        wait = _FIRST_AFTER
        while not self._ended.wait(wait):
            wait = _THEN_EVERY
            with self._lock:
                if not self.is_showing():
                    self._text, self._drawn = "", 0  # after Ctrl-Z, the line is the shell's
                elif not self._ended.is_set() and not self._is_mid_line:
                    self._draw(status(self.steps.copy(), time.monotonic() - self._start))

    def _draw(self, text: str) -> None:
        if text == self._text:
            return
        with suppress(OSError):  # the terminal has gone
            room = (os.get_terminal_size(_STDERR).columns or 80) - 1  # a full line would wrap
            fitted, width = _fitted(text.encode(self._encoding, "replace").decode(self._encoding), room)
            blanks = " " * (min(self._drawn, room) - width)
            self._write(f"\r{fitted}{blanks}\r".encode(self._encoding))
            self._text, self._drawn = text, width


def status(steps: list[Step], seconds: float) -> str:
    """The steps from the outermost in, with the share of the innermost that has one."""
    labels = [step.label for step in steps] or ["working"]
    for place in reversed(range(len(steps))):
        if share := steps[place].share():
            labels[place] += f": {share}"
            break
    text = labels[0]
    for outer, inner in pairwise(labels):
        # "checking placebo" and "placebo (ipw)" are one piece of work.
        subject = outer.rpartition(" ")[2]
        is_same = inner == subject or inner.startswith((f"{subject} ", f"{subject}:"))
        text += inner.removeprefix(subject) if is_same else f" > {inner}"
    return printable(f"[{seconds:.0f} s] {text}")


def _fitted(text: str, room: int) -> tuple[str, int]:
    """As much as fits, and the columns that it takes at most."""
    width = 0
    for place, character in enumerate(text):
        own = 1 if unicodedata.east_asian_width(character) in ("Na", "H", "N") else 2
        if width + own > room:
            return text[:place], width
        width += own
    return text, width


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)  # some shells join programs by sockets


def _has_writer(descriptor: int) -> bool:
    if not hasattr(select, "poll"):
        return True
    pipe = select.poll()
    pipe.register(descriptor, select.POLLIN)
    return not any(events & select.POLLHUP for _, events in pipe.poll(0))


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(_STDERR) == os.getpgrp()
    except (OSError, AttributeError):  # a terminal that runs no jobs
        return True
