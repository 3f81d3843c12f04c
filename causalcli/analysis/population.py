"""The flow of rows, the baseline characteristics and the weights of an analysis whose rows are held."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from causalcli.analysis.findings import Findings
from causalcli.analysis.prepared import Prepared
from causalcli.data.sample import Sample
from causalcli.expressions.syntax import Name
from causalcli.expressions.values import Column, Floats, Labels, Mask, is_missing
from causalcli.inference.fit import Request
from causalcli.numerics.groups import grouped, key_labels
from causalcli.results.estimate import Contrast
from causalcli.results.population import Baseline, Characteristic, Flow, Loss, Summary, Weights

Shared = TypeVar("Shared", Flow, Baseline)

MOST_LEVELS = 12


def flows(by_outcome: Sequence[Findings]) -> tuple[Flow, ...]:
    return _merged([_flow(findings.prepared) for findings in by_outcome])


def baselines(by_outcome: Sequence[Findings]) -> tuple[Baseline, ...]:
    """Of the columns that are adjusted for, as they were read."""
    found = (_baseline(one.prepared) for one in by_outcome if one.prepared.question.design.compares_rows)
    return _merged([one for one in found if one.characteristics or one.left_out])


def _merged(by_outcome: Sequence[Shared]) -> tuple[Shared, ...]:
    """Outcomes with the same figures share a record."""
    merged: dict[str, Shared] = {}
    for one in by_outcome:
        figures = repr(replace(one, outcomes=()))
        merged[figures] = replace(one, outcomes=merged[figures].outcomes + one.outcomes) if figures in merged else one
    return tuple(merged.values())


def _arms(sample: Sample) -> dict[str, Mask]:
    return {arm: sample.received == index for index, arm in enumerate(sample.treatment.arms or ())}


def _flow(prepared: Prepared) -> Flow:
    roles, tally, extract, sample = prepared.question.roles, prepared.encoding.tally, prepared.extract, prepared.sample
    undecided = tally.read - tally.excluded - len(extract.positions)
    lost = [Loss("excluded by the filter", tally.excluded), Loss("missing a column of the filter", undecided)]
    unexplained = ~np.isin(extract.positions, sample.positions)
    for name in dict.fromkeys((*roles.treatment.columns, *roles.outcome.columns, *tally.missing)):
        if tally.missing.get(name) and name in extract.columns:
            blank = unexplained & is_missing(extract.columns[name])
            lost.append(Loss(f"missing {name}", int(blank.sum()), name))
            unexplained &= ~blank
    lost.append(Loss("of weight zero" if tally.weightless else "left out", int(unexplained.sum())))
    arms = _arms(sample) if prepared.question.design.compares_rows else {}
    sizes = {arm: int(members.sum()) for arm, members in arms.items()}
    return Flow((roles.outcome.label,), tally.read, tuple(one for one in lost if one.rows), len(sample), sizes)


def _baseline(prepared: Prepared) -> Baseline:
    roles, sample = prepared.question.roles, prepared.sample
    factors, arms = [factor for term in roles.adjust for factor in term.factors], _arms(sample)
    categories = {one.columns[0] for one in factors if one.category and isinstance(one.expression.root, Name)}
    characteristics, left_out = [], []
    for name in dict.fromkeys(column for factor in factors for column in factor.columns):
        if name not in prepared.extract.columns:
            continue
        parts = _parts(prepared.extract.at(name, sample.positions), is_category=name in categories)
        if not parts:
            left_out.append(name)
        for level, values in parts:
            by_arm = {arm: _summary(values[members], is_level=level is not None) for arm, members in arms.items()}
            overall, difference = _summary(values, is_level=level is not None), _difference(by_arm, sample)
            characteristics.append(Characteristic(name, level, overall, by_arm, difference))
    sizes = {arm: int(members.sum()) for arm, members in arms.items()}
    return Baseline((roles.outcome.label,), len(sample), sizes, tuple(characteristics), tuple(left_out))


def _parts(column: Column, *, is_category: bool) -> list[tuple[str | None, Floats]]:
    """The numbers, or for each level whether a row is in it. NaN is a gap. Empty if there are too many levels."""
    blank = is_missing(column)
    gaps: list[tuple[str | None, Floats]] = [("(missing)", blank.astype(float))] if blank.any() else []
    if not isinstance(column, Labels) and not is_category:
        return [("1" if np.isin(column[~blank], (0, 1)).all() else None, column), *gaps]
    groups = grouped(column[np.flatnonzero(~blank)])
    if len(groups.keys) > MOST_LEVELS:
        return []
    codes = np.full(len(blank), -1)
    codes[~blank] = groups.codes
    return [
        *((level, np.where(blank, np.nan, codes == code)) for code, level in enumerate(key_labels(groups.keys))),
        *gaps,
    ]


def _summary(values: Floats, *, is_level: bool) -> Summary:
    seen = values[~np.isnan(values)]
    mean = float(seen.mean()) if len(seen) else np.nan
    if is_level:
        return Summary(mean, count=int(seen.sum()))
    return Summary(mean, float(seen.std(ddof=1)) if len(seen) > 1 else np.nan)


def _difference(by_arm: dict[str, Summary], sample: Sample) -> float | None:
    """Over the root mean of the two arms' variances (Austin 2009)."""
    found = []
    for contrast in sample.treatment.contrasts if by_arm else ():
        first, second = (by_arm[arm] for arm in contrast or ())
        variance = sum(one.mean * (1 - one.mean) if one.sd is None else one.sd**2 for one in (first, second)) / 2
        if variance > 0:
            found.append((first.mean - second.mean) / variance**0.5)
    return max(found, key=abs, default=None)


def weight_summaries(by_outcome: Sequence[Findings]) -> Iterator[Weights]:
    for findings in by_outcome:
        sample, compares = findings.prepared.sample, findings.prepared.question.design.compares_rows
        if sample.weights is not None:
            request = replace(findings.judged[0].request, group=None)
            arms: list[tuple[str | None, Mask | slice]] = [*_arms(sample).items()] if compares else []
            for arm, rows in arms or [(None, slice(None))]:
                yield replace(_weights(request, None, arm, sample.weights[rows]), method=None)
        for finding in findings.judged:
            if (weights := finding.design.row_weights(finding)) is not None:
                members = _arms(finding.sample)
                for contrast, signed in zip(finding.sample.treatment.contrasts, weights, strict=True):
                    yield from (
                        _weights(finding.request, contrast, one, np.abs(signed[members[one]])) for one in contrast or ()
                    )


def _weights(request: Request, contrast: Contrast, arm: str | None, weights: Floats) -> Weights:
    scaled = weights / weights.mean()
    least, median, high, most = np.quantile(scaled, [0, 0.5, 0.99, 1]).tolist()
    effective = float(len(scaled) ** 2 / (scaled @ scaled))
    labels = request.outcome, request.method.name, contrast, request.group, arm
    return Weights(*labels, len(scaled), effective, least, median, high, most)
