"""The outcome model that standardisation averages: linear, or logistic for a 0/1 outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.data.treatment import PlainBasis, Setting
from causalcli.expressions.values import Floats, Mask
from causalcli.memory import require_memory
from causalcli.models.borrowing import Lender, find_gaps
from causalcli.models.linear import AMPLE_ROWS, Layout, Regression, refusal, treatment_part, unsupported_columns
from causalcli.numerics.blocks import Blocks
from causalcli.numerics.least_squares import Factored, factored
from causalcli.numerics.level_columns import Absorbed, LevelColumns, LevelCross
from causalcli.numerics.logit import LogitRows, information_at, logit_coefficients, softmax
from causalcli.words import listed

_ROWS_PER_COLUMN, _EVENTS_PER_COLUMN = 2, 3  # that each arm needs for a model of its own
_EVENTS_UNPENALISED = 5  # for each column, in all
_PRIOR_PRECISION = 0.5  # of the log odds ratio for one standard deviation of a term
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class OutcomeFit:
    layout: Layout  # of the k dense columns
    required: int  # columns; the rest are modifiers that it does without where an arm cannot support them
    cross: LevelCross  # of all K
    factors: Factored
    coefficients: Floats  # (K,)
    curvature: Factored
    is_ample: bool  # whether there are so many rows, or events, that leverage is slight
    simplified: str  # what was done for want of them
    lender: Lender | None  # of effects, to rows at whose values an arm has no rows

    @cached_property
    def _within_levels(self) -> tuple[Absorbed, Factored]:
        is_dense = np.arange(len(self.coefficients)) < len(self.layout.terms)
        absorbed = self.cross.scaled(self.factors.kept | is_dense).absorbed()
        return absorbed, factored(absorbed.cross)

    def unsupported(self, totals: Floats) -> Iterator[str]:
        """The optional terms that predictions need and lack, given their (K,) `totals`. Refuses for any other."""
        if self.factors.kept.all():
            return
        absorbed, factors = self._within_levels
        left = absorbed.combinations @ totals
        left[np.abs(left) < _ROUNDING * (np.abs(absorbed.combinations) @ np.abs(totals))] = 0
        lacking = unsupported_columns(self.layout, absorbed.cross, factors, left[None])
        for column, involvement in lacking.items():
            if column < self.required:
                raise refusal(self.layout, column, involvement)
            yield self.layout.terms[column].removeprefix(f"{self.layout.treatment.label}:")
        if not self.factors.kept[len(left) :].all() and self._lacks_levels(totals):
            yield self.layout.absorbed[-1]

    def _lacks_levels(self, totals: Floats) -> bool:
        """Whether the predictions need an arm in a level that has no rows of it."""
        norms = np.sqrt(self.cross.diagonal())
        typical = norms * np.abs(totals / np.where(norms > 0, norms, np.inf)).max()
        gaps = np.abs(totals - self.cross.times(self.factors.solve(totals)))
        return bool((gaps > 1e-6 * (np.abs(totals) + typical))[len(self.layout.terms) :].any())


class _ModelRows:
    def __init__(self, by_arm: bool, pooled: bool, sample: Sample) -> None:
        """`by_arm` asks for a model in each arm, whatever the sample's own modifiers; `pooled` overrules it."""
        self.category, sample = sample.category, replace(sample, covariates=sample.within_levels(), category=None)
        optional = by_arm or sample.modifiers is None
        modifiers = sample.covariates if optional or sample.modifiers is None else sample.modifiers
        self.sample = sample if pooled else sample.interacted(modifiers)
        self.varies_by_level = self.category is not None and optional and not pooled
        regression = Regression(self.sample)
        self.layout, width = regression.layout, len(regression.layout.terms)
        if self.category is not None:
            self.layout = replace(self.layout, absorbed=(*self.layout.absorbed, self.category.label))
        own = sum(len(term.names) for term in sample.treatment_terms)
        self.required = self.layout.first_treatment + own if optional else width
        require_memory((16 if self.category is None else 32) * len(sample) * width, "the outcome model")
        stacked = regression.part()[1]
        self.outcome = stacked[-1]  # less its centre
        self.columns = LevelColumns(stacked[:-1], self.category, self.varying(sample.received))

    def varying(self, treatment: Floats) -> Floats | None:
        """What each level has an effect of its own for."""
        return PlainBasis(self.sample.treatment)(treatment) if self.varies_by_level else None

    def normal_equations(self) -> tuple[LevelCross, Floats]:
        weights = self.sample.weights
        return self.columns.cross(weights), self.columns.sums(
            self.outcome if weights is None else self.outcome * weights
        )


