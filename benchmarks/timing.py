"""Run one side several times, and keep its best time and its highest peak of memory."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.answers import Answer
from benchmarks.environment import HERE, ROOT, SCRATCH, fair_variables
from benchmarks.sides import Side

TIME_LIMIT = 1200  # seconds a run
SLOW = 10  # a first run this long gains too little from a warm-up to be thrown away


class RunError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    whole: float
    inner: float | None  # as the program timed itself
    megabytes: float
    answer: Answer


@dataclass
class Timer:
    """Repeats each side until it has `runs` runs or has used `budget` seconds, and remembers the outcome."""

    runs: int
    budget: float
    _timed: dict[tuple[object, ...], Timing] = field(default_factory=dict)
    _warm: set[tuple[object, ...]] = field(default_factory=set)

    def __call__(self, side: Side) -> Timing:
        key = (side.argv, side.stdin)
        if key not in self._timed:
            self._timed[key] = self._best(side)
        return self._timed[key]

    def _best(self, side: Side) -> Timing:
        for path in (*side.argv, side.stdin):
            if isinstance(path, Path):
                _cache(path)
        first, imported = _run(side)
        cold = side.argv[:2] not in self._warm and first.whole < SLOW
        self._warm.add(side.argv[:2])
        runs = [] if cold or imported else [first]
        while len(runs) < self.runs and sum(run.whole for run in runs) < self.budget:
            runs.append(_run(side)[0])
        inner = None if first.inner is None else min(run.inner for run in runs)
        return Timing(min(run.whole for run in runs), inner, max(run.megabytes for run in runs), first.answer)


def _cache(path: Path) -> None:
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb") as stream:
            while stream.read(1 << 24):
                pass


def _run(side: Side) -> tuple[Timing, bool]:
    """Also says whether the time in process includes imports."""
    report = SCRATCH / "report"
    report.unlink(missing_ok=True)
    if side.output:
        side.output.unlink(missing_ok=True)
    with ExitStack() as stack:
        feed = side.stdin and stack.enter_context(subprocess.Popen(["cat", side.stdin], stdout=subprocess.PIPE))
        launcher = subprocess.Popen(
            [sys.executable, "-I", "-S", HERE / "launch.py", report, *side.argv],
            stdin=feed.stdout if feed else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=fair_variables() | {"TMPDIR": str(SCRATCH)},
            start_new_session=True,
        )
        stack.enter_context(launcher)
        try:
            stdout, stderr = launcher.communicate(timeout=TIME_LIMIT)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
            raise
    seconds, peak, code = map(float, report.read_text().split()) if report.exists() else (0, 0, launcher.returncode)
    if not report.exists() or code not in side.exit_codes:
        raise RunError(f"{side.name} exited {code:.0f}: {' '.join(map(str, side.argv))}\n{stderr.strip()[-1500:]}")
    answer = side.answer(stdout)
    inner, imported = answer.pop("seconds", None), answer.pop("imported", False)
    return Timing(seconds, inner, peak / 1e6, answer), imported
