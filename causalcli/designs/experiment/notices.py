"""What `estimate` warns of in an experiment."""

from collections.abc import Iterator

import numpy as np

from causalcli.analysis.findings import Findings
from causalcli.analysis.prepared import Prepared
from causalcli.designs.adjustment import screening
from causalcli.designs.experiment import ATTRITION, SAMPLE_RATIO
from causalcli.designs.experiment.assignment import assignment_of, chi_squared_p
from causalcli.designs.experiment.lin import LinFit
from causalcli.expressions.contrasts import control_level
from causalcli.gate.thresholds import FEWEST_DROPPED, SAMPLE_RATIO_WARNING
from causalcli.results.base import Notice
from causalcli.words import counted, listed, p_value, shares_of_arms

MISMATCH = (
    "Rows were lost or assigned unevenly, so the arms may not be alike: find the cause before reading any effect."
)


def about_split(prepared: Prepared) -> Iterator[Notice]:
    found, cluster = prepared.once(assignment_of), prepared.question.roles.cluster
    if found.p_value < SAMPLE_RATIO_WARNING:
        message = f"{found.in_words} (p-value {p_value(found.p_value)}). {MISMATCH}"
        if prepared.question.roles.design_terms:
            message += " Under --split, --instrument is the arm that was assigned, and -t is what was taken."
        yield Notice("sample-ratio-mismatch", message, check=SAMPLE_RATIO)
    if found.mixed and cluster:
        message = f"most clusters of {cluster.label} are in one arm, but {counted(found.mixed, 'is', 'are')} in several"
        yield Notice("mixed-clusters", f"{message}. Check how they were assigned.")


def about_attrition(prepared: Prepared) -> Iterator[Notice]:
    """Pearson's test that each arm loses the same share of its rows to gaps."""
    if prepared.repair or not prepared.encoding.tally.missing:
        return
    given = prepared.once(assignment_of).rows
    used = dict(zip(prepared.encoding.treatment.arms or (), prepared.data.census.rows, strict=True))
    sizes, lost = np.array([(rows, rows - used.get(arm, 0)) for arm, rows in given.items()], dtype=float).T
    if lost.sum() < FEWEST_DROPPED:
        return
    share = lost.sum() / sizes.sum()
    squares = float(((lost - share * sizes) ** 2 / sizes).sum() / (share * (1 - share)))
    if chi_squared_p(prepared.question, squares, len(sizes) - 1, prepared.data.rows) < SAMPLE_RATIO_WARNING:
        shares = shares_of_arms(prepared.question.roles.treatment.label, dict(zip(given, lost / sizes, strict=True)))
        message = f"gaps dropped {shares}, so the rows that are left may not be alike. --missing weight allows for"
        yield Notice(ATTRITION, f"{message} what the covariates show of that.", check="missingness")


def about_arms(prepared: Prepared) -> Iterator[Notice]:
    question, treatment = prepared.question, prepared.encoding.treatment
    arms, keys = treatment.arms or (), prepared.encoding.profile.keys[question.roles.treatment]
    is_chosen = question.analysis.baseline is not None or question.analysis.contrast is not None
    if keys.dtype == object and not is_chosen and control_level(arms) is None:
        message = f"{arms[0]} is the baseline only because it is first in alphabetical order. Name one with --baseline."
        yield Notice("alphabetical-baseline", message, threat=False)


def about_terms(findings: Findings) -> Iterator[Notice]:
    fit = findings.shown[0].fit
    if not isinstance(fit, LinFit):
        yield from screening.about_terms(findings)
    elif unused := [term.label for term in findings.prepared.question.roles.adjust if term.label in fit.unused]:
        yield Notice(
            "redundant-term", f"dropped {listed(unused)}: constant, or determined by the other terms.", threat=False
        )
