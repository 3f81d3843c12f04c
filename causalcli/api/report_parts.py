"""What a report adds to the checks. Each part comes with a note if it is missing, or covers less than everything."""

from collections.abc import Iterator
from dataclasses import replace

from causalcli.analysis.findings import Finding, Findings
from causalcli.analysis.prepared import Prepared
from causalcli.analysis.question import Question
from causalcli.api.inputs import Inputs
from causalcli.checks.base import Context
from causalcli.confounding.assessment import Benchmark, assess, obstacle
from causalcli.confounding.exposure import UNBOUNDED_METHODS
from causalcli.errors import InputError
from causalcli.estimators.balance import unweighted_balance
from causalcli.models.sample import Columns
from causalcli.options.gate import Benchmarks
from causalcli.results.estimate import Balance
from causalcli.results.graph import Diagram
from causalcli.results.sensitivity import SensitivityResult

_MOST_ASSESSED = 3


def graph_of(question: Question) -> tuple[Diagram | None, str | None]:
    mapped = question.mapped
    if mapped is None:
        lack = "No spec was given, so there is no graph" if question.spec is None else "The spec has no graph"
        return None, f"{lack}, and nothing has checked that these are the right terms to adjust for."
    from causalcli.graphs.roles import diagram

    held = set(question.roles.conditioned_on) - set(question.roles.treatment.columns)
    adjusted = [node for node, column in mapped.columns.items() if column in held]
    return diagram(mapped.graph, mapped.treatment, mapped.outcome, adjusted), None


def comparisons_of(findings: Findings) -> tuple[tuple[Balance, ...], str | None]:
    """The weighting methods' own tables, or else the arms as they came."""
    prepared, sample = findings.prepared, findings.prepared.sample
    if sample.treatment.arms is None:
        return (), "The treatment is a dose, so it has no arms to compare."
    if all(part.request.method in UNBOUNDED_METHODS for part in findings.parts):
        return (), "This method does not rest on the arms being alike, so they are not compared."
    if sample.fixed_effects:
        return (), "Fixed effects compare rows within a group, so the arms are not compared across all rows."
    if not prepared.question.roles.adjust:
        return (), "Nothing is adjusted for, so there is nothing to compare the arms on."
    if findings.result.balance:
        return findings.result.balance, None
    parts = [part for part in findings.parts if part.overlap is not None]
    if not parts:
        return (), "There are too many arms and terms to fit each row's chance of each arm."
    note = sample.category and f"The balance of {sample.category.label} is not shown: it has too many levels."
    return tuple(_unweighted(prepared, parts)), note


def _unweighted(prepared: Prepared, parts: list[Finding]) -> Iterator[Balance]:
    covariates = _covariates(prepared)
    for part in (part for part in parts if part.request.method == parts[0].request.method):
        own = covariates.take(slice(None) if part.rows is None else part.rows)
        yield from unweighted_balance(part.sample, own, part.request.method, part.group, part.request.seed)


def _covariates(prepared: Prepared) -> Columns:
    """As the user wrote them, less a category that was absorbed: its dummies might not fit in memory."""
    question, category = prepared.question, prepared.design.category
    if category is None:
        return prepared.covariates_as_written
    roles = replace(question.roles, adjust=tuple(one for one in question.roles.adjust if one.factors != (category,)))
    rest = replace(prepared, question=replace(question, roles=roles), sample=replace(prepared.sample, category=None))
    return rest.covariates_as_written


def assessed_question(question: Question) -> Question:
    """Sensitivity analysis is of one method, and of one subgroup at a time. A method that can have one comes first."""
    method = min(question.methods, key=lambda name: (name in UNBOUNDED_METHODS, name in question.objections))
    return replace(question, methods=(method,), roles=replace(question.roles, by=None))


def sensitivity_of(
    inputs: Inputs, context: Context, named: list[Benchmark]
) -> tuple[tuple[SensitivityResult, ...], str | None]:
    """Raises InputError, with the reason, if there can be none."""
    findings, question = context.findings, assessed_question(inputs.question)
    result, (method,) = findings.result, question.methods
    effects = [effect for effect in result.estimates if effect.method == method]
    if error := obstacle(question, effects[:1]):
        raise error
    subjects = [one for part, found in context.subjects.items() if part.request.method == method for one in found]
    if not subjects:
        raise InputError("the arms overlap too little to measure it", "see the overlap check")
    shown = sorted(subjects, key=lambda subject: subject.robustness_value)[:_MOST_ASSESSED]
    assessed = tuple(
        assess(
            replace(result, estimates=(subject.effect,), answer=method),
            subject,
            findings.prepared.design,
            context.grid,
            named,
            inputs.options(Benchmarks),
        )
        for subject in subjects
        if subject in shown
    )
    notes = [f"This section is about the {method} estimate."] * (len(inputs.question.methods) > 1)
    if len(shown) < len(effects):
        notes.append(f"Of the {len(effects):,} effects, the {len(shown)} that are easiest to overturn are shown.")
    return assessed, " ".join(notes) or None
