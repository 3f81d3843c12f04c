"""From a sample to the effect at the cutoff: sharp if the cutoff decides the treatment, and otherwise fuzzy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.designs.discontinuity import CutoffOptions
from causalcli.designs.discontinuity.bandwidths import Bandwidths, chosen_bandwidths
from causalcli.designs.discontinuity.jump import Jump
from causalcli.designs.discontinuity.sides import NEIGHBOURS, Sides, split
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.gate.thresholds import WEAK_INSTRUMENT
from causalcli.inference.fit import Fit, Request
from causalcli.inference.influence import Influence, Outcomes, Scores
from causalcli.inference.ratio import Ratio
from causalcli.numerics.blocks import Held
from causalcli.numerics.variance import Counts, covariance
from causalcli.results.base import Notice
from causalcli.results.estimate import Coefficient, Effect
from causalcli.words import counted, listed, number

_FEWEST_VALUES = 3  # on each side, for the curve that gives the bias
_COARSE = 5  # distinct values on a side within the bandwidth
_MANY_COVARIATES = 0.03  # for each row within the bandwidth
_CLEARLY = 4  # standard errors
_ALIKE = 0.25  # the share of the noise that neighbours may miss


@dataclass(frozen=True, eq=False)
class Arrangement:
    """A sample arranged about the cutoff. The values are the outcome, the treatment if it is fuzzy, and covariates."""

    sides: Sides
    is_sharp: bool
    cutoff_is_above: bool  # the side of the rows that lie exactly at it
    unit: float  # takes the jump, or the ratio of jumps, to the effect that was asked for
    names: tuple[str, ...]  # of the covariates, and the terms that they belong to
    terms: tuple[str, ...]

    @property
    def responses(self) -> int:
        return 1 if self.is_sharp else 2


@dataclass(frozen=True, eq=False, kw_only=True)
class CutoffFit(Fit):
    """Its influence values are of the rows in the `window` alone."""

    layout: Arrangement
    jump: Jump
    window: Integers
    cutoff: float
    level: float
    ratio: Ratio | None  # of the two corrected jumps, if the design is fuzzy

    @property
    def direction(self) -> int:
        """1 if the effect has the sign of the outcome's jump from below to above, and -1 if it has the other."""
        return 1 if self.layout.unit * self.jump.conventional[1:].prod() > 0 else -1

    @property
    def weakness(self) -> str | None:
        if self.ratio is None or self.ratio.strength >= WEAK_INSTRUMENT:
            return None
        return f"F {number(self.ratio.strength, 3)}, below {WEAK_INSTRUMENT:g}"

    def left_out(self, data: Dataset, request: Request) -> Floats:
        """At the same bandwidths: choosing them again would add noise that the estimate does not have."""
        jump, clusters = self.jump, data.whole().clusters
        assert clusters is not None
        near = [side.take(slice(count)) for side, count in zip(jump.sides, jump.counts, strict=True)]
        estimates = np.full((clusters.count, 1), self.values[0])
        for cluster in np.unique(clusters.codes[self.window]):
            below, above = (side.take(np.flatnonzero(side.clusters != cluster)) for side in near)
            without = Jump((below, above), jump.bandwidths, jump.errors, self.layout.responses)
            _require_first_stage(without)
            estimates[cluster] = self.layout.unit * without.estimate
        return estimates

    def annotated(self, index: int, effect: Effect) -> Effect:
        jump, unit = self.jump, self.layout.unit
        below, above = (line.count for line in jump.lines)
        details = {
            "cutoff": self.cutoff,
            "sharp": self.layout.is_sharp,
            "treated_side": "above" if self.direction > 0 else "below",
            "conventional": {"estimate": unit * jump.plain_estimate, "se": abs(unit) * jump.plain_error},
            "bandwidth": jump.bandwidths.main,
            "bias_bandwidth": jump.bandwidths.bias,
            "rows_in_bandwidth": {"below": below, "above": above},
        }
        effect = replace(effect, details=details)
        if self.ratio is None:
            return effect
        # Whatever thin evidence or the jackknife has done to the error is done to the test too.
        own = abs(unit) * jump.error * _overfitting(jump)
        widening = (effect.se / own) ** 2 if effect.se > own > 0 else 1.0
        degrees = effect.degrees_of_freedom or self.degrees
        test = replace(self.ratio, covariance=self.ratio.covariance * widening, degrees=degrees).times(unit)
        on_outcome, on_treatment = (
            (Coefficient("cutoff", float(value), math.sqrt(spread)),)
            for value, spread in zip(self.ratio.values, np.diagonal(self.ratio.covariance), strict=True)
        )
        effect = replace(
            effect,
            first_stage_f=self.ratio.strength,
            effective_f=self.ratio.strength,
            first_stage=on_treatment,
            reduced_form=on_outcome,
            anderson_rubin=None if math.isnan(effect.se) else test.confidence_set(self.level),
        )
        return test.reported(effect, self.level)


