"""The data's columns, ready to be tested, on a random part of the rows, complete or not."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from causalcli.analysis.prepared import Prepared
from causalcli.data.rows import groups_of
from causalcli.expressions.values import Labels, Mask, any_missing, is_missing
from causalcli.gate.dependence import TestedVariable, Tester
from causalcli.gate.thresholds import FEWEST_TESTED_ROWS, TELLING_GAPS, TELLING_GAPS_LEVEL
from causalcli.numerics.groups import Grouping, grouped

_MOST_ROWS = 20_000  # enough to be sure of a partial correlation of 0.05


class TestedColumns:
    def __init__(self, prepared: Prepared) -> None:
        extract, question = prepared.extract, prepared.question
        self.rows = np.arange(len(extract.positions))
        if len(self.rows) > _MOST_ROWS:
            rng = np.random.default_rng(question.analysis.seed)
            self.rows = np.sort(rng.choice(len(self.rows), _MOST_ROWS, replace=False))
        self.columns = {name: column[self.rows] for name, column in extract.columns.items()}
        roles = question.roles
        self.weights, self.clusters = roles.weights, roles.clusters
        self.categories = {factor.columns for factor in roles.factors if factor.category}
        self.variables: dict[tuple[str, bytes], TestedVariable] = {}

    def complete(self, names: Sequence[str]) -> Mask:
        """The rows that have these, and any weight and cluster."""
        needed = (*names, *(name for one in (self.weights, *self.clusters) if one for name in one.columns))
        return ~any_missing(self.columns, needed)

    def tester(self, rows: Mask) -> Tester:
        weights = np.asarray(self.columns[self.weights.columns[0]][rows]) if self.weights else None
        ways = [Grouping(one.label, groups_of(one, self.columns, np.flatnonzero(rows)).codes) for one in self.clusters]
        return Tester(weights, reduce(Grouping.crossed_with, ways) if ways else None)

    def variable(self, name: str, rows: Mask) -> TestedVariable:
        key = name, np.packbits(rows).tobytes()
        if key not in self.variables:
            column = self.columns[name][rows]
            is_category = (name,) in self.categories
            self.variables[key] = TestedVariable(
                grouped(column) if isinstance(column, Labels) or is_category else column
            )
        return self.variables[key]

    def has_telling_gaps(self, name: str) -> bool:
        """Whether its gaps go with another column's values, so that dropping those rows is a selection."""
        blank = is_missing(self.columns[name])
        if blank.mean() < TELLING_GAPS:
            return False
        for other, column in self.columns.items():
            known = ~is_missing(column)
            if known.sum() >= FEWEST_TESTED_ROWS and 0 < blank[known].mean() < 1:
                found = Tester(None, None).dependence(
                    TestedVariable(blank[known].astype(float)), self.variable(other, known), [], thorough=False
                )
                if found and found.is_large and found.p_value * len(self.columns) < TELLING_GAPS_LEVEL:
                    return True
        return False
