"""What a graph says about an analysis, by the names of its variables."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from causalcli.errors import NotEstimableError
from causalcli.graphs import adjustment, reasons
from causalcli.graphs.complete_cases import allowing_for_gaps
from causalcli.graphs.dag import Dag
from causalcli.graphs.frontdoor import covariates_for, front_door_with_covariates
from causalcli.graphs.independence import independence_search
from causalcli.graphs.instruments import all_instruments, conditioning_set
from causalcli.graphs.network import Nodes
from causalcli.graphs.query import GraphQuery
from causalcli.results.base import Notice
from causalcli.results.identify import Independence
from causalcli.words import listed


@dataclass(frozen=True)
class Judgement:
    valid: bool
    reasons: tuple[str, ...]
    nearest: tuple[str, ...] | None  # what to adjust for instead: the given set if it is valid, None if none is


def has_causal_path(graph: Dag, treatment: str, outcome: str) -> bool:
    return bool(GraphQuery(graph, treatment, outcome).causal)


def recommended_set(graph: Dag, treatment: str, outcome: str, required: Sequence[str] = ()) -> tuple[str, ...] | None:
    """The most precise valid set, or None. It holds `required` if any valid set does."""
    query = GraphQuery(graph, treatment, outcome)
    found = allowing_for_gaps(query, partial(adjustment.recommended, required=query.network.nodes(required)))
    return _names(query, allowing_for_gaps(query, adjustment.recommended) if found is None else found)


def choose_adjustment(graph: Dag, treatment: str, outcome: str, required: Sequence[str] = ()) -> tuple[str, ...]:
    """The recommended set, or an error that says what else the graph allows."""
    if (found := recommended_set(graph, treatment, outcome, required)) is not None:
        return found
    query = obstructed(graph, treatment, outcome)
    cause = f"no adjustment set gives the effect of {treatment} on {outcome}: {reasons.obstacle(query)}"
    raise NotEstimableError(cause, _way_out(query))


def obstructed(graph: Dag, treatment: str, outcome: str) -> GraphQuery:
    """Where no set is valid: the query that shows why, in the rows that the best attempt would keep."""
    query = GraphQuery(graph, treatment, outcome)
    while (attempt := adjustment.recommended(query)) is not None:
        before, query = query, GraphQuery(query.graph, treatment, outcome, query.network.names(attempt))
        if query.graph is before.graph:
            break
    return query


def judge_adjustment(graph: Dag, treatment: str, outcome: str, given: Sequence[str]) -> Judgement:
    query = GraphQuery(graph, treatment, outcome, given)
    nodes = query.network.nodes(given)
    faults = reasons.against_adjustment(query, nodes)
    if faults:
        nearest = partial(adjustment.nearest_valid, given=nodes)
        return Judgement(False, faults, _covariates(GraphQuery(graph, treatment, outcome), nearest))
    return Judgement(True, (), _names(query, nodes))


def choose_for_instruments(
    graph: Dag, treatment: str, outcome: str, instruments: Sequence[str]
) -> tuple[str, ...] | None:
    """Covariates that make the instruments valid."""
    query = GraphQuery(graph, treatment, outcome, instruments)
    return _covariates(query, partial(conditioning_set, instruments=query.network.nodes(instruments)))


def judge_instruments(
    graph: Dag, treatment: str, outcome: str, instruments: Sequence[str], given: Sequence[str]
) -> Judgement:
    query = GraphQuery(graph, treatment, outcome, [*instruments, *given])
    chosen, nodes = query.network.nodes(instruments), query.network.nodes(given)
    if faults := reasons.against_instruments(query, chosen, nodes):
        return Judgement(False, faults, choose_for_instruments(graph, treatment, outcome, instruments))
    return Judgement(True, (), _names(query, nodes))


def choose_for_mediators(graph: Dag, treatment: str, outcome: str, mediators: Sequence[str]) -> tuple[str, ...] | None:
    """Covariates given which the mediators are a front door."""
    query = GraphQuery(graph, treatment, outcome, mediators)
    return _covariates(query, partial(covariates_for, mediators=query.network.nodes(mediators)))


def judge_mediators(
    graph: Dag, treatment: str, outcome: str, mediators: Sequence[str], given: Sequence[str]
) -> Judgement:
    query = GraphQuery(graph, treatment, outcome, [*mediators, *given])
    chosen, nodes = query.network.nodes(mediators), query.network.nodes(given)
    if faults := reasons.against_mediators(query, chosen, nodes):
        return Judgement(False, faults, choose_for_mediators(graph, treatment, outcome, mediators))
    return Judgement(True, (), _names(query, nodes))


def implied_independencies(graph: Dag) -> Iterator[Independence]:
    """One for each pair of observed variables that can be separated, in the selected rows."""
    return filter(None, independence_search(graph))


def selection_notices(graph: Dag, treatment: str, outcome: str, using: Iterable[str] = ()) -> tuple[Notice, ...]:
    """A warning if even a valid analysis of the selected rows may miss the whole population's effect."""
    if not graph.selections and not graph.missing:
        return ()
    query = GraphQuery(graph, treatment, outcome, using)
    network = query.noncausal
    # The effect can differ among the selected only if something bears on both the outcome and the selection.
    if not query.causal or network.ancestors([query.outcome]).isdisjoint(network.ancestors(network.selected)):
        return ()
    gaps = query.graph.gaps
    causes = dict.fromkeys([*graph.selected_on, *(cause for own in gaps.values() for cause in own)])
    dropped = f"with gaps in {listed(gaps)} dropped, " if gaps else ""
    message = (
        f"{dropped}the rows are selected on {listed(causes)}, so the effect is an average over rows like them; "
        "where the effect varies, the whole population's may differ"
    )
    return (Notice("selection", message),)


