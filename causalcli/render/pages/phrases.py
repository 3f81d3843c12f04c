"""The treatment, its arms, the outcomes and the subgroups as English, with or without the spec's labels."""

import re

from causalcli.registry import design_named
from causalcli.results.estimate import Contrast, Effect, EstimateResult
from causalcli.words import bare

_IS_A_CHANCE = re.compile(r"\b(?:risk|rate|chance|probability|share|proportion)\b", re.IGNORECASE)


def has_label(result: EstimateResult, term: str) -> bool:
    return result.named(term) != term


def treatment_name(result: EstimateResult) -> str:
    return result.named(result.treatment)


def outcome_name(result: EstimateResult, several: str = "the outcome") -> str:
    return result.named(result.outcome) if len(result.outcomes) == 1 else several


def by_name(result: EstimateResult) -> str:
    return result.named(result.by or "")


def group_text(result: EstimateResult, group: str | None) -> str:
    """For a heading or a legend; empty for all the rows."""
    if group is None:
        return ""
    return f"{bare(by_name(result))}: {group}" if has_label(result, result.by or "") else f"{result.by} = {group}"


def where_text(result: EstimateResult, group: str | None, joint: str = " ") -> str:
    """For a sentence; empty for all the rows."""
    return "" if group is None else f"{joint}where {by_name(result)} is {group}"


def is_yes_or_no(result: EstimateResult) -> bool:
    """A label then names what the treated had, and the codes of the arms need not be said."""
    return result.treated_arm is not None and has_label(result, result.treatment)


def arm_name(result: EstimateResult, arm: str) -> str:
    """Where the treatment has been named already."""
    if not is_yes_or_no(result):
        return arm
    return "yes" if arm == result.treated_arm else "no"


def arm_text(result: EstimateResult, arm: str) -> str:
    """For a heading or a legend."""
    if has_label(result, result.treatment):
        return f"{bare(treatment_name(result))}: {arm_name(result, arm)}"
    return f"{result.treatment} = {arm}"


def under_arm(result: EstimateResult, arm: str, unlabelled: str = "with") -> str:
    """For a sentence: "with quitting smoking", "without quitting smoking" or "with price at 5"."""
    if is_yes_or_no(result):
        return f"{'with' if arm == result.treated_arm else 'without'} {treatment_name(result)}"
    if has_label(result, result.treatment):
        return f"with {treatment_name(result)} at {arm}"
    return f"{unlabelled} {_operand(result.treatment)} = {arm}"


def _operand(term: str) -> str:
    return f"({term})" if re.search(r"[<>=]", term) and not term.endswith(")") else term


def action(result: EstimateResult, contrast: Contrast) -> str:
    """What is done, as the subject of "raises" or "lowers"."""
    is_labelled = has_label(result, result.treatment)
    treatment = treatment_name(result) if is_labelled else _operand(result.treatment)
    if contrast is None:
        return f"one unit more of {treatment}"
    if is_yes_or_no(result):
        return treatment if contrast[0] == result.treated_arm else f"going without {treatment}"
    if is_labelled:
        return f"setting {treatment} to {contrast[0]} rather than {contrast[1]}"
    if contrast[0] == result.treated_arm and design_named(result.design).treatment_starts:
        return f"the treatment ({result.treatment})"
    return f"{treatment} = {contrast[0]} rather than {contrast[1]}"


def chance_word(result: EstimateResult) -> str:
    return design_named(result.design).chance_word


def chance_of(result: EstimateResult, event: str) -> str:
    """The mean of a 0/1 column or a condition, such as "the chance of approval"."""
    word, name = chance_word(result), result.named(event)
    if name != event:
        return name if _IS_A_CHANCE.search(name) else f"the {word} of {name}"
    that = "at which" if word == "rate" else "that"
    if re.search("[<>=]", event):
        return f"the {word} {that} {event}"
    if event in result.events or word != "risk":
        return f"the {word} {that} {event} is {result.events.get(event, 1)}"
    return f"the risk of {event}"


def subjects(result: EstimateResult) -> list[str]:
    """What the treatment is said to affect: each outcome, or the event that ends a time."""
    return [
        result.named(one.outcome) if one.risk_of in (None, one.outcome) else chance_of(result, str(one.risk_of))
        for one in result.outcomes
    ]


def effect_axis(result: EstimateResult, effect: Effect) -> str:
    """What an effect is measured in, such as "difference in risk of death"."""
    scale = {"difference": "difference in", "odds-ratio": "odds ratio of"}.get(effect.scale, f"{effect.scale} of")
    risk_of = next(one.risk_of for one in result.outcomes if one.outcome == effect.outcome)
    what = result.named(effect.outcome)
    if risk_of is not None and effect.scale != "odds-ratio":
        what = chance_of(result, risk_of)
    return f"{scale} {what.removeprefix('the ')}{', per unit' if effect.contrast is None else ''}"


def method_title(result: EstimateResult, effect: Effect) -> str:
    method = design_named(effect.design).method(effect.method)
    if method is None:
        return effect.method
    if method.unadjusted_title and not result.adjust and not result.fixed_effects:
        return method.unadjusted_title
    return method.title or method.summary
