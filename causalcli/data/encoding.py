"""The encoding: how any block of rows becomes a `Sample`. It is learned once, and then applied to every block."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from causalcli.data.coding import Coder, learn_coder
from causalcli.data.conditioning import Conditioning, learn_conditioning
from causalcli.data.extract import Tally
from causalcli.data.magnitudes import require_usable_size
from causalcli.data.profile import Profile, profile
from causalcli.data.rows import Rows, Values
from causalcli.data.sample import Columns, Sample, TreatmentTerm
from causalcli.data.treatment import Basis, CurveBasis, PlainBasis, Treatment, learn_treatment, treatment_values
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.syntax import Name
from causalcli.expressions.terms import Factor, Term
from causalcli.expressions.values import Floats, Integers
from causalcli.memory import require_memory
from causalcli.numerics.bases import products
from causalcli.numerics.blocks import Blocks
from causalcli.numerics.groups import Grouping, Groups
from causalcli.options.fields import flag
from causalcli.question.roles import Roles, involves
from causalcli.words import listed

MAX_COLUMNS = 5_000
ABSORB_ABOVE = 50  # levels


@dataclass(frozen=True, eq=False)
class CodedTerm:
    label: str
    coders: tuple[Coder, ...]
    full: tuple[bool, ...]  # for each factor: a dummy for every level, since no lower term stands for the first
    centred: bool  # every lower term is in the model, so centring the factors changes only the precision

    @cached_property
    def width(self) -> int:
        return math.prod(coder.width(full=full) for coder, full in zip(self.coders, self.full, strict=True))

    @cached_property
    def names(self) -> list[str]:
        if all(coder.is_number for coder in self.coders):
            return [self.label]
        each = (coder.names(full=full) for coder, full in zip(self.coders, self.full, strict=True))
        return [":".join(parts) for parts in itertools.product(*each)]

    def columns(self, rows: Rows) -> Floats:
        pairs = zip(self.coders, self.full, strict=True)
        return products(*(one.columns(rows.values[one.factor], centred=self.centred, full=full) for one, full in pairs))


@dataclass(frozen=True, eq=False)
class Matrix:
    """Terms that become one matrix."""

    terms: tuple[CodedTerm, ...]
    conditioning: Conditioning | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for term in self.terms for name in term.names)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each column's term."""
        return tuple(term.label for term in self.terms for _ in range(term.width))

    @cached_property
    def factors(self) -> set[Factor]:
        return {coder.factor for term in self.terms for coder in term.coders}

    @property
    def is_as_written(self) -> bool:
        """Whether each column is the user's own, but for its centre."""
        replaced = self.conditioning is not None and len(self.conditioning.replaced)
        return not replaced and not any(term.centred for term in self.terms)

    def columns(self, rows: Rows) -> Columns:
        require_memory(8 * len(self.names) * len(rows.positions), "the design matrix")
        values, start = np.empty((len(self.names), len(rows.positions))), 0
        for term in self.terms:
            values[start : start + term.width] = term.columns(rows)
            start += term.width
        return Columns(
            values if self.conditioning is None else self.conditioning.apply(values), self.names, self.labels
        )


class _Deferred(Columns):
    """Made when first used: a pass over blocks may want none of the covariates, or only a few of the rows."""

    def __init__(self, matrix: Matrix, rows: Rows) -> None:
        self.matrix, self.names, self.terms = matrix, matrix.names, matrix.labels
        self.rows = replace(rows, values={factor: rows.values[factor] for factor in matrix.factors})

    @property
    def values(self) -> Floats:
        # In Python 3.11, threads that reach a `cached_property` take turns, even on different objects.
        if "_values" not in vars(self):
            self._values = self.matrix.columns(self.rows).values
        return self._values

    def take(self, rows: slice | Integers) -> Columns:
        return super().take(rows) if "_values" in vars(self) else _Deferred(self.matrix, self.rows[rows])


