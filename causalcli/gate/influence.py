"""Does the conclusion rest on a few rows?"""

from collections.abc import Iterator

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers
from causalcli.gate.context import Context, about
from causalcli.gate.thresholds import INFLUENTIAL_SHIFT, MOST_INFLUENTIAL_ROWS, OUTSTANDING_ROW
from causalcli.inference.finding import Finding
from causalcli.results.refute import Check
from causalcli.words import listed, number


def run(context: Context) -> Iterator[Check]:
    for part in context.parts:
        # Classical influence values spread the residuals evenly, and errors from sums alone are made without any.
        needs_refit = part.estimates.errors == "classical" or part.fit.influence is None
        influence = (part.request.fit(part.data, "hc1") if needs_refit else part.fit).influence
        if influence is None or not np.isfinite(influence.values[list(part.headline)]).all():
            raise NotEstimableError(f"{part.method.name} does not say how much each row counts", "try another method")
        for contrast in part.headline:
            yield _judged(context, part, contrast, _outstanding(influence.values[contrast]))


def _outstanding(influence: Floats) -> Integers:
    """The rows that each move the estimate by over half the standard error that the rest would give."""
    count = int(np.clip(len(influence) // 25, 1, MOST_INFLUENTIAL_ROWS))
    sizes = np.abs(influence)
    order = np.argpartition(sizes, -count)
    largest = order[-count:]
    return np.sort(largest[sizes[largest] > OUTSTANDING_ROW * np.linalg.norm(sizes[order[:-count]])])


def _judged(context: Context, part: Finding, contrast: int, rows: Integers) -> Check:
    if not len(rows):
        return about(part, contrast, "influence", "pass", "No row moves the estimate by half a standard error.")
    sample, before = part.sample, part.effects[contrast].estimate
    named = listed(context.locate(int(row)) for row in np.unique(sample.positions[rows]))
    why = ""
    try:
        rest = part.method.find(Dataset.of(sample.take(np.delete(np.arange(len(sample)), rows))), part.request)
    except NotEstimableError as refusal:
        rest, why = None, f": {refusal.cause}"
    if rest is None or part.estimates.keys[contrast] not in rest.estimates.keys:
        return about(part, contrast, "influence", "warn", f"Without {named} there is no estimate at all{why}.")
    index = rest.estimates.keys.index(part.estimates.keys[contrast])
    after = part.request.reported(rest.plain_effects[index]).estimate
    moved = f"Without {named} the estimate moves from {number(before, 3)} to {number(after, 3)}"
    shift = abs(rest.estimates.values[index] - part.estimates.values[contrast])
    error = rest.estimates.standard_errors[index]
    if np.isnan(error):
        return about(part, contrast, "influence", "warn", f"{moved}, and there is no valid error to judge that by.")
    if shift > max(INFLUENTIAL_SHIFT * error, 1e-9 * abs(part.estimates.values[contrast])):
        return about(part, contrast, "influence", "warn", f"{moved}. Check {'them' if len(rows) > 1 else 'it'}.")
    return about(part, contrast, "influence", "pass", f"{moved}, within a standard error.")
