"""YAML to a spec: every way of writing one, and every mistake."""

import json
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalcli.errors import InputError
from causalcli.spec.document import MAX_SIZE
from causalcli.spec.loading import load_spec, parse_spec
from causalcli.spec.writing import edge_name, yaml_text

MODEL = "variables:\n  W: bernoulli(0.5)\n  T: heaviside(0.8*W + normal(0, 1))\n  Y: W + T + normal(0, 1)\n"
TRIANGLE = {("W", "T"), ("W", "Y"), ("T", "Y")}


def spec_of(text):
    return parse_spec(text, "spec.yaml")


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        MODEL + "edges:\n  - W -> T -> Y\n  - W -> Y\n",
        "edges:\n  - W -> T, Y\n  - Y <- T\n",
        "edges:\n- T<-W->Y\n- T->Y\n- T -> Y  # again\n",
        "edges: [W -> T, 'W, T -> Y']",
        "edges: Y <- W -> T -> Y",
        "edges: |\n  W -> T\n\n  # a comment\n  W, T -> Y\n",
        "edges:\n  - W → T\n  - W,\n    T -> Y\n",
        "---\nedges: [Y <- W -> T -> Y]\nlatent:\nselect: null\n...\n",
        json.dumps({"variables": {"W": "", "T": None}, "edges": ["Y <- W -> T -> Y"], "latent": [], "n": None}),
        json.dumps({"edges": ["Y <- W -> T -> Y"]}, indent="\t"),
    ],
)
def test_ways_to_write_one_graph(text):
    assert set(spec_of(text).graph.edges) == TRIANGLE


@pytest.mark.parametrize(
    "saved", ["\ufeff" + MODEL, MODEL.replace("\n", "\r\n"), MODEL.replace("\n", "\r"), MODEL.replace(" ", "\xa0")]
)
def test_files_as_editors_save_them(write, saved):
    assert load_spec(write(saved)).functions == spec_of(MODEL).functions


def test_every_key(write, tmp_path):
    text = MODEL + (
        "name: demo\nparams: {tiny: 1e-3}\nlatent: W\ntreatment: T\noutcome: Y\nn: 1e3\nseed: 7\ndata: rows.csv\n"
        "select: Y + T > tiny\nmissing: {Y: 0.1}\nanalysis:\n  adjust: [W, 'bs(W, df=4)']\n  level: 0.9\n"
    )
    spec = load_spec(write(text))
    assert (spec.name, spec.params, spec.n, spec.seed) == ("demo", {"tiny": 0.001}, 1000, 7)
    assert (spec.treatment, spec.outcome, spec.data) == ("T", "Y", tmp_path / "rows.csv")
    assert (spec.graph.latent, spec.graph.selections, list(spec.missing)) == ({"W"}, (("Y", "T"),), ["Y"])
    assert {key: one.value for key, one in spec.analysis.items()} == {"adjust": ("W", "bs(W, df=4)"), "level": "0.9"}
    assert load_spec(spec) is spec


def test_text_is_taken_as_written():
    spec = spec_of("variables:\n  null: 1\n  on: null\n  no: 2*on\n  010: no\nlatent: [null]\ntreatment: on\n")
    assert spec.graph.edges == (("null", "on"), ("on", "no"), ("no", "010"))
    assert spec.graph.latent == {"null"} and spec.treatment == "on"


def test_a_hidden_cause_and_awkward_names():
    graph = spec_of('edges:\n  - base score, `a, b` -> follow-up\n  - a\u0302ge <-> "x -> y"\n  - âge -> 体重\n').graph
    assert graph.nodes == ("base score", "a, b", "follow-up", "âge", "x -> y", "体重")
    assert graph.bidirected == (("âge", "x -> y"),)


@given(st.text(min_size=1).map(lambda name: unicodedata.normalize("NFC", name.strip())).filter(bool))
def test_any_name_reads_back(name):
    assert spec_of(f"variables:\n  {yaml_text(name)}:\n").graph.nodes == (name,)
    if name.isprintable():
        assert spec_of(f"edges:\n  - {yaml_text(edge_name(name) + ' -> the end')}").graph.edges == ((name, "the end"),)