@dataclass(frozen=True, eq=False)
class Encoding:
    roles: Roles
    profile: Profile
    coders: Mapping[Factor, Coder]
    treatment: Treatment
    treatment_terms: tuple[tuple[Basis, str, Matrix | None], ...]
    covariates: Matrix
    design_terms: Mapping[str, Matrix]
    modifiers: Matrix | None
    category: Factor | None

    @property
    def tally(self) -> Tally:
        return self.profile.tally

    @property
    def cluster_count(self) -> int | None:
        return self.level_count(self.roles.cluster)

    def level_count(self, factor: Factor | None) -> int | None:
        return self.coders[factor].width(full=True) if factor else None

    @cached_property
    def binary_outcome(self) -> bool:
        keys = self.profile.keys.get(self.roles.outcome, ())
        is_binary = self.coders[self.roles.outcome].truth is not None or set(keys) == {0, 1}
        return is_binary and self.roles.outcome.per is None

    def grouping(self, factor: Factor, rows: Rows) -> Grouping:
        coder = self.coders[factor]
        return Grouping(factor.label, coder.codes(rows.values[factor]), coder.width(full=True))

    def with_own_outcome(self, sample: Sample, rows: Rows) -> Sample:
        """From the sample of another outcome on the same rows, whose design it shares."""
        outcome, per = self.coders[self.roles.outcome], self.roles.outcome.per
        return replace(
            sample,
            outcome=outcome.numbers(rows.values[outcome.factor]),
            outcome_centre=outcome.centre,
            binary_outcome=self.binary_outcome,
            denominator=None if per is None else self.coders[per].numbers(rows.values[per]),
        )

    def _clusters(self, rows: Rows, made: Mapping[Factor, Grouping]) -> Grouping | None:
        ways = [made.get(factor) or self.grouping(factor, rows) for factor in self.roles.clusters]
        return reduce(Grouping.crossed_with, ways) if ways else None

    def sample(self, rows: Rows, *, deferred: bool = False) -> Sample:
        roles, coders = self.roles, self.coders
        outcome, per = coders[roles.outcome], roles.outcome.per

        def own_column(factor: Factor) -> Values:
            coder, values = coders[factor], rows.values[factor]
            return (
                Groups(coder.codes(values), coder.keys)
                if coder.is_category and coder.keys is not None
                else coder.numbers(values)
            )

        weights = np.asarray(rows.values[roles.weights]) / coders[roles.weights].centre if roles.weights else None
        if rows.copies is not None:
            weights = rows.copies if weights is None else weights * rows.copies

        fixed_effects = {factor: self.grouping(factor, rows) for factor in roles.fixed_effects}
        return Sample(
            treatment=self.treatment,
            received=treatment_values(self.treatment, coders[roles.treatment], rows.values[roles.treatment]),
            outcome=outcome.numbers(rows.values[roles.outcome]),
            outcome_centre=outcome.centre,
            binary_outcome=self.binary_outcome,
            denominator=None if per is None else coders[per].numbers(rows.values[per]),
            treatment_terms=tuple(
                TreatmentTerm(basis, label, matrix.columns(rows) if matrix else None)
                for basis, label, matrix in self.treatment_terms
            ),
            covariates=_Deferred(self.covariates, rows) if deferred else self.covariates.columns(rows),
            terms={option: matrix.columns(rows) for option, matrix in self.design_terms.items()},
            columns={option: own_column(factor) for option, factor in roles.design_columns.items()},
            column_names={option: factor.label for option, factor in roles.design_columns.items()},
            modifiers=self.modifiers.columns(rows) if self.modifiers else None,
            positions=rows.positions,
            weights=weights,
            copies=rows.copies,
            clusters=self._clusters(rows, fixed_effects),
            fixed_effects=tuple(fixed_effects[factor] for factor in roles.fixed_effects),
            category=self.grouping(self.category, rows) if self.category else None,
        )


