"""The linear outcome model. Its effect is the mean predicted contrast: the coefficient, when nothing interacts.

A fit takes two passes over the blocks that `regressions` gives: `Regression.moments`, which add up, and
`Regression.influence`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample, Selection
from causalcli.data.treatment import Treatment
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Mask
from causalcli.memory import require_memory
from causalcli.numerics.absorb import Absorber, KnownMeans
from causalcli.numerics.blocks import Blocks, Held
from causalcli.numerics.chunks import CHUNK_ROWS, MANY_ROWS, by_chunk, chunks, on_threads
from causalcli.numerics.groups import Grouping, is_constant_within
from causalcli.numerics.least_squares import Factored, factored, gram
from causalcli.numerics.level_sums import LevelSums, level_totals
from causalcli.numerics.variance import Counts, residual_scores
from causalcli.parallel import ordered_map
from causalcli.words import listed

Returned = TypeVar("Returned")

_ROUNDING = 1e-13
AMPLE_ROWS = 200  # for each parameter; with more, leverage is too slight to be worth finding


@dataclass(frozen=True)
class Layout:
    """The k model columns: the intercept, the covariates, and from `first_treatment` the treatment's."""

    terms: tuple[str, ...]
    first_treatment: int
    treatment: Treatment
    absorbed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Moments:
    cross: Floats  # (k + 1, k + 1) weighted cross-products of the columns and, last, the outcome
    at_settings: Floats  # (settings, treatment columns) their weighted sums over the target, at each setting
    observed: Floats  # (treatment columns + 1,) the same at the treatment received, and the outcome's
    target: float  # the target population's total weight
    rows: int

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True, eq=False)
class LinearFit:
    layout: Layout
    moments: Moments
    factors: Factored
    coefficients: Floats  # (k,), zero for redundant columns
    contrasts: Floats  # (contrasts, k)

    @cached_property
    def estimates(self) -> Floats:
        """One that is only the rounding of a perfect fit is exactly zero, or it would look significant."""
        estimates = self.contrasts @ self.coefficients
        largest = np.sqrt(self.moments.cross[-1, -1] * ((self.factors.root @ self.contrasts.T) ** 2).sum(axis=0))
        return np.where(np.abs(estimates) > _ROUNDING * largest, estimates, 0.0)

    @property
    def means(self) -> Floats:
        """(settings,) the mean predicted outcome. Residuals average zero, so the covariates' part cancels."""
        moments, own = self.moments, self.coefficients[self.layout.first_treatment :]
        totals: Floats = moments.observed[-1] + (moments.at_settings - moments.observed[:-1]) @ own
        return totals / moments.target

    @property
    def residual_squares(self) -> float:
        return max(float(self.moments.cross[-1, -1] - self.coefficients @ self.moments.cross[:-1, -1]), 0.0)

    @cached_property
    def directions(self) -> Floats:
        """(contrasts, k): times a row's columns, the weight of its outcome in each estimate."""
        return self.factors.solve(self.contrasts.T).T

    def unused_terms(self) -> tuple[list[str], list[str]]:
        """The adjustment terms that add nothing: those that other terms determine, and those that are absorbed."""
        span = slice(1, self.layout.first_treatment)
        terms, kept = np.array(self.layout.terms[span], dtype=object), self.factors.kept[span]
        vanished = (np.diagonal(self.moments.cross)[span] == 0) & bool(self.layout.absorbed)
        unused = [term for term in dict.fromkeys(terms[~kept]) if not kept[terms == term].any()]
        absorbed = [term for term in unused if vanished[terms == term].all()]
        return [term for term in unused if term not in absorbed], absorbed


Solver = Callable[[Layout, Moments], LinearFit]


