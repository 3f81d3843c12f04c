"""Model terms and formulas, in statsmodels' notation, read by the spec's own parser and never run as Python."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from causalcli.errors import InputError, Place
from causalcli.expressions.comparisons import EQUALITIES, check_condition, comparisons, with_dates
from causalcli.expressions.functions import MATHS, Signature, bound, check_calls
from causalcli.expressions.parser import COMPARISONS, parse, quoted_name
from causalcli.expressions.syntax import Call, Chain, Expression, Name, Node, Number, SourceText, Text, Unary
from causalcli.options.converters import split_list
from causalcli.words import suggestion

if TYPE_CHECKING:
    from causalcli.expressions.values import Column

Find = Callable[[str], str | None]

MAX_TERMS = 5_000
MAX_SPLINE_DF = 100
_MAX_EXPANDED_POWER = 8
_CODINGS = {"C": Signature(("column",)), "bs": Signature(("column", "df"), optional=("degree",))}
_FUNCTIONS = {**MATHS, "I": Signature(("expression",)), "in": Signature(("x", "value"), any_more=True)}
_CONDITION_FUNCTIONS = {**_FUNCTIONS, "missing": Signature(("column",))}
_TRUTHS = {"True": 1.0, "TRUE": 1.0, "true": 1.0, "False": 0.0, "FALSE": 0.0, "false": 0.0}
_HAS_SYNTAX = re.compile(r"[(:*+`<>=^]| in \[")


@dataclass(frozen=True)
class Factor:
    """One value for each row. It is numbers or labels as the data decide, unless `category` or `spline` says."""

    expression: Expression  # its names are exact column names
    category: bool = False
    spline: tuple[int, int] | None = None  # (columns, degree)
    label: str = field(default="", compare=False)
    # A design's own way to work it out from its columns, and those of them in which a blank has a meaning.
    calculate: "Callable[[Mapping[str, Column]], Column] | None" = field(default=None, kw_only=True)
    may_be_blank: tuple[str, ...] = field(default=(), kw_only=True)
    per: "Factor | None" = None  # for an outcome that is a ratio of totals: the denominator

    def __hash__(self) -> int:
        return hash(self.columns)  # factors are looked up for every block of rows, and hashing the tree is slow

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.expression.names


@dataclass(frozen=True)
class Term:
    """A product of factors. `I(age**2)` is age twice, so that a model can see that it is a polynomial."""

    factors: tuple[Factor, ...]
    label: str
    arithmetic: bool = False  # written inside I(), so each factor must be a number
    parts: "tuple[Term, ...]" = field(default=(), compare=False)  # that were joined by `:` to make it

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for factor in self.factors for column in factor.columns))

    @property
    def key(self) -> frozenset[tuple[Factor, int]]:
        """Equal for terms that differ only in the order or spelling of their factors."""
        return frozenset(Counter(self.factors).items())


def column_factor(column: str, *, category: bool = False) -> Factor:
    text = quoted_name(column)
    return Factor(
        Expression(Name(column, span=(0, len(text))), SourceText(text, Place(column))), category, label=column
    )


def combination_factor(columns: Sequence[str]) -> Factor:
    """A category for each combination of the columns' values."""
    text = ":".join(map(quoted_name, columns))
    names = tuple(Name(column, span=(0, len(text))) for column in sorted(columns))
    root = Chain((":",) * (len(columns) - 1), names, span=(0, len(text)))
    return Factor(Expression(root, SourceText(text, Place(text))), category=True, label=text)


def column_term(column: str) -> Term:
    return Term((column_factor(column),), column)


def find_column(name: str, find: Find, known: Sequence[str], flag: str) -> str:
    column = find(name)
    if column is None:
        raise InputError(f"{flag}: there is no column {name!r}", suggestion(name, known, "columns"))
    return column


def parse_terms(items: Iterable[str], find: Find, known: Sequence[str], flag: str) -> tuple[Term, ...]:
    """The terms in a list option, whose items may hold commas. `find` gives the column that a name means."""
    terms: list[Term] = []
    for text in (part for item in items for part in split_list(item, find)):
        if find(text) is not None or not _HAS_SYNTAX.search(text):
            terms.append(column_term(find_column(text, find, known, flag)))
        else:
            reader = _Reader(text, find, known, flag)
            terms += reader.terms(reader.root)
    return _distinct(terms)


def parse_factor(text: str, find: Find, known: Sequence[str], flag: str) -> Factor:
    """A treatment or outcome: one value a row, so arithmetic needs no I()."""
    if find(text) is not None or not (_HAS_SYNTAX.search(text) or " - " in text or "/" in text):
        return column_factor(find_column(text, find, known, flag))
    reader = _Reader(text, find, known, flag)
    root = reader.root
    if isinstance(root, Chain) and ":" in root.operators:
        root = replace(root, operators=("*",) * len(root.operators))
    return reader.single(root)