def learn_encoding(
    roles: Roles,
    blocks: Blocks[Rows],
    contrast: tuple[str, str] | None = None,
    *,
    raw: bool = False,
    found: Profile | None = None,
) -> Encoding:
    """`raw` leaves every column as the user wrote it, for showing coefficients. `found` is a profile made already."""
    found = found or profile(roles, blocks)
    _require_rows(found.tally)
    for factor, extremes in found.ranges.items():
        require_usable_size(factor.label, *extremes)
    flags = [one for one in dict.fromkeys(roles.fillable.values()) if found.ranges[one][1]]
    coders = {factor: learn_coder(factor, found, blocks) for factor in (*roles.factors, *flags)}
    _check_kinds(roles, coders, found)
    treatment = learn_treatment(roles.treatment, found, contrast, roles.baseline)
    if raw and treatment.arms is None:
        treatment = replace(treatment, reference=0.0)
    coding = _Coding(roles, coders, treatment, found.probe, raw)
    categories = [term.factors[0] for term in roles.adjust if len(term.factors) == 1 and not raw]
    largest = max(
        (one for one in categories if coders[one].is_category), key=lambda one: coders[one].width(), default=None
    )
    category = largest if largest and coders[largest].width() > ABSORB_ABOVE else None
    adjust = _determined_last([term for term in roles.adjust if term.factors != (category,)])
    return Encoding(
        roles,
        found,
        coders,
        treatment,
        tuple(map(coding.treatment_term, roles.treatment_terms)),
        coding.matrix(
            [*(Term((one,), one.label) for one in flags), *adjust, *coding.missing_margins()], beside=roles.adjust
        ),
        {option: coding.matrix(terms, beside=roles.adjust) for option, terms in roles.design_terms.items()},
        None if roles.modifiers is None else coding.matrix(roles.modifiers, beside=()),
        category,
    )


def _determined_last(terms: Sequence[Term]) -> list[Term]:
    """`C(x)` before curves of x, which are then the ones dropped. The other way round is nearly singular."""
    lone = (term.factors[0] for term in terms if len(term.factors) == 1)
    categories = {one.columns for one in lone if one.category and isinstance(one.expression.root, Name)}
    return sorted(terms, key=lambda term: term.columns in categories and not any(one.category for one in term.factors))


def _require_rows(tally: Tally) -> None:
    if not tally.read:
        raise InputError("the data have a header and no rows", "check the step that made them")
    for error in tally.unmatched.values():
        raise error
    if tally.excluded and not tally.used:
        also = " and have every value" if tally.excluded < tally.read else ""
        raise InputError(f"none of the {tally.read:,} rows meet --where{also}", "check its values and their spelling")
    if not tally.used:
        gaps = listed(f"{name} in {count:,}" for name, count in tally.missing.most_common())
        cause = f"values are missing from {gaps}" if gaps else "every weight is zero"
        fix = "check how that column was read; leaving out a confounder would bias the estimate"
        raise InputError(f"none of the {tally.read:,} rows can be used: {cause}", fix)


def _check_kinds(roles: Roles, coders: Mapping[Factor, Coder], found: Profile) -> None:
    for part in roles.measured:
        coders[part].require_number("the outcome")
    for option, factor in roles.design_columns.items():
        if not factor.category:
            coders[factor].require_number(flag(option))
    if len(found.keys.get(roles.outcome, ())) == 1 and roles.outcome.per is None:
        cause = f"the outcome {roles.outcome.label} has the same value in every row that is used"
        raise NotEstimableError(cause, "check the column")
    for term in roles.terms:
        for factor in term.factors:
            if term.arithmetic:
                coders[factor].require_number(term.label)
            levels, rows = coders[factor].width(full=True), found.tally.used
            if (
                not factor.category
                and not factor.spline
                and (levels > max(10, rows / 2) or levels > max(100, rows / 5))
            ):
                cause = f"{factor.label} looks like an identifier: it has {levels:,} different labels in {rows:,} rows"
                raise InputError(
                    cause, f"leave it out, or write 'C({factor.expression.text})' to insist on its dummies"
                )


