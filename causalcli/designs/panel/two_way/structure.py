"""Which of a regression's factors are units and periods, and how the treatment is laid out over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from causalcli.analysis.prepared import Prepared
from causalcli.data.encoding import Encoding
from causalcli.data.extract import row_count
from causalcli.data.rows import Rows
from causalcli.data.treatment import treatment_values
from causalcli.designs.panel.periods import times_of
from causalcli.designs.panel.two_way.cells import Cells
from causalcli.errors import InputError
from causalcli.expressions.dates import DATE
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.numerics.absorb import Absorber
from causalcli.numerics.chunks import chunks
from causalcli.numerics.groups import Grouping, Groups
from causalcli.options.time_names import is_time_name

_MOST_FACTORS = 5
_GLANCE_ROWS = 20_000
_FEW_LAPSES = 0.1  # of the units that start


def names_time(factor: Factor) -> bool:
    return any(map(is_time_name, factor.columns))


def levels_of(encoding: Encoding, factor: Factor, rows: Rows) -> Groups:
    """Of a category, or of a number with two values."""
    coder, values = encoding.coders[factor], rows.values[factor]
    if coder.keys is not None:
        return Groups(coder.codes(values), coder.keys)
    ends = np.array(encoding.profile.ranges[factor])
    return Groups((np.asarray(values) == ends[1]).astype(np.int64), ends)


def has_two_values(encoding: Encoding, factor: Factor) -> bool:
    coder, values = encoding.coders[factor], encoding.profile.probe.values[factor]
    if isinstance(values, Groups):
        return len(coder.levels) == 2
    return coder.is_number and bool(np.isin(values, encoding.profile.ranges[factor]).all())


@dataclass(frozen=True, eq=False)
class Structure:
    """Arrays have an entry for each pair of a unit and a period that has rows."""

    unit: Factor
    period: Factor
    units: Integers
    periods: Integers  # in order of time, or else of the share treated
    doses: Floats  # 1 or 0 for a treatment with arms
    weights: Floats | None  # None is 1 for each, as for the next
    rows: Floats | None
    is_binary: bool

    @cached_property
    def _treated(self) -> Mask:
        return np.asarray(self.doses > 0)

    @cached_property
    def _extremes(self) -> tuple[Integers, Integers, Integers]:
        """Each unit's first treated period, and its first and last untreated ones."""
        count = 2 * (self.units.max() + 1)
        first, last = np.full(count, self.never), np.full(count, -1)  # untreated and then treated, for each unit
        for rows in chunks(len(self.units)):
            places = 2 * self.units[rows] + self._treated[rows]
            np.minimum.at(first, places, self.periods[rows])
            np.maximum.at(last, places, self.periods[rows])
        return first[1::2], first[::2], last[::2]

    @cached_property
    def never(self) -> int:
        return int(self.periods.max()) + 1

    @cached_property
    def lapses(self) -> int:
        first_treated, _, last_untreated = self._extremes
        return int((last_untreated > first_treated).sum())

    @property
    def is_adoption(self) -> bool:
        """Whether units start the treatment, and nearly all keep it."""
        first_treated, first_untreated, _ = self._extremes
        starters = int(((first_untreated < first_treated) & (first_treated < self.never)).sum())
        return self.is_binary and self.lapses < starters and self.lapses <= max(_FEW_LAPSES * starters, 1)

    @cached_property
    def starts(self) -> int:
        """How many different ones there are. With gaps in the panel, one common start may explain every unit."""
        first_treated, _, last_untreated = self._extremes
        staying = (first_treated < self.never) & (last_untreated < first_treated)
        if last_untreated[staying].max(initial=-1) < first_treated[staying].min(initial=self.never):
            return 1
        return len(np.unique(first_treated[staying]))

    @property
    def is_staggered(self) -> bool:
        return self.is_adoption and self.never > 2 and self.starts > 1

    @cached_property
    def negative_weights(self) -> tuple[float, float]:
        """The share of treated rows that have one, and their total (de Chaisemartin and D'Haultfoeuille 2020).

        The estimate weights each treated row's effect by its residual treatment.
        """
        absorber = Absorber((Grouping("", self.units), Grouping("", self.periods)), self.weights)
        residuals, treated = absorber.remove(self.doses[None].copy())[0], self._treated
        negative = treated & (residuals < -1e-9 * max(residuals.max(), -residuals.min()))
        if self.weights is not None:
            residuals *= self.weights
        share = row_count(negative, self.rows) / row_count(treated, self.rows)
        return share, float(residuals[negative].sum() / np.einsum("n,n", residuals, treated))