def fit(data: Dataset, request: Request, errors: str | None) -> Fit:
    sample, options = data.whole(), request.options(CutoffOptions)
    assert options.cutoff is not None
    layout = arranged(sample, options.cutoff)
    kind = "cr1" if sample.clusters else errors or NEIGHBOURS
    _require_values(layout.sides, options.bandwidth or math.inf)
    if options.bandwidth is None:
        bandwidths = chosen_bandwidths(layout.sides, kind, layout.responses)
    else:
        bandwidths = Bandwidths(options.bandwidth, options.bandwidth)
    jump = Jump(layout.sides, bandwidths, kind, layout.responses)
    _require_first_stage(jump)
    _require_variation(jump, request.outcome)
    keys, values = request.keys(sample.treatment), np.array([layout.unit * jump.estimate])
    if errors is None:
        return Fit(keys, values)
    window = np.concatenate([side.rows[:count] for side, count in zip(layout.sides, jump.counts, strict=True)])
    clusters = sample.clusters and sample.clusters.take(window)
    weights, residuals = np.concatenate(jump.weights), np.hstack(jump.residuals) * _overfitting(jump)
    outcomes = Outcomes(layout.unit * weights[None], jump.gradient @ residuals, corrected=clusters is None)
    if not layout.is_sharp:  # the weights are those of the outcome itself
        size = jump.gradient[0]
        outcomes = replace(outcomes, weights=outcomes.weights * size, residuals=outcomes.residuals / size)
    scores = Scores(outcomes.weights * outcomes.residuals, sample.positions[window], clusters, outcomes=outcomes)
    _require_clusters(jump)
    parameters = 2 * _FEWEST_VALUES + jump.covariates
    found = CutoffFit(
        keys,
        values,
        Influence(Held(scores), 1),
        Counts(len(window), parameters, clusters.count if clusters else None),
        layout=layout,
        jump=jump,
        window=window,
        cutoff=options.cutoff,
        level=request.level,
        ratio=None if layout.is_sharp else Ratio(jump.corrected, covariance(weights * residuals, clusters)),
    )
    return replace(found, notices=tuple(_notices(found, sample)))


def arranged(sample: Sample, cutoff: float) -> Arrangement:
    running, treatment = sample.columns["running"], sample.treatment
    assert isinstance(running, np.ndarray)
    low, high = float(running.min()), float(running.max())
    if not low < cutoff < high:
        cause = f"the cutoff, {cutoff:.10g}, needs rows on both sides, and the running variable is {low:g} to {high:g}"
        raise NotEstimableError(cause, "check --cutoff and --running")
    received = sample.received
    if treatment.arms:  # 1 for the arm that is not the reference, however the two are named
        received = np.abs(received - treatment.reference) if treatment.reference else received
    step = float(received[running.argmax()] - received[running.argmin()])
    # A rule such as "over 60" or "at most 60" puts the rows at the cutoff with those below it.
    decided = (
        is_above
        for is_above, compare in ((True, np.greater_equal), (False, np.greater))
        if step and _is_decided(received, compare(running, cutoff))
    )
    sharp_side = next(decided, None)
    unit = treatment.contrast_size * (-1 if treatment.arms and treatment.reference else 1)
    covariates = sample.expanded().covariates
    responses = [sample.outcome, received] if sharp_side is None else [sample.outcome]
    offsets = running - cutoff
    is_above = not _cutoff_is_like_below(offsets, received) if sharp_side is None else sharp_side
    sides = split(
        offsets,
        [*responses, *covariates.values],
        sample.weights,
        sample.clusters.codes if sample.clusters else None,
        cutoff_is_above=is_above,
    )
    unit = unit if sharp_side is None else unit / step
    return Arrangement(sides, sharp_side is not None, is_above, unit, covariates.names, covariates.terms)


def _is_decided(received: Floats, above: Mask) -> bool:
    high, low = received[above.argmax()], received[above.argmin()]
    return bool(np.array_equal(received == high, above) and np.array_equal(received != low, above))


def _cutoff_is_like_below(offsets: Floats, received: Floats) -> bool:
    """Whether the treatment plainly jumps after the rows that lie at the cutoff, and not before them."""
    at = received[offsets == 0]
    if len(at) < _COARSE:
        return False
    below, above = (
        received[offsets == nearest] for nearest in (offsets[offsets < 0].max(), offsets[offsets > 0].min())
    )
    before, after = abs(at.mean() - below.mean()), abs(above.mean() - at.mean())
    error = np.r_[at, above].std() * math.sqrt(1 / len(at) + 1 / len(above))
    return bool(after > max(_CLEARLY * error, 2 * before))


