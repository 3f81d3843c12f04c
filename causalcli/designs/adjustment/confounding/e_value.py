"""The E-value (VanderWeele and Ding 2017)."""

import math

from causalcli.results.estimate import Effect

_LOG_RISK_RATIO_PER_SD = 0.91  # their approximation for a continuous outcome


def e_values(
    effect: Effect, binary_outcome: bool, outcome_mean: float, outcome_sd: float
) -> tuple[float | None, float | None]:
    """The least risk ratio that a confounder needs with both treatment and outcome to explain the effect away.

    The first is for the estimate, and the second for the limit of its interval that is nearer no effect.
    """
    log_ratio = _log_risk_ratio(effect, binary_outcome, outcome_mean, outcome_sd)
    if log_ratio is None or abs(log_ratio) > 300:
        return None, None
    if math.isnan(effect.ci_low):
        return _e_value(log_ratio), None
    if effect.ci_low <= effect.null_value <= effect.ci_high:
        return _e_value(log_ratio), 1.0
    limit = effect.ci_low if effect.estimate > effect.null_value else effect.ci_high
    return _e_value(log_ratio), _e_value(log_ratio * effect.distance(limit) / effect.distance(effect.estimate))


def _log_risk_ratio(effect: Effect, binary_outcome: bool, outcome_mean: float, outcome_sd: float) -> float | None:
    if effect.scale in ("ratio", "lift"):
        log_ratio = effect.distance(effect.estimate)
    elif binary_outcome and (effect.arm_means or effect.scale == "difference"):
        first, second = _risks(effect, outcome_mean)
        if min(first, second) <= 0:
            return None
        log_ratio = math.log(first / second)
    elif binary_outcome:
        log_ratio = math.log(effect.estimate) / (2 if outcome_mean > 0.15 else 1)
    else:
        log_ratio = _LOG_RISK_RATIO_PER_SD * effect.estimate / outcome_sd
    return log_ratio


def _risks(effect: Effect, outcome_mean: float) -> tuple[float, float]:
    if not effect.arm_means or not effect.contrast:
        return outcome_mean + effect.estimate, outcome_mean
    first, second = effect.contrast
    if not (effect.means_extrapolated and effect.supported and effect.rows and effect.events):
        return effect.arm_means[first], effect.arm_means[second]
    # The effect is for the rows where the arms overlap, which are most like those of the smaller arm.
    smaller = first if effect.rows[first] <= effect.rows[second] else second
    risk = effect.events[smaller] / effect.rows[smaller]
    return (risk, risk - effect.estimate) if smaller == first else (risk + effect.estimate, risk)


def _e_value(log_ratio: float) -> float:
    risk_ratio = math.exp(abs(log_ratio))
    return risk_ratio + math.sqrt(risk_ratio * (risk_ratio - 1))
