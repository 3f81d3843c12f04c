"""The numbers that an estimator works on. Matrices are (columns, rows), so that each column is contiguous."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from causalcli.data.treatment import Basis, PlainBasis, Treatment
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.memory import require_memory
from causalcli.numerics.bases import dummies, products
from causalcli.numerics.chunks import taken
from causalcli.numerics.groups import Grouping, Groups, is_constant_within

Selection = slice | Integers


class Columns:
    """(k, n) `values`, each with a name and the term that it belongs to."""

    def __init__(self, values: Floats, names: tuple[str, ...] = (), terms: tuple[str, ...] = ()) -> None:
        self._values, self.names, self.terms = values, names, terms

    @property
    def values(self) -> Floats:
        return self._values

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Columns") -> "Columns":
        if not len(self) or not len(other):
            return self if len(self) else other
        return joined(self, other)

    def __getitem__(self, columns: slice) -> "Columns":
        return Columns(self.values[columns], self.names[columns], self.terms[columns])

    def take(self, rows: Selection) -> "Columns":
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return Columns(values, self.names, self.terms)

    def where(self, chosen: Mask) -> "Columns":
        if chosen.all():
            return self
        index = np.flatnonzero(chosen)
        return Columns(self.values[index], tuple(self.names[i] for i in index), tuple(self.terms[i] for i in index))

    def of_terms(self, terms: Collection[str]) -> "Columns":
        return self.where(np.array([term in terms for term in self.terms], dtype=bool))


def joined(*parts: Columns) -> Columns:
    names = tuple(name for part in parts for name in part.names)
    return Columns(
        np.vstack([part.values for part in parts]), names, tuple(term for one in parts for term in one.terms)
    )


def one_term(label: str, values: Floats) -> Columns:
    """(k, n) values as columns that all go by one name."""
    return Columns(values, (label,) * len(values), (label,) * len(values))


def no_columns(rows: int) -> Columns:
    return Columns(np.empty((0, rows)))


@dataclass(frozen=True, eq=False)
class TreatmentTerm:
    """Columns that depend on the treatment: its basis, times each modifier if there are any."""

    basis: Basis
    label: str
    modifiers: Columns | None = None

    @property
    def names(self) -> list[str]:
        if self.modifiers is None:
            return list(self.basis.names)
        return [f"{name}:{other}" for name in self.basis.names for other in self.modifiers.names]

    @property
    def terms(self) -> list[str]:
        if self.modifiers is None:
            return [self.label] * len(self.basis.names)
        return [f"{self.label}:{other}" for _ in self.basis.names for other in self.modifiers.terms]

    def columns(self, treatment: Floats) -> Floats:
        basis = self.basis(treatment)
        return basis if self.modifiers is None else products(basis, self.modifiers.values)

    def total(self, treatment: Floats, weights: Floats) -> Floats:
        """`columns(treatment) @ weights`, without making the columns."""
        basis = self.basis(treatment)
        if basis.shape[1] == 1:
            return np.outer(basis, weights.sum() if self.modifiers is None else self.modifiers.values @ weights).ravel()
        return basis @ weights if self.modifiers is None else ((basis * weights) @ self.modifiers.values.T).ravel()

    def combined(self, treatment: Floats, coefficients: Floats) -> Floats:
        """`coefficients @ columns(treatment)`, without making the columns."""
        basis = self.basis(treatment)
        if self.modifiers is None:
            return coefficients @ basis
        by_basis = coefficients.reshape(len(basis), len(self.modifiers)) @ self.modifiers.values
        return np.asarray((basis * by_basis).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Sample:
    treatment: Treatment
    received: Floats  # (n,) each row's arm or dose
    outcome: Floats  # (n,)
    outcome_centre: float  # a typical outcome, taken off before squaring
    binary_outcome: bool
    treatment_terms: tuple[TreatmentTerm, ...]
    covariates: Columns  # roughly centred; no intercept
    positions: Integers  # of each row in the source
    terms: Mapping[str, Columns] = field(default_factory=dict)  # a design's own, by option; as are the next
    columns: Mapping[str, Floats | Groups] = field(default_factory=dict)
    column_names: Mapping[str, str] = field(default_factory=dict)  # of those columns
    modifiers: Columns | None = None  # what the effect may vary with; None is every covariate
    weights: Floats | None = None  # of a row and all its copies
    copies: Floats | None = None  # only a method that works in blocks ever meets these
    clusters: Grouping | None = None
    fixed_effects: tuple[Grouping, ...] = ()
    category: Grouping | None = None  # an adjustment term with so many levels that it is absorbed where it can be
    denominator: Floats | None = None  # (n,) where the outcome is a ratio of totals

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def size(self) -> int:
        """The rows, with their copies."""
        return len(self) if self.copies is None else int(self.copies.sum())

    @property
    def own_weights(self) -> Floats | None:
        """Of one copy of each row."""
        return self.weights if self.copies is None else self.row_weights / self.copies

    @property
    def rows_by_arm(self) -> list[int]:
        """Empty for a dose."""
        return [int(np.count_nonzero(self.received == arm)) for arm in range(len(self.treatment.arms or ()))]

    @property
    def cluster_count(self) -> int | None:
        return self.clusters.count if self.clusters else None

    @property
    def is_plain(self) -> bool:
        """Whether the treatment enters on its own, with no curve or interaction."""
        first, *others = self.treatment_terms
        return not others and first.modifiers is None and isinstance(first.basis, PlainBasis)

    @property
    def absorbed(self) -> tuple[Grouping, ...]:
        return self.fixed_effects + ((self.category,) if self.category else ())

    def take(self, rows: Selection) -> "Sample":
        # The clusters are often one of the fixed effects.
        groupings = {one: one.take(rows) for one in {self.clusters, *self.fixed_effects} if one}
        return replace(
            self,
            received=taken(self.received, rows),
            outcome=taken(self.outcome, rows),
            denominator=None if self.denominator is None else self.denominator[rows],
            treatment_terms=tuple(
                term if term.modifiers is None else replace(term, modifiers=term.modifiers.take(rows))
                for term in self.treatment_terms
            ),
            covariates=self.covariates.take(rows),
            terms={option: columns.take(rows) for option, columns in self.terms.items()},
            columns={option: values[rows] for option, values in self.columns.items()},
            copies=None if self.copies is None else self.copies[rows],
            modifiers=None if self.modifiers is None else self.modifiers.take(rows),
            positions=taken(self.positions, rows),
            weights=None if self.weights is None else self.weights[rows],
            clusters=self.clusters and groupings[self.clusters],
            fixed_effects=tuple(groupings[one] for one in self.fixed_effects),
            category=self.category and self.category.take(rows),
        )

    def reweighted(self, counts: Floats) -> "Sample":
        """The sample with each row repeated `counts` times."""
        return replace(self, weights=self.row_weights * counts).take(np.flatnonzero(counts))

    def plain(self) -> "Sample":
        """With the treatment entering on its own: no curves or interactions."""
        return replace(self, treatment_terms=(TreatmentTerm(PlainBasis(self.treatment), self.treatment.label),))

    def unadjusted(self) -> "Sample":
        return replace(self.plain(), covariates=no_columns(len(self)), modifiers=None, fixed_effects=(), category=None)

    def interacted(self, modifiers: Columns) -> "Sample":
        """With an effect that varies with `modifiers` too."""
        if not len(modifiers):
            return self
        term = TreatmentTerm(PlainBasis(self.treatment), self.treatment.label, modifiers)
        return replace(self, treatment_terms=(*self.treatment_terms, term))

    def expanded(self) -> "Sample":
        """With `category` as dummies, for models that cannot absorb it. They replace the columns they determine."""
        if self.category is None:
            return self
        label, levels = self.category.label, self.category.count
        require_memory(3 * 8 * len(self) * levels, f"a dummy for each level of {label}")
        more = one_term(label, dummies(self.category.codes, levels)[1:])
        return replace(self, covariates=self.within_levels() + more, category=None)

    def within_levels(self) -> Columns:
        """The covariates that `category` does not determine."""
        if self.category is None:
            return self.covariates
        # Left in, a curve of the levels' codes would push out the last few dummies, and the rest be nearly singular.
        varying = [not is_constant_within(column, self.category.codes) for column in self.covariates.values]
        return self.covariates.where(np.array(varying, dtype=bool))

    def with_outcome(self, outcome: Floats) -> "Sample":
        binary = bool(np.isin(outcome, (0, 1)).all())
        return replace(
            self, outcome=outcome, outcome_centre=float(outcome.mean()), binary_outcome=binary, denominator=None
        )


def mean_and_sd(values: Floats, weights: Floats | None) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.sqrt(np.average((values - mean) ** 2, weights=weights) * len(values) / (len(values) - 1)))
