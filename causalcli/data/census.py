"""One pass over the rows that counts what lies where: in each arm, in each cluster and in each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.data.category import arm_totals
from causalcli.data.sample import Sample
from causalcli.expressions.values import Floats, Integers
from causalcli.numerics.blocks import Blocks
from causalcli.numerics.chunks import by_chunk
from causalcli.numerics.level_sums import LevelSums

_GLANCE_ROWS = 1000

# A usual treatment, and the one cluster that departs from it. None is any.
_Lone = tuple[float | None, int | None]


@dataclass(frozen=True, eq=False)
class ClusterCensus:
    sizes: Floats  # (clusters,) the total weight of each
    by_arm: Sequence[int]  # how many clusters each arm is found in; empty for a dose
    has_lone: bool  # the treatment is the same everywhere but in one cluster


@dataclass(frozen=True, eq=False)
class Census:
    rows: list[int]  # in each arm; empty for a dose, as are the next two
    weights: list[float]
    events: list[int]  # also empty unless the outcome is 0/1
    outcome_mean: float
    outcome_sd: float
    by_level: Floats | None  # `arm_totals` of the absorbed category
    clusters: ClusterCensus | None


def take_census(samples: Blocks[Sample], rows: int) -> Census:
    example = samples.example
    arms, count = len(example.treatment.arms or ()), example.cluster_count or 0
    by_arm, sums, by_level = np.zeros((3, arms)), np.zeros(3), None
    sizes, found = None, np.zeros((arms, count), dtype=bool)
    lone: set[_Lone] = {(None, None)}
    for part in samples.map(_Part):
        by_arm, sums = by_arm + part.by_arm, sums + part.sums
        by_level = part.by_level.added_to(by_level) if part.by_level else None
        if count:
            sizes, lone = part.sizes.added_to(sizes), _in_common(lone, part.lone)
            found[:, part.sizes.present] |= part.found
    clusters = None if sizes is None else ClusterCensus(sizes[0], found.sum(axis=1).tolist(), bool(lone))
    mean, square = sums[1:] / sums[0]
    return Census(
        rows=[round(one) for one in by_arm[0]],
        weights=by_arm[1].tolist(),
        events=[round(one) for one in by_arm[2]] if example.binary_outcome else [],
        outcome_mean=float(example.outcome_centre + mean),
        outcome_sd=float(np.sqrt(max(square - mean**2, 0) * rows / max(rows - 1, 1))),
        by_level=by_level,
        clusters=clusters,
    )


class _Part:
    """What one block adds."""

    def __init__(self, sample: Sample) -> None:
        arms = len(sample.treatment.arms or ())
        self.sums, self.by_arm = np.zeros(3), np.zeros((3, arms))
        for sums, by_arm in by_chunk(lambda rows: _row_totals(sample, rows), len(sample)):
            self.sums, self.by_arm = self.sums + sums, self.by_arm + by_arm
        self.by_level = arm_totals(sample) if arms and sample.category else None
        if sample.clusters is None:
            return
        present, places = sample.clusters.present()
        self.sizes = LevelSums(present, places.totals(sample.weights)[None], sample.clusters.count)
        count = places.count
        found = np.zeros(arms * count, dtype=bool)

        def mark(rows: slice) -> None:
            found[sample.received[rows].astype(np.int64) * count + places.codes[rows]] = True

        if arms:
            by_chunk(mark, len(sample))
        self.found = found.reshape(arms, count)
        self.lone = _lone_clusters(sample.received, sample.clusters.codes)


def _row_totals(sample: Sample, rows: slice) -> tuple[Floats, Floats]:
    """The weights times the centred outcome to the powers 0, 1 and 2; and each arm's rows, weight and events."""
    outcome, arms = sample.outcome[rows], len(sample.treatment.arms or ())
    weights = np.ones(len(outcome)) if sample.weights is None else sample.weights[rows]
    copies, centred = None if sample.copies is None else sample.copies[rows], outcome - sample.outcome_centre
    with np.errstate(over="ignore", invalid="ignore"):  # least squares refuses such numbers, and says why
        sums = np.array([weights.sum(), weights @ centred, weights @ (centred * centred)])
    by_arm = np.zeros((3, arms))
    if arms:
        arm = sample.received[rows].astype(np.int64)
        by_arm[0] = np.bincount(arm, copies, arms)
        by_arm[1] = by_arm[0] if sample.weights is None else np.bincount(arm, weights, arms)
        if sample.binary_outcome:
            by_arm[2] = np.bincount(arm, outcome if copies is None else outcome * copies, arms)
    return sums, by_arm


def _lone_clusters(received: Floats, codes: Integers) -> set[_Lone]:
    """Each way that it could be so. The first row either has the usual treatment, or is in the lone cluster."""
    if not len(codes):
        return {(None, None)}
    stride = len(codes) // _GLANCE_ROWS
    if stride > 1 and not _lone_clusters(received[::stride], codes[::stride]):
        return set()
    usual, cluster = float(received[0]), int(codes[0])
    departing, elsewhere = codes[received != usual], received[codes != cluster]
    ways: set[_Lone] = set()
    if (departing == departing[:1]).all():
        ways.add((usual, int(departing[0]) if len(departing) else None))
    if (elsewhere == elsewhere[:1]).all():
        ways.add((float(elsewhere[0]) if len(elsewhere) else None, cluster))
    return ways


def _in_common(first: set[_Lone], second: set[_Lone]) -> set[_Lone]:
    return {
        (one[0] if other[0] is None else other[0], one[1] if other[1] is None else other[1])
        for one in first
        for other in second
        if all(None in pair or pair[0] == pair[1] for pair in zip(one, other, strict=True))
    }
