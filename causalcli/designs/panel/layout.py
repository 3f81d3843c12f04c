"""A sample as a grid of periods by units, with each unit's first treated period."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.data.sample import Sample
from causalcli.designs.panel.periods import times_of
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.memory import require_memory
from causalcli.numerics.chunks import chunks
from causalcli.numerics.groups import Groups, Keys, key_labels

MAX_PERIODS = 5_000


@dataclass(frozen=True, eq=False)
class Panel:
    """Grids are (periods, units). Periods are in order of time, and units in order of their start.

    Every unit is seen untreated before it starts, and stays treated once it has.
    """

    sample: Sample  # the rows that are left
    unit_name: str
    time_name: str
    units: Keys
    periods: Keys
    starts: Integers  # (units,) the index of the first treated period; `never` if there is none
    unit_of: Integers  # (n,) of each row
    period_of: Integers  # (n,)
    sizes: Integers  # a grid: how many rows each unit has in each period
    always_treated: int = 0  # units that were left out, being treated when they are first seen
    lapsed: int = 0  # units whose rows were left out from the period in which their treatment stops

    @property
    def never(self) -> int:
        return len(self.periods)

    @property
    def treated_units(self) -> int:
        """How many ever start. They come first."""
        return int(np.searchsorted(self.starts, self.never))

    @property
    def is_balanced(self) -> bool:
        return bool(self.sizes.all())

    @cached_property
    def is_repeated(self) -> bool:
        """Whether a unit has several rows in a period, as in repeated cross-sections."""
        return bool(self.sizes.max() > 1)

    @cached_property
    def cell_of(self) -> Integers:
        """(n,) each row's place in a flattened grid."""
        return self.period_of * len(self.units) + self.unit_of

    @cached_property
    def weights(self) -> Floats:
        """A grid of total weights, zero where a unit is not seen."""
        return self.sizes.astype(float) if self.sample.weights is None else self._totals(self.sample.weights)

    @cached_property
    def outcomes(self) -> Floats:
        return self.means(self.sample.outcome)

    def means(self, values: Floats) -> Floats:
        """(n,) values as a grid of their weighted means, NaN where a unit is not seen."""
        if not self.is_repeated:
            grid = np.full(self.sizes.size, np.nan)
            grid[self.cell_of] = values
            return grid.reshape(self.sizes.shape)
        with np.errstate(invalid="ignore"):
            return self._totals(values * self.sample.row_weights) / self.weights

    def _totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.cell_of, values, self.sizes.size), dtype=float).reshape(self.sizes.shape)

    def starting_in(self, first: int, last: int) -> slice:
        """The units whose start is from `first` to `last`, inclusive."""
        return slice(*map(int, np.searchsorted(self.starts, [first, last + 1])))

    def period(self, index: int) -> str | float:
        """As the data write it."""
        key = self.periods[index]
        if isinstance(key, str):
            return key
        return int(key) if float(key).is_integer() else float(key)

    def unit(self, index: int) -> str:
        return key_labels(self.units[index : index + 1])[0]


