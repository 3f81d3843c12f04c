"""The terms that a learned function may use. Each is text in the spec's language, and is evaluated as that text."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, islice, product

import numpy as np

from causalcli.errors import Place
from causalcli.expressions.evaluate import Evaluator
from causalcli.expressions.parser import parse, quoted_name
from causalcli.expressions.values import Column, Floats, Labels, value_label

FEW_VALUES = 10
_KNOTS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MAX_PRODUCTS = 300


@dataclass(frozen=True)
class Term:
    text: str  # safe to multiply by a coefficient
    parents: tuple[str, ...]
    required: bool = False

    def values(self, columns: Mapping[str, Column]) -> Floats:
        return np.asarray(Evaluator(parse(self.text, Place("a learned term")), columns).run())


def written(value: float, precision: float) -> str:
    """With no more digits than it takes to be within `precision`."""
    return value_label(round(float(value), -math.floor(math.log10(precision))) + 0.0)


def significant(value: float) -> str:
    return value_label(float(f"{value:.4g}"))


def plus(first: str, second: str) -> str:
    if "0" in (first, second):
        return second if first == "0" else first
    return f"{first} - {second[1:]}" if second.startswith("-") else f"{first} + {second}"


def quoted_label(label: str) -> str:
    return f"'{label}'" if '"' in label else f'"{label}"'


def straight_terms(parents: Mapping[str, Column]) -> list[Term]:
    """Each number as it is, and a test for each label but the commonest."""
    terms = []
    for name, column in parents.items():
        if isinstance(column, Labels):
            commonest = np.bincount(column.codes).argmax() if len(column.levels) > 1 else None
            tests = (quoted_label(level) for code, level in enumerate(column.levels) if code != commonest)
            terms += [Term(f"({quoted_name(name)} == {label})", (name,), required=True) for label in tests]
        else:
            terms.append(Term(_centred(name, column, beyond=20), (name,)))
    return terms


def further_terms(parents: Mapping[str, Column], *, squares: bool) -> list[Term]:
    """Curves in each parent and products of two. The first parent's products are never left out."""
    curves = [
        Term(text, (name,))
        for name, column in parents.items()
        if not isinstance(column, Labels)
        for text in _curves(name, column, squares)
    ]
    by_parent = [straight_terms({name: column}) for name, column in parents.items()]
    pairs = (pair for first, second in combinations(by_parent, 2) for pair in product(first, second))
    return curves + [Term(f"{a.text}*{b.text}", a.parents + b.parents) for a, b in islice(pairs, _MAX_PRODUCTS)]


def _centred(name: str, values: Floats, beyond: float) -> str:
    spread, mean = values.std(), values.mean()
    if (len(np.unique(values[:1000])) <= 2 and abs(mean) <= 2) or not 0 < beyond * spread < abs(mean):
        return quoted_name(name)
    return f"({plus(quoted_name(name), written(-mean, spread))})"


def _curves(name: str, values: Floats, squares: bool) -> Iterator[str]:
    distinct, variable = np.unique(values), quoted_name(name)
    if len(distinct) <= 2:
        return
    if squares:
        yield f"{_centred(name, values, beyond=2)}**2"
    if len(distinct) <= FEW_VALUES:
        yield from (f"({variable} == {value_label(value)})" for value in distinct)
        return
    # Simulated values may fall below any that were observed, where a bare logarithm would be undefined.
    if distinct[0] > 0:
        yield f"log(max({variable}, {float(f'{distinct[0] / 2:.1g}')!r}))"
    elif distinct[0] == 0:
        yield f"log1p(max({variable}, 0))"
    quantiles = np.quantile(values, _KNOTS)
    precision = (quantiles[-3] - quantiles[2] or values.std()) / 20
    for knot in dict.fromkeys(written(-one, precision) for one in quantiles if distinct[0] < one < distinct[-1]):
        yield f"max({plus(variable, knot)}, 0)"
