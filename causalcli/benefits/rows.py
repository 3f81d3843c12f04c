"""Effects beside the rows that they are for: the data's own, or new ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from causalcli.benefits.answer import Learned
from causalcli.benefits.contrast import RowEffects
from causalcli.benefits.modifiers import Modifiers, name_of
from causalcli.benefits.trees import meets_any
from causalcli.data.rows import Values, factor_values
from causalcli.errors import InputError
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Column, Floats, Integers, Labels, Mask, is_missing
from causalcli.numerics.groups import Groups, key_labels
from causalcli.numerics.least_squares import factored, gram, with_intercept
from causalcli.results.base import Notice
from causalcli.words import counted

ADDED = ("effect", "ci_low", "ci_high", "effect_note")

_FAR = 0.25  # of a variable's range
_ODD = 2  # times the greatest leverage in the data
_ABSENT = "an arm is absent among rows like this"
_RARE = "an arm is very rare among rows like this, so the effect is mostly extrapolated"


class Notes:
    """Why a row has no effect, or a doubtful one. The first reason that is given stands."""

    def __init__(self, rows: int) -> None:
        self.codes, self.texts = np.full(rows, -1), list[str]()

    def add(self, rows: Integers, text: str) -> None:
        rows = rows[self.codes[rows] < 0]
        if len(rows):
            self.codes[rows] = len(self.texts)
            self.texts.append(text)

    def labels(self, rare: Integers, absent: Integers) -> Labels:
        codes = self.codes.copy()
        codes[rare], codes[absent] = len(self.texts), len(self.texts) + 1
        return Labels(codes, (*self.texts, _RARE, _ABSENT))


@dataclass(frozen=True, eq=False)
class Scored:
    """One contrast's figures for every row of a table."""

    figures: Floats  # (3, rows)
    notes: Labels


def own_rows(learned: Learned, rows: int) -> list[Scored]:
    """For all `rows` that were read. A row that stands for several has the effect of one of them."""
    positions, notes = learned.effects[0].fit.overall.sample.positions, Notes(rows)
    notes.add(np.setdiff1d(np.arange(rows), positions), "not used in the analysis")
    return [_spread(one, one.own(), learned.modifiers.raw, positions, notes) for one in learned.effects]


def new_rows(learned: Learned, columns: Mapping[str, Column], rows: int) -> list[Scored]:
    modifiers, notes = learned.modifiers, Notes(rows)
    for name, column in columns.items():
        notes.add(np.flatnonzero(is_missing(column)), f"{name} is missing")
    places = np.flatnonzero(notes.codes < 0)
    if not len(places):
        return [_spread(one, np.empty((3, 0)), modifiers.raw[:, :0], places, notes) for one in learned.effects]
    complete = {name: column[places] for name, column in columns.items()}
    values = {factor: factor_values(factor, complete, places, whole=False) for factor in modifiers.places}
    for factor, own in values.items():
        notes.add(places[_has_new_label(modifiers, factor, own)], f"no row of the data has this {name_of(factor)}")
    raw = modifiers.raw_of(values)
    low, high = modifiers.raw.min(axis=1, keepdims=True), modifiers.raw.max(axis=1, keepdims=True)
    beyond, names = np.maximum(low - raw, raw - high), [name_of(one.factor) for one in modifiers.variables]
    for name, far in zip(names, beyond > _FAR * (high - low), strict=True):
        notes.add(places[far], f"{name} is far outside the range of the data")
    raw = raw.clip(low, high)
    notes.add(places[_is_odd(modifiers, raw)], "no row of the data has values like these together")
    kept = notes.codes[places] < 0
    for name, outside in zip(names, beyond > 0, strict=True):
        notes.add(places[outside], f"{name} is outside the range of the data, so this is the effect at its edge")
    return [_spread(one, one.at(raw[:, kept]), raw[:, kept], places[kept], notes) for one in learned.effects]


def _has_new_label(modifiers: Modifiers, factor: Factor, values: Values) -> Mask:
    if isinstance(values, Groups) != (factor in modifiers.levels):
        kinds = ("labels", "numbers") if isinstance(values, Groups) else ("numbers", "labels")
        cause = f"{name_of(factor)} holds {kinds[0]} in the rows to predict, but {kinds[1]} in the data"
        raise InputError(cause, "write it the same way in both")
    if not isinstance(values, Groups):
        return np.zeros(len(values), dtype=bool)
    known = set(modifiers.levels[factor])
    return np.array([label not in known for label in key_labels(values.keys)])[values.codes]


def _is_odd(modifiers: Modifiers, raw: Floats) -> Mask:
    """Far from the data by Mahalanobis distance. Labels are left out, since a rare one would hide any distance."""
    numbers = [variable.level is None for variable in modifiers.variables]
    own, new = (with_intercept(modifiers.standardiser(one)[numbers]) for one in (modifiers.raw, raw))
    spread = factored(gram(own))
    return np.asarray(spread.leverage(new) > _ODD * spread.leverage(own).max())


def _spread(effects: RowEffects, figures: Floats, raw: Floats, places: Integers, notes: Notes) -> Scored:
    whole = np.full((3, len(notes.codes)), np.nan)
    whole[:, places] = figures
    return Scored(whole, notes.labels(places[meets_any(effects.fit.rare, raw)], places[np.isnan(figures[0])]))


def prediction_notices(scored: list[Scored]) -> Iterator[Notice]:
    for one in scored:
        blank = np.isnan(one.figures[0])
        for rows, fate in ((blank, "no effect is given"), (~blank & (one.notes.codes >= 0), "the effect is marked")):
            if rows.any():
                commonest, reasons = np.bincount(one.notes.codes[rows]).argmax(), np.unique(one.notes.codes[rows])
                reason = f"{'the commonest reason is that ' if len(reasons) > 1 else ''}{one.notes.levels[commonest]}"
                which = f"{rows.sum():,} of the {counted(len(rows), 'row')} to predict"
                yield Notice("unlike-rows", f"{fate} for {which}: {reason}. See effect_note.", threat=False)