def solve(layout: Layout, moments: Moments, leave_out: Mask | None = None) -> LinearFit:
    """`leave_out` marks columns to fit without."""
    cross = moments.cross[:-1, :-1]
    if leave_out is not None:
        cross = cross * np.outer(~leave_out, ~leave_out)
    factors = factored(cross)
    contrasts = np.zeros((len(layout.treatment.pairs), len(cross)))
    contrasts[:, layout.first_treatment :] = layout.treatment.differences @ moments.at_settings / moments.target
    if leave_out is not None:
        contrasts[:, leave_out] = 0
    for column, involvement in unsupported_columns(layout, cross, factors, contrasts).items():
        raise refusal(layout, column, involvement)
    return LinearFit(layout, moments, factors, factors.solve(moments.cross[:-1, -1]), contrasts)


def unsupported_columns(layout: Layout, cross: Floats, factors: Factored, contrasts: Floats) -> dict[int, Floats]:
    """Redundant treatment columns that the contrasts need, each with the others' part in it (positive if any).

    Dropping one is harmless only if the contrasts obey the same relation as the data.
    """
    norms, found = np.sqrt(np.diagonal(cross)), {}
    for column in np.flatnonzero(~factors.kept[layout.first_treatment :]) + layout.first_treatment:
        relation = factors.solve(cross[:, column])
        gap = np.abs(contrasts[:, column] - contrasts @ relation)
        size = np.abs(contrasts[:, column]) + np.abs(contrasts) @ np.abs(relation)
        typical = norms[column] * np.abs(contrasts / np.where(norms > 0, norms, np.inf)).max()
        if (gap > 1e-6 * (size + typical)).any():
            found[int(column)] = np.abs(relation) * norms - 1e-5 * norms[column]
    return found


def refusal(layout: Layout, column: int, involvement: Floats) -> NotEstimableError:
    """For one of `unsupported_columns`."""
    partners = [layout.terms[index] for index in np.flatnonzero(involvement > 0) if index]
    term, treatment = layout.terms[column], layout.treatment.label
    if term.startswith(f"{treatment}:"):
        modifier = term.removeprefix(f"{treatment}:")
        cause = f"at some values of {modifier} the treatment {treatment} does not vary, so its effect there is unknown"
        return NotEstimableError(cause, f"group rare values of {modifier}, or fit no interaction with it")
    culprits = [one for one in dict.fromkeys(partners) if one != term] or list(layout.absorbed)
    if not culprits:
        return NotEstimableError(f"{term} does not take every value that is compared", "use rows that have them all")
    cause = f"the treatment {term} is determined by {listed(culprits)}, so no rows differ in the treatment alone"
    fix = f"leave {listed(culprits, 'or')} out of the adjustment, but only if it is no confounder"
    return NotEstimableError(cause, fix)


def stacked_columns(sample: Sample, *, with_outcome: bool = True) -> Floats:
    """(k + 1, n): the model's columns, and then the outcome."""
    count = 1 + len(sample.covariates) + sum(len(term.terms) for term in sample.treatment_terms)
    width = count + 1 if with_outcome else count
    require_memory(8 * width * len(sample), f"a model of {len(sample):,} rows")
    stacked = np.empty((width, len(sample)))

    def fill(part: Sample, columns: Floats) -> None:
        treatment = [term.columns(part.received) for term in part.treatment_terms]
        columns[0] = 1
        np.concatenate([part.covariates.values, *treatment], out=columns[1:count])
        if with_outcome:
            np.subtract(part.outcome, part.outcome_centre, out=columns[-1])

    if len(sample) < MANY_ROWS:
        fill(sample, stacked)
    else:
        by_chunk(lambda rows: fill(sample.take(rows), stacked[:, rows]), len(sample), width)
    return stacked


