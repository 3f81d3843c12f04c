"""Everything that a graph says about one effect."""

from collections.abc import Iterator

from causalcli.graphs import adjustment, reasons
from causalcli.graphs.advice import (
    choose_for_instruments,
    choose_for_mediators,
    judge_adjustment,
    judge_mediators,
    method_flags,
    obstructed,
    selection_notices,
)
from causalcli.graphs.case_control import odds_ratio_set
from causalcli.graphs.complete_cases import allowing_for_gaps
from causalcli.graphs.dag import Dag
from causalcli.graphs.estimands import estimand
from causalcli.graphs.frontdoor import front_door, front_door_with_covariates
from causalcli.graphs.independence import independence_search
from causalcli.graphs.instruments import all_instruments, rests_on_collider
from causalcli.graphs.listing import Listing
from causalcli.graphs.network import Nodes
from causalcli.graphs.query import GraphQuery
from causalcli.graphs.roles import roles_in, variables
from causalcli.results.identify import AnalysisVerdict, FrontDoor, Identification, Instrument, Names, Strategy


def identification(
    graph: Dag, treatment: str, outcome: str, *, spec: str, max_sets: int, check: AnalysisVerdict | None = None
) -> Identification:
    query = GraphQuery(graph, treatment, outcome)
    names = query.network.names
    best = allowing_for_gaps(query, adjustment.recommended)
    blocked = obstructed(graph, treatment, outcome) if best is None else None
    sets = Listing.first(_minimal_sets(graph, treatment, outcome, query, best), graph, max_sets)
    found = Listing.sized(_instruments(graph, treatment, outcome, query), graph)
    independencies = Listing.sized(independence_search(graph), graph)
    instruments = [
        Instrument(query.network.labels[node], names(given), rests_on_collider(query, node, given) or None)
        for node, given in found.items
    ]
    instruments.sort(key=lambda entry: (bool(entry.through_collider), len(entry.given)))
    pearl, adjusted_door = front_door(query), front_door_with_covariates(query)
    door = FrontDoor(names(adjusted_door[0]), names(adjusted_door[1])) if adjusted_door else None
    if graph.missing and pearl and not judge_mediators(graph, treatment, outcome, names(pearl), ()).valid:
        pearl = None
    if graph.missing and door:
        given = choose_for_mediators(graph, treatment, outcome, door.mediators)
        door = None if given is None else FrontDoor(door.mediators, given)

    # Each way to the effect, best first: its mediators or instrument, and its covariates.
    ways: dict[Strategy, tuple[Names, Names]] = {} if query.causal else {"no-causal-path": ((), ())}
    if best is not None:
        ways["adjustment"] = ((), names(best))
    if door:
        ways["frontdoor"] = (door.mediators, door.given)
    if instruments:
        ways["instrument"] = ((instruments[0].instrument,), instruments[0].given)
    strategy = next(iter(ways), None)
    used = [name for group in ways[strategy] for name in group] if strategy else []
    gaps = (blocked.graph if blocked and not strategy else query.graph.complete_in(used)).gaps
    roles = roles_in(query, frozenset(node for node, _ in found.items))
    capped = {"minimal_sets": sets.capped, "instruments": found.capped, "independencies": independencies.capped}
    return Identification(
        spec=spec,
        treatment=treatment,
        outcome=outcome,
        identified=strategy is not None,
        strategy=strategy,
        estimand=strategy
        and estimand(strategy, treatment, outcome, *ways[strategy], selected=bool(graph.selections or gaps)),
        adjust=None if best is None else names(best),
        minimal_sets=tuple(map(names, sorted(sets.items, key=lambda nodes: (len(nodes), sorted(nodes))))),
        instruments=tuple(instruments),
        frontdoor=None if pearl is None else names(pearl),
        frontdoor_adjusted=door,
        obstacle=reasons.obstacle(blocked) if blocked else None,
        measure=names(adjustment.to_measure(blocked) or ()) if blocked else (),
        odds_ratio_given=odds_ratio_set(graph, treatment, outcome) if blocked and query.network.selected else None,
        variables=variables(graph, roles, check.adjust if check else ()),
        independencies=independencies.items,
        selected_on=graph.selected_on,
        missing=gaps,
        capped=tuple(listing for listing, is_capped in capped.items() if is_capped),
        check=check,
        flags=_flags(strategy, *ways[strategy]) if strategy and query.causal else None,
        warnings=selection_notices(graph, treatment, outcome, used) if strategy else (),
    )


def _minimal_sets(
    graph: Dag, treatment: str, outcome: str, query: GraphQuery, best: Nodes | None
) -> Iterator[Nodes | None]:
    """Less those that their own gaps spoil. If that is all of them, the ones that the `best` set's gaps call for."""
    names, any_valid = query.network.names, False
    for asked in (query, GraphQuery(graph, treatment, outcome, names(best or ())) if graph.missing else None):
        for nodes in adjustment.minimal_sets(asked) if asked and not any_valid else ():
            spoiled = graph.missing and nodes and not judge_adjustment(graph, treatment, outcome, names(nodes)).valid
            any_valid = any_valid or (nodes is not None and not spoiled)
            yield None if spoiled else nodes


def _instruments(graph: Dag, treatment: str, outcome: str, query: GraphQuery) -> Iterator[tuple[int, Nodes] | None]:
    """With the covariates that each needs once its own gaps select the rows."""
    network = query.network
    for found in all_instruments(query):
        if found is None or not graph.missing:
            yield found
        else:
            given = choose_for_instruments(graph, treatment, outcome, network.names([found[0]]))
            yield None if given is None else (found[0], network.nodes(given))


def _flags(strategy: Strategy, chosen: Names, given: Names) -> str:
    return method_flags("--mediator" if strategy == "frontdoor" else "--instrument", chosen, given) or "--no-adjust"
