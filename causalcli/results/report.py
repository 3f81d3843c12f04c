"""What a report holds: all that `refute` finds, and what is drawn beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from causalcli.results.base import HIDDEN, plain
from causalcli.results.estimate import Balance, EstimateResult
from causalcli.results.graph import Diagram
from causalcli.results.heterogeneity import HeterogeneityResult
from causalcli.results.population import Baseline, Flow, Weights
from causalcli.results.refute import RefuteResult
from causalcli.results.sensitivity import SensitivityResult

Topic = Literal["graph", "balance", "sensitivity", "benefits"]


@dataclass(frozen=True)
class Provenance:
    command: str  # for a shell
    notes: tuple[str, ...]  # what the command cannot say
    spec_text: str | None
    sha256: str
    sha256_of: Literal["file", "columns"]
    seed: int
    versions: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, repr=False)
class ReportResult(RefuteResult):
    command = "report"

    output: str | None
    provenance: Provenance
    notes: Mapping[Topic, str]  # why a section is missing, or covers less than the whole analysis
    flow: tuple[Flow, ...]
    characteristics: tuple[Baseline, ...]
    weight_summary: tuple[Weights, ...]
    sensitivity: tuple[SensitivityResult, ...] = field(metadata=HIDDEN)
    comparisons: tuple[Balance, ...] = field(metadata=HIDDEN)  # `balance`, or else the arms as they came
    graph: Diagram | None = field(metadata=HIDDEN)
    benefits: HeterogeneityResult | None = field(metadata=HIDDEN)
    description: str | None = field(metadata=HIDDEN)  # the spec's

    def to_dict(self) -> dict[str, Any]:
        repeated = {"schema", "command", *(one.name for one in fields(EstimateResult)), *self.columns, *self.series}
        repeated.update(self.records)
        sensitivity = [
            {"effect": plain(one.effect), **{key: value for key, value in one.to_dict().items() if key not in repeated}}
            for one in self.sensitivity
        ]
        who = {"benefits": self.benefits.to_dict()} if self.benefits else {}
        return {**super().to_dict(), "sensitivity": sensitivity, **who}
