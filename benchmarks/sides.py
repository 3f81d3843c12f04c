"""The programs that are timed: a `causal` command, its Python function, or a peer's script."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import answers
from benchmarks.answers import Answer
from benchmarks.environment import PEERS, SCRATCH, peer_python, r_packages

CAUSAL = Path(sys.executable).with_name("causal")
OUTPUT = SCRATCH / "output.csv"


@dataclass(frozen=True)
class Side:
    name: str
    argv: tuple[str | Path, ...]  # empty when the program is absent; each Path is read into the page cache
    answer: Callable[[str], Answer] = json.loads  # of stdout; `seconds` in it is the time in process
    in_process: bool = False
    stdin: Path | None = None  # fed through a pipe
    output: Path | None = None  # deleted before each run
    exit_codes: tuple[int, ...] = (0,)
    extrapolated: float = 1  # how many times more work the comparison is about than this program does


def command(name: str, *paths: Path, stdin: Path | None = None, output: Path | None = None, **options: Any) -> Side:
    """The answer is the file written to `output`, or else the JSON."""
    argv: list[str | Path] = [CAUSAL, name, *paths]
    for option, value in options.items():
        argv.append(f"-{option}" if len(option) == 1 else f"--{option.replace('_', '-')}")
        if value is not True:
            argv.append(value if isinstance(value, Path) else str(value))

    if output is not None and name != "report":
        return Side("causal", (*argv, "-o", str(output)), lambda _: answers.of_file(output), output=output)
    return Side(
        "causal",
        (*argv, *(("-o", str(output)) if output else ()), "--format", "json"),
        lambda stdout: answers.of_result(json.loads(stdout)),
        stdin=stdin,
        output=output,
        exit_codes=(0, 1, 3) if name == "identify" else (0, 1),
    )


def function(name: str, *paths: Path, parsed: bool = False, output: Path | None = None, **options: Any) -> Side:
    """CSV files are passed as pandas frames and, with `parsed`, specs are loaded before the clock starts."""

    def passed(value: object) -> object:
        if not isinstance(value, Path):
            return value
        return {"frame": str(value)} if value.suffix == ".csv" else {"spec": str(value)} if parsed else str(value)

    named = {option: passed(value) for option, value in options.items()} | ({"output": str(output)} if output else {})
    call = json.dumps([name, [passed(path) for path in paths], named])
    argv = (sys.executable, "-m", "benchmarks.call", str(SCRATCH / f"{name}.modules"), call)
    return Side("causalcli", argv, in_process=True, output=output)


def peer(name: str, script: str, *arguments: object, needs: tuple[str, ...] = (), output: Path | None = None) -> Side:
    """A script in `peers/`; `needs` names an R script's packages. Scripts print their figures as JSON."""
    if not set(needs) <= r_packages().keys():
        return Side(name, ())
    given = (one if isinstance(one, Path) else str(one) for one in arguments)
    argv = ("Rscript" if needs else str(peer_python()), PEERS / script, *given)
    if output is None:
        return Side(name, argv, lambda stdout: json.loads(stdout.splitlines()[-1]))
    return Side(name, (*argv, str(output)), lambda stdout: json.loads(stdout) | answers.of_file(output), output=output)


def fixest(data: Path, formula: str, errors: str) -> Side:
    return peer("R fixest", "fixest_ols.R", data, formula, errors, needs=("data.table", "fixest"))


def data_table(rows: int, model: str = "confounding") -> Side:
    return peer("R data.table", "data_table_simulate.R", rows, model, needs=("data.table",), output=OUTPUT)


def dagitty(graph: Path) -> Side:
    return peer("R dagitty", "dagitty_identify.R", graph, needs=("dagitty",))
