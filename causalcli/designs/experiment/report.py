"""A report's section on whether the randomisation worked."""

from collections.abc import Iterator

from causalcli.designs.experiment import OWN_CHECKS
from causalcli.designs.experiment.page import arms_of
from causalcli.render.blocks import Paragraph, Tone
from causalcli.render.pages.refute import passes_with_small_p, threshold
from causalcli.render.report_parts import Part
from causalcli.results.report import ReportResult
from causalcli.words import p_value

_TONES: dict[str, Tone] = {"fail": "bad", "warn": "warn"}


def randomisation(result: ReportResult) -> Iterator[Part]:
    unit = arms_of(result)[0].unit
    yield Paragraph(
        f"Each {unit} was given its arm by chance, so the arms are alike in all that came before, measured or not. "
        "That fails if the assignment was faulty, or if rows were lost from one arm more than another. "
        "Either tends to show in the arms' sizes, or in their covariates."
    )
    for check in result.checks:
        if check.name in OWN_CHECKS:
            tested = "" if check.p_value is None else f" (p-value {p_value(check.p_value)})"
            yield Paragraph(f"{check.message}{tested}", _TONES.get(check.verdict, "plain"))
    if any(passes_with_small_p(check) for check in result.checks if check.name in OWN_CHECKS):
        yield threshold(result)
