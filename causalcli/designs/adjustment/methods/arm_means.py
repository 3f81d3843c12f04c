"""The mean outcome under each treatment, by standardising, by weighting, or by both, with its influence values.

    mean = sum(p * m) + sum(q * (y - m))

where m is the outcome model, p the target population's weights and q the normalised inverse-probability weights.
`gformula` is the first sum, `ipw` the second with m = 0, and `aipw` and `dml` are both. The influence values are
those of the stacked estimating equations (Stefanski and Boos 2002).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.data.sample import Sample
from causalcli.data.treatment import Setting
from causalcli.designs.adjustment.methods.leftover import Leftover
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats
from causalcli.inference.fit import Fit, Request, sandwich_counts
from causalcli.inference.influence import Influence, Outcomes
from causalcli.models.outcome import Predictions
from causalcli.models.propensity import Population, Propensity, log_chance_slopes
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect
from causalcli.words import listed, number

_SLIVER_OF_AN_EVENT = 1e-4


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedFit(Fit):
    propensity: Propensity
    weights: Floats  # (contrasts, n): those of arm A sum to 1, and those of arm B to -1

    def annotated(self, index: int, effect: Effect) -> Effect:
        """Kish's effective size of each arm."""
        weights = self.weights[index]
        sides = zip(effect.contrast or (), (weights[weights > 0], weights[weights < 0]), strict=True)
        return replace(effect, effective_size={arm: float(1 / (side @ side)) for arm, side in sides})


class ComparedMeans:
    """The means that a request needs, and how they become its effects."""

    def __init__(self, data: Dataset, request: Request) -> None:
        self.data, self.request = data, request
        example = data.example
        is_straight = request.scale == "difference" and not example.binary_outcome
        self.treatment = treatment = example.treatment.for_straight_line() if is_straight else example.treatment
        wanted = [
            (treatment.settings[one], Population.of(request.estimand, pair)) for pair in treatment.pairs for one in pair
        ]
        self.means: list[tuple[Setting, Population]] = list(dict.fromkeys(wanted))
        self.pairs = np.array([self.means.index(mean) for mean in wanted]).reshape(-1, 2)  # (contrasts, 2)

    def fit(
        self, centred: Floats, influence: Influence | None, unsupported: Iterable[str] = (), simplified: str = ""
    ) -> Fit:
        """From the `means` less the outcome's centre, and their influence values.

        `unsupported` terms have values at which an arm has no rows. `simplified` is the outcome model's.
        """
        treatment, centre = self.treatment, self.data.example.outcome_centre
        if self.request.scale != "difference" and self.data.example.binary_outcome:
            _require_events(centred + centre, self.data.rows, self.request.scale)
        estimates, slopes = on_scale(centred[self.pairs], centre, self.request.scale)
        keys, step = self.request.keys(treatment), treatment.settings[0].value if treatment.is_slope else 1.0
        if influence is None:
            return Fit(keys, estimates / step)
        counts, inflation = sandwich_counts(self.data)
        jacobian = np.zeros((len(keys), len(self.means)))
        np.put_along_axis(jacobian, self.pairs, slopes * [1, -1] * (inflation / step), axis=1)
        means = None if treatment.is_slope else centred[self.pairs] + centre
        influence = influence.combined(jacobian, self.chords(centred))
        notices = tuple(self._borrowing(list(unsupported)))
        return Fit(keys, estimates / step, influence, counts, means, notices, simplified=simplified)

    def chords(self, centred: Floats) -> Floats:
        """(contrasts, means): takes the means to the effects, by their differences."""
        step = self.treatment.settings[0].value if self.treatment.is_slope else 1.0
        slopes = chord_slopes(centred[self.pairs], self.data.example.outcome_centre, self.request.scale)
        matrix = np.zeros((len(self.pairs), len(self.means)))
        np.put_along_axis(matrix, self.pairs, slopes[:, None] * [1, -1] / step, axis=1)
        return matrix

    def _borrowing(self, terms: list[str]) -> Iterator[Notice]:
        if terms:
            message = f"at some values of {listed(dict.fromkeys(terms))} an arm has no rows, so"
            yield Notice(
                "borrowed-effect", f"{message} {self.request.method.name} gives them the effect found at others."
            )


@dataclass(frozen=True, eq=False)
class _Mean:
    value: float  # less the outcome's centre
    influence: Floats | None
    weights: Floats
    unsupported: list[str]
    outcome_weights: Floats | None = None  # by the weights and through the model