def panel_of(sample: Sample) -> Panel:
    """From the sample's `unit` and `time` columns. The treated arm is the first of its contrast."""
    unit_name, time_name = sample.column_names["unit"], sample.column_names["time"]
    unit_of, units = _occurring(sample.columns["unit"])
    period_of, periods, times = _in_order(sample.columns["time"], time_name)
    if len(periods) > MAX_PERIODS:
        cause = f"{time_name} has {len(periods):,} periods; the limit is {MAX_PERIODS:,}"
        raise InputError(cause, "give a column of days, weeks or months, which the units share")
    shape = len(periods), len(units)
    require_memory(64 * shape[0] * shape[1], f"a panel of {shape[1]:,} units and {shape[0]:,} periods")
    sizes, treated, untreated = _cells(sample, unit_of, period_of, shape)
    if (mixed := treated & untreated).any():
        period, unit = divmod(int(mixed.argmax()), shape[1])
        where = f"{unit_name} {key_labels(units[[unit]])[0]} in {time_name} {key_labels(periods[[period]])[0]}"
        fix = "--unit must name what is treated as a whole, such as the state and not the country"
        raise InputError(f"{sample.treatment.label} differs among the rows of {where}", fix)
    starts = _first(treated)
    always = _first(untreated) > starts
    stops = np.where(always, 0, _first(untreated & (np.arange(shape[0])[:, None] > starts)))
    if (always | (starts == shape[0])).all():
        cause = f"no {unit_name} is seen both before and after it starts {sample.treatment.label}"
        fix = "the treatment must be 0 until a unit starts, and 1 from then on, as in -t 'group*post'"
        if (contrast := sample.treatment.contrasts[0]) and contrast != ("1", "0"):
            fix = f"{contrast[0]} is taken to be the treated arm; if it is the untreated one, say so with --baseline"
        raise NotEstimableError(cause, fix)
    if (stops < shape[0]).any():
        rest = panel_of(sample.take(np.flatnonzero(period_of < stops[unit_of])))
        return replace(rest, always_treated=int(always.sum()), lapsed=int((~always & (stops < shape[0])).sum()))
    if "first_treated" in sample.columns:
        starts = np.searchsorted(times, _stated(sample, unit_of, units))
    order = np.argsort(starts, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    unit_of, sizes = places.take(unit_of), sizes.take(order, axis=1)
    return Panel(sample, unit_name, time_name, units[order], periods, starts[order], unit_of, period_of, sizes)


def _cells(
    sample: Sample, unit_of: Integers, period_of: Integers, shape: tuple[int, int]
) -> tuple[Integers, Mask, Mask]:
    """Grids: how many rows there are, whether any is treated, and whether any is not."""
    sizes, seen = np.zeros(shape[0] * shape[1], dtype=np.int64), np.zeros(2 * shape[0] * shape[1], dtype=bool)
    for rows in chunks(len(sample)):
        cells = period_of[rows] * shape[1] + unit_of[rows]
        np.add.at(sizes, cells, 1)
        seen[cells + sizes.size * (sample.received[rows] != sample.treatment.pairs[0][0])] = True
    treated, untreated = seen.reshape(2, *shape)
    return sizes.reshape(shape), treated, untreated


def _first(marked: Mask) -> Integers:
    """Each unit's first marked period, or else the number of periods."""
    return np.where(marked.any(axis=0), marked.argmax(axis=0), len(marked))


def _occurring(column: Floats | Groups) -> tuple[Integers, Keys]:
    assert isinstance(column, Groups)
    occurs = np.zeros(len(column.keys), dtype=bool)
    occurs[column.codes] = True
    return (column.codes, column.keys) if occurs.all() else ((np.cumsum(occurs) - 1)[column.codes], column.keys[occurs])


def _in_order(column: Floats | Groups, name: str) -> tuple[Integers, Keys, Floats]:
    """Two ways of writing one date are one period."""
    codes, keys = _occurring(column)
    times, firsts, places = np.unique(times_of(keys, name), return_index=True, return_inverse=True)
    return codes if np.array_equal(places, np.arange(len(keys))) else places[codes], keys[firsts], times


def _stated(sample: Sample, unit_of: Integers, units: Keys) -> Floats:
    stated, by_unit = np.asarray(sample.columns["first_treated"]), np.empty(len(units))
    by_unit[unit_of] = stated
    if (differs := by_unit[unit_of] != stated).any():
        unit = f"{sample.column_names['unit']} {key_labels(units[unit_of[[differs.argmax()]]])[0]}"
        cause = f"{sample.column_names['first_treated']} differs among the rows of {unit}"
        raise InputError(cause, "give a unit the same first treated period in all its rows, the earlier ones too")
    return by_unit
