"""What every check takes and gives. A check is a function of a `Context`, and yields `Check`s or `PendingTest`s."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from causalcli.analysis.findings import Findings
from causalcli.analysis.prepared import Prepared
from causalcli.data.sample import Sample, mean_and_sd
from causalcli.expressions.values import Floats
from causalcli.inference.finding import Finding
from causalcli.options.gate import Gate
from causalcli.results.refute import Check, Verdict


@dataclass(frozen=True, eq=False)
class Context:
    """About one outcome."""

    findings: Findings
    parts: Sequence[Finding]  # those of the judged findings that this check applies to
    gate: Gate
    locate: Callable[[int], str]  # a row's place in the data
    by_outcome: Sequence[Findings] = ()  # every outcome's, for a check that is run once for them all

    @property
    def prepared(self) -> Prepared:
        return self.findings.prepared


@dataclass(frozen=True)
class PendingTest:
    """A statistical test, whose verdict waits until the size of the family is known."""

    check: Check  # what to report if it is significant and large
    otherwise: str
    large: bool
    doubt: str | None = None  # the warning, if it is too large to pass even when it is not significant

    def judged(self, level: float) -> Check:
        if self.check.p_value is None or math.isnan(self.check.p_value):
            message = f"{self.otherwise} The test gave no p-value, so this is not settled."
            return replace(self.check, verdict="fail" if self.large else "warn", message=message, ran=False)
        significant = self.check.p_value < level
        if significant and self.large:
            return self.check
        if self.doubt is not None:
            return replace(self.check, verdict="warn", message=self.doubt)
        message = f"{self.otherwise} It is too small to matter." if significant else self.otherwise
        return replace(self.check, verdict="pass", message=message)


RunCheck = Callable[[Context], Iterable[Check | PendingTest]]


def about(part: Finding, index: int | None, name: str, verdict: Verdict, message: str, p: float | None = None) -> Check:
    """A verdict on one of the finding's estimates, or with no `index` on them all."""
    key = part.request.key if index is None else part.estimates.keys[index]
    return Check(name, verdict, message, p, key.method, key.contrast, key.group, coordinates=key.coordinates)


def unable(part: Finding, index: int | None, name: str, message: str) -> Check:
    """The warning of a check that applies, and has too little to work with."""
    return replace(about(part, index, name, "warn", message), ran=False)


def effect_unit(sample: Sample, outcome: Floats) -> float:
    """An effect of one outcome standard deviation per contrast; for a slope, per standard deviation of the dose."""
    per = mean_and_sd(sample.received, sample.weights)[1] if sample.treatment.is_slope else 1.0
    return mean_and_sd(outcome, sample.weights)[1] / per