def _require_values(sides: Sides, bandwidth: float) -> None:
    for side in sides:
        if len(side.nearest) < _FEWEST_VALUES:
            cause = f"the running variable has too few distinct values {side.where} the cutoff: {len(side.nearest)}"
            raise NotEstimableError(cause, f"any --bandwidth must hold {_FEWEST_VALUES}; use a finer measure of it")
    for side in sides:
        if (count := side.distinct_within(bandwidth)) < _FEWEST_VALUES:
            needed = max(one.nearest[_FEWEST_VALUES - 1] for one in sides)
            cause = (
                f"--bandwidth {bandwidth:g} holds {counted(count, 'distinct value')} of the running variable "
                f"{side.where} the cutoff, of the {_FEWEST_VALUES} needed"
            )
            raise NotEstimableError(cause, f"give one that is more than {needed:g}")


def _require_first_stage(jump: Jump) -> None:
    if len(jump.conventional) == 1:
        return
    size = max(float(np.ptp(line.side.values[1, : line.count])) for line in jump.lines)
    if abs(jump.conventional[1]) <= 1e-9 * size:
        fix = "check --cutoff; for the effect of crossing it, whatever that changes, name no treatment"
        raise NotEstimableError("the treatment does not jump at the cutoff at all", fix)


def _require_variation(jump: Jump, outcome: str) -> None:
    if np.ptp(np.concatenate([line.side.values[0, : line.count] for line in jump.lines])) == 0:
        cause = f"the outcome {outcome} has the same value in every row near the cutoff"
        raise NotEstimableError(cause, "give a wider --bandwidth")


def _overfitting(jump: Jump) -> float:
    """What the errors are multiplied by. Many covariates both shrink the residuals and add noise to the estimate."""
    rows = sum(line.count for line in jump.lines)
    if jump.covariates > rows / 3:
        cause = f"the bandwidth holds {counted(rows, 'row')}, which cannot support so many covariates"
        raise NotEstimableError(cause, "adjust for fewer terms, or give a wider --bandwidth")
    return 1 / (1 - jump.covariates / rows) if jump.covariates > _MANY_COVARIATES * rows else 1.0


def _require_clusters(jump: Jump) -> None:
    for side, count in zip(jump.sides, jump.counts, strict=True):
        if side.clusters is not None and np.ptp(side.clusters[:count]) == 0:
            cause = f"the rows just {side.where} the cutoff are all in one cluster, so no error is valid"
            raise NotEstimableError(cause, "give a wider --bandwidth, or cluster by another column")


def _notices(found: CutoffFit, sample: Sample) -> Iterator[Notice]:
    layout, jump = found.layout, found.jump
    if found.weakness:
        message = (
            f"{sample.treatment.label} barely jumps at the cutoff ({found.weakness}), so the estimate and its standard "
            "error are unreliable. The interval and p-value allow for that, and still hold."
        )
        yield Notice("weak-instrument", message, check="instrument")
    if not layout.cutoff_is_above:
        message = f"rows at the cutoff count as below it, since they are like those in {sample.treatment.label}."
        yield Notice("cutoff-counts-as-below", message, threat=False)
    used = {term for term, slope in zip(layout.terms, jump.mix[:, layout.responses :].T, strict=True) if slope.any()}
    if unused := [term for term in dict.fromkeys(layout.terms) if term not in used]:
        message = f"dropped {listed(unused)}: near the cutoff, constant or determined by the other terms."
        yield Notice("redundant-term", message, threat=False)
    sparse = min(layout.sides, key=lambda side: side.distinct_within(jump.bandwidths.main))
    if (count := sparse.distinct_within(jump.bandwidths.main)) < _COARSE:
        message = (
            f"the bandwidth holds only {count} distinct values of the running variable {sparse.where} the cutoff, "
            "so the estimate leans on the shape of the trend between them."
        )
        yield Notice("few-running-values", message)
    if jump.errors == NEIGHBOURS and _repeats_are_alike(jump):
        message = (
            "rows that share a value of the running variable are much more alike than the trend explains, so the "
            "standard error is too small. If they are copies, or parts of one unit, name that unit with --cluster."
        )
        yield Notice("repeated-rows", message)


def _repeats_are_alike(jump: Jump) -> bool:
    """A row's nearest neighbours then show less noise than the fitted curve does."""
    if all(side.distinct == len(side) for side in jump.sides):
        return False
    curves = list(zip(jump.curves, jump.counts, strict=True))
    by_neighbours, by_curve = (
        sum(float(((jump.mix[0] @ curve.residuals(errors, count)) ** 2).sum()) for curve, count in curves)
        for errors in (NEIGHBOURS, "hc1")
    )
    return by_neighbours < by_curve * (1 - max(_ALIKE, 4 / math.sqrt(sum(jump.counts))))
