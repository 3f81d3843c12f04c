"""A spec's labels: how they are read, and that sentences use them while formulas and data formats do not."""

import json
import re
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import confounded

import causalcli
from causalcli.errors import InputError
from causalcli.render.naming import named
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.loading import parse_spec
from causalcli.spec.writing import labels_lines

LABELS = {"T": "quitting smoking", "Y": "weight gain", "W": "the age"}
MODEL = "variables:\n  W: normal(0, 1)\n  T: bernoulli(sigmoid(W))\n  Y: T + W + normal(0, 1)\n"


@pytest.fixture
def spec(write):
    return lambda labels, rest="": write(rest + "\n".join(labels_lines(labels)))


def words(result):
    return " ".join(result.render().split())


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("log(W)", "log age"),
        ("I(W**2)", "the age squared"),
        ("bs(W, df=4)", "the age"),
        ("C(W)[north]", "the age: north"),
        ("W:x", "the age × x"),
        ("Y > 5", "weight gain above 5"),
        ("ratio(Y, x)", "the ratio of weight gain to x"),
        ("ratio(a, b)", "click-through rate"),
        ("(Y - x)/2", "(weight gain - x)/2"),
        ("log(Y + 1)", "log(weight gain + 1)"),
        ("log(YY)", "log(YY)"),
        ("Y's own", "Y's own"),
    ],
)
def test_a_term_takes_the_words_of_its_columns(term, expected):
    assert named(term, LABELS | {"ratio(a,b)": "click-through rate"}) == expected


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ("{WW: age}", "did you mean 'W'"),
        ("{W: [a, b]}", "single value"),
        ("{W: 12}", "must be text"),
        ("{W: true}", "must be text"),
        ("{W: null}", "no label"),
        ("{W: age, T: age}", "same label"),
        ("[W]", "name: value"),
        (f"{{W: {'a' * 201}}}", "200 characters"),
    ],
)
def test_a_bad_label_is_refused_at_its_line(written, says):
    with pytest.raises(InputError, match=says) as error:
        parse_spec(f"{MODEL}labels: {written}", "spec.yaml")
    assert error.value.place.line == 5


def test_without_a_model_the_names_are_held_to_the_data(spec):
    rows = confounded(100).assign(site=["a", "b"] * 50)
    graph = "edges: ['W -> T, Y', T -> Y]\n"
    assert "Where the clinic is a" in words(causalcli.estimate(rows, spec=spec({"site": "the clinic"}), by="site"))
    with pytest.raises(InputError, match="did you mean 'site'"):
        causalcli.estimate(rows, spec=spec({"sites": "the clinic"}, graph))


def test_the_schema_takes_text_alone():
    schema = jsonschema.Draft202012Validator(json.loads((files("causalcli.spec") / "spec.schema.json").read_text()))
    assert schema.is_valid({"labels": LABELS})
    assert not any(schema.is_valid({"labels": {"T": value}}) for value in (1, None, " ", ["a"]))


@given(st.text(min_size=1, max_size=20).filter(lambda text: text == " ".join(text.split())))
def test_a_label_that_is_written_reads_back(text):
    assert parse_spec("\n".join(labels_lines({"T": text})), "spec.yaml").labels["T"].text == text


def test_fit_keeps_the_labels_of_its_variables(spec, tmp_path):
    graph = spec(LABELS | {"site": "the clinic"}, "edges: ['W -> T, Y', T -> Y]\n")
    causalcli.fit(graph, confounded(200).assign(site=1), output=tmp_path / "learned.yaml")
    assert causalcli.truth(tmp_path / "learned.yaml").labels == LABELS


def test_only_the_words_change(spec):
    rows = confounded(200)
    plain, labelled = (causalcli.refute(rows, spec=one, adjust="W", runs=5) for one in (None, spec(LABELS)))
    assert labelled.to_dict() | {"labels": {}, "spec": None} == plain.to_dict()
    assert labelled.to_dict()["labels"] == LABELS and labelled.render("csv") == plain.render("csv")
    assert "Y ~ T + W" in words(labelled) and "affects both quitting smoking and weight gain" in words(labelled)


@pytest.mark.parametrize(
    ("change", "options", "says"),
    [
        ({}, {}, "On average, quitting smoking raises weight gain by"),
        ({"T": lambda rows: rows["T"].map({0: "no", 1: "yes"})}, {}, ", quitting smoking raises"),
        ({}, {"contrast": "0,1"}, "going without quitting smoking lowers"),
        ({"T": lambda rows: rows["T"] + rows["W"] ** 2}, {}, "one unit more of quitting smoking"),
        ({"T": lambda rows: rows["T"].map({0: "a", 1: "b"})}, {}, "setting quitting smoking to b rather than a"),
        ({"T": lambda rows: rows["T"] * (1 + rows.index % 2)}, {"treatment": "C(T)"}, "smoking to 1 rather than 0"),
        ({"Y": lambda rows: rows["Y"] + 50}, {"outcome": "log(Y)"}, "raises log weight gain by"),
        ({"Y": lambda rows: rows["Y"] > 1}, {}, "the chance of weight gain by"),
        ({"Y": lambda rows: rows["Y"] > 1}, {"split": "equal"}, "the rate of weight gain by"),
    ],
)
def test_sentences_read_as_english(spec, change, options, says):
    assert says in words(causalcli.estimate(confounded(300).assign(**change), spec=spec(LABELS), adjust="W", **options))


def test_every_command_that_speaks_of_the_effect_uses_them(spec):
    model = spec(LABELS, MODEL)
    results = [causalcli.sensitivity(confounded(200), spec=model), causalcli.study(model, n=50, runs=5)]
    for result in (*results, causalcli.truth(model)):
        for format in ("table", "latex"):
            assert "ffect of quitting smoking on weight gain" in result.render(format)
        assert result.to_dict()["treatment"] == "T"


def test_a_label_stays_text(spec, tmp_path):
    label = r"[bold]<b>x</b> $a^$ *b* \c {0}"
    result = causalcli.estimate(confounded(100), spec=spec({"Y": label}), adjust="W", plot=tmp_path / "plot.svg")
    assert label in words(result) and r"\*b\*" in result.render("markdown") and r"\$a" in result.render("latex")
    for markup in (result.render("html"), (tmp_path / "plot.svg").read_text()):
        assert "&lt;b&gt;x" in markup and "$a^$" in markup and "<b>x" not in markup


def test_identify_leads_with_a_declared_cutoff():
    text = words(causalcli.identify(bundled_specs()["discontinuity"]))
    assert text.index("declares a cutoff") < text.index("adjust for score") and not re.search("--adjust", text)
