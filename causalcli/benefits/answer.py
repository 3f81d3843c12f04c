"""The four questions, answered for each contrast."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from causalcli.analysis.findings import Findings
from causalcli.benefits.contrast import ContrastFit, RowEffects
from causalcli.benefits.modifiers import MOST_LEVELS, Modifiers, merged, name_of
from causalcli.benefits.question import WhoBenefits
from causalcli.designs.adjustment.methods.dml import CrossFit
from causalcli.errors import NotEstimableError
from causalcli.inference.multiplicity import holm
from causalcli.models.nuisances import ArmNuisances
from causalcli.options.heterogeneity import Learning, Targeting
from causalcli.results.base import Notice
from causalcli.results.estimate import EstimateResult
from causalcli.results.heterogeneity import ContrastSummary, HeterogeneityResult, Leaf, Varies
from causalcli.words import counted, listed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Learned:
    asked: WhoBenefits
    modifiers: Modifiers
    effects: list[RowEffects]  # by contrast
    tests: list[Varies]
    is_planned: bool  # the design gave the propensity


def learn(asked: WhoBenefits, findings: Findings) -> Learned:
    (overall,), values = findings.judged, findings.prepared.rows.whole().values
    assert isinstance(overall.fit, CrossFit)
    flags = asked.question.roles.fillable
    flagged = {factor: np.asarray(values[flags[factor]]) > 0 for factor in asked.modifiers if factor in flags}
    modifiers = Modifiers.learn({factor: values[factor] for factor in asked.modifiers}, flagged)
    if not modifiers.raw.std(axis=1).any():
        raise NotEstimableError("the modifiers are the same in every row", "name others with --modifiers")
    learner = asked.question.settings.of(Learning).learner or "auto"
    nuisances, sample = overall.fit.nuisances, overall.sample
    known = overall.design.known_chances(findings.prepared)
    if known and isinstance(nuisances, ArmNuisances):
        chances = np.outer([known[arm] for arm in sample.treatment.arms or ()], np.ones(len(sample)))
        nuisances = replace(nuisances, chances=chances)
    fits = [
        ContrastFit(overall, nuisances, index, modifiers, learner, uses_every_term=asked.uses_every_term)
        for index in range(len(sample.treatment.pairs))
    ]
    p_values = [one or 0.0 for one in holm([fit.p_value for fit in fits])]
    tests = [Varies(one, one < 1 - overall.request.level) for one in p_values]
    effects = [RowEffects(fit, one.found) for fit, one in zip(fits, tests, strict=True)]
    return Learned(asked, modifiers, effects, tests, bool(known))


def answered(
    learned: Learned, average: EstimateResult, rows: Callable[[], "pd.DataFrame"] | None
) -> HeterogeneityResult:
    cost, fits = learned.asked.question.settings.of(Targeting).cost, [one.fit for one in learned.effects]
    varying = [one.fit for one in learned.effects if one.varies]
    warnings = (*average.warnings, *learned.asked.notices, *_notices(learned))
    return HeterogeneityResult(
        **replace(average, warnings=warnings).as_fields(),
        learner=fits[0].learner,
        cost=cost,
        candidates=tuple(map(name_of, learned.asked.modifiers)),
        varies=min(learned.tests, key=lambda test: test.p_value),
        contrasts=tuple(
            ContrastSummary(fit.contrast, test, fit.stack.shares, int((~fit.supported).sum()))
            for fit, test in zip(fits, learned.tests, strict=True)
        ),
        groups=tuple(effect for fit in fits for effect in fit.groups()),
        modifiers=tuple(term for fit in varying for term in fit.important_terms()),
        tree=tuple(
            leaf
            for fit in fits
            for leaf in (fit.tree() if fit in varying else [Leaf("everyone", 1.0, fit.supported_average)])
        ),
        targeting=tuple(gain for fit in fits for gain in fit.targeting(cost)),
        policy=tuple(fit.policy(cost) for fit in varying),
        is_dose=fits[0].overall.sample.treatment.arms is None,
        is_planned=learned.is_planned,
        make_rows=rows,
    )


def _notices(learned: Learned) -> Iterator[Notice]:
    if names := merged(learned.modifiers):
        message = f"only the {MOST_LEVELS} commonest labels of {listed(names)} can have effects of their own."
        yield Notice("merged-labels", message, threat=False)
    treatment = learned.asked.question.roles.treatment.label
    for fit in (one.fit for one in learned.effects):
        for arm in dict.fromkeys(arm for arm, _ in fit.absent):
            regions = listed((learned.modifiers.text(rule) for own, rule in fit.absent if own == arm), "or", limit=3)
            left_out = counted(int((~fit.supported).sum()), "row")
            message = f"no row has {treatment} {arm} where {regions}. So there is no effect to report for {left_out}"
            yield Notice("absent-arm", f"{message}, which only the average of all rows includes.")
