"""Were rows dropped more often under one treatment than another, overall or at some values of a covariate?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from causalcli.analysis.prepared import Prepared
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.values import Column, Floats, Labels, Mask, any_missing, is_missing
from causalcli.gate.columns import TestedColumns
from causalcli.gate.context import Context, PendingTest
from causalcli.gate.dependence import Dependence, TestedVariable
from causalcli.gate.thresholds import FEWEST_DROPPED, FEWEST_TESTED_ROWS
from causalcli.inference.multiplicity import bonferroni
from causalcli.numerics.groups import grouped, key_labels
from causalcli.question.gaps import imputed_columns
from causalcli.results.refute import Check
from causalcli.words import counted, listed, number, shares_of_arms

NAME = "missingness"
_OVERALL = "If what drives the gaps also drives the outcome, the estimate is biased."


def run(context: Context) -> Iterator[Check | PendingTest]:
    prepared = context.prepared
    tally, roles, columns = prepared.encoding.tally, prepared.question.roles, prepared.extract.columns
    repaired = prepared.repair.record().cells if prepared.repair else {}
    made_up = f"--missing {prepared.question.analysis.missing} makes up for the gaps in {listed(repaired)}."
    causes = [name for name in tally.missing if not repaired or name not in roles.outcome_columns]
    if not causes:
        yield Check(NAME, "pass", made_up if repaired else "No row was dropped.")
        return
    calculate = roles.treatment.calculate
    treatment = calculate(columns) if calculate else Evaluator(roles.treatment.expression, columns).run()
    assert not isinstance(treatment, float)
    known = ~is_missing(treatment) if isinstance(treatment, Labels) else np.isfinite(treatment)
    dropped = any_missing(columns, causes)
    count = int(dropped[known].sum())
    if count < FEWEST_DROPPED:
        yield Check(NAME, "pass", f"{counted(count, 'row')} with a known treatment dropped.")
        return
    overall, finding = _by_treatment(prepared, treatment[known], dropped[known].astype(float))
    joint = dict(_with_covariates(prepared, treatment, known, dropped))
    # The overall test has half of the level, however many covariates share the rest.
    found = [(replace(overall, p_value=bonferroni(overall.p_value, 2 if joint else 1)), _OVERALL)]
    for name, one in joint.items():
        found.append((replace(one, p_value=bonferroni(one.p_value, 2 * len(joint))), _together(prepared, name)))
    worst, meaning = min(found, key=lambda one: (not one[0].is_large, one[0].p_value))
    message = " ".join(filter(None, [finding, meaning, _advice(prepared, causes)]))
    yield PendingTest(Check(NAME, "warn", message, worst.p_value), finding, worst.is_large)


def _advice(prepared: Prepared, causes: Sequence[str]) -> str | None:
    """The rule that would make up for gaps in these columns, if this analysis can have it."""
    question, roles = prepared.question, prepared.question.roles
    if roles.fixed_effects or roles.design_terms or roles.outcome.per:
        return None
    can_weight = all("weights" in method.accepts for method in question.methods) and "weight" in question.design.repairs
    can_impute = "impute" in question.design.repairs and roles.cluster is None
    more = "; give --auxiliary anything else that drives them"
    if can_weight and set(causes) <= set(roles.outcome_columns):
        return f"--missing weight would allow for what the terms explain of the gaps{more}."
    if can_impute and (names := [name for name in causes if name in imputed_columns(roles)]):
        return f"--missing impute would keep the rows that lack {listed(names, 'or', limit=5)}{more}."
    return None


def _by_treatment(prepared: Prepared, treatment: Column, dropped: Floats) -> tuple[Dependence, str]:
    """Pearson's test, or its like for a dose; and what it looked at, as a sentence."""
    if prepared.sample.treatment.arms:
        arms = grouped(treatment)
        rates = np.bincount(arms.codes, dropped) / np.bincount(arms.codes)
        explained, degrees = float(rates[arms.codes].var() / dropped.var()), len(rates) - 1
        shares = dict(zip(key_labels(arms.keys), rates, strict=True))
        finding = f"Gaps dropped {shares_of_arms(prepared.question.roles.treatment.label, shares)}."
    else:
        doses: Floats = np.asarray(treatment)
        explained, degrees = float(np.corrcoef(doses, dropped)[0, 1] ** 2), 1
        means = [number(float(doses[dropped == side].mean()), 3) for side in (1, 0)]
        label = prepared.question.roles.treatment.label
        finding = f"The mean {label} is {means[0]} in the dropped rows and {means[1]} in the rest."
    return Dependence(float(special.chdtrc(degrees, len(dropped) * explained)), explained**0.5), finding


def _with_covariates(
    prepared: Prepared, treatment: Column, known: Mask, dropped: Mask
) -> Iterator[tuple[str, Dependence]]:
    """Whether the treatment's bearing on being dropped changes with each covariate. The totals can hide that."""
    names = _covariates(prepared)
    if not names:
        return
    data = TestedColumns(prepared)
    treatment, known, dropped = treatment[data.rows], known[data.rows], dropped[data.rows]
    for name in names:
        rows = known & data.complete([name])
        if rows.sum() < FEWEST_TESTED_ROWS or dropped[rows].sum() < FEWEST_DROPPED:
            continue
        received = treatment[rows]
        arms = TestedVariable(
            grouped(received) if isinstance(received, Labels) or prepared.sample.treatment.arms else received
        )
        lost = TestedVariable(dropped[rows].astype(float))
        if found := data.tester(rows).interaction(lost, arms, data.variable(name, rows)):
            yield name, found


def _covariates(prepared: Prepared) -> list[str]:
    """The columns that are held fixed, and the graph's other variables."""
    roles, mapped = prepared.question.roles, prepared.question.mapped
    names = dict.fromkeys([*roles.conditioned_on, *(mapped.columns.values() if mapped else ())])
    own = {*roles.treatment.columns, *roles.outcome.columns}
    return [name for name in names if name in prepared.extract.columns and name not in own]


def _together(prepared: Prepared, name: str) -> str:
    roles = prepared.question.roles
    found = f"The loss depends on {roles.treatment.label} and {name} together"
    if name in roles.conditioned_on:
        return f"{found}. Adjusting for {name} allows for that, but not for anything else that drives the gaps."
    return f"{found}, so the rows that are left differ in {name} by treatment, and it is not adjusted for."
