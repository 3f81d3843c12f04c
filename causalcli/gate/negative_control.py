"""Does the same analysis find an effect on an outcome that the treatment cannot affect?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalcli.data.coding import Coder
from causalcli.data.dataset import Dataset
from causalcli.data.extract import Extract
from causalcli.data.magnitudes import require_usable_size
from causalcli.data.rows import factor_values
from causalcli.data.sample import Sample
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Labels, any_missing
from causalcli.gate.context import Context, PendingTest, about, effect_unit, unable
from causalcli.inference.finding import Finding
from causalcli.inference.multiplicity import bonferroni
from causalcli.models.linear import Regression
from causalcli.numerics.groups import Groups, key_labels
from causalcli.numerics.variance import two_sided_p
from causalcli.results.estimate import Effect
from causalcli.results.refute import Check
from causalcli.words import listed, number

NAME = "negative-control"


def run(context: Context) -> Iterator[Check | PendingTest]:
    prepared = context.prepared
    controls, roles = prepared.question.negative_controls, prepared.question.roles
    if not controls:
        yield Check(NAME, "skipped", "Needs --negative-control.")
        return
    for control in controls:
        if set(control.columns) <= {*roles.conditioned_on, *roles.treatment.columns} or control == roles.outcome:
            raise InputError(
                f"the negative control {control.label} has another part in the analysis", "give it only one"
            )
    for part in context.parts:
        found = [_effects(part, _with_control(part.sample, control, prepared.extract), control) for control in controls]
        for contrast, effects in zip(part.headline, zip(*found, strict=True), strict=True):
            yield _trial(part, contrast, effects, context.gate.tolerance)


def _with_control(sample: Sample, control: Factor, extract: Extract) -> Sample:
    """The rows that have the control, with it as their outcome."""
    columns = {name: extract.at(name, sample.positions) for name in control.columns}
    present = np.flatnonzero(~any_missing(columns, control.columns))
    values = factor_values(control, {name: one[present] for name, one in columns.items()}, sample.positions[present])
    if isinstance(values, Groups):
        coder = Coder(control, values.keys, Labels(np.arange(len(values.keys)), key_labels(values.keys)).as_numbers())
        coder.require_number("a negative control")
        values = coder.numbers(values)
    require_usable_size(control.label, float(values.min(initial=0)), float(values.max(initial=0)))
    if not len(values) or np.ptp(values) == 0:
        raise NotEstimableError(f"the negative control {control.label} does not vary", "use another column")
    return (sample if len(present) == len(sample) else sample.take(present)).with_outcome(values)


def _effects(part: Finding, sample: Sample, control: Factor) -> list[tuple[str, Effect, float]]:
    """For each contrast: the control's name, the effect on it, and that effect in its standard deviations."""
    name = f"{control.label} (in {len(sample):,} rows)" if len(sample) < len(part.sample) else control.label
    request = part.method.difference_request(part.request)
    found = request.method.find(Dataset.of(sample), request)
    unit = effect_unit(sample, sample.outcome)
    if found.clusters is not None:  # the method follows units over time, which a plain regression would not
        return [(name, one, abs(one.estimate) / unit) for one in map(found.plain_effects.__getitem__, found.headline)]
    # A robust error collapses when an arm happens to have no events, so the plain one must agree.
    regression = Regression(replace(sample.plain(), clusters=None))
    plain = regression.fit()
    variances = (
        (plain.directions * plain.contrasts).sum(axis=1) * plain.residual_squares / regression.counts(plain).degrees
    )
    errors = dict(zip(sample.treatment.contrasts, np.sqrt(variances), strict=True))
    effects = [
        one
        if one.p_value is None
        else replace(one, p_value=max(one.p_value, two_sided_p(one.estimate, errors[one.contrast], np.inf)))
        for one in map(found.plain_effects.__getitem__, found.headline)
    ]
    return [(name, effect, abs(effect.estimate) / unit) for effect in effects]


def _trial(
    part: Finding, contrast: int, found: tuple[tuple[str, Effect, float], ...], tolerance: float
) -> Check | PendingTest:
    tested = [
        (size <= tolerance, effect.p_value, name, effect) for name, effect, size in found if effect.p_value is not None
    ]
    if not tested:
        return unable(part, contrast, NAME, "There are too few rows or clusters for a valid standard error.")
    small, p_value, name, effect = min(tested, key=lambda one: one[:2])
    message = (
        f"The analysis finds an effect of {number(effect.estimate, 3)} on {name}, which the treatment cannot affect. "
        "Something that confounds it is not adjusted for."
    )
    effects = listed(f"{number(effect.estimate, 2)} on {name}" for name, effect, _ in found)
    check = about(part, contrast, NAME, "fail", message, bonferroni(p_value, len(tested)))
    return PendingTest(check, f"It finds an effect of {effects}, where the truth is 0.", not small)
