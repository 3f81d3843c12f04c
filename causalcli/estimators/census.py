"""One pass over blocks of rows that learns how the arms are spread: enough to judge overlap, and to plan the fit."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalcli.estimators.overlap import JUDGED_ROWS
from causalcli.expressions.values import Floats, Integers
from causalcli.models.category import arm_totals
from causalcli.models.design import Design
from causalcli.models.rows import Passes, Rows
from causalcli.models.sample import Grouping, Sample, chunks, no_columns
from causalcli.models.treatment import treatment_values


@dataclass(frozen=True, eq=False)
class Census:
    rows: list[int]  # in each arm
    by_level: Floats | None  # `arm_totals` of the absorbed category
    drawn: Sample  # random rows, weighted to stand for all; fit only for a propensity


def take_census(design: Design, passes: Passes, seed: int) -> Census:
    arms, probe = len(design.treatment.arms or ()), design.sample(design.survey.probe)
    # An arm that the probe missed is rare, or the rows are sorted: so its chance is raised only so far.
    shares = (np.bincount(probe.received.astype(np.int64), minlength=arms) + 1) / len(probe)
    plain = JUDGED_ROWS / design.tally.used
    chances = np.minimum(np.minimum(plain / arms / shares, 20 * plain), 1) if plain < 1 else np.ones(arms)
    rows, by_level, drawn = np.zeros(arms, dtype=np.int64), None, []
    for counts, totals, sample in passes(partial(_of_block, design, chances, seed)):
        rows += counts
        by_level = totals if by_level is None or totals is None else by_level + totals
        drawn.append(sample)
    return Census(rows.tolist(), by_level, _together(drawn))


def _of_block(design: Design, chances: Floats, seed: int, rows: Rows) -> tuple[Integers, Floats | None, Sample]:
    factor = design.roles.treatment
    arm = treatment_values(design.treatment, design.coders[factor], rows.values[factor]).astype(np.int64)
    totals = None
    if design.category is not None:
        levels = design.coders[design.category].width(full=True)
        totals = np.zeros((len(chances), levels))
        for chunk in chunks(len(arm), len(design.roles.adjust) + 1):
            totals += arm_totals(design.sample(rows[chunk]), levels)
    kept = np.flatnonzero(np.random.default_rng([seed, *rows.positions[:1]]).random(len(arm)) < chances[arm])
    sample = design.sample(rows[kept])
    weights = sample.row_weights * chances.min() / chances[arm[kept]]
    return np.bincount(arm, minlength=len(chances)), totals, replace(sample, weights=weights)


def _together(samples: list[Sample]) -> Sample:
    first, rows = samples[0], sum(map(len, samples))

    def groups(parts: list[Grouping | None]) -> Grouping | None:
        return Grouping(parts[0].label, np.concatenate([one.codes for one in parts if one])) if parts[0] else None

    return replace(
        first.plain(),
        received=np.concatenate([sample.received for sample in samples]),
        outcome=np.concatenate([sample.outcome for sample in samples]),
        covariates=replace(first.covariates, values=np.hstack([sample.covariates.values for sample in samples])),
        instruments=no_columns(rows),
        mediators=no_columns(rows),
        modifiers=None,
        positions=np.concatenate([sample.positions for sample in samples]),
        weights=np.concatenate([sample.row_weights for sample in samples]),
        clusters=groups([sample.clusters for sample in samples]),
        category=groups([sample.category for sample in samples]),
    )
