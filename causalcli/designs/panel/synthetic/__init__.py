"""Synthetic controls: a weighted average of untreated units stands in for the few that are treated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from causalcli.design import Method
from causalcli.words import bare

if TYPE_CHECKING:
    from causalcli.data.dataset import Dataset
    from causalcli.data.sample import Sample
    from causalcli.gate.context import RunCheck
    from causalcli.inference.finding import Finding
    from causalcli.inference.fit import Fit, Request
    from causalcli.question.formulas import Formulas


class SyntheticControl(Method):
    name = "synth"
    summary = "synthetic control"
    estimands = ("att",)
    treatments = ("binary",)
    errors = ("placebo",)
    accepts = ()
    slow = True
    invalid_checks: ClassVar[Mapping[str, str]] = {"bootstrap": "The errors are from placebos already."}
    check_subjects: ClassVar[Mapping[str, str]] = {
        "pre-trends": "a false start, before the real one",
        "overlap": "the fit of the synthetic control",
        "influence": "the pull of single donors",
    }
    assumption_checks: ClassVar[Mapping[str, str]] = {"pre-trends": "the treated would have followed their donors"}
    takes_differences: ClassVar[bool] = False

    def fit(self, data: Dataset, request: Request, errors: str | None) -> Fit:
        from causalcli.designs.panel.synthetic import finding

        return finding.find(data, request).fit if errors else finding.point_fit(data, request)

    def find(self, data: Dataset, request: Request) -> Finding:
        from causalcli.designs.panel.synthetic import finding

        return finding.find(data, request)

    def check_request(self, request: Request, sample: Sample) -> None:
        from causalcli.designs.panel import PanelOptions
        from causalcli.errors import InputError

        if len(sample.covariates) or sample.category:
            cause = f"the method {self.name} cannot honour adjustment terms: it matches on the outcome's own past"
            raise InputError(cause, "give --no-adjust, and choose donors that are alike with --where")
        if request.options(PanelOptions).controls == "not-yet":
            cause = f"the method {self.name} cannot honour --controls not-yet: its donors are never treated"
            raise InputError(cause, "leave it out")

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"a weighted average of untreated units that matches {formulas.outcome} before the start"

    def untestable(self, treatment: str, outcome: str) -> Sequence[str]:
        return (
            f"without {treatment}, the treated would have gone on following the donors' weighted {bare(outcome)}",
            "nothing else happened to the treated, or to a heavy donor, at about the start",
        )

    def own_checks(self) -> Mapping[str, RunCheck]:
        from causalcli.designs.panel.synthetic import checks

        return {"pre-trends": checks.backdated, "overlap": checks.closeness, "influence": checks.without_each_donor}


class SyntheticDifferences(SyntheticControl):
    name = "sdid"
    summary = "synthetic difference-in-differences"
    takes_differences = True

    def model(self, formulas: Formulas, sample: Sample) -> str:
        return f"the change in {formulas.outcome}, with untreated units and earlier periods weighted to match"
