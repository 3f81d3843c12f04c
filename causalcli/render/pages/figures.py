"""How estimates and their labels are written."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal

from causalcli.results.estimate import Contrast, Coordinates, Effect, EstimateResult
from causalcli.words import number

Written = Callable[[float | None], str]


def decimals_for(pairs: Iterable[tuple[float, float]]) -> int | None:
    """Enough for two digits of the smallest error, given estimates and their errors. None if no error is of use."""
    errors = [error for estimate, error in pairs if 1e-9 * abs(estimate) < error < math.inf]
    return max(1 - math.floor(math.log10(min(errors))), 0) if errors else None


def figure_format(effects: Iterable[Effect]) -> Written:
    """With one number of decimals for them all."""
    effects = list(effects)
    decimals = decimals_for((effect.estimate, effect.se) for effect in effects)

    def written(value: float | None) -> str:
        if value is None or decimals is None or decimals > 6 or not abs(value) < 1e12:
            return number(value)
        return f"{value:z.{decimals}f}"

    def as_percentage(value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return number(value)
        return f"{value:z,.{min(max((decimals or 0) - 2, 1), 4)}%}"

    return as_percentage if effects and all(effect.scale == "lift" for effect in effects) else written


def figure_formats(result: EstimateResult) -> dict[str, Written]:
    """By outcome, since each has units of its own."""
    effects = [*result.naive, *result.estimates]
    return {
        one.outcome: figure_format(effect for effect in effects if effect.outcome == one.outcome)
        for one in result.outcomes
    }


def in_hundredths(written: Callable[[float], str], value: float) -> str:
    """With the digits that the tables show: 0.291 is 29.1."""
    return f"{Decimal(written(value).replace(',', '')).scaleb(2):,f}" if math.isfinite(value) else number(value)


def interval_text(effect: Effect, written: Written) -> str:
    if math.isnan(effect.se):
        return "n/a"
    return " and ".join(f"[{written(low)}, {written(high)}]" for low, high in effect.pieces) or "empty"


def explained(treatment: str, outcome: str, of_weights: bool) -> str:
    """What a robustness value is a share of."""
    if of_weights:
        return f"of the remaining variance of {outcome}, and as much of that of the weights that balance {treatment},"
    return f"of the remaining variance of both {treatment} and {outcome}"


def contrast_text(contrast: Contrast) -> str:
    return "per unit" if contrast is None else f"{contrast[0]} vs {contrast[1]}"


def coordinate_text(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def coordinates_text(coordinates: Coordinates) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {coordinate_text(value)}" for name, value in coordinates)


def analysis_name(effect: Effect) -> str:
    is_plain = effect.is_naive or effect.is_one_slope or effect.estimand in ("variance-weighted", "conditional")
    name = effect.method if is_plain else f"{effect.method} {effect.estimand}"
    return f"{name}, complete cases" if effect.is_of_complete_cases else name
