"""The effect for rows at whose values an arm has no rows, such as a site with nobody treated.

A model for each arm cannot predict them. Leaving out its redundant columns would give them the effect of whichever
level comes first. So they keep their own fitted value, and take their effect from a second model, in which the
terms with such values do not modify it. Neither step depends on how a term is coded.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Columns, Sample
from causalcli.expressions.values import Floats, Mask
from causalcli.models.linear import Layout, LinearFit, treatment_part
from causalcli.numerics.least_squares import Factored, factored
from causalcli.numerics.level_columns import LevelCross

_SLIGHT = 1e-5  # of a column's typical size


@dataclass(frozen=True, eq=False)
class Gaps:
    columns: Mask  # (K,) of the optional terms that have them
    unseen: Floats  # (K,) a change of the coefficients that moves no fitted value, and every unsupported prediction

    def among(self, predict: Callable[[Floats], Floats]) -> Mask:
        """Which of these predictions, given as a function of the coefficients, the data do not determine."""
        return np.abs(predict(self.unseen)) > _SLIGHT


@dataclass(frozen=True, eq=False)
class Lender:
    """The model without the `gaps`' columns."""

    gaps: Gaps
    coefficients: Floats  # (K,)
    curvature: Factored


def find_gaps(layout: Layout, required: int, cross: LevelCross, factors: Factored, weight: float) -> Gaps | None:
    """None if the data determine all the columns after the `required` ones. `weight` is that of all the rows."""
    width, redundant = len(layout.terms), ~factors.kept
    if not redundant[required:].any():
        return None
    sizes = np.sqrt(cross.diagonal() / weight)
    # A mixture in no special proportions, so that two redundancies do not cancel.
    mixture = redundant * np.random.default_rng(0).uniform(1, 2, len(sizes)) / np.where(sizes > 0, sizes, 1)
    unseen = mixture - factors.solve(cross.times(mixture))
    is_involved = redundant | (np.abs(unseen) * sizes > _SLIGHT)
    involved = {layout.terms[column] for column in range(required, width) if is_involved[column]}
    by_level = f"{layout.treatment.label}:{layout.absorbed[-1]}" if len(cross.blocks) > 1 else None
    if by_level and not np.diagonal(cross.absorbed().blocks).all():
        involved.add(by_level)
    products = [set(term.split(":")) for term in involved]

    def is_dropped(term: str) -> bool:
        """A product takes its lower terms with it, since they stand for its first level."""
        return any(set(term.split(":")) <= product for product in products)

    columns = np.zeros(len(sizes), dtype=bool)
    columns[required:width] = [is_dropped(term) for term in layout.terms[required:]]
    if by_level:
        columns[cross.places[1][1:]] = is_dropped(by_level)
    return Gaps(columns, unseen) if columns.any() else None


def with_gaps_averaged(data: Dataset, fit: LinearFit) -> Dataset | None:
    """For a linear `fit` whose last term holds the modifiers. None if it can predict every row.

    A row that it cannot predict takes the other rows' mean in the modifiers with gaps, and so their average effect.
    """
    cross, modifiers = fit.moments.cross[:-1, :-1], data.example.treatment_terms[-1].modifiers
    if modifiers is None or fit.factors.kept.all():
        return None
    required = len(cross) - len(modifiers)
    gaps = find_gaps(fit.layout, required, LevelCross.of_dense(cross), factored(cross), fit.moments.target)
    if gaps is None:
        return None
    lacking = partial(_lacking, gaps, fit.layout)
    count, weight, sums = data.samples.total(partial(_supported_sums, lacking))
    if not count or not weight:
        return None
    return data.viewed(partial(_averaged, lacking, gaps.columns[required:], sums / weight))


def _lacking(gaps: Gaps, layout: Layout, sample: Sample) -> Mask:
    def changes(coefficients: Floats) -> Floats:
        own, settings = coefficients[layout.first_treatment :], layout.treatment.settings
        parts = np.array([treatment_part(sample, one.applied(sample.received), own) for one in settings])
        return parts - treatment_part(sample, sample.received, own)

    return np.asarray(gaps.among(changes).any(axis=0))


def _supported_sums(lacking: Callable[[Sample], Mask], sample: Sample) -> tuple[int, float, Floats]:
    """The rows that lack an arm; and the others' weight, and weighted sums of the modifiers."""
    rows, modifiers = lacking(sample), sample.treatment_terms[-1].modifiers
    assert modifiers is not None
    weights = sample.row_weights * ~rows
    return int(rows.sum()), float(weights.sum()), modifiers.values @ weights


def _averaged(lacking: Callable[[Sample], Mask], columns: Mask, means: Floats, sample: Sample) -> Sample:
    *others, last = sample.treatment_terms
    assert last.modifiers is not None
    values = np.where(np.outer(columns, lacking(sample)), means[:, None], last.modifiers.values)
    modifiers = Columns(values, last.modifiers.names, last.modifiers.terms)
    return replace(sample, treatment_terms=(*others, replace(last, modifiers=modifiers)))
