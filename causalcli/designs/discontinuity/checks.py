"""Does anything else jump at the cutoff, does the outcome jump elsewhere, and does the bandwidth decide the answer?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalcli.designs.discontinuity.bandwidths import Bandwidths, chosen_bandwidths
from causalcli.designs.discontinuity.fitting import CutoffFit
from causalcli.designs.discontinuity.jump import Jump, cautious_p
from causalcli.designs.discontinuity.sides import NEIGHBOURS, Side, Sides, split
from causalcli.errors import NotEstimableError
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.values import Floats, any_missing
from causalcli.gate import influence as shared_influence
from causalcli.gate.context import Context, PendingTest, about, unable
from causalcli.gate.thresholds import (
    BANDWIDTH_SHIFT,
    COVARIATE_JUMP,
    DOUBTED_BANDWIDTH_SHIFT,
    DOUBTED_COVARIATE_JUMP,
    FALSE_JUMP,
    FEWEST_DROPPED,
    FEWEST_TESTED_ROWS,
    LOSS_JUMP,
)
from causalcli.inference.finding import Finding
from causalcli.inference.influence import Influence
from causalcli.inference.multiplicity import bonferroni
from causalcli.results.refute import Check
from causalcli.words import counted, listed, number


def cutoff_fit(part: Finding) -> CutoffFit:
    assert isinstance(part.fit, CutoffFit)
    return part.fit


def _own_jump(sides: Sides, errors: str, otherwise: Bandwidths, responses: int = 1) -> Jump:
    """At the bandwidths that suit these values, where the data can choose them."""
    try:
        return Jump(sides, chosen_bandwidths(sides, errors, responses), errors, responses)
    except NotEstimableError:
        return Jump(sides, otherwise, errors, responses)


def balance(context: Context) -> Iterator[Check | PendingTest]:
    for part in context.parts:
        fit = cutoff_fit(part)
        if not fit.layout.names:
            yield about(part, None, "balance", "skipped", "Needs covariates to --adjust for.")
            continue
        found = []
        for row, name in enumerate(fit.layout.names, fit.layout.responses):
            below, above = (side.with_values(side.values[row : row + 1]) for side in fit.layout.sides)
            jump = _own_jump((below, above), fit.jump.errors, fit.jump.bandwidths)
            deviation = float(np.r_[below.values[0, : jump.counts[0]], above.values[0, : jump.counts[1]]].std())
            size = abs(jump.estimate) / deviation if deviation else 0.0
            found.append((size <= COVARIATE_JUMP, jump.cautious_p() if size else 1.0, name, size))
        is_small, p_value, name, size = min(found)
        message = (
            f"{name} jumps at the cutoff, by {size:.2f} standard deviations. Either the two sides are not alike, "
            "which adjusting does not repair, or the treatment affects it, and it should be left out."
        )
        passing = (
            f"Of {counted(len(found), 'covariate')}, the clearest jump is {size:.2f} standard deviations ({name})."
        )
        check = about(part, None, "balance", "fail", message, bonferroni(p_value, len(found)))
        *_, name, size = max(found, key=lambda one: one[-1])
        doubt = f"{name} seems to jump by {size:.2f} standard deviations, but there are too few rows to be sure."
        yield PendingTest(check, passing, not is_small, doubt if size > DOUBTED_COVARIATE_JUMP else None)


_P_VALUE = "The p-value tests that a narrower bandwidth agrees, and that false cutoffs show no jump."


@dataclass(frozen=True)
class _Trial:
    found: str
    p_value: float
    large: bool
    meaning: str
    is_doubtful: bool = False


def bandwidth(context: Context) -> Iterator[Check | PendingTest]:
    """Twice the bandwidth is expected to be more biased, so a difference there only warns."""
    for part in context.parts:
        fit = cutoff_fit(part)
        half, twice = (_rescaled(fit, factor, words) for factor, words in ((0.5, "half"), (2, "twice")))
        false = [_false_cutoff(fit, side) for side in fit.layout.sides]
        found = " ".join(f"{trial.found}." for trial in (half, twice, *false) if trial)
        if any(false):
            found += f" At the real one it jumps by {number(fit.direction * float(fit.jump.corrected[0]), 3)}."
            if fit.direction < 0:
                found += " Like the effect, each jump is the side below less the side above."
        names = ("half the bandwidth", "a false cutoff below", "a false cutoff above")
        untried = [name for name, trial in zip(names, (half, *false), strict=True) if trial is None]
        doubts = [f"There are too few rows or distinct values to try {listed(untried, 'or')}."] if untried else []
        if half and half.is_doubtful:
            doubts.append("Halving the bandwidth moves the estimate far, though chance could do that.")
        if twice and twice.large and not fit.weakness and twice.p_value < context.gate.alpha:
            doubts.append("The trend bends, so a wider bandwidth gives another answer: look at the picture.")
        doubt = " ".join([found, *doubts]).strip() if doubts else None
        trials = [trial for trial in (half, *false) if trial]
        if not trials:
            yield unable(part, 0, "bandwidth", str(doubt))
            continue
        worst = min(trials, key=lambda trial: (not trial.large, trial.p_value))
        message = f"{worst.found}. {worst.meaning}"
        found, doubt = f"{found} {_P_VALUE}", doubt and f"{doubt} {_P_VALUE}"
        check = about(part, 0, "bandwidth", "fail", message, bonferroni(worst.p_value, len(trials)))
        yield PendingTest(check, found, worst.large, doubt)


def _rescaled(fit: CutoffFit, factor: float, words: str) -> _Trial | None:
    """The two estimates share rows, so their difference is judged by the difference of their weights."""
    jump = fit.jump
    try:
        other = Jump(jump.sides, jump.bandwidths.times(factor), jump.errors, fit.layout.responses)
    except NotEstimableError:
        return None
    if not fit.layout.is_sharp and not other.conventional[1]:
        return None
    narrow, wide = (other, jump) if factor < 1 else (jump, other)
    # One response for both: in a fuzzy design, the outcome less the estimated effect of the treatment.
    mix = jump.gradient @ jump.mix
    weights = [
        one - np.pad(less, (0, len(one) - len(less))) for one, less in zip(wide.weights, narrow.weights, strict=True)
    ]
    shift = sum(
        float(own @ (mix @ (side.values[:, : len(own)] - side.values[:, :1])))
        for side, own in zip(jump.sides, weights, strict=True)
    )
    residuals = [
        mix @ curve.residuals(jump.errors, count) for curve, count in zip(wide.curves, wide.counts, strict=True)
    ]
    is_beyond = other.bandwidths.main > max(side.distance[-1] for side in jump.sides)
    return _Trial(
        f"At {words} the bandwidth{', which is past the last row,' if is_beyond else ''} the estimate is "
        f"{number(fit.layout.unit * other.estimate, 3)}",
        cautious_p(jump.sides, shift, weights, residuals),
        abs(shift) > BANDWIDTH_SHIFT * jump.error + _rounding(jump),
        "That is further than chance would move it, so the lines miss the trend. Give a narrower --bandwidth.",
        abs(other.estimate - jump.estimate) > DOUBTED_BANDWIDTH_SHIFT * jump.error + _rounding(jump),
    )


def _rounding(jump: Jump) -> float:
    size = max(float(np.abs(line.side.values[0, : line.count]).max()) for line in jump.lines)
    return 1e-12 * size * abs(float(jump.gradient[0]))


def _false_cutoff(fit: CutoffFit, side: Side) -> _Trial | None:
    """At the median of one side, using that side's rows alone (Imbens and Lemieux 2008)."""
    if len(side) < 2 * FEWEST_TESTED_ROWS:
        return None
    middle = float(side.distance[len(side) // 2])
    columns = [side.values[0], *side.values[fit.layout.responses :]]
    sides = split(side.sign * (side.distance - middle), columns, side.weights, side.clusters)
    try:
        jump = _own_jump(sides, fit.jump.errors, fit.jump.bandwidths)
    except NotEstimableError:
        return None
    return _Trial(
        f"At a false cutoff of {number(fit.cutoff + side.sign * middle, 3)} the outcome jumps by "
        f"{number(fit.direction * jump.estimate, 3)}",
        jump.cautious_p(),
        abs(jump.estimate) > FALSE_JUMP * abs(fit.jump.corrected[0]) + _rounding(jump),
        "Nothing should happen there, so a jump at the real cutoff need not be the treatment's.",
    )


def first_stage(context: Context) -> Iterator[Check]:
    for part in context.parts:
        fit = cutoff_fit(part)
        if fit.ratio is None:
            yield about(part, 0, "instrument", "skipped", "Does not apply where the cutoff decides the treatment.")
        elif fit.weakness:
            message = f"The treatment barely jumps at the cutoff: {fit.weakness}. Quote the interval, not the estimate."
            yield about(part, 0, "instrument", "fail", message)
        else:
            message = f"The treatment's jump at the cutoff has an F of {number(fit.ratio.strength, 3)}."
            if part.plain_effects[0].interval_type:
                message += " The interval and p-value are Anderson and Rubin's, which allow for that."
            yield about(part, 0, "instrument", "pass", message)


def influence(context: Context) -> Iterator[Check]:
    """The shared check, with no influence for the rows outside the bandwidths."""
    parts = []
    for part in context.parts:
        fit = cutoff_fit(part)
        assert fit.influence is not None
        values = np.zeros((1, len(part.sample)))
        values[:, fit.window] = fit.influence.values
        parts.append(replace(part, fit=replace(fit, influence=Influence.of(values, part.sample))))
    return shared_influence.run(replace(context, parts=parts))


def missingness(context: Context) -> Iterator[Check | PendingTest]:
    """Gaps may grow with the running variable. Only a jump in them at the cutoff makes the two sides differ."""
    prepared, fit = context.prepared, cutoff_fit(context.parts[0])
    columns, missing = prepared.extract.columns, prepared.encoding.tally.missing
    if not missing:
        yield Check("missingness", "pass", "No row was dropped.")
        return
    running: Floats = np.asarray(Evaluator(prepared.question.roles.design_columns["running"].expression, columns).run())
    known = np.isfinite(running)
    dropped = any_missing(columns, missing)[known]
    if (count := int(dropped.sum())) < FEWEST_DROPPED:
        yield Check("missingness", "pass", f"{counted(count, 'row')} with a known running variable dropped.")
        return
    sides = split(running[known] - fit.cutoff, [dropped.astype(float)], cutoff_is_above=fit.layout.cutoff_is_above)
    jump = _own_jump(sides, NEIGHBOURS, fit.jump.bandwidths)
    found = f"The share of rows that were dropped jumps by {jump.estimate:z.3f} at the cutoff."
    message = f"{found} If what drives the gaps also drives the outcome, the estimate is biased."
    p_value = jump.cautious_p() if jump.error else 1.0
    yield PendingTest(Check("missingness", "fail", message, p_value), found, abs(jump.estimate) > LOSS_JUMP)
