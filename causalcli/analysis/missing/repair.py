"""What weighting and imputation share.

Each leaves the pipeline one complete sample that stands in for the data: the rows with an outcome, weighted, or the
first imputation. Diagnostics, and checks that refit, work on that. The reported estimates and errors are the repair's.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalcli.analysis.prepared import Prepared, prepare_extract
from causalcli.data.dataset import View
from causalcli.data.extract import Extract
from causalcli.expressions.values import Mask, any_missing
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Request
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.results.base import Notice
from causalcli.results.estimate import Effect, GapsRepaired


@dataclass(frozen=True, eq=False, kw_only=True)
class RepairedFinding(Finding):
    stand_in: Finding
    again: Callable[[Request], Finding]
    details: Sequence[Mapping[str, object]]  # for each effect

    @cached_property
    def examined(self) -> Finding:
        return replace(self.stand_in, waived=self.waived)

    @cached_property
    def as_difference(self) -> Finding:
        return self if self.request.scale == "difference" else self.again(self.method.difference_request(self.request))

    def _effect(self, index: int) -> Effect:
        return replace(super()._effect(index), details=self.details[index])


class Repair(ABC):
    complete_cases: Prepared | None  # None if they can answer nothing
    fills_covariates: bool

    @abstractmethod
    def find(self, prepared: Prepared, request: Request, view: View | None = None) -> Finding:
        """For the request's subgroup. `prepared` holds the sample that stands in."""

    @abstractmethod
    def record(self) -> GapsRepaired: ...

    def notices(self, findings: Sequence[Finding]) -> Iterable[Notice]:
        return ()


def dropping(question: Question) -> Question:
    """The same question, of the complete cases."""
    given = {**question.settings.given, "missing": "drop"}
    return replace(question, settings=replace(question.settings, given=given))


def lacking(extract: Extract, names: Collection[str]) -> Mask:
    return any_missing(extract.columns, names) if names else np.zeros(len(extract.positions), dtype=bool)


def with_placeholders(extract: Extract, names: Sequence[str]) -> Extract:
    """Rows that lack any of these columns borrow them all from one that has them, so that they are not dropped."""
    blank = lacking(extract, names)
    donors = np.where(blank, blank.argmin(), np.arange(len(blank)))
    return replace(extract, columns={**extract.columns, **{name: extract.columns[name][donors] for name in names}})


@dataclass(frozen=True, eq=False)
class Everyone:
    """The rows that lack nothing, or only their outcome. In those the sample's outcome means nothing."""

    prepared: Prepared
    lost: Mask

    @classmethod
    def of(cls, question: Question, extract: Extract) -> "Everyone":
        prepared = prepare_extract(dropping(question), with_placeholders(extract, own_outcome_columns(question.roles)))
        return cls(prepared, lost_outcomes(question, extract, prepared))


def own_outcome_columns(roles: Roles) -> tuple[str, ...]:
    """Without any that has another part as well, and is needed for that."""
    needed = replace(roles, outcome=roles.treatment).required
    return tuple(name for name in roles.outcome_columns if name not in needed)


def lost_outcomes(question: Question, extract: Extract, prepared: Prepared) -> Mask:
    """Among the rows of `prepared`."""
    places = np.searchsorted(extract.positions, prepared.sample.positions)
    return np.asarray(lacking(extract, question.roles.outcome_columns)[places])
