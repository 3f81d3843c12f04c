"""Counterfactuals, against the simulator, which knows each unit's noise."""

import signal
import subprocess
import sys
import time

import pandas as pd
import polars as pl
import pytest

import causalcli

LINEAR = "variables:\n  W: normal(0, 1)\n  T: bernoulli(0.5)\n  Y: 2*T + T*W + normal(0, 1)\n"


def model(function, more=""):
    return f"variables:\n  g: group(5)\n  W: normal(0, 1)\n  T: bernoulli(0.5)\n  Y: {function}\n{more}"


def three_worlds(write, text, n, do):
    spec = write(text)
    seen = causalcli.simulate(spec, n)
    return seen, causalcli.counterfactual(spec, seen, do=do), causalcli.simulate(spec, n, do=do)


@pytest.mark.parametrize(
    "function",
    [
        "1 - T*W + normal(0, 1)",
        "T + normal(0, 1) + uniform(0, 1) - normal(0, 2, per=g) + poisson(3)",
        "normal(T + W, 1) + student_t(3)",
        "normal(W, 1 + T)",
        "3 - (T + normal(0, 1)) * (W - 0.5) / 2",
        "-exp(T + normal(0, 1))",
        "sqrt(lognormal(T, 1)) + T",
        "sigmoid(T + student_t(9)) ",
        "log(gamma(2 + T, 3))",
        "beta(1 + T, 2)",
        "weibull(1 + T, 2)",
        "tanh(exponential(1 + T))",
        "uniform(0, 1 + T) if W > 0 else normal(T, 2)",
        "2*T + W",
    ],
)
def test_continuous_noise_is_recovered_exactly(write, function):
    text = model(function, "  Z: Y**2 + normal(0, 1)\n")
    seen, found, true = three_worlds(write, text, 500, {"T": 1})
    pd.testing.assert_frame_equal(found, true, rtol=1e-6)
    pd.testing.assert_frame_equal(found[seen["T"] == 1], seen[seen["T"] == 1], check_exact=True)


@pytest.mark.parametrize(
    "function",
    [
        "bernoulli(sigmoid(T + W))",
        "heaviside(T - W + normal(0, 1))",
        "T < normal(W, 1)",
        "poisson(1 + T) - 5 > -4",
        "0.1*binomial(4, 0.3 + 0.3*T) + 0.3",
        "negative_binomial(1 + T, 2)",
        "round(T/2 + normal(0, 1))",
        "floor(exponential(2 - T))",
        "max(T + normal(0, 1), 0)",
        "clip(T + normal(0, 1), 0, 1)",
        "bernoulli(0.3 + 0.4*T) * lognormal(T, 1)",
        "3 if bernoulli(0.2 + 0.3*T) else 2 if bernoulli(0.5) else -1",
        "1 + poisson(1 + T) if bernoulli(0.5 + 0.2*T) else 0",
        "categorical(a=1, b=1 + 3*T, c=1)",
        """'"b" if T + normal(0, 1) > 0 else "a"'""",
        "poisson(gamma(3, 0.1 + 0.2*T))",
        "bernoulli(0.2 + 0.5*T) or bernoulli(0.3)",
    ],
)
def test_discrete_noise_is_drawn_from_what_the_row_allows(write, function):
    seen, found, true = three_worlds(write, model(function), 20_000, {"T": "1 - T"})
    # The joint distribution of the two worlds, with any continuous part in bins.
    cells = [
        frame["Y"] if frame["Y"].dtype.kind != "f" else frame["Y"].clip(upper=2).mul(5).round()
        for frame in (seen, found, true)
    ]
    drawn, real = (pd.crosstab([seen["T"], cells[0]], other, normalize=True) for other in cells[1:])
    assert drawn.sub(real, fill_value=0).abs().max(axis=None) < 0.012


def test_a_discrete_counterfactual_is_monotone_and_seeded(write):
    spec = write(model("poisson(exp(T + W))"))
    seen = causalcli.simulate(spec, 3000)
    first, again, other = (causalcli.counterfactual(spec, seen, do={"T": 1}, seed=seed)["Y"] for seed in (1, 1, 2))
    assert (first >= seen["Y"]).all() and first.equals(again) and not first.equals(other)


def test_a_row_far_in_the_tail(write):
    rows = pd.DataFrame({"g": 0, "W": [-30.0, 30.0], "T": 0, "Y": [1, 0]})
    found = causalcli.counterfactual(write(model("heaviside(W + T + normal(0, 1))")), rows, do={"T": 1})
    assert found["Y"].tolist() == [1, 1]


def test_an_added_latent_variable_is_part_of_the_noise(write):
    _, found, true = three_worlds(write, model("3*W + T + normal(0, 1)", "latent: [W]\n"), 100, {"T": 1})
    pd.testing.assert_frame_equal(found, true)


def test_other_cells_come_back_as_they_were_written(causal, write):
    lines = ["id,W,T,Y,day,note", '007,1.50,0,1.0,2024-01-02,"a, b"', "12345678901234567890,NA,1,2.50,,NA", "9,,0,3,x,"]
    done = causal("counterfactual", write(LINEAR), write("\n".join(lines), "rows.csv"), "--do", "T=1")
    assert done.stdout.splitlines() == [lines[0], '007,1.50,1,4.5,2024-01-02,"a, b"', lines[2], "9,,1,,x,"]
    assert "Y is left blank in 1 row, such as line 4" in done.stderr
    causal("counterfactual", "spec.yaml", "rows.csv", "--do", "T=1", "-o", "out.parquet")
    stored = pl.read_parquet("out.parquet")
    assert stored["Y"].to_list() == [4.5, 2.5, None] and stored["id"][0] == "007"


