"""What a pass covers, and what it does not, in words."""

from collections.abc import Callable, Sequence

from causalcli.design import Design, Method
from causalcli.options.gate import WARNINGS
from causalcli.options.vocabulary import RESAMPLING_CHECKS
from causalcli.registry import design_named
from causalcli.results.estimate import EstimateResult
from causalcli.results.refute import WORST_FIRST, Check

_SUBJECTS = {
    "adjustment": "the choice of variables against the graph",
    "graph-fit": "the graph's fit to the data",
    "negative-control": "the negative controls",
    "influence": "the pull of single rows",
    "missingness": "the loss of rows by treatment",
    "expectation": "what was expected",
    WARNINGS: "the estimate's own warnings",
    **dict.fromkeys(RESAMPLING_CHECKS, "the estimator under resampling"),
}
_REMARKS = {"fail": " (failed)", "warn": " (warned)", "pass": ""}


def tested(checks: Sequence[Check], designs: Sequence[Design | Method]) -> tuple[str, ...]:
    """The subjects on which a check ran, each marked if one warned or failed."""
    found = []
    for subject, own in _by_subject(checks, designs).items():
        if verdicts := [check.verdict for check in own if check.ran]:
            found.append(subject + _REMARKS[min(verdicts, key=WORST_FIRST.index)])
    return tuple(found)


def could_not_test(checks: Sequence[Check], designs: Sequence[Design | Method]) -> tuple[str, ...]:
    return tuple(
        f"{subject}, in part" if any(check.ran for check in own) else subject
        for subject, own in _by_subject(checks, designs).items()
        if not all(check.ran for check in own)
    )


def unchecked_assumptions(checks: Sequence[Check], designs: Sequence[Design | Method]) -> tuple[str, ...]:
    """What the design rests on, where the check of that could not run."""
    assumptions = {name: words for design in designs for name, words in design.assumption_checks.items()}
    unable = (check.name for check in checks if not check.ran and check.name in assumptions)
    return tuple(dict.fromkeys(assumptions[name] for name in unable))


def _by_subject(checks: Sequence[Check], designs: Sequence[Design | Method]) -> dict[str, list[Check]]:
    """Those that applied."""
    subjects = _SUBJECTS | {name: words for design in designs for name, words in design.check_subjects.items()}
    found: dict[str, list[Check]] = {}
    for check in checks:
        if check.verdict != "skipped":
            found.setdefault(subjects.get(check.name, check.name), []).append(check)
    return found


def untested(
    result: EstimateResult, designs: Sequence[Design | Method], named: Callable[[str], str] = str
) -> tuple[str, ...]:
    outcome = named(result.outcome) if len(result.outcomes) == 1 else "an outcome"
    assumptions = [one for design in designs for one in design.untestable(named(result.treatment), outcome)]
    assumptions += design_named(result.design).also_untestable(result)
    if result.rows.missing:
        assumptions.append("the rows that were dropped are like the rest, given the terms")
    if any(one.cells for one in result.missing_data or ()):
        assumptions.append("whether a value is missing does not depend on the value itself, given what was recorded")
    assumptions += ["the columns are measured without error", "no unit's treatment affects another's outcome"]
    return tuple(dict.fromkeys(assumptions))
