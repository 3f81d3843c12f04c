"""Risks in words and tables."""

import re
from collections.abc import Callable, Iterator

from causalcli.designs.survival import RESTRICTED_MEAN
from causalcli.designs.survival.curves import FollowUp
from causalcli.render.blocks import Block, Paragraph, TextTable
from causalcli.render.pages.answer import average_effect
from causalcli.render.pages.figures import Written, coordinate_text, figure_format
from causalcli.render.pages.phrases import arm_name, by_name, chance_of, treatment_name, under_arm
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import listed

_UNIT = re.compile(r"(?:\w*_)?(minute|hour|day|week|month|year)s?")
_UNIT_IN_LABEL = re.compile(r"\b(minute|hour|day|week|month|year)s\b")


def event_name(result: EstimateResult) -> str:
    return result.named(result.columns["event"][0])


def horizon_of(effect: Effect) -> float:
    return float(dict(effect.coordinates)["at"])


def by_horizon(result: EstimateResult, at: float) -> str:
    """In the column's own unit, if its name ends with one or its label holds one."""
    if unit := _UNIT_IN_LABEL.search(result.labels.get(result.outcome, "").lower()) or _UNIT.fullmatch(
        result.outcome.lower()
    ):
        return f"within {coordinate_text(at)} {unit[1]}{'' if at == 1 else 's'}"
    return f"up to time {coordinate_text(at)}"


def statement(result: EstimateResult, effect: Effect, written: Written) -> str:
    risk = f"{chance_of(result, result.columns['event'][0])} {by_horizon(result, horizon_of(effect))}"
    return average_effect(result, effect, written, causal=bool(result.adjust or result.adjustment_valid), of=risk)


def details(result: EstimateResult) -> Iterator[Block]:
    yield from _event_free_time(result)
    conditions = {one.kind: one.condition for one in result.records["endings"]}
    text = f"The event is {conditions['event']}"
    if "competing" in conditions:
        text += f", and {conditions['competing']} rules it out"
    text += ". Every other row is censored at its time."
    if "competing" in conditions:
        text += (
            " The risks are cumulative incidences, and the restricted mean is the time free of both events. "
            "For the effect on the competing event, which can lower these risks by coming sooner, swap the two."
        )
    yield Paragraph(text)
    yield follow_up_table(result)


def _event_free_time(result: EstimateResult) -> Iterator[Block]:
    effects = [one for one in result.series[RESTRICTED_MEAN] if one.method == result.answer]
    last = [one for one in effects if horizon_of(one) == horizon_of(effects[-1])]
    if len(last) == 1 and last[0].arm_means and not result.is_rejected(last[0]):
        written, events = (
            figure_format(last),
            listed([event_name(result), *map(result.named, result.columns["competing"])], "or"),
        )
        means = listed(f"{written(mean)} {under_arm(result, arm, 'if')}" for arm, mean in last[0].arm_means.items())
        until = by_horizon(result, horizon_of(last[0]))
        yield Paragraph(f"The mean time spent without {events} {until} (the restricted mean) is {means}.")


def follow_up_table(result: EstimateResult) -> TextTable:
    counts: tuple[FollowUp, ...] = result.records["follow_up"]
    labels: list[tuple[str, Callable[[FollowUp], str]]] = (
        [(by_name(result), lambda one: str(one.group))] if result.by else []
    )
    labels += [
        ("at", lambda one: coordinate_text(one.at)),
        (treatment_name(result), lambda one: arm_name(result, one.arm)),
    ]
    names = [
        name for name in ("rows", "events", "competing", "censored", "event_free") if vars(counts[0])[name] is not None
    ]
    return TextTable(
        [*(title for title, _ in labels), *(name.replace("_", "-") for name in names)],
        [[*(read(one) for _, read in labels), *(f"{vars(one)[name]:,}" for name in names)] for one in counts],
        "l" * len(labels) + "r" * len(names),
    )
