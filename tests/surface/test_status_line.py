"""The status line, on a terminal of the test's own. Each program waits at `pause()` until the test lets it go on."""

import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from causalcli.cli.status_line import status
from causalcli.progress import Step

termios = pytest.importorskip("termios")

START = """
import os, sys
from causalcli import progress
from causalcli.cli import app, status_line
from causalcli.cli.streams import tell
status_line._FIRST_AFTER, status_line._THEN_EVERY, progress._FIRST_AFTER = 0, 0.01, 0
def pause():
    os.read(int(os.environ["GATE"]), 1)
"""


class Terminal:
    def __init__(self, cleanup, program, arguments=(), columns=80, **streams):
        self.reader, device = os.openpty()
        gate, self.gate = os.pipe()
        termios.tcsetwinsize(device, (24, columns))
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"{START}{program}\napp.main()", *arguments],
            **{"stdin": subprocess.DEVNULL, "stdout": device, "stderr": device} | streams,
            env=os.environ | {"GATE": str(gate), "TERM": "dumb", "PYTHONUTF8": "1"},
            pass_fds=[gate],
        )
        for descriptor in (device, gate):
            os.close(descriptor)
        for descriptor in (self.reader, self.gate):
            cleanup.callback(os.close, descriptor)
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)
        self.received = b""

    def _read(self):
        assert select.select([self.reader], [], [], 120)[0], self.received
        try:
            more = os.read(self.reader, 4096)
        except OSError:  # Linux's way of saying that the program has gone
            more = b""
        self.received += more
        return more

    def wait_for(self, text):
        start = len(self.received)
        while text.encode() not in self.received[start:]:
            assert self._read(), self.received

    def go_on(self):
        os.write(self.gate, b".")

    def screen(self):
        """What is left to see when the program has ended."""
        while self._read():
            pass
        lines = []
        for line in self.received.decode().split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            lines.append(shown.rstrip())
        return "\n".join(lines)


@pytest.fixture
def terminal():
    with ExitStack() as cleanup:
        yield lambda *arguments, **options: Terminal(cleanup, *arguments, **options)


def running(*lines):
    return "def run(arguments):\n" + "".join(f"    {line}\n" for line in lines) + "app.run = run"


def test_a_real_command_names_its_step_and_leaves_only_its_result(terminal, tmp_path):
    data = tmp_path / "rows.csv"
    data.write_text("T,Y,site\n" + "".join(f"{row % 2},{row * row % 7},{'ab'[row < 40]}\n" for row in range(80)))
    slowed = "import causalcli.design as d\n"
    slowed += "find = d.Method.find\nd.Method.find = lambda *given: pause() or find(*given)"
    shown = terminal(slowed, ["estimate", str(data), "--no-adjust", "--by", "site", "--format", "csv"])
    shown.wait_for("s] fitting ols for a")
    os.write(shown.gate, b"." * 100)
    screen = shown.screen()
    assert screen.startswith("table,") and " s]" not in screen and b"\x1b" not in shown.received


def test_notes_errors_and_the_result_are_whole(terminal):
    body = ["for _ in progress.tracked(range(2), 'a step with a long name', 2): pause(); tell('note')"]
    shown = terminal(running(*body, "pause()", "print('result')", "tell('error')"))
    for text in ("a step with a long name", "name: 50%, about", "working"):
        shown.wait_for(text)
        shown.go_on()
    assert shown.screen() == "note\nnote\nresult\nerror\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(terminal, number):
    catching = "signal.signal(signal.SIGINT, signal.default_int_handler)\nsys.excepthook = lambda *error: None\n"
    shown = terminal("import signal\n" + catching + running("pause()"))
    shown.wait_for("working")
    shown.process.send_signal(number)
    assert shown.screen() == ""


def test_it_never_wraps_or_lets_a_name_drive_the_terminal(terminal):
    shown = terminal(running(r"with progress.doing('\x1b[2J' + '\u8868' * 50): pause()"), columns=30)
    shown.wait_for("表")
    shown.go_on()
    shown.screen()
    assert b"\x1b" not in shown.received
    assert max(len(part) + part.count("表") for part in shown.received.decode().split("\r")) < 30


def test_it_gives_way_to_the_program_that_reads_its_output(terminal):
    body = ["pause()", "print('rows', flush=True)", "progress.LOGGER.handlers = [app._Stderr()]"]
    body += ["progress.LOGGER.setLevel('INFO')", "list(progress.tracked(range(2), 'simulating', 2))"]
    shown = terminal(running(*body), stdout=subprocess.PIPE)
    shown.wait_for("working")
    shown.go_on()
    assert shown.screen() == "simulating: 50%, about 1 s left\n" and shown.process.stdout.read() == b"rows\n"


def test_it_waits_for_the_program_that_writes_its_input(terminal):
    body = ["progress.before_using(0)", "tell(f'showing: {progress.display.is_showing()}')", "sys.stdin.read()"]
    shown = terminal(running(*body, "with progress.doing('fitting'): pause()"), stdin=subprocess.PIPE)
    shown.wait_for("showing: False")
    shown.process.stdin.close()
    shown.wait_for("fitting")
    shown.go_on()
    assert shown.screen() == "showing: False\n"


def test_a_log_gets_no_status_line(terminal):
    shown = terminal(running("tell(str(progress.display))"), stderr=subprocess.PIPE)
    assert shown.screen() == "" and shown.process.stderr.read() == b"None\n"


def test_the_share_is_that_of_the_innermost_step_that_has_one():
    steps = [Step("checking placebo", None), Step("placebo (ipw)", 4), Step("jackknife", None)]
    steps[1].done = 1
    assert status(steps, 3.2).startswith("[3 s] checking placebo (ipw): 25%, about ")
