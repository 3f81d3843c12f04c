"""How did compares and clusters the rows of one sample."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from causalcli.data.sample import Sample
from causalcli.designs.panel import PanelOptions
from causalcli.designs.panel.averages import DRIFT, OVERALL, Averages, averaged
from causalcli.designs.panel.comparisons import RowComparer, UnitComparer
from causalcli.designs.panel.layout import panel_of
from causalcli.errors import InputError
from causalcli.expressions.values import Floats, Integers
from causalcli.inference.fit import Fit, Request
from causalcli.numerics.groups import Grouping, Groups, is_constant_within
from causalcli.numerics.variance import cluster_sums
from causalcli.results.estimate import Key

EVENT_STUDY, COHORTS, DRIFT_SERIES = "event_study", "cohorts", "drift"
_AMPLE_COHORT = 1000  # units; with so many in each, and none weighted or grouped, no estimate can rest on few


class Plan:
    """One sample, and how its rows are compared and clustered."""

    def __init__(self, sample: Sample, request: Request) -> None:
        self.request, self.controls = request, request.options(PanelOptions).controls or "not-yet"
        self.panel = panel_of(sample.expanded())
        self.sample = self.panel.sample

    @cached_property
    def clusters(self) -> Grouping | None:
        panel = self.panel
        if self.sample.clusters is not None:
            return self.sample.clusters
        if panel.is_repeated and len(panel.units) == 2:
            return None
        column = self.sample.columns["unit"]
        assert isinstance(column, Groups)
        return Grouping(panel.unit_name, panel.unit_of, len(panel.units), self._of_units(column.codes))

    def _of_units(self, values: Integers) -> Integers:
        by_unit = np.empty(len(self.panel.units), dtype=np.int64)
        by_unit[self.panel.unit_of] = values
        return by_unit

    @cached_property
    def comparer(self) -> UnitComparer | RowComparer:
        panel, stated = self.panel, self.sample.clusters
        holds_units = stated is None or is_constant_within(stated.codes, panel.unit_of)
        if not panel.is_repeated and not holds_units:
            assert stated is not None
            cause = f"--cluster {stated.label} splits the rows of a {panel.unit_name}, which are not independent"
            raise InputError(cause, f"cluster by {panel.unit_name}, or by a column that groups whole units")
        if panel.is_repeated and (self.clusters is None or not holds_units or self.covariates_vary_by_row):
            return RowComparer(panel, self.clusters.codes if self.clusters else None)
        return UnitComparer(panel)

    @property
    def has_lone_unit(self) -> bool:
        """Whether one unit alone is treated, and each unit is a cluster of its own."""
        panel, clusters = self.panel, self.clusters
        if clusters is None or panel.treated_units > 1:
            return False
        return clusters.count == len(panel.units) and is_constant_within(clusters.codes, panel.unit_of)

    @property
    def covariates_vary_by_row(self) -> bool:
        return not all(is_constant_within(column, self.panel.cell_of) for column in self.sample.covariates.values)

    def averages(self, *, with_scores: bool) -> Averages:
        cohorts = np.bincount(self.panel.starts)
        is_ample = cohorts[cohorts > 0].min() >= _AMPLE_COHORT and self.panel.is_balanced
        is_ample = is_ample and self.sample.weights is None and self.sample.clusters is None
        never_only = self.controls == "never"
        return averaged(self.comparer, never_only=never_only, with_scores=with_scores, with_loads=not is_ample)

    def keyed(self, averages: Averages) -> dict[Key, int]:
        """Each estimate's row. The drift is last, if there is one."""
        (key,) = self.request.keys(self.sample.treatment)
        rows = {key: OVERALL}
        for time in averages.event_times:
            rows[replace(key, series=EVENT_STUDY, coordinates=(("event_time", time),))] = averages.event_row(time)
        for start in averages.cohorts:
            cohort = (("cohort", self.panel.period(start)),)
            rows[replace(key, series=COHORTS, coordinates=cohort)] = averages.cohort_row(start)
        rows[replace(key, series=DRIFT_SERIES)] = DRIFT
        found = averages.found
        return {key: row for key, row in rows.items() if found[row]}

    def point_fit(self) -> Fit:
        averages = self.averages(with_scores=False)
        keyed = self.keyed(averages)
        return Fit(tuple(keyed), averages.values[list(keyed.values())])

    def by_cluster(self, values: Floats) -> Floats:
        """From (k, holders), which are units if it is they that are compared."""
        stated = self.sample.clusters
        if stated is None or isinstance(self.comparer, RowComparer):
            return values
        return cluster_sums(values, Grouping(stated.label, self._of_units(stated.codes), stated.count))