def parse_outcome(text: str, find: Find, known: Sequence[str], flag: str) -> Factor:
    """A factor; or `ratio(a, b)`, the total of one over the total of another."""
    if find(text) is None and re.match(r"\s*ratio\s*\(", text):
        reader = _Reader(text, find, known, flag, is_formula=False)
        match reader.root:
            case Call("ratio", (above, below), ()):
                numerator, denominator = reader.single(above), reader.single(below)
                return replace(numerator, label=f"ratio({numerator.label}, {denominator.label})", per=denominator)
        fix = "write the whole outcome as ratio(clicks, sessions), with any arithmetic inside the brackets"
        raise reader.source.error(reader.root.span, "ratio() takes a numerator and a denominator", fix)
    return parse_factor(text, find, known, flag)


def parse_condition(text: str, find: Find, known: Sequence[str], flag: str) -> Factor:
    """A test of each row, such as `age >= 18 and region in ("a", "b")`. `data.filters` applies it."""
    text = text.strip()
    if not text:
        raise InputError(f"{flag} is empty", "write a condition, as in 'age >= 18'")
    if (column := find(text)) is not None:
        return column_factor(column)
    reader = _Reader(text, find, known, flag, is_formula=False)
    expression = reader.expression(reader.root, _CONDITION_FUNCTIONS)
    check_condition(expression.root, reader.source)
    return Factor(expression, label=text)


def parse_formula(text: str, find: Find, known: Sequence[str]) -> tuple[Factor, tuple[Term, ...]]:
    """The outcome and the terms of `Y ~ T + W`."""
    left, tilde, right = text.partition("~")
    if not (tilde and left.strip() and right.strip()):
        raise InputError(f"--formula {text!r} needs an outcome, a '~' and terms", "write it as 'Y ~ T + W'")
    reader = _Reader(right.strip(), find, known, "--formula")
    return parse_outcome(left.strip(), find, known, "--formula"), _distinct(reader.terms(reader.root))


def logged(label: str) -> str | None:
    """What `label` is the natural log of, if it is one."""
    found = re.fullmatch(r"(?:np\.)?log\((.+)\)", label.strip())
    if found is None:
        return None
    depth = 0
    for letter in found[1]:
        depth += (letter == "(") - (letter == ")")
        if depth < 0:  # log(a) - log(b)
            return None
    return found[1].strip("`")


def as_product(factor: Factor) -> tuple[Factor, ...]:
    """The factors that multiply to this one: `a*b**2` is a, b, b."""
    node, source = factor.expression.root, factor.expression.source
    parts: Sequence[Node] = ()
    if isinstance(node, Chain) and not factor.category and not factor.spline:
        last = node.operands[-1]
        if set(node.operators) == {"*"}:
            parts = node.operands
        elif node.operators == ("**",) and isinstance(last, Number) and last.value in range(2, _MAX_EXPANDED_POWER + 1):
            parts = node.operands[:1] * int(last.value)
    pieces = [Factor(Expression(part, source), label=_label(part, source)) for part in parts]
    if not pieces or not all(piece.columns for piece in pieces):
        return (factor,)
    product = tuple(itertools.islice((one for piece in pieces for one in as_product(piece)), _MAX_EXPANDED_POWER + 1))
    return product if len(product) <= _MAX_EXPANDED_POWER else (factor,)


def _label(node: Node, source: SourceText) -> str:
    return node.name if isinstance(node, Name) else source.text[slice(*node.span)]


def _interaction(one: Term, other: Term) -> Term:
    """In formula algebra a:a is a, so a part that both have counts once."""
    parts = _distinct([*(one.parts or [one]), *(other.parts or [other])])
    if len(parts) == 1:
        return one
    factors = tuple(factor for part in parts for factor in part.factors)
    return Term(factors, ":".join(part.label for part in parts), parts=parts)


def _distinct(terms: Iterable[Term]) -> tuple[Term, ...]:
    first: dict[object, Term] = {}
    for term in terms:
        first.setdefault(term.key, term)
    return tuple(first.values())


def _with_names_quoted(text: str, find: Find) -> str:
    """Put backticks round whole terms that are column names, so that `T + base score` needs none."""
    pieces, depth = re.split(r"(\s*[+:*]\s*)", text), 0
    for index, piece in enumerate(pieces):
        if depth == 0 and index % 2 == 0 and piece and find(piece) is not None:
            pieces[index] = quoted_name(piece)
        else:
            depth += piece.count("(") - piece.count(")")
    return "".join(pieces)


