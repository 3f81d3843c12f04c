"""Units in families, which share their distant causes and have near ones of their own.

Each unit still has the model's distribution, so averages are unbiased. A family lies within one batch, so the batches
stay independent, and their spread shows the true error.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np

from causalcli.expressions.values import Column, Floats, Labels
from causalcli.results.truth import Figure
from causalcli.simulation.batches import Batches, Name
from causalcli.simulation.condensing import work_of
from causalcli.simulation.model import Model
from causalcli.simulation.noise import BLOCK, Noise, Units

_SIZES, _TRIED = (32, 16, 8, 4), 16  # the smallest can at most double an error
_TOLERATED = 1.5  # times the error that independent units would give
_OWN_WORK = 150  # for each unit, as `work_of` counts it


@dataclass(frozen=True)
class Families:
    """By default, every unit stands alone."""

    size: int = 1
    distant: frozenset[str] = frozenset()  # drawn once for each family; with a variable come all of its causes
    read: frozenset[str] = frozenset()  # those of them that each unit needs a copy of


@dataclass(frozen=True)
class World:
    """Some units' values under one model."""

    values: dict[str, Column] = field(default_factory=dict)  # (units,)
    shared: dict[str, Column] = field(default_factory=dict)  # (families,)


class Kin:
    """The noise of some whole families. With `keep`, it is held to serve several interventions."""

    def __init__(self, families: Families, units: Units, *, keep: bool) -> None:
        self.families, size = families, families.size
        self.own = Noise(units, {} if keep else None)
        self.common = Noise(replace(units, start=units.start // size, count=units.count // size), {} if keep else None)

    def world(self, model: Model, only: set[str], known: World | None = None) -> World:
        """As `Model.evaluate`."""
        families, known = self.families, known or World()
        shared = model.evaluate(self.common, only & families.distant, known.shared)
        copies = {name: _repeated(shared[name], families.size) for name in only & families.read}
        return World(model.evaluate(self.own, only - families.distant, known.values | copies), shared)


def _repeated(column: Column, times: int) -> Column:
    return Labels(column.codes.repeat(times), column.levels) if isinstance(column, Labels) else column.repeat(times)


def families_for(
    model: Model,
    measured: Collection[str],
    batches: Batches,
    terms: Callable[[Families, Units], Mapping[Name, Sequence[Any]]],
    figure: Callable[[Name, Floats], Figure | None],
    negligible: float,
) -> Families:
    """The largest that leave every `figure` of the `terms` with a tolerable or `negligible` error; else the smallest.

    A trial on other units sets whole families against their eldest members, who are independent.
    """
    tried = _tried(model, measured)
    units = BLOCK * tried.size
    trial = Batches(batches.seed + 2**64, batches.length, units // batches.length, units)

    def with_eldest(units: Units) -> dict[tuple[Name, bool], Sequence[Any]]:
        whole, is_eldest = terms(tried, units), np.arange(units.count) % tried.size == 0
        eldest = {(name, True): [array * is_eldest for array in arrays] for name, arrays in whole.items()}
        return {**eldest, **{(name, False): arrays for name, arrays in whole.items()}}

    sums, size = trial.sums(with_eldest), float(_SIZES[0])
    for name in {name for name, _ in sums}:
        alone, together = figure(name, sums[name, True]), figure(name, sums[name, False])
        if alone is None or together is None:
            return replace(tried, size=_SIZES[-1])
        # Families of k add k - 1 times a fixed amount to the variance that independent units would give.
        independent = alone.mc_se**2 / tried.size
        added = (together.mc_se**2 - independent) / (tried.size - 1)
        allowed = max(_TOLERATED**2 * independent, negligible**2 * batches.count / trial.count)
        if added > 0:
            size = min(size, 1 + (allowed - independent) / added)
    return replace(tried, size=next((one for one in _SIZES if one <= size), _SIZES[-1]))


def _tried(model: Model, measured: Collection[str]) -> Families:
    """The variables that are fewest steps from the `measured` ones are each unit's own, as far as the work allows."""
    steps = dict.fromkeys(measured, 0)
    for name in reversed(list(model.inputs)):
        for cause in model.inputs[name]:
            steps[cause] = min(steps.get(cause, len(model.inputs)), steps[name] + 1)
    waiting = Counter(cause for causes in model.inputs.values() for cause in causes)  # for effects that are distant
    ready = [(steps[name], name) for name in model.inputs if not waiting[name]]
    heapify(ready)
    near, read, most_work = set(), set(measured), _OWN_WORK
    while ready:
        _, name = heappop(ready)
        if (work := work_of([model.equations[name]])) > most_work:
            continue
        most_work -= work
        near.add(name)
        read.update(model.inputs[name])
        for cause in model.inputs[name]:
            waiting[cause] -= 1
            if not waiting[cause]:
                heappush(ready, (steps[cause], cause))
    return Families(_TRIED, frozenset(model.inputs.keys() - near), frozenset(read - near))
