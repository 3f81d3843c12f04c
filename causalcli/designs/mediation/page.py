"""A mediation analysis in words."""

from collections.abc import Iterator, Mapping

from causalcli.data.sample import Sample
from causalcli.designs.mediation import MEDIATOR
from causalcli.designs.mediation.formula import mediator_of
from causalcli.designs.mediation.models import is_binary
from causalcli.designs.mediation.paths import on_path, path_of
from causalcli.designs.mediation.review import SHARE
from causalcli.question.formulas import Formulas, as_typed
from causalcli.render.blocks import Block, Hint, Paragraph
from causalcli.render.pages.answer import average_effect, size_text
from causalcli.render.pages.figures import figure_formats
from causalcli.render.pages.phrases import outcome_name, treatment_name
from causalcli.results.estimate import Effect, EstimateResult, Key
from causalcli.words import bare, listed, number

Split = Mapping[str, Effect]  # by path


def model(formulas: Formulas, sample: Sample) -> str:
    factor = formulas.roles.design_columns[MEDIATOR]
    mediator, treatment = as_typed(factor.label, (factor,)), formulas.treatment
    first = formulas.of(mediator, treatment) + (", logistic" if is_binary(mediator_of(sample)) else "")
    both = f"{treatment} {'*' if formulas.roles.modifiers is None else '+'} {mediator}"
    return f"{first}; and {formulas.of(formulas.outcome, both)}{', logistic' if sample.binary_outcome else ''}"


def mediator_name(result: EstimateResult) -> str:
    return result.named(result.columns[MEDIATOR][0])


def splits(result: EstimateResult) -> list[Split]:
    """One for each outcome, contrast and subgroup."""
    found: dict[Key, dict[str, Effect]] = {}
    for effect in result.quoted:
        found.setdefault(on_path(effect, "total"), {})[path_of(effect)] = effect
    return list(found.values())


def assumption(result: EstimateResult, effect: Effect) -> str:
    if effect.supported is False:
        return "The arms overlap too little for the data to support this."
    if result.adjustment_valid:
        return "These effects are causal if the graph is right."
    mediator, treatment, outcome = mediator_name(result), treatment_name(result), outcome_name(result)
    terms = listed(dict.fromkeys(map(result.named, result.adjust))) if len(result.adjust) <= 3 else "these terms"
    besides = f" besides {terms}" if terms else ""
    return (
        f"These effects are causal if no two of {treatment}, {mediator} and {outcome} are confounded by "
        f"anything{besides}. Nor may {treatment} affect anything that confounds {mediator} and {outcome}."
    )


def statement(result: EstimateResult, total: Effect) -> str:
    split, mediator = next(one for one in splits(result) if one["total"] is total), mediator_name(result)
    written = figure_formats(result)[total.outcome]
    indirect, direct = (size_text(result, total, written, split[path].estimate) for path in ("indirect", "direct"))
    parts = f"Of that, {indirect} passes through {mediator} and {direct} does not."
    if total.scale != "difference":
        parts = f"That compounds {indirect} through {mediator} with {direct} by other paths."
    if share := split["indirect"].details.get(SHARE):
        interval = f"{result.level * 100:g}% interval {share['ci_low']:z.0%} to {share['ci_high']:z.0%}"
        parts += f" The share of the difference that is mediated is {share['estimate']:.0%} ({interval})."
    elif any(low <= total.null_value <= high for low, high in total.pieces) or not total.pieces:
        parts += " No share mediated is given, since the total may be nothing."
    else:
        parts += " No share mediated is given, since the two work against each other."
    return f"{average_effect(result, total, written)} {parts}"


def details(result: EstimateResult) -> Iterator[Block]:
    mediator, treatment, found = mediator_name(result), treatment_name(result), splits(result)
    levels = {number(split["controlled"].details["controlled_at"], 3) for split in found}
    level = levels.pop() if len(levels) == 1 else "its mean"
    yield Paragraph(
        f"The direct effect leaves each row's {bare(mediator)} as it would be without the change in {treatment}. "
        f"The indirect effect then moves {mediator} alone. "
        f"The controlled effect holds {mediator} at {level} for everyone.",
        "quiet",
    )
    yield Hint("By default that is its mean, or 0 if it is 0/1, and --controlled-at sets it.")
