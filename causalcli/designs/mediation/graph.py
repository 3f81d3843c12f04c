"""The four conditions under which natural effects are identified (Pearl 2001; VanderWeele 2015).

The same covariates must leave no confounding of treatment and outcome, of treatment and mediator, or of mediator and
outcome; and the treatment must affect nothing that confounds the last two (Avin, Shpitser and Pearl 2005).
"""

from collections.abc import Iterator, Sequence

from causalcli.designs.mediation import MEDIATOR
from causalcli.errors import InputError, NotEstimableError
from causalcli.graphs import reasons
from causalcli.graphs.advice import Judgement, recommended_set
from causalcli.graphs.query import GraphQuery
from causalcli.question.graph import GraphRoles
from causalcli.words import listed


def mediator_variable(roles: GraphRoles) -> str:
    names = roles.declared[MEDIATOR]
    if len(names) != 1:
        fix = "add it to the graph as one variable, or leave out --spec"
        raise InputError("the graph has no single variable for the mediator that --through names", fix)
    if names[0] in (roles.treatment, roles.outcome):
        raise InputError(f"the mediator {names[0]} is the treatment or the outcome as well", "name a third variable")
    return names[0]


def choose(roles: GraphRoles) -> Sequence[str]:
    if (found := _valid_set(roles)) is not None:
        return found
    fault = next(_faults(roles, _fullest_set(roles)))
    cause = f"the direct and indirect effects of {roles.treatment} on {roles.outcome} are not identified: {fault}"
    raise NotEstimableError(cause, "for the total effect, leave out --through")


def judge(roles: GraphRoles, given: Sequence[str]) -> Judgement:
    faults = tuple(_faults(roles, given))
    return Judgement(not faults, faults, _valid_set(roles) if faults else tuple(given))


def _valid_set(roles: GraphRoles) -> tuple[str, ...] | None:
    """The set that is best for the total effect if it will do, and else one that is valid if any is."""
    precise = recommended_set(roles.graph.complete_in([mediator_variable(roles)]), *roles.query[1:], roles.held)
    candidates = [_fullest_set(roles)] if precise is None else [precise, _fullest_set(roles)]
    return next((one for one in candidates if not any(_faults(roles, one))), None)


def _fullest_set(roles: GraphRoles) -> tuple[str, ...]:
    """Whatever is measured, comes before the treatment, and bears on any of the three."""
    query = GraphQuery(*roles.query, [mediator := mediator_variable(roles)])
    network = query.network
    bearing = network.ancestors([*query.ends, *network.nodes([mediator, *roles.held]), *network.selected])
    return network.names((bearing & query.covariates) - {network.node(mediator)})


def _faults(roles: GraphRoles, given: Sequence[str]) -> Iterator[str]:
    treatment, outcome, mediator = roles.treatment, roles.outcome, mediator_variable(roles)
    query = GraphQuery(*roles.query, [mediator, *given])
    network, graph = query.network, query.graph
    middle, held = network.node(mediator), network.nodes(given)
    if middle not in network.observed:
        yield f"the mediator {mediator} is not measured"
        return
    for start, end in ((middle, query.treatment), (query.outcome, middle)):
        if path := network.directed_path([start], [end]):
            yield f"{mediator} cannot lie between {treatment} and {outcome}, since {reasons.written(network, path)}"
            return
    around = network.without_effects_of([middle]).ancestors([query.outcome])
    if both := (query.affected & network.ancestors([middle]) & around) - {middle, query.treatment}:
        yield (
            f"{treatment} affects {listed(network.names(both))}, which {'confounds' if len(both) == 1 else 'confound'} "
            f"{mediator} and {outcome}, so no adjustment gives the natural direct and indirect effects"
        )
        return
    if later := (held & query.affected) - {query.treatment}:
        yield f"{treatment} affects {listed(network.names(later))}, and only what it cannot affect may be adjusted for"
        return
    for cause, effect, also in ((treatment, outcome, ()), (treatment, mediator, ()), (mediator, outcome, (treatment,))):
        faults = reasons.against_adjustment(GraphQuery(graph, cause, effect), held | network.nodes(also))
        yield from (f"for the effect of {cause} on {effect}, {fault}" for fault in faults)
