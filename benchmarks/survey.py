"""Every command and its function, small and large, narrow and wide, held to twice the speed of the fastest peer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.answers import Agreement, same_study, within, within_chance
from benchmarks.comparison import CLOSE, Case, Comparison, Size, short
from benchmarks.environment import SCRATCH
from benchmarks.inputs import CONFOUNDING, covariates
from benchmarks.sides import OUTPUT, Side, command, dagitty, data_table, fixest, function, peer

TERMS = ",".join(covariates())


@dataclass(frozen=True)
class Job:
    name: str
    paths: tuple[Path, ...]
    options: dict[str, Any] = field(default_factory=dict)
    peers: tuple[Side, ...] = ()
    same: Agreement = CLOSE
    faster: float | None = 2  # None where the peer does only part of the work
    output: Path | None = None  # a function returns rows instead of writing them


def _surveyed(work: str, job_of: Callable[[int], Job], sizes: tuple[int, ...], size: Size) -> Iterator[Comparison]:
    for side in (command, function):
        done: dict[int, Side] = {}
        for count in dict.fromkeys(map(size, sizes)):
            job = job_of(count)
            typed = command(job.name, *job.paths, output=job.output, **job.options)
            written = None if job.output == OUTPUT else job.output
            done[count] = typed if side is command else function(job.name, *job.paths, output=written, **job.options)
            yield Comparison(
                work.format(short(count)),
                done[count],
                job.peers,
                job.same,
                expected=None if side is command else ("the command", typed),
                tenth=done.get(count // 10),
                faster=job.faster if job.peers else None,
            )


def _formula(width: int = 10) -> str:
    return f"Y ~ T + {' + '.join(covariates(width))}"


def simulate(rows: int) -> Job:
    peers = (data_table(rows), peer("numpy + pandas", "pandas_simulate.py", rows, output=OUTPUT))
    return Job("simulate", (CONFOUNDING,), {"n": rows}, peers, within_chance(rows, 1.25), output=OUTPUT)


def simulate_wide(rows: int) -> Job:
    return Job("simulate", (inputs.network(500),), {"n": rows}, output=OUTPUT)


def truth(variables: int) -> Job:
    return Job("truth", (inputs.network(variables),))


def identify(nodes: int) -> Job:
    graph = inputs.random_graph(nodes, False)
    return Job("identify", (graph,), {}, (dagitty(graph),), within(0))


def graph(variables: int) -> Job:
    return Job("graph", (inputs.network(variables),))


def init(rows: int) -> Job:
    # A path, so that the command and the function write the same text.
    return Job("init", (), {"data": str(inputs.linear(rows))}, output=SCRATCH / "starter.yaml")


def ols(rows: int, width: int = 10) -> Job:
    data = inputs.linear(rows, width)
    script = peer("statsmodels", "statsmodels_ols.py", data, _formula(width), "HC1", "pyarrow")
    return Job(
        "estimate", (data,), {"adjust_all": True, "se": "hc1"}, (fixest(data, _formula(width), "hetero"), script)
    )


def _absorbed(data: Path, formula: str, errors: str) -> tuple[Side, ...]:
    """pyfixest, much the slower to start, stands in only when fixest is absent."""
    in_r = fixest(data, formula, "hetero" if errors == "HC1" else errors)
    return (in_r if in_r.argv else peer("pyfixest", "pyfixest_ols.py", data, formula, errors),)


def category(rows: int) -> Job:
    data = inputs.grouped(rows)
    peers = _absorbed(data, f"{_formula()} | G", "HC1")
    return Job("estimate", (data,), {"adjust": f"{TERMS},C(G)", "se": "hc1"}, peers)


def clusters(rows: int) -> Job:
    data = inputs.grouped(rows)
    return Job("estimate", (data,), {"adjust": TERMS, "cluster": "G"}, _absorbed(data, _formula(), "G"))


def iv(rows: int) -> Job:
    data = inputs.indirect(rows)
    peers = _absorbed(data, f"Y ~ {' + '.join(covariates())} | T ~ Z", "HC1")
    return Job("estimate", (data,), {"adjust": TERMS, "instrument": "Z", "se": "hc1"}, peers)


def frontdoor(rows: int) -> Job:
    return Job("estimate", (inputs.indirect(rows),), {"adjust": TERMS, "mediator": "M"})


def by_arm(method: str, rows: int) -> Job:
    data = inputs.linear(rows)
    script = peer("statsmodels (estimate only)", "statsmodels_arms.py", data, method)
    return Job("estimate", (data,), {"adjust_all": True, "method": method}, (script,), within(1e-7), faster=None)


def matching(rows: int) -> Job:
    data = inputs.linear(rows)
    # Propensities that differ in the last digits pick other neighbours, so only rough agreement can be asked for.
    dowhy, same = peer("DoWhy (estimate only)", "dowhy_effects.py", data, "matching"), within(3 / rows**0.5)
    return Job("estimate", (data,), {"adjust_all": True, "method": "matching"}, (dowhy,), same)


def dml(rows: int) -> Job:
    return Job("estimate", (inputs.curved(rows),), {"adjust_all": True, "method": "dml"})


def refute(data_of: Callable[[int], Path], options: dict[str, Any], rows: int) -> Job:
    return Job("refute", (data_of(rows),), options)


def sensitivity(rows: int, width: int = 10) -> Job:
    data = inputs.linear(rows, width)
    options = {"adjust_all": True, "se": "classical", "benchmark": "X1"}
    return Job("sensitivity", (data,), options, (peer("PySensemakr", "sensemakr_bounds.py", data),))


def study(rows: int) -> Job:
    loop = peer("statsmodels loop", "statsmodels_study.py", 100, rows)
    return Job("study", (CONFOUNDING,), {"n": rows, "runs": 100}, (loop,), same_study(100, rows))


def study_wide(variables: int) -> Job:
    return Job("study", (inputs.network(variables),), {"n": 1000, "runs": 100})


def fit(rows: int) -> Job:
    spec, data = inputs.network(5), inputs.network_rows(5, rows)
    gcm = peer("dowhy.gcm", "gcm_fit.py", spec, data)
    return Job("fit", (spec, data), {}, (gcm,), within_chance(min(rows, 10_000), 1.5))


def fit_wide(variables: int) -> Job:
    return Job("fit", (inputs.network(variables), inputs.network_rows(variables, 1000)))


def counterfactual(rows: int) -> Job:
    data = inputs.simulated(rows)
    gcm = peer("dowhy.gcm", "gcm_counterfactual.py", data, output=OUTPUT)
    return Job("counterfactual", (CONFOUNDING, data), {"do": "T=1"}, (gcm,), output=OUTPUT)


def counterfactual_wide(rows: int) -> Job:
    return Job("counterfactual", (inputs.network(500), inputs.network_rows(500, rows)), {"do": "X1=1"}, output=OUTPUT)


def report(rows: int) -> Job:
    return Job("report", (inputs.linear(rows),), {"adjust_all": True}, output=SCRATCH / "report.html")


def _wide(rows: int) -> Path:
    return inputs.linear(rows, 100)


_SMALL, _MEDIUM, _LARGE = (1000, 10_000), (10_000, 100_000), (100_000, 1_000_000)
_ALL = {"adjust_all": True}
_JOBS: dict[str, tuple[str, Callable[[int], Job], tuple[int, ...]]] = {
    "init": ("init `--data`, {} × 12", init, _LARGE),
    "simulate": ("simulate {} × 3", simulate, (1000, *_LARGE)),
    "simulate-wide": ("simulate {} × 500", simulate_wide, _SMALL),
    "truth": ("truth, {} variables", truth, (50, 500)),
    "identify": ("identify, {} nodes", identify, (50, 500)),
    "graph": ("graph, {} variables", graph, (50, 500)),
    "estimate": ("estimate, {} × 12", ols, (1000, *_LARGE)),
    "estimate-wide": ("estimate, {} × 102", partial(ols, width=100), _MEDIUM),
    "estimate-category": ("estimate, a 1,000-level category, {} rows", category, (50_000, 500_000)),
    "estimate-clusters": ("estimate, 1,000 clusters, {} rows", clusters, (50_000, 500_000)),
    "estimate-gformula": ("`gformula`, {} × 12", partial(by_arm, "gformula"), _MEDIUM),
    "estimate-ipw": ("`ipw`, {} × 12", partial(by_arm, "ipw"), _MEDIUM),
    "estimate-aipw": ("`aipw`, {} × 12", partial(by_arm, "aipw"), _MEDIUM),
    "estimate-matching": ("`matching`, {} × 12", matching, _SMALL),
    "estimate-dml": ("`dml`, {} × 12", dml, _SMALL),
    "estimate-iv": ("`iv`, {} × 13", iv, _MEDIUM),
    "estimate-frontdoor": ("`frontdoor`, {} × 13", frontdoor, _MEDIUM),
    "refute": ("refute, {} × 12", partial(refute, inputs.linear, _ALL), _SMALL),
    "refute-wide": ("refute, {} × 102", partial(refute, _wide, _ALL), _SMALL),
    "refute-category": (
        "refute, a 1,000-level category, {} rows",
        partial(refute, inputs.grouped, {"adjust": f"{TERMS},C(G)"}),
        _MEDIUM,
    ),
    "refute-clusters": (
        "refute, 1,000 clusters, {} rows",
        partial(refute, inputs.grouped, {"adjust": TERMS, "cluster": "G"}),
        _MEDIUM,
    ),
    "refute-aipw": ("refute `aipw`, {} × 12", partial(refute, inputs.linear, _ALL | {"method": "aipw"}), _SMALL),
    "sensitivity": ("sensitivity, {} × 12", sensitivity, _MEDIUM),
    "sensitivity-wide": ("sensitivity, {} × 102", partial(sensitivity, width=100), _SMALL),
    "study": ("study, 100 runs × {} rows", study, _SMALL),
    "study-wide": ("study, 100 runs × 1,000 rows, {} variables", study_wide, (50, 500)),
    "fit": ("fit, {} × 5", fit, _SMALL),
    "fit-wide": ("fit, 1,000 × {}", fit_wide, (50, 500)),
    "counterfactual": ("counterfactual, {} × 3", counterfactual, _LARGE),
    "counterfactual-wide": ("counterfactual, {} × 500", counterfactual_wide, _SMALL),
    "report": ("report, {} × 12", report, _MEDIUM),
}
CASES: dict[str, Case] = {name: partial(_surveyed, *job) for name, job in _JOBS.items()}
