"""The `causal` program: its commands, and how each way of stopping becomes an exit code."""

import gc
import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated

import typer

from causalcli import __version__
from causalcli.cli.help_page import GroupedCommand
from causalcli.cli.plain_values import PlainValuesGroup
from causalcli.cli.streams import CLOSED_PIPE, guard_streams, showing_status, tell
from causalcli.errors import CausalError
from causalcli.progress import LOGGER

COMMANDS = (
    "init",
    "simulate",
    "estimate",
    "refute",
    "sensitivity",
    "report",
    "heterogeneity",
    "identify",
    "graph",
    "truth",
    "study",
    "fit",
    "counterfactual",
)
BUG = 70
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGBREAK")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"causal {__version__}", flush=True)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Simulate, identify, estimate and refute causal effects.

    Most work needs only simulate, estimate and refute. A spec is a YAML file that says what causes what.

    \b
    Examples:
      causal init confounding
      causal simulate causal.yaml -o data.csv
      causal estimate data.csv --adjust W
      causal refute data.csv --spec causal.yaml

    Exit codes: 0 done, 1 the claim fails, 2 bad input, 3 the question cannot be answered.
    """


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="causal",
        cls=PlainValuesGroup,
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in commands:
        app.command(name, cls=GroupedCommand)(_exit_codes()(getattr(import_module(f"causalcli.cli.{name}"), name)))
    return app


@contextmanager
def _exit_codes() -> Iterator[None]:
    """Python and Typer both answer a stray exception with exit 1, which here is a verdict."""
    try:
        yield
        sys.stdout.flush()
    except (typer.Exit, SystemExit, KeyboardInterrupt):
        raise
    except CausalError as error:
        tell(*f"error: {error.with_flags()}".split("\n"))
        sys.exit(error.exit_code)
    except BrokenPipeError:
        sys.exit(CLOSED_PIPE)
    except MemoryError:
        tell("error: out of memory", "help: use fewer rows or terms, or a larger machine")
        sys.exit(2)
    except OSError as error:
        tell(f"error: {error}")
        sys.exit(2)
    except BaseException as error:  # a panic in Polars is no Exception
        if os.environ.get("CAUSAL_DEBUG"):
            traceback.print_exc()
        tell(f"error: causal has a bug: {type(error).__name__}: {error}")
        tell("help: please report it; CAUSAL_DEBUG=1 shows where it happened")
        sys.exit(BUG)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def run(arguments: list[str]) -> None:
    """Run one command line; leaves through SystemExit."""
    LOGGER.handlers, LOGGER.propagate = [_Stderr()], False
    LOGGER.setLevel(logging.INFO)
    # Declaring only the command that will run saves building the flags of the others.
    named = tuple(name for name in COMMANDS if [name] == arguments[:1])
    with _exit_codes():
        build_app(named or COMMANDS)(arguments, prog_name="causal")


def _unwind_on_signals() -> None:
    """Unwinding, as for Ctrl-C, removes half-written files. A signal that is ignored, as by `nohup`, stays so."""
    known = (getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name))
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]

    def leave(received: int, frame: object) -> None:
        for number in numbers:  # a closing terminal hangs up twice, and the second must not stop the tidying
            signal.signal(number, lambda *ignored: None)
        sys.exit(128 + received)

    for number in numbers:
        signal.signal(number, leave)


def main() -> None:
    # Threads that BLAS would start on import are never used: see `parallel.single_threaded_algebra`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    guard_streams()
    _unwind_on_signals()
    # A command is mostly imports and arrays, so collecting often, or at exit, is time spent finding no garbage.
    gc.set_threshold(200_000)
    try:
        with showing_status():
            run(sys.argv[1:])
    finally:
        with suppress(CausalError, SystemExit):  # only a command that has failed already leaves any output waiting
            sys.stdout.flush()
        gc.freeze()
