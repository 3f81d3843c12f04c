"""The treatment values that a true effect compares."""

from dataclasses import dataclass

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.contrasts import MAX_ARMS, contrast_pairs
from causalcli.expressions.parser import quoted_name
from causalcli.expressions.values import Column, Labels, Mask, value_label
from causalcli.options.converters import real
from causalcli.options.fields import converted
from causalcli.simulation.interventions import intervened
from causalcli.simulation.model import Model


@dataclass(frozen=True)
class Comparison:
    labels: tuple[str, str] | None  # None for one more unit of a dose
    observed: bool  # whether units have these very values without any intervention
    ends: tuple[float, float] | None = None  # a dose's only two values: it has no others, so a unit is part of the gap

    @property
    def units(self) -> float:
        """How many times the effect asked for fits between the arms."""
        return self.ends[1] - self.ends[0] if self.ends else 1.0

    def arms(self, model: Model, treatment: str) -> tuple[Model, Model]:
        if self.ends:
            return intervened(model, {treatment: self.ends[1]}), intervened(model, {treatment: self.ends[0]})
        if self.labels is None:
            return intervened(model, {treatment: f"{quoted_name(treatment)} + 1"}), model
        return intervened(model, {treatment: self.labels[0]}), intervened(model, {treatment: self.labels[1]})


def comparisons(sample: Column, contrast: tuple[str, str] | None, baseline: str | None = None) -> list[Comparison]:
    """As `estimate` would choose for a treatment with these values: labels and two adjacent numbers are arms."""
    if isinstance(sample, Labels):
        return _between(sorted(sample.levels), contrast, baseline)
    values = np.union1d(sample, [0.0, 1.0]) if np.isin(sample, (0, 1)).all() else np.unique(sample)
    if baseline is not None and len(values) > MAX_ARMS:
        raise InputError("--baseline names an arm, and the treatment is a dose", "compare two doses with --contrast")
    if baseline is not None or (len(values) == 2 and values[1] - values[0] == 1):
        return _between([value_label(value) for value in values], contrast, baseline)
    if contrast is None:
        return [Comparison(None, observed=False, ends=(values[0], values[1]) if len(values) == 2 else None)]
    first, second = (converted("contrast", real(), dose) for dose in contrast)
    if first == second:
        raise InputError("--contrast compares a dose with itself", "name two different treatment values")
    return [Comparison((value_label(first), value_label(second)), observed=first in values and second in values)]


def _between(levels: list[str], contrast: tuple[str, str] | None, baseline: str | None) -> list[Comparison]:
    if len(levels) < 2:
        raise InputError(f"the treatment is always {levels[0]!r}", "give it a second label")
    return [Comparison((levels[a], levels[b]), observed=True) for a, b in contrast_pairs(levels, contrast, baseline)]


def has_value(column: Column, label: str) -> Mask:
    found: Mask = column.codes == column.levels.index(label) if isinstance(column, Labels) else column == float(label)
    return found
