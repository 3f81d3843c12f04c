"""`--help` groups its flags, and loses none."""

import re

import pytest

from causalcli.cli.app import COMMANDS
from causalcli.options.commands import RECORDS, UNLISTED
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


UNLISTED_USES = [
    *(
        (command, flags)
        for command in UNLISTED
        for flags in ("--by G", "--instrument V", "--mediator V", "--running V --cutoff 0 --bandwidth 1")
    ),
    ("sensitivity", "--split equal --sequential 1000"),
    ("heterogeneity", "--sequential 1000 --split equal"),
    ("heterogeneity", "--unit G --time V --first-treated W --controls never"),
    ("heterogeneity", "--event T --at 1 --competing G"),
    ("heterogeneity", "--through V --controlled-at 0"),
    ("heterogeneity", "--fixed-effects G"),
    ("heterogeneity", "--interact W"),
    ("heterogeneity", "--auxiliary V"),
    ("heterogeneity", "--imputations 5"),
    ("heterogeneity", "--method ols"),
    ("heterogeneity", "--estimand att"),
    ("heterogeneity", "--scale ratio"),
]


@pytest.mark.parametrize("command", UNLISTED)
def test_help_omits_only_what_the_command_refuses(causal, command):
    listed = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", causal(command, "--help").stdout, re.MULTILINE))
    taken = {flag(name) for record in RECORDS[command] for name in options_of(record)}
    refused = {word for one, flags in UNLISTED_USES if one == command for word in flags.split() if word in taken}
    assert taken - listed == refused - ({"--split"} if command == "heterogeneity" else set())


@pytest.mark.parametrize(("command", "flags"), UNLISTED_USES)
def test_a_flag_that_help_omits_is_still_refused_with_its_reason(causal, write, command, flags):
    data = write("T,Y,W,V,G\n" + "".join(f"{n % 2},{n},{n % 7},{n % 5},{n % 3}\n" for n in range(40)), "rows.csv")
    error = causal(command, data, "--adjust", "W", *flags.split(), code=2).stderr
    assert "No such option" not in error
    assert flags.split()[0] in error or (command == "sensitivity" and "already allows" in error)
