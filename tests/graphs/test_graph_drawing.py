"""Positions through every format, and the geometry of pictures."""

import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

import causalcli
from causalcli.graphs.dag import Dag
from causalcli.render.plots.graph import laid_out
from causalcli.render.plots.shapes import PAGE_WIDTH, along
from causalcli.render.report_graph import condensed
from causalcli.render.sketch import sketch
from causalcli.spec.dagitty import parse_dagitty
from causalcli.spec.loading import parse_spec
from causalcli.spec.model import Spec

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

WORDS = ["age", "blood pressure", "years of full-time education", "доход семьи", "PreGameProprioception", "年齢"]
POINTS = st.tuples(*[st.floats(-1e9, 1e9)] * 2)


def drawn(graph, format=None):
    return causalcli.graph(Spec("spec", graph, {}), format=format)


def random_graph(seed, size, edges, placed):
    """Places are on a coarse grid, so that many lie in one line."""
    rng = np.random.default_rng(seed)
    names = [f"{rng.choice(WORDS)} {at}" for at in range(size)]
    pairs = list(combinations(names, 2))
    chosen = [pairs[at] for at in rng.choice(len(pairs), edges, replace=False)]
    cells = rng.choice(30, placed, replace=False)
    positions = {name: (float(cell % 5), float(cell // 5)) for name, cell in zip(names, cells, strict=False)}
    return Dag(tuple(names), tuple(chosen[1:]), tuple(chosen[:1]), positions=positions)


def faults(parts, layout):
    """Each way in which a picture is hard to trace, measured on its curves."""
    centres, halves = layout.centres, layout.sizes / 2
    for one, other in combinations(range(len(centres)), 2):
        if (np.abs(centres[one] - centres[other]) < halves[one] + halves[other]).all():
            yield "boxes overlap"
    lines = [np.vstack([along(arrow.curve, 400), arrow.tip]) for arrow in layout.arrows]
    for (cause, effect), line, arrow in zip(parts.arrows, lines, layout.arrows, strict=True):
        outside = (np.abs(line[:, None] - centres) - halves).max(axis=2)  # (points, boxes)
        if np.delete(outside, [cause, effect], axis=1).min(initial=9) < 1:
            yield "through a box"
        if not (abs(outside[0, cause]) < 3 and -0.1 < outside[-1, effect] < 3):
            yield "loose end"
        if np.hypot(*(arrow.tip - arrow.curve[-1])) < 5:
            yield "small head"
    trees = [KDTree(line) for line in lines]
    for one, other in combinations(range(len(lines)), 2):
        if np.hypot(*(lines[one][-1] - lines[other][-1])) < 3:
            yield "heads meet"
        close = trees[other].query(lines[one][1:], distance_upper_bound=1.5)[0] < 1.5
        if np.hypot(*np.diff(lines[one], axis=0).T)[close].sum() > 40:
            yield "lines merge"


@pytest.mark.parametrize(("seed", "placed"), [(0, 0), (1, 20), (3, 14)])
def test_twenty_variables_can_be_traced_on_a_page(seed, placed):
    parts = sketch(drawn(random_graph(seed, 20, 32, placed)))
    _, layout = laid_out(parts)
    assert not list(faults(parts, layout))
    low, high = layout.bounds()
    assert high[0] - low[0] < 1.2 * PAGE_WIDTH
    for axis in (0, 1) if placed > 1 else ():
        asked = [parts.positions[at][axis] for at in range(placed)]
        assert np.corrcoef(asked, layout.centres[:placed, axis])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    "place", [lambda at: (at, 0), lambda at: (0, at), lambda at: (1, 1), lambda at: (at * 1e-300, 0)]
)
def test_places_in_one_line_or_one_spot(place):
    graph = random_graph(0, 5, 9, 0)
    parts = sketch(drawn(replace(graph, positions={name: place(at) for at, name in enumerate(graph.nodes)})))
    assert not list(faults(parts, laid_out(parts)[1]))


def test_y_points_down_and_an_edge_bends_as_in_dagitty():
    text = 'dag { A [pos="0,0"] B [pos="2,0"] C [pos="1,1"] A -> B [pos="1,-1"] A -> C }'
    result = causalcli.graph(parse_dagitty(text, "f"))
    _, layout = laid_out(sketch(result))
    top, low = along(layout.arrows[0].curve, 200)[:, 1].min(), layout.centres[2, 1]
    assert top == pytest.approx(-low / 2, abs=0.1)  # a quadratic curve goes halfway to its control point
    texts = ElementTree.fromstring(result.render("svg")).iter("{http://www.w3.org/2000/svg}text")
    ys = {text.text: float(text.get("y")) for text in texts}
    assert ys["C"] > ys["A"] == ys["B"]


def test_no_word_is_broken():
    names = ("childhood_socioeconomic_position_at_birth", "self-reported high-density-lipoprotein level", "高血圧" * 9)
    labels, _ = laid_out(sketch(drawn(Dag(names, ()))))
    assert [label.split() for label in labels] == [name.split() for name in names] and "\n" in labels[1]


@given(points=st.lists(st.none() | POINTS, min_size=5, max_size=5))
def test_positions_survive_dagitty_to_yaml_and_back(points):
    names, links = ("no", "a, b", "x: y"), (("no", "->", "a, b"), ("x: y", "<->", "no"))
    positions, bends = (
        {k: v for k, v in zip(keys, some, strict=False) if v} for keys, some in ((names, points), (links, points[3:]))
    )
    graph = Dag(names, (("no", "a, b"),), (("x: y", "no"),), positions=positions, bends=bends)
    for format, parse in (("dagitty", parse_dagitty), ("yaml", parse_spec), ("dagitty", parse_dagitty)):
        text = str(drawn(graph, format))
        graph = parse(text, "f").graph
        assert (graph.positions, graph.bends) == (positions, bends) and not re.search(r"\de", text)


def test_dot_and_json_keep_positions_and_a_selection_gets_one():
    spec = parse_spec("edges: [T -> Y]\nselect: Y > 0\npositions: {T: [0, 0], Y: [1.5, 2]}", "f")
    dot = str(causalcli.graph(spec, format="dot"))
    assert "layout=neato" in dot and re.findall(r'pos="(.*?)"', dot) == ["0,0!", "1.5,-2!", "1.5,-2.5!"]
    assert causalcli.graph(spec).to_dict()["positions"] == {"T": [0, 0], "Y": [1.5, 2]}


def test_drawings_show_labels_and_specs_keep_them(tmp_path):
    labels = {"U": "motivation", "base score": 'the "base" <score>'}
    spec = parse_spec(f"edges: [U -> T -> Y, base score -> Y]\nlatent: U\nlabels: {labels}", "f")
    for format, parse in (("dagitty", parse_dagitty), ("yaml", parse_spec)):
        back = parse(str(causalcli.graph(spec, format=format)), "f")
        assert {name: label.text for name, label in back.labels.items()} == labels
    for format in ("svg", "dot", "mermaid"):
        assert "motivation" in str(causalcli.graph(spec, format=format))
    rows = dict(zip(("T", "Y", "base score"), np.random.default_rng(0).normal(size=(3, 100)), strict=True))
    causalcli.report(pd.DataFrame(rows), spec=spec, output=tmp_path / "report.html", check="influence")
    assert ">motivation</text>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_report_does_not_merge_variables_that_were_placed():
    names = tuple(f"W{at}" for at in range(20))
    graph = Dag((*names, "Y"), tuple((name, "Y") for name in names), positions=dict.fromkeys(names[:15], (0, 0)))
    assert list(condensed(drawn(graph))[1].values()) == [list(names[15:])]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('dag { A [pos="1"] }', "not a position"),
        ('dag { A -> B [pos="nan,1"] }', "not within"),
        ("edges: [age -> Y]\npositions: {agee: [0, 1]}", "did you mean 'age'"),
        ("edges: [A -> B]\npositions:\n  B -> A: [0, 1]", "not in the graph"),
        ("edges: [A -> B]\npositions: {A: [0, 1, 2]}", "not a position"),
        ("edges: [A -> B]\npositions: {A: {x: 0}}", "single value"),
    ],
)
def test_a_bad_position_is_refused(write, text, says):
    with pytest.raises(causalcli.InputError, match=says):
        causalcli.graph(write(text))
