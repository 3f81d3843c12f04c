"""Is the estimate what the user said it must be?"""

from collections.abc import Iterator

from causalcli.analysis.sensitivity import sensitivity_of
from causalcli.errors import InputError
from causalcli.gate.claims import Condition, claims_about, held_to, interval_words
from causalcli.gate.context import Context, about
from causalcli.inference.finding import Finding
from causalcli.options.gate import Gate, Grid
from causalcli.results.estimate import Effect
from causalcli.results.refute import WORST_FIRST, Check
from causalcli.results.sensitivity import ConfounderGrid
from causalcli.words import number, percent

NAME = "expectation"


def run(context: Context) -> Iterator[Check]:
    gate = context.gate
    if gate.expect_min is not None and gate.expect_max is not None and gate.expect_min > gate.expect_max:
        raise InputError("--expect-min is above --expect-max", "swap them")
    outcomes = [findings.prepared.question.roles.outcome.label for findings in context.by_outcome]
    claims = claims_about(context.prepared.question.roles.outcome.label, outcomes, gate.expect)
    if not claims and {gate.expect_min, gate.expect_max, gate.min_robustness} == {None}:
        yield Check(NAME, "skipped", "Needs --expect.")
        return
    for part in context.parts:
        for contrast in part.headline:
            conditions = [*(held_to(claim, part, contrast) for claim in claims), *_conditions(context, part, contrast)]
            conditions.sort(key=lambda condition: WORST_FIRST.index(condition[0]))
            yield about(part, contrast, NAME, conditions[0][0], " ".join(finding for _, finding in conditions))


def _conditions(context: Context, part: Finding, contrast: int) -> Iterator[Condition]:
    gate = context.gate
    sensitivity, asked = sensitivity_of(part.design), part.request.options(Grid)
    if (gate.expect_min, gate.expect_max) != (None, None):
        yield _within_range(gate, part.effects[contrast])
        if asked.on_treatment or asked.on_outcome:
            is_bounded = sensitivity is not None and sensitivity.robustness_value(part, contrast) is not None
            grid = sensitivity.confounder_grid(part, contrast, asked) if sensitivity and is_bounded else None
            if grid is None:
                raise _refusal(part, "--on-treatment and --on-outcome")
            yield _under_confounding(context, grid)
    if gate.min_robustness is not None:
        value = sensitivity.robustness_value(part, contrast) if sensitivity else None
        if value is None:
            raise _refusal(part, "--min-robustness")
        found, least = f"The robustness value, {percent(value)}, is", f"{gate.min_robustness * 100:g}%"
        if value >= gate.min_robustness:
            yield "pass", f"{found} at least {least}."
        else:
            yield "fail", f"{found} below {least}."


def _within_range(gate: Gate, effect: Effect) -> Condition:
    """The estimate decides, and an interval that crosses a bound is a warning."""
    found = f"The estimate, {number(effect.estimate)}, is"
    if not _allowed(gate, effect.estimate):
        return "fail", f"{found} not {_range(gate)}."
    if not effect.pieces:
        return "warn", f"{found} {_range(gate)}, but it has no valid interval."
    if not all(_allowed(gate, end) for piece in effect.pieces for end in piece):
        return "warn", f"{found} {_range(gate)}, but not all of its interval is ({interval_words(effect.pieces)})."
    return "pass", f"{found} {_range(gate)}."


def _under_confounding(context: Context, grid: ConfounderGrid) -> Condition:
    cells = [
        (value, on_treatment, on_outcome)
        for on_treatment, row in zip(grid.on_treatment, grid.estimates, strict=True)
        for on_outcome, value in zip(grid.on_outcome, row, strict=True)
        if value is not None
    ]
    if not cells:
        raise InputError("no confounder on this grid is possible", "see the possible ones with 'causal sensitivity'")
    broken = [cell for cell in cells if not _allowed(context.gate, cell[0])]
    if not broken:
        span = f"{number(grid.min)} to {number(grid.max)}"
        return "pass", f"All {len(cells)} possible confounders on the grid leave it {_range(context.gate)} ({span})."
    value, on_treatment, on_outcome = min(broken, key=lambda cell: abs(cell[1] * cell[2]))
    return "fail", (
        f"{len(broken)} of the {len(cells)} possible confounders on the grid break that: the weakest, {on_treatment:g} "
        f"on the treatment and {on_outcome:g} on the outcome, gives {number(value)}."
    )


def _refusal(part: Finding, flags: str) -> InputError:
    return InputError(f"the method {part.method.name} cannot honour {flags} here", "use an adjustment method")


def _allowed(gate: Gate, value: float) -> bool:
    return (gate.expect_min is None or value >= gate.expect_min) and (
        gate.expect_max is None or value <= gate.expect_max
    )


def _range(gate: Gate) -> str:
    if gate.expect_min is not None and gate.expect_max is not None:
        return f"between {gate.expect_min:g} and {gate.expect_max:g}"
    return f"at least {gate.expect_min:g}" if gate.expect_min is not None else f"at most {gate.expect_max:g}"