class Regression:
    """A sample as a linear model. `target` weights the rows over which the effect is averaged."""

    def __init__(self, sample: Sample, target: Floats | None = None, absorber: Absorber | None = None) -> None:
        self.sample, self.target = sample, target
        terms = sample.treatment_terms
        straight = all(term.basis.is_straight for term in terms)
        self.varies = any(term.modifiers is not None for term in terms) or (sample.treatment.is_slope and not straight)
        self.layout = Layout(
            ("Intercept", *sample.covariates.terms, *(label for term in terms for label in term.terms)),
            1 + len(sample.covariates),
            sample.treatment.for_straight_line() if straight else sample.treatment,
            tuple(factor.label for factor in sample.absorbed),
        )
        self.absorber: Absorber | None = None
        self._whole: Floats | None = None
        if sample.absorbed:
            steps: list[Callable[[], Any]] = [
                lambda: absorber or Absorber(sample.absorbed, sample.weights),
                partial(stacked_columns, sample),
            ]
            made, whole = on_threads(lambda step: step(), steps, len(sample))
            whole[0] = 0
            made.remove(whole[1:])
            self.absorber, self._whole = made, whole
        elif len(sample) <= CHUNK_ROWS:
            self._whole = stacked_columns(sample)

    def part(self, rows: Selection | None = None) -> tuple[Sample, Floats]:
        """Some rows, and their (k + 1, rows) columns and outcome with any fixed effects removed."""
        sample = self.sample if rows is None else self.sample.take(rows)
        if self._whole is None:
            return sample, stacked_columns(sample)
        return sample, self._whole if rows is None else self._whole[:, rows]

    def over_chunks(self, function: Callable[[slice | None], Returned]) -> Iterator[Returned]:
        if len(self.sample) <= CHUNK_ROWS:
            return iter([function(None)])
        return ordered_map(function, chunks(len(self.sample), len(self.layout.terms)))

    def _target(self, sample: Sample, rows: Selection | None) -> Floats:
        if self.target is None:
            return sample.row_weights
        return sample.row_weights * (self.target if rows is None else self.target[rows])

    def moments_of(self, rows: Selection | None) -> Moments:
        sample, columns = self.part(rows)
        target = self._target(sample, rows)

        def totals(treatment: Floats) -> Floats:
            return np.concatenate([term.total(treatment, target) for term in sample.treatment_terms])

        at_settings = np.array([totals(one.applied(sample.received)) for one in self.layout.treatment.settings])
        as_received = totals(sample.received) if self.absorber else columns[self.layout.first_treatment : -1] @ target
        observed = np.append(as_received, sample.outcome @ target)
        return Moments(gram(columns, sample.weights), at_settings, observed, float(target.sum()), sample.size)

    def moments(self) -> Moments:
        return reduce(add, self.over_chunks(self.moments_of))

    def fit(self) -> LinearFit:
        return solve(self.layout, self.moments())

    def counts(self, fit: LinearFit) -> Counts:
        absorbed, rows = absorbed_parameters(self.sample, self.absorber) if self.absorber else 0, fit.moments.rows
        if self.absorber and rows <= fit.factors.rank + sum(one.count for one in self.sample.absorbed):
            Counts(rows, fit.factors.rank + self.absorber.rank)  # refuses if no row is to spare
        return Counts(rows, fit.factors.rank + absorbed, self.sample.cluster_count)

    def influence(self, fit: LinearFit, errors: str, counts: Counts) -> Floats:
        """(contrasts, n)."""
        return self.influence_and_parts(fit, errors, counts)[0]

    def influence_and_parts(self, fit: LinearFit, errors: str, counts: Counts) -> tuple[Floats, ...]:
        """Influence values; and for one copy of each row, its outcome's weights, its residual and its leverage."""
        with_leverage = errors == "hc3" or counts.rows < AMPLE_ROWS * fit.factors.rank
        values, outcome_weights = np.empty((2, len(fit.contrasts), len(self.sample)))
        unexplained, leverages = np.empty(len(self.sample)), np.zeros(len(self.sample))

        def of_chunk(rows: slice | None) -> None:
            sample, stacked = self.part(rows)
            columns, own, weights = stacked[:-1], rows or slice(None), sample.own_weights
            leverage = fit.factors.leverage(columns) if with_leverage else np.zeros(len(sample))
            if self.absorber:
                leverage += self.absorber.leverage_of(own)
            unexplained[own] = residuals = stacked[-1] - fit.coefficients @ columns
            directions = fit.directions @ columns
            outcome_weights[:, own] = directions if weights is None else directions * weights
            if with_leverage or self.absorber:
                leverages[own] = leverage if weights is None else leverage * weights
            if errors == "classical":
                residuals = np.sqrt(
                    fit.residual_squares / counts.rows / (np.ones(len(sample)) if weights is None else weights)
                )
            scores = residual_scores(residuals, weights, errors, counts, leverage)
            influence = directions * (scores if sample.copies is None else scores * sample.copies)
            if self.varies:
                spread = self._row_effects(fit, sample) - fit.estimates[:, None]
                influence += spread * (self._target(sample, rows) / fit.moments.target)
            values[:, own] = influence

        list(self.over_chunks(of_chunk))
        return values, outcome_weights, unexplained, leverages

    def _row_effects(self, fit: LinearFit, sample: Sample) -> Floats:
        treatment = self.layout.treatment
        own = fit.coefficients[self.layout.first_treatment :]
        parts = [treatment_part(sample, one.applied(sample.received), own) for one in treatment.settings]
        return treatment.differences @ np.array(parts)


