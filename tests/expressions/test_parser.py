"""The grammar, and the errors that mark a mistake."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalcli.errors import InputError, Place
from causalcli.expressions.functions import MATHS, check_calls
from causalcli.expressions.parser import MAX_NESTING, parse, quoted_name
from causalcli.expressions.syntax import Call, Name, Number


def checked(text):
    expression = parse(text, Place("test"))
    check_calls(expression, MATHS)
    return expression


@pytest.mark.parametrize(("text", "value"), [("1e-3", 0.001), (".5", 0.5), ("2.", 2), ("1_000", 1000), ("1E+2", 100)])
def test_numbers(text, value):
    assert checked(text).root == Number(value)


@pytest.mark.parametrize("name", ["x", "w.1", "âge", "体重", "उम्र", "β₁", "_a", "lambda", "True"])
def test_names_of_any_script_need_no_backticks(name):
    assert quoted_name(name) == name
    assert checked(f"2*{name}").names == (name,)


@given(st.text(st.characters(categories=["Lu", "Nd", "P", "Sm", "Zs"], max_codepoint=0x24F), min_size=1))
def test_any_name_reads_back_once_quoted(name):
    assert checked(quoted_name(name)).root == Name(name)


def test_accents_have_one_form():
    assert checked("a\u0302ge") == checked("âge")


def test_a_name_is_a_function_only_before_a_bracket():
    assert checked("exp(exp)").root == Call("exp", (Name("exp"),))


@pytest.mark.parametrize(
    ("text", "marked", "says"),
    [
        ("x^2", "^", "**"),
        ("a & b", "&", "'and'"),
        ("2 x", "x", "operator"),
        ("x = 1", "=", "=="),
        ("(x + 1", "(", "never closed"),
        ("x + 1)", ")", "brackets"),
        ("a if b", "", "no 'else'"),
        ("x +", "", "stops short"),
        ("x \u2212 1", "\u2212", "hyphen"),
        ("x == “a”", "“", "straight quotes"),
        ("sqr(x)", "sqr", "'sqrt'"),
        ("exp(1, 2)", "exp(1, 2)", "takes 1 argument, not 2"),
        ("clip(x, 1)", "clip(x, 1)", "clip(x, low, high)"),
        ("round(x, places=1)", "1", "no argument 'places'"),
        ("round(x, x=1)", "1", "twice"),
        ("clip(x, low=0, 1)", "1", "unnamed"),
        ("a:b", "a:b", "multiply"),
        ("x[0]", "[", "round brackets"),
        ("__import__('os')", "__import__", "unknown function"),
    ],
)
def test_an_error_marks_the_mistake(text, marked, says):
    with pytest.raises(InputError) as caught:
        checked(text)
    place = caught.value.place
    assert place.source[place.column - 1 :][: place.width] == marked
    assert says in str(caught.value)


@pytest.mark.parametrize("form", ["({})", "-{}", "exp({})", "2**{}", "1 if x else {}", "not {}"])
def test_nesting_is_limited(form):
    text = "x"
    for depth in range(5 * MAX_NESTING):
        text = form.format(text)
        if depth == MAX_NESTING - 5:
            assert checked(text).names == ("x",)
    with pytest.raises(InputError, match="nests"):
        checked(text)


def test_a_long_sum_is_not_nesting():
    assert len(checked(" + ".join(f"x{index}" for index in range(5000))).names) == 5000


@given(st.lists(st.sampled_from([*"x1.+-*/()<=,`'\" :", "**", " if ", " else ", "not ", "max(", "e"]), max_size=12))
def test_any_text_is_parsed_or_refused(pieces):
    try:
        assert checked("".join(pieces)).text == "".join(pieces)
    except InputError as error:
        assert error.place.column >= 1 and error.fix
