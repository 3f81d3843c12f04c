"""A report is for someone who runs no command: what it leads with, and what it leaves out."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up import confounded

import causalcli
from causalcli.designs.panel.pictures import event_study_figure, event_study_notes
from causalcli.registry import DESIGNS
from causalcli.render.report_wording import without_hints
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.loading import load_spec
from causalcli.spec.writing import labels_lines

# An example, the options that it is run with, and the picture that its answer has.
EXAMPLES = {
    "adjustment": ("dropout", {}, "The estimate"),
    "instrument": ("instrument", {"instrument": "Z"}, "The estimate"),
    "frontdoor": ("frontdoor", {"mediator": "M"}, "The estimate"),
    "experiment": ("experiment", {"split": "equal", "outcome": "revenue,converted"}, "The effects"),
    "panel": ("panel", {}, "The effect by time since the start"),
    "synthetic": ("synthetic", {}, "The treated and their synthetic control"),
    "discontinuity": ("discontinuity", {}, "The outcome on each side of the cutoff"),
    "survival": ("survival", {}, "Risk curves"),
    "mediation": ("mediation", {}, "The two paths"),
}


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """The pictures take most of the time, and are tested elsewhere."""
    monkeypatch.setattr("causalcli.render.report.to_svg", lambda plot: '<svg viewBox="0 0 1 1"></svg>')


def prose(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|pre)>.*?</\1>|<[^>]*>", " ", page)).split())


def in_sight(page):
    return prose(re.sub(r"(?s)</summary>.*?</details>", "", page))


def answer(page):
    return page.split('<section id="answer">')[1].split("</section>")[0]


def assert_fit_for_a_reader(page):
    assert not re.findall(r"(?<![\w-])(?:--[a-z]+|-[ty] )|skipped|Not run|'causal ", prose(page))


def test_every_design_has_an_example():
    assert {design.name for design in DESIGNS if not design.combines} <= set(EXAMPLES)


@pytest.mark.parametrize(("example", "options", "picture"), EXAMPLES.values(), ids=EXAMPLES)
def test_it_leads_with_the_answer_in_the_labels(write, example, options, picture):
    path = bundled_specs()[example]
    loaded = load_spec(path)
    treatment = loaded.treatment or "T"
    spec = write("\n".join([path.read_text(), *labels_lines({treatment: "the new thing"})]))
    rows = causalcli.simulate(spec, **({} if example in ("panel", "synthetic") else {"n": 600}))
    result = causalcli.report(rows, spec=spec, runs=3, **options)
    assert any(check.verdict == "skipped" for check in result.checks)
    assert_fit_for_a_reader(result.html)
    leads = re.findall(r'<p class="lead">(.*?)</p>', answer(result.html))
    assert leads and all("the new thing" in lead for lead in leads)
    assert f'aria-label="{picture}"' in answer(result.html)
    assert "expected mean spread" not in in_sight(result.html)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"where": "Y > 0"}, "The filter chooses rows by the outcome"),
        ({"mediator": "W"}, "This is the front-door method"),
        ({"treatment": "dose", "adjust": "W"}, "fitted as a straight line."),
        ({"treatment": "dose", "contrast": "9,0"}, "The comparison goes beyond"),
        ({"treatment": "over", "adjust": "W"}, "no row has a counterpart in the other arm."),
    ],
)
def test_a_warning_keeps_its_finding_and_loses_its_flag(options, said):
    rows = confounded(300).assign(dose=np.arange(300) % 4, over=lambda rows: (rows["W"] > 0).astype(int))
    result = causalcli.report(rows, runs=3, **options)
    assert re.search(r"(^| )-", " ".join(one.message for one in (*result.warnings, *result.checks)))
    assert said in prose(answer(result.html))
    assert_fit_for_a_reader(result.html)


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("It moved. Add I(W**2) to --adjust.", "It moved."),
        ("It moved; use --method dml. It is large.", "It moved. It is large."),
        ("x is odd; if so, add --na 'n. a; b'", "x is odd."),
        ("It is 1 or 2. To say which, use -y 'died == 2'.", "It is 1 or 2."),
        ("Bad. --where chooses rows by W.", "Bad. The filter chooses rows by W."),
        ("--bandwidth holds too few rows.", "the bandwidth setting holds too few rows."),
        ("The arm's mean is -1.5. The label '--by' is rare; so is a--by.", None),
    ],
)
def test_advice_goes_and_findings_stay(message, left):
    assert without_hints(message) == (left or message)


def test_a_check_that_did_not_pass_is_never_folded_away():
    result = causalcli.report(confounded(200), adjust="W", check="placebo,subset", runs=5)
    assert "Resampling checks: 2 of 2 passed" in in_sight(result.html) and "placebo" not in in_sight(result.html)
    checks = [
        replace(one, verdict="warn", message="It gave up.") if one.name == "placebo" else one for one in result.checks
    ]
    page = replace(result, checks=tuple(checks)).html
    assert "placebo: It gave up." in prose(answer(page)) and "good-panel" not in answer(page)
    assert "placebo warn It gave up." in in_sight(page)


def test_an_effect_that_may_be_chance_says_so_first():
    rows = confounded(200).assign(noise=np.tile([0.0, 1, 3, 2], 50), big=lambda rows: rows["Y"] + 5 * rows["T"])
    page = causalcli.report(rows, outcome="noise,big", adjust="W", check="influence").html
    assert [lead.startswith("No clear effect") for lead in re.findall(r'"lead">(.*?)<', page)] == [True, False]


def test_of_many_effects_the_clear_ones_are_spelled_out():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(400, 7)), columns=list("abcdefg")).assign(T=[0, 1] * 200)
    result = causalcli.report(rows.assign(d=rows["d"] + rows["T"]), outcome=list("abcdefg"), split="equal")
    count, clear = re.findall(r'"lead">(.*?)<', result.html)
    assert count.startswith("Of the 7 effects, 1 is clear.") and "raises d by" in clear


def panel(periods, treated, units=12):
    rows = pd.DataFrame({"id": np.repeat(np.arange(units) + 1, periods), "year": np.tile(np.arange(periods), units)})
    rows["T"] = ((rows["id"] <= treated) & (rows["year"] >= periods // 2)).astype(int)
    return rows.assign(Y=rows["T"] + np.random.default_rng(0).normal(size=len(rows)))


def test_two_periods_give_one_table_and_one_unit_no_empty_columns():
    assert "Event study" not in str(two := causalcli.estimate(panel(2, 6), unit="id", time="year"))
    assert "Cohorts" not in str(two)
    assert "n/a" not in str(causalcli.estimate(panel(6, 1), unit="id", time="year")).split("Event study")[1]


def test_a_synthetic_control_names_its_units_and_its_own_assumptions():
    rows = panel(16, 1)
    rows.loc[rows["id"] == 1, "Y"] *= 3
    result = causalcli.refute(rows, unit="id", time="year", method="synth")
    text = " ".join(str(causalcli.estimate(rows, unit="id", time="year", method="synth")).split())
    assert "In id 1, " in text and re.search(r"the control is id \d+ \(", text)
    assert f"standard error is {result.estimates[0].details['error_widening']:.2f} times" in text
    assert "donors" in result.untested[0] and "parallel" not in " ".join(result.untested)


def test_a_band_that_runs_off_the_plot_is_marked():
    result = causalcli.estimate(panel(8, 6), unit="id", time="year")
    first, *others = result.series["event_study"]
    far = replace(first, details={**first.details, "band_high": 1000.0})
    cut = replace(result, series={"event_study": (far, *others)})
    for one, arrows in ((result, []), (cut, [[-4]])):
        assert [
            list(line.get_xdata()) for line in event_study_figure(one).axes[0].lines if line.get_marker() == "^"
        ] == arrows
        assert any("arrow" in note for note in event_study_notes(one)) == bool(arrows)
