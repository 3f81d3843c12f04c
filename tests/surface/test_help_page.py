"""`--help` groups its flags, and loses none."""

import re

import pytest

from causalcli.cli.app import COMMANDS
from causalcli.options.commands import RECORDS
from causalcli.options.fields import flag, options_of
from causalcli.registry import METHODS


@pytest.mark.parametrize("command", ["estimate", "refute", "report", "study"])
def test_every_flag_is_listed_once_with_the_question_first(causal, command):
    text = causal(command, "--help").stdout
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    assert all(listed.count(flag(name)) == 1 for record in RECORDS[command] for name in options_of(record))
    assert text.index("The question:") < text.index("  -a, --adjust") < text.index("The panel design:")


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)], ids=str)
def test_help_fits_80_columns_with_nothing_cut_short(causal, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = causal(*command, "--help").stdout.splitlines()
    assert [line for line in lines[1:] if len(line) > 80 or line.endswith("...")] == []


def test_every_method_is_described(causal):
    described = causal("estimate", "--help").stdout.partition("Methods, with their estimands:")[2]
    assert set(re.findall(r"^  (\w+)", described, re.MULTILINE)) == {method.name for method in METHODS}
