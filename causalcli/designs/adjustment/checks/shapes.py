"""The pieces that a flexible model is built from: steps, bends and logarithms of one variable, and their products.

Each has the label that adds it to `--adjust`, so that advice can be pasted.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from causalcli.data.sample import Columns, Selection
from causalcli.expressions.values import Floats, value_label
from causalcli.numerics.bases import quantile_knots
from causalcli.numerics.groups import few_values

_STEPS = (0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99)
_BENDS = (0.03, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.97)
_COARSE_STEPS = (0.25, 0.5, 0.75)
_SKEWED = 2  # times as far from the median to the top as to the bottom


@dataclass(frozen=True, eq=False)
class Shape:
    source: str  # the variable, or the category that it is a level of
    label: str
    values: Floats  # (n,) of the variable
    function: Callable[[Floats], Floats] | None = None  # None is the variable as it is
    is_coarse: bool = True  # one of the few that are tried against every other shape
    has_cut: bool = False
    only_in_products: bool = False

    def at(self, rows: Selection) -> Floats:
        """Centred, and in units that keep products far from overflow."""
        column = self.values[rows] if self.function is None else self.function(self.values[rows])
        column = column - column.mean()
        return np.asarray(column / max(np.abs(column).max(), 1e-300))


@dataclass(frozen=True)
class Product:
    """Of one to three shapes."""

    shapes: tuple[Shape, ...]

    @classmethod
    def of(cls, *shapes: Shape) -> "Product":
        return cls(tuple(sorted(shapes, key=lambda shape: shape.label)))

    @property
    def is_sensible(self) -> bool:
        """A variable meets itself only as a power."""
        return all(
            a.source != b.source or (a is b and a.function is None and few_values(a.values[:200], 2) is None)
            for a, b in combinations(self.shapes, 2)
        )

    @property
    def complexity(self) -> int:
        return len(self.shapes) - 1 + sum(shape.has_cut for shape in self.shapes)

    @property
    def label(self) -> str:
        powers = Counter(self.shapes).items()
        return ":".join(one.label if power == 1 else f"I({_operand(one.source)}**{power})" for one, power in powers)

    @property
    def with_margins(self) -> list["Product"]:
        """The products of some of its shapes, and last itself. Together they do not depend on centring."""
        sizes = range(1, len(self.shapes) + 1)
        return list(dict.fromkeys(Product(some) for size in sizes for some in combinations(self.shapes, size)))

    def column(self, of_shape: Callable[[Shape], Floats]) -> Floats:
        return np.asarray(math.prod(map(of_shape, self.shapes)))


@dataclass(frozen=True, eq=False)
class Variable:
    name: str  # as it is typed inside a term
    values: Floats  # (n,)
    rows: Selection  # that its cuts are learned from

    @cached_property
    def line(self) -> Shape:
        return Shape(self.name, self.name if _is_name(self.name) else f"I({self.name})", self.values)

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.values[self.rows])

    def curves(self) -> Iterator[Shape]:
        distinct, seen = self.distinct, self.values[self.rows]
        if len(distinct) <= 2:
            return
        low, middle, high = np.quantile(seen, [0.01, 0.5, 0.99])
        is_skewed = high - middle > _SKEWED * (middle - low)
        if is_skewed and self.values.min() > 0:
            yield Shape(self.name, f"log({self.name})", self.values, np.log)
        elif is_skewed and self.values.min() == 0:
            yield Shape(self.name, f"log1p({self.name})", self.values, np.log1p)
        coarse = self._places(_COARSE_STEPS)
        for place in range(len(distinct) - 1) if len(distinct) <= len(_STEPS) else self._places(_STEPS):
            yield self._step(distinct[place], distinct[place + 1], place in coarse)
        for place in self._places(_BENDS):
            if place:
                yield from self._bends(distinct[place], (high - low) / 1000)

    def _places(self, shares: tuple[float, ...]) -> list[int]:
        """Among the distinct values, short of the last."""
        places = np.searchsorted(self.distinct, quantile_knots(self.values[self.rows], shares), "right") - 1
        return list(map(int, np.unique(np.minimum(places, len(self.distinct) - 2))))

    def _step(self, cut: float, following: float, is_coarse: bool) -> Shape:
        typed = _shortest(cut, following)
        label = f"I({_operand(self.name)} > {value_label(typed)})"
        return Shape(
            self.name, label, self.values, lambda values: (values > typed).astype(float), is_coarse, has_cut=True
        )

    def _bends(self, knot: float, leeway: float) -> Iterator[Shape]:
        typed = value_label(_shortest(knot, knot + leeway))
        bend = partial(Shape, self.name, values=self.values, is_coarse=False, has_cut=True)
        yield bend(f"I(max({self.name}, {typed}))", function=partial(np.maximum, knot))
        # Beside the variable itself, the two bends are one.
        yield bend(f"I(min({self.name}, {typed}))", function=partial(np.minimum, knot), only_in_products=True)


def level_shapes(covariates: Columns, variables: Mapping[str, Floats]) -> Iterator[Shape]:
    """The levels of the categories among the adjustment terms, commonest first, so that their names play no part."""
    numeric = {label for name in variables for label in (name, name.strip("`"), f"I({name})")}
    dummies: dict[str, list[Floats]] = {}
    for term, values in zip(covariates.terms, covariates.values, strict=True):
        if term not in numeric and ":" not in term and few_values(values, 2) is not None:
            dummies.setdefault(term, []).append(values)
    for term, levels in dummies.items():
        if len(levels) > 1:
            others = np.any([level > level.min() for level in levels], axis=0)
            levels += [1.0 - others] if not others.all() else []  # the reference level
        for level in sorted(levels, key=lambda one: (-np.count_nonzero(one > one.min()), int(one.argmax()))):
            yield Shape(term, term, level)


def _is_name(text: str) -> bool:
    return text.isidentifier() or (text.count("`") == 2 and text[0] == text[-1] == "`")


def _operand(text: str) -> str:
    return text if _is_name(text) else f"({text})"


def _shortest(low: float, high: float) -> float:
    """The number with fewest digits from `low` up to, but short of, `high`."""
    for digits in range(17):
        for near in (low, (low + high) / 2):
            rounded = float(f"{near:.{digits}e}")
            if low <= rounded < high:
                return rounded
    return float(low)