def test_a_file_with_decimal_commas_and_yes_or_no(causal, write):
    data = write("w;T;Y\n0,5;no;1,25\n1,5;yes;2\n", "rows.csv")
    assert causal("counterfactual", write(LINEAR), data, "--do", "T=1").stdout == "w,T,Y\n0.5,yes,3.75\n1.5,yes,2\n"


def test_frames_keep_their_types_and_are_untouched(write, tmp_path):
    columns = {"W": [0.5, 1.0], "T": [False, True], "Y": [1, 2], "more": [[1], [2]]}
    rows = pd.DataFrame(columns, index=["a", "a"])
    found = causalcli.counterfactual(write(LINEAR), rows, do={"T": 1})
    pd.testing.assert_frame_equal(found, rows.assign(T=True, Y=[3.5, 2]))
    assert rows["Y"].tolist() == [1, 2]
    causalcli.counterfactual(write(LINEAR), pl.DataFrame(columns), do={"T": 1}, output=tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(pl.DataFrame(columns | {"T": [True, True], "Y": [3.5, 2]}))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (model("normal(T, 1) * normal(0, 1)"), "cannot be recovered"),
        (model("abs(T + normal(0, 1))"), "cannot be recovered"),
        (model("bernoulli(0.2 + 0.5*T, per=g)"), "share this draw"),
        (model("T*position(g) + normal(0, 1)"), "numbers simulated rows"),
        (model("T*W + normal(0, 1)", "latent: [W]\n"), "latent W"),
        (model("M + normal(0, 1)", "  M: T + normal(0, 1)\nlatent: [M]\n"), "latent M"),
    ],
)
def test_what_cannot_be_recovered_is_refused(write, text, says):
    with pytest.raises(causalcli.InputError, match=says):
        three_worlds(write, text, 50, {"T": 1})


@pytest.mark.parametrize(
    ("function", "value"),
    [
        ("poisson(1 + T)", 1.5),
        ("lognormal(T, 1)", -1),
        ("uniform(0, 1 + T)", 1.5),
        ("2*T", 1),
        ("categorical(a=1, b=T)", "z"),
    ],
)
def test_a_row_that_the_spec_cannot_give_is_named(write, function, value):
    rows = pd.DataFrame({"g": 0, "W": 0.5, "T": 0, "Y": [None, value]})
    with pytest.raises(causalcli.InputError, match="on row 2"):
        causalcli.counterfactual(write(model(function)), rows, do={"T": 1})


def test_it_needs_an_intervention_and_every_column(causal, write):
    spec, data = write(LINEAR), write("T,Y\n0,1\n", "rows.csv")
    assert "--do" in causal("counterfactual", spec, data, code=2).stderr
    assert "'W' is not a column" in causal("counterfactual", spec, data, "--do", "T=1", code=2).stderr


ADDS_TWO = "variables:\n  T: bernoulli(0.5)\n  Y: 2*T + normal(0, 1)"


def test_a_treatment_coded_otherwise_than_in_the_spec_is_refused(causal, write):
    failed = causal("counterfactual", write(ADDS_TWO), "--do", "T=1", stdin="T,Y\n1,5\n2,7\n", code=2)
    assert "'2' on line 3" in failed.stderr and "0 or 1" in failed.stderr


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (",T,Y\n0,no,5\n1,yes,7\n", '"",T,Y\n0,yes,7\n1,yes,7\n'),
        ("T;Y;seen\n0;5,5;1,2\n1;7,5;none\n", 'T,Y,seen\n1,7.5,"1,2"\n1,7.5,none\n'),
    ],
)
def test_other_columns_keep_their_names_and_text(causal, write, rows, expected):
    assert causal("counterfactual", write(ADDS_TWO), "--do", "T=yes", stdin=rows).stdout == expected


def test_new_numbers_are_not_mixed_with_stata_labels(causal, write):
    labels = {"T": {0: "No drug", 1: "Drug"}}
    pd.DataFrame({"T": [0, 1], "Y": [5, 7]}).to_stata("rows.dta", write_index=False, value_labels=labels)
    assert causal("counterfactual", write(ADDS_TWO), "rows.dta", "--do", "T=1").stdout == "T,Y\n1,7\n1,7\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_wait_for_rows(write):
    command = [sys.executable, "-c", "from causalcli.cli.app import main; main()"]
    with subprocess.Popen(
        [*command, "counterfactual", write(ADDS_TWO), "--do", "T=1"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"0,1\n" * 100_000)  # more than a pipe holds, so it returns once they are being read
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


def test_a_polars_frame_keeps_its_truth_values_and_long_identifiers(write):
    rows = pl.DataFrame({"T": [True, True], "Y": [5, 7], "id": [2**60 + 1, None]})
    changed = causalcli.counterfactual(write(ADDS_TWO), rows, do={"T": 0})
    assert changed["T"].dtype == bool and not changed["T"].any()
    assert changed["id"].tolist() == [2**60 + 1, pd.NA]
