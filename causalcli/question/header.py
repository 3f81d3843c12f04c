"""The names that a question may use: a file's columns, or a graph's variables."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from causalcli.errors import InputError
from causalcli.expressions.terms import (
    Factor,
    Find,
    Term,
    column_factor,
    combination_factor,
    find_column,
    parse_condition,
    parse_factor,
    parse_formula,
    parse_outcome,
    parse_terms,
)
from causalcli.options.converters import split_list
from causalcli.options.fields import Settings, flag
from causalcli.spec.model import Spec


@dataclass(frozen=True)
class Header:
    """The columns that there are, and how a name finds one."""

    columns: Sequence[str]
    find: Find
    index_columns: frozenset[str] = field(default=frozenset(), kw_only=True)  # they label the rows

    @contextmanager
    def reading(self, option: str) -> Iterator[None]:
        yield

    def factor(self, text: str, option: str) -> Factor:
        with self.reading(option):
            return parse_factor(text, self.find, self.columns, flag(option))

    def factors(self, items: Sequence[str], option: str) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(self.factor(text, option) for text in self.split(items)))

    def outcomes(self, items: Sequence[str]) -> tuple[Factor, ...]:
        with self.reading("outcome"):
            found = (parse_outcome(text, self.find, self.columns, flag("outcome")) for text in self.split(items))
            return tuple(dict.fromkeys(found))

    def terms(self, items: Sequence[str], option: str) -> tuple[Term, ...]:
        with self.reading(option):
            return parse_terms(items, self.find, self.columns, flag(option))

    def formula(self, text: str) -> tuple[Factor, tuple[Term, ...]]:
        with self.reading("formula"):
            return parse_formula(text, self.find, self.columns)

    def condition(self, text: str, option: str) -> Factor:
        with self.reading(option):
            return parse_condition(text, self.find, self.columns, flag(option))

    def column(self, name: str, option: str, *, category: bool = True) -> Factor:
        with self.reading(option):
            return column_factor(find_column(name, self.find, self.columns, flag(option)), category=category)

    def grouping(self, text: str, option: str) -> Factor:
        """A column as a category; or `a:b`, each combination of several."""
        if self.find(text) is not None or ":" not in text:
            return self.column(text, option)
        parts = re.findall(r"`[^`]*`|[^:]+", re.sub(r"\s*:\s*(?=`)|(?<=`)\s*:", ":", text))
        names = [part[1:-1] if part.startswith("`") else part.strip() for part in parts]
        if len(names) < 2:
            return self.column(text, option)
        return combination_factor([self.column(name, option).columns[0] for name in names])

    def split(self, items: Sequence[str]) -> list[str]:
        return [part for item in items for part in split_list(item, self.find)]


@dataclass(frozen=True)
class GraphHeader(Header):
    """For commands that read no data. A latent variable can be named, but is never a default."""

    settings: Settings

    @classmethod
    def of(cls, spec: Spec, settings: Settings) -> "GraphHeader":
        nodes = frozenset(spec.graph.nodes)

        def find(name: str) -> str | None:
            name = unicodedata.normalize("NFC", name)
            return name if name in nodes else None

        return cls(spec.graph.observed, find, settings)

    @contextmanager
    def reading(self, option: str) -> Iterator[None]:
        """Errors speak of the graph, and point into the spec if the option came from there."""
        try:
            yield
        except InputError as error:
            written = self.settings.written.get(option) if self.settings.given.get(option) is None else None
            cause = error.cause.replace("there is no column", "the graph has no variable", 1)
            fix = error.fix and error.fix.replace("the columns are", "its variables are", 1)
            raise InputError(cause, fix, written.place if written else error.place) from None
