"""`to_frame()`, and the csv and latex formats."""

import csv
import io
import math
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causalcli
from causalcli.render.csv_table import to_csv
from causalcli.render.latex import escaped, figure
from causalcli.results.frame import as_frame
from causalcli.results.tidy import tidy
from causalcli.spec.bundled import bundled_specs

SPEC = str(bundled_specs()["confounding"])
SPECIAL = "[a]*\\input{x}_#$%&^~<>|\"`--''"


@pytest.fixture(scope="module")
def rows():
    return causalcli.simulate(SPEC, 400, seed=1)


@pytest.fixture(scope="module")
def results(rows):
    odd = rows.assign(T=np.where(rows["T"] == 1, "=1+1", SPECIAL)).rename(columns={"Y": SPECIAL})
    return {
        "estimate": causalcli.estimate(rows, adjust="W", method="ols,ipw"),
        "odd": causalcli.estimate(odd, outcome=SPECIAL, no_adjust=True, by="W", contrast=["=1+1", SPECIAL]),
        "dose": causalcli.estimate(rows.assign(T=np.cos(rows.index) * 1e9), adjust="W"),
        "weak": causalcli.estimate(rows.assign(Z=np.cos(rows.index)), adjust="W", instrument="Z"),
        "refute": causalcli.refute(rows, adjust="W", check="expectation", expect_min=5),
        "sensitivity": causalcli.sensitivity(rows, adjust="W", benchmark="W"),
        "report": causalcli.report(rows, adjust="W", check="influence"),
        "study": causalcli.study(SPEC, 100, runs=4, sweep={"effect": [0, 0.5]}),
        "truth": causalcli.truth(SPEC),
        "fit": causalcli.fit(SPEC, rows),
        "identify": causalcli.identify(SPEC),
        "graph": causalcli.graph(SPEC),
    }


def test_effects(results):
    found, frame = results["estimate"].to_dict(), results["estimate"].to_frame()
    effects = found["naive"] + found["estimates"]
    assert list(frame.method) == ["naive", "ols", "ipw"]
    assert list(frame.answer) == [effect["method"] == found["answer"] for effect in effects]
    assert list(frame.estimate) == [effect["estimate"] for effect in effects]
    assert list(frame.arm_means_b) == [effect["arm_means"]["0"] for effect in effects]
    assert set(zip(frame.outcome, frame.contrast_a, frame.contrast_b, strict=True)) == {("Y", "1", "0")}


def test_columns_keep_their_types_when_empty(results):
    arms, dose = results["estimate"].to_frame(), results["dose"].to_frame()
    assert dose.contrast_a.isna().all()
    names = ["contrast_a", "group", "arm_means_a", "p_value", "estimate"]
    assert dose.dtypes[names].equals(arms.dtypes[names])


def test_an_open_end_is_not_a_missing_one(results):
    last = results["weak"].to_frame().iloc[-1]
    assert results["weak"].to_dict()["estimates"][0]["ci_low"] is None
    assert (last.ci_low, last.ci_high) == (-math.inf, math.inf)
    assert r"($-\infty$, " in results["weak"].render("latex")


def test_other_results(results):
    assert list(results["study"].to_frame().params_effect) == [0, 0.5]
    truths = results["truth"].to_frame().set_index("estimand").value
    assert dict(truths) == {name: results["truth"].to_dict()[name]["value"] for name in ("ate", "att", "atc", "naive")}
    for name in ("fit", "identify", "graph"):
        assert set(results[name].to_frame().name) == {"W", "T", "Y"}
    for name in ("refute", "sensitivity", "report"):
        assert [table for table in results[name].to_frame().table if table != "bounds"] == ["naive", "estimates"]


def test_further_fields_and_lists_of_effects():
    effect = {"method": "did", "contrast": ["1", "0"], "estimate": 1.0, "rows": {"0": 7, "1": 5, "2": 9}}
    overall = {**effect, "outcome": "Y2", "conventional": {"estimate": 2.0}, "donors": {"0": 0.5, "1": 0.5}}
    later = {**effect, "event_time": 2, "conventional": None}
    found = {"outcome": "Y", "estimates": [overall], "event_study": [later], "other": [{"estimate": 3}], "cohorts": []}
    frame = as_frame(tidy(found))
    assert list(zip(frame.table, frame.outcome, strict=True)) == [("estimates", "Y2"), ("event_study", "Y")]
    assert (frame.rows_a[0], frame.rows_b[0], frame.conventional_estimate[0], frame.event_time[1]) == (5, 7, 2, 2)
    assert frame.donors[0] == overall["donors"]
    assert "conventional" not in frame


def test_csv_has_every_digit_of_the_frame(results):
    for result in results.values():
        frame, read = result.to_frame(), pd.read_csv(io.StringIO(result.render("csv")), dtype=str)
        assert list(read) == list(frame)
        floats = list(frame.select_dtypes("float64"))
        pd.testing.assert_frame_equal(read[floats].map(float), frame[floats], check_exact=True)


def test_csv_text_stays_text():
    texts = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t1", "-1", 'a,"b"\nc', "\x1b[2J"]
    read = list(csv.reader(io.StringIO(to_csv({"label": texts, "value": [-0.5] * len(texts)}))))[1:]
    assert [label for label, _ in read] == [*(f"'{text}" for text in texts[:6]), "-1", 'a,"b"\\nc', "\\x1b[2J"]
    assert {value for _, value in read} == {"-0.5"}


def test_latex_text_and_figures():
    assert escaped("[50%_a\\b]--\n\n&") == r"{[}50\%\_a\textbackslash{}b{]}-{}- \&"
    assert figure("-1.5e-07") == r"$-1.5 \times 10^{-7}$"
    assert figure("1,200") == "$1{,}200$"


def test_latex_has_a_column_for_each_coordinate_of_a_design():
    lines = causalcli.truth(bundled_specs()["survival"], at=[2]).render("latex").splitlines()
    assert r"Estimand & At & Under & Value & MC error \\" in lines
    assert sorted(line.split(" & ")[2] for line in lines if line.startswith("risk &")) == ["0", "1"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles(results, tmp_path):
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        pytest.skip("needs booktabs")
    tables = "\\clearpage\n".join(result.render("latex") for result in results.values())
    paper = f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{tables}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("format", ["csv", "latex"])
def test_the_verdict_and_warnings_go_to_stderr(causal, rows, format):
    data = rows.assign(copy=rows.W).to_csv(index=False)
    flags = ["-a", "W,copy", "--check", "expectation", "--expect-min", 5, "--format", format]
    done = causal("refute", "-", *flags, stdin=data, code=1)
    assert "The verdict is FAIL. The checks that fail: expectation." in done.stderr
    assert "warning:" in done.stderr
    assert "warning" not in done.stdout.lower()
    assert "fail" in done.stdout
    rejected = causal("estimate", "-", "-s", SPEC, "--no-adjust", "--format", format, stdin=data, code=1)
    assert "the graph rejects this analysis" in rejected.stderr
    assert f"--format {format} would both" in causal("fit", SPEC, "-", "--format", format, stdin=data, code=2).stderr


def test_the_command_line_needs_no_pandas_for_csv():
    program = (
        "import sys; from causalcli.cli.app import run\n"
        "try: run(sys.argv[1:])\n"
        "finally: print('pandas' in sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, "truth", SPEC, "--format", "csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("treatment,outcome,")
    assert done.stderr.strip() == "False"
