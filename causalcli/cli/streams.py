"""Standard output and error that may be full, closed or on Windows, and still never change a verdict."""

import errno
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from causalcli import progress
from causalcli.errors import InputError
from causalcli.words import inert, printable

if TYPE_CHECKING:
    from causalcli.cli.status_line import StatusLine

CLOSED_PIPE = 141


def tell(*lines: str) -> None:
    """Write to standard error. Each argument stays one line, whatever names it holds."""
    sys.stderr.write("".join(f"{inert(printable(line))}\n" for line in lines))


def guard_streams() -> None:
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            # Or the next file to be opened would get this number, and with it the messages. Writing still fails.
            os.open(os.devnull, os.O_RDONLY)
    sys.stdout = _guarded(sys.stdout, 1, _Results)
    sys.stderr = _guarded(sys.stderr, 2, _Messages)


@contextmanager
def showing_status() -> Iterator[None]:
    """On a terminal, after `guard_streams`."""
    messages = getattr(sys.stderr.buffer, "raw", None)
    if not isinstance(messages, _Messages) or not messages.isatty():
        yield
        return
    from causalcli.cli.status_line import StatusLine

    progress.display = messages.status = status = StatusLine(messages.write_now, sys.stderr.encoding)
    try:
        status.start()
        yield
    finally:
        status.end()


class _Messages(io.RawIOBase):
    """After one failure it writes nothing more. A message that cannot be shown has nowhere to be reported."""

    def __init__(self, raw: Any) -> None:
        self._raw, self._has_failed = raw, False
        self.status: StatusLine | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._raw.fileno())

    def isatty(self) -> bool:
        return bool(self._raw.isatty())

    def write(self, content: Any) -> int:
        if self.status is None:
            return self.write_now(content)
        with self.status.cleared_for(bytes(content)):
            return self.write_now(content)

    def write_now(self, content: Any) -> int:
        if not self._has_failed:
            try:
                while (written := self._raw.write(content)) is None:  # a full pipe that was made not to wait
                    time.sleep(0.005)
                return int(written)
            except OSError as error:
                self._has_failed = True
                self._report(error)
        return len(content)

    def _report(self, error: OSError) -> None:
        pass


class _Results(_Messages):
    def write(self, content: Any) -> int:
        progress.before_using(1)
        return self.write_now(content)

    def _report(self, error: OSError) -> None:
        """Never as an OSError: Typer and rich turn a closed pipe's into exit 1."""
        # Windows reports a closed pipe as an invalid argument, as the standard library's `subprocess` notes.
        if isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise SystemExit(CLOSED_PIPE) from None
        cause = "it is closed" if error.errno == errno.EBADF else error.strerror
        raise InputError(f"cannot write to standard output: {cause}", "send it to a file that has room") from None


def _guarded(stream: TextIO | None, descriptor: int, kind: type[_Messages]) -> TextIO:
    """A file or a pipe gets the same bytes on every system: UTF-8, with bare line feeds."""
    raw = io.FileIO(descriptor, "w", closefd=False) if stream is None else getattr(stream.buffer, "raw", stream.buffer)
    encoding = stream.encoding if stream is not None and raw.isatty() else "utf-8"
    by_line = descriptor == 2 or raw.isatty()
    return io.TextIOWrapper(io.BufferedWriter(kind(raw)), encoding, "backslashreplace", "\n", line_buffering=by_line)