class _Model:
    """The products of factors that a model holds. The empty product is its intercept."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.keys = {term.key for term in terms}

    def __contains__(self, factors: Counter[Factor]) -> bool:
        return not factors or frozenset(factors.items()) in self.keys


class _Coding:
    """Decides how each term is coded, given the others."""

    def __init__(
        self, roles: Roles, coders: Mapping[Factor, Coder], treatment: Treatment, probe: Rows, raw: bool
    ) -> None:
        self.roles, self.coders, self.treatment, self.probe, self.raw = roles, coders, treatment, probe, raw
        self.model = _Model((*roles.treatment_terms, *roles.adjust))

    def coded(self, term: Term, part: Sequence[Factor], model: _Model) -> CodedTerm:
        """The factors in `part` of `term`."""
        whole = Counter(term.factors)
        arms = self.roles.treatment if self.treatment.arms else None
        numbers = {factor: count for factor, count in whole.items() if self.coders[factor].is_number and factor != arms}
        removals = itertools.product(*(range(count + 1) for count in numbers.values()))
        lower = (whole - Counter(dict(zip(numbers, removed, strict=True))) for removed in removals)
        # A lone factor is centred with the rest of its matrix.
        centred = not self.raw and len(term.factors) > 1 and all(one in model for one in lower)
        full = tuple(whole - Counter([factor]) not in model for factor in part)
        label = term.label if len(part) == len(term.factors) else ":".join(factor.label for factor in part)
        return CodedTerm(label, tuple(self.coders[factor] for factor in part), full, centred)

    def matrix(self, terms: Sequence[Term], beside: Sequence[Term]) -> Matrix:
        model = _Model((*terms, *beside))
        matrix = _checked_matrix(tuple(self.coded(term, term.factors, model) for term in terms))
        if self.raw or not terms:
            return matrix
        return replace(matrix, conditioning=learn_conditioning(matrix.columns(self.probe).values))

    def treatment_term(self, term: Term) -> tuple[Basis, str, Matrix | None]:
        own, others = self.sides(term)
        modifiers = _checked_matrix((self.coded(term, others, self.model),)) if others else None
        treatment = self.roles.treatment
        if own == [treatment] and (self.treatment.arms or not others):
            return PlainBasis(self.treatment), treatment.label, modifiers
        if self.treatment.arms or any(self.coders[factor].is_category for factor in own):
            kind = "takes only a few values" if self.treatment.arms else "is a dose"
            cause = f"{term.label} cannot be used, since the treatment {treatment.label} {kind}"
            raise InputError(cause, f"write the treatment plainly, as in {treatment.label} or {treatment.label}:x")
        curve = self.coded(term, own, self.model)
        return CurveBasis(treatment, curve.coders, tuple(curve.names), curve.centred), curve.label, modifiers

    def sides(self, term: Term) -> tuple[list[Factor], list[Factor]]:
        own = [factor for factor in term.factors if involves(factor, self.roles.treatment)]
        return own, [factor for factor in term.factors if factor not in own]

    def missing_margins(self) -> list[Term]:
        """With labelled arms, `T:W` means a slope for every arm, so the reference arm needs W itself."""
        if self.coders[self.roles.treatment].keys is None:
            return []
        margins = (self.sides(term)[1] for term in self.roles.treatment_terms)
        return [
            Term(tuple(one), ":".join(factor.label for factor in one))
            for one in margins
            if Counter(one) not in self.model
        ]


def _checked_matrix(terms: tuple[CodedTerm, ...]) -> Matrix:
    width = sum(term.width for term in terms)
    if width > MAX_COLUMNS:
        widest = max(terms, key=lambda term: term.width)
        cause = f"the terms make {width:,} columns ({widest.width:,} from {widest.label}); the limit is {MAX_COLUMNS:,}"
        raise InputError(cause, "give columns with many levels to --fixed-effects")
    return Matrix(terms)
