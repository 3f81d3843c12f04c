"""What a pass covers, and what it does not, in words."""

from collections.abc import Callable, Sequence

from causalcli.design import Design, Method
from causalcli.options.gate import WARNINGS
from causalcli.options.vocabulary import RESAMPLING_CHECKS
from causalcli.results.estimate import EstimateResult
from causalcli.results.refute import Check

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


def tested(checks: Sequence[Check], designs: Sequence[Design | Method]) -> tuple[str, ...]:
    """The subjects on which a check passed, and none warned or failed."""
    subjects = _SUBJECTS | {name: words for design in designs for name, words in design.check_subjects.items()}
    verdicts: dict[str, set[str]] = {}
    for check in checks:
        verdicts.setdefault(subjects.get(check.name, check.name), set()).add(check.verdict)
    return tuple(subject for subject, found in verdicts.items() if found - {"skipped"} == {"pass"})


def untested(
    result: EstimateResult, designs: Sequence[Design | Method], named: Callable[[str], str] = str
) -> tuple[str, ...]:
    outcome = named(result.outcome) if len(result.outcomes) == 1 else "an outcome"
    assumptions = [one for design in designs for one in design.untestable(named(result.treatment), outcome)]
    if result.rows.missing:
        assumptions.append("the rows that were dropped are like the rest, given the terms")
    if any(one.cells for one in result.missing_data or ()):
        assumptions.append("whether a value is missing does not depend on the value itself, given what was recorded")
    assumptions += ["the columns are measured without error", "no unit's treatment affects another's outcome"]
    return tuple(dict.fromkeys(assumptions))
