"""What a result says of its own analysis."""

import pytest
from made_up import confounded, warnings_of

import causalcli
from causalcli.errors import NotEstimableError

ROWS = confounded()


@pytest.mark.parametrize("treatment", ["dose > 3", "I(dose > 3)", "dose / 2", "log(dose + 5)", "C(arm)"])
def test_the_formula_shown_gives_the_same_estimate(treatment):
    first = causalcli.estimate(ROWS, treatment=treatment, adjust="W,I(V**2),I(V > 0)")
    again = causalcli.estimate(ROWS, formula=first.formula)
    assert again.estimates[0].estimate == pytest.approx(first.estimates[0].estimate)
    assert again.formula == first.formula


def test_a_comparison_as_the_treatment_is_bracketed():
    assert "(dose > 3) = 1 rather than 0" in str(causalcli.estimate(ROWS, treatment="dose > 3", adjust="W"))


@pytest.mark.parametrize(("adjust", "warned"), [("W,school", True), ("W,C(school)", False), ("W", False)])
def test_cluster_codes_adjusted_for_as_a_number(adjust, warned):
    assert ("cluster-as-number" in warnings_of(causalcli.estimate(ROWS, adjust=adjust, cluster="school"))) == warned


def test_a_subgroup_that_fails_is_named_with_its_column():
    rows = ROWS.assign(T=ROWS["T"] * (ROWS["year"] != 2003))
    left_out = warnings_of(causalcli.estimate(rows, adjust="W", by="year"))["subgroup-left-out"]
    assert left_out.startswith("in the subgroup where year is 2003, ")
    with pytest.raises(NotEstimableError, match="in the subgroup where year is 2001, "):
        causalcli.estimate(rows.assign(T=rows["year"] % 2), adjust="W", by="year")


def test_an_interval_around_zero_is_not_said_to_hold_no_effect():
    shown = str(causalcli.estimate(ROWS.assign(Y=ROWS.index % 2), adjust="W"))
    assert "the interval allows that there is no effect)" in " ".join(shown.split())


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"treatment": "expansion", "method": "synth"}, "expansion"),
        ({"treatment": "expansion"}, "expansion"),
        ({"first_treated": "law"}, "year >= law"),
    ],
)
def test_a_panels_sentence_does_without_the_treatments_codes(options, name):
    rows = ROWS[:200].assign(state=ROWS.index[:200] // 10, year=ROWS.index[:200] % 10)
    rows["law"] = rows.state.map({0: 6, 1: 6, 2: 6})
    rows["expansion"] = rows.year >= rows.law
    shown = " ".join(str(causalcli.estimate(rows, unit="state", time="year", **options)).split())
    assert f", the treatment ({name}) " in shown and "rather than" not in shown and "among rows with" not in shown
