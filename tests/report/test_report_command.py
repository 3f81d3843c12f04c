import hashlib
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import causalcli
from causalcli.api.provenance import _quoted
from causalcli.words import printable

SPEC = "description: A trial <of> something\nedges:\n  - W -> T, Y\n  - T -> Y\n  - T, Y -> K\n"
QUICK = {"check": "placebo,overlap", "runs": 10}


class Page(HTMLParser):
    """The text of each section, and every tag."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.sections, self.current = [], {"head": ""}, "head"
        self.feed(text)
        self.figures = [attributes["aria-label"] for tag, attributes in self.tags if tag == "svg"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self.current = dict(attributes)["id"]
            self.sections[self.current] = ""

    def handle_data(self, data):
        self.sections[self.current] += data


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(3), 900
    w, z = rng.normal(size=(2, n))
    t = (0.7 * w + z + rng.normal(size=n) > 0).astype(int)
    y = w + 0.5 * t + rng.normal(size=n)
    return pd.DataFrame(
        {
            "W": w,
            "Z": z,
            "T": t,
            "Y": y,
            "K": t + y + rng.normal(size=n),
            "dose": w + rng.normal(size=n),
            "arm": rng.choice(["control", "high, slow", "low"], n),
            "region": rng.choice(list("abcde"), n),
            "site": rng.integers(0, 120, n),
            "event": (y > 0.5).astype(int),
            "mass": rng.uniform(0.5, 2, n),
        }
    )


@pytest.fixture
def files(rows, write):
    write(rows.to_csv(index=False), "data.csv")
    write(SPEC)


def test_the_page_has_every_part_and_the_number_that_statsmodels_finds(causal, files, rows, tmp_path):
    done = causal("report", "data.csv", "-s", "spec.yaml", "--benchmark", "W", "--multiples", "0.5")
    assert "Verdict: pass" in done.stdout and "Wrote report.html" in done.stdout
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    parts = ["answer", "estimates", "graph", "rows", "balance", "checks", "hidden", "reproduce"]
    assert list(page.sections)[1:] == parts
    assert len(page.figures) == 6
    assert "How would Y differ if T were 1 rather than 0?" in page.sections["head"]
    assert "A trial <of> something" in page.sections["head"]
    shown = re.search(r"raises Y by ([\d.]+)", page.sections["answer"])[1]
    assert shown == f"{smf.ols('Y ~ T + W', rows).fit().params['T']:.{len(shown) - 2}f}"
    assert "as strong as W" in page.sections["hidden"]
    assert SPEC in page.sections["reproduce"]
    assert hashlib.sha256((tmp_path / "data.csv").read_bytes()).hexdigest() in page.sections["reproduce"]


def test_it_is_self_contained_and_its_ids_are_its_own(rows):
    fine = {"on_treatment": "0:0.3:40", "on_outcome": "-1:1:40"}
    html = causalcli.report(rows, adjust="W", method="ipw", **fine, **QUICK).html
    tags = Page(html).tags
    assert not {tag for tag, _ in tags} & {"script", "link", "img", "iframe"}
    assert "http:" not in html and "https:" not in html and "@import" not in html
    ids = [attributes["id"] for _, attributes in tags if "id" in attributes]
    assert len(ids) == len(set(ids))
    links = [value for _, attributes in tags for key, value in attributes.items() if key.endswith("href")]
    links += re.findall(r"url\((.*?)\)", html)
    assert any(link.startswith("data:") for link in links)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{name}" for name in ids}


@pytest.mark.parametrize(
    ("flags", "code"), [(["-s", "spec.yaml", "-a", "W,K"], 1), (["-a", "W", "--expect-max", "0"], 1), (["-a", "W"], 0)]
)
def test_it_finds_and_exits_as_refute_does(causal, files, tmp_path, flags, code):
    refuted = causal("refute", "data.csv", *flags, "--format", "json", "--junit", "a.xml", code=code).json
    reported = causal("report", "data.csv", *flags, "--format", "json", "--junit", "b.xml", code=code).json
    assert {key: reported[key] for key in refuted} == refuted | {"command": "report"}
    assert (tmp_path / "a.xml").read_bytes() == (tmp_path / "b.xml").read_bytes()
    assert ("Verdict: FAIL" in Page((tmp_path / "report.html").read_text(encoding="utf-8")).sections["answer"]) == code


def test_the_graph_section_says_how_the_effect_is_identified(rows, write):
    spec = write("edges:\n  - Z -> T -> Y\n  - W -> Z, Y\n  - T <-> Y\n")
    page = Page(causalcli.report(rows, spec=spec, instrument="Z", **QUICK).html)
    assert "uses the instrument Z and adjusts for W" in page.sections["graph"]


def test_a_rejected_set_gives_no_answer(rows, write):
    page = Page(causalcli.report(rows, spec=write(SPEC), adjust=["W", "K"], **QUICK).html)
    assert "does not answer the question" in page.sections["answer"] and "On average" not in page.sections["answer"]
    assert "K is a collider" in page.sections["graph"]


@pytest.mark.parametrize(
    ("options", "figures", "section", "said"),
    [
        ({}, 3, "reproduce", "Nothing is adjusted for"),
        ({"adjust": "W"}, 5, "reproduce", "No spec was given"),
        ({"adjust": "W", "treatment": "dose"}, 3, "reproduce", "is a dose"),
        ({"adjust": "W", "instrument": "Z"}, 1, "reproduce", "iv already allows"),
        ({"adjust": "W", "instrument": "mass"}, 1, "reproduce", "does not rest on"),
        ({"adjust": "W", "instrument": "Z", "method": "iv,ols"}, 5, "hidden", "about the ols estimate"),
        ({"adjust": "W", "fixed_effects": "site"}, 3, "reproduce", "within a group"),
        ({"adjust": "W,C(site)", "cluster": "region"}, 5, "balance", "C(site) has too many levels"),
        ({"adjust": "W", "method": "aipw,ipw,matching"}, 5, "balance", "aipw and ipw"),
        ({"adjust": "W", "treatment": "arm"}, 9, "hidden", "low vs control"),
        ({"adjust": "W", "by": "region", "weights": "mass"}, 13, "hidden", "only the 3 least robust"),
        ({"adjust": "W", "outcome": "event", "scale": "odds-ratio"}, 5, "answer", "odds ratio of event"),
        ({"adjust": "W", "outcome": "event", "treatment": "dose", "scale": "ratio"}, 1, "reproduce", "no arm means"),
    ],
)
def test_each_kind_of_analysis_gets_its_figures_or_a_reason(rows, options, figures, section, said):
    page = Page(causalcli.report(rows, **options, **QUICK).html)
    assert len(page.figures) == figures
    assert said in page.sections[section]


def test_each_contrast_has_the_sensitivity_that_it_has_alone(rows):
    options = {"treatment": "arm", "adjust": ["W", "Z"], "benchmark": "Z", "on_treatment": [0.1], "on_outcome": [0.3]}
    found = causalcli.report(rows, **options, **QUICK).to_dict()["sensitivity"]
    assert len(found) == 2
    for one in found:
        alone = causalcli.sensitivity(rows, contrast=one["effect"]["contrast"], **options).to_dict()
        assert one["robustness_value"] == pytest.approx(alone["robustness_value"])
        assert one["grid"]["estimates"][0] == pytest.approx(alone["grid"]["estimates"][0])
        assert one["bounds"][0] == pytest.approx(alone["bounds"][0])


def test_the_subgroups_shown_are_the_least_robust(rows):
    result = causalcli.report(rows, adjust="W", by="region", **QUICK)
    alone = {name: causalcli.sensitivity(part, adjust="W").robustness_value for name, part in rows.groupby("region")}
    shown = {one.effect.group: one.robustness_value for one in result.sensitivity}
    assert shown == pytest.approx({name: alone[name] for name in sorted(alone, key=alone.get)[:3]})


def test_least_squares_gets_unadjusted_balance_and_the_logistic_propensity(rows):
    (table,) = causalcli.report(rows, adjust=["W", "I(Z**2)"], **QUICK).comparisons
    treated, controls = (rows[rows["T"] == arm] for arm in (1, 0))
    for term, column in zip(table.terms, (lambda part: part.W, lambda part: part.Z**2), strict=True):
        pooled = np.sqrt((column(treated).var(ddof=0) + column(controls).var(ddof=0)) / 2)
        assert term.before == pytest.approx((column(treated).mean() - column(controls).mean()) / pooled)
        assert np.isnan(term.after)
    log_odds = smf.logit("T ~ W + I(Z**2)", rows).fit(disp=0).fittedvalues
    for arm, counts in table.propensity_counts.items():
        bins = np.digitize(log_odds[rows["T"] == int(arm)], table.propensity_edges[1:-1])
        assert list(counts) == np.bincount(bins, minlength=len(counts)).tolist()


def test_many_checks_fold_away_but_a_failure_stays_in_sight(rows):
    result = causalcli.report(rows, adjust="W", **QUICK)
    passed = next(check for check in result.checks if check.name == "overlap")
    checks = (*[passed] * 50, replace(passed, verdict="fail", message="The one that failed."))
    visible = re.sub(r"<details>.*?</details>", "", replace(result, checks=checks).html, flags=re.DOTALL)
    text = Page(visible).sections["checks"]
    assert "Of these 51 checks, 1 failed" in text and "The one that failed." in text and passed.message not in text


def test_a_hundred_covariates_stay_readable(write):
    rng, names = np.random.default_rng(0), [f"x{number}" for number in range(100)]
    wide = pd.DataFrame(rng.normal(size=(1500, 101)), columns=[*names, "Y"])
    wide["T"] = (wide.x57 + 2 * rng.normal(size=1500) > 0).astype(int)
    spec = write(f"edges:\n  - {', '.join(names)} -> T, Y\n  - T -> Y\n  - x3 -> x4\n")
    page = Page(causalcli.report(wide, spec=spec, **QUICK).html)
    assert "x0 and 97 others" in page.sections["graph"]
    assert "most on x57" in page.sections["balance"] and "20 least balanced of 100" in page.sections["balance"]


def test_names_stay_text(rows):
    names = ['<script>x</script> $a^$ id="a" url(#b)', "{{7*7}}</svg>\x1b[2J", "年齢" * 60]
    hostile = rows.rename(columns=dict(zip(["W", "T", "Y"], names, strict=True)))
    html = causalcli.report(hostile, adjust=names[:1], treatment=names[1], outcome=names[2], **QUICK).html
    page = Page(html)
    assert "script" not in {tag for tag, _ in page.tags} and "\x1b" not in html
    assert all(printable(name) in page.sections["answer"] for name in names)
    for svg in re.findall(r"<svg.*?</svg>", html, re.DOTALL):
        assert ElementTree.fromstring(svg.replace("xlink:", "")).tag == "svg"


def test_the_command_of_a_python_call_writes_the_same_page(causal, files, tmp_path):
    result = causalcli.report(
        "data.csv",
        output="-the report.html",
        treatment="arm",
        contrast=("high, slow", "control"),
        adjust=["W", "bs(Z, df=4)"],
        method=["ols", "ipw"],
        on_outcome=np.array([-0.5, 0.25]),
        expect_min=-3,
        strict=True,
        seed=5,
        **QUICK,
    )
    written = tmp_path / "-the report.html"
    first = written.read_bytes()
    written.unlink()
    causal(*shlex.split(result.provenance.command)[1:])
    assert written.read_bytes() == first


def test_the_command_says_what_python_left_unsaid(rows, write):
    spec = write(SPEC + "analysis:\n  strict: true\n")
    found = causalcli.report(rows, spec=spec, adjust=[], strict=False, **QUICK).provenance
    assert found.command.startswith("causal report - --spec") and "--no-adjust" in found.command
    assert "data frame" in found.notes[0] and "the spec's strict" in found.notes[1]


@given(st.text("a '\"\\$`!\n\r\x1b\u202eé", min_size=1, max_size=8))
def test_a_shell_reads_back_every_word(word):
    quoted = _quoted(word)
    assert printable(quoted) == quoted
    assert subprocess.run(["bash", "-c", f"printf %s {quoted}"], capture_output=True).stdout == word.encode()


def test_without_a_file_the_hash_is_of_the_columns_used(causal, rows):
    def hashed(frame):
        return causalcli.report(frame, adjust=["W", "region"], **QUICK).provenance.sha256

    flags = ["-a", "W,region", "--check", "overlap", "--format", "json"]
    piped = causal("report", "-", *flags, stdin=rows.to_csv(index=False)).json["provenance"]
    assert piped["sha256_of"] == "columns"
    reordered = pl.DataFrame({name: rows[name].tolist() for name in ("region", "Y", "W", "T")})
    assert piped["sha256"] == hashed(rows) == hashed(reordered)
    assert hashed(rows.assign(W=rows.W.where(rows.index != 7, 0.5))) != piped["sha256"]
    assert hashed(rows.replace({"region": {"e": "f"}})) != piped["sha256"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-o", "report.pdf"], "end its name with .html"),
        (["-o", "nowhere/report.html"], "cannot write"),
        (["--junit", "data.csv"], "is an input"),
        (["--junit", "report.html"], "the same file"),
        (["--plot", "plot.jpg"], ".svg or .png"),
        (["--plot", "plot.svg", "--by", "region"], "--plot draws one effect"),
        (["--benchmark", "Z"], "not an adjustment term"),
        (["--benchmark", "W", "--instrument", "Z"], "--benchmark cannot be honoured"),
        (["--on-outcome", "0:1:3", "--instrument", "Z"], "--on-outcome cannot be honoured"),
        (["--multiples", "2"], "--benchmark"),
        (["-o", "-", "--format", "json"], "stdout"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(causal, files, tmp_path, flags, said):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert said in causal("report", "data.csv", "-a", "W", *flags, code=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_it_never_replaces_its_data(causal, rows, write):
    data = write(rows.to_csv(index=False), "data")
    assert "is an input" in causal("report", "data", "-o", "./data", code=2).stderr
    assert data.read_text().startswith("W,Z")


def test_the_default_name_replaces_only_an_earlier_report(causal, files, write):
    quick = ["report", "data.csv", "-a", "W", "--instrument", "Z", "--check", "instrument"]
    own = write("<p>mine</p>", "report.html")
    assert "not a report" in causal(*quick, code=2).stderr
    assert own.read_text() == "<p>mine</p>"
    causal(*quick, "-o", "report.html")
    causal(*quick, "--seed", "9")
    assert "--seed 9" in own.read_text(encoding="utf-8")


def test_stdout_and_further_files(causal, files, tmp_path):
    done = causal("report", "data.csv", "-a", "W", "--check", "overlap", "-o", "-", "--plot", "plot.svg")
    assert done.stdout.startswith("<!DOCTYPE html>") and done.stdout.endswith("</html>\n")
    assert "robustness value" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert not (tmp_path / "report.html").exists()


def test_a_notebook_gets_the_page_in_a_frame_and_no_file(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = causalcli.report(rows, instrument="Z", **QUICK)
    ((tag, attributes),) = Page(result._repr_html_()).tags
    assert tag == "iframe" and attributes["srcdoc"] == result.html == result.render("html")
    assert not list(tmp_path.iterdir())


def test_help_needs_no_heavy_library():
    code = "import sys, causalcli.cli.report; print({'numpy', 'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
