"""A column or a term in the words of the spec's `labels`. Formulas and commands keep the columns' own names."""

import re
from collections.abc import Mapping
from functools import lru_cache

from causalcli.errors import InputError, Place
from causalcli.expressions.parser import parse
from causalcli.expressions.syntax import Call, Chain, Name, Node, Number, Text, walk
from causalcli.words import bare

_LEVEL = re.compile(r"(?P<term>.+?)\[(?P<level>.*)\]", re.DOTALL)  # one column of a category: region[north]
_WRAPPERS = ("C", "I", "bs")
_POWERS = {Number(2): "{} squared", Number(3): "{} cubed"}
_COMPARISONS = {
    ">": "above",
    "<": "below",
    ">=": "of at least",
    "<=": "of at most",
    "==": "equal to",
    "!=": "other than",
}


def named(term: str, labels: Mapping[str, str]) -> str:
    """`log(wage)` is "log hourly pay" if `wage` is "hourly pay". A term with no label in it stays as it is."""
    if not labels or term in labels:
        return labels.get(term, term)
    root = _tree(term)
    if root is None:
        level = _LEVEL.fullmatch(term)
        if level and (category := named(level["term"], labels)) != level["term"]:
            return f"{category}: {level['level']}"
        return term
    by_node: dict[Node | None, str] = {_tree(name): label for name, label in labels.items()}
    by_node |= {Name(name): label for name, label in labels.items()}
    return _in_words(root, term, by_node) if any(node in by_node for node in walk(root)) else term


@lru_cache(maxsize=4096)
def _tree(term: str) -> Node | None:
    try:
        return parse(term, Place("labels")).root
    except InputError:  # a column's name need not be an expression
        return None


def _in_words(node: Node, term: str, labels: Mapping[Node | None, str]) -> str:
    def words(part: Node) -> str:
        return _in_words(part, term, labels)

    if node in labels:
        return labels[node]
    match node:
        case Name(name):
            return name
        case Call("Q", (Text(name),)):
            return words(Name(name))
        case Call(function, (inner, *_)) if function in _WRAPPERS:
            return words(inner)
        case Call("log" | "np.log", (Name() as inner,)):
            return f"log {bare(words(inner))}"
        case Call("sqrt" | "np.sqrt", (Name() as inner,)):
            return f"the square root of {words(inner)}"
        case Call("ratio", (above, below)):
            return f"the ratio of {words(above)} to {words(below)}"
        case Chain(("**",), (Name() as base, Number() as power)) if power in _POWERS:
            return _POWERS[power].format(words(base))
        case Chain((operator,), (Name() as left, Number() | Text() as right)) if operator in _COMPARISONS:
            return f"{words(left)} {_COMPARISONS[operator]} {term[slice(*right.span)]}"
        case Chain(operators, operands) if set(operators) == {":"}:
            return " × ".join(map(words, operands))
    # Any other arithmetic keeps its shape.
    pieces, position = [], node.span[0]
    for child in sorted(node.children, key=lambda one: one.span):
        pieces += [term[position : child.span[0]], words(child)]
        position = child.span[1]
    return "".join([*pieces, term[position : node.span[1]]])
