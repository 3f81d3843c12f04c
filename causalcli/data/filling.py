"""Blank covariates, where they only add precision: the missing-indicator method (Zhao and Ding 2024).

A number is filled with zero and flagged, and the flag's coefficient makes that choice immaterial. Text gets a level of
its own. Either is a function of what was known before assignment, so it biases no randomised comparison.
"""

from collections.abc import Callable, Mapping

import numpy as np

from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Column, Floats, Integers, Labels, Mask, any_missing
from causalcli.numerics.groups import Groups, KnownKeys, grouped, key_labels

BLANK = "(blank)"


def with_gaps_filled(
    factor: Factor,
    columns: Mapping[str, Column],
    positions: Integers,
    work_out: Callable[..., Floats | Groups],
    known: KnownKeys | None,
    *,
    as_text: bool = False,
) -> tuple[Floats | Groups, Floats, Mask]:
    """The factor, its indicator, and the rows that lack it. `work_out` gives it for rows that are complete."""
    blank = any_missing(columns, factor.columns)
    unflagged = np.broadcast_to(0.0, len(blank))
    if not blank.any():
        return work_out(columns, positions, known=known), unflagged, blank
    present = np.flatnonzero(~blank)
    found = work_out({name: columns[name][present] for name in factor.columns}, positions[present])
    group = known.grouped if known else grouped
    if isinstance(found, Groups) and (as_text or found.keys.dtype == object):
        levels = tuple(dict.fromkeys([*key_labels(found.keys), BLANK]))
        codes = np.full(len(blank), levels.index(BLANK))
        codes[present] = found.codes
        return group(Labels(codes, levels)), unflagged, blank
    numbers = np.zeros(len(blank))
    numbers[present] = found.keys[found.codes] if isinstance(found, Groups) else found
    return group(numbers) if isinstance(found, Groups) else numbers, blank.astype(float), blank
