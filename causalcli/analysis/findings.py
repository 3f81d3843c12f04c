"""Running each method on each subgroup of each outcome, and choosing the answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from causalcli import registry
from causalcli.analysis.prepared import Prepared
from causalcli.data.dataset import View
from causalcli.data.sample import Sample
from causalcli.design import Design, Method
from causalcli.errors import NotEstimableError
from causalcli.inference.finding import Finding
from causalcli.inference.fit import Request
from causalcli.progress import doing
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.results.base import Notice
from causalcli.words import counted, listed


@dataclass(frozen=True, eq=False)
class Recognised:
    """What a design adds to an analysis that is its own in all but name."""

    design: Design
    assumption: str | None = None  # in place of the method's
    checks: Mapping[str, Callable[[Any], Iterable[Any]]] = field(default_factory=dict)  # the gate runs these too
    waived: Mapping[str, str] = field(default_factory=dict)  # and not these, for the reason given
    notices: Sequence[Notice] = ()
    roles: Roles | None = None  # if a default was wrong for this design: the analysis starts again with these


@dataclass(frozen=True, eq=False)
class Findings:
    """About one outcome."""

    prepared: Prepared
    naive: Sequence[Finding]
    judged: Sequence[Finding]  # what checks, expectations and bounds are about: by method, and then subgroup
    superseded: Sequence[Finding] = ()  # the default method's, where another gives the answer; shown, and no more
    notices: Sequence[Notice] = ()
    recognised: Recognised | None = None
    segments: Sequence[Finding] = ()  # the subgroups', where those that are judged are everyone's

    @property
    def shown(self) -> list[Finding]:
        return [*self.superseded, *self.judged, *self.segments]

    @property
    def answer(self) -> Method:
        return self.judged[0].method


@dataclass(frozen=True)
class Switch:
    """A design's case for another method than the default."""

    request: Callable[[Prepared], Request]
    notice: Notice
    outcomes: Sequence[str]  # that call for it; the others follow, so that all have one method
    # Its findings, if the design has made them already. It adds to the notices of subgroups that are left out.
    found: Callable[[Prepared, list[Notice]], Sequence[Finding]] | None = None


def find(by_outcome: Sequence[Prepared], *, through_statsmodels: bool = False) -> list[Findings]:
    """The answer is chosen here, once, and is the same method for every outcome."""
    found = []
    for prepared in by_outcome:
        with naming_outcome(prepared.question, len(by_outcome) > 1):
            found.append(_recognised(_as_asked(prepared, through_statsmodels)))
    if not by_outcome[0].question.by_default:
        return found
    # A later design is a more particular one, and knows better.
    claims = [one.recognised.design for one in found if one.recognised and one.recognised.assumption]
    examined = [replace(one, judged=[finding.examined for finding in one.judged]) for one in found]
    switch = next(filter(None, (design.switch(examined) for design in claims[:1] or reversed(registry.DESIGNS))), None)
    if switch is None or (switch.found and by_outcome[0].repair):  # its own findings would not allow for the gaps
        return found
    return [_switched(one, switch) for one in found]


def _recognised(findings: Findings) -> Findings:
    recognised = next(filter(None, (design.recognise(findings) for design in registry.DESIGNS)), None)
    if recognised is None:
        return findings
    if recognised.roles is not None and (again := findings.prepared.again):
        prepared = again(replace(findings.prepared.question, roles=recognised.roles))
        return _recognised(_as_asked(prepared, findings.judged[0].request.through_statsmodels))
    judged = [replace(finding, waived=recognised.waived) for finding in findings.judged]
    return replace(findings, judged=judged, recognised=recognised)


def _switched(findings: Findings, switch: Switch) -> Findings:
    prepared, notices = findings.prepared, list(findings.notices)
    if switch.found is None:
        judged: Sequence[Finding] = on_each_subgroup(prepared, switch.request(prepared), left_out=notices)
    else:
        judged, findings = switch.found(prepared, notices), replace(findings, recognised=None)
    if prepared.question.roles.outcome.label in switch.outcomes:
        notices.append(switch.notice)
    else:
        message = f"the answer's method follows that for {listed(switch.outcomes)}, since a run has only one."
        notices.append(
            Notice("shared-method", f"{message} Analysed alone, it is {findings.answer.name}'s.", threat=False)
        )
    return replace(findings, judged=judged, superseded=findings.judged, notices=notices)


def _as_asked(prepared: Prepared, through_statsmodels: bool) -> Findings:
    design = prepared.question.design
    design.screen(prepared)
    requests = [replace(request, through_statsmodels=through_statsmodels) for request in prepared.requests]
    left_out: list[Notice] = []
    try:
        judged = [one for request in requests for one in on_each_subgroup(prepared, request, left_out=left_out)]
    except NotEstimableError as error:
        raise design.explained(prepared, error) from None
    roles = prepared.question.roles
    naive = design.naive(prepared.requests[0]) if design.repeats_naive or roles.adjust or roles.fixed_effects else None
    as_seen = prepared.repair.complete_cases if prepared.repair and not prepared.repair.fills_covariates else prepared
    if roles.by and design.adds_segments:
        overall = [request.method.find(prepared.data, request) for request in requests]
        plain = [naive.method.find(prepared.data.viewed(Sample.unadjusted), naive)] if naive else []
        return Findings(prepared, plain, overall, notices=left_out, segments=judged)
    plain = on_each_subgroup(as_seen, naive, Sample.unadjusted) if naive and as_seen else []
    answered = {finding.request.group for finding in judged}
    return Findings(prepared, [one for one in plain if one.request.group in answered], judged, notices=left_out)


def on_each_subgroup(
    prepared: Prepared, request: Request, view: View | None = None, left_out: list[Notice] | None = None
) -> list[Finding]:
    """A subgroup that has no answer is named in `left_out`. It is an error only if none has one."""
    findings, errors = [], []
    for name, subgroup in prepared.subgroups.items():
        try:
            data = subgroup.data.viewed(view) if view else subgroup.data
            own = replace(request, group=name)
            with doing(f"fitting {own.method.name}" + ("" if name is None else f" for {name}")):
                findings.append(
                    prepared.repair.find(prepared, own, view) if prepared.repair else own.method.find(data, own)
                )
        except NotEstimableError as error:
            if name is None:
                raise
            where = in_subgroup(prepared.question.roles, name)
            errors.append(NotEstimableError(where + error.cause, error.fix))
            if left_out is not None:
                message = f"{where}{request.method.name} has no estimate from its {counted(subgroup.data.rows, 'row')}"
                left_out.append(Notice("subgroup-left-out", f"{message}: {error.cause}."))
    if not findings:
        raise errors[0]
    return findings


def in_subgroup(roles: Roles, group: str | None) -> str:
    return "" if roles.by is None or group is None else f"in the subgroup where {roles.by.label} is {group}, "


@contextmanager
def naming_outcome(question: Question, several: bool) -> Iterator[None]:
    """Say which of several outcomes an error is about."""
    try:
        yield
    except NotEstimableError as error:
        if not several:
            raise
        raise NotEstimableError(f"for {question.roles.outcome.label}, {error.cause}", error.fix, error.place) from None
