"""Monte Carlo figures from sums over independent batches of units, each with its error."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from causalcli.expressions.syntax import Call, walk
from causalcli.expressions.values import Floats
from causalcli.parallel import ordered_map
from causalcli.progress import tracked
from causalcli.results.truth import Figure
from causalcli.simulation.model import Model
from causalcli.simulation.noise import BLOCK, Units
from causalcli.simulation.sampler import DEFAULT_ROWS, chunk_size

UNITS = 2**20
_MOST_CELLS = 10_000_000
_LONGEST_RUN, _FEWEST_RUNS = 100_000, 32

Name = TypeVar("Name")


@dataclass(frozen=True)
class Batches:
    seed: int
    length: int
    count: int
    chunk: int

    def sums(self, terms: Callable[[Units], Mapping[Name, Sequence[Any]]]) -> dict[Name, Floats]:
        """`terms` gives k arrays of unit values under each name; the result has (k, batches) sums of them."""

        def of_chunk(start: int) -> tuple[int, dict[Name, Floats]]:
            units = Units(self.seed, start, min(self.chunk, self.count * self.length - start), self.length)
            cuts = np.maximum(np.arange(-(start % self.length), units.count, self.length), 0)
            return start // self.length, {
                name: np.array([np.add.reduceat(array, cuts, dtype=float) for array in arrays])
                for name, arrays in terms(units).items()
            }

        totals: dict[Name, Floats] = {}
        starts = range(0, self.count * self.length, self.chunk)
        for first, sums in tracked(ordered_map(of_chunk, starts), "finding the truth", len(starts)):
            for name, part in sums.items():
                totals.setdefault(name, np.zeros((len(part), self.count)))[:, first : first + part.shape[1]] += part
        return totals


def is_grouped(model: Model) -> bool:
    """Whether rows share draws or know their place."""
    calls = (node for one in model.spec.functions.values() for node in walk(one.root) if isinstance(node, Call))
    return any(call.function == "group" or "per" in dict(call.keywords) for call in calls)


def batches_for(model: Model, n: int | None = None) -> Batches:
    """Where rows are grouped, a batch is a whole data set of `n` rows."""
    length = min(n or model.spec.n or DEFAULT_ROWS, _LONGEST_RUN) if is_grouped(model) else 1024
    # Nothing is written, so there is memory for arrays long enough that threads seldom wait for Python's lock.
    chunk = max(chunk_size(model), min(_MOST_CELLS // len(model.equations) // BLOCK, 4) * BLOCK)
    return Batches(model.spec.seed or 0, length, max(math.ceil(UNITS / length), _FEWEST_RUNS), chunk)


def jackknifed(statistic: Callable[..., Any], sums: Floats, magnitude: float) -> Figure | None:
    """`statistic` of k sums, leaving out one batch at a time (Tukey 1958). None if it is undefined.

    Digits that are only rounding error in numbers of that `magnitude` are dropped, so an exact figure comes out exact.
    """
    total = sums.sum(axis=1)
    with np.errstate(all="ignore"):
        value, without = float(statistic(*total)), statistic(*(total[:, None] - sums))
    if not (math.isfinite(value) and np.isfinite(without).all()):
        return None
    error = math.sqrt(1 - 1 / len(without)) * math.hypot(*(without - without.mean()))
    digits = 12 - math.floor(math.log10(max(abs(value), magnitude) or 1))
    return Figure(round(value, digits) + 0.0, error if error > 10.0**-digits else 0.0)
