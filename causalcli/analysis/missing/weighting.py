"""Inverse-probability weighting for missing outcomes (Robins, Rotnitzky and Zhao 1994).

A row with an outcome is weighted by one over its chance of having one, from a logit on the treatment, the adjustment
terms and any auxiliary terms. An estimate's influence value in a row is its derivative in the log of that row's weight,
so the logit's own uncertainty is added by the chain rule, whatever the method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from causalcli.analysis.missing.repair import Everyone, Repair, RepairedFinding, dropping, lacking
from causalcli.analysis.prepared import Prepared, prepare_extract
from causalcli.data.dataset import Dataset, View
from causalcli.data.extract import Extract
from causalcli.data.sample import Columns, Sample, joined, no_columns, one_term
from causalcli.data.treatment import PlainBasis
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Floats, Mask
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Request
from causalcli.inference.influence import Influence
from causalcli.memory import require_memory
from causalcli.numerics.bases import products
from causalcli.numerics.least_squares import residuals, with_intercept
from causalcli.numerics.logit import Logit, fit_logit
from causalcli.question.gaps import own_terms
from causalcli.question.question import Question
from causalcli.results.base import Notice
from causalcli.results.estimate import GapsRepaired
from causalcli.words import percent

_ADDING_LEVEL = 0.001  # the chance that a logit which is right gains any term
_MOST_ADDED = 12
_SLIM_CHANCE, _MOST_SLIM = 0.05, 0.01  # more than this share of rows with less than this chance is a threat


@dataclass(frozen=True, eq=False)
class _Losses:
    """In one subgroup."""

    everyone: Sample
    kept: Mask
    logit: Logit | None  # None if no outcome is missing
    chances: Floats  # (n,) of having an outcome
    added: tuple[str, ...] = ()

    def through_logit(self, influence: Floats) -> Floats:
        """(k, n): what fitting the logit adds to estimates with these (k, kept) influence values."""
        assert self.logit is not None
        gradients = self.logit.columns.take(self.kept).sums(influence * (self.chances[self.kept] - 1))
        both = np.array([1 - self.chances, self.chances])
        return np.array([self.logit.influence(gradient, both) for gradient in gradients])


def weighted(question: Question, extract: Extract) -> Prepared:
    complete = prepare_extract(dropping(question), extract)
    everyone = Everyone.of(question, extract)
    repair = Weighting(complete, everyone, _auxiliary(question, extract, everyone))
    if not everyone.lost.any():
        return replace(complete, question=question, repair=repair)
    sample = replace(complete.sample, weights=repair.weights)
    return replace(complete, question=question, data=Dataset.of(sample), repair=repair)


def _auxiliary(question: Question, extract: Extract, everyone: Everyone) -> Columns:
    roles, positions = question.roles, everyone.prepared.sample.positions
    terms = (*own_terms(roles), *roles.auxiliary)
    if not terms:
        return no_columns(len(positions))
    used = everyone.prepared.extract.take(np.flatnonzero(np.isin(extract.positions, positions)))
    for term in roles.auxiliary:
        if count := int(lacking(used, term.columns).sum()):
            cause = f"{term.label} is to predict which outcomes are missing, but is itself blank in {count:,} rows"
            raise InputError(cause, "use --missing impute, or other --auxiliary terms")
    alone = replace(roles, adjust=terms, modifiers=None)
    return prepare_extract(replace(dropping(question), roles=alone), used).sample.expanded().covariates


class Weighting(Repair):
    fills_covariates = False

    def __init__(self, complete: Prepared, everyone: Everyone, auxiliary: Columns) -> None:
        self.complete_cases, self.question, self.lost = complete, complete.question, everyone.lost
        whole = everyone.prepared.sample
        if gone := [arm for arm in whole.treatment.arms or () if arm not in (complete.sample.treatment.arms or ())]:
            cause = f"no row with {whole.treatment.label} = {gone[0]} has an outcome, so none can stand for that arm"
            raise NotEstimableError(cause, "leave it out with --where")
        self.losses: dict[str | None, _Losses] = {}
        chances = np.ones(len(whole))
        for name, subgroup in everyone.prepared.subgroups.items():
            rows = subgroup.rows
            self.losses[name] = _fitted(subgroup.data.whole(), ~self.lost[rows], auxiliary.take(rows))
            chances[rows] = self.losses[name].chances
        weights = (whole.row_weights / chances)[~self.lost]
        self.weights, self.chances = weights / weights.mean(), chances

    def find(self, prepared: Prepared, request: Request, view: View | None = None) -> Finding:
        assert view is None  # the plain comparison is of the rows that have an outcome, with no weights
        data, losses = prepared.subgroups[request.group].data, self.losses[request.group]
        stand_in = request.method.find(data, request)
        fit, estimates = stand_in.fit, stand_in.estimates
        if losses.logit is not None:
            if fit.influence is None:
                raise InputError(f"the method {request.method.name} cannot honour --missing weight", "use impute")
            # Whatever the method's errors allow for small samples carries over, as a factor.
            allowance = estimates.standard_errors / np.maximum(np.sqrt(np.diagonal(fit.influence.covariance())), 1e-300)
            values = np.zeros((len(estimates), len(losses.everyone)))
            if own := request.method.fit_with_lost_rows(data, request, losses.everyone, losses.kept):
                fit, values = own
            assert fit.influence is not None
            values[:, losses.kept] += fit.influence.values
            influence = Influence.of(values + losses.through_logit(fit.influence.values), losses.everyone)
            covariance = influence.covariance() * np.outer(allowance, allowance)
            estimates = Estimates(fit.keys, fit.values, covariance, estimates.degrees, estimates.errors, influence)
        return RepairedFinding(
            data,
            request,
            fit,
            estimates,
            stand_in.permutation_p,
            stand_in.notices,
            stand_in.thinness,
            stand_in=stand_in,
            again=partial(self.find, prepared),
            details=[{"missing": "weight"}] * len(estimates),
        )

    def record(self) -> GapsRepaired:
        roles, count = self.question.roles, int(self.lost.sum())
        return GapsRepaired(
            roles.outcome.label,
            "weight",
            {roles.outcome.label: count} if count else {},
            tuple(term.label for term in roles.auxiliary),
            len(self.weights),
            added_terms=tuple(dict.fromkeys(term for losses in self.losses.values() for term in losses.added)),
            largest_weight=float(1 / self.chances[~self.lost].min()),
        )

    def notices(self, findings: Sequence[Finding]) -> Iterator[Notice]:
        if (share := float(np.mean(self.chances < _SLIM_CHANCE))) > _MOST_SLIM:
            message = (
                f"{percent(share)} of the rows had under a {_SLIM_CHANCE:.0%} chance of keeping their outcome, so few "
                "rows or none stand for them, and the weighted estimate may still be biased."
            )
            yield Notice("seldom-observed", message)


def _fitted(sample: Sample, kept: Mask, auxiliary: Columns) -> _Losses:
    """The logit gains a term's square, or its product with the treatment, only on overwhelming evidence."""
    if kept.all() or not kept.any():
        return _Losses(sample, kept, None, np.ones(len(kept)))
    treatment, covariates = PlainBasis(sample.treatment)(sample.received), sample.expanded().covariates
    width = (len(covariates) + len(auxiliary) + 1) * (len(treatment) + 2)
    require_memory(24 * len(sample) * width, "the model of missing outcomes")
    crossed = products(treatment, auxiliary.values)
    columns = with_intercept(treatment, covariates.values, auxiliary.values, crossed)
    label = sample.treatment.label
    known = joined(
        covariates, auxiliary, one_term(label, treatment if sample.treatment.arms is None else treatment[:0])
    )
    candidates = np.vstack([known.values**2, products(treatment, covariates.values)])
    names = [f"{name} squared" for name in known.names] + [f"{label}:{one}" for one in covariates.terms] * len(
        treatment
    )
    added: list[str] = []
    while True:
        logit = fit_logit(columns, kept.astype(np.int64), 2, sample.weights)
        chances = logit.probabilities()[1]
        scores = _scores(candidates, columns, kept - chances, chances, sample.row_weights)
        if len(added) == _MOST_ADDED or scores.max(initial=0) <= -ndtri(_ADDING_LEVEL / 2 / max(len(scores), 1)):
            return _Losses(sample, kept, logit, chances, tuple(added))
        columns = np.vstack([columns, candidates[scores.argmax()]])
        added.append(names[scores.argmax()])


def _scores(candidates: Floats, columns: Floats, errors: Floats, chances: Floats, weights: Floats) -> Floats:
    """(c,) Rao's score statistic for each candidate, as a z, with the larger of its two estimates of variance."""
    variances = chances * (1 - chances)
    left = residuals(candidates, columns, weights * variances) * weights
    expected, seen = left**2 @ variances, left**2 @ errors**2
    is_new = expected > 1e-8 * ((candidates * weights) ** 2 @ variances)
    return np.asarray(is_new * np.abs(left @ errors) / np.sqrt(np.maximum(np.maximum(expected, seen), 1e-300)))
