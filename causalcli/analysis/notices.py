"""What to warn of in any design's analysis of one outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from causalcli.analysis.dropped_rows import population_changes
from causalcli.analysis.findings import Findings, in_subgroup
from causalcli.analysis.outcome_faults import naming_the_event, outcome_codes
from causalcli.data.encoding import Encoding
from causalcli.expressions.syntax import Call, Chain, Node, Number, walk
from causalcli.expressions.values import value_label
from causalcli.inference.finding import Finding
from causalcli.inference.shifts import shifts_between
from causalcli.numerics.groups import FEW_VALUES
from causalcli.question.formulas import as_typed
from causalcli.question.question import Question
from causalcli.results.base import Notice
from causalcli.words import counted, listed, number


def notices_of(findings: Findings) -> Iterator[Notice]:
    question, encoding = findings.prepared.question, findings.prepared.encoding
    for design in dict.fromkeys(finding.design for finding in findings.shown):
        yield from design.notices(findings)
    yield from _about_rows(encoding)
    yield from population_changes(findings)
    yield from _about_outcome(encoding)
    if encoding.treatment.arms is None:
        yield from _about_dose(encoding)
    yield from _about_graph(question)
    yield from findings.notices
    if findings.prepared.repair:
        yield from findings.prepared.repair.notices(findings.judged)
    yield from findings.recognised.notices if findings.recognised else ()
    for finding in findings.shown:
        for notice in (*finding.notices, *finding.design.finding_notices(finding)):
            yield replace(notice, message=in_subgroup(question.roles, finding.request.group) + notice.message)
    for group in findings.prepared.subgroups:
        if found := _disagreement([finding for finding in findings.judged if finding.request.group == group]):
            yield Notice("methods-disagree", in_subgroup(question.roles, group) + found)


def _about_rows(encoding: Encoding) -> Iterator[Notice]:
    roles = encoding.roles
    if encoding.tally.weightless:
        yield Notice(
            "zero-weight", f"left out {counted(encoding.tally.weightless, 'row')} of weight zero.", threat=False
        )
    if roles.where and encoding.tally.excluded and set(roles.where.columns) & set(roles.outcome.columns):
        message = f"--where chooses rows by the outcome, {roles.outcome.label}, which biases the comparison of the rest"
        yield Notice("chosen-by-outcome", f"{message} whenever the treatment affects who is chosen.")


def _about_outcome(encoding: Encoding) -> Iterator[Notice]:
    outcome = encoding.roles.outcome
    if not encoding.binary_outcome and any(map(_is_shifted_log, walk(outcome.expression.root))):  # Chen and Roth (2024)
        message = (
            f"the effect on {outcome.label} depends on the units of {listed(outcome.columns)}, and is no percentage or "
            "elasticity where values are near zero. For one that is, use --method poisson on the outcome itself."
        )
        yield Notice("unit-dependent-outcome", message)
    if (codes := outcome_codes(encoding)) == ("1", "2"):
        message = f"{outcome.label} is 1 or 2, so this is the effect on the chance of 2. To say which is the event, use"
        yield Notice("outcome-codes", f"{message} {naming_the_event(encoding, codes)}.", threat=False)


def _is_shifted_log(node: Node) -> bool:
    """log1p(y), or log(y + 1) with any constant."""
    match node:
        case Call("log1p"):
            return True
        case Call("log", (Chain(("+",), operands),)):
            return any(isinstance(one, Number) for one in operands)
    return False


def _about_graph(question: Question) -> Iterator[Notice]:
    if question.mapped is None:
        return
    from causalcli.graphs.advice import has_causal_path, selection_notices

    if question.spared:
        gaps = listed(f"{column} (blank in {counted(rows, 'row')})" for column, rows in question.spared.items())
        message = f"did not adjust for {gaps}: the graph has a valid set that keeps more rows."
        yield Notice("covariate-left-out", message, threat=False)
    given = question.mapped.variables(question.roles.conditioned_on)
    if not question.objections and not all(
        one.is_free_of_selection(question.mapped, given) for one in question.methods
    ):
        assert question.adviser is not None
        yield from selection_notices(*question.adviser.repaired.query, question.mapped.variables(question.roles.uses))
    if question.roles.outcome.per is None and not has_causal_path(*question.mapped.query):
        message = (
            f"the graph has no causal path from {question.roles.treatment.label} to {question.roles.outcome.label}"
        )
        yield Notice("no-causal-path", f"{message}: by it, the effect is zero.", threat=False)


def _disagreement(findings: Sequence[Finding]) -> str | None:
    """The clearest: a gap of more than either standard error, which is more than chance gives on the same rows."""
    gaps = []
    for first, second in combinations(findings, 2):
        theirs = {
            (key.contrast, key.coordinates): key for key in map(second.estimates.keys.__getitem__, second.headline)
        }
        for index in first.headline:
            key = first.estimates.keys[index]
            if (other := theirs.get((key.contrast, key.coordinates))) is None:
                continue
            if any(effect.se_misleads for effect in (*first.plain_effects, *second.plain_effects)):
                continue
            one, another = first.estimates.select([key]), second.estimates.select([other])
            error = float(np.maximum(one.standard_errors, another.standard_errors)[0])
            gap = abs(float(one.values[0] - another.values[0]))
            if gap > error > 0 and shifts_between(one, another)[0].p_value < 1 - first.request.level:
                gaps.append(
                    (gap / error, first.plain_effects[index], second.plain_effects[second.estimates.keys.index(other)])
                )
    if not gaps:
        return None
    _, one_effect, other_effect = max(gaps, key=lambda found: found[0])
    values = " and ".join(f"{effect.method} ({number(effect.estimate, 3)})" for effect in (one_effect, other_effect))
    why = "One of their models may be wrong."
    if one_effect.estimand != other_effect.estimand:
        aims = f"{one_effect.estimand} and {other_effect.estimand}"
        why = f"They aim at different averages ({aims}), so the effect varies or a model is wrong."
    return f"{values} disagree: on the same rows, chance would seldom put them over a standard error apart. {why}"


def _about_dose(encoding: Encoding) -> Iterator[Notice]:
    factor, treatment = encoding.roles.treatment, encoding.treatment
    if _is_shifted_log(factor.expression.root):
        message = f"the effect of {factor.label} depends on the units of {listed(factor.columns)}, and is no elasticity"
        yield Notice("unit-dependent-dose", f"{message} where values are near zero.")
    values, (low, high) = encoding.profile.keys.get(factor), encoding.profile.ranges[factor]
    if encoding.roles.is_plain and values is not None and len(values) <= FEW_VALUES and not (values % 1).any():
        shown, name = listed(map(value_label, values)), as_typed(factor.label, (factor,))
        message = f"{factor.label} takes only the values {shown}, and its effect is fitted as a straight line."
        yield Notice("few-values", f"{message} To compare them as arms, use -t 'C({name})'.")
    if not treatment.is_slope and not all(low <= setting.value <= high for setting in treatment.settings):
        yield Notice("extrapolation", f"--contrast goes beyond the doses in the data, {low:g} to {high:g}.")
