"""What follows once a regression is seen to be a difference-in-differences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from causalcli.analysis.findings import Findings, Recognised, Switch
from causalcli.analysis.prepared import Prepared
from causalcli.design import Design
from causalcli.designs.adjustment import Adjustment
from causalcli.designs.panel.two_way import words
from causalcli.designs.panel.two_way.interaction import meant_interaction
from causalcli.designs.panel.two_way.structure import Structure, structure_of
from causalcli.gate.thresholds import NEGATIVE_WEIGHT
from causalcli.inference.finding import Finding
from causalcli.render.naming import named
from causalcli.results.base import Notice
from causalcli.words import listed

_STAGGERED = "staggered-adoption"
_TWO_BY_TWO = 4
_NO_OVERLAP = "Does not apply: no one is treated before the start or outside the treated group, by design."


def recognise(design: Design, findings: Findings) -> Recognised | None:
    prepared = findings.prepared
    question = prepared.question
    is_regression = question.roles.fixed_effects or all(method.is_least_squares for method in question.methods)
    if not is_regression or question.design.stands_alone:
        return None
    structure = prepared.once(structure_of)
    if structure is None:
        notices = list(meant_interaction(prepared))
        return Recognised(design, notices=notices) if notices else None
    roles = question.roles
    has_units = structure.unit in roles.fixed_effects and structure.units.max() > 1
    if roles.cluster == structure.period and has_units and not question.analysis.cluster:
        return Recognised(design, roles=replace(roles, cluster=structure.unit))
    notices, is_uneven = [], _is_uneven(structure)
    if is_uneven:
        message = f"{words.uneven_timing(structure)}: compare each cohort with units that are not yet treated."
        if question.methods[0].scale:
            message += " For a ratio, use --where to keep the units of one start and those that are never treated."
        notices.append(Notice(_STAGGERED, message, check=words.SPECIFICATION))
    if question.design != Adjustment():
        return Recognised(design, notices=notices)
    own = {"pre-trends": partial(_parallel_before, structure)}
    if is_uneven:
        own[words.SPECIFICATION] = partial(_agrees_with_did, structure)
    waived = {}
    if structure.is_binary and not question.roles.fixed_effects:
        waived["overlap"] = _NO_OVERLAP
        if len(structure.units) > _TWO_BY_TWO:
            waived[words.SPECIFICATION] = "Does not apply: a product of group and period would take up the effect."
    assumption = words.assumption(*(named(one.label, question.labels) for one in (structure.unit, roles.treatment)))
    return Recognised(design, assumption, own, waived, notices)


def _parallel_before(structure: Structure, context: Any) -> Iterable[Any]:
    from causalcli.designs.panel.two_way.checks import parallel_before  # `estimate` runs no check

    return parallel_before(structure, context)


def _agrees_with_did(structure: Structure, context: Any) -> Iterable[Any]:
    from causalcli.designs.panel.two_way.checks import agrees_with_did

    return agrees_with_did(structure, context)


def _is_uneven(structure: Structure) -> bool:
    if structure.is_staggered:
        return True
    return structure.is_binary and structure.lapses > 0 and structure.negative_weights[1] < -NEGATIVE_WEIGHT


def switch_if_staggered(by_outcome: Sequence[Findings]) -> Switch | None:
    from causalcli.designs.panel.two_way.as_did import as_did

    question = by_outcome[0].prepared.question
    structures = [findings.prepared.once(structure_of) for findings in by_outcome]
    staggered = {
        findings: one for findings, one in zip(by_outcome, structures, strict=True) if one and one.is_staggered
    }
    if question.design != Adjustment() or not question.roles.is_plain or None in structures or not staggered:
        return None
    if not all(findings.prepared.once(as_did).findings for findings in by_outcome):
        return None
    findings, structure = next(iter(staggered.items()))
    message = f"{words.uneven_timing(structure)}. The answer is did's, which compares each cohort with untreated units."
    first = findings.prepared.once(as_did).findings[0]
    kept = {*first.sample.covariates.terms, structure.unit.label, structure.period.label}
    if changing := [term.label for term in question.roles.adjust if term.label not in kept]:
        message += f" It first takes {listed(changing)} out of the outcome, with slopes from the untreated rows."
    if (
        question.analysis.cluster
        and first.clusters
        and [first.clusters.label] != [one.label for one in question.roles.clusters]
    ):
        message += f" Its errors cluster by {first.clusters.label} alone."

    def found(prepared: Prepared, left_out: list[Notice]) -> Sequence[Finding]:
        left_out += prepared.once(as_did).left_out
        return prepared.once(as_did).findings

    return Switch(
        lambda prepared: prepared.once(as_did).findings[0].request,
        Notice(_STAGGERED, message, threat=False),
        [one.prepared.question.roles.outcome.label for one in staggered],
        found,
    )
