import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import causalcli
from causalcli.graphs import advice
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.loading import load_spec


@pytest.fixture
def spec(write):
    return lambda *edges, **keys: write(json.dumps({"edges": edges, **keys}))


def test_three_different_answers(causal, spec):
    assert "adjust for nothing" in causal("identify", spec("T -> Y")).stdout
    assert "no causal path from T to Y, so the effect is zero" in causal("identify", spec("T <- W -> Y")).stdout
    shown = " ".join(causal("identify", spec("T <- U -> Y", "T -> Y", latent=["U"]), code=3).stdout.split())
    assert "Not identified by adjustment, instrument or front door" in shown
    assert "T <- U -> Y" in shown and "Measuring U" in shown


@pytest.mark.parametrize(
    ("edges", "adjust", "reason", "nearest"),
    [
        (["T -> Z <- Y"], ["Z"], "Z is a collider on T -> Z <- Y; adjusting for it opens that path", []),
        (["T -> Z <- Y", "Z -> D"], ["D"], "Z is a collider on T -> Z <- Y; adjusting for its descendant D opens", []),
        (["T -> M -> Y"], ["M"], "M is a mediator on T -> M -> Y", []),
        (["Y -> D"], ["D"], "D descends from the outcome (T -> Y -> D)", []),
        (["T -> M -> Y, D"], ["D"], "D descends from a mediator (T -> M -> D)", []),
        (["T <- W -> Y"], [], "T <- W -> Y is an open back-door path; adjusting for W would block it", ["W"]),
        (["T <-> M <-> Y", "P -> Y"], ["M", "P"], "M is a collider on T <-> M <-> Y", ["P"]),
        (["T <-> Y"], [], "T <-> Y is an open back-door path", None),
        ([], ["Y"], "Y is the outcome", []),
    ],
)
def test_a_wrong_set_gets_a_reason_and_the_nearest_valid_one(spec, edges, adjust, reason, nearest):
    check = causalcli.identify(spec("T -> Y", *edges), adjust=adjust).to_dict()["check"]
    assert not check["valid"] and check["nearest"] == nearest
    assert len(check["reasons"]) == 1 and reason in check["reasons"][0]


def test_roles(spec):
    edges = ["Z -> T -> M -> Y", "G -> W -> T, Y, X", "P -> Y -> D", "T, Y -> C", "C -> K", "T -> E", "M -> N"]
    assert {one.name: one.role for one in causalcli.identify(spec(*edges)).variables} == {
        "Z": "instrument",
        "T": "treatment",
        "M": "mediator",
        "Y": "outcome",
        "G": "cause of a confounder",
        "W": "confounder",
        "X": "proxy of a confounder",
        "P": "predictor of the outcome only",
        "D": "descendant of the outcome",
        "C": "collider",
        "K": "descendant of the outcome",
        "E": "effect of the treatment only",
        "N": "descendant of a mediator",
    }


def test_a_reverse_path_is_a_back_door(spec):
    found = causalcli.identify(spec("Y -> R -> T"))
    assert (found.strategy, found.adjust, found.variables[1].role) == ("no-causal-path", ("R",), "confounder")


def test_terms_count_as_the_variables_they_use(causal, spec):
    path = spec("age, sex, region, base score, `log(x)` -> T, Y", "T -> Y")
    terms = "bs(age, df=4),I(age**2):sex,base score,log(x)"
    assert causal("identify", path, "-a", terms, "--fixed-effects", "region", "--format", "json").json["check"]["valid"]
    assert "region" in causal("identify", path, "-a", terms, code=1).stdout
    assert "the graph has no variable 'agee'" in causal("identify", path, "-a", "log(agee)", code=2).stderr
    assert "did you mean 'region'" in causal("identify", path, "-a", "Region", code=2).stderr
    causal("identify", path, "--no-adjust", code=1)
    causal("identify", path, "--no-adjust", "-a", "age", code=2)


@pytest.mark.parametrize(
    ("analysis", "code"),
    [
        ({"adjust": ["W"]}, 0),
        ({"adjust": ["C(M)"]}, 1),
        ({"formula": "Y ~ T*W"}, 0),
        ({"formula": "Y ~ T + W + M"}, 1),
        ({"adjust_all": "true"}, 1),
        ({"fixed_effects": "M"}, 1),
        ({"by": "W"}, 0),
        ({"adjust": ["V"]}, 2),
    ],
)
def test_the_specs_own_analysis_is_judged_unless_a_flag_overrides_it(causal, spec, analysis, code):
    path = spec("W -> T -> M -> Y", "W -> Y", analysis=analysis)
    causal("identify", path, code=code)
    if "fixed_effects" not in analysis:
        causal("identify", path, "-a", "W")


def test_treatment_and_outcome(causal, spec):
    path = spec("dose -> pain", "U -> pain", latent=["U"])
    assert "name it with -t" in causal("identify", path, code=2).stderr
    assert causal("identify", path, "-t", "C(dose)", "-y", "log(pain)", "--format", "json").json["treatment"] == "dose"
    assert "latent" in causal("identify", path, "-t", "U", "-y", "pain", code=2).stderr
    assert "both" in causal("identify", path, "-t", "pain", "-y", "pain", code=2).stderr


def test_selection(causal, spec):
    edges = ["T <- A -> S <- B -> Y", "T -> Y"]
    assert causalcli.identify(spec(*edges)).minimal_sets == ((),)
    found = causalcli.identify(spec(*edges, select="S > 0"), adjust=[])
    assert found.minimal_sets == (("A",), ("B",)) and [notice.code for notice in found.warnings] == ["selection"]
    assert "the selection of rows opens that path" in found.check.reasons[0]
    assert not causalcli.identify(spec(*edges, select="A > 0")).warnings
    assert "selected on an effect" in causal("identify", spec(*edges, select="Y > 0"), code=3).stdout


