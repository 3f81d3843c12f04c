"""Who was studied: what a paper shows before any effect."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from causalcli.results.base import HIDDEN, OPTIONAL


@dataclass(frozen=True)
class Loss:
    reason: str
    rows: int
    blank: str | None = field(default=None, metadata=HIDDEN)  # the column that they lack


@dataclass(frozen=True)
class Flow:
    """A row that is lost for several reasons counts under the first, so the figures add up."""

    outcomes: tuple[str, ...]  # that share these rows
    read: int
    lost: tuple[Loss, ...]
    used: int
    arms: Mapping[str, int]  # empty for a dose, or where the design does not compare arms


@dataclass(frozen=True)
class Summary:
    """Of a number; or of being in a level, when the mean is a share and the `count` is given."""

    mean: float
    sd: float | None = field(default=None, metadata=OPTIONAL)
    count: int | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Characteristic:
    column: str
    level: str | None
    overall: Summary
    arms: Mapping[str, Summary]
    difference: float | None  # standardised: of the contrast in which it is largest


@dataclass(frozen=True)
class Baseline:
    outcomes: tuple[str, ...]
    rows: int
    arms: Mapping[str, int]
    characteristics: tuple[Characteristic, ...]
    left_out: tuple[str, ...]  # columns with too many levels to show


@dataclass(frozen=True)
class Weights:
    """Of one arm's rows, scaled to a mean of 1."""

    outcome: str
    method: str | None  # None for the weights that every method is given
    contrast: tuple[str, str] | None
    group: str | None
    arm: str | None
    rows: int
    effective_size: float
    min: float
    median: float
    percentile_99: float
    max: float
