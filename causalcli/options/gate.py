"""The options of `refute` and `sensitivity`."""

from dataclasses import dataclass

from causalcli.options.claims import claims
from causalcli.options.converters import choice, each, real, steps, switch, texts, whole
from causalcli.options.fields import option
from causalcli.options.vocabulary import CLOSING_CHECKS
from causalcli.registry import DESIGNS

WARNINGS = "warnings"  # the check that every design has
_DECLARED = dict.fromkeys(name for design in DESIGNS for name in design.checks)
CHECKS = (*(name for name in _DECLARED if name not in CLOSING_CHECKS), *CLOSING_CHECKS, WARNINGS)
DEFAULT_MULTIPLES = (1.0, 2.0, 3.0)


@dataclass(frozen=True)
class Gate:
    check: tuple[str, ...] = option(
        (), each(choice(*CHECKS)), "NAMES", f"Run only these: {', '.join(CHECKS)}.", repeats=True
    )
    runs: int | None = option(
        None, whole(2, 1_000_000), "COUNT", "Replicates of each resampling check. Default: 100; 10 for dml."
    )
    alpha: float = option(0.01, real(0, 1), "SHARE", "The false-alarm rate of all checks together. Default: 0.01.")
    tolerance: float = option(
        0.02, real(0, closed=True), "SDS", "A shift too small to matter, in outcome standard deviations. Default: 0.02."
    )
    rule: str = option(
        "default",
        choice("default", "t-test"),
        "NAME",
        "t-test judges each resampling check by a plain t-test at --alpha, which often fails sound analyses.",
    )
    negative_control: tuple[str, ...] = option(
        (), texts, "TERMS", "Outcomes that the treatment cannot affect.", repeats=True
    )
    expect: tuple[str, ...] = option(
        (),
        claims,
        "CLAIM",
        "Fail unless the whole interval satisfies this: 'revenue > 0', '< 0', or for a lift 'latency < 2%'.",
        repeats=True,
    )
    expect_min: float | None = option(None, real(), "NUMBER", "Fail if an estimate is below this.")
    expect_max: float | None = option(None, real(), "NUMBER", "Fail if an estimate is above this.")
    min_robustness: float | None = option(
        None, real(0, 1, closed=True), "SHARE", "Fail if the robustness value is below this."
    )
    strict: bool = option(False, switch, None, "Warnings fail too.")

    @property
    def has_expectation(self) -> bool:
        return bool(self.expect) or {self.expect_min, self.expect_max, self.min_robustness} != {None}


@dataclass(frozen=True)
class Grid:
    on_treatment: tuple[float, ...] = option(
        (), steps, "LO:HI:COUNT", "A hidden standard normal confounder's coefficients on the treatment."
    )
    on_outcome: tuple[float, ...] = option((), steps, "LO:HI:COUNT", "That confounder's coefficients on the outcome.")


@dataclass(frozen=True)
class Benchmarks:
    benchmark: tuple[str, ...] = option(
        (), texts, "TERMS", "Bound the bias from a confounder as strong as each of these terms.", repeats=True
    )
    multiples: tuple[float, ...] = option((), each(real(0)), "NUMBERS", "How many times as strong. Default: 1,2,3.")
