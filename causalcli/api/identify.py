"""Can the effect be identified, and how?"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from causalcli.design import Method
from causalcli.errors import InputError, NotEstimableError
from causalcli.files import FilePath
from causalcli.graphs.advice import judge_adjustment
from causalcli.graphs.identification import identification
from causalcli.options.converters import whole
from causalcli.options.fields import converted
from causalcli.question.graph import GraphRoles
from causalcli.question.methods import chosen_methods
from causalcli.question.variables import SpecQuestion
from causalcli.results.identify import AnalysisVerdict, Identification
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec

MAX_SETS = 100_000


def identify(
    spec: FilePath | Spec,
    *,
    treatment: str | None = None,
    outcome: str | None = None,
    adjust: str | Sequence[str] | None = None,
    no_adjust: bool | None = None,
    fixed_effects: str | Sequence[str] | None = None,
    instrument: str | Sequence[str] | None = None,
    mediator: str | Sequence[str] | None = None,
    method: str | None = None,
    through: str | None = None,
    latent: str | Sequence[str] | None = None,
    max_sets: int | str = 50,
) -> Identification:
    """Say whether the graph in `spec` identifies the total effect of the treatment on the outcome, and how.

    The result has the recommended adjustment set, up to `max_sets` minimal ones, instruments, a front door, each
    variable's role and the implied independences. It is returned whether or not the effect is identified.

    Give `adjust` (`[]` for nothing), `fixed_effects`, `instrument`, `mediator` or `through` to have that analysis
    judged in `check`. With `method="logistic"` the question is an odds ratio, which selection on the outcome leaves
    alone. `latent` marks variables as not measured. Each defaults to the spec's `analysis` block.
    """
    limit = converted("max_sets", whole(1, MAX_SETS), max_sets)
    loaded = load_spec(spec)
    given = {
        "treatment": treatment,
        "outcome": outcome,
        "adjust": adjust,
        "no_adjust": no_adjust,
        "through": through,
        "latent": latent,
    }
    question = SpecQuestion(
        loaded,
        {**given, "fixed_effects": fixed_effects, "instrument": instrument, "mediator": mediator, "method": method},
    )
    if method is not None:
        chosen_methods(question.settings, question.designs)  # refuses one of another design
    roles = question.roles()
    found = identification(*roles.query, spec=loaded.file, max_sets=limit, check=_check(question, roles))
    return replace(
        found,
        also_blocking=_also_blocking(question, roles, found) or None,
        asks_odds_ratio=_judge(question).scale == "odds-ratio",
        splits_effect=question.designs[0].splits_effect,
    )


def _also_blocking(question: SpecQuestion, roles: GraphRoles, found: Identification) -> tuple[str, ...]:
    """The variables that a valid set needs, though their roles would not say so."""
    others = [one.name for one in found.variables if one.role != "confounder"]
    needed = {name for names in found.minimal_sets for name in names}
    if found.adjust and (found.missing or roles.graph.selections):
        needed |= _needed(found.adjust, others, lambda names: judge_adjustment(*roles.query, names).valid)
    if question.designs[0].splits_effect:
        method = _judge(question)
        with suppress(NotEstimableError):  # the verdict says why no set will do
            needed |= _needed(method.choose(roles), others, lambda names: method.judge(roles, names).valid)
    return tuple(name for name in others if name in needed)


def _needed(valid: Sequence[str], doubtful: Sequence[str], is_valid: Callable[[list[str]], bool]) -> set[str]:
    """What is left of a `valid` set without the `doubtful` members that it can spare. Most go many at a time."""
    kept = set(valid)
    groups = [[name for name in doubtful if name in kept]]
    while groups:
        group = groups.pop()
        if is_valid(sorted(kept.difference(group))):
            kept.difference_update(group)
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return kept


def _judge(question: SpecQuestion) -> Method:
    """The first method that is named, if the declared design has it."""
    design = question.designs[0]
    return next(filter(None, map(design.method, question.resolver.analysis.method[:1])), design.methods[0](design))


def _check(question: SpecQuestion, roles: GraphRoles) -> AnalysisVerdict | None:
    """The verdict of the design that is declared, as `estimate` would have it."""
    design, *others = question.designs
    if len(others) > 1:
        raise InputError(f"{design.flags[0]} and {others[0].flags[0]} are different analyses", "judge one at a time")
    adjusted = question.adjusted
    if adjusted is None:
        if not (design.needs or roles.held):
            return None
        adjusted = roles.held
        with suppress(NotEstimableError):  # the verdict then says why no set will do
            adjusted = tuple(dict.fromkeys([*_judge(question).choose(roles), *roles.held]))
    verdict = _judge(question).judge(roles, adjusted)
    instruments, mediators = (roles.declared.get(option, ()) for option in ("instrument", "mediator"))
    return AnalysisVerdict(
        verdict.valid,
        verdict.reasons,
        adjusted,
        verdict.nearest,
        instruments,
        mediators,
        own_strategy=design.in_place_of_graph,
        caveat=design.graph_caveat,
    )
