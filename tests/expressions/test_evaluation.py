"""Values, against Python's own arithmetic."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from causalcli.errors import InputError, Place
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.parser import parse
from causalcli.expressions.values import Labels, event_label, value_label

REGION = Labels(np.array([0, 1, -1, 0]), ("north", "south"))
PYTHON = {
    **{name: getattr(math, name) for name in ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh")},
    "floor": lambda x: float(math.floor(x)),
    "round": lambda x: float(round(x)),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "heaviside": lambda x: float(x >= 0),
    "abs": abs,
}


def value(text, **columns):
    return Evaluator(parse(text, Place("test")), columns).run()


def joined(parts, operators):
    return st.builds("{} {} {}".format, parts, st.sampled_from(operators), parts)


# Brackets are mostly left out, so that precedence is tested too.
ARITHMETIC = st.recursive(
    st.sampled_from(["x", "y", "2.0", "0.5", "3.0"]),
    lambda inner: joined(inner, ["+", "-", "*", "/", "**"]) | inner.map("-{}".format) | inner.map("({})".format),
    max_leaves=6,
)
EXACT = st.recursive(
    st.sampled_from(["x", "y", "2", "3"]), lambda inner: joined(inner, ["+", "-", "*", "%"]), max_leaves=4
)
COMPARISON = st.recursive(EXACT, lambda inner: joined(inner, ["<", "<=", ">", ">=", "==", "!="]), max_leaves=3)
LOGIC = st.recursive(COMPARISON, lambda inner: joined(inner, ["and", "or"]) | inner.map("not {}".format), max_leaves=4)
SMALL = st.integers(-3, 3).map(float)


def by_python(text, **names):
    try:
        result = eval(text, PYTHON | names)  # noqa: S307  (the oracle)
    except (ArithmeticError, ValueError, TypeError):
        result = None
    assume(isinstance(result, float | int) and abs(result) < 1e12)
    return result


@settings(max_examples=200)
@given(ARITHMETIC, st.floats(0.25, 3), st.floats(0.25, 3))
def test_arithmetic_is_pythons(text, x, y):
    expected = by_python(text, x=x, y=y)
    assert value(text, x=np.array([x]), y=np.array([y])) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@settings(max_examples=200)
@given(LOGIC, EXACT, SMALL, SMALL)
def test_tests_and_choices_are_pythons(test, number, x, y):
    text = f"{number} if {test} else 7 if x else y"
    assert value(text, x=np.array([x]), y=np.array([y])) == by_python(text, x=x, y=y)


@pytest.mark.parametrize("name", PYTHON)
def test_maths_is_pythons(name):
    points = [0.5, 1.5, 2.5, 7.25] + ([-0.5, 0.0] if name not in ("log", "sqrt") else [])
    assert value(f"{name}(x)", x=np.array(points)) == pytest.approx([PYTHON[name](point) for point in points])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("min(3, 1, 2)", 1),
        ("max(3, 1, 5, 2)", 5),
        ("clip(high=2, x=5, low=0)", 2),
        ("round(1.256, 2)", 1.26),
        ("round(1250, -2)", 1200),
        ("where(0, 1, 2)", 2),
        ("2 and 3", 1),
        ("(1 < 2) + (2 < 3)", 2),
        ("sigmoid(-1000)", 0),
    ],
)
def test_particular_values(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize("text", ["x > 0", "not x", "heaviside(x)", "1 if x else 2", "x and 1", "0 or x", "max(x, 1)"])
def test_a_missing_value_never_passes_for_false(text):
    assert np.isnan(value(text, x=np.array([np.nan]))).all()


def test_a_branch_not_taken_may_be_undefined():
    x = np.array([-1.0, 1.0])
    assert value("log(x) if x > 0 else 5", x=x).tolist() == [5, 0]
    assert value("x > 0 and log(x) < 1", x=x).tolist() == [0, 1]


def test_labels_are_compared_and_chosen():
    np.testing.assert_array_equal(value('r == "north"', r=REGION), [1, 0, np.nan, 1])
    np.testing.assert_array_equal(value("r != s", r=REGION, s=REGION.recoded(("south", "north"))), [0, 0, np.nan, 0])
    chosen = value('"west" if x else r', r=REGION, x=np.array([1.0, 0, 0, 0]))
    assert [chosen.levels[code] if code >= 0 else None for code in chosen.codes] == ["west", "south", None, "north"]


@pytest.mark.parametrize(
    ("text", "says"),
    [('r == "nort"', "'north'"), ("r + 1", 'r == "north"'), ("r == 1", "is text"), ('r < "a"', "is text")],
)
def test_labels_are_not_numbers(text, says):
    with pytest.raises(InputError) as caught:
        value(text, r=REGION)
    assert says in str(caught.value)


def test_yes_and_no_count_as_one_and_zero():
    assert value("2*s", s=Labels(np.array([0, 1]), ("No", "YES"))).tolist() == [0, 2]
    assert event_label(("control", "treated")) == "treated" and event_label(("north", "south")) is None


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_as_a_label_reads_back(number):
    assert float(value_label(number)) == number and not value_label(number).endswith(".0")