class Predictions:
    """A fitted outcome model on one block of rows."""

    def __init__(self, fit: OutcomeFit, rows: _ModelRows) -> None:
        self.fit, self.sample, self.columns, self._rows = fit, rows.sample, rows.columns, rows
        self.residuals = rows.outcome - self._mean(self.columns.predict(fit.coefficients))
        split = fit.layout.first_treatment
        self.untreated = fit.coefficients[:split] @ self.columns.dense[:split]

    def _mean(self, predictor: Floats) -> Floats:
        if not self.sample.binary_outcome:
            return predictor
        return np.asarray(softmax(predictor[None])[1] - self.sample.outcome_centre)

    def _levels_at(self, treatment: Floats) -> LevelColumns:
        return replace(self.columns, varying=self._rows.varying(treatment))

    def _treatment_part(self, treatment: Floats, coefficients: Floats) -> Floats:
        """(n,) what the treatment's columns and the levels add to the predictor."""
        part = treatment_part(self.sample, treatment, coefficients[self.fit.layout.first_treatment :])
        if self.columns.category is not None:
            part += self._levels_at(treatment).level_part(coefficients)
        return part

    def _change(self, treatment: Floats, coefficients: Floats) -> Floats:
        """(n,) in the predictor, from the treatment that each row received."""
        return self._treatment_part(treatment, coefficients) - self._treatment_part(self.sample.received, coefficients)

    def predict(self, setting: Setting) -> Floats:
        """(n,) each row's outcome at this setting, less the sample's `outcome_centre`."""
        treatment, lender = setting.applied(self.sample.received), self.fit.lender
        part = self._treatment_part(treatment, self.fit.coefficients)
        if lender is not None:
            as_received = self._treatment_part(self.sample.received, self.fit.coefficients)
            borrowed = as_received + self._change(treatment, lender.coefficients)
            part = np.where(lender.gaps.among(partial(self._change, treatment)), borrowed, part)
        return self._mean(self.untreated + part)

    def totals(self, setting: Setting, weights: Floats) -> Floats:
        """(K,) the weighted sum of the model's columns at this setting."""
        return self._totals(setting.applied(self.sample.received), weights)

    def _totals(self, treatment: Floats, weights: Floats) -> Floats:
        own = [term.total(treatment, weights) for term in self.sample.treatment_terms]
        if self.columns.category is not None:
            own.append(self._levels_at(treatment).level_sums(weights))
        return np.concatenate([self.columns.dense[: self.fit.layout.first_treatment] @ weights, *own])

    def gradient(self, setting: Setting, weights: Floats, predicted: Floats) -> Floats:
        """(2, K) of `weights @ predicted` in the coefficients, and in the lender's. Those of blocks add up."""
        if self.sample.binary_outcome:
            risk = predicted + self.sample.outcome_centre
            weights = weights * risk * (1 - risk)
        treatment = setting.applied(self.sample.received)
        totals, lent = self._totals(treatment, weights), np.zeros(len(self.columns))
        if self.fit.lender is not None:
            borrowing = weights * self.fit.lender.gaps.among(partial(self._change, treatment))
            lent = self._totals(treatment, borrowing) - self._totals(self.sample.received, borrowing)
        return np.array([totals - lent, lent])

    def outcome_weights(self, gradient: Floats) -> Floats:
        """(n,) how far a statistic with this gradient moves with the outcome of one copy of each row."""
        solved = self.fit.curvature.solve(gradient[0])
        if self.fit.lender is not None:
            solved += self.fit.lender.curvature.solve(gradient[1])
        directions, weights = self.columns.predict(solved), self.sample.own_weights
        return np.asarray(directions if weights is None else directions * weights)

    def leverage(self) -> Floats | None:
        """(n,) of one copy of each row; None where it is slight."""
        if self.fit.is_ample:
            return None
        leverage, weights = self.columns.leverage(self.fit.curvature), self.sample.own_weights
        if self.sample.binary_outcome:
            risk = self.sample.outcome - self.residuals
            leverage *= risk * (1 - risk)
        return leverage if weights is None else leverage * weights


