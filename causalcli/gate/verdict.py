"""Running the checks that each finding's design declares, and judging them as one family."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from numpy.linalg import LinAlgError

from causalcli import registry
from causalcli.analysis.findings import Findings
from causalcli.analysis.sensitivity import sensitivity_of
from causalcli.design import Design, Method
from causalcli.errors import InputError, NotEstimableError
from causalcli.gate import (
    adjustment,
    expectation,
    graph_fit,
    influence,
    missingness,
    negative_control,
    resampling,
    threats,
)
from causalcli.gate.context import Context, PendingTest, RunCheck, about
from causalcli.gate.scope import could_not_test, tested, unchecked_assumptions, untested
from causalcli.inference.finding import Finding
from causalcli.options.gate import CHECKS, WARNINGS, Gate
from causalcli.options.vocabulary import RESAMPLING_CHECKS
from causalcli.progress import doing
from causalcli.question.question import Question
from causalcli.results.estimate import EstimateResult
from causalcli.results.refute import Check, RefuteResult, fails
from causalcli.tables.use import Use
from causalcli.words import listed, sentence

SHARED_CHECKS: Mapping[str, RunCheck] = {
    "adjustment": adjustment.run,
    "graph-fit": graph_fit.run,
    "negative-control": negative_control.run,
    "influence": influence.run,
    "missingness": missingness.run,
    "expectation": expectation.run,
    **{name: partial(resampling.run, name=name) for name in RESAMPLING_CHECKS},
}
_OF_THE_ANSWER = ("expectation",)  # the rest refit, and so examine the sample that stands in for data with gaps
_SAME_FOR_EVERY_OUTCOME = ("graph-fit",)


def chosen_checks(question: Question, gate: Gate) -> list[str]:
    """What --check names, and whatever else was asked for by its own option or is already known to fail."""
    implied = {"adjustment": bool(question.objections), **_asked_by_option(gate)}
    return [name for name in CHECKS if not gate.check or name in gate.check or implied.get(name)]


def _asked_by_option(gate: Gate) -> dict[str, bool]:
    return {"negative-control": bool(gate.negative_control), "expectation": gate.has_expectation}


def further_columns(question: Question, gate: Gate) -> dict[str, Use]:
    """What the checks read besides the analysis's own columns."""
    uses: dict[str, Use] = {}
    if question.mapped is not None and {"graph-fit", "missingness"} & set(chosen_checks(question, gate)):
        seen = set(question.mapped.graph.observed)
        uses = {column: Use.COVARIATE for node, column in question.mapped.columns.items() if node in seen}
    return uses | {column: Use.OUTCOME for factor in question.negative_controls for column in factor.columns}


def run_gate(
    result: EstimateResult, by_outcome: Sequence[Findings], gate: Gate, locate: Callable[[int], str]
) -> RefuteResult:
    """`result` describes `by_outcome`."""
    found: list[Check | PendingTest] = []
    for name in (name for name in CHECKS if name != WARNINGS):
        asking = [findings for findings in by_outcome if name in chosen_checks(findings.prepared.question, gate)]
        is_once = name in (*_SAME_FOR_EVERY_OUTCOME, *by_outcome[0].answer.design.checks_once)
        for findings in asking[:1] if is_once else asking:
            outcome = None if is_once else findings.prepared.question.roles.outcome.label
            context = Context(findings, (), gate, locate, by_outcome)
            with doing(f"checking {name}"):
                found += (_about_outcome(one, outcome) for one in _with_recognised(name, context))
    checks = tuple(_judged(found, gate.alpha))
    if WARNINGS in chosen_checks(by_outcome[0].prepared.question, gate):
        checks += tuple(threats.run(WARNINGS, result.warnings, checks))
    if all(check.verdict == "skipped" for check in checks):
        reasons = " ".join(dict.fromkeys(f"{check.name}: {check.message}" for check in checks))
        raise InputError("every check that was asked for was skipped", reasons)
    methods = list(dict.fromkeys(part.method for part in by_outcome[0].judged))
    designs = [method.design for method in methods]
    recognised = by_outcome[0].recognised
    really = [recognised.design] if recognised and recognised.assumption else []
    owners: list[Design | Method] = [*really, *designs, *methods]
    assessed = (found for one in by_outcome for part in one.judged for found in _robustness(part))
    robustness, robustness_of = min(assessed, default=(None, None))
    return RefuteResult(
        **result.as_fields(),
        verdict="fail" if any(fails(check, gate.strict) for check in checks) else "pass",
        robustness_value=robustness,
        robustness_of=robustness_of,
        checks=checks,
        tested=tested(checks, owners),
        could_not_test=could_not_test(checks, owners),
        unchecked_assumptions=unchecked_assumptions(checks, owners),
        untested=untested(result, really or methods),
        untested_in_labels=untested(result, really or methods, result.named),
        strict=gate.strict,
        alpha=gate.alpha,
        tests=_shares(found),
        resampling_rule=gate.rule,
    )


