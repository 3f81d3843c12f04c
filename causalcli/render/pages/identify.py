"""The page of `identify`: the answer, the verdict on a given set, and then the detail."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from causalcli.render.blocks import Block, Bullets, Code, Facts, Heading, Paragraph
from causalcli.results.graph import ROLES, Role
from causalcli.results.identify import AnalysisVerdict, Identification, Instrument
from causalcli.words import listed, plural

_SHOWN = 20
_LONGEST_LINE, _LONGEST_FLAGS = 78, 200
_ADVICE: dict[Role, str] = {
    "confounder": "on a back-door path, which must be blocked",
    "mediator": "carries the effect; never adjust",
    "collider": "adjusting opens a non-causal path",
    "instrument": "tied to the outcome only through the treatment",
    "predictor of the outcome only": "adjusting adds precision",
    "proxy of a confounder": "adjusting blocks no path",
    "descendant of the outcome": "never adjust",
    "descendant of a mediator": "never adjust",
    "descendant of a collider": "adjusting opens a non-causal path",
    "effect of the treatment only": "adjusting only costs precision",
}


def page(result: Identification) -> list[Block]:
    return [
        Heading(f"Effect of {result.treatment} on {result.outcome}, by the graph in {result.spec}"),
        *_lead(result),
        *_ways(result),
        *_roles(result),
        *_independencies(result),
    ]


def _lead(result: Identification) -> list[Block]:
    """A design with a strategy of its own comes first. A command would run that design, so the graph's has none."""
    check = result.check
    if check is None or not check.own_strategy:
        return [*_answer(result), *(_verdict(check) if check else [])]
    return [
        Paragraph(check.own_strategy, "strong"),
        *_verdict(check),
        Heading("By the graph alone"),
        *_answer(replace(result, flags=None)),
    ]


def _name(name: str) -> str:
    return f"`{name}`" if "," in name or " and " in name else name


def _names(names: Sequence[str]) -> str:
    return listed(map(_name, names), limit=_SHOWN) or "nothing"


def _given(names: Sequence[str]) -> str:
    return f" given {_names(names)}" if names else ""


def _answer(result: Identification) -> list[Block]:
    door, blocks = result.frontdoor_adjusted, list[Block]()
    if result.strategy == "no-causal-path":
        answer = f"There is no causal path from {result.treatment} to {result.outcome}, so the effect is zero."
    elif result.adjust is not None:
        answer = f"Identified: adjust for {_names(result.adjust)}."
    elif door is not None:
        answer = f"Identified by the front door, through {_names(door.mediators)}{_given(door.given)}."
    elif result.instruments:
        first = result.instruments[0]
        answer = f"Identified by the instrument {first.instrument}{_given(first.given)}{_caveat(first)}."
    elif result.odds_ratio_given is not None:
        answer = "Only an odds ratio is identified, as in a case-control study: no risk or difference is."
    else:
        answer = "Not identified by adjustment, instrument or front door."
    blocks.append(Paragraph(answer, "good" if result.exit_code != 3 else "bad"))
    if result.missing:
        gaps = listed(f"gaps in {_name(name)} depend on {_names(causes)}" for name, causes in result.missing.items())
        blocks.append(Paragraph(f"Only complete rows are used, which is a selection: {gaps}."))
    if result.obstacle:
        remedy = f" Measuring {_names(result.measure)} would allow adjustment." if result.measure else ""
        blocks.append(Paragraph(f"There is no adjustment set: {result.obstacle}.{remedy}"))
    if (given := result.odds_ratio_given) is not None:
        odds = f"If {result.outcome} is 0/1, its odds ratio{_given(given)} is causal, whatever the selection."
        roles = shlex.join(["--spec", result.spec, "-t", result.treatment, "-y", result.outcome])
        blocks += [Paragraph(odds), Code(f"  causal estimate DATA {roles} --method logistic")]
    if result.estimand:
        fits = len(result.estimand) <= _LONGEST_LINE
        blocks.append(Code(f"  {result.estimand}") if fits else Paragraph(result.estimand))
    if result.strategy == "instrument":
        blocks.append(
            Paragraph(
                "An instrument needs one assumption that a graph cannot state: the effect is constant, or the "
                "instrument moves everyone's treatment the same way, and the effect is that of those it moves."
            )
        )
    if result.flags and len(result.flags) <= _LONGEST_FLAGS:
        roles = shlex.join(["--spec", result.spec, "-t", result.treatment, "-y", result.outcome])
        blocks.append(Code(f"  causal estimate DATA {roles} {result.flags}"))
    return blocks


