"""Each criterion against brute force, on small random graphs."""

import random
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from brute_force import Oracle, random_graph, subsets

from causalcli.errors import NotEstimableError
from causalcli.graphs import advice
from causalcli.graphs.identification import identification


@pytest.fixture(params=[range(300), pytest.param(range(300, 6000), marks=pytest.mark.slow)], ids=["few", "many"])
def cases(request):
    graphs = map(random_graph, request.param)
    return ((question, Oracle(*question)) for question in graphs)


def identified(question):
    return identification(*question, spec="spec", max_sets=1000)


def test_adjustment_sets(cases):
    for question, oracle in cases:
        found = identified(question)
        valid = [given for given in subsets(oracle.others) if oracle.adjusts(given)]
        minimal = [one for one in valid if not any(other < one for other in valid)]
        assert sorted(map(sorted, found.minimal_sets)) == sorted(map(sorted, minimal)), question
        assert frozenset(found.adjust) in valid if valid else found.adjust is None and found.obstacle
        assert not found.capped
        for given in subsets(oracle.others):
            verdict = advice.judge_adjustment(*question, sorted(given))
            assert verdict.valid == (given in valid) == (not verdict.reasons), (question, given)
            assert frozenset(verdict.nearest) in valid if valid else verdict.nearest is None
            if valid:
                chosen = frozenset(advice.choose_adjustment(*question, sorted(given)))
                assert chosen in valid and (given <= chosen) == any(given <= one for one in valid)
                change = given ^ set(verdict.nearest)
                assert not any(given ^ one < change for one in valid), (question, given)
        if not valid:
            with pytest.raises(NotEstimableError):
                advice.choose_adjustment(*question)


def test_measuring_what_is_named_allows_adjustment(cases):
    tried = 0
    for question, oracle in cases:
        measure = set(identified(question).measure)
        if measure and not question[0].bidirected:
            tried += 1
            for seen in subsets(measure):
                assert any(map(oracle.adjusts, subsets(oracle.others | seen))) == (seen == measure), question
    assert tried


def test_instruments(cases):
    for question, oracle in cases:
        found, usable = identified(question), set()
        for chosen in (one for one in subsets(oracle.others) if 1 <= len(one) <= 2):
            for given in subsets(oracle.others - chosen):
                valid = oracle.instruments(chosen, given)
                assert advice.judge_instruments(*question, chosen, given).valid == valid, (question, chosen, given)
                usable |= chosen if valid else set()
            covariates = advice.choose_for_instruments(*question, chosen)
            assert covariates is None or oracle.instruments(chosen, covariates)
            if len(chosen) == 1 and covariates is not None and oracle.causal:
                assert chosen <= {entry.instrument for entry in found.instruments}, question
        assert bool(found.instruments) == bool(usable and oracle.causal), question
        assert all(oracle.instruments([entry.instrument], entry.given) for entry in found.instruments)


def test_front_doors(cases):
    for question, oracle in cases:
        if not oracle.causal:
            continue
        found, doors = identified(question), []
        for mediators in filter(None, subsets(oracle.others)):
            valid = [given for given in subsets(oracle.others - mediators) if oracle.front_door(mediators, given)]
            doors += [(mediators, given) for given in valid]
            for given in subsets(oracle.others - mediators):
                verdict = advice.judge_mediators(*question, mediators, given)
                assert verdict.valid == (given in valid), (question, mediators, given)
            covariates = advice.choose_for_mediators(*question, mediators)
            assert frozenset(covariates) in valid if valid else covariates is None, (question, mediators)
        pearls = [mediators for mediators, given in doors if not given]
        assert (found.frontdoor is not None) == bool(pearls), question
        if pearls:
            assert frozenset(found.frontdoor) in pearls and not any(one < set(found.frontdoor) for one in pearls)
        door = found.frontdoor_adjusted
        assert (frozenset(door.mediators), frozenset(door.given)) in doors if doors else door is None, question


def test_one_independence_for_each_separable_pair(cases):
    for (graph, *_), oracle in cases:
        claims = {(claim.x, claim.y): set(claim.given) for claim in advice.implied_independencies(graph)}
        for x, y in combinations(graph.observed, 2):
            rest = subsets(set(graph.observed) - {x, y})
            separators = [given for given in rest if oracle.separated(oracle.graph, [x], [y], given)]
            assert ((x, y) in claims) == bool(separators), graph
            if separators:
                assert claims[x, y] in separators and not any(one < claims[x, y] for one in separators)


def test_roles_keep_their_promises(cases):
    for question, oracle in cases:
        graph, treatment, outcome = question
        if graph.selections or not oracle.causal:
            continue
        found = identified(question)
        paths = list(nx.all_simple_paths(oracle.noncausal.to_undirected(), treatment, outcome))
        forks = [path for path in paths if not any(collides(oracle.graph, path, node) for node in path[1:-1])]
        for one in found.variables:
            on_back_door = any(one.name in path[1:-1] for path in forks)
            assert (one.role == "mediator") == (one.name in oracle.causal - {outcome})
            if on_back_door:
                assert one.role in ("confounder", "mediator", "instrument"), (question, one)
            if one.role == "confounder":
                assert on_back_door, (question, one)
            if one.role == "instrument":
                assert one.name in {entry.instrument for entry in found.instruments}
            if one.role == "collider":
                assert any(collides(oracle.graph, path, one.name) for path in paths if one.name in path), question
            if one.role == "predictor of the outcome only":
                assert nx.has_path(oracle.graph, one.name, outcome) and not nx.has_path(
                    oracle.graph, one.name, treatment
                )


def collides(graph, path, node):
    at = path.index(node)
    return graph.has_edge(path[at - 1], node) and graph.has_edge(path[at + 1], node)


def test_the_recommended_set_is_unbiased_and_most_precise_in_linear_models():
    compared = 0
    for seed in range(300):
        graph, treatment, outcome = random_graph(seed)
        graph = replace(graph, bidirected=(), latent=frozenset(), selections=(), selected=frozenset())
        oracle, rng = Oracle(graph, treatment, outcome), random.Random(seed)
        if not oracle.causal:
            continue
        weights = np.zeros((len(graph.nodes),) * 2)
        for cause, effect in graph.edges:
            weights[graph.nodes.index(effect), graph.nodes.index(cause)] = rng.choice([-1, 1]) * rng.uniform(0.3, 1.5)
        total = np.linalg.inv(np.eye(len(weights)) - weights)
        t, y = graph.nodes.index(treatment), graph.nodes.index(outcome)
        fits = {
            given: regression(total @ total.T, y, [t, *map(graph.nodes.index, given)])
            for given in filter(oracle.adjusts, subsets(oracle.others))
        }
        slope, variance = fits[frozenset(advice.choose_adjustment(graph, treatment, outcome))]
        assert slope == pytest.approx(total[y, t])
        assert variance == pytest.approx(min(variance for _, variance in fits.values()))
        compared += len(fits) > 1
    assert compared > 50


def regression(covariance, outcome, columns):
    """The first column's population slope, and its asymptotic variance."""
    precision = np.linalg.inv(covariance[np.ix_(columns, columns)])
    slopes = precision @ covariance[columns, outcome]
    return slopes[0], (covariance[outcome, outcome] - slopes @ covariance[columns, outcome]) * precision[0, 0]
