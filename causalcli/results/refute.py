"""What `refute` finds."""

from dataclasses import dataclass, field
from typing import Literal

from causalcli.results.base import HIDDEN, INLINE, OPTIONAL
from causalcli.results.estimate import Contrast, Coordinates, EstimateResult

Verdict = Literal["pass", "warn", "fail", "skipped"]
WORST_FIRST = ("fail", "warn", "pass")


@dataclass(frozen=True)
class TestedIndependence:
    x: str
    y: str
    given: tuple[str, ...]
    correlation: float  # partial
    p_value: float  # corrected for the number tested
    verdict: Verdict
    invalid_with: tuple[str, ...]  # links that would explain the dependence, and make the analysis invalid


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    message: str
    p_value: float | None = None
    method: str | None = None
    contrast: Contrast = None
    group: str | None = None
    outcome: str | None = None
    coordinates: Coordinates = field(default=(), metadata=INLINE)
    expected: float | None = field(default=None, metadata=OPTIONAL)
    mean: float | None = field(default=None, metadata=OPTIONAL)
    sd: float | None = field(default=None, metadata=OPTIONAL)  # on the log scale for ratios
    runs: int | None = field(default=None, metadata=OPTIONAL)
    code: str | None = field(default=None, metadata=OPTIONAL)  # of the warning that it repeats
    independencies: tuple[TestedIndependence, ...] | None = field(default=None, metadata=OPTIONAL)  # the worst first
    ran: bool = field(default=True, metadata=HIDDEN)  # False if it applies, and the data did not allow it


@dataclass(frozen=True, kw_only=True, repr=False)
class RefuteResult(EstimateResult):
    command = "refute"

    verdict: Literal["pass", "fail"]
    robustness_value: float | None
    robustness_of: str | None  # "treatment" or "weights": what that is a share of, beside the outcome
    checks: tuple[Check, ...]
    tested: tuple[str, ...]  # in words: what the checks that ran looked at
    could_not_test: tuple[str, ...]  # and what those that could not run would have
    unchecked_assumptions: tuple[str, ...]  # the design's own, if its check is one of those
    untested: tuple[str, ...]  # the assumptions that no check can see
    untested_in_labels: tuple[str, ...] = field(metadata=HIDDEN)
    strict: bool = field(metadata=HIDDEN)
    alpha: float = field(metadata=HIDDEN)
    tests: int = field(metadata=HIDDEN)  # that share it
    resampling_rule: str = field(metadata=HIDDEN)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if fails(check, self.strict)]

    @property
    def independencies(self) -> list[TestedIndependence]:
        return [one for check in self.checks for one in check.independencies or ()]

    @property
    def exit_code(self) -> int:
        return int(self.verdict == "fail")


def fails(check: Check, strict: bool) -> bool:
    return check.verdict == "fail" or (strict and check.verdict == "warn")