def method_flags(flag: str, chosen: Sequence[str], given: Sequence[str]) -> str:
    """As typed at a shell: `--instrument Z --adjust W`."""
    words: list[str] = []
    for option, names in ((flag, chosen), ("--adjust", given)):
        # A name that holds a comma, quote or bracket is safe only as a whole value.
        apart = any(mark in name for name in names for mark in ",'\"`()[]{}")
        words += (word for value in (names if apart else [",".join(names)]) if value for word in (option, value))
    return shlex.join(words)


def _names(query: GraphQuery, nodes: Nodes | None) -> tuple[str, ...] | None:
    return None if nodes is None else query.network.names(nodes)


def _covariates(query: GraphQuery, find: Callable[[GraphQuery], Nodes | None]) -> tuple[str, ...] | None:
    return _names(query, allowing_for_gaps(query, find))


def _way_out(query: GraphQuery) -> str:
    names = query.network.names
    if not query.causal:
        return "the graph has no causal path from the treatment to the outcome, so by it the effect is zero"
    from causalcli.graphs.case_control import odds_ratio_set

    ways, (treatment, outcome) = [], (query.network.labels[one] for one in (query.treatment, query.outcome))
    if query.network.selected and odds_ratio_set(query.graph, treatment, outcome) is not None:
        ways.append(f"if {outcome} is 0/1, get its odds ratio with --method logistic")
    if instrument := next(all_instruments(query), None):
        ways.append(f"run it again with {method_flags('--instrument', names([instrument[0]]), names(instrument[1]))}")
    if door := front_door_with_covariates(query):
        ways.append(f"{'with' if ways else 'run it again with'} {method_flags('--mediator', *map(names, door))}")
    hidden = adjustment.to_measure(query)
    ways.append(f"measure {listed(names(hidden))}" if hidden else "get rows that were not selected in this way")
    graph = query.graph
    always_seen = {*graph.observed} - {name for name, _ in graph.missing}
    if graph.gaps and all(always_seen.issuperset(causes) for causes in graph.gaps.values()):
        only_outcome = list(graph.gaps) == [query.network.labels[query.outcome]]
        ways.append(f"make up for the gaps with --missing {'weight' if only_outcome else 'impute'}")
    return ", or ".join(ways)
