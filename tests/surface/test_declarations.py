"""The generated files are up to date, and say what the options take."""

from collections.abc import Mapping
from dataclasses import dataclass

import pytest

from causalcli.api import keywords
from causalcli.options.commands import RECORDS
from causalcli.options.converters import texts
from causalcli.options.fields import option, options_of
from tools.declare import declarations, input_types, keywords_module


def test_nothing_is_stale():
    stale = [path.name for path, content in declarations().items() if path.read_text(encoding="utf-8") != content]
    assert not stale, f"the options have changed: run `make declarations` to rewrite {', '.join(stale)}"


@pytest.mark.parametrize("command", RECORDS)
def test_each_option_is_an_optional_key(command):
    declared = getattr(keywords, f"{command.title()}Keywords")
    assert declared.__optional_keys__ == {name for record in RECORDS[command] for name in options_of(record)}
    assert not declared.__required_keys__


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (bool, "bool"),
        (int | None, "int"),
        (str | None, "str"),
        (tuple[str, ...] | None, "str | Collection[str]"),
        (tuple[float, ...], "str | float | Collection[float]"),
        (tuple[str, str] | None, "str | Sequence[str | float]"),
        (Mapping[str, float], "str | Mapping[str, float]"),
    ],
)
def test_types_follow_from_the_field(annotation, expected):
    assert " | ".join(input_types(annotation)) == expected


def test_a_new_record_needs_no_table():
    @dataclass
    class Panel:
        unit: tuple[str, ...] = option((), texts, "COLUMNS", 'Ends in a \\ and a "quote"', repeats=True)

    module = keywords_module({"estimate": (Panel,)})
    compile(module, "keywords.py", "exec")
    assert "    unit: str | Collection[str] | None\n" in module
