"""Seeded inputs, written once to `.work/`. A change to this file makes new ones."""

import hashlib
import shutil
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.environment import ROOT, WORK

CONFOUNDING = ROOT / "specs" / "confounding.yaml"
EFFECT = 0.5
# The functions of W, T and Y. `peers/data_table_simulate.R` has the same models.
MODELS = {
    "uniform": ("uniform(0, 1)", "bernoulli(sigmoid(W - 0.5))", "1.5*W - 0.1*T + normal(0, 1)"),
    "dose": ("normal(0, 1)", "0.5*W + normal(0, 1)", "W - 0.5*T + normal(0, 1)"),
    "logistic": ("uniform(0, 1)", "bernoulli(W)", "bernoulli(sigmoid(W + T - 1))"),
    "exponential": ("exponential(2)", "bernoulli(sigmoid(W - 0.5))", "exponential(exp(0.3*T - 0.2*W))"),
    "poisson": ("uniform(0, 1)", "bernoulli(W)", "poisson(exp(W + 0.3*T))"),
    "categorical": (
        "categorical(north=2, south=1, east=1)",
        'bernoulli(0.3 + 0.4*(W == "north"))',
        '(W == "south") + T + normal(0, 1)',
    ),
    "rounded": ("round(uniform(0, 1), 1)", "bernoulli(W)", "round(W + T + normal(0, 1), 2)"),
    "censored": ("uniform(0, 1)", "bernoulli(W)", "max(0, W - T + normal(0, 1))"),
    "gamma": ("gamma(2, 1)", "bernoulli(sigmoid(W - 2))", "0.5*W + T + normal(0, 1)"),
}


def covariates(count: int = 10) -> list[str]:
    return [f"X{number}" for number in range(1, count + 1)]


