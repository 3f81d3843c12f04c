"""The treated units and their donors, and the placebos that give the treatment to donors instead."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.designs.panel.layout import Panel
from causalcli.designs.panel.synthetic.weighting import Comparison, matched
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers
from causalcli.inference.permutation import rank_among
from causalcli.progress import tracked
from causalcli.words import counted

MOST_PLACEBOS = 200
FEWEST_PERIODS = 2  # before the start
FEWEST_DONORS = 2


@dataclass(frozen=True, eq=False)
class Pool:
    treated: Floats  # (periods, treated units)
    starts: Integers  # (treated units,)
    donors: Floats  # (periods, donors)
    donor_units: Integers  # (donors,) their places in the panel
    takes_differences: bool
    seed: int

    @cached_property
    def comparison(self) -> Comparison:
        cohorts = ((self.treated[:, self.starts == start], int(start)) for start in np.unique(self.starts))
        return Comparison(
            [matched(own, self.donors, start, takes_differences=self.takes_differences) for own, start in cohorts]
        )

    @cached_property
    def placebos(self) -> list[Comparison]:
        """Every way to give the starts to donors, or else a random few. There are none if too few donors are left."""
        donors, count = self.donors.shape[1], len(self.starts)
        if donors < count + FEWEST_DONORS:
            return []
        ways = itertools.combinations if np.ptp(self.starts) == 0 else itertools.permutations
        if (math.comb if np.ptp(self.starts) == 0 else math.perm)(donors, count) <= MOST_PLACEBOS:
            drawn = [np.array(one) for one in ways(range(donors), count)]
        else:
            rng = np.random.default_rng(self.seed)
            rounds = (rng.permutation(donors)[: donors - donors % count].reshape(-1, count) for _ in itertools.count())
            drawn = list(itertools.islice(itertools.chain.from_iterable(rounds), MOST_PLACEBOS))
        pools = (replace(self.without(chosen), treated=self.donors[:, chosen]) for chosen in drawn)
        return [pool.comparison for pool in tracked(pools, "placebos", len(drawn))]

    def without(self, donors: Integers) -> "Pool":
        return replace(self, donors=np.delete(self.donors, donors, 1), donor_units=np.delete(self.donor_units, donors))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a donor's outcome from period to period, apart from what they all share."""
        steps = np.diff(self.donors[: self.starts.max()], axis=0)
        return float(np.sqrt(steps.var(axis=1, ddof=1).mean() / 2))

    @property
    def gap_before(self) -> float:
        """Zero where what is left is only the solver's rounding."""
        gap = self.comparison.gap_before
        return gap if gap > 1e-6 * self.noise else 0.0

    @property
    def degrees(self) -> float:
        return min(self.donors.shape[1], len(self.placebos)) - 1

    @cached_property
    def widening(self) -> float:
        """Placebos show the error of a typical donor. A treated unit that is matched less well has a larger one."""
        floor = 0.1 * self.noise + 1e-300  # with many donors, any past can be matched exactly
        typical = _root_mean_square([one.gap_before for one in self.placebos])
        return max(math.hypot(self.comparison.gap_before, floor) / math.hypot(typical, floor), 1.0)

    @cached_property
    def error(self) -> float:
        if not self.placebos:
            return math.nan
        return self.widening * _root_mean_square([one.effect for one in self.placebos])

    @property
    def rank(self) -> int:
        """Abadie's test: how many, the treated among them, have so large a gap after the start for their gap before."""
        floor = 1e-3 * self.noise + 1e-300
        own, *others = (one.gap_after / max(one.gap_before, floor) for one in (self.comparison, *self.placebos))
        return rank_among(own, others)


def _root_mean_square(values: list[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def pool_of(panel: Panel, method: str, *, takes_differences: bool, seed: int) -> Pool:
    """The donors are the units that are never treated, and are seen in every period."""
    outcomes, count, name = panel.outcomes, panel.treated_units, panel.unit_name
    if panel.lapsed:
        cause = f"{method} needs a treatment that stays on, and it stops in {counted(panel.lapsed, 'unit')}"
        raise NotEstimableError(cause, "end the data before it stops, with --where, or use --first-treated")
    if (unseen := np.isnan(outcomes[:, :count])).any():
        period, unit = np.argwhere(unseen)[0]
        cause = (
            f"{method} needs the treated in every period, and {name} {panel.unit(unit)} lacks {panel.period(period)}"
        )
        raise NotEstimableError(cause, f"leave out that {panel.time_name} with --where, or use --method did")
    if panel.starts[0] < FEWEST_PERIODS:
        cause = f"{method} needs {FEWEST_PERIODS} periods before the start, and {name} {panel.unit(0)} has fewer"
        raise NotEstimableError(cause, "add earlier periods, or use --method did")
    donors = count + np.flatnonzero(~np.isnan(outcomes[:, count:]).any(axis=0))
    if len(donors) < FEWEST_DONORS:
        cause = f"{method} needs {FEWEST_DONORS} units that are never treated and are seen in every period"
        raise NotEstimableError(f"{cause}, and has {len(donors)}", "add units, or use --method did")
    donors = donors[np.lexsort(outcomes[:, donors])]  # so that no draw depends on what the units are called
    return Pool(outcomes[:, :count], panel.starts[:count], outcomes[:, donors], donors, takes_differences, seed)