def test_a_front_door_may_need_covariates(spec):
    found = causalcli.identify(spec("W -> T, M, Y", "T -> M -> Y", "T <-> Y"))
    assert found.strategy == "frontdoor" and found.frontdoor is None
    assert found.estimand == "P(Y | do(T)) = sum[W] sum[M] P(M | T, W) sum[T'] P(Y | T', M, W) P(T' | W) P(W)"


def test_the_flags_that_an_error_offers_are_accepted(causal, spec):
    path = spec("`a, b` -> the offer, Y", "it's -> the offer, Y", "the offer -> T -> Y", "T <-> Y")
    with pytest.raises(causalcli.NotEstimableError) as caught:
        advice.choose_adjustment(load_spec(path).graph, "T", "Y")
    flags, _, rest = caught.value.fix.removeprefix("run it again with ").partition(", or ")
    assert rest == "measure the common cause of T and Y"
    assert shlex.split(flags) == ["--instrument", "the offer", "--adjust", "a, b", "--adjust", "it's"]
    assert causal("identify", path, *shlex.split(flags), "--format", "json").json["check"]["valid"]
    assert "is open" in causal("identify", path, "--instrument", "the offer", "--no-adjust", code=1).stdout


def test_long_listings_are_capped_and_say_so(causal, spec):
    path = spec("T -> Y", *(f"T <- A{number} -> B{number} -> Y" for number in range(40)))
    found = causal("identify", path, "--max-sets", 7, "--format", "json").json
    assert len(set(map(tuple, found["minimal_sets"]))) == 7 and {"minimal_sets", "independencies"} <= {*found["capped"]}
    assert found["adjust"] == [f"B{number}" for number in range(40)]
    assert "raise --max-sets" in causal("identify", path).stdout
    assert not causalcli.identify(spec("T -> Y", "T <- A -> B -> Y"), max_sets=2).capped
    causal("identify", path, "--max-sets", 0, code=2)


def test_a_long_chain_needs_no_recursion(spec):
    names = ["T", *(f"M{number}" for number in range(3000)), "Y"]
    found = causalcli.identify(spec(" -> ".join(names), "T <-> Y"), adjust=["M1500"])
    assert len(found.frontdoor) == 1 and "..." in found.check.reasons[0]


def test_identify_imports_no_numpy(spec):
    call = "str(causalcli.identify(sys.argv[1], adjust='I(W**2)'))"
    code = f"import sys, causalcli; {call}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, spec("W -> T -> Y")], check=False).returncode == 0


def slope(rows, outcome, *columns):
    design = np.column_stack([rows[list(columns)], np.ones(len(rows))]).astype(float)
    return np.linalg.lstsq(design, rows[outcome], rcond=None)[0][0]


@pytest.mark.parametrize(
    ("name", "flags", "right", "truth", "wrong_set", "wrong"),
    [
        ("mediator", "--adjust W", lambda rows: slope(rows, "Y", "T", "W"), 0.6, ["W", "M"], 0.2),
        ("m-bias", "--no-adjust", lambda rows: slope(rows, "Y", "T"), 0.3, ["M"], 0.1),
        (
            "instrument",
            "--instrument Z --adjust W",
            lambda rows: slope(rows, "Y", "Z", "W") / slope(rows, "T", "Z", "W"),
            0.5,
            ["W"],
            0.83,
        ),
        ("frontdoor", "--mediator M", lambda rows: slope(rows, "M", "T") * slope(rows, "Y", "M", "T"), 0.4, [], 1.2),
    ],
)
def test_the_examples_teach_what_they_say(name, flags, right, truth, wrong_set, wrong):
    path = bundled_specs()[name]
    found, rows = causalcli.identify(path, adjust=wrong_set), causalcli.simulate(path, n=400_000)
    assert found.flags == flags and not found.check.valid
    assert right(rows) == pytest.approx(truth, abs=0.015)
    assert slope(rows, "Y", "T", *wrong_set) == pytest.approx(wrong, abs=0.015)


def test_what_only_mediation_needs_is_not_called_a_matter_of_precision(causal):
    causal("init", "mediation")
    shown = " ".join(causal("identify", "causal.yaml", "--adjust", "W", code=1).stdout.split())
    assert "precis" not in shown and "also on a biasing path V" in shown
    assert "for the total effect only - W The direct and indirect effects need more, such as V." in shown


@pytest.mark.parametrize(
    "selection", [{"missing": {"Y": "0.45 if T == sick else 0.05"}}, {"select": "T + sick > 0.5"}], ids=str
)
def test_what_a_selection_makes_necessary_is_not_either(write, selection):
    variables = {"T": "bernoulli(0.5)", "sick": "bernoulli(0.5)", "P": "normal(0, 1)", "Y": "T + sick + P"}
    found = causalcli.identify(write(json.dumps({"variables": variables, **selection})))
    assert found.to_dict()["also_blocking"] == ["sick"]
    assert "outcome only P: adjusting adds precision" in " ".join(str(found).split())


def test_an_instrument_that_rests_on_a_collider_says_so(write):
    edges = "edges:\n  - Z, U -> C\n  - U, V -> T\n  - C, T -> Y\nlatent: [U]\n"
    result = causalcli.identify(write(edges))
    assert [(one.instrument, one.through_collider) for one in result.instruments] == [("V", None), ("Z", True)]
    assert "Z given C (linked to the treatment only by conditioning on a collider" in str(result)
    direct = causalcli.identify(write(edges.replace("U, V", "U, V, Z")))
    assert len(direct.instruments) == 2 and not any(one.through_collider for one in direct.instruments)
