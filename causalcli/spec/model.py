"""A spec, checked and frozen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from causalcli.errors import Place
from causalcli.expressions.syntax import Expression
from causalcli.graphs.dag import Dag
from causalcli.options.fields import SpecSetting


@dataclass(frozen=True)
class Label:
    text: str
    place: Place  # of the name that it is for


@dataclass(frozen=True)
class Spec:
    file: str  # as the user named it
    graph: Dag
    places: Mapping[str, Place]  # where each variable is first written
    functions: Mapping[str, Expression] = field(default_factory=dict)  # of the variables that have one
    params: Mapping[str, float] = field(default_factory=dict)
    treatment: str | None = None
    outcome: str | None = None
    candidates: Mapping[str, Mapping[str, Place]] = field(default_factory=dict)  # of a role that dagitty marks twice
    name: str | None = None
    description: str | None = None
    n: int | None = None
    seed: int | None = None
    data: Path | None = None  # resolved against the spec's folder
    analysis: Mapping[str, SpecSetting] = field(default_factory=dict)  # dagitty's `adjusted` nodes are its `adjust`
    select: Expression | None = None
    missing: Mapping[str, Expression] = field(default_factory=dict)
    labels: Mapping[str, Label] = field(default_factory=dict)  # by variable, column or term
