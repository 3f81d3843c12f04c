"""The program as a shell sees it: output, exit codes and what it imports."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up import confounded
from markdown_it import MarkdownIt

import causalcli
from causalcli.cli.app import COMMANDS

CAUSAL = str(Path(sys.executable).with_name("causal"))
ROWS = confounded(300)
CSV = ROWS.to_csv(index=False)
HOSTILE = "[red]*x*|<b>_y_ \x1b[2J"


def test_version(causal):
    assert causal("--version").stdout == f"causal {causalcli.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_examples_and_every_command_a_function(causal, command):
    assert f"causal {command} " in causal(command, "--help").stdout.partition("Example")[2]
    assert callable(getattr(causalcli, command))


def test_help_imports_no_numerical_library():
    code = "import sys\nfrom causalcli.cli.app import run\ntry: run(['--help'])\nfinally: print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "causalcli.cli.refute" in modules
    assert not {"numpy", "pandas", "polars", "scipy", "statsmodels", "networkx"} & set(modules)


def test_init_imports_no_numpy(tmp_path):
    code = "import sys, causalcli; causalcli.init('confounding'); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


def test_shell_completion():
    asked = {"_CAUSAL_COMPLETE": "complete_bash", "COMP_WORDS": "causal refute --expect-m", "COMP_CWORD": "2"}
    done = subprocess.run([CAUSAL], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout.split() == ["--expect-min", "--expect-max"]


def test_json_is_the_python_result(causal):
    printed = causal("refute", "-a", "W,V", "-a", "C(region)", "--format", "json", stdin=CSV).json
    returned = causalcli.refute(ROWS, adjust=["W", "V", "C(region)"]).to_dict()
    assert printed | {"data": "data frame"} == json.loads(json.dumps(returned, allow_nan=False))
    assert (printed["schema"], printed["command"], printed["warnings"]) == (1, "refute", [])


@pytest.mark.parametrize(
    "arguments",
    [
        ["estimate", "-t", "arm", "--method", "ols,ipw"],
        ["estimate", "--by", "region", "-y", "event", "--scale", "ratio"],
        ["estimate", "--instrument", "Z"],
        ["refute", "--method", "ols,matching", "--runs", "10"],
        ["sensitivity", "--benchmark", "W"],
    ],
    ids=" ".join,
)
def test_tables_fit_80_columns_without_colour(causal, arguments):
    output = causal(*arguments, "-a", "W,V,region", stdin=CSV).stdout
    assert "naive" in output and "\x1b" not in output and "…" not in output
    assert max(map(len, output.splitlines())) <= 80


def test_without_adjustment_the_result_is_not_called_causal(causal):
    assert "causal only if T was randomised" in " ".join(causal("estimate", stdin=CSV).stdout.split())


def test_a_name_stays_text_in_every_format(causal, tmp_path):
    arguments = ["refute", "-y", HOSTILE, "-a", "W", "--runs", 10, "--junit", "out.xml"]
    data, shown = ROWS.rename(columns={"Y": HOSTILE}).to_csv(index=False), HOSTILE.replace("\x1b", "\\x1b")
    assert shown in causal(*arguments, stdin=data).stdout
    assert ElementTree.parse(tmp_path / "out.xml").find("testsuite").get("name") == f"Effect of T on {shown}"
    page = MarkdownIt().enable("table").render(causal(*arguments, "--format", "markdown", stdin=data).stdout)
    assert f"<h3>Effect of T on {shown.replace('<b>', '&lt;b&gt;')}</h3>" in page and page.count("<table>") == 3
    assert "<b>" not in causalcli.estimate(ROWS.rename(columns={"Y": HOSTILE}), outcome=HOSTILE)._repr_html_()


def test_exit_codes(causal):
    causal("refute", "-a", "W,V,region", "--expect-max", 0, code=1, stdin=CSV)
    assert causal("refute", "-a", "W", code=2, stdin="").stdout == ""
    assert "skipped" in causal("refute", "--check", "instrument", code=2, stdin=CSV).stderr
    assert "No such option" in causal("estimate", "--adjsut", "W", code=2).stderr
    assert causal("estimate", "-a", "T", code=3, stdin=CSV).stderr.startswith("error: T is the treatment")


def test_a_bug_is_not_a_verdict(causal, monkeypatch):
    monkeypatch.delenv("CAUSAL_DEBUG")
    monkeypatch.setattr("causalcli.api.refute.run_gate", lambda *given: 1 / 0)
    assert "Traceback" not in causal("refute", code=70, stdin=CSV).stderr


def test_a_closed_pipe_ends_quietly(write):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([CAUSAL, "sensitivity", write(CSV, "data.csv")], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_output_never_replaces_an_input(causal, write):
    data = write(CSV, "data.csv")
    assert "is an input" in causal("refute", "data.csv", "--runs", 5, "--junit", "data.csv", code=2).stderr
    assert data.read_text() == CSV


def test_starting_a_command_loads_nothing_that_it_may_not_need(tmp_path):
    arguments = ["estimate", str(tmp_path / "absent.csv"), "-a", "W", "-t", "T", "--no-adjust", "--format", "json"]
    code = "import sys\nfrom causalcli.cli.app import run\ntry: run(sys.argv[1:])\nfinally: print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True).stdout.split()
    assert "causalcli.api.estimate" in modules
    assert not {"pydantic", "scipy.special", "yaml"} & set(modules)