@cache
def _folder() -> Path:
    folder = WORK / f"inputs-{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]}"
    for stale in set(WORK.glob("inputs-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _kept(suffix: str) -> Callable[[Callable[..., pl.DataFrame | str]], Callable[..., Path]]:
    """Turns a maker of rows or text, whose first argument is a random generator, into a maker of a cached file."""

    def decorate(make: Callable[..., pl.DataFrame | str]) -> Callable[..., Path]:
        @wraps(make)
        def path(*arguments: object) -> Path:
            file = _folder() / ("-".join([make.__name__, *map(str, arguments)]) + suffix)
            if not file.exists():
                content, partial = make(np.random.default_rng(0), *arguments), file.with_suffix(".partial")
                partial.write_text(content) if isinstance(content, str) else content.write_csv(partial)
                partial.replace(file)
            return file

        return path

    return decorate


def confounded(rng: np.random.Generator, rows: int, width: int = 10, hidden: np.ndarray | float = 0.0) -> pl.DataFrame:
    """Normal covariates, and `hidden`, move both a binary T and Y."""
    values = rng.normal(size=(width, rows))
    index = values.sum(axis=0) / np.sqrt(width) + hidden
    treatment = (rng.logistic(size=rows) < 0.6 * index).astype(np.int8)
    outcome = index + EFFECT * treatment + rng.normal(size=rows)
    return pl.DataFrame({"T": treatment, "Y": outcome, **dict(zip(covariates(width), values, strict=True))})


def linear(rows: int, width: int = 10) -> Path:
    return _kept(".csv")(confounded)(rows, width)


@_kept(".csv")
def mediated(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    frame = confounded(rng, rows)
    mediator = pl.Series(frame["T"].to_numpy() + frame["X1"].to_numpy() + rng.normal(size=rows))
    return frame.with_columns(M=mediator, Y=pl.col("Y") + mediator / 2)


@_kept(".csv")
def curved(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Confounding that a line does not remove."""
    x = rng.normal(size=(10, rows))
    index = np.sin(2 * x[0]) + np.abs(x[1]) - 0.8 + np.tanh(x[2] * x[3]) + 0.5 * (x[4] > 0) + 0.3 * x[5]
    treatment = (rng.logistic(size=rows) < 0.6 * index).astype(np.int8)
    outcome = index + EFFECT * treatment + rng.normal(size=rows)
    return pl.DataFrame({"T": treatment, "Y": outcome, **dict(zip(covariates(), x, strict=True))})


@_kept(".csv")
def varying(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """An effect with a slope and a step, whose mean is `EFFECT`."""
    x = rng.normal(size=(12, rows))
    treatment = (rng.logistic(size=rows) < 0.5 * (x[0] - x[2])).astype(np.int8)
    outcome = x[0] + np.sin(2 * x[3]) + (EFFECT + 0.5 * x[0] + 0.5 * np.sign(x[1])) * treatment + rng.normal(size=rows)
    return pl.DataFrame({"T": treatment, "Y": outcome, **{f"x{index}": column for index, column in enumerate(x)}})


@_kept(".csv")
def grouped(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return _in_groups(rng, rows, 1000)


@_kept(".csv")
def in_ten_groups(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return _in_groups(rng, rows, 10)


def _in_groups(rng: np.random.Generator, rows: int, labels: int) -> pl.DataFrame:
    """Each label of G has its own level of T and Y."""
    group = rng.integers(labels, size=rows)
    frame = confounded(rng, rows, hidden=rng.normal(0, 0.5, labels)[group])
    return frame.with_columns(G="g" + pl.Series(group).cast(pl.String))


@_kept(".csv")
def panel(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """An unbalanced panel: about 40 rows a unit, over 1,000 periods."""
    unit, period = rng.integers(rows // 40, size=rows), rng.integers(1000, size=rows)
    levels = rng.normal(0, 0.5, rows // 40)[unit] + rng.normal(0, 0.5, 1000)[period]
    return confounded(rng, rows, 3, levels).with_columns(unit=unit, period=period)


@_kept(".csv")
def balanced(rng: np.random.Generator, rows: int, named: bool) -> pl.DataFrame:
    """Eighteen periods for each unit. Units that are `named` have text for identifiers."""
    unit, period = np.divmod(np.arange(rows), 18)
    levels = rng.normal(0, 0.5, rows)[unit] + rng.normal(0, 0.5, 18)[period]
    frame = confounded(rng, rows, 3, levels).with_columns(unit=unit, period=period)
    return frame.with_columns(unit="u" + pl.col("unit").cast(pl.String)) if named else frame


@_kept(".csv")
def jobs(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Ten years for each worker, who changes firm in one year of ten; nine workers a firm."""
    places, firms = np.arange(rows), rows // 90
    starts = (places % 10 == 0) | (rng.random(rows) < 0.1)
    worker, firm = places // 10, rng.integers(firms, size=rows)[np.maximum.accumulate(np.where(starts, places, 0))]
    levels = rng.normal(0, 0.5, rows)[worker] + rng.normal(0, 0.5, firms)[firm]
    return confounded(rng, rows, 3, levels).with_columns(worker=worker, firm=firm)


@_kept(".csv")
def indirect(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Z is an instrument and M a front door, past a hidden confounder."""
    x, (hidden, instrument) = rng.normal(size=(10, rows)), rng.normal(size=(2, rows))
    index = x.sum(axis=0) / np.sqrt(10) + hidden
    treatment = (rng.logistic(size=rows) < 0.6 * index + instrument).astype(np.int8)
    mediator = treatment + rng.normal(size=rows)
    roles = {"T": treatment, "Y": index + EFFECT * mediator + rng.normal(size=rows), "Z": instrument, "M": mediator}
    return pl.DataFrame(roles | dict(zip(covariates(), x, strict=True)))


@_kept(".csv")
def simulated(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Rows of the `confounding` spec."""
    cause = rng.integers(2, size=rows)
    treatment = (0.8 * cause + rng.normal(size=rows) >= 0).astype(np.int8)
    return pl.DataFrame({"W": cause, "T": treatment, "Y": 1.5 * cause - 0.1 * treatment + rng.normal(size=rows)})


@_kept(".yaml")
def model(_: np.random.Generator, name: str) -> str:
    return "variables:\n" + "".join(f"  {one}: {text}\n" for one, text in zip("WTY", MODELS[name], strict=True))


def _parents(variables: int) -> dict[str, list[str]]:
    """The last two are T and Y. Parents are the previous variable and one before it, so all are causes of Y."""
    rng, names = np.random.default_rng(1), [*covariates(variables - 2), "T", "Y"]
    parents = {names[0]: [], names[1]: [names[0]]}
    parents |= {names[at]: [names[at - 1], names[rng.integers(at - 1)]] for at in range(2, variables)}
    return parents | {"Y": ["T", parents["T"][0]]}


@_kept(".yaml")
def network(_: np.random.Generator, variables: int, curve: str = "") -> str:
    """A spec with normal noise. It is linear, unless every parent is to pass through a `curve`."""
    functions = (
        f"  {name}: {' + '.join([*(f'0.4*{curve}({parent})' for parent in parents), 'normal(0, 1)'])}\n"
        for name, parents in _parents(variables).items()
    )
    return f"variables:\n{''.join(functions)}treatment: T\noutcome: Y\n"


@_kept(".csv")
def network_rows(rng: np.random.Generator, variables: int, rows: int) -> pl.DataFrame:
    columns: dict[str, np.ndarray] = {}
    for name, parents in _parents(variables).items():
        columns[name] = sum(0.4 * columns[parent] for parent in parents) + rng.normal(size=rows)
    return pl.DataFrame(columns)


@_kept(".dagitty")
def random_graph(rng: np.random.Generator, nodes: int, hidden_cause: bool) -> str:
    """Mean degree 4 and 10% latent. T and Y come late in the order, with common causes, one perhaps latent."""
    names = [f"V{number}" for number in range(nodes)]
    treatment, outcome = nodes * 8 // 10, nodes - 1
    names[treatment], names[outcome] = "T", "Y"
    causes = rng.choice(np.arange(nodes // 2, treatment), 5, replace=False)
    edges = {(treatment, outcome), *((cause, effect) for cause in causes for effect in (treatment, outcome))}
    while len(edges) < 2 * nodes:
        edges.add(tuple(sorted(rng.choice(nodes, 2, replace=False))))
    observed = {treatment, outcome, *(cause for cause, effect in edges if effect == treatment)}
    latent = set(rng.choice(sorted(set(range(nodes)) - observed), nodes // 10, replace=False))
    flags = dict.fromkeys(latent | set(causes[:hidden_cause]), " [latent]")
    flags |= {treatment: " [exposure]", outcome: " [outcome]"}
    lines = [name + flags.get(number, "") for number, name in enumerate(names)]
    return "\n".join(["dag {", *lines, *(f"{names[a]} -> {names[b]}" for a, b in sorted(edges)), "}", ""])


@_kept(".csv")
def scores(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    x = rng.uniform(-1, 1, rows)
    return pl.DataFrame({"X": x, "Y": EFFECT * (x >= 0) + x + 1.5 * x**2 - x**3 + rng.normal(size=rows)})


@_kept(".csv")
def followed_up(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """Times to an event, nearly all distinct, of which about 40% are censored."""
    data = confounded(rng, rows, 5)
    event, left = rng.exponential(np.exp(-0.3 * data["Y"].to_numpy())), rng.uniform(0, 3, rows)
    return data.drop("Y").with_columns(time=np.minimum(event, left), died=(event <= left) * 1)
