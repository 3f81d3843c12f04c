"""Do the arms overlap enough for the estimand?"""

from collections.abc import Iterator
from dataclasses import replace

from causalcli.designs.adjustment.deciding import deciding_cutoff
from causalcli.designs.adjustment.overlap import MOST_COEFFICIENTS, judged_estimand, judged_rows, overlap_of
from causalcli.gate.context import Context, about
from causalcli.inference.finding import Finding
from causalcli.results.refute import Check, Verdict


def run(context: Context) -> Iterator[Check]:
    for part in context.parts:
        estimand = judged_estimand(part.request.estimand)
        overlaps = part.once(overlap_of)
        if overlaps is None:
            unjudged = about(part, None, "overlap", *_unjudged(part))
            yield unjudged if unjudged.verdict == "skipped" else replace(unjudged, ran=False)
        for contrast, overlap in enumerate(overlaps or ()):
            verdict: Verdict = "pass" if overlap.supports(estimand) else "fail"
            message = f"{overlap.finding(estimand)}."
            if estimand != part.request.estimand and verdict == "pass":
                message = f"{overlap.finding('ate')}."
                if not overlap.supports("ate"):
                    model = part.method.name if part.method.scale else "Least squares"
                    verdict, message = "warn", f"{model} speaks only for rows where the arms overlap: {message}"
            if verdict == "fail" and (decided := context.prepared.once(deciding_cutoff)):
                message = decided.message
            yield about(part, contrast, "overlap", verdict, message)


def _unjudged(part: Finding) -> tuple[Verdict, str]:
    arms = part.sample.treatment.arms
    if arms is None:
        return "skipped", "Does not apply to a dose."
    if part.sample.fixed_effects:
        return "skipped", "Does not apply with --fixed-effects."
    if not len(part.sample.covariates) and part.sample.category is None:
        return "skipped", "Needs terms to --adjust for."
    coefficients = (len(arms) - 1) * len(judged_rows(part.data, part.request.seed).covariates)
    if coefficients > MOST_COEFFICIENTS:
        cause = f"its model would have {coefficients:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}"
        return "fail", f"The check could not finish: {cause}. Use fewer terms, or choose two arms with --where."
    return "warn", "An arm has too few rows or clusters, for this many terms, to tell whether the arms overlap."
