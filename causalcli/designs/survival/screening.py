"""Times and events that are not what they are taken for."""

import re
from collections.abc import Iterator

import numpy as np

from causalcli.analysis.findings import Findings
from causalcli.analysis.prepared import Prepared
from causalcli.designs.adjustment import screening
from causalcli.designs.survival import SurvivalOptions
from causalcli.designs.survival.follow_up import COMPETING, endings_of
from causalcli.errors import InputError, NotEstimableError, RowError
from causalcli.expressions.syntax import Name
from causalcli.expressions.terms import Factor
from causalcli.expressions.values import Floats, value_label
from causalcli.options.converters import split_list
from causalcli.options.fields import flag
from causalcli.question.formulas import as_typed
from causalcli.question.question import Question
from causalcli.results.base import Notice
from causalcli.words import listed

# In CDISC's ADaM format, CNSR is 1 for a censored row. Columns called `cens` are found coded both ways.
_MARKS_CENSORING = re.compile(r"cnsr|(is|was)?[ _.]?censored", re.IGNORECASE)
_MAY_MARK_CENSORING = re.compile(r"cnsr|censor|(?<![a-z])cens(?![a-z])", re.IGNORECASE)


def screen(prepared: Prepared) -> None:
    sample, roles = prepared.sample, prepared.question.roles
    _check_parts(prepared.question)
    for option, factor in roles.design_columns.items():
        _check_coding(option, factor, np.asarray(sample.columns[option]))
    event, time = roles.design_columns["event"], roles.outcome
    last = prepared.question.settings.of(SurvivalOptions).at[-1]
    if not (np.asarray(sample.columns["event"]) * (sample.outcome <= last)).any():
        cause = f"no row has the event, {event.label}, by {value_label(last)}"
        raise NotEstimableError(cause, "check which value marks the event, or use a later --at")
    blank = [name for one in (time, event) for name in one.columns if prepared.encoding.tally.missing.get(name)]
    if blank and endings_of(sample).all():
        cause = f"every row with a value of {listed(blank)} had an event, so the blanks look like those who had none"
        raise InputError(cause, "give each such row the time at which it was last seen, and 0 as its event")
    if sample.binary_outcome:
        cause = f"with --event the outcome is the follow-up time, and {time.label} is only 0 or 1"
        raise InputError(cause, "give the column of times to -y")
    for row in np.flatnonzero(endings_of(sample) > COMPETING)[:1]:
        cause = f"both {event.label} and {roles.design_columns['competing'].label} are marked as ending this row"
        raise RowError(cause, "mark only the one that came first", int(sample.positions[row]))
    for row in np.flatnonzero(sample.outcome < 0)[:1]:
        cause = f"the follow-up time {time.label} is {sample.outcome[row]:g}, below zero"
        raise RowError(
            cause, "count time from the start of treatment; if it is a code, use --na", int(sample.positions[row])
        )
    if roles.adjust:
        screening.screen(prepared)


def _check_parts(question: Question) -> None:
    roles = question.roles
    if sum(len(split_list(text, roles.outcome.label.__eq__)) for text in question.analysis.outcome) > 1:
        raise InputError("--event goes with one follow-up time, and -y names several", "analyse each event on its own")
    if roles.design_columns.get("competing") == roles.design_columns["event"]:
        raise InputError("--event and --competing are the same", "name two different events")
    others = {*roles.conditioned_on, *roles.treatment.columns, *(roles.where.columns if roles.where else ())}
    for option, factor in roles.design_columns.items():
        if shared := [column for column in factor.columns if column in others]:
            cause = f"{listed(shared)} says how follow-up ended ({flag(option)}), so it can have no other part"
            raise InputError(cause, "leave it out of the treatment, --adjust, --by and --where")


def _check_coding(option: str, factor: Factor, values: Floats) -> None:
    name = as_typed(factor.label, (factor,))
    if _is_named(factor, _MARKS_CENSORING, whole=True):
        cause = f"{factor.label} is named for censoring, so 1 may mean that there was no event"
        raise InputError(cause, f"say which value is the event: {flag(option)} '{name} == 0', or '{name} == 1'")
    if ((values != 0) & (values != 1)).any():
        codes = [value_label(code) for code in np.unique(values)[:7]]
        cause = f"{flag(option)} must be 0 or 1, and {factor.label} has the values {listed(codes, limit=6)}"
        fix = f"say which is the event, as in {flag(option)} '{name} == {codes[-1]}'"
        raise InputError(cause, f"{fix}; --competing takes an event that rules it out" if len(codes) > 2 else fix)


def _is_named(factor: Factor, pattern: re.Pattern[str], *, whole: bool = False) -> bool:
    """Only a bare column: a comparison says which value is meant."""
    found = pattern.fullmatch(factor.label) if whole else pattern.search(factor.label)
    return isinstance(factor.expression.root, Name) and found is not None


def notices(findings: Findings) -> Iterator[Notice]:
    roles = findings.prepared.question.roles
    if roles.adjust:
        yield from screening.about_terms(findings)
    if _is_named(event := roles.design_columns["event"], _MAY_MARK_CENSORING):
        name = as_typed(event.label, (event,))
        message = f"{event.label} = 1 is taken as the event, though its name speaks of censoring."
        yield Notice("event-coding", f"{message} To settle it, write --event '{name} == 1' or '{name} == 0'.")