@dataclass(frozen=True, eq=False)
class ArmMeans:
    """For rows that are held, with each one's propensity."""

    data: Dataset
    propensity: Propensity
    outcome: Predictions | Floats | None = None  # a model; or (arms, n) cross-fitted predictions, less the centre
    weighting: bool = True

    def fit(self, request: Request, errors: str | None) -> Fit:
        sample, comparison = self.data.whole(), ComparedMeans(self.data, request)
        means = [self._mean(sample, *wanted, errors is not None) for wanted in comparison.means]
        centred = np.array([mean.value for mean in means])
        if errors is None:
            return comparison.fit(centred, None)
        outcome_weights, leftover, simplified = np.array([mean.outcome_weights for mean in means]), None, ""
        if isinstance(self.outcome, Predictions):
            outcomes = Outcomes(outcome_weights, self.outcome.residuals, self.outcome.leverage())
            simplified = self.outcome.fit.simplified
        elif self.outcome is None:
            leftover = Leftover(sample, self.propensity)
            outcomes = leftover.outcomes(outcome_weights)
        else:
            own = self.outcome[sample.received.astype(np.int64), np.arange(len(sample))]
            outcomes = Outcomes(outcome_weights, sample.outcome - sample.outcome_centre - own)
        influence = Influence.of(np.array([mean.influence for mean in means]), sample, outcomes)
        found = comparison.fit(centred, influence, (term for mean in means for term in mean.unsupported), simplified)
        if leftover is not None:
            found = leftover.noted(found, comparison.chords(centred) @ outcome_weights, request)
        if not self.weighting:
            return found
        weights = np.array([means[a].weights - means[b].weights for a, b in comparison.pairs])
        return WeightedFit(**vars(found), propensity=self.propensity, weights=weights)

    def _mean(self, sample: Sample, setting: Setting, target: Population, with_influence: bool) -> _Mean:
        outcome, propensity, arm = self.outcome, self.propensity, int(setting.value)
        unexplained = sample.outcome - sample.outcome_centre
        value, weights, unsupported = 0.0, np.zeros(1), []
        standardised: Floats | float = 0.0
        reweighted: Floats | float = 0.0
        if outcome is not None:
            population = normalised(sample.row_weights * target.members(sample, propensity))
            if isinstance(outcome, Predictions) and not outcome.fit.factors.kept.all():
                unsupported = list(outcome.fit.unsupported(outcome.totals(setting, population)))
            predicted = outcome.predict(setting) if isinstance(outcome, Predictions) else outcome[arm]
            value = float(population @ predicted)
            standardised, unexplained = population * (predicted - value), unexplained - predicted
        if self.weighting:
            inverse = (sample.received == arm) * target.tilt(propensity.chances) / propensity.chances[arm]
            weights = normalised(inverse if sample.weights is None else inverse * sample.weights)
            correction = float(weights @ unexplained)
            value, reweighted = value + correction, weights * (unexplained - correction)
        if not with_influence:
            return _Mean(value, None, weights, unsupported)
        influence, outcome_weights = np.asarray(standardised + reweighted), weights
        if isinstance(outcome, Predictions):  # a cross-fitted one adds nothing: the score is orthogonal to it
            through_model = outcome.outcome_weights(outcome.gradient(setting, population - weights, predicted))
            influence, outcome_weights = influence + through_model * outcome.residuals, weights + through_model
        tilted = reweighted + standardised if target.estimand == "ato" else reweighted
        sensitivity = tilted * target.tilt_slopes(propensity.chances)
        if self.weighting:
            sensitivity = sensitivity - reweighted * log_chance_slopes(propensity.chances, arm)
        influence = influence + propensity.influence(np.asarray(sensitivity))
        return _Mean(value, influence, weights, unsupported, outcome_weights)


def normalised(weights: Floats) -> Floats:
    return np.asarray(weights / require_rows(float(weights.sum())))


def require_rows(total_weight: float) -> float:
    if not total_weight > 0:
        raise NotEstimableError("an arm that is compared has no rows", "every arm needs rows")
    return total_weight


def chord_slopes(centred: Floats, centre: float, scale: str) -> Floats:
    """(contrasts,) each effect over the difference in its means: the link's slope for a test that they are equal."""
    (effects, slopes), gaps = on_scale(centred, centre, scale), centred[:, 0] - centred[:, 1]
    return np.asarray(np.divide(effects, gaps, out=slopes[:, 0].copy(), where=np.abs(effects) > 1e-8))


def _require_events(risks: Floats, rows: int, scale: str) -> None:
    """A logit stops just short of a risk of 0 or 1, and a ratio would be made of what is left."""
    none = _SLIVER_OF_AN_EVENT / rows
    if (risks < none).any() or (scale == "odds-ratio" and (risks > 1 - none).any()):
        which = "no events" if (risks < none).any() else "nothing but events"
        cause = f"an arm has {which}, so the mean outcomes have no {scale}"
        raise NotEstimableError(cause, "use --scale difference, which has an interval and a p-value even then")


def on_scale(centred: Floats, centre: float, scale: str) -> tuple[Floats, Floats]:
    """(contrasts, 2) arm means less `centre`, as effects (logs, for ratios) and the link's slope at each mean."""
    if scale == "difference":
        return centred[:, 0] - centred[:, 1], np.ones_like(centred)
    means = centred + centre
    tiny = 1e-9 * abs(centre)
    impossible = (means <= tiny) | ((means >= 1 - 1e-9) & (scale == "odds-ratio"))
    if impossible.any():
        mean = float(means[impossible][0])
        cause = f"an arm's mean outcome is {number(mean if abs(mean) > tiny else 0)}, so it has no {scale}"
        raise NotEstimableError(cause, "use --scale difference")
    spread = means * (1 - means) if scale == "odds-ratio" else means
    links = np.log(means / (1 - means) if scale == "odds-ratio" else means)
    return links[:, 0] - links[:, 1], 1 / spread
