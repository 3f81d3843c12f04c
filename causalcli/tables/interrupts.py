"""Letting Ctrl-C end a wait on a pipe."""

import signal
import sys


def allow_interrupts() -> None:
    """Importing Polars makes the system resume a read or write after Ctrl-C. This restores Python's own setting."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)
