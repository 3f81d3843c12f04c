"""What a page says of a discontinuity."""

from collections import Counter
from collections.abc import Iterator

from causalcli.designs.discontinuity import RUNNING
from causalcli.designs.discontinuity.roles import cutoff_text
from causalcli.render.blocks import Block, Heading, Paragraph
from causalcli.render.pages.answer import average_effect
from causalcli.render.pages.estimate import Readers, keyed_table
from causalcli.render.pages.figures import Written, figure_formats
from causalcli.render.pages.phrases import has_label, outcome_name, treatment_name, where_text
from causalcli.results.estimate import Coefficient, Effect, EstimateResult
from causalcli.words import bare, number


def running_name(result: EstimateResult) -> str:
    return result.named(result.columns[RUNNING][0])


def _place(result: EstimateResult, effect: Effect) -> str:
    cutoff = cutoff_text(effect.details["cutoff"])
    if has_label(result, result.columns[RUNNING][0]):
        return f"the cutoff of {cutoff} in {running_name(result)}"
    return f"{result.columns[RUNNING][0]} = {cutoff}"


def statement(result: EstimateResult, effect: Effect, written: Written) -> str:
    crossing = f"{result.columns[RUNNING][0]} >= {cutoff_text(effect.details['cutoff'])}"
    is_unnamed = result.treatment == crossing and crossing not in result.labels and effect.contrast == ("1", "0")
    start = f"At {_place(result, effect)}{where_text(result, effect.group, ', ')}"
    return average_effect(
        result, effect, written, start=start, doing="crossing the cutoff from below" if is_unnamed else ""
    )


def assumption(result: EstimateResult, effect: Effect) -> str:
    whose = "rows at the cutoff"
    if not all(one.details["sharp"] for one in result.quoted):
        whose = f"rows whose {bare(treatment_name(result))} is changed by the cutoff"
    return f"This is the effect on {whose}, provided that nothing else changes there and rows cannot choose a side."


def rows_tile(result: EstimateResult) -> tuple[str, str, str]:
    """Each outcome has a bandwidth of its own, so several give a range."""
    inside: Counter[str] = Counter()
    for effect in result.quoted:
        inside[effect.outcome] += sum(effect.details["rows_in_bandwidth"].values())
    ends = dict.fromkeys(f"{count:,}" for count in (min(inside.values()), max(inside.values())))
    return "rows in the bandwidth", " to ".join(ends), f"of {result.rows.read:,} read"


def details(result: EstimateResult) -> Iterator[Block]:
    effects, written = result.quoted, figure_formats(result)
    fuzzy = [effect for effect in effects if not effect.details["sharp"]]
    kind = "Sharp" if not fuzzy else "Fuzzy" if len(fuzzy) == len(effects) else "Sharp and fuzzy"
    sides = {effect.details["treated_side"] for effect in effects}
    treated = f", treated {sides.pop()}" if len(sides) == 1 and not fuzzy and effects[0].contrast == ("1", "0") else ""
    yield Heading(f"{kind} discontinuity at {_place(result, effects[0])}{treated}")
    figures: Readers = {
        "conventional": lambda one: written[one.outcome](one.details["conventional"]["estimate"]),
        "std. error": lambda one: written[one.outcome](one.details["conventional"]["se"]),
        "bandwidth": lambda one: number(one.details["bandwidth"]),
        "rows below": lambda one: f"{one.details['rows_in_bandwidth']['below']:,}",
        "rows above": lambda one: f"{one.details['rows_in_bandwidth']['above']:,}",
    }
    yield keyed_table(result, effects, figures)
    text = (
        "The conventional estimate is from two straight lines within the bandwidth. The answer takes off the bias "
        "that a bend in the trend gives them, and its error allows for that step."
    )
    if any(one.estimate * one.details["conventional"]["estimate"] < 0 for one in effects):
        text += " Here that changes the sign, so the lines in the picture jump the other way."
    yield Paragraph(text, "quiet")
    if not fuzzy:
        return
    yield Heading("Corrected jumps at the cutoff, with their standard errors")
    stages: Readers = {
        f"in {treatment_name(result)}": lambda one: _jump(one.first_stage),
        f"in {outcome_name(result)}": lambda one: _jump(one.reduced_form),
        "first-stage F": lambda one: number(one.effective_f, 3),
    }
    yield keyed_table(result, fuzzy, stages)
    if any(effect.se_misleads for effect in fuzzy):
        yield Paragraph(
            "With so weak a jump in the treatment, the correction is mostly noise. The estimate, which takes it off "
            "to first order, can then be far from the ratio of these jumps, and neither should be quoted."
        )
    if any(effect.interval_type for effect in fuzzy):
        yield Paragraph("The interval and p-value are Anderson and Rubin's, which hold at any strength.")


def _jump(found: tuple[Coefficient, ...] | None) -> str:
    return "".join(f"{number(one.estimate, 3)} ({number(one.se, 2)})" for one in found or ())
