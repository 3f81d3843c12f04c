"""What a page and a report say of a difference-in-differences."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from causalcli.render.blocks import Paragraph
from causalcli.render.pages.estimate import adds_to_answer
from causalcli.results.estimate import EstimateResult
from causalcli.words import counted

if TYPE_CHECKING:
    from causalcli.render.report_parts import Picture


def who_is_compared(result: EstimateResult) -> Iterator[Paragraph]:
    effects = [effect for effect in result.estimates if "testable_periods" in effect.details]
    if not effects:
        return
    units, controls = effects[0].details["units"], effects[0].details["controls"]
    who = "units that are never treated" if controls == "never" else "units that are not yet treated, or never are"
    text = f"The controls are {who}."
    if has_event_study(result):
        text += " Event time -1, the last period before a unit starts, is the base."
    if all(effect.details["units"] == units for effect in effects) and not result.by:
        never = f"{units['never_treated']:,}" if units["never_treated"] else "none"
        text = f"The treatment starts in {counted(units['treated'], 'unit')}, and never does in {never}. {text}"
    if any(math.isnan(one.se) for name in ("event_study", "cohorts") for one in result.series.get(name, ())):
        text += " An effect that rests on a single unit or cluster has no standard error, since none can be estimated."
    yield Paragraph(text, "quiet")


def has_event_study(result: EstimateResult) -> bool:
    """With two periods there is only the overall effect."""
    return adds_to_answer(result, result.series.get("event_study", ()))


def event_study_picture(result: EstimateResult) -> "Picture":
    from causalcli.designs.panel.pictures import MOST_PLOTS, event_studies, event_study_figure, event_study_notes
    from causalcli.render.report_parts import Picture

    sentences = [
        "Each point is the gap between the treated and their controls, less the gap just before the start.",
        "If trends are parallel, those on the left lie near zero.",
        *event_study_notes(result),
    ]
    if len(event_studies(result)) > MOST_PLOTS:
        sentences.append(f"These are the first {MOST_PLOTS}; the table has them all.")
    title = "The effect by time since the start"
    return Picture(partial(event_study_figure, result), title, " ".join(sentences), natural=True)
