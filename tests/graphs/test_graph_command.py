import html
import json
import re
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from brute_force import random_graph
from hypothesis import given
from hypothesis import strategies as st

import causalcli
from causalcli.graphs.dag import Dag
from causalcli.render.plots.graph import MAX_DRAWN
from causalcli.render.plots.layers import layered
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.dagitty import parse_dagitty
from causalcli.spec.loading import parse_spec
from causalcli.spec.model import Spec

AWKWARD = [
    "no",
    "null",
    "1e-3",
    "end",
    "graph",
    "a, b",
    'say "hi"',
    "x -> y",
    "a`b",
    "$5 $6",
    "<b>&amp;",
    "a\\",
    "#1: é",
]
NAMES = st.sampled_from(AWKWARD) | st.text("ab \\\"'`,:;#-><[]{}&*é", min_size=1, max_size=5).map(str.strip).filter(
    bool
)


def spec_of(graph, treatment=None, outcome=None):
    return Spec("spec", graph, {}, treatment=treatment, outcome=outcome)


def named(names):
    edges = (*pairwise(names), (names[0], names[-1]))
    return Dag(tuple(names), edges, ((names[1], names[3]),), frozenset({names[0]}))


def structure(graph):
    return graph.nodes, set(graph.edges), set(graph.bidirected), graph.latent


@pytest.mark.parametrize(("format", "parse"), [("yaml", parse_spec), ("dagitty", parse_dagitty)])
@given(names=st.lists(NAMES, min_size=5, max_size=8, unique=True))
def test_specs_round_trip_whatever_the_names(format, parse, names):
    graph = named(names)
    back = parse(str(causalcli.graph(spec_of(graph, *names[1:3]), format=format, adjust=[names[3]])), "f")
    assert structure(back.graph) == structure(graph)
    assert (back.treatment, back.outcome, back.analysis["adjust"].value) == (*names[1:3], (names[3],))


@pytest.mark.parametrize(("format", "parse"), [("yaml", parse_spec), ("dagitty", parse_dagitty)])
def test_a_converted_graph_gives_the_same_answers(format, parse):
    for seed in range(100):
        spec = spec_of(*random_graph(seed))
        converted = causalcli.graph(spec, format=format)
        before, after = causalcli.identify(spec), causalcli.identify(parse(str(converted), "f"))
        same = all(
            getattr(before, key) == getattr(after, key) for key in ("minimal_sets", "strategy", "independencies")
        )
        assert same or converted.warnings, seed


@given(names=st.lists(NAMES, min_size=5, max_size=8, unique=True))
def test_dot_round_trips(names):
    graph, name = named(names), r'"((?:\\.|[^"\\])*)"'
    text = str(causalcli.graph(spec_of(graph), format="dot"))

    def read(pattern):
        rows = re.finditer(f"^  {pattern}$", text, re.MULTILINE)
        return [tuple(html.unescape(re.sub(r"\\(.)", r"\1", one)) for one in row.groups()) for row in rows]

    assert read(rf"{name} \[style.*") == [(one,) for one in names]
    assert read(f"{name} -> {name};") == list(graph.edges)
    assert read(rf"{name} -> {name} \[dir=both.*") == list(graph.bidirected)


@given(names=st.lists(NAMES, min_size=5, max_size=8, unique=True))
def test_mermaid_round_trips(names):
    graph = named(names)
    text = str(causalcli.graph(spec_of(graph), format="mermaid"))
    labels = re.findall(r'^  (v\d+)\("([^"<>`&]*)"\)$', text, re.MULTILINE)
    by_id = {key: re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for key, label in labels}
    assert list(by_id.values()) == names
    for arrow, edges in (("-->", graph.edges), ("<-.->", graph.bidirected)):
        assert tuple((by_id[one], by_id[other]) for one, other in re.findall(rf"(v\d+) {arrow} (v\d+)", text)) == edges


def test_a_name_that_dagitty_refuses_gets_a_warning(causal, write):
    assert "cannot read 'node'" in causal("graph", write("edges: [node -> Y]"), "--format", "dagitty").stderr


def test_the_terminal_drawing(causal):
    shown = causal("graph", bundled_specs()["confounding"]).stdout
    assert "W\n├─> T\n└───┴─> Y\n" in shown
    assert re.search(r"^Y +outcome +W and T$", shown, re.MULTILINE)


def test_a_picture_keeps_names_as_text_and_is_the_same_each_time():
    spec = spec_of(named([*AWKWARD, "語"]), *AWKWARD[1:3])
    svg = str(causalcli.graph(spec, format="svg"))
    texts = {element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {*AWKWARD, "語", "treatment", "outcome", "latent", "hidden common cause"} <= texts
    assert svg == causalcli.graph(spec)._repr_html_()


def test_the_ending_of_a_file_gives_its_format(causal, tmp_path):
    spec = bundled_specs()["instrument"]
    for name, start in [("g.png", b"\x89PNG"), ("g.SVG", b"<svg"), ("g.dot", b"digraph"), ("g.yml", b"variables")]:
        assert causal("graph", spec, "-o", name).stdout == ""
        assert (tmp_path / name).read_bytes().startswith(start)
    causal("graph", spec, "-o", "g.txt", "--format", "dagitty")
    assert causal("graph", "g.txt", "--format", "json").json["treatment"] == "T"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-o", "g.pdf"], "cannot tell"),
        (["-o", "g.svg", "--format", "dot"], "does not match"),
        (["--format", "png"], "needs a file"),
        (["--format", "tikz"], "choose"),
        (["-o", "spec.yaml"], "is an input"),
        (["-a", "Y"], "cannot be adjusted"),
    ],
)
def test_refusals_write_nothing(causal, write, tmp_path, flags, words):
    path = write("edges: [T -> Y]")
    assert words in causal("graph", path, *flags, code=2).stderr
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "edges: [T -> Y]"


def test_a_graph_too_large_to_draw_is_still_listed(causal, write):
    path = write(json.dumps({"edges": [f"V{number} -> Y" for number in range(MAX_DRAWN)]}))
    assert "--format dot" in causal("graph", path, "-o", "g.svg", code=2).stderr
    assert "the first 200" in causal("graph", path).stdout


def test_one_variable_can_be_drawn():
    assert ">A<" in causalcli.graph(spec_of(Dag(("A",), ()))).render("svg")


def test_edges_run_rightwards_and_nothing_overlaps_a_box():
    for seed in range(50):
        graph = random_graph(seed, largest=14)[0]
        edges = [(graph.nodes.index(cause), graph.nodes.index(effect)) for cause, effect in graph.edges]
        layout = layered([30.0] * len(graph.nodes), edges)
        assert [(route[0], route[-1]) for route in layout.routes] == edges
        assert all(layout.layer[b] == layout.layer[a] + 1 for route in layout.routes for a, b in pairwise(route))
        for one, other in combinations(range(len(layout.y)), 2):
            if layout.layer[one] == layout.layer[other] and one < len(graph.nodes):
                assert abs(layout.y[one] - layout.y[other]) > (30 if other < len(graph.nodes) else 15)
