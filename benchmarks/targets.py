"""The speed and memory that the project promises, one case a promise."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import causalcli
from benchmarks import inputs
from benchmarks.answers import equally_accurate, same_study, within, within_chance
from benchmarks.comparison import Case, Comparison, Size, short
from benchmarks.environment import SCRATCH
from benchmarks.inputs import CONFOUNDING, covariates
from benchmarks.sides import OUTPUT, Side, command, dagitty, data_table, fixest, function, peer
from causalcli.parallel import thread_count

FORMULA = f"Y ~ T + {' + '.join(covariates())}"
REFUTERS = "placebo,dummy-outcome,random-cause,subset"

_HELP = """
import atexit, json, sys
from causalcli.cli.app import main
heavy = {"numpy", "pandas", "statsmodels"}
atexit.register(lambda: print(json.dumps({"heavy": " ".join(heavy & {*sys.modules})})))
main()
"""


def help_page(_: Size) -> Iterator[Comparison]:
    ours = Side("causal", (sys.executable, "-c", _HELP, "--help"), lambda out: json.loads(out.splitlines()[-1]))
    yield Comparison("`--help`", ours, expected=("promised", {"heavy": ""}), promise="no numpy, pandas or statsmodels")


def simulate_csv(size: Size) -> Iterator[Comparison]:
    rows = size(10_000_000)
    work, ours = f"simulate {short(rows)} × 3 to CSV", command("simulate", CONFOUNDING, n=rows, output=OUTPUT)
    script, same = peer("numpy + pandas", "pandas_simulate.py", rows, output=OUTPUT), within_chance(rows, 1.25)
    yield Comparison(work, ours, (script,), same, faster=12, megabytes=400)
    yield Comparison(work, ours, (data_table(rows),), same, faster=2)
    discarded = Side(
        "causal", ("sh", "-c", 'exec "$@" > /dev/null', "sh", *ours.argv[:3], "-n", str(10 * rows)), lambda _: {}
    )
    yield Comparison(f"simulate {short(10 * rows)} × 3 to stdout", discarded, megabytes=400)


def simulate_models(size: Size) -> Iterator[Comparison]:
    rows = size(10_000_000)
    for name in inputs.MODELS:
        ours = command("simulate", inputs.model(name), n=rows, output=OUTPUT)
        work = f"simulate {short(rows)} × 3 to CSV, {name}"
        yield Comparison(work, ours, (data_table(rows, name),), within_chance(rows, 2), faster=2)


def large_truth(_: Size) -> Iterator[Comparison]:
    linear, known = inputs.network(500), ("built", {"estimate": 0.4})
    yield Comparison("truth, 500 linear variables", command("truth", linear), expected=known, seconds=1)
    yield Comparison("truth, 500 curved variables", command("truth", inputs.network(500, "tanh")), seconds=1)
    ours = command("estimate", inputs.network_rows(500, 1000), spec=linear)
    yield Comparison("estimate `--spec`, 1,000 × 500", ours, seconds=1)


def on_dask(size: Size) -> Iterator[Comparison]:
    """The cluster has a worker for each core that the local run uses, so the ratio is also that of processor time."""
    from distributed import LocalCluster

    rows, data = size(20_000_000), SCRATCH / "rows.parquet"
    causalcli.simulate(inputs.model("uniform"), rows, output=data)
    local = replace(command("estimate", data, adjust="W"), name="causal, local")
    private = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with mock.patch.dict(os.environ), LocalCluster(n_workers=thread_count(), threads_per_worker=1, **private) as dask:
        os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it for its workers, and it would slow the local run
        ours = command("estimate", data, adjust="W", scheduler=dask.scheduler_address)
        yield Comparison(f"estimate on Dask, {short(rows)} × 3", ours, (local,), slower=2)


def simulate_frame(size: Size) -> Iterator[Comparison]:
    rows = size(1_000_000)
    # The peer's model is fitted to as many rows as it draws, which adds to the chance in its figures.
    gcm = peer("dowhy.gcm", "gcm_simulate.py", inputs.simulated(rows))
    ours = function("simulate", CONFOUNDING, n=rows)
    yield Comparison(f"simulate {short(rows)} × 3 to a frame", ours, (gcm,), within_chance(rows, 1.55), faster=5)


def compile_spec(_: Size) -> Iterator[Comparison]:
    spec = inputs.network(1000)
    ours, expected = function("simulate", spec, n=10), command("simulate", spec, n=10, output=OUTPUT)
    work = "load and compile 1,000 variables, and draw 10 rows"
    yield Comparison(work, ours, expected=("the command", expected), seconds=1)


def identify(size: Size) -> Iterator[Comparison]:
    nodes = size(5000)
    for hidden_cause, kind in ((False, "adjustable"), (True, "hidden cause")):
        graph = inputs.random_graph(nodes, hidden_cause)
        ours, expected = function("identify", graph, parsed=True), ("built", {"adjustable": not hidden_cause})
        work = f"identify, {nodes:,} nodes, {kind}"
        yield Comparison(work, ours, (dagitty(graph),), within(0), expected, seconds=0.5)


def ols_small(size: Size) -> Iterator[Comparison]:
    rows = size(100_000)
    data = inputs.linear(rows)
    script = peer("statsmodels", "statsmodels_ols.py", data, FORMULA, "HC3", "c")
    yield Comparison(f"estimate, {short(rows)} × 12", command("estimate", data, adjust_all=True), (script,), slower=1.1)
    yield Comparison(f"estimate, {short(rows)} × 12", function("estimate", data, adjust_all=True), (script,), faster=1)


def ols_large(size: Size) -> Iterator[Comparison]:
    rows = size(5_000_000)
    data, work = inputs.linear(rows), f"estimate `--se hc1`, {short(rows)} × 12"
    ours = command("estimate", data, adjust_all=True, se="hc1")
    yield Comparison(work, ours, (fixest(data, FORMULA, "hetero"),), faster=2, megabytes=1000)
    for other in (
        peer("pyfixest", "pyfixest_ols.py", data, FORMULA, "HC1"),
        peer("statsmodels", "statsmodels_ols.py", data, FORMULA, "HC1", "c"),
        peer("statsmodels, pyarrow reader", "statsmodels_ols.py", data, FORMULA, "HC1", "pyarrow"),
    ):
        yield Comparison(work, ours, (other,), faster=3, megabytes=1000)
    default, hc1 = command("estimate", data, adjust_all=True), replace(ours, name="causal `--se hc1`")
    work = f"estimate, default errors, {short(rows)} × 12"
    yield Comparison(work, default, (hc1,), within(1e-8, "estimate"), slower=1.2, megabytes=1000)


def fixed_effects(size: Size) -> Iterator[Comparison]:
    rows = size(1_800_000)
    shapes = {
        "unbalanced": (inputs.panel(rows), "unit", "period"),
        "balanced": (inputs.balanced(rows, False), "unit", "period"),
        "text identifiers": (inputs.balanced(rows, True), "unit", "period"),
        "workers and firms": (inputs.jobs(rows), "worker", "firm"),
    }
    same = within(1e-6)  # the peers stop demeaning at a change of 1e-6
    for shape, (data, first, second) in shapes.items():
        work, formula = f"two fixed effects, {short(rows)} rows, {shape}", f"Y ~ T + X1 + X2 + X3 | {first} + {second}"
        options = {"adjust": "X1,X2,X3", "fixed_effects": f"{first},{second}"}
        ours, in_r = command("estimate", data, **options), (fixest(data, formula, first),)
        yield Comparison(work, ours, in_r, same, faster=1.5)
        yield Comparison(work, function("estimate", data, **options), in_r, same, faster=2)
        if shape == "unbalanced":
            yield Comparison(work, ours, (peer("pyfixest", "pyfixest_ols.py", data, formula, first),), same, faster=2)


def ipw(size: Size) -> Iterator[Comparison]:
    rows = size(1_000_000)
    data = inputs.linear(rows)
    ours = function("estimate", data, adjust_all=True, method="ipw")
    dowhy = peer("DoWhy (estimate only)", "dowhy_effects.py", data, "ipw")
    yield Comparison(f"`ipw`, {short(rows)} × 12", ours, (dowhy,), within(1e-3), faster=2)


def dml(size: Size) -> Iterator[Comparison]:
    rows = size(100_000)
    data = inputs.curved(rows)
    ours, other = function("estimate", data, adjust_all=True, method="dml"), peer("DoubleML", "doubleml_irm.py", data)
    yield Comparison(f"`dml`, {short(rows)} × 12", ours, (other,), equally_accurate(inputs.EFFECT), faster=2)


def many_levels(size: Size) -> Iterator[Comparison]:
    rows, terms = size(50_000), ",".join([*inputs.covariates(), "G"])
    for method in ("ipw", "aipw", "dml"):
        many, few = (
            function("estimate", data, adjust=terms, method=method)
            for data in (inputs.grouped(rows), inputs.in_ten_groups(rows))
        )
        work = f"`{method}`, a 1,000-level category, {short(rows)} rows"
        yield Comparison(work, many, (replace(few, name="causal, 10 levels"),), None, slower=3)


def heterogeneity(size: Size) -> Iterator[Comparison]:
    rows = size(20_000)
    data = inputs.varying(rows)
    ours, other = (
        function("heterogeneity", data, adjust_all=True, predict=data),
        peer("EconML", "econml_forest.py", data),
    )
    yield Comparison(f"`heterogeneity`, {short(rows)} × 14", ours, (other,), equally_accurate(inputs.EFFECT), faster=5)


def matching(size: Size) -> Iterator[Comparison]:
    rows = size(1_000_000)
    ours, tenth = (
        function("estimate", inputs.linear(n), adjust_all=True, method="matching") for n in (rows, rows // 10)
    )
    # From 100k to 1M, n log n grows 12 times; the rest is room for falling out of the processor's cache.
    yield Comparison(f"`matching`, {short(rows)} × 12", ours, tenth=tenth, growth=15)


def _dowhy_refuters(data: Path) -> Side:
    return peer("DoWhy", "dowhy_effects.py", data, "refute")


def refuters(size: Size) -> Iterator[Comparison]:
    rows = size(100_000)
    data, work = inputs.linear(rows), f"four refuters × 100 runs, {short(rows)} × 12"
    # A replicate's spread is at most that of a permuted treatment's estimate: 2 sd(Y) / sqrt(n).
    same = within_chance(100, 3.2 / rows**0.5)
    for side, faster in ((command, 10), (function, 30)):
        ours = side("refute", data, adjust_all=True, check=REFUTERS, runs=100)
        yield Comparison(work, ours, (_dowhy_refuters(data),), same, faster=faster)


def gate(size: Size) -> Iterator[Comparison]:
    rows = size(100_000)
    data, wide = inputs.linear(rows), inputs.linear(rows, 100)
    ours, same = command("refute", data, adjust_all=True), within_chance(100, 3.2 / rows**0.5)
    yield Comparison(f"the default gate, {short(rows)} × 12", ours, (_dowhy_refuters(data),), same, faster=7)
    narrow, larger = (function("refute", one, adjust_all=True) for one in (data, inputs.linear(10 * rows)))
    yield Comparison(f"the default gate, {short(10 * rows)} × 12", larger, tenth=narrow, growth=12)
    # Bounded is read as no worse than linear in the number of covariates.
    ours, narrow = function("refute", wide, adjust_all=True), replace(narrow, name="causal, 10 covariates")
    yield Comparison(f"the default gate, {short(rows)} × 102", ours, (narrow,), None, slower=10)


def gate_large(size: Size) -> Iterator[Comparison]:
    rows, few = size(5_000_000), size(100_000)
    data, dowhy = inputs.linear(rows), replace(_dowhy_refuters(inputs.linear(few)), extrapolated=rows / few)
    ours, expected = (
        command("refute", data, adjust_all=True),
        ("`estimate`", command("estimate", data, adjust_all=True)),
    )
    yield Comparison(f"the default gate, {short(rows)} × 12", ours, (dowhy,), None, expected, faster=15, megabytes=3000)


def study(_: Size) -> Iterator[Comparison]:
    ours = function("study", CONFOUNDING, n=1000, runs=1000, method="ols")
    loop = peer("statsmodels loop", "statsmodels_study.py", 1000, 1000)
    yield Comparison("study, 1,000 runs × 1,000 rows", ours, (loop,), same_study(1000, 1000), faster=20)


CASES: dict[str, Case] = {
    "help": help_page,
    "simulate-csv": simulate_csv,
    "simulate-models": simulate_models,
    "large-truth": large_truth,
    "dask": on_dask,
    "simulate-frame": simulate_frame,
    "compile": compile_spec,
    "identify": identify,
    "ols-small": ols_small,
    "ols-large": ols_large,
    "fixed-effects": fixed_effects,
    "ipw": ipw,
    "dml": dml,
    "many-levels": many_levels,
    "heterogeneity": heterogeneity,
    "matching": matching,
    "refuters": refuters,
    "gate": gate,
    "gate-large": gate_large,
    "study": study,
}
