"""What a page and a report say of a synthetic control."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from causalcli.render.blocks import Hint, Paragraph
from causalcli.render.pages.answer import average_effect
from causalcli.render.pages.figures import Written
from causalcli.render.pages.phrases import group_text, outcome_name, where_text
from causalcli.results.estimate import Effect, EstimateResult
from causalcli.words import bare, counted, listed, number, p_value

if TYPE_CHECKING:
    from causalcli.render.report_parts import Picture

_MOST_DONORS, _MOST_EFFECTS, _MOST_TREATED = 6, 6, 4
_SHOWN_WEIGHT, _SHOWN_WIDENING = 0.005, 1.005


def treated_name(result: EstimateResult, effect: Effect) -> str:
    units = effect.details["treated_units"]
    if len(units) > _MOST_TREATED:
        return f"the {len(units):,} treated units"
    return listed(_unit_name(result, unit) for unit in units)


def _unit_name(result: EstimateResult, unit: str) -> str:
    """A number alone would not read as a name."""
    return unit if any(map(str.isalpha, unit)) else f"{bare(result.named(result.columns['unit'][0]))} {unit}"


def statement(result: EstimateResult, effect: Effect, written: Written) -> str:
    start = f"In {treated_name(result, effect)}{where_text(result, effect.group, ', ')}, on average after the start"
    return average_effect(result, effect, written, start=start)


def assumption(result: EstimateResult) -> str:
    names = {treated_name(result, effect) for effect in result.quoted}
    treated = names.pop() if len(names) == 1 else "the treated"
    return (
        f"This is causal if, without the treatment, {treated} would have gone on following the donors' weighted "
        f"{bare(outcome_name(result, 'outcomes'))}, and the treatment did not reach the donors."
    )


def donors_and_placebos(result: EstimateResult) -> Iterator[Paragraph]:
    effects = [effect for effect in result.estimates if "donors" in effect.details]
    for effect in effects[:_MOST_EFFECTS]:
        outcome = result.named(effect.outcome) if len(result.outcomes) > 1 else ""
        which = ", ".join(filter(None, [effect.method, outcome, group_text(result, effect.group)]))
        yield Paragraph(f"{which}: {_donors(result, effect)} {_placebos(result, effect)}")
    if len(effects) > _MOST_EFFECTS:
        yield Hint("The other effects' donors are in --format json.")


def _donors(result: EstimateResult, effect: Effect) -> str:
    donors = effect.details["donors"]
    shares = (
        f"{_unit_name(result, unit)} ({weight:.0%})" for unit, weight in donors.items() if weight >= _SHOWN_WEIGHT
    )
    heavy = list(shares)[:_MOST_DONORS]
    rest = [f"{len(donors) - len(heavy):,} more"] if len(donors) > len(heavy) else []
    made_of = listed([*heavy, *rest], limit=_MOST_DONORS + 1) if heavy else f"{len(donors):,} small shares"
    return (
        f"of {counted(effect.details['units']['donors'], 'donor')}, the control is {made_of}. "
        f"Before the start it misses by {number(effect.details['pre_rmse'], 3)} (root mean square)."
    )


def _placebos(result: EstimateResult, effect: Effect) -> str:
    count, rank = effect.details["placebos"], effect.details["placebo_rank"]
    if not count:
        return "There are too few donors for placebos."
    widening, error = effect.details["error_widening"], "The standard error is the spread of the placebos' effects."
    if widening >= _SHOWN_WIDENING:
        error = f"That is a worse match than the placebos have, so the standard error is {widening:.2f} times theirs."
    ranks = "ranks" if len(effect.details["treated_units"]) == 1 else "rank"
    return (
        f"{error} By the gap after the start over the gap before, {treated_name(result, effect)} {ranks} {rank} of "
        f"{count + 1} with the placebos (p-value {p_value(effect.details['placebo_p_value'])})."
    )


def gap_picture(result: EstimateResult) -> "Picture":
    from causalcli.designs.panel.synthetic.pictures import gap_figure
    from causalcli.render.report_parts import Picture

    caption = (
        "On the left is what happened, beside a weighted average of untreated units, the donors. On the right is the "
        "gap between the two, among the placebos: the gaps found when donors are given the treatment instead. An "
        "effect stands out from those after the start, which is the dotted line."
    )
    return Picture(partial(gap_figure, result), "The treated and their synthetic control", caption, natural=True)
