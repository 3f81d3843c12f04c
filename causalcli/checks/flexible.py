"""The terms that a more flexible model would add: curves, steps, categories and products of the adjustment terms.

When there is no room for all, those that best predict the treatment are kept: no other term can bias the effect, and
choosing without looking at the outcome leaves the test that follows valid.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from causalcli.expressions.values import Floats, value_label
from causalcli.models.absorb import Absorber
from causalcli.models.coding import dummies
from causalcli.models.groups import is_constant_within
from causalcli.models.least_squares import factored, gram, residuals, with_intercept
from causalcli.models.sample import Columns, Sample, joined, one_term
from causalcli.models.splines import bends
from causalcli.models.survey import FEW_VALUES, few_values
from causalcli.models.treatment import PlainBasis

ROWS_PER_COLUMN = 10
_MOST_COLUMNS = 120
_MOST_CODES = 100  # distinct whole numbers that could be category codes
_MOST_CROSSED = 150  # columns whose pairs are screened
_CLEAR = 3.0  # a score that chance seldom reaches
_SCREENED_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class _Candidate:
    label: str  # as the user would add it
    width: int
    score: float  # about standard normal if it does not predict the treatment
    columns: Callable[[], Floats]
    is_curve: bool


def flexible_covariates(sample: Sample, variables: Mapping[str, Floats]) -> tuple[Columns, int]:
    """The covariates, then the curves and then the products to add, best first; and where the products start.

    `variables` are the numeric factors of the adjustment terms.
    """
    screen = _Screen(sample)
    candidates = [one for label, values in variables.items() for one in screen.curves(label, values)]
    candidates += screen.products()
    # However many terms the user's model has, there is room for a few more.
    room = max(len(sample) // ROWS_PER_COLUMN - len(sample.covariates), min(len(sample) // 50, FEW_VALUES))
    room = min(room, _MOST_COLUMNS)
    # A term that is constant within clusters has only the clusters to learn from.
    clusters = sample.clusters
    cluster_room = max(clusters.count // ROWS_PER_COLUMN, 1) if clusters else 0
    curves: list[Columns] = []
    products: list[Columns] = []
    for candidate in sorted(candidates, key=lambda one: -one.score):
        if 0 < candidate.width <= room:
            columns = candidate.columns()
            if clusters and is_constant_within(columns[-1], clusters.codes):
                columns = columns[:cluster_room]
                cluster_room -= len(columns)
            room -= len(columns)
            columns -= columns.mean(axis=1, keepdims=True)
            (curves if candidate.is_curve else products).append(one_term(candidate.label, columns))
    return joined(sample.covariates, *curves, *products), sum(map(len, [sample.covariates, *curves]))


class _Screen:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        drivers = [PlainBasis(sample.treatment)(sample.received), sample.instruments.values, sample.mediators.values]
        stacked = np.vstack([*drivers, sample.covariates.values])
        if sample.absorbed:
            Absorber(sample.absorbed, sample.weights).remove(stacked)
        count = sum(map(len, drivers))
        left = residuals(stacked[:count], with_intercept(stacked[count:]), sample.weights) * sample.row_weights
        self.rows = slice(None, None, len(sample) // _SCREENED_ROWS + 1)
        self.left = left[:, self.rows] / np.maximum(left.std(axis=1, keepdims=True), 1e-300)

    def _curve(self, label: str, values: Floats, columns: Callable[[Floats], Floats]) -> _Candidate:
        few = values[self.rows]
        block = with_intercept(few[None] - few.mean(), columns(few))
        explained = (factored(gram(block)).root @ (block @ self.left.T))[2:]
        score = float(((explained**2).sum() - explained.size) / np.sqrt(2 * max(explained.size, 1)))
        return _Candidate(label, len(block) - 2, score, partial(columns, values), True)

    def curves(self, name: str, values: Floats) -> Iterator[_Candidate]:
        rows, distinct = len(values), few_values(values, _MOST_CODES)
        if distinct is not None and len(distinct) <= 2:
            return
        if distinct is not None and (len(distinct) <= FEW_VALUES or not (distinct % 1).any()):
            codes = self._curve(
                f"C({name})", values, lambda one: dummies(np.searchsorted(distinct, one), len(distinct))[2:]
            )
            if len(distinct) <= FEW_VALUES or codes.score > _CLEAR:
                yield codes
            if len(distinct) <= FEW_VALUES and rows > 4 * ROWS_PER_COLUMN * len(distinct):
                return
        count = 2 if rows < 500 else 4 if rows < 20_000 else 6
        yield self._curve(f"bs({name}, df={count + 2})", values, lambda one: bends(one, count, values))
        for end in (values.min(), values.max()):
            if max(0.05 * rows, 10) < np.count_nonzero(values == end):  # a heap, such as zero income
                yield self._curve(f"I({name} == {value_label(end)})", values, partial(_equals, end))

    def products(self) -> Iterator[_Candidate]:
        covariates = self.sample.covariates
        simple = [index for index, term in enumerate(covariates.terms) if ":" not in term and "**" not in term]
        index = np.array(simple[:_MOST_CROSSED], dtype=np.int64)
        few = covariates.values[:, self.rows][index]
        few = few - few.mean(axis=1, keepdims=True)
        squares = np.zeros((len(index), len(index)))
        for left in self.left:
            variances = gram(few * few, left * left)
            squares += np.divide(
                ((few * left) @ few.T) ** 2, variances, out=np.zeros_like(squares), where=variances > 0
            )
        scores = (squares - len(self.left)) / np.sqrt(2 * len(self.left))
        first, second = np.triu_indices(len(index), 1)
        for pair in np.argsort(-scores[first, second], kind="stable")[: 4 * _MOST_COLUMNS]:
            a, b = index[first[pair]], index[second[pair]]
            if covariates.terms[a] != covariates.terms[b]:
                label, score = f"{covariates.terms[a]}:{covariates.terms[b]}", scores[first[pair], second[pair]]
                yield _Candidate(
                    label, 1, float(score), partial(_product, covariates.values[a], covariates.values[b]), False
                )


def _equals(value: float, values: Floats) -> Floats:
    return np.asarray(values == value, dtype=float)[None]


def _product(first: Floats, second: Floats) -> Floats:
    return (first * second)[None]
