"""Which terms matter, and which way: from shuffling each among rows that the learners did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.benefits.modifiers import Modifiers, Variable, name_of
from causalcli.benefits.signal import Signal
from causalcli.benefits.stack import Stack
from causalcli.expressions.values import Floats, Integers
from causalcli.parallel import ordered_map
from causalcli.results.estimate import Contrast
from causalcli.results.heterogeneity import Modifier

_SCREENED_ROWS, _JUDGED_ROWS = 1000, 50_000
_LEAST_SHARE, _MOST_TERMS, _LEAST_Z = 0.005, 10, 1.645
_CLEAR_END = 0.4  # of the other end's distance from the middle
_ONE_WAY = 0.7  # of all the change, net


@dataclass(frozen=True, eq=False)
class _Shuffled:
    moves: Floats  # (k, n) of the term's variables
    changes: Floats  # (n,) of the predicted effect
    size: float  # their mean square
    z_score: float  # of the loss that the shuffle adds


def important_terms(
    contrast: Contrast, modifiers: Modifiers, stack: Stack, signal: Signal, folds: Integers
) -> list[Modifier]:
    """Those whose shuffling makes the predictions clearly worse, and always the one that changes them most."""
    informative = np.flatnonzero(signal.weights > 0)

    def shuffled(places: list[int], most: int) -> _Shuffled:
        rows = informative[:most]
        own, before, fold_of = signal[rows], stack.held_out[rows], folds[rows]
        variables, after = own.variables.copy(), np.empty(len(rows))
        variables[places] = np.roll(variables[places], 1, axis=1)  # the rows are in a random order
        for fold in np.unique(fold_of):
            after[fold_of == fold] = stack.of_fold(fold, variables[:, fold_of == fold])
        losses = own.weights * ((own.values - after) ** 2 - (own.values - before) ** 2)
        size = float(np.mean((after - before) ** 2))
        return _Shuffled(variables[places] - own.variables[places], after - before, size, own.z_score(losses))

    places = modifiers.places
    sizes = {factor: shuffled(own, _SCREENED_ROWS).size for factor, own in places.items()}
    least = max(_LEAST_SHARE * sum(sizes.values()), 1e-18)
    leading = [one for one in sorted(sizes, key=lambda one: -sizes[one])[:_MOST_TERMS] if sizes[one] > least]
    judged = dict(zip(leading, ordered_map(lambda one: shuffled(places[one], _JUDGED_ROWS), leading), strict=True))
    sizes |= {factor: one.size for factor, one in judged.items()}
    return [
        Modifier(
            contrast,
            name_of(factor),
            sizes[factor] / sum(sizes.values()),
            _direction([modifiers.variables[index] for index in places[factor]], judged[factor]),
        )
        for place, factor in enumerate(sorted(leading, key=lambda one: -sizes[one]))
        if not place or judged[factor].z_score > _LEAST_Z
    ]


def _direction(variables: Sequence[Variable], shuffled: _Shuffled) -> str:
    signs, first = np.sign(shuffled.moves), variables[0]
    net = signs @ shuffled.changes
    if len(variables) > 1:
        means = net / np.maximum(np.abs(signs).sum(axis=1), 1)
        ends = {"highest": int(means.argmax()), "lowest": int(means.argmin())}
        # An end that is close to the middle is there by chance.
        gaps = {word: abs(means[place] - np.median(means)) for word, place in ends.items()}
        clear = (word for word in ends if gaps[word] >= _CLEAR_END * max(gaps.values()))
        return ", ".join(f"{word} for {variables[ends[word]].level}" for word in clear)
    if abs(net[0]) < _ONE_WAY * np.abs(shuffled.changes).sum():
        return "mixed"
    if first.level is not None:
        return f"higher for {first.level if net[0] > 0 else first.other}"
    return "rises" if net[0] > 0 else "falls"