def outcome_model(data: Dataset, *, by_arm: bool = False) -> Blocks[Predictions]:
    """One model in each arm, unless the sample's `modifiers` say what alone may change the effect.

    The arms share their slopes if one has too little to fit its own, and a logit with few events is penalised.
    """
    if data.example.category is not None:
        data.whole("an outcome model with each level of a large category")
    sample, (fewest, in_all) = data.example, _informative_rows(data)
    slopes = len(sample.covariates) + (sample.category.count - 1 if sample.category else 0)
    needed = _EVENTS_PER_COLUMN if sample.binary_outcome else _ROWS_PER_COLUMN
    scarce = slopes > 0 and fewest < needed * (slopes + 1)
    pooled = scarce and (by_arm or sample.modifiers is None)
    changes = ["the arms share their slopes" if sample.treatment.arms else "nothing interacts"] if pooled else []
    blocks = data.samples.derived(partial(_ModelRows, by_arm, pooled))
    (cross, with_outcome), example = blocks.total(_ModelRows.normal_equations), blocks.example
    factors = (cross.scaled(_identified(cross)) if example.varies_by_level else cross).factored()
    prior = None
    if example.sample.binary_outcome and scarce and in_all < _EVENTS_UNPENALISED * factors.rank:
        prior = _prior(cross, example.layout, factors.kept, data.rows)
        changes.append("the slopes are lightly penalised")

    def fitted(used: Factored) -> tuple[Floats, Factored]:
        if not example.sample.binary_outcome:
            return used.solve(with_outcome), used
        for_logit = blocks.derived(_for_logit)
        logits, information = logit_coefficients(for_logit, 2, data.rows, prior, used=used.kept)
        return logits[0], information if fewest else information_at(for_logit, logits, prior, used.kept)

    (coefficients, curvature), lender = fitted(factors), None
    if gaps := find_gaps(example.layout, example.required, cross, factors, cross.dense[0, 0]):
        lender = Lender(gaps, *fitted(cross.scaled(factors.kept & ~gaps.columns).factored()))
    simplified = f"with so few {'events' if sample.binary_outcome else 'rows'} {listed(changes)}" if changes else ""
    is_ample = fewest >= AMPLE_ROWS * (slopes + 1)
    fit = OutcomeFit(
        example.layout, example.required, cross, factors, coefficients, curvature, is_ample, simplified, lender
    )
    return blocks.derived(partial(Predictions, fit))


def _informative_rows(data: Dataset) -> tuple[float, float]:
    """In the poorest arm, and in all. For a 0/1 outcome they are the rows with its rarer value."""
    census = data.census
    rows = np.array(census.rows or [data.rows], dtype=float)
    if not data.example.binary_outcome:
        return float(rows.min() if census.rows else data.rows / 2), data.rows
    if not census.rows:
        rarer = round(data.rows * min(census.outcome_mean, 1 - census.outcome_mean))
        return rarer / 2, rarer
    events = np.array(census.events)
    return float(np.minimum(events, rows - events).min()), float(min(events.sum(), (rows - events).sum()))


def _identified(cross: LevelCross) -> Mask:
    """(K,) all columns but the levels' effects that dummies would do without.

    The first level has none of its own: its effects are the treatment's.
    If it lacks an arm itself, the last level that joins that arm to the others stands in for it.
    """
    own = np.diagonal(cross.absorbed().blocks).T > 0  # (arms, levels), with the reference arm first
    against = (~own & (np.diagonal(cross.blocks).T > 0)).argmax(axis=0)  # the arm that a level's effects are against
    joined, is_first = np.arange(len(own)), np.arange(own.shape[1]) == 0
    for among in (is_first, ~is_first):
        for arm in range(len(own) - 1, 0, -1):
            while len(levels := np.flatnonzero(among & own[arm] & (joined[against] != joined[arm]))):
                own[arm, levels[-1]] = False
                joined[joined == joined[arm]] = joined[against[levels[-1]]]
    return np.append(np.ones(len(cross.dense), dtype=bool), own)


def _prior(cross: LevelCross, layout: Layout, kept: Mask, rows: int) -> LevelCross:
    """A penalty on the spread of the log odds that the treatment alone does not explain.

    It is Zellner's g-prior, so the units and coding of the terms do not matter, and the treatment is not shrunk.
    """
    is_own = np.array([term == layout.treatment.label for term in layout.terms])
    is_own[0], is_own[1 : layout.first_treatment] = True, False
    free = np.arange(len(kept)) == np.flatnonzero(is_own)[:, None]  # (free columns, K)
    with_free = np.array([cross.times(column * 1.0) for column in free])
    explained = factored(with_free @ free.T).root @ with_free
    return replace(cross, less=explained).scaled((kept & ~free.any(axis=0)) * np.sqrt(_PRIOR_PRECISION / rows))


def _for_logit(rows: _ModelRows) -> LogitRows:
    return LogitRows(rows.columns, rows.sample.outcome.astype(np.int64), rows.sample.weights)
