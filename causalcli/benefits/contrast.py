"""Everything that is learned and judged about one contrast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalcli.benefits.cells import Cells
from causalcli.benefits.honest_tree import leaf_rules
from causalcli.benefits.importance import important_terms
from causalcli.benefits.modifiers import Modifiers
from causalcli.benefits.precision import by_precision
from causalcli.benefits.readings import readings
from causalcli.benefits.signal import Signal
from causalcli.benefits.stack import Stack, fit_stack
from causalcli.benefits.support import absences, heaped_doses, rarities
from causalcli.benefits.targeting import SHARES, gain, standings
from causalcli.benefits.trees import Rule, meets, meets_any
from causalcli.benefits.variation import p_value_of_variation
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask, value_label
from causalcli.inference.finding import Finding
from causalcli.models.nuisances import ArmNuisances, DoseNuisances
from causalcli.numerics.variance import critical_value
from causalcli.results.estimate import Effect
from causalcli.results.heterogeneity import Gain, Leaf, Modifier

_GROUPS = 5
_FEWEST_ROWS = 50


class ContrastFit:
    """Arrays are in the sample's order of rows, except the signal's, which are in a random `order` of their own."""

    def __init__(
        self,
        overall: Finding,
        nuisances: ArmNuisances | DoseNuisances,
        index: int,
        modifiers: Modifiers,
        learner: str,
        *,
        uses_every_term: bool,
    ) -> None:
        sample, rng = overall.sample, np.random.default_rng([overall.request.seed, 1])
        pair, arms = sample.treatment.pairs[index], sample.treatment.arms
        self.overall, self.modifiers, self.learner = overall, modifiers, learner
        self.contrast, self.average = sample.treatment.contrasts[index], overall.effects[index]
        if arms:
            needed = {f"= {arms[arm]}": sample.received == arm for arm in pair}
        else:
            needed = {f"other than {value_label(one)}": sample.received != one for one in heaped_doses(sample.received)}
        self.absent = [(words, rule) for words, given in needed.items() for rule in absences(modifiers, given)]
        self.rare: list[Rule] = []
        if self.average.supported is False:
            self.rare = [rule for given in needed.values() for rule in rarities(modifiers, given)]
        self.supported = ~self.lacks_arm(modifiers.raw)
        read = readings(sample, nuisances, pair, self.supported)
        self.cells = Cells(overall, self.contrast, read)
        # Slopes would weigh the terms that are no modifiers by their overlap, and so answer another question.
        values, weights = (read.slopes, read.slope_weights) if uses_every_term else (read.scores, read.score_weights)
        self.order: Integers = nuisances.folds.order[rng.permutation(len(sample))]
        self.folds, weights = nuisances.folds.fold[self.order], (weights * self.supported)[self.order]
        self._require_rows(weights > 0)
        units = np.arange(len(sample)) if sample.clusters is None else sample.clusters.codes[self.order]
        count, values = int(units.max()) + 1, values[self.order]
        self.scale = float(np.sqrt(np.average(values**2, weights=weights))) or 1.0
        variables = modifiers.standardiser(modifiers.raw[:, self.order])
        lots = (rng.permutation(count) / count)[units]
        signal = Signal(variables, values / self.scale, weights / weights.mean(), units, lots)
        self.signal = by_precision(signal, self.folds)

    def _require_rows(self, informative: Mask) -> None:
        if informative.sum() < _FEWEST_ROWS or np.ptp(self.folds[informative]) == 0 or np.isnan(self.average.se):
            cause = f"too few rows or clusters can show how the effect varies: {informative.sum():,} rows bear on it"
            raise NotEstimableError(cause, "use 'causal estimate' for the average effect")

    def lacks_arm(self, raw: Floats) -> Mask:
        return meets_any((rule for _, rule in self.absent), raw)

    @cached_property
    def p_value(self) -> float:
        return p_value_of_variation(self.signal, self.folds)

    @cached_property
    def stack(self) -> Stack:
        return fit_stack(self.signal, self.folds, self.learner)

    @cached_property
    def held_out(self) -> Floats:
        """Each row's effect, as predicted without its fold."""
        return self._unshuffled(self.stack.held_out * self.scale)

    @cached_property
    def standings(self) -> Floats:
        weights = (self.overall.sample.row_weights * self.supported)[self.order]
        return self._unshuffled(standings(self.stack.held_out, weights, self.folds))

    @cached_property
    def supported_average(self) -> Effect:
        return self.average if self.supported.all() else self.cells.effects({"everyone": self.supported})[0]

    def _unshuffled(self, values: Floats) -> Floats:
        found = np.empty_like(values)
        found[self.order] = values
        return found

    def groups(self) -> list[Effect]:
        """Sorted group average effects (Chernozhukov, Demirer, Duflo and Fernández-Val 2025)."""
        places = np.minimum((self.standings * _GROUPS).astype(int), _GROUPS - 1)
        return self.cells.effects({f"fifth {one + 1}": self.supported & (places == one) for one in range(_GROUPS)})

    def targeting(self, cost: float) -> list[Gain]:
        return [self._gain(self.standings > 1 - share, cost) for share in SHARES]

    def policy(self, cost: float) -> Gain:
        return self._gain(self.held_out > cost, cost)

    def _gain(self, treated: Mask, cost: float) -> Gain:
        return gain(self.cells, treated & self.supported, ~treated & self.supported, cost)

    def important_terms(self) -> list[Modifier]:
        return important_terms(self.contrast, self.modifiers, self.stack, self.signal, self.folds)

    def tree(self) -> list[Leaf]:
        rules = list(map(self.modifiers.readable, leaf_rules(self.signal[self.signal.lots < 0.5])))
        members = {self.modifiers.text(rule): meets(rule, self.modifiers.raw) & self.supported for rule in rules}
        judging, weights = self._unshuffled(self.signal.lots) >= 0.5, self.overall.sample.row_weights
        effects = self.cells.effects({rule: rows & judging for rule, rows in members.items()})
        return [
            Leaf(rule, float(weights @ rows / (weights @ self.supported)), effect)
            for (rule, rows), effect in zip(members.items(), effects, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class RowEffects:
    """Where no variation was found, every row has the average effect, with an interval that allows for some."""

    fit: ContrastFit
    varies: bool

    def own(self) -> Floats:
        return self.at(self.fit.modifiers.raw, self.fit.held_out)

    def at(self, raw: Floats, held_out: Floats | None = None) -> Floats:
        """(3, n): the effect and the ends of its interval; NaN where an arm is absent."""
        fit, overall = self.fit, self.fit.overall
        predicted, best, variances = fit.stack.predicted(fit.modifiers.standardiser(raw))
        effects = predicted * fit.scale if held_out is None else held_out
        if not self.varies:
            effects = np.full(raw.shape[1], fit.supported_average.estimate)
        errors = np.sqrt(variances * fit.scale**2 + (effects - best * fit.scale) ** 2)
        reach = critical_value(overall.request.level, float(overall.estimates.degrees.min())) * errors
        found = np.array([effects, effects - reach, effects + reach])
        if overall.sample.binary_outcome and overall.sample.treatment.arms:
            found = found.clip(-1, 1)  # as any difference of two risks is
        return np.where(fit.lacks_arm(raw), np.nan, found)
