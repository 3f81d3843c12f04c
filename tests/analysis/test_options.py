"""Options: how they are read, where they come from, and which combinations are refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import confounded, effect
from pytest import approx

import causalcli
from causalcli.errors import InputError
from causalcli.expressions.terms import parse_formula, parse_terms
from causalcli.options.converters import split_list

ROWS = confounded(200)
GRAPH = "edges:\n  - W, V -> T, Y\n  - T -> Y\n  - T, Y -> Z\n"
ITEMS = ["W", "bs(age, df=4)", 'I(x == "a,b")', "I(min(a, max(b, c)))", "`a, b`", "I(x == ')')", "it's"]


@given(st.lists(st.sampled_from(ITEMS), max_size=6), st.sampled_from([",", ", "]))
def test_lists_split_only_outside_brackets_and_quotes(items, separator):
    assert split_list(separator.join(items)) == items


@given(
    st.lists(
        st.sampled_from([*"()+-*:,~`'\"^=012 ", "W", "T", "**", "I(", "C(", "bs(", "df", "Q(", "log("]), max_size=9
    )
)
def test_any_text_is_terms_or_a_short_error(pieces):
    def find(name):
        return name if name in ("W", "T") else None

    try:
        terms = [
            *parse_terms(["".join(pieces)], find, ["W", "T"], "-a"),
            *parse_formula("T~" + "".join(pieces), find, [])[1],
        ]
    except InputError as error:
        assert len(str(error).splitlines()) <= 5
    else:
        assert all(term.columns and set(term.columns) <= {"W", "T"} for term in terms)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjsut": "W"}, "did you mean 'adjust'"),
        ({"adjust": "regoin"}, "did you mean 'region'"),
        ({"adjust": "I(open('ran', 'w'))"}, "unknown function 'open'"),
        ({"formula": "Y ~ T + I(W.__class__)"}, "no column 'W.__class__'"),
        ({"formula": "Y ~ T + W - 1"}, "intercept"),
        ({"formula": "Y ~ W", "treatment": "T"}, "not in the formula"),
        ({"formula": "Y ~ T + log(T + weight)"}, "mixes the treatment"),
        ({"formula": "Y ~ T", "outcome": "V"}, "the formula's is Y"),
        ({"formula": "Y ~ T", "adjust": "W"}, "give one of them"),
        ({"adjust": "W**2"}, r"write I\(W\*\*2\)"),
        ({"adjust": "log(W)"}, r"log\(W\) is not a finite number where W is -"),
        ({"adjust": "I(region == 'nroth')"}, "did you mean 'north'"),
        ({"adjust": "I(region * W)"}, "needs a number"),
        ({"adjust": "Y"}, "uses the outcome"),
        ({"outcome": "T"}, "both the treatment and the outcome"),
        ({"outcome": "region"}, r'I\(region == "west"\)'),
        ({"contrast": "2,0"}, "never has the value '2'"),
        ({"contrast": "1"}, "two different"),
        ({"level": 95}, "above 0 and below 1"),
        ({"weights": "W"}, "cannot be negative"),
        ({"method": "forest"}, "choose ols"),
        ({"method": "ols", "estimand": "att"}, 'ols cannot honour estimand="att"'),
        ({"method": "ols", "scale": "ratio"}, 'ols cannot honour scale="ratio"'),
        ({"method": "ols", "instrument": "Z"}, "ols cannot honour instrument="),
        ({"method": "ols,ipw", "se": "hc1"}, 'ipw cannot honour se="hc1"'),
        ({"method": "ipw", "interact": "W"}, "ipw cannot honour interact="),
        ({"method": "ipw", "fixed_effects": "year"}, "ipw cannot honour fixed_effects="),
        ({"method": "ipw", "treatment": "dose"}, "a dose treatment"),
        ({"method": "ipw", "formula": "Y ~ T * W"}, "curves or interactions"),
        ({"method": "matching", "cluster": "school"}, "matching cannot honour cluster="),
        ({"method": "matching", "treatment": "arm"}, "a many-level treatment"),
        ({"method": "iv"}, "needs instrument="),
        ({"scale": "odds-ratio"}, "needs a 0/1 outcome"),
        ({"treatment": "dose", "estimand": "att"}, "is a dose"),
        ({"interact": "V", "adjust": "W"}, "not an adjustment term"),
        ({"se": "cr1"}, "needs clusters"),
        ({"se": "hc1", "cluster": "school"}, "would ignore cluster="),
        ({"se": "hc3", "fixed_effects": "school,year"}, "several absorbed"),
        ({"summary": True, "method": "ipw"}, "one least-squares model"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        causalcli.estimate(ROWS, **options)


def test_an_identifier_is_refused_unless_the_user_insists():
    rows = ROWS.assign(id=[f"p{index // 2 + index % 2 * (index > 150) * 999}" for index in ROWS.index])
    with pytest.raises(InputError, match=r"identifier(.|\n)*C\(id\)"):
        causalcli.estimate(rows, adjust="id")
    assert effect(rows, adjust="C(id)")["estimate"] == approx(effect(rows, fixed_effects="id")["estimate"])


def test_default_names_and_adjust_all():
    rows = ROWS[["T", "Y", "W", "region", "school"]].rename(columns={"T": "Treatment", "Y": "outcome"})
    result = causalcli.estimate(rows, adjust_all=True, cluster="school")
    assert (result.treatment, result.outcome, result.adjust) == ("Treatment", "outcome", ("W", "region"))
    with pytest.raises(InputError, match="the columns are Y and W"):
        causalcli.estimate(ROWS[["Y", "W"]])


def test_missing_error_gives_the_line(write):
    data = write("T,Y\n0,1\n1,2\n1,\n0,4\n", "data.csv")
    with pytest.raises(InputError, match=r"Y has no value\n.*line 4"):
        causalcli.estimate(data, missing="error")


def test_the_graph_chooses_the_set_or_rejects_one(write):
    chosen = causalcli.estimate(ROWS, spec=write(GRAPH))
    assert (chosen.adjust, chosen.adjustment_valid, chosen.exit_code) == (("W", "V"), True, 0)
    for options in ({"adjust": "W,V,I(Z > 0)"}, {"adjust": "W,V", "by": "Z > 0"}, {"formula": "Y ~ T + W + V + T:Z"}):
        rejected = causalcli.estimate(ROWS, spec=write(GRAPH), **options)
        assert (
            rejected.exit_code == 1 and "collider" in rejected.adjustment_reasons[0] and "(not causal)" in str(rejected)
        )


def test_fixed_effects_count_as_adjustment(write):
    spec = write("edges:\n  - year -> T, Y\n  - T -> Y\n")
    result = causalcli.estimate(ROWS, spec=spec, fixed_effects="year")
    assert (result.adjust, result.adjustment_valid) == ((), True)
    with pytest.raises(InputError, match="no variable 'school'"):
        causalcli.estimate(ROWS, spec=spec, fixed_effects="school")


def test_the_graph_points_to_an_instrument_and_judges_it(write):
    spec = write("edges:\n  - W -> Z, Y\n  - Z -> T -> Y\n  - T <-> Y\n")
    with pytest.raises(causalcli.NotEstimableError, match='instrument="Z", adjust="W"'):
        causalcli.estimate(ROWS, spec=spec)
    assert causalcli.estimate(ROWS, spec=spec, instrument="Z").adjust == ("W",)
    assert causalcli.estimate(ROWS, spec=spec, instrument="Z", adjust=[]).adjustment_valid is False
    assert causalcli.estimate(ROWS, spec=spec, instrument="Z", method="ols,iv").rejected_methods[0] == "ols"


def test_a_variable_that_the_data_lack_is_never_assumed_hidden(write):
    with pytest.raises(InputError, match=r"'wieght' is not a column(.|\n)*did you mean 'weight'"):
        causalcli.estimate(ROWS, spec=write("edges:\n  - wieght -> T -> Y\n"))


def test_the_specs_true_effect_is_shown(write):
    spec = write("variables:\n  W: bernoulli(0.5)\n  T: bernoulli(0.2 + 0.6*W)\n  Y: T*(1 + 4*W) + normal(0, 1)\n")
    result = causalcli.estimate(causalcli.simulate(spec), spec=spec, estimand="att")
    assert result.spec_truth[0].value == approx(4.2, abs=0.02) and "By the spec's own functions" in str(result)


def test_options_win_over_the_specs_analysis_block(write):
    spec = write(GRAPH + "analysis:\n  adjust: [W]\n  level: 0.9\n  se: hc1\n")
    assert causalcli.estimate(ROWS, spec=spec).adjust == ("W",)
    result = causalcli.estimate(ROWS, spec=spec, formula="Y ~ T + V + W", se="classical")
    assert (result.adjust, result.level, result.estimates[0].se_type) == (("V", "W"), 0.9, "classical")


def test_causal_yaml_is_the_spec_only_for_a_bare_command(causal, write):
    write(ROWS.to_csv(index=False), "data.csv")
    write(GRAPH + "data: data.csv\n", "causal.yaml")
    assert causal("estimate", "--format", "json").json["spec"] == "causal.yaml"
    assert causal("estimate", "data.csv", "--format", "json").json["spec"] is None
    assert causal("estimate", "-a", "W", "--format", "json", stdin=ROWS.to_csv(index=False)).json["data"] == "stdin"
