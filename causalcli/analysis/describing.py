"""The findings on every outcome, as one result record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from causalcli import registry
from causalcli.analysis.findings import Findings, in_subgroup, on_each_subgroup
from causalcli.analysis.notices import notices_of
from causalcli.analysis.prepared import Prepared
from causalcli.data.encoding import Encoding
from causalcli.errors import NotEstimableError
from causalcli.inference.multiplicity import holm
from causalcli.inference.subgroups import heterogeneity
from causalcli.question.formulas import Formulas
from causalcli.question.question import Question
from causalcli.question.roles import Roles
from causalcli.results.base import Notice
from causalcli.results.estimate import (
    HEADLINE,
    NAIVE,
    Effect,
    EstimateResult,
    FittedModel,
    Heterogeneity,
    OutcomeAnalysis,
    RowCounts,
)
from causalcli.words import listed

Item = TypeVar("Item")


@dataclass(frozen=True)
class Origin:
    """Where the rows came from, and what their reader had to say."""

    name: str
    notices: Sequence[Notice] = ()


def described(by_outcome: Sequence[Findings], origin: Origin) -> EstimateResult:
    first, prepared = by_outcome[0], [findings.prepared for findings in by_outcome]
    question, questions = first.prepared.question, [one.question for one in prepared]
    roles, outcomes = question.roles, tuple(map(_outcome_analysis, prepared))
    shown = [finding for findings in by_outcome for finding in findings.shown]
    effects = _in_order(effect for finding in shown for effect in finding.effects)
    others = dict.fromkeys(effect.series for effect in effects if effect.series != HEADLINE)
    plain = [finding for findings in by_outcome for finding in findings.naive]
    naive = (finding.request.reported(effect) for finding in plain for effect in finding.plain_effects)
    rejected = [(one.roles.outcome.label, name) for one in questions for name in one.objections]
    rejected += [(outcome, first.answer.name) for outcome, name in rejected if name == question.methods[0].name]
    cluster, clusters = _clusters(by_outcome)
    return EstimateResult(
        warnings=tuple(dict.fromkeys([*origin.notices, *_notices(by_outcome)])),
        labels=question.labels,
        data=origin.name,
        spec=question.spec.file if question.spec else None,
        level=question.analysis.level,
        design=first.answer.design.name,
        treatment=roles.treatment.label,
        outcome=", ".join(one.outcome for one in outcomes),
        outcomes=outcomes,
        adjust=tuple(dict.fromkeys(term for one in outcomes for term in one.adjust)),
        adjustment_valid=None if question.mapped is None else not rejected,
        adjustment_reasons=rejection_reasons(questions),
        rejected=tuple(dict.fromkeys(rejected)),
        adjustment_chosen=question.chosen,
        formula="; ".join(Formulas(one.roles).whole for one in questions),
        models=tuple(dict.fromkeys(model for findings in by_outcome for model in _models(findings))),
        columns=design_columns(roles),
        fixed_effects=tuple(factor.label for factor in roles.fixed_effects),
        cluster=cluster,
        clusters=clusters,
        second_cluster=roles.second_cluster.label if roles.second_cluster else None,
        second_clusters=max(one.encoding.level_count(roles.second_cluster) or 0 for one in prepared) or None,
        weights=roles.weights.label if roles.weights else None,
        by=roles.by.label if roles.by else None,
        where=question.analysis.where,
        counts=roles.counts.label if roles.counts else None,
        events={name: label for one in prepared for name, label in _event_labels(one.encoding)},
        rows=_most_rows([one.rows for one in outcomes]),
        naive=tuple(replace(effect, method=NAIVE) for effect in _in_order(naive)),
        estimates=_with_multiplicity([effect for effect in effects if effect.series == HEADLINE]),
        series={name: tuple(effect for effect in effects if effect.series == name) for name in others},
        complete_cases=tuple(_in_order(effect for one in by_outcome for effect in _complete_cases(one))) or None,
        missing_data=tuple(one.repair.record() for one in prepared if one.repair) or None,
        records=_records(by_outcome),
        treated_arm=_treated_arm(first.prepared.encoding),
        answer=first.answer.name,
        assumption=first.recognised.assumption if first.recognised else None,
        heterogeneity=tuple(test for findings in by_outcome for test in _heterogeneity(findings)),
        balance=tuple(
            table
            for one in by_outcome
            for finding in one.shown
            for table in finding.design.balance(one.prepared, finding)
        ),
    )


def _clusters(by_outcome: Sequence[Findings]) -> tuple[str | None, int | None]:
    """Their name and number, for the answer. Those that a method chose come before the question's."""
    chosen = [finding.clusters for findings in by_outcome for finding in findings.judged if finding.clusters]
    if chosen:
        ids = [one.ids for one in chosen if one.ids is not None]
        return chosen[0].label, len(np.unique(np.concatenate(ids))) if len(ids) > 1 else chosen[0].count
    stated = by_outcome[0].prepared.question.roles.cluster
    return stated.label if stated else None, max(one.prepared.encoding.cluster_count or 0 for one in by_outcome) or None


def rejection_reasons(questions: Sequence[Question]) -> tuple[str, ...]:
    """A reason that holds for only some of the outcomes names them."""
    return tuple(
        f"for {which}, {reason}" if which else reason
        for reason, which in _holders({one.roles.outcome.label: one.reasons for one in questions})
    )


def _holders(by_outcome: Mapping[str, Iterable[Item]]) -> Iterator[tuple[Item, str]]:
    """Each item once, with the outcomes that have it unless all do."""
    holders: dict[Item, dict[str, None]] = {}
    for outcome, items in by_outcome.items():
        for item in items:
            holders.setdefault(item, {})[outcome] = None
    return ((item, "" if len(outcomes) == len(by_outcome) else listed(outcomes)) for item, outcomes in holders.items())