def test_a_zero_coefficient_keeps_its_edge_and_a_group_number_makes_none():
    text = "variables:\n  g: group(5)\n  A: normal(0, 1, per=g)\n  t: position(g)\n  B: 0*A + normal(0, 1, per=t)\n"
    assert spec_of(text).graph.edges == (("A", "B"), ("t", "B"))
    assert ("g", "A") in spec_of(text + "edges: [g -> A -> B <- t]").graph.edges


def test_an_error_shows_file_line_column_and_fix():
    with pytest.raises(InputError) as caught:
        spec_of(MODEL.replace("0.8*W", "0.8*w"))
    assert str(caught.value).splitlines() == [
        "unknown variable 'w'",
        "  --> spec.yaml:3:20",
        "3 |   T: heaviside(0.8*w + normal(0, 1))",
        "  |                    ^",
        "help: did you mean 'W'?",
    ]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        (MODEL.replace("bernoulli(0.5)", "T"), 3, "cycle: W -> T -> W"),
        ("edges:\n  - A -> B -> C\n  - C -> A\n", 3, "A -> B -> C -> A"),
        ("variables:\n  A: A + 1\n", 2, "A -> A"),
        (MODEL + "  W: 1\n", 5, "also on line 2"),
        (MODEL + "edges:\n  - W -> T -> Y\n", 4, "lacks W -> Y"),
        (MODEL + "edges:\n  - T -> W\n", 6, "has T -> W"),
        (MODEL + "edges:\n  - w -> T\n", 6, "did you mean 'W'"),
        (MODEL.replace("0.8*W", "W^2"), 3, "**"),
        (MODEL.replace("bernoulli(0.5)", "normal(1)"), 2, "normal(mean, sd)"),
        (MODEL.replace("bernoulli(0.5)", "categorical(1, 2)"), 2, "north=2"),
        (MODEL.replace("bernoulli(0.5)", "normal(0, 1, per=2)"), 2, "name of a group"),
        (MODEL + "  P: position(W)\n", 5, "name of a group"),
        (MODEL + "  G: group(W)\n", 5, "one size"),
        (MODEL + "latnet: [W]\n", 5, "'latent'"),
        (MODEL + "adjust: [W]\n", 5, "under 'analysis:'"),
        (MODEL + "Z: normal(0, 1)\n", 5, "indented"),
        (MODEL + "latent: [V]\n", 5, "unknown variable 'V'"),
        (MODEL + "treatment: t\n", 5, "'T'"),
        (MODEL + "treatment: T\noutcome: T\n", 6, "both"),
        (MODEL + "latent: [T]\ntreatment: T\n", 6, "latent"),
        (MODEL + "latent: [W]\nmissing:\n  W: 0.1\n", 7, "latent"),
        (MODEL + "params:\n  W: 1\n", 6, "both a param and a variable"),
        (MODEL + "params:\n  b: 0,5\n", 6, "give a number"),
        (MODEL + "n: 1.5\n", 5, "whole number"),
        (MODEL + "select: y > 0\n", 5, "'Y'"),
        (MODEL + "analysis:\n  ajust: [W]\n", 6, "'adjust'"),
        (MODEL + "analysis:\n  level: 95\n", 6, "below 1"),
        (MODEL + "analysis:\n  adjust:\n", 6, "no value"),
        (MODEL + "analysis:\n  adjust: [bs(W, df=4)]\n", 6, "'bs(W, df=4)'"),
        ("variables: {A: normal(0, 1)}", 1, "'normal(0, 1)'"),
        ("edges: [A, B -> C]", 1, "['A, B -> C']"),
        ("edges: [A -> B, C]", 1, "['A -> B, C']"),
        ("variables:\n  a b: 1\n  Y: `a b` + 1\n", 3, "Y: '`a b` + 1'"),
        ("edges:\n  - `a b` -> Y\n", 2, "- '`a b` -> Y'"),
        ('variables:\n  Y: "a" if 1 else "b"\n', 2, """Y: '"a" if 1 else "b"'"""),
        ("variables:\n\tA: 1\n", 2, "tabs"),
        ("variables:\n  - A: 1\n", 2, "no dash"),
        ("variables:\n  A: [1, 2]\n", 2, "single value"),
        ("latent: [A\nedges: A -> B\n", 1, "not valid YAML"),
        ("edges:\n  A -> B\n  B -> C\n", 2, "joins the lines"),
        ("edges:\n  - A -> B\n    B -> C\n", 2, "joins the lines"),
        *((f"edges:\n  - {edge}\n", 2, "A <-> B") for edge in ("A --> B", "A => B", "A -- B", "A ->", "A,, B -> C")),
        *((f"edges:\n  - {edge}\n", 2, "unexpected") for edge in ("A -> B; B -> C", "A + B -> C", "A -> {B C}")),
        *((f"edges:\n  - {edge}\n", 2, "unexpected") for edge in ("(A, B) -> C", "A -> [B, C]", "A ⟶ B -> C")),
        *(
            (f"edges:\n  - age, U, base score -> Y\n  - {slip} -> T\n", 3, "under 'variables'")
            for slip in ("Age", "age.", "base  score", "age U", "age+U", "age and U", "U [latent]", "U (hidden)")
        ),
        ("edges:\n  - T -> Y\n  - W -> T // why\n", 3, "comment"),
        ("edges:\n  W: [T, Y]\n", 2, "'- A -> B'"),
        ("- W -> T\n", 1, "'edges:'"),
        (MODEL + "  Z: W(1 - W)\n", 5, "W*(...)"),
        (MODEL + "  Z: ifelse(W, 1, 2)\n", 5, "where(test, a, b)"),
        (MODEL + "  Z: np.random.normal(0, 1)\n", 5, "normal(mean, sd)"),
        (MODEL + "  Z: W == north\n", 5, '"north"'),
        ("edges:\n  - A <-> A\n", 2, "itself"),
        ("variables:\n  A: !!python/object/apply:os.getcwd []\n", 2, "tags"),
        ("edges: A -> B\n---\nedges: B -> C\n", 3, "second YAML document"),
        ("edges: A -> B\nname: \x1b[31m\n", 2, "control character"),
        ("W,T,Y\n1,2,3\n", 1, "not a spec"),
    ],
)
def test_a_mistake_is_placed_and_explained(text, line, says):
    with pytest.raises(InputError) as caught:
        spec_of(text)
    assert says in str(caught.value)
    assert caught.value.place.line == line and caught.value.fix


