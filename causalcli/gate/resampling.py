"""The five checks that re-estimate on changed rows. They test the estimator, and cannot see confounding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.expressions.values import Floats
from causalcli.gate.context import Context, PendingTest, about, effect_unit, unable
from causalcli.gate.replicates import KINDS, Replicator
from causalcli.gate.thresholds import FEWEST_RESAMPLED_CLUSTERS, MOST_FAILED_RUNS, RESAMPLING_SHIFT
from causalcli.inference.finding import Finding
from causalcli.numerics.variance import two_sided_p
from causalcli.options.gate import Gate
from causalcli.results.refute import Check
from causalcli.words import number

RUNS, SLOW_RUNS = 100, 10


def run(context: Context, name: str) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        units = part.design.resampling_unit(part.sample)
        if units and units.count < FEWEST_RESAMPLED_CLUSTERS and name != "random-cause":
            message = (
                f"There are too few clusters to resample: {units.count}, of the {FEWEST_RESAMPLED_CLUSTERS} needed."
            )
            yield unable(part, None, name, message)
            continue
        runs = context.gate.runs or (SLOW_RUNS if part.method.slow else RUNS)
        judged, replicates = part, part.once(Replicator).estimates(name, runs)
        # A run in which an arm has no events has no ratio, and the runs that are left are a biased selection.
        if part.request.scale != "difference" and "scale" in part.method.accepts and np.isnan(replicates).any():
            judged = part.as_difference
            replicates = judged.once(Replicator).estimates(name, runs)
        what = "estimate" if judged is part else "difference"
        yield from (judge(context.gate, name, judged, index, replicates[:, index], what) for index in part.headline)


def judge(
    gate: Gate, name: str, part: Finding, contrast: int, replicates: Floats, what: str = "estimate"
) -> Check | PendingTest:
    kind, values, method = KINDS[name], replicates[np.isfinite(replicates)], part.method
    failed_runs = len(replicates) - len(values)
    lost = f" {failed_runs} of {len(replicates)} runs had no estimate." if failed_runs else ""
    if failed_runs > MOST_FAILED_RUNS * len(replicates):
        return about(part, contrast, name, "fail", f"{kind.what} there is seldom an estimate.{lost}")
    if len(values) < 2:
        return unable(part, contrast, name, f"One estimate is too few to judge.{lost} Raise --runs.")
    expected = 0.0 if kind.expects_nothing else float(part.estimates.values[contrast])
    mean, spread = float(values.mean()), float(values.std(ddof=1))
    on_logs = part.request.scale != "difference"
    rounding = 1e-9 * (1.0 if on_logs else effect_unit(part.sample, part.sample.outcome))
    shift = mean - expected if abs(mean - expected) > rounding else 0.0
    # A rough estimate is itself one draw of the noise that its replicates show.
    own_noise = gate.rule == "default" and method.rough and not kind.expects_nothing
    p_value = two_sided_p(shift, spread * np.sqrt(1 / len(values) + own_noise), len(values) - 1) if shift else 1.0

    unlinked = np.expm1 if part.effects[contrast].scale == "lift" else np.exp
    expected, mean = (float(unlinked(one)) if on_logs else one for one in (expected, mean))
    found = f"{kind.what} the {what} averages {number(mean, 3)}, against {number(expected, 3)} expected.{lost}"
    if gate.runs is None and method.slow:
        found += f" Only {len(replicates)} runs, since {method.name} is slow; --runs asks for more."
    check = about(
        part, contrast, name, "fail", f"{found} The estimator is biased on these data: try a simpler one.", p_value
    )
    check = replace(check, expected=expected, mean=mean, sd=spread, runs=len(values))
    if gate.rule == "t-test":
        failed = p_value < gate.alpha
        return replace(
            check,
            verdict="fail" if failed else "pass",
            message=f"{found} The t-test rejects that." if failed else found,
        )
    return PendingTest(
        check,
        found,
        bool(abs(shift) > RESAMPLING_SHIFT * np.nanmax([part.estimates.standard_errors[contrast], spread])),
    )