def design_columns(roles: Roles) -> dict[str, tuple[str, ...]]:
    """Every design's, by title, so that the JSON has the same fields whichever was used."""
    labels = {option: tuple(term.label for term in terms) for option, terms in roles.design_terms.items()}
    labels |= {option: (factor.label,) for option, factor in roles.design_columns.items()}
    return {column.title: labels.get(column.option, ()) for design in registry.DESIGNS for column in design.columns}


def _complete_cases(findings: Findings) -> Iterator[Effect]:
    """The same methods with incomplete rows dropped, where there were gaps to make up for and that gives an answer."""
    repair = findings.prepared.repair
    if repair is None or repair.complete_cases is None or not repair.record().cells:
        return
    for request in dict.fromkeys(replace(finding.request, group=None) for finding in findings.shown):
        with suppress(NotEstimableError):
            for finding in on_each_subgroup(repair.complete_cases, request):
                for effect in map(finding.plain_effects.__getitem__, finding.headline):
                    yield request.reported(replace(effect, details={**effect.details, "missing": "drop"}))


def _records(by_outcome: Sequence[Findings]) -> dict[str, tuple[object, ...]]:
    found: dict[str, tuple[object, ...]] = {}
    for findings in by_outcome:
        for name, records in findings.answer.design.records(findings).items():
            if found.get(name) != tuple(records):  # what is the same for every outcome stands once
                found[name] = (*found.get(name, ()), *records)
    return found


def _outcome_analysis(prepared: Prepared) -> OutcomeAnalysis:
    roles, tally = prepared.question.roles, prepared.encoding.tally
    excluded, filled = tally.excluded if roles.where else None, dict(tally.filled) or None
    rows = RowCounts(tally.read, tally.used, dict(tally.missing), excluded, filled)
    adjust = tuple(term.label for term in roles.adjust)
    parts = (roles.design_columns.get(one.option) for one in prepared.question.design.columns if one.part_of_outcome)
    event = next(filter(None, parts), roles.outcome if prepared.encoding.binary_outcome else None)
    risk_of = event.label if event else None
    return OutcomeAnalysis(roles.outcome.label, adjust, prepared.question.adjustment_valid, rows, risk_of)


def _most_rows(counts: Sequence[RowCounts]) -> RowCounts:
    """Those of the outcome that uses most, with the gaps in every column."""
    missing = {column: count for one in counts for column, count in one.missing.items()}
    return replace(max(counts, key=lambda one: one.used), missing=missing)


def _event_labels(encoding: Encoding) -> Iterator[tuple[str, str]]:
    for factor in (encoding.roles.treatment, encoding.roles.outcome):
        coder = encoding.coders[factor]
        if coder.truth is not None:
            yield factor.label, coder.levels[int(coder.truth.argmax())]


def _treated_arm(encoding: Encoding) -> str | None:
    arms = set(encoding.treatment.arms or ())
    if arms == {"0", "1"}:
        return "1"
    event = dict(_event_labels(encoding)).get(encoding.roles.treatment.label)
    return event if event in arms else None


def _models(findings: Findings) -> Iterator[FittedModel]:
    formulas = Formulas(findings.prepared.question.roles)
    for finding in findings.shown:
        model = finding.method.model(formulas, finding.data.example)
        if finding.fit.simplified:
            model += f"; but {in_subgroup(formulas.roles, finding.request.group)}{finding.fit.simplified}"
        yield FittedModel(finding.request.outcome, finding.method.name, model)


def _in_order(effects: Iterable[Effect]) -> list[Effect]:
    """By method, outcome, contrast and other coordinates, and last subgroup; each in the order that they came."""
    groups: dict[str, dict[object, list[Effect]]] = {}
    for effect in effects:
        groups.setdefault(effect.method, {}).setdefault(replace(effect.key, group=None), []).append(effect)
    return [effect for own in groups.values() for subgroups in own.values() for effect in subgroups]


def _with_multiplicity(effects: Sequence[Effect]) -> tuple[Effect, ...]:
    """With several outcomes or arms, each method's effects are one family of tests; and its segments are another."""
    if len({(effect.outcome, effect.contrast, effect.group is None) for effect in effects}) == 1:
        return tuple(effects)
    adjusted: list[Effect] = []
    for kind in dict.fromkeys((effect.method, effect.group is None) for effect in effects):
        family = [effect for effect in effects if (effect.method, effect.group is None) == kind]
        p_values = holm([effect.p_value for effect in family])
        adjusted += (replace(effect, p_adjusted=p_value) for effect, p_value in zip(family, p_values, strict=True))
    return tuple(adjusted)


def _heterogeneity(findings: Findings) -> Iterator[Heterogeneity]:
    if findings.prepared.question.roles.by is None:
        return
    for method in dict.fromkeys(finding.method for finding in findings.shown):
        own = [
            finding.estimates.without_errors([effect.se_misleads for effect in finding.plain_effects])
            for finding in findings.shown
            if finding.method == method and finding.request.group is not None
        ]
        counts = _clusters([findings])[1], findings.prepared.data.example.cluster_count
        yield from heterogeneity(own, min(filter(None, counts), default=None))


def _notices(by_outcome: Sequence[Findings]) -> Iterator[Notice]:
    """One that holds for only some of the outcomes names them."""
    found = {findings.prepared.question.roles.outcome.label: notices_of(findings) for findings in by_outcome}
    return (
        replace(notice, message=f"for {which}, {notice.message}") if which else notice
        for notice, which in _holders(found)
    )
