"""`truth`: the effects that a spec implies."""

from collections.abc import Sequence

from causalcli.files import FilePath
from causalcli.options.analysis import Analysis
from causalcli.options.assignments import Assignments, assignments
from causalcli.options.fields import resolve
from causalcli.results.truth import TruthResult
from causalcli.simulation.batches import batches_for
from causalcli.simulation.model import compile_model
from causalcli.simulation.roles import treatment_and_outcome
from causalcli.simulation.truth import true_effects
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec


def truth(
    spec: FilePath | Spec,
    *,
    set: Assignments = None,
    contrast: str | Sequence[object] | None = None,
    scale: str | None = None,
    treatment: str | None = None,
    outcome: str | None = None,
) -> TruthResult:
    """The true ATE, ATT and ATC of a spec, and the naive contrast, each with its Monte Carlo error.

    A million units are evaluated under each treatment value with the same noise, so an additive effect is exact.
    """
    loaded = load_spec(spec)
    analysis = resolve(Analysis, {"contrast": contrast, "scale": scale}, loaded.analysis)
    model = compile_model(loaded, assignments("--set", set, "effect=0.5"))
    treatment, outcome = treatment_and_outcome(loaded, treatment, outcome)
    scale, batches = analysis.scale or "difference", batches_for(model)
    return TruthResult(
        spec=loaded.file,
        treatment=treatment,
        outcome=outcome,
        scale=scale,
        params=dict(model.params),
        units=batches.count * batches.length,
        effects=true_effects(model, treatment, outcome, analysis.contrast, scale),
    )
