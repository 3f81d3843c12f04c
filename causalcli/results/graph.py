"""A graph, with the part that each variable plays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

from causalcli.results.base import HIDDEN, OPTIONAL, Result

Role = Literal[
    "treatment",
    "outcome",
    "confounder",
    "mediator",
    "collider",
    "instrument",
    "predictor of the outcome only",
    "cause of the treatment only",
    "cause of a confounder",
    "proxy of a confounder",
    "descendant of the outcome",
    "descendant of a mediator",
    "descendant of a collider",
    "effect of the treatment only",
    "other",
]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Variable:
    name: str
    role: Role
    latent: bool = False
    adjusted: bool = False
    selected: bool = False  # the rows were chosen by it


@dataclass(frozen=True, kw_only=True, repr=False)
class Diagram(Result):
    command: ClassVar[str] = "graph"

    spec: str | None = None
    treatment: str | None
    outcome: str | None
    variables: tuple[Variable, ...]
    edges: tuple[tuple[str, str], ...]
    bidirected: tuple[tuple[str, str], ...]
    selections: tuple[tuple[str, ...], ...]  # the causes of each selection that is not itself a variable
    select: str | None = field(default=None, metadata=HIDDEN)  # the spec's own expression
    labels: Mapping[str, str] | None = field(default=None, metadata=OPTIONAL)  # of the variables that have one
    positions: Mapping[str, tuple[float, float]] | None = field(default=None, metadata=OPTIONAL)  # across and down
    bends: Mapping[tuple[str, str, str], tuple[float, float]] = field(default_factory=dict, metadata=HIDDEN)
