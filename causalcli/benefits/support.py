"""Where an arm is absent, so that no effect can be reported, and where it is so rare that the effect is doubtful."""

from collections.abc import Iterator

import numpy as np

from causalcli.benefits.modifiers import Modifiers
from causalcli.benefits.signal import Signal
from causalcli.benefits.trees import Condition, Rule, grown, meets, node_rules
from causalcli.expressions.values import Floats, Mask
from causalcli.gate.thresholds import RARE_CHANCE
from causalcli.numerics.groups import few_values

_EXPECTED_AT_EDGE = 15  # rows of the arm that its neighbours would lead one to expect, past its last
_EXPECTED_IF_RARE = 3  # rows that even a rare arm would have in a region
_MOST_HEAPS, _LEAST_HEAP = 3, 10


def heaped_doses(doses: Floats) -> list[float]:
    """The few that are common enough for some region to have no other."""
    values, counts = np.unique(doses, return_counts=True)
    return [
        float(values[one]) for one in np.argsort(-counts, kind="stable")[:_MOST_HEAPS] if counts[one] >= _LEAST_HEAP
    ]


def absences(modifiers: Modifiers, given: Mask) -> list[Rule]:
    """Regions of the raw variables that have none of the rows that were `given` an arm, and not by mere chance."""
    found, covered = [], np.zeros(len(given), dtype=bool)
    for rule in (*_of_one_variable(modifiers.raw, given), *_of_several(modifiers, given)):
        inside = meets(rule, modifiers.raw)
        if (inside & ~covered).any() and not (inside & given).any():
            found.append(rule)
            covered |= inside
    return found


def _of_one_variable(raw: Floats, given: Mask) -> Iterator[Rule]:
    """A label, or the stretch past the arm's last row if it stops there abruptly."""
    for index, values in enumerate(raw):
        low, high, has_two = values[given].min(), values[given].max(), few_values(values, 2) is not None
        for above, beyond in ((True, values > high), (False, values < low)):
            count = int(beyond.sum())
            if not count:
                continue
            distances = (high - values if above else values - low)[~beyond]
            reach = np.partition(distances, min(count, len(distances)) - 1)[min(count, len(distances)) - 1]
            if has_two or count * given[~beyond][distances <= reach].mean() >= _EXPECTED_AT_EDGE:
                yield (Condition(index, above, float(high if above else values[beyond].max())),)


def rarities(modifiers: Modifiers, given: Mask) -> list[Rule]:
    """Regions of the raw variables in which almost no rows were `given` an arm."""
    return [modifiers.exact(rule) for rule, share in _large_regions(modifiers, given) if share < _rare_share(given)]


def _rare_share(given: Mask) -> float:
    return min(RARE_CHANCE, float(given.mean()) / 10)


def _of_several(modifiers: Modifiers, given: Mask) -> Iterator[Rule]:
    for rule, share in _large_regions(modifiers, given):
        if not share:
            rounded = modifiers.readable(rule)
            yield modifiers.exact(rule) if (meets(rounded, modifiers.raw) & given).any() else rounded


def _large_regions(modifiers: Modifiers, given: Mask) -> Iterator[tuple[Rule, float]]:
    """The nodes of a tree for the arm that are too large to lack it by chance, with its share of each."""
    fewest = _EXPECTED_IF_RARE / _rare_share(given)
    if len(given) < 2 * fewest:
        return
    ones = np.ones(len(given))
    rows = Signal(modifiers.standardiser(modifiers.raw), given.astype(float), ones, np.arange(len(given)), ones)
    for rule in node_rules(grown(rows, 1, num_leaves=31, bin_construct_sample_cnt=len(given))):
        inside = meets(rule, rows.variables)
        if inside.sum() >= fewest:
            yield rule, float(given[inside].mean())