def structure_of(prepared: Prepared) -> Structure | None:
    """Units and periods may be fixed effects or terms. The treatment must be the same throughout each pair of them."""
    encoding = prepared.encoding
    if encoding.treatment.kind == "many-level":
        return None
    found = [one for pair in _pairs(encoding) for one in _readings(prepared, *pair)]
    stated = prepared.question.roles.cluster if prepared.question.analysis.cluster else None

    def plausibility(one: Structure) -> tuple[int, bool, bool, bool, int, int]:
        timeliness = _timeliness(encoding, one.period)
        is_plain = len(one.period.columns) == 1  # and not a combination, such as region:year
        return timeliness, is_plain, one.is_adoption, one.unit == stated, -one.lapses, int(one.units.max()) - one.never

    return max(found, key=plausibility, default=None)


def _pairs(encoding: Encoding) -> Iterator[tuple[Factor, Factor]]:
    roles = encoding.roles
    lone = [term.factors[0] for term in roles.adjust if len(term.factors) == 1]
    categories = list(dict.fromkeys([*roles.fixed_effects, *(one for one in lone if encoding.coders[one].is_category)]))
    yield from combinations(sorted(categories, key=lambda one: not names_time(one))[:_MOST_FACTORS], 2)
    if any(_marks_time(encoding, one) for one in (*categories, *lone)):
        marks = [one for one in lone if one not in categories and has_two_values(encoding, one)]
        periods = [one for one in (*categories, *marks) if _marks_time(encoding, one)][:_MOST_FACTORS]
        for period in periods:
            yield from ((one, period) for one in (*marks, *categories) if one != period and {one, period} & {*marks})


def _marks_time(encoding: Encoding, factor: Factor) -> bool:
    """By its name; or as one of two columns whose product is the treatment."""
    made_of = encoding.roles.treatment.columns
    return names_time(factor) or (len(made_of) == 2 and factor.columns == made_of[1:])


def _timeliness(encoding: Encoding, factor: Factor) -> int:
    """How surely it is a period: 3 by its name, 2 by its values, 1 by its place in the treatment, or 0."""
    keys = encoding.coders[factor].keys
    if names_time(factor):
        return 3
    if keys is not None and (DATE.fullmatch(keys[0]) if keys.dtype == object else 1900 <= keys[0] < keys[-1] <= 2100):
        return 2
    return int(_marks_time(encoding, factor))


def _readings(prepared: Prepared, first: Factor, second: Factor) -> Iterator[Structure]:
    encoding = prepared.encoding
    seen = prepared.rows.example
    # Whole levels are looked at, since rows taken at a stride would seldom share a cell.
    levels = levels_of(encoding, first, seen).codes
    least = levels.min()
    chosen = np.flatnonzero(levels <= least + (levels.max() - least) * _GLANCE_ROWS // len(seen))
    if not _cells(encoding, first, second, seen[chosen[: 2 * _GLANCE_ROWS]]).are_uniform:
        return
    cells = Cells.joined(list(prepared.rows.map(partial(_cells, encoding, first, second))))
    if not cells.are_uniform:
        return
    codes = {first: cells.first, second: cells.second}
    for unit, period in ((first, second), (second, first)):
        timeliness = _timeliness(encoding, period) - _timeliness(encoding, unit)
        if timeliness < 0 or names_time(unit):
            continue
        periods, is_binary = _ranked(encoding, period, codes[period], cells.low), encoding.treatment.kind == "binary"
        found = Structure(unit, period, codes[unit], periods, cells.low, cells.weights, cells.rows, is_binary)
        if timeliness or (found.is_adoption and found.never > 2):
            yield found


def _ranked(encoding: Encoding, period: Factor, codes: Integers, doses: Floats) -> Integers:
    try:
        order = times_of(levels_of(encoding, period, encoding.profile.probe).keys, period.label)
    except InputError:  # labels such as "Jan" and "Feb"
        order = np.bincount(codes, doses) / np.maximum(np.bincount(codes), 1)
    ranks = np.unique(order, return_inverse=True)[1]
    return codes if np.array_equal(ranks, np.arange(len(ranks))) else ranks[codes]


def _cells(encoding: Encoding, first: Factor, second: Factor, rows: Rows) -> Cells:
    roles, treatment = encoding.roles, encoding.treatment
    doses = treatment_values(treatment, encoding.coders[roles.treatment], rows.values[roles.treatment])
    if treatment.arms and treatment.pairs[0][0] != 1:  # or the arm is 1 or 0 already
        doses = (doses == treatment.pairs[0][0]).astype(float)
    one, other = (levels_of(encoding, factor, rows).codes for factor in (first, second))
    weights = rows.copies
    if roles.weights:
        weights = np.asarray(rows.values[roles.weights]) * (1.0 if rows.copies is None else rows.copies)
    return Cells(one, other, doses, doses, weights, rows.copies).merged()
