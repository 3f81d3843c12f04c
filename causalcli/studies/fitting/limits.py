"""The least and the most that a variable can be, as far as its values show."""

import math
from dataclasses import dataclass

import numpy as np

from causalcli.expressions.values import Floats, value_label

BY_CHANCE = 4.6  # rows: a sound model expects more than this beyond the furthest row 1 time in 100
_PILE = 5  # rows
_ROOM, _SIGNED_ROOM, _MOST_ROOM = 0.1, 0.25, 0.5  # of the observed range


@dataclass(frozen=True)
class Limits:
    low: float
    high: float

    def holding(self, function: str, drawn: Floats, *, has_floor: bool = False) -> str:
        """The function with each limit that it could pass. One that `has_floor` is known never to fall below zero."""
        # Draws too rare to be among these reach further, the more so the longer the tail.
        least, lower, upper, most = np.quantile(drawn, (0, 0.001, 0.999, 1))
        needs_low, needs_high = 2 * least - lower < self.low, 2 * most - upper > self.high
        # However rare, none may make an amount negative, or take a share past the whole.
        needs_low |= not has_floor and self.low >= 0 and least < most - least
        needs_high |= self.high in (0, 1, 100) and 2 * most - least > self.high
        low, high = value_label(self.low), value_label(self.high)
        if needs_high:
            return f"clip({function}, {low}, {high})" if needs_low else f"min({function}, {high})"
        return f"max({low}, {function})" if needs_low else function


def natural_limits(values: Floats) -> Limits:
    """An amount is never negative, a share never passes 1, and a percentage never passes 100."""
    low, high = values.min(), values.max()
    if low < 0:
        return Limits(-math.inf, 0 if high <= 0 else math.inf)
    return Limits(0, 1 if high <= 1 else 100 if 90 <= high <= 100 and low < 90 else math.inf)


def limits_of(values: Floats, drawn: Floats, *, whole: bool, effect: float | None) -> Limits:
    """`drawn` is from the best function with no limits. `effect` is how far the treatment could move a value.

    An amount that no treatment moves (None) keeps to its observed range. Any other variable gets room beyond an end,
    unless rows pile up on that end, or the data stop there when the function says that they would go on.
    """
    distinct, counts = np.unique(values, return_counts=True)
    least, most, natural = float(distinct[0]), float(distinct[-1]), natural_limits(values)
    is_signed = least < 0 and not whole
    if effect is None and not is_signed:
        return Limits(least, most)
    room = min((most - least) * (_SIGNED_ROOM if is_signed else _ROOM) + (effect or 0), (most - least) * _MOST_ROOM)
    unit = 1.0 if whole else 10.0 ** math.floor(math.log10(room / 10))
    low = max(_on_grid(math.ceil((least - room) / unit), unit), natural.low)
    high = min(_on_grid(math.floor((most + room) / unit), unit), natural.high)
    if least > 0:  # and so it stays, since others may take its logarithm
        low = max(low, math.ceil(least / 2) if whole else float(f"{least / 2:.1g}"))

    def is_firm(at_end: int, beside: int, beyond: float) -> bool:
        return at_end >= max(_PILE, beside) or (beyond * len(values) > BY_CHANCE and (whole or not effect))

    return Limits(
        least if is_firm(counts[0], counts[1], float(np.mean(drawn < least))) else low,
        most if is_firm(counts[-1], counts[-2], float(np.mean(drawn > most))) else high,
    )


def _on_grid(steps: int, unit: float) -> float:
    return float(f"{steps * unit:.15g}")
