"""The treatment: its arms or dose, the values that are compared, and the columns that it becomes."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from causalcli.data.coding import Coder
from causalcli.data.profile import Profile
from causalcli.data.rows import Values
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.contrasts import MAX_ARMS, contrast_pairs, labels_of_codes, reference_level
from causalcli.expressions.evaluate import Evaluator, Value
from causalcli.expressions.syntax import Node
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Floats, value_label
from causalcli.numerics.bases import products
from causalcli.numerics.groups import Groups, key_labels
from causalcli.options.converters import each, real
from causalcli.options.fields import converted


@dataclass(frozen=True)
class Setting:
    """What the treatment is set to: a value, or each row's own plus that much."""

    value: float
    shifts: bool = False

    def applied(self, observed: Floats) -> Floats:
        """(n,), or (1,) when it is the same for every row."""
        return observed + self.value if self.shifts else np.array([self.value])


@dataclass(frozen=True)
class Treatment:
    """With `arms`, a row's treatment is its index into them; without, it is a dose."""

    label: str
    arms: tuple[str, ...] | None
    settings: tuple[Setting, ...]
    pairs: tuple[tuple[int, int], ...]  # indexes into settings: A against B
    reference: float  # the reference arm, or a typical dose
    spread: float = 1.0  # a power of two near the range of a dose

    @property
    def kind(self) -> str:
        return "dose" if self.arms is None else "binary" if len(self.arms) == 2 else "many-level"

    @property
    def is_slope(self) -> bool:
        return self.settings[0].shifts

    @property
    def contrasts(self) -> list[tuple[str, str] | None]:
        labels = self.arms or [value_label(setting.value) for setting in self.settings]
        return [None if self.is_slope else (labels[a], labels[b]) for a, b in self.pairs]

    @property
    def differences(self) -> Floats:
        """(contrasts, settings): takes values at the settings to effects; for a slope, per unit."""
        matrix = np.zeros((len(self.pairs), len(self.settings)))
        for row, (a, b) in enumerate(self.pairs):
            matrix[row, a], matrix[row, b] = 1, -1
        return matrix / self.settings[0].value if self.is_slope else matrix

    @property
    def contrast_size(self) -> float:
        """For a dose or two arms: A less B, which takes an effect per unit to the effect that was asked for."""
        a, b = self.pairs[0]
        return 1.0 if self.is_slope else self.settings[a].value - self.settings[b].value

    def for_straight_line(self) -> "Treatment":
        """On a line any step gives the slope. A step the size of the data keeps its precision in any units."""
        return replace(self, settings=(Setting(self.spread, True), Setting(0, True))) if self.is_slope else self


def learn_treatment(
    factor: Factor, found: Profile, contrast: tuple[str, str] | None, baseline: str | None = None
) -> Treatment:
    keys, values = found.keys.get(factor), found.probe.values[factor]
    if keys is not None and len(keys) == 1:
        cause = f"the treatment {factor.label} is {key_labels(keys)[0]} in every row that is used"
        raise NotEstimableError(cause, "an effect needs rows with different treatments; check the column and any gaps")
    if keys is not None and (isinstance(values, Groups) or (len(keys) == 2 and keys[1] - keys[0] == 1)):
        if len(keys) > MAX_ARMS:
            cause = f"the treatment {factor.label} has {len(keys):,} levels; the limit is {MAX_ARMS}"
            raise InputError(cause, "group its levels, or give a dose as a column of numbers")
        arms = key_labels(keys)
        if contrast is not None:
            first, second = labels_of_codes(keys, contrast)
            contrast = first, second
        if baseline is not None:
            (baseline,) = labels_of_codes(keys, [baseline])
        settings = tuple(Setting(index) for index in range(len(arms)))
        return Treatment(
            factor.label, arms, settings, contrast_pairs(arms, contrast, baseline), reference_level(arms, baseline)
        )
    assert not isinstance(values, Groups)
    if baseline is not None:
        cause = f"--baseline names an arm, and {factor.label} is a dose"
        raise InputError(cause, f"compare two doses with --contrast, or use -t 'C({factor.label})' if they are arms")
    settings = (Setting(1, True), Setting(0, True))
    if contrast is not None:
        settings = tuple(map(Setting, converted("contrast", each(real()), contrast)))
        if len(settings) == 1:
            raise InputError("--contrast compares a dose with itself", "name two different treatment values")
    low, high = found.ranges[factor]
    return Treatment(factor.label, None, settings, ((0, 1),), float(values.mean()), 2 ** round(np.log2(high - low)))


def treatment_values(treatment: Treatment, coder: Coder, values: Values) -> Floats:
    if isinstance(values, Groups):
        return coder.codes(values).astype(float)
    return values - float(treatment.arms[0]) if treatment.arms else values


class Basis(Protocol):
    """The treatment's side of a term."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def is_straight(self) -> bool: ...

    def __call__(self, treatment: Floats, /) -> Floats:
        """(len(names), n)."""


@dataclass(frozen=True)
class PlainBasis:
    """A dummy for each arm but the reference, or the dose less `treatment.reference`."""

    treatment: Treatment
    is_straight = True

    @property
    def names(self) -> tuple[str, ...]:
        label, arms = self.treatment.label, self.treatment.arms
        if arms is None or arms == ("0", "1"):
            return (label,)
        return tuple(f"{label}[{arm}]" for index, arm in enumerate(arms) if index != self.treatment.reference)

    def __call__(self, treatment: Floats, /) -> Floats:
        arms, reference = self.treatment.arms, self.treatment.reference
        if arms is None:
            return (treatment - reference)[None]
        return np.array([treatment == arm for arm in range(len(arms)) if arm != reference], dtype=float)


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """A product of functions of a dose, such as I(T**2) or bs(T, df=4)."""

    dose: Factor
    coders: tuple[Coder, ...]
    names: tuple[str, ...]
    centred: bool

    @property
    def is_straight(self) -> bool:
        return [coder.factor for coder in self.coders] == [self.dose]

    def __call__(self, treatment: Floats, /) -> Floats:
        blocks = []
        for coder in self.coders:
            values = np.asarray(_WithDose(coder.factor, self.dose, treatment).run())
            if not np.isfinite(values).all():
                dose = treatment[np.isfinite(values).argmin()]
                raise InputError(f"{coder.factor.label} is undefined at a dose of {dose:g}", "give another --contrast")
            blocks.append(coder.columns(values, centred=self.centred))
        return products(*blocks)


class _WithDose(Evaluator):
    def __init__(self, factor: Factor, dose: Factor, values: Floats) -> None:
        super().__init__(factor.expression, {})
        self.dose, self.doses = dose.expression.root, values

    def value(self, node: Node) -> Value:
        return self.doses if node == self.dose else super().value(node)
