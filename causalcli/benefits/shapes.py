"""The shapes that an effect may take along one variable, as tables over its bins, each with a prior chance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from causalcli.expressions.values import Floats, Integers

LINE = 0  # its place among the shapes

_BINS = 200
_KNOTS = np.linspace(0.05, 0.95, 11)
_FAR = 2.7  # standard deviations; past them all shapes but one are flat, so that a skewed variable cannot run away
_STEP, _STEP_CHANCE = 2.0, 0.2


@dataclass(frozen=True, eq=False)
class Shapes:
    """In order: the smooth ones, a step down at each cut, and a step up at each."""

    cuts: Floats  # (bins - 1,)
    smooth: Floats  # (bins, s), single precision
    log_prior: Floats  # (s + 2 (bins - 1),)

    @classmethod
    def learn(cls, values: Floats) -> "Shapes":
        """`values` are (n,), standardised, and not all the same."""
        ordered = np.sort(values)
        tops = np.unique(
            np.append(ordered[np.arange(_BINS) * len(ordered) // _BINS], ordered[ordered < ordered[-1]][-1])
        )
        tops = tops[tops < ordered[-1]]
        cuts = (tops + ordered[np.searchsorted(ordered, tops, side="right")]) / 2
        bins = np.searchsorted(cuts, ordered)
        families = _families(np.bincount(bins, ordered) / np.bincount(bins), np.quantile(ordered, _KNOTS))
        sizes = [*(len(tables) for _, tables in families), 2 * len(cuts)]
        chances = np.array([*(chance for chance, _ in families), _STEP_CHANCE])
        smooth: Any = np.ascontiguousarray(np.vstack([tables for _, tables in families]).T, dtype=np.float32)
        return cls(cuts, smooth, np.repeat(np.log(chances / chances.sum() / sizes), sizes))

    def bins(self, values: Floats) -> Integers:
        return np.searchsorted(self.cuts, values)

    def table(self, shape: int) -> Floats:
        """(bins,)."""
        if shape < self.smooth.shape[1]:
            return self.smooth[:, shape]
        is_up, cut = divmod(shape - self.smooth.shape[1], len(self.cuts))
        return np.asarray(_STEP * ((np.arange(len(self.cuts) + 1) > cut) == is_up), dtype=self.smooth.dtype)

    @cached_property
    def _squares(self) -> Floats:
        return self.smooth**2

    def sums(self, by_bin: Floats) -> Floats:
        """(k, shapes) from k columns' (k, bins) sums: each times each shape, and the last times each shape's square."""
        smooth, below = by_bin @ self.smooth, _STEP * np.cumsum(by_bin, axis=1)
        smooth[-1] = by_bin[-1] @ self._squares
        below[-1] *= _STEP
        return np.concatenate([smooth, below[:, :-1], below[:, -1:] - below[:, :-1]], axis=1)


def _families(centres: Floats, knots: Floats) -> list[tuple[float, Floats]]:
    """Each with its share of the prior. All shapes move by about 1 across a typical variable."""
    held = centres.clip(-_FAR, _FAR)
    lines = (0.3, np.array([held, centres]))
    if len(centres) == 2:
        return [lines]
    offsets = held - np.unique(knots)[:, None]
    sides, inner = np.vstack([offsets, -offsets]), held - np.unique(knots[1::2])[:, None]
    waves = [np.sin(speed * held + phase) for speed in (1, 1.5, 2, 2.6) for phase in np.arange(5) * np.pi / 5]
    return [
        lines,
        (0.15, np.vstack([2 * expit(sides / width) for width in (0.15, 0.45)])),
        (0.15, np.vstack([1.5 * np.maximum(sides, 0), np.logaddexp(0, 2 * sides)])),
        (0.08, np.vstack([2 * np.exp(-((inner / width) ** 2) / 2) for width in (0.5, 1)])),
        (0.06, np.vstack([inner**2 / 2, np.abs(inner)])),
        (0.06, np.array(waves)),
    ]
