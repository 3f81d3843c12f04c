"""A synthetic control as a method's finding."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.designs.panel.layout import Panel, panel_of
from causalcli.designs.panel.notices import about_layout
from causalcli.designs.panel.synthetic import SyntheticControl
from causalcli.designs.panel.synthetic.pool import Pool, pool_of
from causalcli.inference.estimates import Estimates
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Fit, Request
from causalcli.results.base import HIDDEN, Notice
from causalcli.results.estimate import Effect
from causalcli.words import counted, listed, number

_LEAST_WEIGHT = 1e-6  # that is not rounding
_POOR_FIT, _POOR_FIT_IN_NOISE = 3, 2  # times the median placebo's gap, and times the donors' noise
_AMPLE_PERIODS = 5


@dataclass(frozen=True)
class Gap:
    """The treated units of one start, in one period."""

    outcome: str
    method: str
    group: str | None
    cohort: str | float
    period: str | float
    treated: float
    synthetic: float
    gap: float
    placebos: tuple[float, ...] = field(metadata=HIDDEN)


@dataclass(frozen=True, eq=False, kw_only=True)
class SyntheticFit(Fit):
    panel: Panel
    pool: Pool

    def annotated(self, index: int, effect: Effect) -> Effect:
        pool, weights, placebos = self.pool, self.pool.comparison.weights, len(self.pool.placebos)
        used = (at for at in np.argsort(-weights, kind="stable") if weights[at] > _LEAST_WEIGHT)
        details = {
            "donors": {self.panel.unit(pool.donor_units[at]): float(weights[at]) for at in used},
            "units": {"treated": len(pool.starts), "donors": len(weights)},
            "treated_units": [self.panel.unit(at) for at in range(len(pool.starts))],
            "error_widening": pool.widening if placebos else None,
            "pre_rmse": pool.gap_before,
            "placebos": placebos,
            "placebo_rank": pool.rank if placebos else None,
            "placebo_p_value": pool.rank / (placebos + 1) if placebos else None,
        }
        return replace(effect, rows=None, events=None, details=details)

    def gaps(self) -> Iterator[Gap]:
        key, period = self.keys[0], self.panel.period
        for at, match in enumerate(self.pool.comparison.matches):
            placebos = np.reshape([one.matches[at].gaps for one in self.pool.placebos], (-1, len(match.gaps))).T
            for time, (treated, gap) in enumerate(zip(match.treated.tolist(), match.gaps.tolist(), strict=True)):
                place = key.outcome, key.method, key.group, period(match.start), period(time)
                yield Gap(*place, treated, treated - gap, gap, tuple(placebos[time].tolist()))


def point_fit(data: Dataset, request: Request) -> SyntheticFit:
    method, panel = request.method, panel_of(data.whole("a panel"))
    assert isinstance(method, SyntheticControl)
    pool = pool_of(panel, method.name, takes_differences=method.takes_differences, seed=request.seed)
    found = pool.comparison
    means = np.array([[found.treated_mean, found.treated_mean - found.effect]])
    keys = request.keys(panel.sample.treatment)
    return SyntheticFit(keys, np.array([found.effect]), arm_means=means, panel=panel, pool=pool)


def find(data: Dataset, request: Request) -> Finding:
    fit = point_fit(data, request)
    covariance, degrees = np.array([[fit.pool.error**2]]), np.array([max(fit.pool.degrees, 1.0)])
    estimates = Estimates(fit.keys, fit.values, covariance, degrees, "placebo")
    return Finding(data, request, fit, estimates, notices=tuple(_notices(fit, request.method.name)))


def closeness(pool: Pool) -> tuple[bool, str]:
    """Whether the synthetic control tracks the treated before the start, and by how much it misses."""
    rounding = 1e-6 * float(np.ptp(pool.donors))
    typical = float(np.median([one.gap_before for one in pool.placebos])) if pool.placebos else 0.0
    own, typical = (gap if gap > rounding else 0.0 for gap in (pool.gap_before, typical))
    missed = f"misses the treated by {number(own, 3)} before the start"
    if pool.placebos:
        missed += f", against {number(typical, 3)} for the median placebo"
    return own <= max(_POOR_FIT * typical, _POOR_FIT_IN_NOISE * pool.noise), missed


def poor_fit_advice(pool: Pool) -> str:
    if pool.takes_differences:
        return "Find donors that are more alike, or take the log of the outcome."
    return "No average of the donors resembles it: --method sdid allows for a difference in level."


def _notices(fit: SyntheticFit, method: str) -> Iterator[Notice]:
    panel, pool = fit.panel, fit.pool
    yield from (notice for notice in about_layout(panel) if notice.code == "always-treated")
    if len(incomplete := np.setdiff1d(np.arange(len(pool.starts), len(panel.units)), pool.donor_units)):
        names = listed(map(panel.unit, incomplete), limit=5)
        message = f"{counted(len(incomplete), 'untreated unit')} cannot be among the donors, for lack of some periods"
        yield Notice("incomplete-donors", f"{message}: {names}.", threat=False)
    if panel.is_repeated:
        message = f"the rows of one {panel.unit_name} in one {panel.time_name} are averaged, and each unit counts once."
        yield Notice("rows-averaged", message, threat=False)
    if not pool.placebos:
        message = f"{method} has no standard error: its placebos need two more donors than there are treated units."
        yield Notice("no-placebos", message)
    if pool.starts.min() < _AMPLE_PERIODS:
        message = f"only {pool.starts.min()} periods come before the start, so a close match in them may be chance."
        yield Notice("short-history", message)
    if pool.gap_before == 0 and not pool.takes_differences:
        message = (
            "the donors match the treated exactly before the start. Other weights may do so too, and give another "
            "estimate; these are the most even. Add earlier periods, or compare --method sdid."
        )
        yield Notice("exact-match", message)
    is_close, missed = closeness(pool)
    if not is_close:
        yield Notice("poor-fit", f"the control of {method} {missed}. {poor_fit_advice(pool)}", check="overlap")