def test_an_alias_repeats_a_value():
    assert spec_of("variables:\n  A: &noise normal(0, 1)\n  B: *noise\n").functions["B"].text == "normal(0, 1)"


def test_limits(write):
    doubling = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    side = ", ".join(f"v{index}" for index in range(1100))
    texts = {
        "aliases expand": doubling,
        "no anchor": "a: &a [*a]",
        "nests more than": "edges: " + "[" * 50 + "]" * 50,
        "nest": "edges: " + "[" * 100_000,
        "too large": "#" * (MAX_SIZE + 1),
        "1,000,000 edges": f"edges: {side} -> {side.replace('v', 'w')}",
        "is empty": "# nothing\n",
        "not UTF-8": MODEL.encode("utf-16"),
    }
    for says, text in texts.items():
        with pytest.raises(InputError, match=says):
            load_spec(write(text))


@given(
    st.lists(
        st.sampled_from([*"\n\n[]{},:-#&*'\"|>? A", "\n  ", "edges:", "variables:", ": ", "->", "- "]), max_size=14
    )
)
def test_any_text_is_loaded_or_refused(pieces):
    try:
        assert spec_of("".join(pieces)).file == "spec.yaml"
    except InputError as error:
        assert error.fix and error.cause in str(error)


def test_loading_imports_no_heavy_library(write):
    script = "import sys; from causalcli.spec.loading import load_spec; load_spec(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, write(MODEL)], capture_output=True, text=True, check=True)
    assert not {"numpy", "networkx", "polars"} & set(loaded.stdout.split())


def test_names_that_look_like_slips_can_be_meant():
    assert spec_of("variables:\n  u:\n  U:\nedges:\n  - u -> U").graph.nodes == ("u", "U")
    assert spec_of("edges:\n  - A, B -> `A B`").graph.nodes == ("A", "B", "A B")
    assert len(spec_of("edges:\n  - Y -> Y*, Y(1), Y score, weight [kg], income (2019)").graph.nodes) == 6


def test_a_spec_is_named_as_at_a_shell(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(MODEL)
    assert load_spec("~/spec.yaml").graph.nodes == ("W", "T", "Y")
    with pytest.raises(InputError, match="write it to a file"):
        load_spec(MODEL)