class _Reader:
    def __init__(self, text: str, find: Find, known: Sequence[str], flag: str, *, is_formula: bool = True) -> None:
        self.find, self.known = find, known
        expression = parse(_with_names_quoted(text, find) if is_formula and "`" not in text else text, Place(flag))
        self.root, self.source = expression.root, expression.source

    def terms(self, node: Node) -> list[Term]:
        """Formula algebra: `+` lists terms, `:` multiplies them, and `a*b` is `a + b + a:b`."""
        if node == Number(1):
            return []
        operators = set(node.operators) if isinstance(node, Chain) else set()
        if operators == {"+"}:
            return [term for operand in node.children for term in self.terms(operand)]
        if operators in ({":"}, {"*"}):
            terms = self.terms(node.children[0])
            for more in map(self.terms, node.children[1:]):
                crossed = self.crossed(terms, more, node)
                terms = [*terms, *more, *crossed] if operators == {"*"} else crossed
            return terms
        if operators == {"**"} and node.children[1] in (Number(2), Number(3)):
            terms = singles = self.terms(node.children[0])
            for _ in range(2 if node.children[1] == Number(3) else 1):
                terms = list(_distinct([*terms, *self.crossed(terms, singles, node)]))
            if len(singles) > 1:
                return terms
        if operators & {"-", "*", "/", "%", "**"} or isinstance(node, Number | Unary):
            text = self.source.text[slice(*node.span)]
            if isinstance(node, Number) or Number(1) in node.children[-1:]:
                raise self.source.error(node.span, "every model has an intercept", "remove the 0 or the -1")
            raise self.source.error(node.span, f"in a formula, {text} is not arithmetic", f"write I({text})")
        factor = self.factor(node)
        product = as_product(factor)
        return [Term(product, factor.label, arithmetic=len(product) > 1)]

    def crossed(self, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        if len(left) * len(right) > MAX_TERMS:
            raise self.source.error(node.span, f"this makes more than {MAX_TERMS:,} terms", "cross fewer columns")
        return list(itertools.starmap(_interaction, itertools.product(left, right)))

    def single(self, node: Node) -> Factor:
        factor = self.factor(node)
        if factor.spline:
            raise self.source.error(node.span, "bs() makes several columns, and one is needed here", "name the column")
        return factor

    def factor(self, node: Node) -> Factor:
        label = _label(node, self.source)
        if not (isinstance(node, Call) and node.function in _CODINGS):
            return Factor(self.expression(node), label=label)
        signature = _CODINGS[node.function]
        blanked = replace(
            node,
            arguments=tuple(Number(0, span=one.span) for one in node.arguments),
            keywords=tuple((name, Number(0, span=one.span)) for name, one in node.keywords),
        )
        check_calls(Expression(blanked, self.source), _CODINGS)
        arguments = bound(node, signature)
        inner = self.expression(arguments["column"])
        if node.function == "C":
            return Factor(inner, category=True, label=label)
        degree = self.whole_number(arguments.get("degree", Number(3)), "degree", 1, 5)
        return Factor(
            inner, spline=(self.whole_number(arguments["df"], "df", degree, MAX_SPLINE_DF), degree), label=label
        )

    def whole_number(self, node: Node, name: str, low: int, high: int) -> int:
        if not (isinstance(node, Number) and node.value in range(low, high + 1)):
            raise self.source.error(node.span, f"{name} is out of range", f"give a whole number from {low} to {high}")
        return int(node.value)

    def expression(self, node: Node, functions: Mapping[str, Signature] = _FUNCTIONS) -> Expression:
        expression = Expression(self.resolved(node), self.source)
        check_calls(expression, functions)
        if not expression.names:
            raise self.source.error(node.span, "this term uses no column", "write a column's name without quotes")
        return expression

    def instead_of(self, name: str) -> str:
        """The fix for a name that is not a column."""
        columns = suggestion(name, self.known, "columns")
        if not any(operator in EQUALITIES and right == Name(name) for operator, _, right in comparisons(self.root)):
            return columns
        if name.casefold() in ("na", "nan", "np.nan", "none", "null"):
            return f'test for a missing value with missing(column), or write a label in quotes: "{name}"'
        return f'if it is a label, put it in quotes: "{name}"; otherwise, {columns}'

    def resolved(self, node: Node) -> Node:
        """`node` with exact column names, and without the wrappers that only statsmodels needs: I(), Q(), np."""
        match node:
            case Name(name) if name in _TRUTHS and self.find(name) is None:
                return Number(_TRUTHS[name], span=node.span)
            case Name(name) | Call("Q", (Text(name),), ()):
                column = self.find(name)
                if column is None:
                    raise self.source.error(node.span, f"there is no column {name!r}", self.instead_of(name))
                return Name(column, span=node.span)
            case Call("I", (inner,), ()):
                return self.resolved(inner)
            case Call("in", arguments):
                return replace(node, arguments=with_dates([*map(self.resolved, arguments)], self.source))
            case Chain((operator, *_), operands) if operator in COMPARISONS:
                return replace(node, operands=with_dates([*map(self.resolved, operands)], self.source))
            case Call(function, arguments, keywords):
                if function in _CODINGS:
                    raise self.source.error(
                        node.span, f"{function}() cannot be part of a calculation", "put it outermost"
                    )
                named = tuple((name, self.resolved(value)) for name, value in keywords)
                return Call(function.removeprefix("np."), tuple(map(self.resolved, arguments)), named, span=node.span)
            case Chain():
                return replace(node, operands=tuple(map(self.resolved, node.operands)))
            case Unary():
                return replace(node, operand=self.resolved(node.operand))
        return node
