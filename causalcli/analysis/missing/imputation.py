"""Multiple imputation of covariates and outcomes, pooled by Rubin's (1987) rules."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from causalcli.analysis.missing.chained import imputations
from causalcli.analysis.missing.repair import Repair, RepairedFinding, dropping, lacking
from causalcli.analysis.prepared import Prepared, prepare_extract
from causalcli.data.dataset import Dataset, View
from causalcli.data.encoding import learn_encoding
from causalcli.data.extract import Extract
from causalcli.data.rows import complete_rows
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.syntax import Name
from causalcli.expressions.terms import Term, column_term
from causalcli.expressions.values import Column, Floats, Labels, Mask
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Request
from causalcli.memory import require_memory
from causalcli.numerics.bases import dummies, products
from causalcli.numerics.blocks import Held
from causalcli.numerics.least_squares import with_intercept
from causalcli.progress import tracked
from causalcli.question.gaps import imputed_columns, own_terms
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.results.base import Notice
from causalcli.results.estimate import GapsRepaired
from causalcli.words import counted, percent

_FEWEST, _MOST = 20, 50  # imputations, by default
_FEWEST_SEEN, _MOST_LEVELS = 10, 50
_ROWS_PER_COLUMN = 5  # that each arm needs for slopes of its own
_MOSTLY_IMPUTED = 0.5


def imputed(question: Question, extract: Extract) -> Prepared:
    repair = Imputation(question, extract)
    return replace(repair.completed(0), question=question, held=extract, repair=repair)


class Imputation(Repair):
    fills_covariates = True

    def __init__(self, question: Question, extract: Extract) -> None:
        self.question, self.extract, roles = dropping(question), extract, question.roles
        self.complete_cases = None
        with suppress(InputError, NotEstimableError):  # any fault but the lack of rows will show again below
            self.complete_cases = prepare_extract(self.question, extract)
        names, wider = imputed_columns(roles), _predicting(roles)
        usable = ~lacking(extract, [name for name in wider.model_uses if name not in names])
        if roles.weights is not None:
            usable &= np.asarray(extract.columns[roles.weights.columns[0]] != 0)
        numbers = {name: _as_numbers(extract.columns[name]) for name in wider.model_uses}
        rows = np.flatnonzero(usable)
        # In an order of their own, so that the draws do not depend on the order of the file.
        self.rows = rows[np.lexsort([values[rows] for values in numbers.values()])]
        self.numbers = {name: numbers[name] for name in names if np.isnan(numbers[name]).any()}
        gappy = {name: own for name, values in self.numbers.items() if np.isnan(own := values[self.rows]).any()}
        self.counts = {name: int(np.isnan(values).sum()) for name, values in gappy.items()}
        self.draws: list[dict[str, Floats]] = [{}]
        if gappy:
            nominal = [name for name, values in gappy.items() if _is_nominal(wider, extract, name, values)]
            # As many as the percentage of rows that are incomplete (White, Royston and Wood 2011).
            share = float(np.isnan(list(gappy.values())).any(axis=0).mean())
            count = question.analysis.imputations or min(max(math.ceil(100 * share), _FEWEST), _MOST)
            require_memory(8 * count * sum(self.counts.values()), "the imputations")
            predictors = partial(_predictors, wider, self._filled({}).take(self.rows))
            drawn = imputations(gappy, nominal, predictors, question.analysis.seed)
            self.draws = list(tracked(islice(drawn, count), "imputing", count))

    def _filled(self, draw: Mapping[str, Floats]) -> Extract:
        """A gap that was not drawn is in a row that is dropped anyway, and gets any value."""
        columns = dict(self.extract.columns)
        for name, numbers in self.numbers.items():
            blank = np.isnan(numbers)
            values = np.where(blank, numbers[blank.argmin()], numbers)
            if name in draw:
                values[self.rows[blank[self.rows]]] = draw[name]
            columns[name] = _like(columns[name], values)
        return replace(self.extract, columns=columns)

    def completed(self, index: int) -> Prepared:
        return prepare_extract(self.question, self._filled(self.draws[index]))

    def find(self, prepared: Prepared, request: Request, view: View | None = None) -> Finding:
        def rows_of(completed: Prepared) -> Dataset:
            data = completed.subgroups[request.group].data
            return data.viewed(view) if view else data

        first = request.method.find(rows_of(prepared), request)
        fit, estimates = first.fit, first.estimates
        details: list[Mapping[str, object]] = [{"missing": "impute"}] * len(estimates)
        if len(self.draws) > 1:
            each, means = [replace(estimates, influence=None)], [fit.arm_means]
            for index in tracked(range(1, len(self.draws)), f"{request.method.name} on each", len(self.draws) - 1):
                data = rows_of(self.completed(index))
                found = request.method.find(data, replace(request, through_statsmodels=False))
                each.append(replace(found.estimates, influence=None))
                means.append(found.fit.arm_means)
            estimates, shares = pooled(each)
            fit = replace(fit, values=estimates.values, arm_means=_mean(means))
            details = [{"missing": "impute", "missing_information": share} for share in shares.tolist()]
        return RepairedFinding(
            first.data,
            request,
            fit,
            estimates,
            notices=first.notices,
            stand_in=first,
            again=partial(self.find, prepared, view=view),
            details=details,
        )

    def record(self) -> GapsRepaired:
        roles, count = self.question.roles, len(self.draws) if self.counts else 0
        auxiliary = tuple(term.label for term in roles.auxiliary)
        complete = self.complete_cases.data.rows if self.complete_cases else None
        return GapsRepaired(roles.outcome.label, "impute", self.counts, auxiliary, complete, imputations=count)

    def notices(self, findings: Sequence[Finding]) -> Iterator[Notice]:
        shares = (effect.details.get("missing_information", 0) for one in findings for effect in one.plain_effects)
        if (share := max(shares)) > _MOSTLY_IMPUTED:
            message = f"{percent(share)} of the estimate's variance comes from the gaps"
            yield Notice("mostly-imputed", f"{message}, so it leans heavily on the imputation model.")


def pooled(each: Sequence[Estimates]) -> tuple[Estimates, Floats]:
    """With the degrees of freedom of Barnard and Rubin (1999); and the share of each variance that the gaps cause."""
    count, values = len(each), np.array([one.values for one in each])
    between = (1 + 1 / count) * np.atleast_2d(np.cov(values, rowvar=False))
    covariance = np.mean([one.covariance for one in each], axis=0) + between
    shares = np.nan_to_num(np.diagonal(between) / np.maximum(np.diagonal(covariance), 1e-300))
    complete = np.minimum(np.median([one.degrees for one in each], axis=0), 1e12)
    observed = np.maximum((complete + 1) / (complete + 3) * complete * (1 - shares), 1)
    degrees = 1 / (shares**2 / (count - 1) + 1 / observed)
    return Estimates(each[0].keys, values.mean(axis=0), covariance, degrees, "rubin"), shares


def _mean(means: Sequence[Floats | None]) -> Floats | None:
    known = [one for one in means if one is not None]
    return np.asarray(np.mean(known, axis=0)) if known else None


def _predicting(roles: Roles) -> Roles:
    """With every predictor as a term. One that mixes columns predicts none of them, so each also joins alone."""
    terms = [*roles.adjust, *own_terms(roles), *roles.auxiliary]
    used = [roles.outcome.columns, *(term.columns for term in (*roles.terms, *roles.auxiliary))]
    mixed = [columns for columns in used if len(columns) > 1]
    terms += (column_term(name) for columns in mixed for name in columns if name not in roles.treatment.columns)
    terms += (Term((one,), one.label) for one in (roles.by, roles.weights) if one)
    return replace(roles, adjust=tuple({term.key: term for term in terms}.values()), modifiers=None)


def _predictors(roles: Roles, extract: Extract, name: str, current: Mapping[str, Floats], seen: Mask) -> Floats:
    """(k, n): the outcome and the terms without this column, with slopes for each arm and subgroup if they fit."""
    columns = {**extract.columns, **{one: _like(extract.columns[one], values) for one, values in current.items()}}
    rows = complete_rows(roles, replace(extract, columns=columns))
    encoding = learn_encoding(roles, Held(rows), raw=True)
    sample = encoding.sample(rows)
    others = sample.covariates.of_terms([term.label for term in roles.adjust if name not in term.columns]).values
    if name not in roles.outcome.columns:
        others = np.vstack([others, sample.outcome])
    others = others - others.mean(axis=1, keepdims=True)
    groups = encoding.grouping(roles.by, rows).codes if roles.by else np.zeros(len(sample), dtype=np.int64)
    arms = sample.received.astype(np.int64) if sample.treatment.arms else np.zeros_like(groups)
    cells = np.unique(groups * (arms.max() + 1) + arms, return_inverse=True)[1]
    require_memory(32 * len(sample) * (cells.max() + 2) * (len(others) + 2), "the imputation model")
    levels = dummies(cells, cells.max() + 1)
    parts = [levels[1:], others]
    if sample.treatment.arms is None:
        dose = sample.received[None] - sample.received.mean()
        curves = (term.columns(sample.received) for term in sample.treatment_terms if term.modifiers is None)
        parts += [products(levels, dose), *curves]
        if seen.sum() >= 2 * _ROWS_PER_COLUMN * (len(others) + 1):
            parts.append(products(dose, others))
    for codes in (cells, arms):
        if np.bincount(codes, seen).min() >= _ROWS_PER_COLUMN * (len(others) + 1):
            parts.append(products(dummies(codes, codes.max() + 1)[1:], others))
            break
    return with_intercept(*parts)


def _is_nominal(roles: Roles, extract: Extract, name: str, values: Floats) -> bool:
    """Whether it has over two values, with no order. Refuses a column that cannot be imputed."""
    seen = values[~np.isnan(values)]
    if len(seen) < _FEWEST_SEEN:
        cause = f"{name} has {counted(len(seen), 'value')}, and imputing it takes at least {_FEWEST_SEEN}"
        raise NotEstimableError(cause, "check how that column was read, or do without it")
    is_text, levels = isinstance(extract.columns[name], Labels), len(np.unique(seen))
    nominal = levels > 2 and (
        is_text or any(one.category and one.expression.root == Name(name) for one in roles.factors)
    )
    if nominal and levels > _MOST_LEVELS:
        cause = f"{name} has gaps and {levels:,} levels; a category is imputed only up to {_MOST_LEVELS}"
        raise InputError(cause, "group its levels, or give its blanks a label of their own")
    return nominal


def _as_numbers(column: Column) -> Floats:
    """Labels as their places in alphabetical order."""
    if isinstance(column, Labels):
        return column.recoded(tuple(sorted(column.levels))).places()
    return column


def _like(column: Column, numbers: Floats) -> Column:
    if isinstance(column, Labels):
        return Labels.of_places(numbers, tuple(sorted(column.levels)))
    return numbers