def _with_recognised(name: str, context: Context) -> list[Check | PendingTest]:
    """With what a design that recognises the analysis as its own adds to the check, which then is not skipped."""
    found, recognised = list(_run(name, context)), context.findings.recognised
    if recognised is None or name not in recognised.checks:
        return found
    added = list(_finished(name, recognised.checks[name], replace(context, parts=context.findings.judged)))
    ran = [one for one in found if isinstance(one, PendingTest) or one.verdict != "skipped"]
    return [*ran, *added] or found


def _run(name: str, context: Context) -> Iterator[Check | PendingTest]:
    """A design's own function for a check comes before the shared one."""
    owners = [design for design in registry.DESIGNS if name in design.checks and not design.combines]
    needs = [listed(design.flags) for design in owners] if all(design.needs for design in owners) else []
    by_function: dict[RunCheck, list[Finding]] = {}
    skipped, is_foreign = [], False
    for judged in context.findings.judged:
        part = judged if name in _OF_THE_ANSWER else judged.examined
        if name in part.method.invalid_checks:
            skipped.append(about(part, None, name, "skipped", part.method.invalid_checks[name]))
        elif name in part.waived:
            skipped.append(about(part, None, name, "skipped", part.waived[name]))
        elif name in part.design.checks_on_request and name not in context.gate.check:
            skipped.append(about(part, None, name, "skipped", "Needs --check."))
        elif name in part.design.checks:
            own = {**part.design.own_checks(), **part.method.own_checks()}
            by_function.setdefault(own.get(name) or SHARED_CHECKS[name], []).append(part)
        elif _asked_by_option(context.gate).get(name):
            raise InputError(f"the {name} check does not apply to {part.method.name}", "leave out its options")
        elif (part.design.stands_alone or part.design.combines) and name not in context.gate.check:
            is_foreign = True  # another design's check, which this one's reader has no need to hear of
        elif not needs:
            skipped.append(about(part, None, name, "skipped", f"Does not apply to {part.method.name}."))
    for run, parts in by_function.items():
        yield from _finished(name, run, replace(context, parts=parts))
    yield from skipped
    if not by_function and not skipped and not is_foreign:
        yield Check(name, "skipped", f"Needs {listed(needs, 'or')}.")


def _finished(name: str, run: RunCheck, context: Context) -> Iterator[Check | PendingTest]:
    """A check that applies and breaks down has failed. One that only lacks rows says so itself, with a warning."""
    try:
        yield from run(context)
    except NotEstimableError as error:
        yield Check(name, "fail", sentence(f"the check could not finish: {error.cause}"), ran=False)
    except LinAlgError:
        message = "The check could not finish: its equations have no stable solution on these data."
        yield Check(name, "fail", message, ran=False)


def _about_outcome(found: Check | PendingTest, outcome: str | None) -> Check | PendingTest:
    if isinstance(found, PendingTest):
        return replace(found, check=replace(found.check, outcome=outcome))
    return replace(found, outcome=outcome)


def _robustness(part: Finding) -> Iterator[tuple[float, str]]:
    """Each value, and what it is a share of."""
    sensitivity = sensitivity_of(part.design)
    for index in part.headline:
        if sensitivity and (value := sensitivity.robustness_value(part, index)) is not None:
            yield value, "weights" if sensitivity.is_about_weights(part, index) else "treatment"


def _shares(found: Sequence[Check | PendingTest]) -> int:
    """The resampling tests find little, so together they count as one test."""
    resampled = [one.check.name in RESAMPLING_CHECKS for one in found if isinstance(one, PendingTest)]
    return max(resampled.count(False) + any(resampled), 1)


def _judged(found: Sequence[Check | PendingTest], alpha: float) -> Iterator[Check]:
    """Bonferroni's rule, so the chance of any false alarm is at most alpha."""
    resampled = sum(one.check.name in RESAMPLING_CHECKS for one in found if isinstance(one, PendingTest))
    share = alpha / _shares(found)
    for one in found:
        if isinstance(one, PendingTest):
            yield one.judged(share / resampled if one.check.name in RESAMPLING_CHECKS else share)
        else:
            yield one
