"""A p-value for did when one unit alone is treated: its effect's rank among those of controls given the same start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from causalcli.data.sample import Sample
from causalcli.designs.panel.layout import Panel
from causalcli.errors import NotEstimableError
from causalcli.inference.permutation import MAX_PLACEBOS, rank_among
from causalcli.progress import tracked

_FEWEST_PLACEBOS = 99
_REFITTED_ROWS = 20_000_000  # over all placebos


def placebo_test(panel: Panel, effect: float, effect_in: Callable[[Sample], float], seed: int) -> tuple[float, int]:
    """The p-value, and the number of units that it is over. The treated unit is no control for a placebo."""
    rows = np.flatnonzero(panel.unit_of > 0)
    controls, units, is_after = panel.sample.take(rows), panel.unit_of[rows], panel.period_of[rows] >= panel.starts[0]
    columns = {name: column for name, column in controls.columns.items() if name != "first_treated"}
    treated_arm = controls.treatment.pairs[0][0]
    count = min(MAX_PLACEBOS, max(_FEWEST_PLACEBOS, _REFITTED_ROWS // len(panel.sample)))
    chosen = np.random.default_rng(seed).permutation(np.unique(units))[:count]
    sizes = []
    for unit in tracked(chosen, "permutation test", len(chosen)):
        received = np.where(is_after & (units == unit), treated_arm, controls.received)
        try:
            sizes.append(abs(effect_in(replace(controls, received=received, columns=columns))))
        except NotEstimableError:  # it is not seen on both sides of the start
            continue
    compared = 1 + len(sizes)
    return rank_among(abs(effect), sizes) / compared, compared
