"""The number of rows that gives a wanted power, by simulating at sizes that close in on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from causalcli.results.study import StudyCell

MOST_ROWS = 1_000_000

_NORMAL = NormalDist()
_LARGEST_STEP = 30.0


@dataclass(frozen=True)
class Search:
    power: float
    level: float
    runs: int
    step: int  # sizes are multiples of it, so that groups stay whole

    @property
    def critical(self) -> float:
        return _NORMAL.inv_cdf((1 + self.level) / 2)

    @property
    def signal(self) -> float:
        """The effect, in standard errors, that has the wanted power."""
        return self.critical + _NORMAL.inv_cdf(self.power)

    @property
    def precision(self) -> float:
        """The relative Monte Carlo error of a size, by the delta method: the signal grows as its square root."""
        of_power = math.sqrt(self.power * (1 - self.power) / self.runs)
        return 2 * of_power / _NORMAL.pdf(_NORMAL.inv_cdf(self.power)) / self.signal

    def size(self, score: Callable[[int], StudyCell], start: int, truth: float) -> int | None:
        """A size that has the power, just above one that has not. None if `MOST_ROWS` have not."""
        too_few, enough, tolerance = 0, None, max(min(self.precision, 0.1), 0.002)
        most = max(MOST_ROWS // self.step, 2) * self.step
        n = min(max(start // self.step, 2) * self.step, most)
        while True:
            cell = score(n)
            if cell.power >= self.power:
                enough = n
            else:
                too_few = n
                if enough is None and (n >= most or self._is_hopeless(cell, truth)):
                    return None
            gap = max(math.ceil(tolerance * n / self.step), 1) * self.step
            low, high = max(too_few + gap, 2 * self.step), most if enough is None else enough - gap
            if enough is not None and low > high:
                return enough
            guess = n * self._growth(cell, truth)
            if enough is not None and too_few:  # at least a fifth of the bracket goes, however poor the guess
                guess = min(max(guess, too_few + (enough - too_few) / 5), enough - (enough - too_few) / 5)
            n = min(max(round(float(f"{guess:.3g}") / self.step) * self.step, low), high)

    def _growth(self, cell: StudyCell, truth: float) -> float:
        """How many times more rows would have the power, were the estimates normal."""
        if cell.bias is None or not cell.mean_se:
            return 4.0 if cell.power < self.power else 0.25
        if 4 * (1 - self.level) < cell.power < 0.99:
            seen = self.critical + _NORMAL.inv_cdf(cell.power)
        else:
            seen = abs(truth + cell.bias) / cell.mean_se
        growth = min(max((self.signal / max(seen, 1e-3)) ** 2, 1 / _LARGEST_STEP), _LARGEST_STEP)
        if abs(cell.power - self.power) < 0.1:
            return growth
        return max(growth, 1.2) if cell.power < self.power else min(growth, 1 / 1.2)

    def _is_hopeless(self, cell: StudyCell, truth: float) -> bool:
        """Whether the effect, even with the help of any clear bias, would need far more than `MOST_ROWS`."""
        if cell.bias is None or cell.mean_se is None or cell.sd is None or cell.failures or cell.n < 1000:
            return False
        is_biased = abs(cell.bias) > 3 * cell.sd / math.sqrt(self.runs)
        largest = max(abs(truth), abs(truth + cell.bias) * is_biased)
        return cell.n * (self.signal * cell.mean_se) ** 2 > 2 * MOST_ROWS * largest**2
