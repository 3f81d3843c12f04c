"""What `truth` found."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from causalcli.results.base import OPTIONAL, LabelledResult
from causalcli.results.estimate import TrueEffect
from causalcli.results.heterogeneity import TrueVariation


@dataclass(frozen=True)
class Figure:
    value: float
    mc_se: float  # for a ratio, on the log scale


@dataclass(frozen=True)
class TrueEffects:
    """For one contrast. A figure is None where it has no meaning, or no unit to average over."""

    contrast: tuple[str, str] | None  # None for one more unit of a dose
    ate: Figure
    att: Figure | None
    atc: Figure | None
    naive: Figure | None  # in the rows as they are written: selected, and with both cells filled
    selected: Figure | None  # the average effect among the rows that `select` keeps


@dataclass(frozen=True, kw_only=True, repr=False)
class TruthResult(LabelledResult):
    command: ClassVar[str] = "truth"
    spec: str
    treatment: str
    outcome: str
    scale: str
    params: dict[str, float]
    units: int
    effects: tuple[TrueEffects, ...]
    estimands: tuple[TrueEffect, ...] | None = field(default=None, metadata=OPTIONAL)  # a design's own, instead
    variation: tuple[TrueVariation, ...] | None = field(default=None, metadata=OPTIONAL)  # with --modifiers

    def to_dict(self) -> dict[str, Any]:
        """The first contrast's figures also stand at the top level."""
        whole = super().to_dict()
        return {**whole, **next(iter(whole["effects"]), {})}