def regressions(data: Dataset, target: Floats | None = None) -> Blocks[Regression]:
    """`target` is for rows that are held."""
    example = data.example
    if data.samples.is_held or example.fixed_effects:
        return Held(Regression(data.whole("absorbing fixed effects"), target))
    if example.category is None:
        return data.samples.derived(Regression)
    sums = level_totals(data.samples.map(_category_sums))
    sums[1:] /= sums[0]
    return data.samples.derived(partial(_with_known_means, sums[0], sums[1:]))


def fit_linear(blocks: Blocks[Regression], solver: Solver = solve) -> LinearFit:
    return solver(blocks.example.layout, blocks.total(Regression.moments))


def _category_sums(sample: Sample) -> LevelSums:
    assert sample.category is not None
    return LevelSums.of(sample.category, stacked_columns(sample) * sample.row_weights)


def _with_known_means(sizes: Floats, means: Floats, sample: Sample) -> Regression:
    assert sample.category is not None
    return Regression(sample, absorber=KnownMeans(sample.category, sample.weights, sizes, means))


def treatment_part(sample: Sample, treatment: Floats, coefficients: Floats) -> Floats:
    """(n,) what the treatment's columns add to each row's prediction."""
    total, start = np.zeros(len(sample)), 0
    for term in sample.treatment_terms:
        width = len(term.basis.names) * (1 if term.modifiers is None else len(term.modifiers))
        total += term.combined(treatment, coefficients[start : start + width])
        start += width
    return total


def solve_supported(layout: Layout, moments: Moments, first_optional: int) -> LinearFit:
    """Fit without the redundant columns from `first_optional` on: a level in one arm takes another's effect."""
    kept = factored(moments.cross[:-1, :-1]).kept
    return solve(layout, moments, (np.arange(len(kept)) >= first_optional) & ~kept)


def with_coefficients(fit: LinearFit, kept_coefficients: Floats) -> LinearFit:
    coefficients = np.zeros_like(fit.coefficients)
    coefficients[fit.factors.kept] = kept_coefficients
    return replace(fit, coefficients=coefficients)


def nested_in_clusters(factor: Grouping, sample: Sample) -> bool:
    return sample.clusters is not None and is_constant_within(sample.clusters.codes, factor.codes)


def absorbed_parameters(sample: Sample, absorber: Absorber) -> int:
    """The levels that count towards k in a small-sample correction: fixed effects nested in the clusters do not."""
    if sample.clusters is None:
        return absorber.rank
    ways = sample.clusters.ways
    counted = [
        one
        for one in sample.absorbed
        if one is sample.category or not any(is_constant_within(way.codes, one.codes) for way in ways)
    ]
    return 1 + sum(factor.count - 1 for factor in counted)
