"""The overlap and influence checks, as they apply to a difference-in-differences."""

from collections.abc import Iterator

import numpy as np

from causalcli.data.dataset import Dataset
from causalcli.designs.panel.did import DidFit
from causalcli.errors import NotEstimableError
from causalcli.gate.context import Context, about, unable
from causalcli.gate.thresholds import INFLUENTIAL_SHIFT, MAX_STRANDED, OUTSTANDING_ROW
from causalcli.inference.finding import Finding
from causalcli.results.refute import Check, Verdict
from causalcli.words import number, percent


def overlap(context: Context) -> Iterator[Check]:
    for part in context.parts:
        fit = part.fit
        assert isinstance(fit, DidFit)
        if not len(fit.panel.sample.covariates):
            yield about(part, None, "overlap", "skipped", "Needs terms to --adjust for.")
            continue
        found = f"{percent(fit.stranded)} of the treated have no like among their controls"
        verdict: Verdict = "fail" if fit.stranded > MAX_STRANDED else "pass"
        yield about(part, 0, "overlap", verdict, f"{found} (the limit is {MAX_STRANDED:.0%}).")


def influence(context: Context) -> Iterator[Check]:
    for part in context.parts:
        assert isinstance(part.fit, DidFit)
        if np.isnan(part.estimates.standard_errors[0]):
            kind = part.fit.clusters.label if part.fit.clusters else "row"
            yield unable(part, 0, "influence", f"The estimate rests on a single {kind}.")
        else:
            yield about(part, 0, "influence", *_without_the_most_influential(context, part))


def _without_the_most_influential(context: Context, part: Finding) -> tuple[Verdict, str]:
    fit = part.fit
    assert isinstance(fit, DidFit) and fit.influence is not None
    sizes, sample = np.abs(fit.influence.values[0]), fit.panel.sample
    largest, kind = int(sizes.argmax()), fit.clusters.label if fit.clusters else "row"
    if sizes[largest] <= OUTSTANDING_ROW * np.linalg.norm(np.delete(sizes, largest)):
        return "pass", f"No {kind} moves the estimate by half a standard error."
    own = (fit.clusters.codes if fit.clusters else np.arange(len(sample))) == largest
    named = context.locate(int(sample.positions[own][0]))
    if fit.clusters:
        named = f"the {kind} of {named}" if sample.clusters else f"{kind} {fit.panel.unit(largest)}"
    try:
        rest = part.method.find(Dataset.of(sample.take(np.flatnonzero(~own))), part.request).estimates
    except NotEstimableError:
        return "warn", f"Without {named} there is no estimate at all."
    before, after = part.estimates.values[0], rest.values[0]
    moved = f"Without {named} the estimate moves from {number(before, 3)} to {number(after, 3)}"
    if abs(after - before) <= max(INFLUENTIAL_SHIFT * rest.standard_errors[0], 1e-9 * abs(before)):
        return "pass", f"{moved}, within a standard error."
    return "warn", f"{moved}. Check it."
