"""`truth`: the effects that a spec implies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from causalcli.api.keywords import TruthKeywords
from causalcli.errors import InputError
from causalcli.expressions.syntax import Name
from causalcli.files import FilePath
from causalcli.options.assignments import Assignments, assignments
from causalcli.options.commands import RECORDS
from causalcli.options.fields import reject_unknown
from causalcli.options.heterogeneity import Modifying
from causalcli.question.graph import variables_of
from causalcli.question.variables import SpecQuestion
from causalcli.results.base import Notice
from causalcli.results.truth import TruthResult
from causalcli.simulation.batches import batches_for
from causalcli.simulation.model import Model, compile_model
from causalcli.simulation.roles import with_outcome
from causalcli.simulation.truth import true_effects
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec


def truth(
    spec: FilePath | Spec,
    *,
    set: Assignments = None,
    contrast: str | Sequence[object] | None = None,
    baseline: str | None = None,
    scale: str | None = None,
    treatment: str | None = None,
    outcome: str | None = None,
    **options: Unpack[TruthKeywords],
) -> TruthResult:
    """The true ATE, ATT and ATC of a spec, and the naive contrast, each with its Monte Carlo error.

    A million units are evaluated under each treatment value with the same noise, so an additive effect is exact.
    Where the spec or the options declare a design with estimands of its own, the result has those instead.
    """
    loaded = load_spec(spec)
    reject_unknown(options, *RECORDS["truth"])
    given = {"contrast": contrast, "baseline": baseline, "scale": scale, "treatment": treatment, "outcome": outcome}
    asked = SpecQuestion(loaded, {**given, **options})
    model = compile_model(loaded, assignments("--set", set, "effect=0.5"))
    if asked.designs[0].stands_alone and (own := _of_design(asked, model)):
        if options.get("modifiers"):
            raise InputError(f"{asked.designs[0].flags[0]} cannot honour --modifiers", "leave one out")
        return own
    (cause, effect), analysis = asked.factors(), asked.resolver.analysis
    scale, batches, variable = analysis.reported_scale, batches_for(model), asked.treatment
    assert variable is not None
    warnings = []
    if not isinstance(cause.expression.root, Name):
        warnings.append(
            Notice("other-treatment", f"no intervention sets {cause.label}, so this is the effect of {variable}.")
        )
    if analysis.where:
        warnings.append(
            Notice("all-rows", "this is the effect on everyone; 'causal study' honours the spec's 'where'.")
        )
    observed, response = with_outcome(model, effect)
    result = TruthResult(
        warnings=tuple(warnings),
        labels=asked.resolver.labels,
        spec=loaded.file,
        treatment=variable,
        outcome=effect.label,
        scale=scale,
        params=dict(model.params),
        units=batches.count * batches.length,
        effects=true_effects(observed, variable, response, analysis.contrast, scale, analysis.baseline),
    )
    modifiers = asked.resolver.header.terms(asked.settings.of(Modifying).modifiers, "modifiers")
    if scale != "difference" and options.get("modifiers"):
        raise InputError(f"effects for each row cannot honour --scale {scale}", "leave out --scale or --modifiers")
    if scale != "difference" or not modifiers:
        return result
    from causalcli.benefits.truth import unit_effects

    each = (unit_effects(observed, variable, response, variables_of(modifiers), one.contrast) for one in result.effects)
    return replace(result, variation=tuple(one.variation for one in each))


def _of_design(asked: SpecQuestion, model: Model) -> TruthResult | None:
    from causalcli.question.question import pose

    settings = asked.settings
    if not asked.resolver.states_adjustment:  # a true value exists whether or not any adjustment would find it
        settings = replace(settings, given={**settings.given, "no_adjust": True})
    questions = pose(settings, asked.spec, asked.resolver.header)
    estimands = tuple(one for question in questions for one in question.design.true_effects(model, question, []))
    if not estimands:
        return None
    if questions[0].analysis.is_lift:
        estimands = tuple(replace(one, value=one.value - 1) for one in estimands)
    batches = batches_for(model)
    return TruthResult(
        labels=asked.resolver.labels,
        spec=asked.spec.file,
        treatment=questions[0].roles.treatment.label,
        outcome=", ".join(question.roles.outcome.label for question in questions),
        scale=questions[0].analysis.reported_scale,
        params=dict(model.params),
        units=batches.count * batches.length,
        effects=(),
        estimands=estimands,
    )