def _verdict(check: AnalysisVerdict) -> list[Block]:
    if chosen := check.instruments or check.mediators:
        use = "the front door" if check.mediators else plural("the instrument", len(chosen))
        subject = f"Using {use} {_names(chosen)}{_given(check.adjust)}"
        remedy = "No covariates make it valid."
        if check.nearest is not None:
            remedy = f"It is valid when adjusting for {_names(check.nearest)}."
    else:
        subject = f"Adjusting for {_names(check.adjust)}"
        remedy = "No set is valid."
        if check.nearest is not None:
            remedy = f"The nearest valid set: adjust for {_names(check.nearest)}."
    if check.valid and check.caveat:
        return [Paragraph(f"For this design, the graph allows adjusting for {_names(check.adjust)}. {check.caveat}")]
    if check.valid:
        return [Paragraph(f"{subject} is valid.", "good")]
    return [Paragraph(f"{subject} is not valid:", "bad"), Bullets(check.reasons), Paragraph(remedy)]


def _listing(title: str, lines: list[str], *, capped: bool, shown: int = _SHOWN, more: str = "") -> list[Block]:
    blocks: list[Block] = [Heading(title), *([Bullets(lines[:shown])] if lines else [])]
    notes = [f"{len(lines) - shown:,} more are in --format json."] if len(lines) > shown else []
    if capped:
        notes.append(f"The search stopped at {len(lines):,}; {more or 'there may be more'}.")
    return [*blocks, Paragraph(" ".join(notes), "quiet")] if notes else blocks


def _ways(result: Identification) -> list[Block]:
    blocks: list[Block] = []
    if result.minimal_sets:
        lines = [_names(names) if names else "the empty set" for names in result.minimal_sets]
        capped = "minimal_sets" in result.capped
        title = "Minimal adjustment sets" + (", for the total effect only" if result.splits_effect else "")
        blocks += _listing(title, lines, capped=capped, shown=len(lines), more="raise --max-sets for more")
        listed_already = {name for names in result.minimal_sets for name in names}
        more = [name for name in result.also_blocking or () if name not in listed_already]
        if result.splits_effect and more:
            blocks.append(Paragraph(f"The direct and indirect effects need more, such as {_names(more)}."))
        elif result.adjust not in result.minimal_sets and not capped:
            note = "The recommended set is not minimal, because its other variables make the estimate more precise."
            blocks.append(Paragraph(note, "quiet"))
    if result.instruments:
        lines = [_name(entry.instrument) + _given(entry.given) + _caveat(entry) for entry in result.instruments]
        blocks += _listing("Instruments", lines, capped="instruments" in result.capped)
    if door := result.frontdoor_adjusted:
        blocks += _listing("Front door", [_names(door.mediators) + _given(door.given)], capped=False)
    return blocks


def _caveat(entry: Instrument) -> str:
    if entry.through_collider:
        return " (linked to the treatment only by conditioning on a collider, so it may be very weak)"
    return ""


def _roles(result: Identification) -> list[Block]:
    pairs: list[tuple[str, str]] = []
    blocking = result.also_blocking or ()
    for role in ROLES[2:]:
        members = [one for one in result.variables if one.role == role and one.name not in blocking]
        names = [
            _name(one.name) + (" (latent)" if one.latent else "") + (" (selected)" if one.selected else "")
            for one in members
        ]
        advised = role in _ADVICE and not all(one.latent or one.selected for one in members)
        if names:
            pairs.append((role, listed(names, limit=_SHOWN) + (f": {_ADVICE[role]}" if advised else "")))
        if role == "confounder" and blocking:
            pairs.append(("also on a biasing path", f"{_names(blocking)}: that path must be blocked too"))
    return [Heading("Roles"), Facts(pairs)] if pairs else []


def _independencies(result: Identification) -> list[Block]:
    title = "Implied independences, in the selected rows" if result.selected_on else "Implied independences"
    capped = "independencies" in result.capped
    if not result.independencies and not capped:
        return [Heading(title), Paragraph("None among the observed variables.")]
    lines = [
        _names([claim.x, claim.y]) + (f",{_given(claim.given)}" if claim.given else "")
        for claim in result.independencies
    ]
    return _listing(title, lines, capped=capped)
